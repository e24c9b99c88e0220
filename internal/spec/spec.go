// Package spec describes the files that a directory should hold. Profiles make specs; the planner reads them.
package spec

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"net/netip"

	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/pkg/sans"
)

// Blueprint is everything that one run wants. Paths are slash-separated and relative to the directory.
type Blueprint struct {
	Profile     string
	Authorities []*Authority
	Leaves      []*Leaf
	KeyPairs    []KeyPair
	Copies      []Copy
	// Members are the hosts that the cluster depends on, inside the limit or not.
	Members []string
	// Layout tells whose a file is. Without one, no host counts as departed.
	Layout   Layout
	Warnings []string
}

// Authority is one CA's place in the directory.
type Authority struct {
	Name       string
	CommonName string // for a CA that has to be made
	Cert, Key  string
	Days       int         // 0 for the default
	KeyType    pki.KeyType // "" for the default
	Mirrors    []string    // other files that were found to hold the same certificates
}

// Kind is what the leaves from one line of a profile have in common.
type Kind struct {
	Authority  *Authority
	Usages     []x509.ExtKeyUsage
	KeyUsage   x509.KeyUsage // 0 for what the key needs
	NoKeyUsage bool          // leave the extension out, as kubespray does
	Extensions []pkix.Extension
	Days       int         // for new leaves; 0 for the default
	KeyType    pki.KeyType // for new keys; "" for the default
	Subject    SubjectRule
	Member     bool // the cluster depends on this leaf's host
	AsFound    bool // the leaf is whatever its file says now: there is no inventory behind it
}

// SubjectRule says when a leaf's subject replaces that of the certificate that is there.
type SubjectRule int

// The rules.
const (
	SubjectOfProfile SubjectRule = iota // unless another tool made the certificate
	SubjectIfNew                        // never: it is a mere default
	SubjectAlways                       // the user asked for it by name
)

// Leaf is one wanted certificate.
type Leaf struct {
	*Kind
	Host       string
	Cert, Key  string      // a kubeconfig's path is both
	Kubeconfig *Kubeconfig // nil for PEM files

	CommonName   string
	Organization []string
	// OtherCommonName is as good as CommonName on a certificate that has it already. Where the two
	// differ, one holds the host's short name and the other its full name.
	OtherCommonName string

	Names []*Name // one for each origin, so a name may repeat; leaves share the built-in ones
	// Seen lists the variables that are set in this run. Only those can take a name away.
	Seen       []string
	Known      []netip.Addr // the host's addresses, in the certificate or not
	Advertised string       // the address that a member's peers dial
}

// Use says what DNS should know about a name.
type Use string

// The uses. A name with none is never looked up.
const (
	Address Use = "address" // traffic uses it, and it leads to this host
	Alias   Use = "alias"   // traffic uses it, and it may lead elsewhere, as to a load balancer
)

// BuiltIn is the origin of the names that a profile gives by itself.
const BuiltIn = "built-in"

// Name is a wanted SAN.
type Name struct {
	sans.Name
	Use      Use
	Optional bool // its absence alone is no reason to reissue another tool's certificate
}

// Kubeconfig is what a kubeconfig says besides its key and certificates. Empty fields are left as found.
type Kubeconfig struct {
	Server, Cluster, User string
	// From lists the optional variables that gave the server, and Set those that could have and are set.
	From, Set []string
}

// KeyPair is a key that has no certificate, such as the one that signs service-account tokens.
type KeyPair struct {
	Key, Public string
	Type        pki.KeyType
}

// Copy is a shared file in a host's tree.
type Copy struct {
	Host     string
	From, To string
	Secret   bool
}

// SANs returns the leaf's names, each once and in order.
func (l *Leaf) SANs() []sans.Name {
	names := make([]sans.Name, len(l.Names))
	for i, name := range l.Names {
		names[i] = name.Name
	}
	return sans.Sorted(names)
}
