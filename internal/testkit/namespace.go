package testkit

import (
	"net"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

const namespaceVariable = "SANMINT_TEST_NAMESPACE"

// InNamespace gives a test a network of its own, in which it can listen on any port and address and
// from which nothing leaves. It runs the test again in a new process, inside new network and mount
// namespaces, and reports whether this is that process:
//
//	if !testkit.InNamespace(t, "192.0.2.11") {
//		return
//	}
//
// Inside, lo is up and also has the given addresses, /etc/resolv.conf names 127.0.0.1, and /etc/hosts
// holds only localhost. Whatever the test and its parents do before the call, they do twice.
func InNamespace(t *testing.T, addresses ...string) bool {
	t.Helper()
	if os.Getenv(namespaceVariable) != "" {
		furnishNamespace(t, addresses)
		return true
	}
	unshare := []string{Program(t, "unshare"), "--net", "--mount"}
	if os.Geteuid() != 0 {
		unshare = append(unshare, "--map-root-user")
	}
	if result := Try(t, "", append(unshare, "true")...); result.Code != 0 {
		Unavailable(t, "cannot make a namespace: "+result.Output())
	}
	self, err := os.Executable()
	Must(t, err)
	parts := strings.Split(t.Name(), "/")
	for i, part := range parts {
		parts[i] = "^" + regexp.QuoteMeta(part) + "$"
	}
	args := append(slices.Clone(unshare[1:]), self, "-test.v", "-test.run="+strings.Join(parts, "/"))
	if deadline, set := t.Deadline(); set {
		args = append(args, "-test.timeout="+(time.Until(deadline)*9/10).String())
	}
	cmd := exec.CommandContext(t.Context(), unshare[0], args...)
	cmd.Dir = startDir
	cmd.Env = append(cmd.Environ(), namespaceVariable+"=1", "GOPROXY=off")
	output, err := cmd.CombinedOutput()
	switch {
	case err == nil && strings.Contains(string(output), "--- SKIP: "+t.Name()+" ("):
		t.Skipf("in the namespace:\n%s", output)
	case err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()+" ("):
		t.Fatalf("in the namespace: %v\n%s", err, output)
	}
	return false
}

func furnishNamespace(t *testing.T, addresses []string) {
	t.Helper()
	// A stray variable must never lead to mounts over the machine's own files.
	interfaces, err := net.Interfaces()
	Must(t, err)
	for _, link := range interfaces {
		if link.Flags&net.FlagUp != 0 {
			t.Fatalf("%s is set, but this is no new namespace: %s is up", namespaceVariable, link.Name)
		}
	}
	ip := Program(t, "ip")
	Run(t, "", ip, "link", "set", "lo", "up")
	for _, address := range addresses {
		Run(t, "", ip, "address", "add", address, "dev", "lo")
	}
	dir := t.TempDir()
	for name, content := range map[string]string{
		"resolv.conf": "nameserver 127.0.0.1\n",
		"hosts":       "127.0.0.1 localhost\n::1 localhost\n",
	} {
		Run(t, "", Program(t, "mount"), "--bind", WriteFile(t, dir, name, content), "/etc/"+name)
	}
}
