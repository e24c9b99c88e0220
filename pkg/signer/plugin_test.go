package signer_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/internal/testkit/signertest"
	"github.com/sanmint/sanmint/pkg/signer"
)

// hangTimeout also bounds the plugin's start, so it leaves room for a busy machine.
const hangTimeout = 5 * time.Second

func faulty(t *testing.T, fault string) signer.Config {
	t.Helper()
	return signer.Config{Name: "faulty", Options: map[string]string{"fault": fault, "pids": filepath.Join(t.TempDir(), "pids")}}
}

// script installs a shell script as the plugin of that name.
func script(t *testing.T, dir, name, body string) {
	t.Helper()
	testkit.Must(t, os.Chmod(testkit.WriteFile(t, dir, "sanmint-signer-"+name, "#!/bin/sh\n"+body+"\n"), 0o755))
}

func TestPluginSignsConcurrentlyAndLeavesNothingBehind(t *testing.T) {
	temp := t.TempDir()
	signertest.Install(t, signertest.Faulty, "TMPDIR="+temp)
	config := faulty(t, "")
	plugin := signertest.Launch(t, config)
	requests := signertest.Requests(t)
	var calls sync.WaitGroup
	for range 8 {
		calls.Go(func() { signertest.SignsAsAsked(t, plugin, requests) })
	}
	calls.Wait()
	signertest.Revokes(t, plugin, signertest.SignsAsAsked(t, plugin, requests)[:2]...)
	plugin.Close()
	signertest.NoProcessLeft(t, config.Options["pids"])
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("left %v in the temporary directory", left)
	}
}

func TestLongTemporaryDirectory(t *testing.T) {
	temp := filepath.Join(t.TempDir(), strings.Repeat("long", 30))
	testkit.Must(t, os.Mkdir(temp, 0o700))
	signertest.Install(t, signertest.Faulty, "TMPDIR="+temp)
	signertest.Authority(t, signertest.Launch(t, faulty(t, "")))
}

func TestMisbehavingPlugin(t *testing.T) {
	signertest.Install(t, signertest.Faulty, "FAULTY_TOKEN=hunter2")
	for fault, want := range map[string]string{
		"crash":   "it crashed during Sign (exit status 7); it last said:\n  | the card was pulled out; token $FAULTY_TOKEN \ufffd[2J",
		"panic":   "it crashed during Sign (exit status 2); it last said:\n  | panic: out of range",
		"hang":    "it did not answer within 5s and was stopped; it last said:\n  | waiting for the card",
		"freeze":  "it did not answer within 5s and was stopped",
		"refuse":  "the policy forbids it",
		"too-few": "it returned 0 certificates for 1 requests",
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			config := faulty(t, fault)
			config.Timeout = hangTimeout
			if got := signertest.Failure(t, config); got != "signer faulty: "+want {
				t.Errorf("got %q, want %q", got, want)
			}
			signertest.NoProcessLeft(t, config.Options["pids"])
		})
	}
}

func TestProgramThatIsNoPlugin(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	cases := map[string][2]string{
		"exits":     {"echo no licence >&2; exit 3", "ended before it was ready (exit status 3); it last said:\n  | no licence"},
		"silent":    {"echo loading >&2; wait", "did not start within 5s and was stopped; it last said:\n  | loading"},
		"chatty":    {"echo hello; wait", "does not speak version 1 of the signer protocol: Unrecognized remote plugin message: hello"},
		"newer":     {"echo \"1|2|unix|$0.sock|grpc|\"; wait", "Plugin version: 2"},
		"no-socket": {"echo \"1|1|unix|$0.sock|grpc|\"; wait", "lost the connection during Open"},
	}
	for name, c := range cases {
		script(t, dir, name, `sleep 600 & echo $$ $! >"$0.pids"; `+c[0])
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testkit.Contains(t, signertest.Failure(t, signer.Config{Name: name, Timeout: hangTimeout}), "signer "+name+": ", c[1])
			signertest.NoProcessLeft(t, filepath.Join(dir, "sanmint-signer-"+name+".pids"))
		})
	}
}

