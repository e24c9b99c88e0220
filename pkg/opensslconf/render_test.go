package opensslconf_test

import (
	"crypto/x509"
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/pkg/opensslconf"
	"github.com/sanmint/sanmint/pkg/sans"
)

func awkwardText(runes string, maxRunes int) *rapid.Generator[string] {
	return rapid.StringOfN(rapid.RuneFrom([]rune(runes+"ab1 \\$#\"'`{}()[]=,;:/+@%é日😀\u00a0")), 1, maxRunes, -1)
}

func randomName(t *rapid.T) sans.Name {
	name, err := sans.Parse(rapid.OneOf(
		rapid.StringMatching(`(\*\.)?[a-z][a-z0-9]{0,5}\.(example|test)`),
		rapid.StringMatching(`10\.0\.[0-9]\.[1-9][0-9]?`),
		rapid.StringMatching(`2001:db8::[0-9a-f]{1,4}`),
	).Draw(t, "name"))
	if err != nil {
		t.Fatal(err)
	}
	origin := rapid.OneOf(rapid.Just(""), awkwardText("\n\r\x00", 8))
	name.Origin = sans.Origin{Host: origin.Draw(t, "host"), Variable: origin.Draw(t, "variable"), Source: origin.Draw(t, "source")}
	return name
}

func TestOpenSSLReadsBackWhatIsRendered(t *testing.T) {
	eachOpenSSL(t, func(o openssl) {
		testkit.Property(o.T, 60, func(t *rapid.T) {
			config := opensslconf.Config{
				CommonName:   awkwardText("", 64).Draw(t, "cn"),
				Organization: rapid.SliceOfN(awkwardText("", 64), 0, 3).Draw(t, "o"),
				Names:        rapid.SliceOfN(rapid.Custom(randomName), 0, 8).Draw(t, "names"),
			}
			conf, err := opensslconf.Render(config)
			if err != nil {
				t.Fatal(err)
			}
			request := o.request(t, conf)
			got := sans.Join(sans.FromX509(request.DNSNames, request.IPAddresses))
			if request.Subject.CommonName != config.CommonName ||
				!slices.Equal(request.Subject.Organization, config.Organization) ||
				got != sans.Join(sans.Sorted(config.Names)) {
				t.Fatalf("openssl made %s for %s from:\n%s", request.Subject, got, conf)
			}
		})
	})
}

func TestRenderedSectionsMakeAStrictChain(t *testing.T) {
	both := []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth}
	other := []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageCodeSigning}
	eachOpenSSL(t, func(o openssl) {
		for _, c := range []struct {
			config  opensslconf.Config
			granted []x509.ExtKeyUsage
		}{
			{opensslconf.Config{}, both},
			{opensslconf.Config{Organization: []string{"o"}, Usages: other, Names: []sans.Name{sans.FromAddr(netip.IPv6Loopback())}}, other},
		} {
			conf, err := opensslconf.Render(c.config)
			testkit.Must(o, err)
			testkit.WriteFile(o, o.dir, "c.conf", string(conf))
			o.run("req", "-x509", "-newkey", "ed25519", "-noenc", "-keyout", "ca-key.pem", "-subj", "/CN=ca",
				"-config", "c.conf", "-extensions", "v3_ca", "-out", "ca.pem")
			o.run("req", "-new", "-key", "key.pem", "-config", "c.conf", "-out", "leaf.csr")
			o.run("x509", "-req", "-in", "leaf.csr", "-CA", "ca.pem", "-CAkey", "ca-key.pem", "-out", "leaf.pem",
				"-extfile", "c.conf", "-extensions", "ssl_client")
			o.run("verify", "-x509_strict", "-purpose", "sslclient", "-CAfile", "ca.pem", "leaf.pem")
			leaf, err := x509.ParseCertificate([]byte(o.run("x509", "-in", "leaf.pem", "-outform", "DER")))
			testkit.Must(o, err)
			if !slices.Equal(leaf.ExtKeyUsage, c.granted) || len(leaf.IPAddresses) != len(c.config.Names) {
				o.Errorf("the leaf has usages %v and addresses %v", leaf.ExtKeyUsage, leaf.IPAddresses)
			}
		}
	})
}

func TestRenderRefusesWhatOpenSSLCannotCarry(t *testing.T) {
	for want, config := range map[string]opensslconf.Config{
		"control characters": {CommonName: "a\n[req]"},
		"use UTF-8":          {CommonName: "caf\xe9"},
		"has 65 characters":  {CommonName: fmt.Sprintf("%065d", 0)},
		"has 0 characters":   {Organization: []string{""}},
		"is not a name":      {Names: []sans.Name{{ID: sans.ID{Kind: sans.IP, Value: "etcd1"}}}},
		"unknown extended":   {Usages: []x509.ExtKeyUsage{99}},
	} {
		_, err := opensslconf.Render(config)
		testkit.Contains(t, fmt.Sprint(err), want)
	}
}

func manyNames(count int) []sans.Name {
	names := make([]sans.Name, count)
	for i := range names {
		names[i].ID = sans.ID{Kind: sans.DNS, Value: fmt.Sprintf("host%d.example", i)}
		if i%2 == 0 {
			names[i] = sans.FromAddr(netip.AddrFrom4([4]byte{10, byte(i >> 16), byte(i >> 8), byte(i)}))
		}
		names[i].Origin = sans.Origin{Host: "host", Variable: "ip", Source: "hosts.ini:1"}
	}
	return names
}

func BenchmarkRender500000(b *testing.B) {
	config := opensslconf.Config{Names: manyNames(500_000)}
	for b.Loop() {
		_, err := opensslconf.Render(config)
		testkit.Must(b, err)
	}
}
