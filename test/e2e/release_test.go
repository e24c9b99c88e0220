package e2e

import (
	"debug/elf"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/internal/version"
)

// newcomer is the user nobody, in an empty home outside the checkout.
type newcomer struct {
	*testing.T
	home string
	env  []string
}

func (n newcomer) run(script string) string {
	n.Helper()
	args := append([]string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "env", "-i", "HOME=" + n.home, "LANG=C.UTF-8"}, n.env...)
	return testkit.Command{Args: append(args, "sh", "-ec", script), Dir: n.home}.Run(n).Output()
}

func TestARelease(t *testing.T) {
	if os.Geteuid() != 0 || runtime.GOOS != "linux" {
		testkit.Unavailable(t, "it takes root on Linux to become another user")
	}
	t.Parallel()
	if !testkit.InNamespace(t) {
		return
	}
	galaxy := filepath.Dir(testkit.Ansible(t, "2.14", "ansible-galaxy"))
	top := t.TempDir()
	testkit.Run(t, top, "sh", "-ec", `chmod 755 . ..; cp -r "$0" repository; chmod 755 repository; cd repository
		git init -q; git add -A; git -c user.name=test -c user.email=test@example.com commit -qm test`, checkoutCopy(t))
	target := runtime.GOOS + "-" + runtime.GOARCH
	for _, dist := range []string{"dist", "again"} {
		testkit.Run(t, top, "repository/.ci/release", dist, runtime.GOOS+"/"+runtime.GOARCH)
	}
	testkit.Run(t, top, "cmp", "dist/SHA256SUMS", "again/SHA256SUMS")

	// The namespace has no network, so the user gets the modules from this machine's cache.
	goEnv := strings.Fields(testkit.Run(t, "", "go", "env", "GOMODCACHE", "GOROOT"))
	testkit.Run(t, top, "sh", "-ec", `mkdir home modules go; chown -R 65534 home repository
		mount -o bind,ro "$0" modules; mount -o bind,ro "$1" go`, goEnv[0], goEnv[1])
	t.Cleanup(func() { testkit.Unmount(top+"/modules", top+"/go") })
	user := newcomer{t, top + "/home", []string{"PATH=" + galaxy + ":/bin", "SANMINT_RESOLVE=off"}}
	const play = `ansible-playbook -i hosts.ini certs.yml </dev/null; "$sanmint" check -i hosts.ini -d pki; rm -r pki .ansible`

	name := "sanmint-" + version.Number + "-" + target
	user.env = append(user.env, "sanmint="+filepath.Join(user.home, name, "sanmint"))
	testkit.Contains(t, user.run(`(cd ../dist; sha256sum -c SHA256SUMS); tar -xf ../dist/`+name+`.tar.gz; cd `+name+`
		./sanmint issue -i examples/inventory/ec2.ini -d pki; ls . man; cp examples/inventory/ec2.ini ../hosts.ini; cp examples/playbooks/certs.yml ..`),
		"9 created", "sanmint-signer-vault", "sanmint-signer-pkcs11", "sanmint.1")
	binary, err := elf.Open(filepath.Join(user.home, name, "sanmint"))
	testkit.Must(t, err)
	defer binary.Close()
	if binary.Section(".interp") != nil {
		t.Error("the binary is not static")
	}
	user.run(`ansible-galaxy collection install ../dist/sanmint-pki-*.tar.gz </dev/null; ansible-galaxy collection verify --offline sanmint.pki </dev/null; ` + play)

	user.env = append(user.env, "PATH="+top+"/go/bin:"+galaxy+":/bin", "GOMODCACHE="+top+"/modules", "GOPROXY=off", "CGO_ENABLED=0")
	testkit.Contains(t, user.run(`git clone -q file://`+top+`/repository clone; go -C clone install .; umask 277; go/bin/sanmint issue -i hosts.ini -d mine`), "9 created")
	testkit.Contains(t, user.run(`ansible-galaxy collection install git+file://`+top+`/repository </dev/null; `+play), "building sanmint for")
}
