package standin_test

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/standin"
	"github.com/sanmint/sanmint/internal/testkit"
)

const config = `[req]
prompt = no
distinguished_name = dn
attributes = attributes
req_extensions = leaf
x509_extensions = ca
default_md = sha384
[dn]
O = etcd
CN = étcd1
[attributes]
challengePassword = hunter2
unstructuredName = a name
[leaf]
keyUsage = critical, digitalSignature
subjectAltName = DNS:etcd1, IP:10.0.0.1
[ca]
basicConstraints = critical, CA:TRUE, pathlen:0
subjectKeyIdentifier = hash
[other]
prompt = yes
distinguished_name = questions
encrypt_key = no
default_bits = 3072
[questions]
CN = Who?
CN_default = me
`

// req runs a command line in the working directory. Its standard input holds the passphrase.
func req(line string) (*standin.ReqResult, error) {
	flags, err := standin.ParseReqFlags(strings.Fields(line))
	if err != nil {
		return nil, err
	}
	return standin.Req(flags, standin.Process{Stdin: strings.NewReader("hunter2\n"), LookupEnv: os.LookupEnv, Now: time.Now()})
}

func mustReq(tb testing.TB, line string) *standin.ReqResult {
	tb.Helper()
	result, err := req(line)
	testkit.Must(tb, err)
	return result
}

func inNewDir(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	t.Setenv("OPENSSL_CONF", "")
	testkit.Must(t, os.Unsetenv("OPENSSL_CONF"))
	testkit.WriteFile(t, ".", "c.cnf", config)
}

// summary is what openssl prints of a file that it has verified, without the parts that are random.
func summary(tb testing.TB, openssl, line, path string) string {
	tb.Helper()
	args := []string{openssl, "req", "-verify", "-reqopt"}
	if strings.Contains(line, "-x509") {
		args = []string{openssl, "x509", "-certopt"}
	}
	args = append(args, "no_serial,no_validity,no_sigdump", "-noout", "-text", "-nameopt", "show_type,utf8", "-in", path)
	if strings.Contains(line, "-outform der") {
		args = append(args, "-inform", "DER")
	}
	result := testkit.Command{Args: args}.Run(tb)
	if strings.Contains(result.Output(), "verify failure") {
		tb.Fatalf("%s: %s", line, result.Output())
	}
	isKeyBytes := func(line string) bool { return strings.Trim(line, " :0123456789abcdef") == "" }
	return strings.Join(slices.DeleteFunc(strings.Split(result.Output(), "\n"), isKeyBytes), "\n")
}

func TestReqEqualsOpenSSLOnTheSameCommandLine(t *testing.T) {
	for _, version := range testkit.OpenSSLVersions {
		t.Run(version, func(t *testing.T) {
			openssl := testkit.Program(t, "openssl-"+version)
			inNewDir(t)
			t.Setenv("PASSPHRASE", "hunter2")
			testkit.WriteFile(t, ".", "passphrase", "hunter2\nmore\n")
			for _, setUp := range []string{
				"genrsa -traditional -out rsa.pem 2048", "ecparam -name secp384r1 -out curve.pem", "ecparam -name prime256v1 -genkey -out ec.pem",
				"genpkey -algorithm ed25519 -out ed.pem", "pkey -in ec.pem -aes256 -passout pass:hunter2 -out locked.pem",
				"rsa -in rsa.pem -traditional -aes128 -passout pass:hunter2 -out legacy.pem",
			} {
				testkit.Run(t, ".", append([]string{openssl}, strings.Fields(setUp)...)...)
			}
			lines := []string{
				"-new -key rsa.pem -config c.cnf", "-new -key ec.pem -config c.cnf -utf8 -sha512", "-new -key ed.pem -config c.cnf -outform der",
				"--new --key=rsa.pem --subj=/CN=a -addext subjectAltName=DNS:a -addext extendedKeyUsage=serverAuth",
				"-new -key ec.pem -config c.cnf -subj /CN=a -reqexts ca -sha256",
				"-x509 -key rsa.pem -config c.cnf -days 9", "-new -x509 -nodes -key ed.pem -config c.cnf -extensions ca -outform der",
				"-newkey rsa:2048 -nodes -keyout k -subj /CN=a", "-newkey ec:curve.pem -noenc -subj /CN=a",
				"-newkey ec -pkeyopt ec_paramgen_curve:P-521 -pkeyopt ec_param_enc:named_curve -nodes -keyout k -subj /CN=a",
				"-newkey ed25519 -keyout k -config c.cnf -section other -batch",
				"-new -key locked.pem -passin pass:hunter2 -subj /CN=a", "-new -key locked.pem -passin env:PASSPHRASE -subj /CN=a",
				"-new -key legacy.pem -passin file:passphrase -subj /CN=a", "-new -key locked.pem -passin stdin -subj /CN=a",
			}
			if version == "3.0" { // the built-in configuration follows this version's openssl.cnf
				lines = append(lines, "-x509 -key ec.pem -subj /CN=a", "-x509 -key ec.pem -subj /CN=a -extensions v3_req")
			} else { // which is the one that can add to a section's extensions in a request
				lines = append(lines, "-new -key ec.pem -config c.cnf -extensions leaf -addext subjectAltName=DNS:b")
			}
			for _, line := range lines {
				testkit.Command{Args: append([]string{openssl, "req", "-out", "theirs"}, strings.Fields(line)...), Stdin: "hunter2\n"}.Run(t)
				mustReq(t, line+" -out ours")
				if ours, theirs := summary(t, openssl, line, "ours"), summary(t, openssl, line, "theirs"); ours != theirs {
					t.Errorf("%s\nsanmint: %s\nopenssl: %s", line, ours, theirs)
				}
			}
		})
	}
}

