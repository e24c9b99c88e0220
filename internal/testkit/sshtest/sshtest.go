// Package sshtest runs hosts for Ansible to reach over real SSH. Each is an sshd on loopback, in mount and
// process namespaces that give it its own /etc, /home, /usr/local and /var/tmp, so that a playbook can
// use its default paths, create users and run sudo without touching the machine.
package sshtest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/internal/testkit/etcdtest"
)

// User logs in to every host, and may use sudo without a password.
const User = "deploy"

const userID = 1500

// Host is one machine.
type Host struct {
	Name string

	tb   testing.TB
	root string
	port int
	key  string
	sshd *exec.Cmd
}

// Start starts a host for each name. They are stopped when the test ends.
func Start(tb testing.TB, names ...string) []*Host {
	tb.Helper()
	if os.Geteuid() != 0 {
		testkit.Unavailable(tb, "hosts with several users need root")
	}
	if result := testkit.Try(tb, "", append(unshare(tb), "true")...); result.Code != 0 {
		testkit.Unavailable(tb, "cannot make a namespace: "+result.Output())
	}
	key := filepath.Join(tb.TempDir(), "key")
	testkit.Run(tb, "", testkit.Program(tb, "ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key)
	hosts := make([]*Host, len(names))
	for i, name := range names {
		hosts[i] = &Host{Name: name, tb: tb, root: tb.TempDir(), port: etcdtest.FreePort(tb), key: key}
		hosts[i].furnish()
		tb.Cleanup(hosts[i].Stop)
		hosts[i].Start()
	}
	return hosts
}

func unshare(tb testing.TB) []string {
	tb.Helper()
	return []string{testkit.Program(tb, "unshare"), "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"}
}

// Path returns where the test finds a path of the host's.
func (h *Host) Path(path ...string) string {
	return filepath.Join(append([]string{h.root}, path...)...)
}

// Line returns the host's line for an INI inventory.
func (h *Host) Line() string {
	return fmt.Sprintf("%s ansible_host=127.0.0.1 ansible_port=%d ansible_user=%s ansible_ssh_private_key_file=%s ansible_python_interpreter=/usr/bin/python3 "+
		"ansible_ssh_common_args='-F /dev/null -o IdentitiesOnly=yes -o UserKnownHostsFile=/dev/null -o StrictHostKeyChecking=no -o LogLevel=ERROR'",
		h.Name, h.port, User, h.key)
}

// Write gives the host a file.
func (h *Host) Write(path, content string, mode os.FileMode) {
	testkit.Must(h.tb, os.Chmod(testkit.WriteFile(h.tb, h.root, path, content), mode))
}

func (h *Host) furnish() {
	testkit.Program(h.tb, "sudo")
	for _, dir := range []string{"etc/ssl", "home/root", "home/" + User, "usr/local/bin", "var/tmp"} {
		testkit.Must(h.tb, os.MkdirAll(h.Path(dir), 0o755))
	}
	testkit.Must(h.tb, os.Chown(h.Path("home", User), userID, userID))
	testkit.Must(h.tb, os.Chmod(h.Path("var/tmp"), os.ModeSticky|0o777))
	testkit.Run(h.tb, "", "cp", "-a", "/etc/alternatives", "/etc/login.defs", h.Path("etc"))
	for path, content := range map[string]string{
		"passwd": fmt.Sprintf("root:x:0:0::/home/root:/bin/sh\nsshd:x:100:65534::/run/sshd:/bin/false\nnobody:x:65534:65534::/nonexistent:/bin/sh\n"+
			"%s:x:%d:%[2]d::/home/%[1]s:/bin/sh\n", User, userID),
		"group":           fmt.Sprintf("root:x:0:\nnogroup:x:65534:\n%s:x:%d:\n", User, userID),
		"shadow":          "root:*:1::::::\n" + User + ":*:1::::::\n",
		"nsswitch.conf":   "passwd: files\ngroup: files\nshadow: files\nhosts: files\n",
		"hosts":           "127.0.0.1 localhost\n",
		"pam.d/other":     "auth required pam_permit.so\naccount required pam_permit.so\nsession required pam_permit.so\n",
		"authorized_keys": testkit.ReadFile(h.tb, h.key+".pub"),
		"sshd_config": fmt.Sprintf("ListenAddress 127.0.0.1:%d\nHostKey /etc/host_key\nAuthorizedKeysFile /etc/authorized_keys\nPidFile none\n"+
			"PasswordAuthentication no\nKexAlgorithms curve25519-sha256\nSubsystem sftp internal-sftp\n", h.port),
	} {
		h.Write("etc/"+path, content, 0o644)
	}
	h.Write("etc/host_key", testkit.ReadFile(h.tb, h.key), 0o600)
	h.Sudoers("")
}

// Sudoers adds a line, such as "Defaults requiretty", to the host's own rules.
func (h *Host) Sudoers(line string) {
	h.Write("etc/sudoers", "Defaults !fqdn, !syslog, secure_path=/usr/local/bin:/usr/sbin:/usr/bin\n"+User+" ALL=(ALL) NOPASSWD: ALL\n"+line+"\n", 0o440)
}

// Start makes the host reachable.
func (h *Host) Start() {
	const boot = `set -e
mount -t tmpfs -o mode=755 tmpfs /run; mkdir /run/sshd
mount -t tmpfs -o mode=755 tmpfs /var/log
for dir in usr/local var/tmp home etc; do mount --bind "$dir" "/$dir"; done
exec "$0" -D -e -f /etc/sshd_config`
	args := append(unshare(h.tb), "sh", "-c", boot, testkit.Program(h.tb, "sshd"))
	log, err := os.Create(h.Path("sshd.log"))
	testkit.Must(h.tb, err)
	defer log.Close()
	h.sshd = exec.Command(args[0], args[1:]...)
	h.sshd.Dir, h.sshd.Stderr = h.root, log
	testkit.Must(h.tb, h.sshd.Start())
	h.await(true)
}

// Stop makes the host unreachable, and ends all its processes.
func (h *Host) Stop() {
	if h.sshd != nil {
		_ = h.sshd.Process.Kill()
		_ = h.sshd.Wait() // which reports the kill
		h.sshd = nil
		h.await(false)
	}
}

func (h *Host) await(listening bool) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		connection, err := net.Dial("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(h.port)))
		if err == nil {
			_ = connection.Close()
		}
		if (err == nil) == listening {
			return
		}
	}
	h.tb.Fatalf("%s: sshd did not start or stop:\n%s", h.Name, testkit.ReadFile(h.tb, h.Path("sshd.log")))
}
