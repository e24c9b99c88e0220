package option

import "github.com/sanmint/sanmint/internal/pki"

// maxDays keeps a lifetime inside the years that X.509 can write.
const maxDays = 365_000

// Where the hosts come from.
var (
	Inventories = &Option{
		Name: "inventory", Alias: "i", Kind: List, Reach: Environment, Path: true, Terminal: true,
		Help: "read hosts from `SOURCE`: a file, directory, script, comma list, or - for standard input",
	}
	ExtraVars = &Option{
		Name: "extra-vars", Alias: "e", Kind: List, Reach: Environment, Terminal: true,
		Help: "override variables with `VARS`: key=value, JSON or @file",
	}
	Limit = &Option{
		Name: "limit", Alias: "l", Reach: Environment,
		Help: "touch only the hosts that match Ansible's `PATTERN`",
	}
	Facts = &Option{
		Name: "facts", Reach: Environment, Path: true, Terminal: true,
		Help: "read facts from the jsonfile cache in `DIR`",
	}
	VaultPasswordFile = &Option{
		Name: "vault-password-file", Reach: Environment, Path: true,
		Help: "open Ansible Vault data, a vaulted CA key included, with the password in `FILE`",
	}
	SkipLocked = &Option{
		Name: "skip-locked", Kind: Switch, Reach: Environment, Terminal: true,
		Help: "pass over vaulted variable files that cannot be opened",
	}
	Partial = &Option{
		Name: "partial", Kind: Switch, Reach: Environment,
		Help: "the inventory is only part of the cluster: no group is required and no host counts as departed",
	}
)

// Which certificates and names are wanted.
var (
	Profile = &Option{
		Name: "profile", Reach: Inventory, Default: "etcd",
		Help: "the certificates to make: `PROFILE` is etcd, hosts, kubernetes or a file",
	}
	EtcdGroup = &Option{
		Name: "etcd-group", Kind: List, Reach: Inventory,
		Help: "take etcd's members from `GROUP` instead of etcd",
	}
	ClientGroup = &Option{
		Name: "client-group", Kind: List, Reach: Inventory,
		Help: "take etcd's clients from `GROUP` instead of kube_control_plane and etcd_clients",
	}
	SAN = &Option{
		Name: "san", Kind: List, Reach: Environment, AddsUp: true,
		Help: "add `VALUE`, an address or a name, to the server certificates",
	}
	Resolve = &Option{
		Name: "resolve", Reach: Inventory, Default: "check", Choices: []string{"off", "check", "add"},
		Help: "what DNS does: with `MODE` off nothing, check warns about names that do not resolve, add also makes the answers IP SANs",
	}
	Resolver = &Option{
		Name: "resolver", Reach: Inventory,
		Help: "ask the DNS server at `HOST:PORT` instead of the system's",
	}
	DiscoverySRV = &Option{
		Name: "discovery-srv", Reach: Inventory,
		Help: "etcd finds its members through the SRV records of `DOMAIN`",
	}
	DiscoverySRVName = &Option{
		Name: "discovery-srv-name", Reach: Inventory,
		Help: "the `SUFFIX` of the SRV service name, as in etcd's flag",
	}
	Host = &Option{Name: "host", Help: "write the configuration of this one `HOST`"}
)

// One certificate, with no inventory.
var (
	Name       = &Option{Name: "name", Terminal: true, Help: "with NAME arguments: call the files `STEM`.pem and STEM-key.pem"}
	CommonName = &Option{Name: "common-name", Terminal: true, Help: "with NAME arguments: the subject's `CN`, by default the first name"}
	NoCN       = &Option{Name: "no-cn", Kind: Switch, Terminal: true, Help: "with NAME arguments: leave the CN out, as etcd's gateway needs once auth is on"}
	Usage      = &Option{
		Name: "usage", Kind: List, Terminal: true, Choices: []string{"server", "client"},
		Help: "a `USAGE`, server or client, that the named certificates need; a new one has both unless this is given",
	}
)