func TestNewKeysAndLifetimes(t *testing.T) {
	inNewDir(t)
	for line, want := range map[string]string{
		"-nodes -subj /CN=a":                           "rsa-2048 30",
		"-config c.cnf -section other -batch -days 90": "rsa-3072 90",
		"-config c.cnf -section other -batch -newkey rsa -pkeyopt rsa_keygen_bits:2048 -days 36500": "rsa-2048 36500",
	} {
		certs, err := pki.ParseCertificates(mustReq(t, "-x509 -keyout k "+line).Output)
		testkit.Must(t, err)
		key, err := pki.ParseKey([]byte(testkit.ReadFile(t, "k")), nil)
		testkit.Must(t, err)
		cert := certs[0]
		got := fmt.Sprint(pki.TypeOf(key.Public()), " ", pki.Days(cert.NotBefore, cert.NotAfter))
		if got != want || !pki.SameKey(key.Public(), cert.PublicKey) {
			t.Errorf("%s: got %s, want %s and the certificate's key", line, got, want)
		}
		testkit.Must(t, cert.CheckSignature(x509.SHA256WithRSA, cert.RawTBSCertificate, cert.Signature))
	}
}

func TestConfiguredPasswordsProtectTheKey(t *testing.T) {
	inNewDir(t)
	testkit.WriteFile(t, ".", "c.cnf", "input_password = hunter2\noutput_password = hunter2\n")
	mustReq(t, "-newkey ed25519 -keyout k -config c.cnf -subj /CN=a")
	testkit.Contains(t, testkit.ReadFile(t, "k"), "ENCRYPTED PRIVATE KEY")
	testkit.Run(t, ".", testkit.Program(t, "openssl-3.0"), "pkey", "-in", "k", "-passin", "pass:hunter2", "-noout")
	mustReq(t, "-new -key k -config c.cnf -subj /CN=a")
}

func TestKeyoutLosesNoKeyAndLeavesNoneOpen(t *testing.T) {
	inNewDir(t)
	var keys []string
	for range 3 {
		mustReq(t, "-newkey ed25519 -nodes -subj /CN=a -keyout k -out ./k")
		keys = append(keys, testkit.ReadFile(t, "k"))
		testkit.Must(t, os.Chmod("k", 0o666))
	}
	result := mustReq(t, "-newkey ed25519 -nodes -subj /CN=a -keyout k")
	testkit.Contains(t, fmt.Sprint(result.Warnings), "k held a key, which is now in k.old.3")
	for i, path := range []string{"k.old", "k.old.2", "k.old.3", "k"} {
		info, err := os.Stat(path)
		testkit.Must(t, err)
		if info.Mode()&0o007 != 0 || (i < len(keys) && testkit.ReadFile(t, path) != keys[i]) {
			t.Errorf("%s has mode %v, or not the key of run %d", path, info.Mode(), i+1)
		}
	}
	testkit.Contains(t, keys[0], "BEGIN PRIVATE KEY", "BEGIN CERTIFICATE REQUEST")
}

