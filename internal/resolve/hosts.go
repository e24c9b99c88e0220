package resolve

import (
	"net/netip"
	"strings"
)

// hostsFile is /etc/hosts in both directions.
type hostsFile struct {
	addrs map[string][]netip.Addr
	names map[netip.Addr][]string
}

func parseHosts(text []byte) hostsFile {
	hosts := hostsFile{map[string][]netip.Addr{}, map[netip.Addr][]string{}}
	for line := range strings.Lines(string(withoutComments(text))) {
		fields := strings.Fields(line)
		if len(fields) < 2 {
			continue
		}
		addr, err := netip.ParseAddr(fields[0])
		if err != nil {
			continue
		}
		addr = addr.Unmap().WithZone("")
		for _, name := range fields[1:] {
			name = canonical(name)
			hosts.addrs[name] = append(hosts.addrs[name], addr)
			hosts.names[addr] = append(hosts.names[addr], name)
		}
	}
	return hosts
}
