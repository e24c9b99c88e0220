package main

import (
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"math/big"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/internal/testkit/signertest"
	"github.com/sanmint/sanmint/internal/testkit/vaulttest"
	"github.com/sanmint/sanmint/pkg/signer"
)

const thisPlugin = "./cmd/sanmint-signer-vault"

func with(options ...string) signer.Config {
	config := signer.Config{Name: "vault", Options: map[string]string{}}
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		config.Options[name] = value
	}
	return config
}

// lateBody arrives after its headers.
type lateBody struct{ io.ReadCloser }

func (b lateBody) Read(p []byte) (int, error) {
	time.Sleep(50 * time.Millisecond)
	return b.ReadCloser.Read(p)
}

func TestRealVault(t *testing.T) {
	vault := vaulttest.Start(t)
	signertest.Install(t, thisPlugin, vault.Env(vaulttest.RootToken)...)
	vault.MountCA(t, "pki", "87000h")
	requests := signertest.Requests(t)

	t.Run("signs and revokes with the documented policy", func(t *testing.T) {
		t.Setenv("VAULT_TOKEN", vault.Token(t, "pki/sign-verbatim", "pki/revoke"))
		plugin := signertest.Launch(t, with())
		certs := signertest.SignsAsAsked(t, plugin, requests)
		signertest.Revokes(t, plugin, certs[0])
		signertest.Revokes(t, plugin, certs[:3]...)
	})
	t.Run("a default role changes nothing", func(t *testing.T) {
		vault.Write(t, "pki/roles/etcd", map[string]any{"organization": "other"})
		t.Setenv("VAULT_TOKEN", vault.Token(t, "pki/sign-verbatim/etcd"))
		signertest.SignsAsAsked(t, signertest.Launch(t, with("role=etcd")), requests)
	})
	t.Run("the limits of the role and the mount hold", func(t *testing.T) {
		vault.Write(t, "pki/roles/brief", map[string]any{"max_ttl": "48h"})
		vault.MountCA(t, "tuned", "87000h")
		vault.Write(t, "sys/mounts/tuned/tune", map[string]any{"max_lease_ttl": "48h"})
		for _, option := range []string{"role=brief", "mount=tuned"} {
			ders, err := signertest.Launch(t, with(option)).Sign(t.Context(), requests[:1])
			testkit.Must(t, err)
			cert, err := x509.ParseCertificate(ders[0])
			testkit.Must(t, err)
			if days := pki.Days(cert.NotBefore, cert.NotAfter); days != 2 {
				t.Errorf("%s: the certificate lasts %d days, want 2", option, days)
			}
		}
	})
	t.Run("behind a proxy that is slow, and whose clock is ahead", func(t *testing.T) {
		target, err := url.Parse(vault.Address)
		testkit.Must(t, err)
		proxy := httputil.NewSingleHostReverseProxy(target)
		proxy.ModifyResponse = func(r *http.Response) error {
			r.Header.Set("Date", time.Now().Add(24*time.Hour).UTC().Format(http.TimeFormat))
			r.Body = lateBody{r.Body}
			return nil
		}
		proxy.FlushInterval = -1
		ahead := httptest.NewServer(proxy)
		defer ahead.Close()
		ders, err := signertest.Launch(t, with("address="+ahead.URL)).Sign(t.Context(), requests[:1])
		testkit.Must(t, err)
		cert, err := x509.ParseCertificate(ders[0])
		testkit.Must(t, err)
		if days := pki.Days(cert.NotBefore, cert.NotAfter); days != 364 {
			t.Errorf("asked a Vault that is a day ahead for %d days, want 364", days)
		}
	})
	t.Run("ends with the CA", func(t *testing.T) {
		vault.MountCA(t, "team/short", "240h")
		signertest.SignsAsAsked(t, signertest.Launch(t, with("mount=/team/short/")), requests)
	})
	t.Run("intermediate", func(t *testing.T) {
		vault.Mount(t, "below")
		csr := vault.Write(t, "below/intermediate/generate/internal", map[string]any{"common_name": "below", "key_type": "ec"})["csr"]
		signed := vault.Write(t, "pki/root/sign-intermediate", map[string]any{"csr": csr, "ttl": "20000h", "format": "pem_bundle"})
		vault.Write(t, "below/intermediate/set-signed", map[string]any{"certificate": signed["certificate"]})
		plugin := signertest.Launch(t, with("mount=below"))
		if chain, err := plugin.Authority(t.Context()); len(chain) != 2 {
			t.Errorf("got %d CAs and %v, want the intermediate and the root", len(chain), err)
		}
		signertest.Revokes(t, plugin, signertest.SignsAsAsked(t, plugin, requests)[0])
	})
	t.Run("named issuer, with a CRL that is rebuilt later", func(t *testing.T) {
		vault.MountCA(t, "two", "87000h")
		vault.Write(t, "two/root/generate/internal", map[string]any{"common_name": "next", "issuer_name": "next", "key_type": "ec", "ttl": "87000h"})
		vault.Write(t, "two/config/crl", map[string]any{"auto_rebuild": true})
		plugin := signertest.Launch(t, with("mount=two", "issuer=next"))
		if ca := signertest.Authority(t, plugin); ca.Subject.CommonName != "next" {
			t.Errorf("the CA is %v", ca.Subject)
		}
		signertest.Revokes(t, plugin, signertest.SignsAsAsked(t, plugin, requests)[0])
	})
	t.Run("a revocation that does not reach the CRL is an error", func(t *testing.T) {
		vault.MountCA(t, "off", "87000h")
		vault.Write(t, "off/config/crl", map[string]any{"disable": true})
		plugin := signertest.Launch(t, with("mount=off"))
		for serial, want := range map[*big.Int]string{
			signertest.SignsAsAsked(t, plugin, requests[:1])[0].SerialNumber: "lacks the revoked serial",
			big.NewInt(0x1234): "serial 12:34: ",
		} {
			_, err := plugin.Revoke(t.Context(), signer.RevocationList{Entries: []x509.RevocationListEntry{{SerialNumber: serial}}})
			testkit.Contains(t, fmt.Sprint(err), want)
		}
	})
	t.Run("token files", func(t *testing.T) {
		home := t.TempDir()
		t.Setenv("VAULT_TOKEN", "wrong")
		file := testkit.WriteFile(t, home, ".vault-token", "\ufeff"+vaulttest.RootToken+" \r\n\r\n")
		signertest.SignsAsAsked(t, signertest.Launch(t, with("token-file="+file)), requests[:1])
		t.Setenv("VAULT_TOKEN", "")
		t.Setenv("HOME", home)
		signertest.SignsAsAsked(t, signertest.Launch(t, with()), requests[:1])
	})

	vault.Mount(t, "bare")
	vault.Write(t, "sys/mounts/kv", map[string]any{"type": "kv"})
	for _, c := range []struct{ token, option, want string }{
		{"", "mount=pki", "no token was given"},
		{"hvs.not-a-token-of-this-server", "mount=pki", "denied the token: it has expired"},
		{vault.Token(t), "mount=pki", `its policy needs: path "pki/sign-verbatim" { capabilities = ["update"] }`},
		{vault.Token(t), "mount=typo", "check the option mount"},
		{vaulttest.RootToken, "mount=typo", `has no PKI engine at "typo"`},
		{vaulttest.RootToken, "mount=kv", `has no PKI engine at "kv"`},
		{vaulttest.RootToken, "mount=bare", "has no CA"},
		{vaulttest.RootToken, "role=typo", `has no role "typo"`},
		{vaulttest.RootToken, "issuer=typo", "typo"},
		{vaulttest.RootToken, "mout=pki", `unknown option "mout"`},
		{vaulttest.RootToken, "token=" + vaulttest.RootToken, "set VAULT_TOKEN"},
		{vaulttest.RootToken, "token-file=/nonexistent", "/nonexistent: no such file"},
		{vaulttest.RootToken, "address=" + strings.TrimPrefix(vault.Address, "http://"), "give it as https://"},
	} {
		t.Setenv("VAULT_TOKEN", c.token)
		message := signertest.Failure(t, with(c.option))
		if !strings.Contains(message, c.want) || c.token != "" && strings.Contains(message, c.token) {
			t.Errorf("%s: want %q and no token in:\n%s", c.option, c.want, message)
		}
	}
}

func TestServerThatIsNotVault(t *testing.T) {
	const token = "hvs.must-not-be-shown"
	signertest.Install(t, thisPlugin, "VAULT_ADDR=", "VAULT_TOKEN="+token, "HOME="+t.TempDir())
	for want, handler := range map[string]http.HandlerFunc{
		"does not answer as Vault does": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
		"status 502: bad [token]": func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, "bad\n"+r.Header.Get("X-Vault-Token"), http.StatusBadGateway)
		},
		"no answer in time": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		server := httptest.NewServer(handler)
		config := with("address=" + server.URL)
		config.Timeout = 5 * time.Second
		testkit.Contains(t, signertest.Failure(t, config), server.URL, want)
		server.Close()
	}
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	testkit.Contains(t, signertest.Failure(t, with("address="+untrusted.URL)), "cannot trust Vault", "VAULT_CACERT")
}