func TestConcurrentRunsLoseNoKey(t *testing.T) {
	inNewDir(t)
	const runs = 24
	var group errgroup.Group
	for range runs {
		group.Go(func() error {
			_, err := req("-newkey ed25519 -nodes -subj /CN=a -keyout k -out csr")
			return err
		})
	}
	testkit.Must(t, group.Wait())
	paths, _ := filepath.Glob("k*")
	keys := map[string]bool{}
	for _, path := range paths {
		keys[testkit.ReadFile(t, path)] = true
	}
	key, keyErr := pki.ParseKey([]byte(testkit.ReadFile(t, "k")), nil)
	request, err := pki.ParseRequest([]byte(testkit.ReadFile(t, "csr")))
	testkit.Must(t, errors.Join(keyErr, err))
	if len(keys) != runs || !pki.SameKey(key.Public(), request.PublicKey) {
		t.Errorf("%d of %d keys are left, or the request is another key's", len(keys), runs)
	}
}

func TestAnInterruptedRunWritesNothing(t *testing.T) {
	inNewDir(t)
	before := testkit.Snapshot(t, ".")
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	flags, err := standin.ParseReqFlags(strings.Fields("-newkey ed25519 -nodes -config c.cnf -keyout k -out csr"))
	testkit.Must(t, err)
	if _, err := standin.Req(flags, standin.Process{Context: ctx}); !errors.Is(err, context.Canceled) || !maps.Equal(testkit.Snapshot(t, "."), before) {
		t.Errorf("wrote a file, or said: %v", err)
	}
}

func TestARefusalWritesNothingAndQuotesNoSecret(t *testing.T) {
	inNewDir(t)
	mustReq(t, "-newkey ed25519 -nodes -subj /CN=a -keyout k")
	testkit.WriteFile(t, ".", "locked.cnf", "output_password = hunter2\n")
	mustReq(t, "-newkey ed25519 -subj /CN=a -keyout locked -config locked.cnf")
	testkit.Must(t, os.Symlink("k", "link"))
	before := testkit.Snapshot(t, ".")
	const rekey = "-newkey ed25519 -nodes -subj /CN=a -keyout k "
	for line, want := range map[string]string{
		rekey + "-text":                                     `usage: req does not take "-text"`,
		rekey + "-passout=pass:hunter2":                     `usage: req does not take "-passout"`,
		rekey + "-sha1":                                     `usage: req does not take "-sha1"`,
		rekey + "-days 0":                                   "usage: invalid value",
		rekey + "-config=":                                  "usage: invalid value",
		rekey + "-passin pass:a hunter2":                    "usage: argument 10 is not a flag",
		rekey + "-newkey rsa:1024":                          `usage: sanmint does not make RSA keys of "1024" bits`,
		rekey + "-newkey ec -pkeyopt group:secp256k1":       `usage: "secp256k1" is not a curve`,
		rekey + "-newkey ec:c.cnf":                          "c.cnf does not name a curve",
		rekey + "-newkey dsa":                               `usage: req does not make a key of type "dsa"`,
		rekey + "-pkeyopt rsa_keygen_primes:3":              "usage: req does not take -pkeyopt",
		rekey + "-subj CN=a":                                `usage: -subj: "CN=a" is not a subject`,
		rekey + "-addext subjectAltName=IP:10.0.0.256":      "-addext:1: IP \"10.0.0.256\"",
		rekey + "-addext noCheck=a -addext noCheck=b":       "noCheck is given twice",
		rekey + "-reqexts missing":                          "there is no section [missing]",
		rekey + "-config missing":                           "no such file",
		rekey + "-out missing/csr":                          "make its directory first",
		rekey + "-out locked":                               "would overwrite the private key in locked",
		rekey + "-keyout link":                              "link is not a plain file",
		rekey + "-keyout /dev/stdout":                       "usage: the private key would go to standard output",
		"-newkey ed25519 -nodes -config c.cnf":              "usage: the private key would go to standard output",
		"-newkey ed25519 -subj /CN=a -keyout k":             "give -nodes",
		"-key k -subj /CN=a":                                "give -new",
		"-new -key k":                                       "there is no subject",
		"-new -key k -config c.cnf -section other":          "-batch for the default answers",
		"-new -key k -subj /CN=a -out k":                    "would overwrite the private key in k",
		"-new -key locked -subj /CN=a":                      "give -passin",
		"-new -key locked -subj /CN=a -passin hunter2":      "does not name a source",
		"-new -key locked -subj /CN=a -passin env:hunter2":  "is not set",
		"-new -key locked -subj /CN=a -passin pass:hunter3": "is the passphrase right?",
	} {
		_, err := req(line)
		text := fmt.Sprint(err)
		if fault.IsUsage(err) {
			text = "usage: " + text
		}
		if !strings.Contains(text, want) || strings.Contains(text, "hunter") || !maps.Equal(testkit.Snapshot(t, "."), before) {
			t.Errorf("%s: wrote a file, or said: %s", line, text)
		}
	}
}
