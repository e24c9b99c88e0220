// Package vaulttest runs the real key stores that the signer plugins talk to: Vault and SoftHSM.
package vaulttest

import (
	"crypto/rand"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/vault/api"

	"github.com/sanmint/sanmint/internal/testkit"
)

// RootToken is the dev server's root token.
const RootToken = "root-token-of-the-test"

// Vault is a dev server on loopback.
type Vault struct {
	Address string
	Client  *api.Client // holds the root token
	home    string
	stop    func()
}

// Start runs a server until the test ends.
func Start(tb testing.TB) *Vault {
	tb.Helper()
	program, home := testkit.Program(tb, "vault"), tb.TempDir()
	log, err := os.Create(filepath.Join(home, "log"))
	testkit.Must(tb, err)
	defer log.Close()
	// Another test may take the port between our look and Vault's bind.
	for range 3 {
		address := freeAddress(tb)
		v := &Vault{Address: "http://" + address, home: home}
		v.Client, err = api.NewClient(&api.Config{Address: v.Address})
		testkit.Must(tb, err)
		v.Client.SetToken(RootToken)
		cmd := exec.Command(program, "server", "-dev", "-dev-no-store-token", "-dev-root-token-id", RootToken, "-dev-listen-address", address)
		cmd.Env, cmd.Stdout, cmd.Stderr = []string{"HOME=" + home, "VAULT_ADDR=" + v.Address}, log, log
		testkit.Must(tb, cmd.Start())
		ended := make(chan struct{})
		go func() { _ = cmd.Wait(); close(ended) }()
		v.stop = func() { _ = cmd.Process.Kill(); <-ended }
		tb.Cleanup(v.stop)
		if becomesReady(tb, log.Name(), ended) {
			return v
		}
		v.stop()
	}
	tb.Fatalf("Vault did not start:\n%s", testkit.ReadFile(tb, log.Name()))
	return nil
}

func freeAddress(tb testing.TB) string {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(tb, err)
	defer listener.Close()
	return listener.Addr().String()
}

func becomesReady(tb testing.TB, log string, ended <-chan struct{}) bool {
	tb.Helper()
	deadline := time.After(2 * time.Minute)
	for !strings.Contains(testkit.ReadFile(tb, log), "Root Token:") {
		select {
		case <-ended:
			return false
		case <-deadline:
			return false
		case <-time.After(50 * time.Millisecond):
		}
	}
	return true
}

// Stop kills the server.
func (v *Vault) Stop() { v.stop() }

// Env returns the variables with which a plugin uses this server, and no other.
func (v *Vault) Env(token string) []string {
	return []string{"VAULT_ADDR=" + v.Address, "VAULT_TOKEN=" + token, "VAULT_AGENT_ADDR=", "VAULT_NAMESPACE=", "HOME=" + v.home}
}

// Write is `vault write`; it returns the answer's data.
func (v *Vault) Write(tb testing.TB, path string, fields map[string]any) map[string]any {
	tb.Helper()
	answer, err := v.Client.Logical().Write(path, fields)
	testkit.Must(tb, err)
	if answer == nil {
		return nil
	}
	return answer.Data
}

// Mount enables a PKI engine that has no CA yet.
func (v *Vault) Mount(tb testing.TB, path string) {
	tb.Helper()
	v.Write(tb, "sys/mounts/"+path, map[string]any{"type": "pki", "config": map[string]any{"max_lease_ttl": "87600h"}})
}

// MountCA enables a PKI engine with a root CA of that lifetime, and returns the CA as PEM.
func (v *Vault) MountCA(tb testing.TB, path, lifetime string) string {
	tb.Helper()
	v.Mount(tb, path)
	root := v.Write(tb, path+"/root/generate/internal", map[string]any{"common_name": path + " root", "key_type": "ec", "ttl": lifetime})
	return root["certificate"].(string) + "\n"
}

// Token returns a token that may update the given paths and do nothing else.
func (v *Vault) Token(tb testing.TB, paths ...string) string {
	tb.Helper()
	name, policy := strings.ToLower(rand.Text()), "# made by a test\n"
	for _, path := range paths {
		policy += `path "` + path + `" { capabilities = ["update"] }` + "\n"
	}
	testkit.Must(tb, v.Client.Sys().PutPolicy(name, policy))
	token, err := v.Client.Auth().Token().Create(&api.TokenCreateRequest{Policies: []string{name}, NoDefaultPolicy: true})
	testkit.Must(tb, err)
	return token.Auth.ClientToken
}
