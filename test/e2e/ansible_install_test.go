package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sanmint/sanmint/internal/testkit"
)

// checkoutCopy returns a new directory with the files that Git tracks, as they are now.
func checkoutCopy(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	testkit.Run(t, testkit.Root(), "sh", "-c",
		`git ls-files -z --cached --others --exclude-standard | tar -c --null --ignore-failed-read -T - | tar -x -C "$0"`, dir)
	return dir
}

func (c *controller) runsTheExample() string {
	c.Helper()
	c.write("hosts.ini", testkit.ReadFile(c, testkit.Root(), "examples/inventory/ec2.ini"))
	output := c.play(c.write("certs.yml", testkit.ReadFile(c, testkit.Root(), "examples/playbooks/certs.yml")))
	testkit.Run(c, c.dir, testkit.Sanmint(c), "check", "-i", "hosts.ini", "-d", "pki", "--resolve", "off")
	return output
}

// withoutGo leaves PATH with only a shell and Ansible's needs.
func (c *controller) withoutGo() *controller {
	dir := c.TempDir()
	for _, program := range []string{"sh", "sleep"} {
		testkit.Must(c, os.Symlink(testkit.Program(c, program), filepath.Join(dir, program)))
	}
	other := *c
	other.env = append(append([]string{}, c.env...), "PATH="+dir)
	return &other
}

func TestAnsibleCollectionInstallsFromGit(t *testing.T) {
	t.Parallel()
	repository := checkoutCopy(t)
	testkit.Run(t, repository, "sh", "-c", "git init -q && git add -A && git -c user.name=test -c user.email=test@example.com commit -qm test")
	goCache := strings.TrimSpace(testkit.Run(t, "", "go", "env", "GOCACHE"))
	for _, version := range testkit.AnsibleVersions {
		c := bareController(t, version)
		c.env = append(c.env, "GOCACHE="+goCache, "GOPROXY=off")
		c.command("ansible-galaxy", "collection", "install", "git+file://"+repository).Run(t)
		c.write("hosts.ini", "")
		c.withoutGo().playFails([]string{"no go on PATH", "release tarball"}, filepath.Join(testkit.Root(), "examples/playbooks/certs.yml"))
		testkit.Contains(t, c.runsTheExample(), "building sanmint for")
		c.withoutGo().playChangesNothing("certs.yml")
	}
}

func TestAnsibleCollectionInstallsFromATarball(t *testing.T) {
	t.Parallel()
	builder := newController(t, "2.20")
	source := checkoutCopy(t)
	testkit.Run(t, "", "cp", "-r", filepath.Join(builder.collection(), "plugins", "bin"), filepath.Join(source, "plugins"))
	testkit.WriteFile(t, source, "examples/inventory/.pki/etcd/ca-key.pem", "a key that a trial run left")
	builder.command("ansible-galaxy", "collection", "build", source).Run(t)
	tarballs, _ := filepath.Glob(filepath.Join(builder.dir, "sanmint-pki-*.tar.gz"))
	if len(tarballs) != 1 || strings.Contains(testkit.Run(t, "", "tar", "-tf", tarballs[0]), "ca-key.pem") {
		t.Fatalf("built %q, or packed a key", tarballs)
	}
	for _, version := range testkit.AnsibleVersions {
		c := bareController(t, version)
		c.command("ansible-galaxy", "collection", "install", tarballs[0]).Run(t)
		c.withoutGo().runsTheExample()
	}
}
