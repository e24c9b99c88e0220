package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/hashicorp/vault/api"

	"github.com/sanmint/sanmint/internal/fault"
)

const (
	addressHint = "check VAULT_ADDR or the option address, and that Vault is running"
	mountHint   = "set the option mount to a PKI engine that `vault secrets list` shows, and generate or import its CA"
	// maxReason cuts off the error page of a proxy.
	maxReason = 300
)

// refusal is Vault's objection to one request, as opposed to a failure that all would meet.
type refusal struct{ error }

// about names the certificate that Vault objects to.
func about(subject string, err error) error {
	if errors.As(err, new(refusal)) {
		return fmt.Errorf("%s: %w", subject, err)
	}
	return err
}

// explain turns the client's error into a cause and a fix.
func (m *mount) explain(endpoint string, writing bool, err error) error {
	answer, answered := errors.AsType[*api.ResponseError](err)
	if !answered {
		return m.explainSilence(err)
	}
	reason := m.tidy(strings.Join(answer.Errors, "; "))
	switch denied := answer.StatusCode == http.StatusForbidden || answer.StatusCode == http.StatusUnauthorized; {
	case strings.Contains(reason, "is sealed"):
		return fault.Errorf("Vault at %s is sealed", m.address).Hint("unseal it with `vault operator unseal`, then run this again")
	case denied && m.client.Token() == "":
		return fault.Errorf("Vault at %s denied %s, and no token was given", m.address, endpoint).
			Hint("run `vault login`, or set VAULT_TOKEN or the option token-file")
	case denied && strings.Contains(reason, "invalid token"):
		return fault.Errorf("Vault at %s denied the token: it has expired, was revoked, or is another server's", m.address).
			Hint("get a new one with `vault login`")
	case denied && writing:
		return fault.Errorf("Vault at %s denied the token access to %s", m.address, endpoint).
			Hint(`its policy needs: path %q { capabilities = ["update"] }`, endpoint)
	case denied:
		return fault.Errorf("Vault at %s denied the token access to %s", m.address, endpoint).
			Hint(`check the option mount; if that is right, its policy needs: path %q { capabilities = ["read"] }`, endpoint)
	case answer.StatusCode == http.StatusNotFound:
		return fault.Errorf("Vault at %s has no PKI engine at %q", m.address, m.path).Hint(mountHint)
	case strings.Contains(reason, "no default issuer"):
		return fault.Errorf("the mount %q at %s has no CA", m.path, m.address).Hint(mountHint)
	case strings.Contains(reason, "unknown role"):
		return fault.Errorf("the mount %q at %s has no role %q", m.path, m.address, m.role).Hint("`vault list %s/roles` shows its roles", m.path)
	}
	return refusal{fault.Errorf("Vault at %s answered %s with status %d: %s", m.address, endpoint, answer.StatusCode, reason)}
}

// explainSilence is for a request that got no answer.
func (m *mount) explainSilence(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	reason := m.tidy(err.Error())
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return fault.Errorf("cannot trust Vault at %s: %s", m.address, reason).Hint("set VAULT_CACERT to the CA of Vault's own certificate")
	case errors.Is(err, context.DeadlineExceeded):
		reason = "no answer in time"
	}
	return fault.Errorf("cannot reach Vault at %s: %s", m.address, reason).Hint(addressHint)
}

// tidy makes one short line of a server's text. A proxy may echo the request, so the token is taken out.
func (m *mount) tidy(text string) string {
	if token := m.client.Token(); token != "" {
		text = strings.ReplaceAll(text, token, "[token]")
	}
	return fmt.Sprintf("%.*s", maxReason, strings.Join(strings.Fields(text), " "))
}
