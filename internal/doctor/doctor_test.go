package doctor_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/sanmint/sanmint/internal/doctor"
	. "github.com/sanmint/sanmint/internal/doctor/doctortest" //nolint:revive // certificates read best without a prefix
	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/finding"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/internal/testkit/dnstest"
)

type given map[*option.Option][]string

func try(t *testing.T, options given, stdin string) (*doctor.Report, error) {
	t.Helper()
	values := option.Values{}
	for o, texts := range options {
		testkit.Must(t, values.Set(o, o.Flag(), texts...))
	}
	if !values.IsSet(option.Resolver) {
		testkit.Must(t, values.Set(doctor.Resolve, "test", "off"))
	}
	return doctor.Run(t.Context(), values, strings.NewReader(stdin))
}

func run(t *testing.T, options given) *doctor.Report {
	t.Helper()
	report, err := try(t, options, "")
	testkit.Must(t, err)
	return report
}

// expect compares the rules found, each followed by "?" if it is a warning, and returns the report as text.
func expect(t *testing.T, report *doctor.Report, want ...string) string {
	t.Helper()
	var got []string
	for _, f := range report.Findings {
		got = append(got, f.Rule+map[finding.Severity]string{finding.Warning: "?"}[f.Severity])
	}
	text := fmt.Sprintf("%+v", *report)
	if !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v\n%s", got, want, text)
	}
	return text
}

// host is the copied files of db1 in testdata/gateway.service.
type host struct {
	t    *testing.T
	root string
	ca   *Issuer
	unit string
	zone string
	more given
}

var own = Names("192.0.2.11", "127.0.0.1")

func newHost(t *testing.T) *host {
	t.Helper()
	h := &host{t: t, root: t.TempDir(), unit: testkit.ReadFile(t, "testdata/gateway.service"), more: given{}}
	h.ca = NewCA(t, filepath.Join(h.root, "etc/etcd"), "ca")
	h.ca.Leaf("server", own)
	h.ca.Leaf("peer", own)
	return h
}

func (h *host) edit(pairs ...string) {
	h.t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		testkit.Contains(h.t, h.unit, pair[0])
		h.unit = strings.ReplaceAll(h.unit, pair[0], pair[1])
	}
}

func (h *host) add(flags string) { h.edit("--log-outputs", flags+" --log-outputs") }

func (h *host) byName() {
	h.edit("peer-urls https://192.0.2.11:2380 \\\n  --initial-cluster db1=https://192.0.2.11", "peer-urls https://db1.example.com:2380 \\\n  --initial-cluster db1=https://db1.example.com")
}

func (h *host) bySRV(zone string) {
	h.byName()
	h.edit("--initial-cluster ", "--discovery-srv example.com --x ")
	h.ca.Leaf("peer", Names("db1.example.com", "192.0.2.11"))
	h.zone = "db1.example.com A 192.0.2.11\n" + zone
}

func (h *host) run() *doctor.Report {
	h.t.Helper()
	h.more[doctor.Config] = []string{testkit.WriteFile(h.t, h.root, "etcd.service", h.unit)}
	h.more[doctor.Root] = []string{h.root}
	h.more[option.Resolver] = []string{dnstest.Start(h.t, h.zone).Addr}
	before := testkit.Snapshot(h.t, h.root)
	report := run(h.t, h.more)
	if !reflect.DeepEqual(before, testkit.Snapshot(h.t, h.root)) {
		h.t.Error("doctor changed a file")
	}
	return report
}

const (
	secureRecord = "_etcd-server-ssl._tcp.example.com SRV 0 0 2380 db1.example.com\n"
	plainRecord  = "_etcd-server._tcp.example.com SRV 0 0 2380 db1.example.com\n"
)

