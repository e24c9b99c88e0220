package sans_test

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/pkg/sans"
)

func classify(input string) string {
	name, err := sans.Parse(input)
	if err != nil {
		return "refused"
	}
	return name.Kind.String() + ":" + name.Value
}

// table returns the inputs and results of testdata/sans.tsv.
func table(tb testing.TB) map[string]string {
	tb.Helper()
	rows := map[string]string{}
	for line := range strings.Lines(testkit.ReadFile(tb, "testdata/sans.tsv")) {
		if fields := strings.Split(line, "\t"); !strings.HasPrefix(line, "#") {
			rows[fields[0]] = fields[1]
		}
	}
	if len(rows) == 0 {
		tb.Fatal("the table is empty")
	}
	return rows
}

func TestParse(t *testing.T) {
	label := strings.Repeat("a", 63)
	longest := strings.Join([]string{label, label, label, label[:61]}, ".")
	rows := table(t)
	maps.Copy(rows, map[string]string{
		label: "dns:" + label, label + "a": "refused", longest + ".": "dns:" + longest, longest + "a": "refused",
		strings.Repeat("ü", 60) + ".example": "refused", strings.Repeat("1", 5000): "refused",
		"": "refused", "*": "refused", ".": "refused", "-a": "refused", "a-": "refused", "a\x00b": "refused", "a\nb": "refused",
		"dns:53": "dns:dns", "IP Address:10.0.0.1": "ip:10.0.0.1", "ip:10.0.0.1": "ip:10.0.0.1", "IP:::1": "ip:::1", "DNS:10.0.0.1": "refused", "DNS: a": "dns:a",
		"10.0.0.0/31": "ip:10.0.0.0", "10.0.0.4/32": "ip:10.0.0.4", "2001:db8::/64": "refused", "2001:db8::5/64": "ip:2001:db8::5",
		"10.0.0.1.": "refused", "１０.０.０.１": "refused", "a:99999": "refused", "a:b": "refused", "[a]": "refused", "[::1": "refused",
		"https://[2001:db8::1]:2379": "ip:2001:db8::1", "https://a:2379,https://b:2379": "refused", "https://": "refused",
		"fe80::1%eth0,fe80::2": "refused", "root@a": "refused", "TRUE": "refused", "*.bücher.example": "dns:*.xn--bcher-kva.example",
	})
	for input, want := range rows {
		if got := classify(input); got != want {
			t.Errorf("%.80q: got %s, want %s", input, got, want)
		}
	}
}

func TestRefusalsNameTheDefect(t *testing.T) {
	for input, hint := range map[string]string{
		"10.0.0.256": "at most 255", "010.0.0.1": "leading zero", "10.0.1": "four parts", "10.0.0.0/24": "single addresses",
		"a,b": "as a list", "a..b": "empty label", "a*.b": "whole leftmost label", "IP:a": "DNS:a", "1::2::3": "IPv6",
		"['a']": "list that was turned into text", `"a"`: "quotes", "a # b": "comment", "a=https://a:2380": "follows the =",
		"10.0.0.1-10.0.0.5": "range", "ubuntu@a": "leave out the user",
	} {
		_, err := sans.Parse(input)
		if refusal, ok := errors.AsType[*sans.Error](err); !ok || refusal.Input != input || !strings.Contains(refusal.Hint, hint) {
			t.Errorf("%q: got %v, want a hint with %q", input, err, hint)
		}
	}
}

func TestCredentialsAreNeverKept(t *testing.T) {
	for input, want := range map[string]string{
		"https://root:hunter2@etcd1:2379":                   "dns:etcd1",
		"https://hunter2@etcd1":                             "dns:etcd1",
		"https://root:hunter%32@10.0.0.1":                   "ip:10.0.0.1",
		"https://root:hunter2@10.0.0.256":                   "refused",
		"https://root:hunter2@etcd1:port":                   "refused",
		"https://root:1/hunter2@etcd1":                      "refused",
		"https://root:1#hunter2@etcd1":                      "refused",
		"https://root:hunter2@a,https://root:hunter2@b":     "refused",
		"root:hunter2@a,https://root:hunter2@b":             "refused",
		"root:hunter2@etcd1":                                "refused",
		"https://root:hunter2@" + strings.Repeat("a", 3000): "refused",
	} {
		name, err := sans.Parse(input)
		if shown := fmt.Sprintf("%#v %v %#v", name, err, err); classify(input) != want || strings.Contains(shown, "hunter") || name.Warning() != "" {
			t.Errorf("%.80s: got %s, want %s", input, shown, want)
		}
	}
}

