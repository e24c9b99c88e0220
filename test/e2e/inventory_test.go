package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/sanmint/sanmint/internal/testkit"
)

// issuedFromInventory issues into a new directory, and describes each certificate by what the inventory decides.
func issuedFromInventory(t *testing.T, stdin string, args ...string) map[string]string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "pki")
	testkit.Command{Args: append([]string{testkit.Sanmint(t), "issue", "-d", dir, "--resolve", "off"}, args...), Stdin: stdin}.Run(t)
	paths, err := filepath.Glob(filepath.Join(dir, "*.pem"))
	testkit.Must(t, err)
	described := map[string]string{}
	for _, path := range paths {
		if block, _ := pem.Decode([]byte(testkit.ReadFile(t, path))); block.Type == "CERTIFICATE" {
			certificate, err := x509.ParseCertificate(block.Bytes)
			testkit.Must(t, err)
			described[filepath.Base(path)] = fmt.Sprintln(certificate.Subject, certificate.ExtKeyUsage, certificate.DNSNames, certificate.IPAddresses)
		}
	}
	return described
}

func TestResavedExamplesGiveTheSameCertificates(t *testing.T) {
	t.Parallel()
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf(text))
			return encoded
		}
	}
	editors := map[string]func(string) string{
		"CRLF":             crlf,
		"CR":               strings.NewReplacer("\n", "\r").Replace,
		"BOM":              func(text string) string { return "\ufeff" + text },
		"BOM and CRLF":     func(text string) string { return "\ufeff" + crlf(text) },
		"UTF-16LE":         utf16(unicode.LittleEndian),
		"UTF-16BE":         utf16(unicode.BigEndian),
		"no final newline": strings.TrimSpace,
		"trailing spaces":  strings.NewReplacer("\n", "  \n").Replace,
		"blank lines":      strings.NewReplacer("\n", "\n\n").Replace,
		"comments":         strings.NewReplacer("\n", "\n# ça marche\n").Replace,
		"tabs":             strings.NewReplacer(" ip=", "\tip=", ": ", ":\t").Replace,
	}
	examples := filepath.Join(testkit.Root(), "examples/inventory")
	for source, member := range map[string]struct{ file, name string }{
		"ec2.ini":    {"member-master-01.pem", "ec2-203-0-113-7.eu-west-1.compute.amazonaws.com"},
		"bare-metal": {"member-etcd1.pem", "etcd1.dc1.example.com"},
		"srv.ini":    {"member-thor01.example.com.pem", " example.com"},
	} {
		want := issuedFromInventory(t, "", "-i", filepath.Join(examples, source))
		testkit.Contains(t, want[member.file], member.name)
		for editor, save := range editors {
			t.Run(source+"/"+editor, func(t *testing.T) {
				dir := t.TempDir()
				testkit.Must(t, fs.WalkDir(os.DirFS(examples), source, func(path string, entry fs.DirEntry, err error) error {
					if err == nil && !entry.IsDir() {
						// On a Windows drive every file is executable.
						err = os.Chmod(testkit.WriteFile(t, dir, path, save(testkit.ReadFile(t, examples, path))), 0o777)
					}
					return err
				}))
				if got := issuedFromInventory(t, "", "-i", filepath.Join(dir, source)); !maps.Equal(got, want) {
					t.Errorf("got %q\nwant %q", got, want)
				}
			})
		}
	}
}

func TestAnsibleListingGivesTheSameCertificates(t *testing.T) {
	t.Parallel()
	source := filepath.Join(testkit.Root(), "examples/inventory/bare-metal")
	want := issuedFromInventory(t, "", "-i", source)
	for _, version := range testkit.AnsibleVersions {
		listing := testkit.Run(t, "", testkit.Ansible(t, version, "ansible-inventory"), "--list", "-i", source)
		if got := issuedFromInventory(t, listing, "-i", "-"); !maps.Equal(got, want) {
			t.Errorf("%s: got %q\nwant %q", version, got, want)
		}
	}
}

func TestInventoryFlags(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	hosts := testkit.WriteFile(t, dir, "hosts", "[etcd]\netcd[1:2] access_ip='{{ public }}'\n")
	locked := testkit.WriteFile(t, dir, "group_vars/all.yml", "public: locked.example.com\n")
	password := testkit.WriteFile(t, dir, "password", "s3cret\n")
	testkit.WriteFile(t, dir, "facts/etcd1", `{"ansible_default_ipv4": {"address": "192.0.2.7"}}`)
	testkit.Run(t, dir, testkit.Ansible(t, "2.20", "ansible-vault"), "encrypt", "--vault-password-file", password, locked)

	refused := testkit.Try(t, dir, testkit.Sanmint(t), "issue", "-i", hosts, "-d", "pki", "--resolve", "off")
	if refused.Code != 1 || strings.Count(refused.Stderr, "all.yml") != 1 {
		t.Errorf("a locked file gives exit status %d and:\n%s", refused.Code, refused.Stderr)
	}

	issued := issuedFromInventory(t, "", "-i", hosts, "--vault-password-file", password, "--facts", filepath.Join(dir, "facts"))
	testkit.Contains(t, issued["member-etcd1.pem"], "locked.example.com", "192.0.2.7")

	issued = issuedFromInventory(t, "", "-i", hosts, "--skip-locked", "-e", `{"public": "given.example.com", "other": 1}`, "-l", "etcd:!etcd1")
	testkit.Contains(t, issued["member-etcd2.pem"], "given.example.com")
	if issued["member-etcd1.pem"] != "" {
		t.Error("etcd1 is outside the limit, and got a certificate")
	}
}