// The end-to-end tests show each rule against real etcd. These are the edges of the rules.
func TestRules(t *testing.T) {
	for _, c := range []struct {
		name, rules, text string
		change            func(h *host)
	}{
		{"healthy", "", "member db1", func(*host) {}},
		{"serverAuth only", "gateway-client-auth", "--trusted-ca-file (", func(h *host) { h.ca.Leaf("server", own, ServerOnly) }},
		{"serverAuth only, gateway off", "", "", func(h *host) {
			h.ca.Leaf("server", own, ServerOnly)
			h.add("--enable-grpc-gateway=false")
		}},
		{"serverAuth only, no client certificates", "", "", func(h *host) {
			h.ca.Leaf("server", own, ServerOnly)
			h.edit("--client-cert-auth --trusted-ca-file=/etc/etcd/ca.pem", "")
		}},
		{"a server from another CA, gateway off", "", "", func(h *host) {
			NewCA(h.t, h.ca.Dir, "public").Leaf("server", own)
			h.add("--enable-grpc-gateway=false")
		}},
		{"a CA of the same name", "untrusted-issuer", "has another key", func(h *host) { NewCA(h.t, h.ca.Dir, "old", CommonName("ca")).Leaf("peer", own) }},
		{"expired and untrusted", "expired untrusted-issuer", "", func(h *host) { NewCA(h.t, h.ca.Dir, "old").Leaf("peer", own, Days(-9, -1)) }},
		{"clock behind", "expired", "this machine's clock", func(h *host) { h.ca.Leaf("peer", own, Days(1, 9)) }},
		{"soon to expire", "expires-soon?", "", func(h *host) { h.ca.Leaf("peer", own, Days(-360, 5)) }},
		{"short-lived", "", "", func(h *host) { h.ca.Leaf("peer", own, Days(-1, 1)) }},
		{"an expired CA beside the current one", "", "", func(h *host) {
			old := NewCA(h.t, h.ca.Dir, "old", CommonName("ca"), Days(-9, -1))
			testkit.WriteFile(h.t, h.ca.Dir, "ca.pem", testkit.ReadFile(h.t, old.Cert)+testkit.ReadFile(h.t, h.ca.Cert))
		}},
		{"one file in both roles is reported once", "expired", "", func(h *host) {
			h.ca.Leaf("server", own, Days(-9, -1))
			h.edit("/peer", "/server")
		}},
		{"keys were not copied", "", "whether the key belongs", func(h *host) { testkit.Must(h.t, os.Remove(h.ca.Dir+"/peer-key.pem")) }},
		{"half a pair", "no-certificate", "set --key-file=/etc/etcd/server-key.pem", func(h *host) { h.edit("--key-file=/etc/etcd/server-key.pem", "") }},
		{"another host's", "name-not-covered", "certificate of member db2, not of db1", func(h *host) { h.ca.Leaf("peer", Names("192.0.2.12", "127.0.0.1")) }},
		{"another host's, with the own one beside it", "name-not-covered", "set --peer-cert-file=/etc/etcd/db1.pem", func(h *host) {
			h.ca.Leaf("peer", Names("192.0.2.12"))
			h.ca.Leaf("db1", own)
		}},
		{"the whole cluster's names but its own", "name-not-covered", "peer.pem --san 192.0.2.11", func(h *host) {
			h.ca.Leaf("peer", Names("192.0.2.12", "192.0.2.13"))
		}},
		{"its own CN, and another's address", "name-not-covered", "peer.pem --san 192.0.2.11", func(h *host) {
			h.ca.Leaf("peer", Names("192.0.2.12"), CommonName("etcd-member-db1"))
		}},
		{"a missing file in two roles is reported once", "missing-file", "", func(h *host) { testkit.Must(h.t, os.Remove(h.ca.Cert)) }},
		{"a comment after a variable", "missing-file", "set ETCD_TRUSTED_CA_FILE=/etc/etcd/ca.pem\n", func(h *host) {
			testkit.WriteFile(h.t, h.root, "env", "ETCD_TRUSTED_CA_FILE=/etc/etcd/ca.pem  # ours\n")
			h.edit("--trusted-ca-file=/etc/etcd/ca.pem", "", "Type=notify", "EnvironmentFile=/env")
		}},
		{"the CA variable of 3.3", "ignored-setting?", "and set ETCD_TRUSTED_CA_FILE=/ca.pem", func(h *host) {
			h.edit("Type=notify", "Environment=ETCD_CA_FILE=/ca.pem")
		}},
		{"the CA key of 3.3", "ignored-setting?", "and set peer-transport-security.trusted-ca-file: /ca.pem", func(h *host) {
			h.unit = "data-dir: d\npeer-transport-security: {ca-file: /ca.pem}"
		}},
		{"no TLS at all", "", "its settings name none", func(h *host) { h.unit = "data-dir: d" }},
		{"behind a proxy", "", "", func(h *host) {
			h.ca.Leaf("server", Names("elsewhere.example.com"), ServerOnly)
			h.edit("https://192.0.2.11:2379,https://127.0.0.1:2379", "http://127.0.0.1:2379", "listen-peer-urls https://192.0.2.11", "listen-peer-urls http://127.0.0.1")
		}},
		{"https advertised on an http listener", "scheme-mismatch", "set --listen-peer-urls=https://", func(h *host) { h.edit("listen-peer-urls https", "listen-peer-urls http") }},
		{"all http", "tls-unused?", "set --advertise-client-urls=https://", func(h *host) { h.edit("client-urls https", "client-urls http", ",https", ",http") }},
		{"automatic TLS", "", "", func(h *host) {
			h.edit("--peer-cert-file=/etc/etcd/peer.pem --peer-key-file=/etc/etcd/peer-key.pem", "--peer-auto-tls")
		}},
		{"source found by name", "", "", func(h *host) {
			h.byName()
			h.ca.Leaf("peer", Names("db1.example.com"))
			h.zone = "db1.example.com A 192.0.2.11"
		}},
		{"source found by PTR under a wildcard", "", "", func(h *host) {
			h.byName()
			h.ca.Leaf("peer", Names("*.example.com"))
			h.zone = "11.2.0.192.in-addr.arpa PTR deep.er.example.com"
		}},
		{"source behind NAT, seen from outside", "peer-source-address?", "--san 192.0.2.11", func(h *host) {
			h.byName()
			h.ca.Leaf("peer", Names("db1.example.com"))
			h.zone = "db1.example.com A 203.0.113.7"
		}},
		{"source not among IP SANs", "peer-source-address", "valid for 192.0.2.11, not 192.0.2.99", func(h *host) {
			h.ca.Leaf("peer", Names("192.0.2.11"))
			h.edit("listen-peer-urls https://192.0.2.11", "listen-peer-urls https://192.0.2.99")
		}},
		{"source check skipped", "", "", func(h *host) {
			h.edit("listen-peer-urls https://192.0.2.11", "--peer-skip-client-san-verification --listen-peer-urls https://192.0.2.99")
		}},
		{"SRV with a peer CA needs no bare domain", "", "the SRV records of example.com", func(h *host) { h.bySRV(secureRecord) }},
		{"SRV: a wildcard is not the domain", "srv-domain-san", "--san example.com", func(h *host) {
			h.bySRV(secureRecord)
			h.edit("--peer-client-cert-auth --peer-trusted-ca-file=/etc/etcd/ca.pem", "")
			h.ca.Leaf("peer", Names("*.example.com"))
		}},
		{"SRV: a service name", "srv-plain-record", "add _etcd-server-ssl-prod._tcp.example.com. SRV 0 0 2380 db1.example.com.", func(h *host) {
			h.bySRV(secureRecord + strings.Replace(plainRecord, "server", "server-prod", 1))
			h.add("--discovery-srv-name prod")
		}},
		{"SRV: the resolver fails", "srv-lookup?", "SERVFAIL", func(h *host) {
			h.bySRV("_etcd-server-ssl._tcp.example.com CNAME _etcd-server-ssl._tcp.example.com")
		}},
		{"flags beside a configuration file", "ignored-setting?", "remove --cert-file", func(h *host) {
			testkit.WriteFile(h.t, h.root, "etcd.yml", "data-dir: /var/lib/etcd")
			h.unit = "[Service]\nExecStart=/usr/bin/etcd --config-file /etcd.yml --cert-file /etc/etcd/server.pem"
		}},
		{"SRV: both records", "srv-both-records?", "", func(h *host) { h.bySRV(secureRecord + plainRecord) }},
		{"SRV: both records on 3.4", "", "", func(h *host) {
			h.bySRV(secureRecord + plainRecord)
			h.more[doctor.EtcdVersion] = []string{"v3.4.23"}
		}},
		{"SRV: listed under another name", "name-not-covered", "DNS:alias.example.com (_etcd-server-ssl", func(h *host) {
			h.bySRV("alias.example.com A 192.0.2.11\n" + strings.Replace(secureRecord, "db1", "alias", 1))
		}},
		{"a PEM CRL, version unknown", "crl-unusable?", "openssl crl", func(h *host) {
			h.ca.CRL("crl.pem")
			h.add("--client-crl-file /etc/etcd/crl.pem")
		}},
		{"a PEM CRL on 3.4", "revoked", "", func(h *host) {
			h.ca.CRL("crl.pem", h.ca.Leaf("peer", own))
			h.add("--peer-crl-file /etc/etcd/crl.pem")
			h.more[doctor.EtcdVersion] = []string{"3.4"}
		}},
		{"a list that may name only the others", "name-not-allowed?", "", func(h *host) { h.add("--peer-cert-allowed-cn db2,db3") }},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			h := newHost(t)
			c.change(h)
			testkit.Contains(t, expect(t, h.run(), strings.Fields(c.rules)...), c.text)
		})
	}
}

