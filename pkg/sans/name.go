// Package sans turns the addresses that people write into typed, canonical subject alternative names.
//
// A value's form alone decides whether it is an IP address or a DNS name; the package does no I/O.
// What is not an address is not thereby a name: [Parse] refuses 10.0.0.256 and says why.
package sans

import (
	"net"
	"net/netip"
	"strings"
)

// Kind says which type of subject alternative name a [Name] is.
type Kind uint8

// The kinds, in the order that [Sorted] gives them.
const (
	DNS Kind = iota + 1
	IP
)

// String returns "dns" or "ip".
func (k Kind) String() string {
	if k == IP {
		return "ip"
	}
	return "dns"
}

// Origin records where a name came from. Every field may be empty.
type Origin struct {
	Host     string // the inventory host
	Variable string // the variable or flag that gave the name
	Source   string // file and line, as "hosts.ini:4"
	Input    string // the text as it was written, without credentials
}

// String returns the variable and its place, as "access_ip, hosts.ini:4".
func (o Origin) String() string {
	if o.Variable == "" || o.Source == "" {
		return o.Variable + o.Source
	}
	return o.Variable + ", " + o.Source
}

// ID is a name without its origin. Two names are the same SAN when their IDs are equal.
type ID struct {
	Kind  Kind
	Value string // canonical: lower-case ASCII with no trailing dot, or the RFC 5952 address text
}

// Name is one subject alternative name and where it came from.
type Name struct {
	ID
	Origin Origin
}

// String returns the name as OpenSSL writes it: "DNS:etcd1" or "IP:10.0.0.1".
func (id ID) String() string {
	if id.Kind == IP {
		return "IP:" + id.Value
	}
	return "DNS:" + id.Value
}

// Addr returns the address of an IP name, and the zero Addr for a DNS name.
func (id ID) Addr() netip.Addr {
	if id.Kind != IP {
		return netip.Addr{}
	}
	addr, _ := netip.ParseAddr(id.Value)
	return addr
}

// IsWildcard reports whether the name starts with a "*" label.
func (id ID) IsWildcard() bool { return id.Kind == DNS && strings.HasPrefix(id.Value, "*.") }

// IsLoopback reports whether the name always means the machine that uses it.
func (id ID) IsLoopback() bool { return id.Value == "localhost" || id.Addr().IsLoopback() }

// Covers reports whether a certificate with this name is valid for other, as TLS clients decide it:
// the same name, or a wildcard that stands for exactly one label.
func (id ID) Covers(other ID) bool {
	if id == other {
		return true
	}
	_, parent, found := strings.Cut(other.Value, ".")
	return found && other.Kind == DNS && id.IsWildcard() && parent == id.Value[len("*."):]
}

// FromAddr returns the IP name of addr, without its zone and unmapped.
func FromAddr(addr netip.Addr) Name {
	return Name{ID: ID{IP, addr.WithZone("").Unmap().String()}}
}

// FromX509 returns the names in a certificate's or a request's fields. It keeps the type that each
// has there, right or wrong: an address that was stored as a DNS SAN stays one.
func FromX509(dnsNames []string, addresses []net.IP) []Name {
	names := make([]Name, 0, len(dnsNames)+len(addresses))
	for _, name := range dnsNames {
		names = append(names, Name{ID: ID{DNS, strings.ToLower(name)}})
	}
	for _, ip := range addresses {
		if addr, ok := netip.AddrFromSlice(ip); ok {
			names = append(names, FromAddr(addr))
		}
	}
	return names
}

// ToX509 splits names into the two fields of a crypto/x509 template.
func ToX509(names []Name) (dnsNames []string, addresses []net.IP) {
	for _, name := range names {
		if name.Kind == IP {
			addresses = append(addresses, name.Addr().AsSlice())
		} else {
			dnsNames = append(dnsNames, name.Value)
		}
	}
	return dnsNames, addresses
}
