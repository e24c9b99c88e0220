package cli_test

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sanmint/sanmint/internal/cli"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/pkg/sans"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"sanmint": func() { os.Exit(cli.Run(context.Background(), os.Args, os.Stdin, os.Stdout, os.Stderr)) },
	})
}

// TestScripts runs testdata/script. Besides testscript's own commands, a script has:
//
//	status N COMMAND...   run a program, and expect that exit status
//	cert FILE             print a certificate's or a request's subject, names, usages, key and lifetime
//	pair CERT KEY         expect a certificate to match a key
//	mode FILE OCTAL       expect a file's mode
//	snapshot DIR          remember a directory's files
//	changed DIR [FILE...] expect exactly these files to differ from the snapshot, and take a new one
//	needs PROGRAM         skip, or in CI fail, without a real program
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("SANMINT_RESOLVE", "off")
			env.Setenv("EXAMPLES", testkit.Root()+"/examples")
			env.Values["snapshots"], env.Values["T"] = map[string]map[string]string{}, env.T()
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": status, "cert": describe, "pair": pair, "mode": mode, "needs": needs,
			"snapshot": func(ts *testscript.TestScript, _ bool, args []string) { changes(t, ts, args[0]) },
			"changed": func(ts *testscript.TestScript, _ bool, args []string) {
				if got, want := changes(t, ts, args[0]), slices.Sorted(slices.Values(args[1:])); !slices.Equal(got, want) {
					ts.Fatalf("changed: %q, want %q", got, want)
				}
			},
		},
	})
}

func status(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, exited := errors.AsType[*exec.ExitError](err); exited {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit status %d, want %s", code, args[0])
	}
}

func describe(ts *testscript.TestScript, _ bool, args []string) {
	data := []byte(ts.ReadFile(args[0]))
	if strings.HasSuffix(args[0], ".csr") {
		request, err := pki.ParseRequest(data)
		ts.Check(err)
		fmt.Fprintf(ts.Stdout(), "subject %s\nnames %s\nkey %s\n",
			request.Subject, sans.Join(sans.FromX509(request.DNSNames, request.IPAddresses)), pki.TypeOf(request.PublicKey))
		return
	}
	chain, err := pki.ParseCertificates(data)
	ts.Check(err)
	cert := chain[0]
	fmt.Fprintf(ts.Stdout(), "subject %s\nissuer %s\nnames %s\nusages %v\nkey %s\ndays %d\ncertificates %d\n", cert.Subject, cert.Issuer,
		sans.Join(pki.Names(cert)), append([]x509.ExtKeyUsage{}, cert.ExtKeyUsage...), pki.TypeOf(cert.PublicKey),
		pki.Days(cert.NotBefore, cert.NotAfter), len(chain))
}

func pair(ts *testscript.TestScript, negated bool, args []string) {
	chain, err := pki.ParseCertificates([]byte(ts.ReadFile(args[0])))
	ts.Check(err)
	key, err := pki.ParseKey([]byte(ts.ReadFile(args[1])), nil)
	ts.Check(err)
	if pki.SameKey(key.Public(), chain[0].PublicKey) == negated {
		ts.Fatalf("%s matches %s: %t", args[0], args[1], negated)
	}
}

func mode(ts *testscript.TestScript, _ bool, args []string) {
	info, err := os.Stat(ts.MkAbs(args[0]))
	ts.Check(err)
	if got := fmt.Sprintf("%04o", info.Mode().Perm()); got != args[1] {
		ts.Fatalf("%s has mode %s, want %s", args[0], got, args[1])
	}
}

func needs(ts *testscript.TestScript, _ bool, args []string) {
	if _, found := testkit.Find(args[0]); found {
		return
	}
	if os.Getenv("CI") != "" {
		ts.Fatalf("%s is not installed", args[0])
	}
	ts.Value("T").(testscript.T).Skip(args[0] + " is not installed")
}

// changes lists what differs from the last snapshot. An archive's time stamp is left out of its path.
func changes(t *testing.T, ts *testscript.TestScript, dir string) []string {
	t.Helper()
	snapshots := ts.Value("snapshots").(map[string]map[string]string)
	before, after := snapshots[dir], testkit.Snapshot(t, ts.MkAbs(dir))
	snapshots[dir] = after
	var files []string
	for _, file := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
		if before[file] == after[file] || file == ".sanmint/lock" {
			continue
		}
		if parts := strings.SplitN(file, "/", 3); parts[0] == "archive" {
			file = "archive/" + parts[2]
		}
		files = append(files, strings.Replace(file, ".sanmint/state.json", "state", 1))
	}
	slices.Sort(files)
	return slices.Compact(files)
}
