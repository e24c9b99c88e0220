package testkit_test

import (
	"net"
	"slices"
	"testing"

	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/internal/testkit/dnstest"
)

func TestANamespaceHasItsOwnAddressesAndDNS(t *testing.T) {
	if !testkit.InNamespace(t, "192.0.2.11") {
		return
	}
	dnstest.StartAt(t, "127.0.0.1:53", "db1.example.com A 192.0.2.11")
	if addrs, err := net.LookupHost("db1.example.com"); !slices.Equal(addrs, []string{"192.0.2.11"}) {
		t.Fatal(addrs, err)
	}
	listener, err := net.Listen("tcp", "db1.example.com:2379")
	testkit.Must(t, err)
	listener.Close()
}
