package e2e

import (
	"crypto/x509"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/pkg/sans"
)

// awkwardInventory returns a YAML inventory, and for each member the names that its variables give.
func awkwardInventory(t *rapid.T) (string, map[string][]string) {
	address := rapid.OneOf(
		rapid.StringMatching(`10\.[0-9]\.[0-9]\.[1-9][0-9]?`),
		rapid.StringMatching(`2001:db8::[1-9a-f][0-9a-f]{0,3}`),
		rapid.StringMatching(`ec2-203-0-113-[1-9][0-9]?\.eu-west-1\.compute\.amazonaws\.com`),
		rapid.StringMatching(`[a-z][a-z0-9_]{0,8}\.example`),
	)
	hostName := rapid.OneOf(
		rapid.StringMatching(`etcd[0-9](\.[ab]\.example)?`),
		rapid.StringMatching(`[a-z]{55,63}\.example`),
		rapid.StringMatching(`h[aé日_]{1,8}h`),
	)
	var inventory strings.Builder
	inventory.WriteString("etcd:\n  hosts:\n")
	members := map[string][]string{}
	for _, host := range rapid.SliceOfNDistinct(hostName, 1, 3, rapid.ID).Draw(t, "hosts") {
		fmt.Fprintf(&inventory, "    %q:\n", host)
		for _, variable := range []string{"ip", "access_ip", "etcd_access_address"}[:rapid.IntRange(1, 3).Draw(t, "variables")] {
			value := address.Draw(t, variable)
			fmt.Fprintf(&inventory, "      %s: %q\n", variable, value)
			members[host] = append(members[host], value)
		}
	}
	return inventory.String(), members
}

// awkwardProfile returns "etcd", or the path of a profile with the same files and awkward subjects.
func awkwardProfile(tb testing.TB, t *rapid.T) string {
	tb.Helper()
	if rapid.Bool().Draw(t, "built in") {
		return "etcd"
	}
	text := rapid.StringMatching("[a#\"'`\\\\=+,;/@%é日 ]{1,12}")
	return testkit.WriteFile(tb, tb.TempDir(), "profile.yml", fmt.Sprintf(`name: awkward
authorities: [{name: ca, common_name: ca, file: ca.pem}]
hosts: {members: {groups: [etcd]}}
certificates:
  - file: member-${host}.pem
    hosts: [members]
    common_name: %q
    organization: [%q]
    usages: [server, client]
    sans: [{variables: [ip, access_ip, etcd_access_address]}]
  - {file: "admin-${host}.pem", hosts: [members], common_name: admin, usages: [client]}
`, "c"+text.Draw(t, "common name"), text.Draw(t, "organization")+"o"))
}

func requestSummary(request *x509.CertificateRequest) string {
	var usages []byte
	for _, extension := range request.Extensions {
		if extension.Id.String() == "2.5.29.37" {
			usages = extension.Value
		}
	}
	return fmt.Sprintf("%s for %s, with usages %x", request.Subject,
		sans.Join(sans.Sorted(sans.FromX509(request.DNSNames, request.IPAddresses))), usages)
}

func TestOpenSSLAgreesWithCSRAndConfOnRandomInventories(outer *testing.T) {
	sanmint := testkit.Sanmint(outer)
	var openssls []string
	for _, version := range testkit.OpenSSLVersions {
		openssls = append(openssls, testkit.Program(outer, "openssl-"+version))
	}
	testkit.Property(outer, 20, func(t *rapid.T) {
		dir := outer.TempDir()
		run := func(args ...string) testkit.Result {
			result := testkit.Try(outer, dir, args...)
			if result.Code != 0 {
				t.Fatalf("%q: %s", args, result.Output())
			}
			return result
		}
		parse := func(text string) *x509.CertificateRequest {
			request, err := pki.ParseRequest([]byte(text))
			testkit.Must(outer, err)
			return request
		}
		inventory, members := awkwardInventory(t)
		source := testkit.WriteFile(outer, dir, `my "hosts" #$1.yml`, inventory) // ends up in comments
		shared := []string{"-i", source, "--resolve", "off", "--profile", awkwardProfile(outer, t)}
		keyType := rapid.SampledFrom([]string{"ecdsa-p256", "ecdsa-p384", "ed25519", "rsa-2048"}).Draw(t, "key type")
		run(append([]string{sanmint, "csr", "-d", "pki", "--key-type", keyType}, shared...)...)
		requests, _ := filepath.Glob(filepath.Join(dir, "pki", "*.csr"))
		if len(requests) != 2*len(members) {
			t.Fatalf("%d members have the requests %q", len(members), requests)
		}
		for _, openssl := range openssls {
			for _, path := range requests {
				if output := run(openssl, "req", "-verify", "-noout", "-in", path).Output(); !strings.Contains(output, "verify OK") {
					t.Fatalf("%s: %s", path, output)
				}
			}
		}

		for host, values := range members {
			stem := filepath.Join("pki", "member-"+host)
			ours := parse(testkit.ReadFile(outer, dir, stem+".csr"))
			run(append([]string{sanmint, "conf", "--host", host, "-o", "host.conf"}, shared...)...)
			for _, openssl := range openssls {
				request := func(conf string) *x509.CertificateRequest {
					return parse(run(openssl, "req", "-new", "-key", stem+"-key.pem", "-config", conf).Stdout)
				}
				if theirs := request("host.conf"); requestSummary(theirs) != requestSummary(ours) {
					t.Fatalf("sanmint asks as %s\nopenssl asks as %s", requestSummary(ours), requestSummary(theirs))
				}
				for _, made := range []*x509.CertificateRequest{ours, request("pki/openssl.conf")} {
					names := sans.Strings(sans.FromX509(made.DNSNames, made.IPAddresses))
					for _, value := range values {
						kind := "DNS:"
						if value[0] == '1' || value[0] == '2' {
							kind = "IP:"
						}
						if !slices.Contains(names, kind+value) {
							t.Fatalf("%s%s is not among %q", kind, value, names)
						}
					}
				}
			}
		}
	})
}
