package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sanmint/sanmint/internal/testkit"
)

// tfSite is a copy of one example, under real Terraform or OpenTofu.
type tfSite struct {
	t            *testing.T
	program, dir string
	pki          string
	env          []string
}

// tfExample runs a test with each program. Providers come from a mirror on disk, so nothing is downloaded.
func tfExample(t *testing.T, example string, test func(site *tfSite)) {
	t.Helper()
	for program, registry := range map[string]string{"terraform": "registry.terraform.io", "tofu": "registry.opentofu.org"} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			site, home := &tfSite{t: t, program: testkit.Program(t, program), dir: t.TempDir()}, t.TempDir()
			// The name would break a command line that held it.
			site.pki = filepath.Join(site.dir, `it's $HOME "pki"`)
			testkit.WriteFile(t, site.dir, "main.tf", testkit.ReadFile(t, testkit.Root(), "examples/terraform", example, "main.tf"))

			tfMirror(t, filepath.Join(home, registry))
			site.env = []string{
				"HOME=" + home, "CHECKPOINT_DISABLE=1", "TF_IN_AUTOMATION=1", "SANMINT_RESOLVE=off", "TF_VAR_dir=" + site.pki,
				"TF_CLI_CONFIG_FILE=" + testkit.WriteFile(t, home, "cli.tfrc", fmt.Sprintf("provider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n", home)),
				"PATH=" + filepath.Dir(testkit.Sanmint(t)) + string(filepath.ListSeparator) + os.Getenv("PATH"),
			}
			site.run("fmt", "-check", "-diff")
			site.run("init")
			test(site)
		})
	}
}

// tfMirror offers the external provider in dir. A mirror follows links only at the level of a platform.
func tfMirror(t *testing.T, dir string) {
	t.Helper()
	installed := filepath.Join(testkit.ToolsDir(), "servers/plugins/registry.terraform.io")
	platforms, _ := fs.Glob(os.DirFS(installed), "hashicorp/external/*/*")
	if len(platforms) == 0 {
		testkit.Unavailable(t, "the external provider is not installed; .ci/install gets it")
	}
	for _, platform := range platforms {
		testkit.Must(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(platform)), 0o755))
		testkit.Must(t, os.Symlink(filepath.Join(installed, platform), filepath.Join(dir, platform)))
	}
}

func (s *tfSite) command(command string, args ...string) testkit.Command {
	return testkit.Command{Args: slices.Concat([]string{s.program, command, "-no-color"}, args), Dir: s.dir, Env: s.env}
}

func (s *tfSite) run(command string, args ...string) string {
	s.t.Helper()
	return s.command(command, args...).Run(s.t).Stdout
}

func (s *tfSite) apply(args ...string) string {
	s.t.Helper()
	return s.run("apply", append([]string{"-auto-approve"}, args...)...)
}

// serves holds that a member's certificate matches its key, chains to the CA and has the name.
func (s *tfSite) serves(host, name string) {
	s.t.Helper()
	stem := filepath.Join(s.pki, "member-"+host)
	pair, err := tls.LoadX509KeyPair(stem+".pem", stem+"-key.pem")
	testkit.Must(s.t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(testkit.ReadFile(s.t, s.pki, "ca.pem")))
	_, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: name})
	testkit.Must(s.t, err)
}

func (s *tfSite) stateHoldsNoKey() {
	s.t.Helper()
	state := testkit.ReadFile(s.t, s.dir, "terraform.tfstate")
	testkit.Contains(s.t, state, "10.0.0.11")
	secrets := []string{"PRIVATE KEY", "LS0tLS1CRUdJTi"} // the second is "-----BEGIN" in base64
	for file := range testkit.Snapshot(s.t, s.pki) {
		if strings.HasSuffix(file, "-key.pem") {
			secrets = append(secrets, strings.Split(testkit.ReadFile(s.t, s.pki, file), "\n")[1])
		}
	}
	if len(secrets) == 2 || slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(state, secret) }) {
		s.t.Errorf("there is no key, or the state holds one:\n%s", state)
	}
}

func TestTerraformWholeCluster(t *testing.T) {
	tfExample(t, "cluster", func(site *tfSite) {
		t := site.t
		site.apply()
		site.serves("etcd1", "ec2-203-0-113-11.eu-west-1.compute.amazonaws.com")
		site.serves("etcd2", "203.0.113.12")
		site.stateHoldsNoKey()

		before := testkit.Snapshot(t, site.pki)
		site.apply(`-var=clients=["master1", "it's$(true)"]`)
		after := testkit.Snapshot(t, site.pki)
		if _, made := after["node-it's$(true).pem"]; !made || after["member-etcd1.pem"] != before["member-etcd1.pem"] || after["ca.pem"] != before["ca.pem"] {
			t.Errorf("a new client must add its own files and change no other: %q", slices.Collect(maps.Keys(after)))
		}
	})
}

func TestTerraformTenProvisionersShareOneCA(t *testing.T) {
	tfExample(t, "per-instance", func(site *tfSite) {
		t := site.t
		output := site.apply("-var=instances=10", "-parallelism=10")
		if made := strings.Count(output, "+ ca.pem"); made != 1 || strings.Contains(output, "departed") {
			t.Errorf("%d runs made a CA, or one saw a departed host:\n%s", made, output)
		}
		for i := 1; i <= 10; i++ {
			site.serves(fmt.Sprint("etcd", i), fmt.Sprint("10.0.0.", 10+i))
		}
		testkit.Contains(t, testkit.Run(t, "", testkit.Sanmint(t), "check", "-d", site.pki), "certificates: 21, errors: 0, warnings: 0")
		site.stateHoldsNoKey()
	})
}

func TestTerraformDataSource(t *testing.T) {
	tfExample(t, "data-source", func(site *tfSite) {
		t := site.t
		refused := site.command("plan", `-var=members={etcd1 = {ip = "10.0.0.256"}}`).Try(t)
		testkit.Contains(t, strings.Join(strings.Fields(refused.Stderr), " "), `etcd1: ip "10.0.0.256"`, "at most 255")
		site.run("plan", "-out=plan")
		if _, err := os.Stat(site.pki); err == nil || refused.Code == 0 {
			t.Fatal("a plan wrote, or took a bad address")
		}

		site.run("apply", "plan")
		site.serves("etcd3", "10.0.0.13")
		site.stateHoldsNoKey()
		var outputs struct {
			Hosts struct {
				Value map[string]struct {
					DNS []string `json:"dns_names"`
					IPs []string `json:"ip_addresses"`
				}
			}
			Conf struct{ Value string } `json:"openssl_conf"`
		}
		testkit.Must(t, json.Unmarshal([]byte(site.run("output", "-json")), &outputs))
		if etcd1 := outputs.Hosts.Value["etcd1"]; !slices.Contains(etcd1.DNS, "ec2-203-0-113-11.eu-west-1.compute.amazonaws.com") ||
			!slices.Equal(etcd1.IPs, []string{"10.0.0.11", "127.0.0.1", "::1"}) {
			t.Errorf("etcd1 has %q", etcd1)
		}
		testkit.Contains(t, outputs.Conf.Value, "[alt_names]", "= 203.0.113.12")

		site.apply(`-var=members={etcd1 = {ip = "10.0.0.21"}}`)
		site.serves("etcd1", "10.0.0.21")
		before := testkit.Snapshot(t, site.pki)
		site.run("destroy", "-auto-approve")
		if !maps.Equal(before, testkit.Snapshot(t, site.pki)) {
			t.Error("destroy changed the directory")
		}
	})
}
