package doctor

import "github.com/sanmint/sanmint/internal/option"

// The options that only doctor has.
var (
	Config = &option.Option{
		Name: "config", Kind: option.List, Path: true,
		Help: "a member's systemd unit, environment file, YAML configuration or static-pod manifest `FILE`; several are checked against each other",
	}
	Root = &option.Option{
		Name: "root", Kind: option.List, Path: true,
		Help: "`DIR` that holds the files copied from a member; one for all configurations, or one for each",
	}
	PID = &option.Option{
		Name: "pid", Kind: option.Number, Min: 1, Max: 1 << 22, // PID_MAX_LIMIT
		Help: "read the flags and environment of the running etcd with this process `ID`",
	}
	// EtcdFlags is what follows "--" on the command line.
	EtcdFlags = &option.Option{
		Name: "etcd-flags", Kind: option.List,
		Help: "etcd's own command line, one argument each",
	}
	EtcdVersion = &option.Option{
		Name: "etcd-version",
		Help: "etcd's `VERSION`, such as 3.5, where the process, image or endpoint does not tell",
	}
	Endpoint = &option.Option{
		Name: "endpoint", Kind: option.List,
		Help: "probe the client or peer port at this `URL`",
	}
	CACert = &option.Option{Name: "cacert", Path: true, Help: "the CA `FILE` that a client trusts, as for etcdctl"}
	Cert   = &option.Option{Name: "cert", Path: true, Help: "a client's certificate `FILE`, to check and to present to endpoints"}
	Key    = &option.Option{Name: "key", Path: true, Help: "that client's key `FILE`"}
	Log    = &option.Option{
		Name: "log", Kind: option.List, Path: true,
		Help: "explain the TLS errors in this etcd, client or journal log `FILE`; - is standard input",
	}
	// Resolve takes the values of option.Resolve, so that one SANMINT_RESOLVE does for both.
	Resolve = &option.Option{
		Name: "resolve", Default: "check", Reach: option.Environment, Choices: option.Resolve.Choices,
		Help: "with `MODE` off, look up neither SRV records nor peers' names",
	}
)

// Options returns every option that Run reads.
func Options() []*option.Option {
	return []*option.Option{Config, Root, PID, EtcdFlags, EtcdVersion, Endpoint, CACert, Cert, Key, Log, Resolve, option.Resolver}
}
