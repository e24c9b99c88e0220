package resolve

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/miekg/dns"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/textfile"
	"github.com/sanmint/sanmint/pkg/sans"
)

// Hosts files that block advertising reach tens of megabytes.
const maxFileSize = 64 << 20

// readConfig returns a configuration whose Servers each carry their port.
func readConfig(o Options) (*dns.ClientConfig, hostsFile, error) {
	if o.Server != "" {
		server, err := serverAddress(o.Server)
		return &dns.ClientConfig{Servers: []string{server}, Ndots: 1, Timeout: 5, Attempts: 2}, hostsFile{}, err
	}
	path := cmp.Or(o.ResolvConf, "/etc/resolv.conf")
	text, err := readOptional(path)
	if err != nil {
		return nil, hostsFile{}, err
	}
	config, err := dns.ClientConfigFromReader(bytes.NewReader(withoutComments(text)))
	if err != nil {
		return nil, hostsFile{}, fmt.Errorf("%s: %w", path, err)
	}
	var servers []string
	for _, server := range config.Servers {
		if _, err := netip.ParseAddr(server); err == nil {
			servers = append(servers, net.JoinHostPort(server, cmp.Or(o.Port, "53")))
		}
	}
	if len(servers) == 0 { // resolv.conf(5): the default is the local machine
		servers = []string{net.JoinHostPort("127.0.0.1", cmp.Or(o.Port, "53"))}
	}
	config.Servers = servers
	text, err = readOptional(cmp.Or(o.HostsFile, "/etc/hosts"))
	return config, parseHosts(text), err
}

func readOptional(path string) ([]byte, error) {
	text, err := textfile.ReadFile(path, maxFileSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Errorf("cannot read the system's DNS settings: %w", err).
			Hint("name a server with --resolver, or use --resolve off")
	}
	return text, nil
}

func withoutComments(text []byte) []byte {
	var kept []byte
	for line := range bytes.Lines(text) {
		if i := bytes.IndexAny(line, "#;"); i >= 0 {
			line = append(line[:i:i], '\n')
		}
		kept = append(kept, line...)
	}
	return kept
}

func serverAddress(input string) (string, error) {
	host, port, err := net.SplitHostPort(strings.TrimSpace(input))
	if err != nil {
		host, port = strings.Trim(strings.TrimSpace(input), "[]"), "53"
	}
	_, addrErr := netip.ParseAddr(host)
	name, nameErr := sans.Parse(host)
	isName := nameErr == nil && name.Value == canonical(host) && !name.IsWildcard()
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || (addrErr != nil && !isName) {
		return "", fault.Usagef("resolver %q is not HOST or HOST:PORT", sans.Redact(input)).
			Hint("write it as 10.0.0.2, 10.0.0.2:53 or [fd00::2]:53")
	}
	return net.JoinHostPort(host, port), nil
}
