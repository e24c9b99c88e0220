package terraform_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/sanmint/sanmint/internal/terraform"
	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/internal/testkit/dnstest"
)

type query = map[string]any

const cluster = `{"etcd": {"hosts": {
  "a": {"ip": "10.0.0.1", "access_ip": "a.example.com", "etcd_cert_alt_names": []},
  "b": {"ip": "10.0.0.2", "etcd_cert_alt_names": []}}}}`

func serveText(t *testing.T, text string, env map[string]string) (*terraform.Result, error) {
	t.Helper()
	return terraform.Serve(t.Context(), strings.NewReader(text), func(name string) string {
		if name == "SANMINT_RESOLVE" {
			return "off"
		}
		return env[name]
	})
}

func encode(t *testing.T, q query) string {
	t.Helper()
	text, err := json.Marshal(q)
	testkit.Must(t, err)
	return string(text)
}

func serve(t *testing.T, q query) *terraform.Result {
	t.Helper()
	result, err := serveText(t, encode(t, q), nil)
	testkit.Must(t, err)
	return result
}

func hostHashes(t *testing.T, result *terraform.Result) (hosts map[string]struct{ Hash string }) {
	t.Helper()
	testkit.Must(t, json.Unmarshal([]byte(result.Hosts), &hosts))
	return hosts
}

func TestNames(t *testing.T) {
	file := testkit.WriteFile(t, t.TempDir(), "hosts.json", cluster)
	const all, onlyB = `["a","a.example.com","b","localhost"] ["10.0.0.1","10.0.0.2","127.0.0.1","::1"]`, `["b","localhost"] ["10.0.0.2","127.0.0.1","::1"]`
	for _, c := range []struct {
		query query
		want  string
	}{
		{query{"inventory": cluster, "limit": nil}, all},
		{query{"inventory": file}, all},
		{query{"inventory": fmt.Sprintf("[%q]", file)}, all},
		{query{"inventory": cluster, "host": "b"}, onlyB},
		{query{"inventory": cluster, "limit": "b", "san": "[]"}, onlyB},
		{query{"inventory": cluster, "host": "b", "extra_vars": `{"ip": "10.0.0.9"}`, "san": `["lb"]`}, `["b","lb","localhost"] ["10.0.0.9","127.0.0.1","::1"]`},
		{query{"inventory": `{"etcd_clients": {"hosts": {"c": {}}}}`, "partial": "true"}, `[] []`},
		{query{"san": `["LB.example.com", "fd00:0::1"]`}, `["lb.example.com"] ["fd00::1"]`},
		{query{"san": "lb, 10.0.0.1"}, `["lb"] ["10.0.0.1"]`},
		{query{"san": "[::1]"}, `[] ["::1"]`},
	} {
		result := serve(t, c.query)
		if got := result.DNSNames + " " + result.IPAddresses; got != c.want {
			t.Errorf("%v gives %s", c.query, got)
		}
	}
}

func TestOpenSSLConf(t *testing.T) {
	testkit.Contains(t, serve(t, query{"inventory": cluster}).OpenSSLConf, "DNS.2 = a.example.com", "IP.2 = 10.0.0.2")
	testkit.Contains(t, serve(t, query{"inventory": cluster, "host": "b"}).OpenSSLConf, "CN = etcd-member-b", "IP.1 = 10.0.0.2")
	testkit.Contains(t, serve(t, query{"san": "lb,10.0.0.1"}).OpenSSLConf, "DNS.1 = lb", "IP.1 = 10.0.0.1")
}

