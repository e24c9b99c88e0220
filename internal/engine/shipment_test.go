package engine_test

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sanmint/sanmint/internal/engine"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/pkg/sans"
)

// cluster is a signer's site, and hosts that each have a directory of their own.
type cluster struct {
	*site
	hosts map[string]*site
}

func newCluster(t *testing.T) cluster {
	t.Helper()
	c := cluster{newSite(t, twoMembers), map[string]*site{}}
	for _, host := range []string{"e1", "e2"} {
		c.hosts[host] = &site{t, c.inventory, filepath.Join(t.TempDir(), "ssl")}
	}
	return c
}

func (s *site) shipping(incoming map[string]engine.Shipment, settings ...string) engine.Request {
	request := s.request(settings...)
	request.Incoming, request.Ship = incoming, true
	return request
}

func (c cluster) requests(settings ...string) (shipments map[string]engine.Shipment, changed bool) {
	trust, err := engine.Survey(c.Context(), c.request("limit=-"))
	testkit.Must(c, err)
	shipments = map[string]engine.Shipment{}
	for name, host := range c.hosts {
		report := host.run(engine.CSR, host.shipping(map[string]engine.Shipment{name: trust}, append(settings, "limit="+name)...))
		shipments[name], changed = report.Outgoing[name], changed || report.Changed
	}
	return shipments, changed
}

// play does what the role does, and reports whether anything changed.
func (c cluster) play() bool {
	c.Helper()
	shipments, changed := c.requests()
	signed := c.run(engine.Sign, c.shipping(shipments))
	for _, shipment := range slices.Concat(slices.Collect(maps.Values(shipments)), slices.Collect(maps.Values(signed.Outgoing))) {
		for file, data := range shipment.Files {
			if pki.HasPrivateKey(data) {
				c.Fatalf("%s travels with a key", file)
			}
		}
	}
	for name, host := range c.hosts {
		installed := host.run(engine.Install, host.shipping(map[string]engine.Shipment{name: signed.Outgoing[name]}, "limit="+name))
		changed = changed || installed.Changed
		result, err := engine.Check(c.Context(), host.request("limit="+name))
		testkit.Must(c, err)
		if text, _ := json.Marshal(result.Findings); strings.Contains(string(text), `"error"`) {
			c.Fatalf("%s: %s", name, text)
		}
	}
	return changed || signed.Changed
}

func (c cluster) settles() {
	c.Helper()
	if !c.play() || c.play() {
		c.Fatal("want one play that changes something, then one that does not")
	}
}

func TestKeysStayOnTheirHosts(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	e1 := c.hosts["e1"]
	c.settles()
	if len(c.keys()) != 1 {
		t.Fatal("the signer has more keys than its CA's")
	}

	c.setInventory(strings.Replace(twoMembers, "10.0.0.1", "10.0.0.11", 1))
	c.settles()
	if names := sans.Join(pki.Names(e1.certificate("member-e1.pem"))); !strings.Contains(names, "IP:10.0.0.11,") || strings.Contains(names, "IP:10.0.0.1,") {
		t.Fatalf("after a move: %s", names)
	}

	for _, change := range []func(){
		func() { c.requests("rekey=true") }, // and then the signer failed
		func() {
			request := c.request()
			request.Args = []string{"e1"}
			c.run(engine.Revoke, request)
		},
	} {
		before := e1.certificate("member-e1.pem")
		change()
		c.settles()
		if pki.SameKey(before.PublicKey, e1.certificate("member-e1.pem").PublicKey) {
			t.Fatal("the key is the old one")
		}
	}

	for _, step := range []string{"start", "switch", "finish"} {
		c.run(rotation(step), c.request())
		c.settles()
	}
	if testkit.ReadFile(t, e1.dir, "ca.pem") != testkit.ReadFile(t, c.dir, "ca.pem") {
		t.Fatal("the host has another CA file than its signer")
	}
}

func TestASignerWithoutTheClustersCAStops(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	blank, _ := c.requests()
	delete(blank, "e2")
	c.refuses(engine.Sign, c.shipping(blank, "limit=e1"), "e2 could not be checked")

	c.settles()
	laptop := newSite(t, twoMembers)
	shipments, _ := c.requests()
	laptop.refuses(engine.Sign, laptop.shipping(shipments), "e1 holds", "a second CA")
	laptop.run(engine.Issue, laptop.request())
	laptop.refuses(engine.Sign, laptop.shipping(shipments), "e1 holds", "a second CA")

	foreign, err := engine.Survey(t.Context(), laptop.request("limit=-"))
	testkit.Must(t, err)
	e1 := c.hosts["e1"]
	e1.refuses(engine.Install, e1.shipping(map[string]engine.Shipment{"e1": foreign}, "limit=e1"), "the signer's CA is not in")
}

func TestAHostCannotClaimAnothersNames(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.settles()
	shipments, _ := c.requests("rekey=true")
	shipments["e1"].Files["admin-e1.pem"] = shipments["e2"].Files["member-e2.pem"]
	c.run(engine.Sign, c.shipping(shipments))
	if cert := c.certificate("admin-e1.pem"); len(pki.Names(cert)) > 0 || len(cert.ExtKeyUsage) != 1 || cert.Subject.CommonName != "etcd-admin-e1" {
		t.Fatalf("got %s with %v and %v", cert.Subject, pki.Names(cert), cert.ExtKeyUsage)
	}
}
