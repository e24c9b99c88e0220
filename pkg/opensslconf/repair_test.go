package opensslconf_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/pkg/opensslconf"
	"github.com/sanmint/sanmint/pkg/sans"
)

const (
	listed = "[e]\nsubjectAltName = @n\n[n]\n"
	inline = "[e]\nsubjectAltName = "
)

func TestRepairChangesOnlyWhatIsWrong(t *testing.T) {
	for _, c := range []struct{ before, after, change string }{
		{listed + "DNS.1 = A.example.\nIP = ::0:1\nDNS.1 = A.example.\n", "", ""},
		{"IP.1 = not in a list\n[dn]\nOU = a\nOU = b\n", "", ""},
		{"policy = p\n[p]\nsubjectAltName = optional\n", "", ""},
		{listed + "\tIP.1\t=  etcd1 # keep\nDNS.7=a\n", listed + "\tDNS.8\t=  etcd1 # keep\nDNS.7=a\n", `4: IP.1 "etcd1" is a host name; now DNS.8`},
		{listed + "DNS.1 = '::1'\n", listed + "IP.1 = '::1'\n", `4: DNS.1 "::1" is an IP address; now IP.1`},
		{listed + "DNS = a\n[x]\nn::DNS = b\n", listed + "DNS = a\n[x]\nn::DNS.1 = b\n", "6: DNS repeats the key of line 4"},
		{listed + "URI.1 = a:b\nURI.1 = a:c\n", listed + "URI.1 = a:b\nURI.2 = a:c\n", "now URI.2"},
		{listed + "IP.1 = a\nIP.1 = ::1\n", listed + "DNS.1 = a\nIP.1 = ::1\n", "now DNS.1"},
		{listed + "IP.1 = ::1\nIP.1 = \\\n false\nDNS.2 =\nDNS.3 = None\n# end\n", listed + "IP.1 = ::1\n# end\n", "7: DNS.2 is empty; removed"},
		{listed + "dns.1 = a\nDNS2 = b\n", listed + "DNS.1 = a\nDNS.2 = b\n", "5: OpenSSL does not know the key DNS2"},
		{listed + "IP.1 = [::1]:2380\nDNS.1 = \"bücher.example\"\n", listed + "IP.1 = ::1\nDNS.1 = \"xn--bcher-kva.example\"\n", `now IP.1 "::1"`},
		{listed + "DNS.1 = https://root:hunter2@a\n", listed + "DNS.1 = a\n", `DNS.1 "https://xxxxx@a" is not in the form`},
		{"h = a\n" + listed + "IP.1 = $h\n", "h = a\n" + listed + "DNS.1 = $h\n", "now DNS.1"},
		{"[alt_names]\nIP.1 = a\n", "[alt_names]\nDNS.1 = a\n", "now DNS.1"},
		{inline + "critical, IP:a, \\\n  DNS: ::1 # IP:a\n", inline + "critical, DNS:a, \\\n  IP: ::1 # IP:a\n", `3: DNS "::1" is an IP address; now IP`},
		{inline + "IP:False, DNS:, IP Address:::1,,DNS:a,\n", inline + "IP:::1,DNS:a\n", "an item of the list is empty; removed"},
	} {
		for form, saved := range savedForms(t, c.before) {
			mended, changes, err := opensslconf.Repair("f", []byte(saved))
			want := savedForms(t, c.after)[form]
			switch {
			case form == "trailing spaces": // would end the continued lines
				continue
			case (form == "UTF-16" || form == "CR") && c.after == "":
				want = c.before
			case form == "UTF-16" || form == "CR":
				want = c.after
			case c.after == "":
				want = saved
			}
			if err != nil || string(mended) != want || (len(changes) == 0) != (want == saved) {
				t.Fatalf("%s: %q became %q with %v, %v", form, saved, mended, changes, err)
			}
			testkit.Contains(t, fmt.Sprint(changes), c.change)
		}
	}
}