// Where the files go, and what they are like.
var (
	Dir = &Option{
		Name: "dir", Alias: "d", Reach: Inventory, Path: true,
		Help: "the `DIR` that holds the keys and certificates",
	}
	KeyType = &Option{
		Name: "key-type", Reach: Inventory, Choices: pki.KeyTypes(),
		Help: "the `TYPE` of keys, which replaces those of another type; unset, new keys are ecdsa-p256",
	}
	Days = &Option{
		Name: "days", Kind: Number, Reach: Inventory, Min: 1, Max: maxDays,
		Help: "the lifetime, in `DAYS`, of the certificates that this run signs; unset, that of those already there, or 365",
	}
	CADays = &Option{
		Name: "ca-days", Kind: Number, Reach: Inventory, Min: 1, Max: maxDays,
		Help: "the lifetime, in `DAYS`, of a new CA; unset, 3650 or the leaves' if that is longer",
	}
	CopyCAKeys = &Option{
		Name: "copy-ca-keys", Kind: Switch, Reach: Inventory,
		Help: "put the CAs' keys in the control-plane hosts' trees too",
	}
	Owner   = &Option{Name: "owner", Reach: Environment, Help: "give the directory and its files to `USER`"}
	Group   = &Option{Name: "group", Reach: Environment, Help: "give the directory and its files to `GROUP`"}
	Mode    = &Option{Name: "mode", Reach: Environment, Help: "the octal `MODE` of the files; a key is never open to others, nor a CA key to its group"}
	DirMode = &Option{Name: "dir-mode", Reach: Environment, Help: "the octal `MODE` of the directory; unset, a new one is 0700"}
)

// Who signs. Where a profile has several CAs, a value starts with its CA's name, as etcd-ca=FILE.
var (
	CACert = &Option{
		Name: "ca-cert", Kind: List, Reach: Inventory, Path: true,
		Help: "use the CA, chain or bundle in `FILE`; with several CAs, give NAME=FILE",
	}
	CAKey = &Option{
		Name: "ca-key", Kind: List, Reach: Inventory, Path: true,
		Help: "sign with the key in `FILE`, which is never copied; with several CAs, give NAME=FILE",
	}
	CAPassphraseFile = &Option{
		Name: "ca-passphrase-file", Reach: Inventory, Path: true,
		Help: "read an encrypted CA key's passphrase from `FILE`; else from SANMINT_CA_PASSPHRASE, or a prompt",
	}
	CAFingerprint = &Option{
		Name: "ca-fingerprint", Kind: List, Reach: Inventory,
		Help: "stop unless the CA is there and has this SHA-256 `FINGERPRINT`",
	}
	Signer = &Option{
		Name: "signer", Kind: List, Reach: Inventory,
		Help: "sign through the plugin sanmint-signer-`NAME`, such as vault or pkcs11; for one of several CAs, give CA=NAME",
	}
	SignerOption = &Option{
		Name: "signer-option", Kind: List, Reach: Inventory,
		Help: "configure the signer with `KEY=VALUE`; for one of several CAs, give CA=KEY=VALUE",
	}
	SignerSHA256 = &Option{
		Name: "signer-sha256", Kind: List, Reach: Inventory,
		Help: "run the signer only if its file has this `CHECKSUM`",
	}
	SignerTimeout = &Option{
		Name: "signer-timeout", Kind: Number, Reach: Inventory, Min: 1, Max: 3600,
		Help: "give up on a signer that does not answer within `SECONDS`",
	}
)

// One-off actions.
var (
	Rekey      = &Option{Name: "rekey", Kind: Switch, Help: "make new keys; the old ones go to the archive"}
	PruneNames = &Option{Name: "prune-names", Kind: Switch, Help: "drop the names and usages that this run does not give"}
	PruneHosts = &Option{Name: "prune-hosts", Kind: Switch, Help: "move departed hosts' files to the archive"}
	Revoke     = &Option{Name: "revoke", Kind: Switch, Help: "with --prune-hosts: also revoke their certificates"}
	Force      = &Option{Name: "force", Kind: Switch, Help: "prune a member, or over a quarter of the hosts"}
)

// What is reported, and where.
var (
	JSON         = &Option{Name: "json", Kind: Switch, Reach: Environment, Terminal: true, Help: "print one JSON object, on failure too"}
	Output       = &Option{Name: "output", Alias: "o", Path: true, Terminal: true, Help: "write to `FILE`"}
	ExitCode     = &Option{Name: "exit-code", Kind: Switch, Terminal: true, Help: "exit 3 when changes are due"}
	ReportFormat = &Option{
		Name: "format", Default: "table", Choices: []string{"table", "json", "prometheus"}, Terminal: true,
		Help: "the `FORMAT` of the report; prometheus suits node_exporter's textfile collector",
	}
	ExportFormat = &Option{Name: "format", Choices: []string{"pkcs12", "pem-bundle", "k8s-secret", "etcd-env"}, Help: "the `FORMAT` to write"}
	PasswordFile = &Option{
		Name: "password-file", Reach: Environment, Path: true,
		Help: "read the pkcs12 password from `FILE`; else from SANMINT_PASSWORD, or a prompt",
	}
	WarnDays = &Option{
		Name: "warn-days", Kind: Number, Reach: Inventory, Default: "30", Max: maxDays,
		Help: "count a certificate that expires within `DAYS` as an error",
	}
)