func TestHashChangesWhenACertificateWould(t *testing.T) {
	base := serve(t, query{"inventory": cluster})
	with := func(from, to string) query { return query{"inventory": strings.Replace(cluster, from, to, 1)} }
	for name, c := range map[string]struct {
		query       query
		all, ofHost bool // ofHost is b's
	}{
		"another variable": {with(`"b": {`, `"b": {"ansible_user": "root", `), false, false},
		"another origin":   {with(`"ip": "10.0.0.2"`, `"access_ip": "10.0.0.2"`), false, false},
		"another spelling": {with("a.example.com", "A.Example.com."), false, false},
		"another order":    {with(`{"etcd": {`, `{"first": {"hosts": {"b": {}}}, "etcd": {`), false, false},
		"a's address":      {with("10.0.0.1", "10.0.0.3"), true, false},
		"a new client":     {with(`{"etcd": {`, `{"etcd_clients": {"hosts": {"c": {}}}, "etcd": {`), true, false},
		"a name for all":   {query{"inventory": cluster, "san": "lb"}, true, true},
		"a key type":       {query{"inventory": cluster, "key_type": "rsa-2048"}, true, true},
		"a profile":        {query{"inventory": cluster, "profile": "hosts"}, true, true},
	} {
		got := serve(t, c.query)
		if (got.Hash != base.Hash) != c.all || (hostHashes(t, got)["b"] != hostHashes(t, base)["b"]) != c.ofHost {
			t.Errorf("%s: %s, from %s", name, got.Hosts, base.Hosts)
		}
	}
}

// A hash that changed with a release would replace the resources of everyone who triggers on it.
func TestHashIsStable(t *testing.T) {
	if got := serve(t, query{"inventory": cluster}).Hash; got != "f6db7f36031da19ef70705e246a18a4dd71ae98765f57e2e3639a770122f979e" {
		t.Error(got)
	}
}

func TestEnvironmentCountsAsForIssue(t *testing.T) {
	result, err := serveText(t, `{"san": "a"}`, map[string]string{"SANMINT_SAN": "b", "SANMINT_INVENTORY": "stray.ini"})
	testkit.Must(t, err)
	testkit.Contains(t, result.DNSNames, `["a","b"]`)
}

func TestDNS(t *testing.T) {
	resolver := dnstest.Start(t, "a.example.com. 60 IN A 10.0.7.7").Addr
	checked := serve(t, query{"inventory": cluster, "resolve": "check", "resolver": resolver})
	testkit.Contains(t, checked.Warnings, "resolves to 10.0.7.7")
	if checked.Hash != serve(t, query{"inventory": cluster}).Hash {
		t.Error("a check changed the hash")
	}
	added := serve(t, query{"inventory": cluster, "resolve": "add", "resolver": resolver})
	testkit.Contains(t, added.IPAddresses, "10.0.7.7")
	testkit.Contains(t, added.OpenSSLConf, "= 10.0.7.7")
}

func TestBadQueries(t *testing.T) {
	for text, want := range map[string]string{
		``:                              "not a JSON object of strings",
		`{"inventory": {"etcd": {}}}`:   "jsonencode()",
		`{"san": "a"} {}`:               "not a JSON object of strings",
		`{}`:                            "neither inventory nor san",
		`{"san": "a", "dir": "pki"}`:    `unknown key "dir"`,
		`{"san": "a", "key-type": "x"}`: "key_type",
		`{"san": "a", "resolve": "x"}`:  `the query's resolve: "x" is not a choice`,
		`{"san": "a", "host": "b"}`:     "need an inventory",
		`{"san": "[\"a\", 1]"}`:         "not a JSON list of strings",
		`{"san": "10.0.0.256"}`:         `the query's san "10.0.0.256"`,
		`{"inventory": "-"}`:            "holds the query",
		encode(t, query{"inventory": cluster, "limit": ""}):                      "the query's limit is empty",
		encode(t, query{"inventory": cluster, "limit": "c"}):                     `"c"`,
		encode(t, query{"inventory": cluster, "host": "c"}):                      `no certificate to a host "c"`,
		encode(t, query{"inventory": strings.Replace(cluster, ".2", ".256", 1)}): `:3: b: ip "10.0.0.256"`,
	} {
		_, err := serveText(t, text, nil)
		testkit.Contains(t, fmt.Sprint(err), want, "hint: ")
	}
}
