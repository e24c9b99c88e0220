package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sanmint/sanmint/internal/engine"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/internal/testkit/dnstest"
	"github.com/sanmint/sanmint/pkg/sans"
)

const (
	publicName   = "ec2-203-0-113-7.eu-west-1.compute.amazonaws.com"
	ec2Inventory = "[etcd]\ne1 ip=172.31.0.7 access_ip=" + publicName + "\n"
)

func (s *site) warns(request engine.Request, want string) {
	s.Helper()
	got := strings.Join(s.run(engine.Issue, request).Warnings, "\n")
	if (got == "") != (want == "") || !strings.Contains(got, want) {
		s.Errorf("warned %q, want %q", got, want)
	}
}

func TestAWarningOnAnArgumentNamesNoHost(t *testing.T) {
	t.Parallel()
	request := newSite(t, "").request("resolve=check", "resolver="+dnstest.Start(t, "").Addr)
	delete(request.Options, option.Inventories)
	request.Args = []string{"gone.example"}
	list, err := engine.Names(t.Context(), request)
	testkit.Must(t, err)
	if len(list.Warnings) != 1 || !strings.HasPrefix(list.Warnings[0], "gone.example (argument) ") {
		t.Errorf("warned %q", list.Warnings)
	}
}

func TestCheckingDNSOnlyWarns(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		record    string
		behaviour dnstest.Behaviour
		warning   string
	}{
		"inside the VPC":  {record: "A 172.31.0.7"},
		"outside the VPC": {record: "A 203.0.113.7"},
		"truncated":       {record: "A 172.31.0.7", behaviour: dnstest.Truncate},
		"another host":    {record: "A 172.31.0.8", warning: "resolves to 172.31.0.8, which is none of the host's known addresses"},
		"no address":      {record: "TXT x", warning: "e1: " + publicName + " (access_ip, "},
		"failing":         {record: "A 172.31.0.7", behaviour: dnstest.Fail, warning: "SERVFAIL"},
		"dead":            {record: "A 172.31.0.7", behaviour: dnstest.Drop, warning: "1 name went unchecked"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := dnstest.Start(t, publicName+" "+c.record)
			server.Set(c.behaviour)
			s := newSite(t, ec2Inventory)
			s.warns(s.request("resolve=check", "resolver="+server.Addr), c.warning)
			if server.Queries("") != server.Queries(publicName) {
				t.Error("looked up a name that no traffic uses")
			}
			asked := server.Queries("")
			if s.run(engine.Issue, s.request("resolver="+server.Addr)).Changed || server.Queries("") != asked {
				t.Error("with DNS off, the certificate differs or a query was sent")
			}
		})
	}
}

func TestAddingFromDNSKeepsBothSidesOfAVPC(t *testing.T) {
	t.Parallel()
	server := dnstest.Start(t, publicName+" A 203.0.113.7")
	s := newSite(t, ec2Inventory)
	request := s.request("resolve=add", "resolver="+server.Addr)
	s.run(engine.Issue, request)
	server.SetZone(publicName + " A 172.31.0.7")
	if s.run(engine.Issue, request).Changed {
		t.Error("an answer from the other side took an address away")
	}
	testkit.Contains(t, sans.Join(pki.Names(s.certificate("member-e1.pem"))), "DNS:"+publicName, "IP:203.0.113.7", "IP:172.31.0.7")

	list, err := engine.Names(t.Context(), s.request("resolve=check", "resolver="+server.Addr))
	testkit.Must(t, err)
	testkit.Contains(t, fmt.Sprint(list.Names), "hosts.ini:2 [172.31.0.7]")

	server.SetZone("other.example A 10.0.0.1")
	s.refuses(engine.Issue, request, publicName, "NXDOMAIN")
}

func TestDiscovery(t *testing.T) {
	t.Parallel()
	const addresses = "e1.example.com A 10.0.0.1\ne2.example.com A 10.0.0.2\n"
	record := func(service string, targets ...string) (zone string) {
		for _, target := range targets {
			zone += service + "._tcp.example.com SRV 0 0 2380 " + target + ".\n"
		}
		return addresses + zone
	}
	server := dnstest.Start(t, record("_etcd-server-ssl", "e1.example.com", "E2.example.com"))
	s := newSite(t, "[etcd]\ne1.example.com\n")
	request := s.request("resolve=check", "resolver="+server.Addr, "discovery-srv=Example.com.")
	s.warns(request, "no member's certificate covers e2.example.com")
	testkit.Contains(t, sans.Join(pki.Names(s.certificate("member-e1.example.com.pem"))), "DNS:example.com,")

	server.SetZone(record("_etcd-server", "e1.example.com"))
	s.warns(request, "only the plain record _etcd-server._tcp.example.com exists")

	// Without an inventory, the members are the targets.
	request = s.request("resolve=check", "resolver="+server.Addr, "discovery-srv=example.com", "discovery-srv-name=prod")
	delete(request.Options, option.Inventories)
	s.refuses(engine.Issue, request, "_etcd-server-ssl-prod._tcp.example.com")
	server.SetZone(record("_etcd-server-ssl-prod", "e1.example.com", "notexample.com"))
	s.refuses(engine.Issue, request, `"notexample.com" lies outside example.com`)
	server.SetZone(record("_etcd-server-ssl-prod", "e1.example.com", "e2.example.com"))
	s.warns(request, "")
	s.isHealthy("member-e1.example.com", "member-e2.example.com")
}