func TestOnlyAZoneGivesAWarning(t *testing.T) {
	for input, want := range table(t) {
		if name, _ := sans.Parse(input); want != "refused" && (name.Warning() != "") != (input == "fe80::1%eth0") {
			t.Errorf("%q: warning %q", input, name.Warning())
		}
	}
}

func TestEC2(t *testing.T) {
	addr := netip.MustParseAddr("203.0.113.7")
	for input, want := range map[string]sans.EC2{
		"ec2-203-0-113-7.eu-west-1.compute.amazonaws.com":     {Public: true, Region: "eu-west-1", Addr: addr},
		"ec2-203-0-113-7.compute-1.amazonaws.com":             {Public: true, Region: "us-east-1", Addr: addr},
		"ec2-203-0-113-7.cn-north-1.compute.amazonaws.com.cn": {Public: true, Region: "cn-north-1", Addr: addr},
		"ip-203-0-113-7.us-gov-west-1.compute.internal":       {Region: "us-gov-west-1", Addr: addr},
		"ip-203-0-113-7.ec2.internal":                         {Region: "us-east-1", Addr: addr},
		"i-0123456789abcdef0.eu-west-1.compute.internal":      {Region: "eu-west-1"},
		"ec2-203-0-113-256.eu-west-1.compute.amazonaws.com":   {},
		"ec2-203-0-113-7.eu-west-1.compute.amazonaws.com.xx":  {},
		"ip-203-0-113-7.eu-west-1.compute.amazonaws.com":      {},
		"f5lnz-0khrm.eu-west-1.ip.aws":                        {},
	} {
		name, err := sans.Parse(input)
		testkit.Must(t, err)
		if got, ok := name.EC2(); got != want || ok != (want != sans.EC2{}) || name.Kind != sans.DNS {
			t.Errorf("%s: got %+v, want %+v", input, got, want)
		}
	}
}

func TestSortedIgnoresOrderAndRepeats(t *testing.T) {
	var valid []sans.Name
	for input := range table(t) {
		if name, err := sans.Parse(input); err == nil {
			valid = append(valid, name)
		}
	}
	slices.SortFunc(valid, func(a, b sans.Name) int { return strings.Compare(a.Origin.Input, b.Origin.Input) })
	testkit.Property(t, 100, func(t *rapid.T) {
		names := rapid.SliceOf(rapid.SampledFrom(valid)).Draw(t, "names")
		shuffled := rapid.Permutation(slices.Concat(names, names)).Draw(t, "shuffled")
		sorted := sans.Strings(sans.Sorted(names))
		if !slices.Equal(sorted, sans.Strings(sans.Sorted(shuffled))) || !slices.Equal(slices.Compact(slices.Sorted(slices.Values(sans.Strings(names)))), slices.Sorted(slices.Values(sorted))) {
			t.Fatalf("%v sorts to %v", names, sorted)
		}
	})
}

// Whatever is accepted is canonical, survives a certificate's fields, and is never an address in a DNS SAN.
func FuzzParse(f *testing.F) {
	for input := range table(f) {
		f.Add(input)
	}
	f.Fuzz(func(t *testing.T, input string) {
		name, err := sans.Parse(input)
		if err != nil {
			return
		}
		again, err := sans.Parse(name.Value)
		_, notAddress := netip.ParseAddr(name.Value)
		if err != nil || again.ID != name.ID || (notAddress == nil) != (name.Kind == sans.IP) || sans.FromX509(sans.ToX509([]sans.Name{name}))[0].ID != name.ID {
			t.Fatalf("%q gives %v, then %v (%v)", input, name, again, err)
		}
	})
}