func TestMembersAreCheckedAgainstEachOther(t *testing.T) {
	db1, db2 := newHost(t), newHost(t)
	db2.edit("--name db1", "--name db2", "urls https://192.0.2.11", "urls https://192.0.2.12")
	db2.ca.Leaf("server", Names("192.0.2.12"))
	db2.ca.Leaf("peer", Names("192.0.2.12"))
	expect(t, db1.run())
	expect(t, db2.run())
	report := run(t, given{doctor.Config: {"/etcd.service", "/etcd.service"}, doctor.Root: {db1.root, db2.root}})
	testkit.Contains(t, expect(t, report, "untrusted-issuer", "untrusted-issuer"), "member db2 does not accept", "member db1 does not accept")
}

func TestOtherPeoplesTextStaysText(t *testing.T) {
	h := newHost(t)
	h.ca.Leaf("peer", own, CommonName("x\ntouch owned\x1b[2J"))
	h.add("--peer-cert-allowed-cn etcd")
	report := h.run()
	expect(t, report, "name-not-allowed")
	f := report.Findings[0]
	for line := range strings.SplitSeq(f.Fix, "\n") {
		if !strings.HasPrefix(line, "# ") || strings.ContainsFunc(line+f.Message, unicode.IsControl) {
			t.Errorf("%q in %+v", line, f)
		}
	}
}