func TestPluginWithoutTLSIsRefused(t *testing.T) {
	dir := t.TempDir()
	script(t, dir, "plain", "unset PLUGIN_CLIENT_CERT; exec sanmint-signer-faulty")
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	signertest.Install(t, signertest.Faulty)
	testkit.Contains(t, signertest.Failure(t, signer.Config{Name: "plain"}), "handshake")
}

func TestCancellation(t *testing.T) {
	signertest.Install(t, signertest.Faulty)
	config := faulty(t, "hang")
	plugin := signertest.Launch(t, config)
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(100*time.Millisecond, cancel)
	if _, err := plugin.Sign(ctx, signertest.Requests(t)); !errors.Is(err, context.Canceled) {
		t.Errorf("Sign: got %v, want a cancellation", err)
	}
	plugin.Close()
	signertest.NoProcessLeft(t, config.Options["pids"])
	if _, err := signer.Launch(ctx, config); !errors.Is(err, context.Canceled) {
		t.Errorf("Launch: got %v, want a cancellation", err)
	}
}

func TestWorkingDirectoryIsNeverSearched(t *testing.T) {
	signertest.Install(t, signertest.Faulty)
	dir := t.TempDir()
	script(t, dir, "faulty", "exit 1")
	script(t, dir, "here", "exit 1")
	t.Chdir(dir)
	t.Setenv("PATH", ".::"+os.Getenv("PATH"))
	signertest.Authority(t, signertest.Launch(t, faulty(t, "")))
	testkit.Contains(t, signertest.Failure(t, signer.Config{Name: "here"}), "found no program sanmint-signer-here")
	for _, name := range []string{"", "./sanmint-signer-here", "x/../sanmint-signer-here", "a b"} {
		testkit.Contains(t, signertest.Failure(t, signer.Config{Name: name}), "is not the name of a signer")
	}
}

func TestChecksumPin(t *testing.T) {
	sum := sha256.Sum256([]byte(testkit.ReadFile(t, signertest.Install(t, signertest.Faulty))))
	config := faulty(t, "")
	config.SHA256 = strings.Repeat("0", 64)
	testkit.Contains(t, signertest.Failure(t, config), fmt.Sprintf("has the checksum %x", sum), "was not run")
	config.SHA256 = "abc"
	testkit.Contains(t, signertest.Failure(t, config), "is not a SHA-256 checksum")
	if _, err := os.Stat(config.Options["pids"]); err == nil {
		t.Error("the plugin ran")
	}
	config.SHA256 = fmt.Sprintf("SHA256:%X\n", sum)
	signertest.Authority(t, signertest.Launch(t, config))
}

func TestUnknownOptionsAreNamedWithoutTheirValues(t *testing.T) {
	signertest.Install(t, signertest.Faulty)
	got := signertest.Failure(t, signer.Config{Name: "faulty", Options: map[string]string{"password": "hunter2", "Cert": "x"}})
	if want := "signer faulty: unknown option \"Cert\", \"password\"\n  hint: the options are fault, pids, cert, key"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMainBinaryLinksNeitherVaultNorPKCS11(t *testing.T) {
	for _, library := range []struct{ plugin, path string }{
		{"vault", "github.com/hashicorp/vault"},
		{"pkcs11", "github.com/ThalesGroup/crypto11"},
		{"pkcs11", "github.com/miekg/pkcs11"},
	} {
		links := func(pkg string) bool {
			list := testkit.Command{Args: []string{"go", "list", "-deps", pkg}, Dir: testkit.Root(), Env: []string{"CGO_ENABLED=1"}}
			return strings.Contains(list.Run(t).Stdout, library.path)
		}
		if links(".") || !links("./cmd/sanmint-signer-"+library.plugin) {
			t.Errorf("%s belongs in the %s plugin, and only there", library.path, library.plugin)
		}
	}
}
