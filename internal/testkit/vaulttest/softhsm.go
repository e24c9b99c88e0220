package vaulttest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/sanmint/sanmint/internal/testkit"
)

// The token that NewHSM makes.
const (
	Module = "/usr/lib/softhsm/libsofthsm2.so"
	Label  = "etcd"
	PIN    = "pin-of-the-test"
)

// HSM is a SoftHSM token in a directory of the test's.
type HSM struct {
	Config string // the value for SOFTHSM2_CONF
}

// NewHSM makes an empty token.
func NewHSM(tb testing.TB) *HSM {
	tb.Helper()
	if _, err := os.Stat(Module); err != nil {
		testkit.Unavailable(tb, "SoftHSM is not installed; .ci/install gets it")
	}
	h := &HSM{testkit.WriteFile(tb, tb.TempDir(), "softhsm2.conf", "directories.tokendir = "+tb.TempDir()+"\n")}
	h.run(tb, testkit.Program(tb, "softhsm2-util"), "--init-token", "--free", "--label", Label, "--pin", PIN, "--so-pin", "so-"+PIN)
	return h
}

// Env returns the variables with which a plugin logs in to the token.
func (h *HSM) Env() []string {
	return []string{"SOFTHSM2_CONF=" + h.Config, "SANMINT_PKCS11_PIN=" + PIN}
}

func (h *HSM) run(tb testing.TB, args ...string) {
	tb.Helper()
	testkit.Command{Args: args, Env: h.Env()}.Run(tb)
}

// ImportCA puts a new CA's key on the token, deletes every other copy, and returns the path of the
// CA's certificate. The algorithm is "ec" or "rsa".
func (h *HSM) ImportCA(tb testing.TB, label, id, algorithm string) string {
	tb.Helper()
	dir := tb.TempDir()
	key, cert := filepath.Join(dir, "key.pem"), filepath.Join(dir, "ca.pem")
	parameter := map[string]string{"ec": "ec_paramgen_curve:P-256", "rsa": "rsa_keygen_bits:2048"}[algorithm]
	h.run(tb, testkit.Program(tb, "openssl-3.0"), "req", "-x509", "-newkey", algorithm, "-pkeyopt", parameter, "-noenc", "-days", "3650",
		"-subj", "/CN="+label, "-addext", "keyUsage=critical,keyCertSign,cRLSign", "-keyout", key, "-out", cert)
	h.run(tb, testkit.Program(tb, "softhsm2-util"), "--import", key, "--token", Label, "--label", label, "--id", id, "--pin", PIN)
	testkit.Must(tb, os.Remove(key))
	return cert
}

// ImportCertificate stores a certificate beside the key with that ID.
func (h *HSM) ImportCertificate(tb testing.TB, id, path string) {
	tb.Helper()
	h.run(tb, testkit.Program(tb, "pkcs11-tool"), "--module", Module, "--token-label", Label, "--login", "--pin", PIN,
		"--write-object", path, "--type", "cert", "--id", id)
}
