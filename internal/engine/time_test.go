package engine_test

import (
	"cmp"
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sanmint/sanmint/internal/engine"
	"github.com/sanmint/sanmint/internal/finding"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/pkg/sans"
)

func (s *site) onDay(day int, settings ...string) engine.Request {
	request := s.request(settings...)
	request.Now = time.Now().AddDate(0, 0, day)
	return request
}

func TestRenewalStartsInTheLastThird(t *testing.T) {
	t.Parallel()
	s := newSite(t, twoMembers)
	s.run(engine.Issue, s.onDay(0, "days=90"))
	keys := s.keys()
	if s.run(engine.Issue, s.onDay(59)).Changed {
		t.Fatal("renewed with over a third left")
	}
	if !s.run(engine.Issue, s.onDay(61)).Changed {
		t.Fatal("not renewed in the last third")
	}
	cert := s.certificate("member-e1.pem")
	if days := pki.Days(cert.NotBefore, cert.NotAfter); days != 90 || !maps.Equal(keys, s.keys()) {
		t.Fatalf("a renewal gave %d days, or new keys", days)
	}
}

func TestALeafCutShortByItsCAGetsItsLifetimeBack(t *testing.T) {
	t.Parallel()
	s := newSite(t, twoMembers)
	s.run(engine.Issue, s.onDay(0, "ca-days=100"))
	if s.run(engine.Issue, s.onDay(90)).Changed {
		t.Fatal("reissued a leaf that cannot last longer")
	}
	s.refuses(engine.Issue, s.onDay(101), "expired on", "ca rotate")
	s.refuses(engine.Renew, s.onDay(101), "expired on", "ca rotate")
	for _, step := range []string{"start", "switch", "finish"} {
		s.run(rotation(step), s.onDay(101))
	}
	cert := s.certificate("member-e1.pem")
	if days := pki.Days(cert.NotBefore, cert.NotAfter); days != 365 {
		t.Fatalf("%d days under the new CA", days)
	}
}

// OpenSSL's tools, unlike sanmint, let a leaf outlive its intermediate.
func TestAnExpiredIntermediateIsCaught(t *testing.T) {
	t.Parallel()
	s := newSite(t, "[etcd]\ne1\n")
	issuer := func(name string, days int, parent *x509.Certificate, parentKey crypto.Signer) (*x509.Certificate, crypto.Signer) {
		key, err := pki.GenerateKey(pki.DefaultKeyType)
		testkit.Must(t, err)
		template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, IsCA: name != "leaf", BasicConstraintsValid: true}
		template.NotBefore, template.NotAfter = pki.Validity(time.Now(), days)
		der, err := x509.CreateCertificate(rand.Reader, template, cmp.Or(parent, template), key.Public(), cmp.Or(parentKey, key))
		testkit.Must(t, err)
		cert, err := x509.ParseCertificate(der)
		testkit.Must(t, err)
		keyPEM, err := pki.EncodeKey(key)
		testkit.Must(t, err)
		testkit.Must(t, os.Chmod(testkit.WriteFile(t, s.dir, name+"-key.pem", string(keyPEM)), 0o600))
		return cert, key
	}
	root, rootKey := issuer("ca", 5000, nil, nil)
	middle, middleKey := issuer("middle", 100, root, rootKey)
	leaf, _ := issuer("leaf", 1000, middle, middleKey)
	testkit.WriteFile(t, s.dir, "ca.pem", string(pki.EncodeCertificates(root)))
	testkit.WriteFile(t, s.dir, "leaf.pem", string(pki.EncodeCertificates(leaf, middle)))
	errorsOn := func(day int) (rules string) {
		request := s.onDay(day)
		delete(request.Options, option.Inventories)
		result, err := engine.Check(t.Context(), request)
		testkit.Must(t, err)
		for _, f := range result.Findings {
			if f.Severity == finding.Error {
				rules += f.Rule
			}
		}
		return rules
	}
	if got := []string{errorsOn(10), errorsOn(90), errorsOn(101)}; !slices.Equal(got, []string{"", "expiring", "expired-issuer"}) {
		t.Fatalf("got %q", got)
	}
	s.run(engine.Renew, s.onDay(101))
	if got := errorsOn(101); got != "" {
		t.Fatalf("after a renewal: %s", got)
	}
}

func TestCheckNamesExpiry(t *testing.T) {
	t.Parallel()
	s := newSite(t, "[etcd]\ne1\n")
	s.run(engine.Issue, s.onDay(0))
	for day, want := range map[int]string{-1: "not-yet-valid", 330: "", 340: "expiring", 366: "expired"} {
		result, err := engine.Check(t.Context(), s.onDay(day))
		testkit.Must(t, err)
		var rules []string
		for _, f := range result.Findings {
			rules = append(rules, f.Rule)
		}
		if got := strings.Join(slices.Compact(rules), " "); got != want {
			t.Errorf("day %d: got %q, want %q", day, got, want)
		}
	}
}

// Through any history of inventories: plan foretells issue, a rerun writes nothing, keys stay, and a
// certificate has its host's present address and no earlier one.
func TestAnyHistoryConverges(t *testing.T) {
	testkit.Property(t, 100, func(r *rapid.T) {
		s := newSite(t, "")
		var keys map[string]bool
		day := 0
		for range rapid.IntRange(1, 4).Draw(r, "runs") {
			addresses := rapid.MapOfN(rapid.SampledFrom([]string{"a", "b.x", "b.y"}), rapid.SampledFrom([]string{"10.0.0.1", "10.0.0.2", "fd00::1", "h.example"}), 1, 3).Draw(r, "hosts")
			text := []byte("[etcd]\n")
			for _, host := range slices.Sorted(maps.Keys(addresses)) {
				text = fmt.Appendf(text, "%s access_ip=%s\n", host, addresses[host])
			}
			s.setInventory(string(text))
			day += rapid.SampledFrom([]int{0, 100, 400}).Draw(r, "days later")
			dry := s.onDay(day)
			dry.DryRun = true
			planned, done := s.run(engine.Issue, dry), s.run(engine.Issue, s.onDay(day))
			if !slices.EqualFunc(planned.Certificates, done.Certificates, func(a, b engine.Entry) bool { return a.Name == b.Name && a.Action == b.Action }) {
				r.Fatalf("planned %v, did %v", planned.Certificates, done.Certificates)
			}
			before := testkit.Snapshot(t, s.dir)
			if s.run(engine.Issue, s.onDay(day)).Changed || !maps.Equal(before, testkit.Snapshot(t, s.dir)) {
				r.Fatal("a rerun wrote")
			}
			keys = s.keepsKeys(keys)
			subjects := map[string]bool{}
			for host, address := range addresses {
				cert := s.certificate("member-" + host + ".pem")
				subjects[cert.Subject.CommonName] = true
				const builtIn = 7
				if names := pki.Names(cert); len(names) != builtIn+2 || !slices.ContainsFunc(names, func(name sans.Name) bool { return name.Value == address }) {
					r.Fatalf("%s at %s has %v", host, address, names)
				}
			}
			if len(subjects) != len(addresses) {
				r.Fatalf("two members share a subject: %v", subjects)
			}
		}
	})
}