func TestBadOptions(t *testing.T) {
	unit := []string{"testdata/gateway.service"}
	for want, options := range map[string]given{
		"nothing to examine":           {},
		"not a version from 3.4 on":    {doctor.Config: unit, doctor.EtcdVersion: {"3.2"}},
		"one --root for all":           {doctor.Config: unit, doctor.Root: {".", "."}},
		"--cert and --key go together": {doctor.Config: unit, doctor.Cert: {"a.pem"}},
		"URL with a port":              {doctor.Endpoint: {"https://127.0.0.1"}},
		"holds a user name":            {doctor.Endpoint: {"https://root:secret@127.0.0.1:1"}},
		"holds none of etcd's flags":   {doctor.EtcdFlags: {"etcd.service"}},
	} {
		if _, err := try(t, options, ""); !fault.IsUsage(err) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestLogs(t *testing.T) {
	const usage = `embed: rejected connection from "127.0.0.1:58002" (error "tls: failed to verify client's certificate: x509: certificate specifies an incompatible key usage", ServerName "")` + "\n"
	const bad = `{"level":"warn","msg":"rejected connection","error":"remote error: tls: bad certificate"}` + "\n"
	for _, c := range []struct{ log, rules, text string }{
		{"raft: elected leader\n", "", ""},
		{usage + bad + usage, "gateway-client-auth", "standard input:3"},
		{usage + "health check for peer 1 could not connect: remote error: tls: bad certificate\n", "missing-usage", ""},
		{strings.ReplaceAll(usage+bad+usage, "\n", "\r"), "gateway-client-auth", "standard input:3"},
		{strings.ReplaceAll(usage+bad+usage, "\n", "\r\n"), "gateway-client-auth", "standard input:3"},
		{strings.Repeat("x", 3<<20) + "\n" + usage, "gateway-client-auth", ""},
		{strings.ReplaceAll(usage, " ", "\u00a0"), "gateway-client-auth", ""},
		{strings.Repeat("\x00", 99) + usage, "gateway-client-auth", ""},
		{bad, "bad-certificate", "Symptom:remote error: tls: bad certificate Fix"},
		{"x509: certificate is valid for thor01.example.com, not example.com", "srv-domain-san", ""},
		{"x509: certificate is valid for thor01.example.com, not thor02.example.com", "name-not-covered", ""},
		{
			`{"msg":"rejected connection","error":"tls: \"10.0.0.1\" does not match any of DNSNames [\"a\",\"b\"]","x":"y"}`,
			"peer-source-address", `does not match any of DNSNames ["a","b"] Fix`,
		},
		{`{"level":"warn","msg":"failed to resolve during SRV discovery","error":"error querying DNS SRV records for _etcd-server"}`, "", ""},
		{`{"level":"warn","msg":"apply request took too long","error":"context deadline exceeded"}`, "", ""},
		{"Error: context deadline exceeded", "unreachable?", ""},
	} {
		report, err := try(t, given{doctor.Log: {"-"}}, c.log)
		testkit.Must(t, err)
		testkit.Contains(t, expect(t, report, strings.Fields(c.rules)...), c.text)
	}
}

func TestWhatIsNoLogDoesNotPassForAHealthyOne(t *testing.T) {
	for log, want := range map[string]string{
		" \n": "is empty", "-- No entries --\n": "is empty", "\x1f\x8b\x08\x00": "is compressed", "\xfd7zXZ\x00": "is compressed",
	} {
		_, err := try(t, given{doctor.Log: {"-"}}, log)
		testkit.Contains(t, fmt.Sprint(err), want)
	}
}

func TestTheTroubleshootingPageHasEveryRule(t *testing.T) {
	page := testkit.ReadFile(t, testkit.Root(), "docs/troubleshooting.md")
	sources, _ := filepath.Glob("*.go")
	seen := 0
	for _, source := range sources {
		for _, match := range regexp.MustCompile(`(?:\brule:|d\.rule\b[^=\n]* =|diagnose\() ?"([a-z-]+)"`).FindAllStringSubmatch(testkit.ReadFile(t, source), -1) {
			seen++
			testkit.Contains(t, page, "| `"+match[1]+"` |")
		}
	}
	if seen == 0 {
		t.Error("found no rule in the source")
	}
}

func FuzzLog(f *testing.F) {
	f.Add(`rejected connection (error "x509: certificate is valid for a.b.c, not b.c", "\"", `)
	f.Fuzz(func(t *testing.T, log string) {
		report, err := try(t, given{doctor.Log: {"-"}}, log)
		if err == nil && strings.ContainsFunc(strings.ReplaceAll(fmt.Sprint(*report), "\n", ""), unicode.IsControl) {
			t.Errorf("%q", *report)
		}
	})
}
