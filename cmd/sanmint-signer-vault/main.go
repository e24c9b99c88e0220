// Command sanmint-signer-vault signs sanmint's certificates with a PKI mount of Vault or OpenBao.
package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hashicorp/vault/api"

	"github.com/sanmint/sanmint/cmd/internal/secret"
	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/pkg/sans"
	"github.com/sanmint/sanmint/pkg/signer"
)

func main() { signer.Serve(open) }

func open(_ context.Context, options map[string]string) (signer.Signer, error) {
	if _, given := options["token"]; given {
		return nil, fault.Errorf(`the option "token" is refused: other users can read a command line`).
			Hint("set VAULT_TOKEN, or the option token-file")
	}
	if err := signer.CheckOptions(options, "mount", "role", "issuer", "address", "token-file"); err != nil {
		return nil, err
	}
	config := api.DefaultConfig()
	if config.Error != nil {
		return nil, fault.Errorf("a VAULT_ variable is wrong: %w", config.Error)
	}
	if address := options["address"]; address != "" {
		config.Address, config.AgentAddress = address, ""
	}
	// The client's own pauses would hold back "Vault is sealed" for four seconds.
	config.MinRetryWait, config.MaxRetryWait = 200*time.Millisecond, 300*time.Millisecond
	// With a timeout of its own, the client cancels a raw write before the answer can be read.
	timeout := cmp.Or(config.Timeout, signer.DefaultTimeout)
	config.Timeout = 0
	address := cmp.Or(config.AgentAddress, config.Address)
	client, err := api.NewClient(config)
	if err != nil || !strings.Contains(address, "://") {
		if _, malformed := errors.AsType[*url.Error](err); malformed || err == nil {
			err = errors.New("it is not a URL") // the parser's reason may quote part of a password
		}
		return nil, fault.Errorf("cannot use the address %q: %w", sans.Redact(address), err).
			Hint("give it as https://vault.example.com:8200")
	}
	token, err := findToken(options["token-file"])
	if err != nil {
		return nil, err
	}
	client.SetToken(token)
	return &mount{
		client:  client,
		timeout: timeout,
		address: sans.Redact(address),
		path:    cmp.Or(strings.Trim(options["mount"], "/"), "pki"),
		role:    options["role"],
		issuer:  options["issuer"],
	}, nil
}

// findToken looks where the vault command does. Finding none is no error: Vault Agent adds its own.
func findToken(file string) (string, error) {
	if file != "" {
		return secret.FromFile(file)
	}
	if token := strings.TrimSpace(os.Getenv(api.EnvVaultToken)); token != "" {
		return token, nil
	}
	home := os.Getenv("HOME")
	if home == "" {
		return "", nil
	}
	token, err := secret.FromFile(filepath.Join(home, ".vault-token"))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return token, err
}
