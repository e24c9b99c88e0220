package engine_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sanmint/sanmint/internal/engine"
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
