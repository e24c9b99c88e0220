package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/sanmint/sanmint/internal/testkit"
)

// controller is a machine that runs one version of Ansible, with a home and a working directory of its own.
type controller struct {
	testing.TB
	version   string
	home, dir string
	env       []string
}

// bareController has no collection yet.
func bareController(tb testing.TB, version string) *controller {
	tb.Helper()
	c := &controller{TB: tb, version: version, home: tb.TempDir(), dir: tb.TempDir()}
	sockets, err := os.MkdirTemp("", "ssh") //nolint:usetesting // a socket's path must be short
	testkit.Must(tb, err)
	tb.Cleanup(func() { _ = os.RemoveAll(sockets) })
	c.env = []string{
		"LC_ALL=C.UTF-8", "ANSIBLE_NOCOLOR=1", "ANSIBLE_HOME=" + c.home, "XDG_CACHE_HOME=" + c.home, "SANMINT_RESOLVE=off",
		"ANSIBLE_CONFIG=" + testkit.WriteFile(tb, c.home, "ansible.cfg", "[defaults]\ncollections_path = "+c.home+"/collections\n"),
		"ANSIBLE_SSH_CONTROL_PATH_DIR=" + sockets,
	}
	return c
}

// newController has the collection as a release lays it out.
func newController(tb testing.TB, version string) *controller {
	tb.Helper()
	c := bareController(tb, version)
	testkit.Must(tb, os.MkdirAll(c.collection(), 0o755))
	testkit.Run(tb, testkit.Root(), "cp", "-r", "galaxy.yml", "meta", "playbooks", "plugins", "roles", c.collection())
	c.ship(testkit.Sanmint(tb))
	return c
}

func onEachAnsible(t *testing.T, test func(t *testing.T, c *controller)) {
	t.Helper()
	for _, version := range testkit.AnsibleVersions {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			test(t, newController(t, version))
		})
	}
}

func (c *controller) collection() string {
	return filepath.Join(c.home, "collections", "ansible_collections", "sanmint", "pki")
}

func (c *controller) ship(program string) {
	dir := filepath.Join(c.collection(), "plugins", "bin", runtime.GOOS+"-"+runtime.GOARCH)
	testkit.Must(c, os.MkdirAll(dir, 0o755))
	testkit.Run(c, "", "cp", program, dir)
}

func (c *controller) write(name, content string) string {
	return testkit.WriteFile(c, c.dir, name, content)
}

func (c *controller) command(name string, args ...string) testkit.Command {
	return testkit.Command{Args: append([]string{testkit.Ansible(c, c.version, name)}, args...), Dir: c.dir, Env: c.env}
}

func (c *controller) playbook(args ...string) testkit.Command {
	return c.command("ansible-playbook", append([]string{"-i", "hosts.ini"}, args...)...)
}

// play runs a playbook that must succeed, and returns its output.
func (c *controller) play(args ...string) string {
	c.Helper()
	output := c.playbook(args...).Run(c).Output()
	if strings.Contains(output, "DEPRECATION") {
		c.Fatalf("Ansible warns of a deprecation:\n%s", output)
	}
	return output
}

// playChangesNothing runs a playbook that must report no change.
func (c *controller) playChangesNothing(args ...string) {
	c.Helper()
	if output := c.play(args...); regexp.MustCompile(`changed=[1-9]`).MatchString(output) {
		c.Fatalf("a change was reported:\n%s", output)
	}
}

// playFails runs a playbook that must fail and say each of the texts.
func (c *controller) playFails(texts []string, args ...string) {
	c.Helper()
	result := c.playbook(args...).Try(c)
	if result.Code == 0 {
		c.Fatalf("%q succeeded:\n%s", args, result.Output())
	}
	testkit.Contains(c, result.Output(), texts...)
}
