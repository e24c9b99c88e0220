// Package testkit finds and runs the real programs that tests check sanmint against.
package testkit

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// installed maps the name that a test asks for to where .ci/install puts the program.
// Relative paths lie under ToolsDir.
var installed = map[string]string{
	"openssl-3.0":           "/usr/bin/openssl",
	"openssl-4.0":           "openssl4/bin/openssl",
	"etcd-3.4":              "/usr/bin/etcd",
	"etcd-3.6":              "bin/etcd-3.6",
	"ansible-playbook-2.14": "/usr/bin/ansible-playbook",
	"ansible-playbook-2.20": "ansible/bin/ansible-playbook",
}

// The versions that tests run against, as suffixes for Program.
var (
	OpenSSLVersions = []string{"3.0", "4.0"}
	EtcdVersions    = []string{"3.4", "3.6"}
	AnsibleVersions = []string{"2.14", "2.20"}
)

// ToolsDir is where .ci/install puts what Debian does not package.
func ToolsDir() string {
	if dir := os.Getenv("SANMINT_TOOLS"); dir != "" {
		return dir
	}
	home, _ := os.UserHomeDir()
	return filepath.Join(home, ".cache", "sanmint-tools")
}

// Find returns the path of a real program, such as "vault" or "etcd-3.6".
func Find(name string) (string, bool) {
	candidates := []string{"bin/" + name, "servers/bin/" + name, "/usr/sbin/" + name}
	if path, versioned := installed[name]; versioned {
		candidates = []string{path}
	}
	for _, path := range candidates {
		if !filepath.IsAbs(path) {
			path = filepath.Join(ToolsDir(), path)
		}
		if _, err := os.Stat(path); err == nil {
			return path, true
		}
	}
	path, err := exec.LookPath(name)
	return path, err == nil
}

// Program is Find for a test, which cannot go on without the program.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	path, found := Find(name)
	if !found {
		Unavailable(tb, name+" is not installed; .ci/install gets it")
	}
	return path
}

// Ansible returns one of Ansible's commands, such as ansible-inventory, in one of AnsibleVersions.
func Ansible(tb testing.TB, version, command string) string {
	tb.Helper()
	return filepath.Join(filepath.Dir(Program(tb, "ansible-playbook-"+version)), command)
}

// Unavailable skips a test that this machine cannot run. In CI it fails it.
func Unavailable(tb testing.TB, why string) {
	tb.Helper()
	if os.Getenv("CI") != "" {
		tb.Fatal(why)
	}
	tb.Skip(why)
}

// Command is a program to run to its end.
type Command struct {
	Args  []string // the program, then its arguments
	Dir   string
	Env   []string // added to the test's environment
	Stdin string
}

// Result is how a Command ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Output returns both streams.
func (r Result) Output() string { return r.Stdout + r.Stderr }

// Try runs the command, whatever its exit status.
func (c Command) Try(tb testing.TB) Result {
	tb.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(tb.Context(), c.Args[0], c.Args[1:]...)
	cmd.Dir = c.Dir
	cmd.Env = append(cmd.Environ(), c.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(c.Stdin), &stdout, &stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		tb.Fatalf("%q: %v", c.Args, err)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Run runs the command and fails the test unless it exits 0.
func (c Command) Run(tb testing.TB) Result {
	tb.Helper()
	result := c.Try(tb)
	if result.Code != 0 {
		tb.Fatalf("%q exited %d:\n%s", c.Args, result.Code, result.Output())
	}
	return result
}

// Run runs a program in dir, fails the test unless it exits 0, and returns its standard output.
func Run(tb testing.TB, dir string, args ...string) string {
	tb.Helper()
	return Command{Args: args, Dir: dir}.Run(tb).Stdout
}

// Try runs a program in dir, whatever its exit status.
func Try(tb testing.TB, dir string, args ...string) Result {
	tb.Helper()
	return Command{Args: args, Dir: dir}.Try(tb)
}