func TestRepairRefusesWhatItCannotMend(t *testing.T) {
	t.Setenv("CONF_TEST_ADDRESS", "etcd1")
	included := testkit.WriteFile(t, t.TempDir(), "names.cnf", "IP.1 = a\n")
	for conf, want := range map[string]string{
		"[req]\nreq_extensions = V3\n[v3]\n":        "f:2: there is no section [V3]",
		listed + "IP.1 = 10.0.0.256\n":              `f:4: IP.1 "10.0.0.256" is neither`,
		listed + "DNS.1 = a b\n":                    `f:4: DNS.1 "a b" is neither`,
		listed + "host.1 = a\n":                     `f:4: "host.1" is not a type of name`,
		listed + "dirName.1 = d\n":                  "f:4: there is no section [d]",
		listed + "IP.1 = False\n":                   "f:2: subjectAltName has no name left",
		listed:                                      "f:2: subjectAltName refers to [n], which is missing or empty",
		inline + "IP:False,IP:\n":                   "f:2: subjectAltName has no name left",
		inline + "DNS:a\nkeyUsage = all\n":          `f:3: "all" does not belong`,
		listed + "IP.1 = $ENV::CONF_TEST_ADDRESS\n": "comes from the environment",
		listed + ".include " + included:             "names.cnf:1: IP.1 \"a\" is a host name\n  hint: mend it by hand",
		listed + "IP = a\nDNS.1 = b.$IP\n":          "uses it as a variable",
		"v = IP:a\n" + inline + "$v\n":              "put together from variables",
	} {
		mended, _, err := opensslconf.Repair("f", []byte(conf))
		if testkit.Contains(t, fmt.Sprint(err), want); mended != nil {
			t.Errorf("%q gave output beside its error", conf)
		}
	}
}

// brokenList writes names under keys that are often wrong or repeated, among entries that say nothing.
func brokenList(t *rapid.T, names []sans.Name) string {
	a := &author{T: t}
	var items [][2]string
	for _, name := range names {
		if a.maybe() {
			items = append(items, [2]string{a.pick("IP", "DNS"), a.pick("", "False", "true", "None")})
		}
		items = append(items, [2]string{a.pick("IP", "DNS", "ip", "Dns"), name.Value})
	}
	a.section("e")
	if a.maybe() {
		texts := make([]string, len(items))
		for i, item := range items {
			texts[i] = item[0] + a.pick(":", " : ") + item[1]
		}
		return a.body.String() + "subjectAltName = " + strings.Join(texts, a.pick(",", " , ", ",\\\n\t")) + a.pick("", ",", " # x\n")
	}
	a.set("subjectAltName", "@n")
	for _, item := range items {
		a.section("n")
		a.set(item[0]+a.pick("", ".1", ".2", "3", ".x"), item[1])
	}
	return a.variables.String() + a.body.String()
}

func TestOpenSSLFindsEveryNameInARepairedFile(t *testing.T) {
	eachOpenSSL(t, func(o openssl) {
		testkit.Property(o.T, 100, func(t *rapid.T) {
			names := rapid.SliceOfN(rapid.Custom(randomName), 1, 8).Draw(t, "names")
			broken := brokenList(t, names)
			if strings.Contains(broken, "ENV::") {
				t.Skip("Repair does not touch what the environment gives")
			}
			mended, _, err := opensslconf.Repair("f", []byte(broken))
			if err != nil {
				t.Fatalf("%v\n%s", err, broken)
			}
			if again, changes, err := opensslconf.Repair("f", mended); err != nil || changes != nil || !slices.Equal(again, mended) {
				t.Fatalf("a second repair gave %v, %v\n%s", changes, err, mended)
			}
			made := o.request(t, mended, "-subj", "/CN=x", "-reqexts", "e")
			if got := sans.Sorted(sans.FromX509(made.DNSNames, made.IPAddresses)); sans.Join(got) != sans.Join(sans.Sorted(names)) {
				t.Fatalf("openssl found %s in\n%s\nfrom\n%s", sans.Join(got), mended, broken)
			}
		})
	})
}
