// Package vault decrypts Ansible Vault data, formats 1.1 and 1.2.
package vault

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/inventory/ansiblecfg"
	"github.com/sanmint/sanmint/internal/inventory/program"
	"github.com/sanmint/sanmint/internal/textfile"
)

const (
	magic           = "$ANSIBLE_VAULT"
	maxPasswordSize = 1 << 20

	// The format fixes these: PBKDF2-SHA256 gives the AES key, the HMAC key and the counter's start.
	iterations = 10000
	keySize    = 32
)

// IsEncrypted reports whether data is in vault format.
func IsEncrypted(data []byte) bool {
	const enough = 64 // the magic in UTF-16, after a byte-order mark
	start, err := textfile.Decode(data[:min(len(data), enough)])
	return err == nil && bytes.HasPrefix(bytes.TrimSpace(start), []byte(magic))
}

// ReadPassword returns the password in file, or the one that it prints if it is a program. Without a file it tries
// ANSIBLE_VAULT_PASSWORD_FILE and then ansible.cfg, and returns nil if neither names one.
func ReadPassword(ctx context.Context, file string) ([]byte, error) {
	if file == "" {
		config, err := ansiblecfg.Load()
		if err != nil {
			return nil, err
		}
		setting := config.Get("ANSIBLE_VAULT_PASSWORD_FILE", "defaults.vault_password_file")
		if file = setting.Resolve(setting.Text); file == "" {
			return nil, nil
		}
	}
	password, err := readPassword(ctx, file)
	if err != nil {
		return nil, fmt.Errorf("cannot get the vault password: %w", err)
	}
	if len(password) == 0 {
		return nil, fmt.Errorf("the vault password from %s is empty", file)
	}
	return password, nil
}

func readPassword(ctx context.Context, file string) ([]byte, error) {
	if !program.Is(file) {
		// A password is bytes, and stays undecoded: Ansible encrypted with whatever the file holds.
		content, err := textfile.ReadFileBytes(file, maxPasswordSize)
		return bytes.Trim(content, " \t\r\n\v\f"), err
	}
	command := program.Command{Args: []string{file}, Limit: maxPasswordSize}
	if strings.HasSuffix(strings.TrimSuffix(file, filepath.Ext(file)), "-client") {
		command.Args = append(command.Args, "--vault-id", "default")
	}
	output, err := command.Output(ctx)
	return bytes.Trim(output, "\r\n"), err
}

// Decrypt authenticates and decrypts a vault file or a !vault value.
func Decrypt(data, password []byte) ([]byte, error) {
	salt, mac, ciphertext, err := parseEnvelope(data)
	if err != nil {
		return nil, err
	}
	if len(password) == 0 {
		return nil, fault.Errorf("it is encrypted with Ansible Vault, and there is no password").
			Hint("pass --vault-password-file or set ANSIBLE_VAULT_PASSWORD_FILE")
	}
	keys, err := pbkdf2.Key(sha256.New, string(password), salt, iterations, 2*keySize+aes.BlockSize)
	if err != nil {
		return nil, err
	}
	check := hmac.New(sha256.New, keys[keySize:2*keySize])
	check.Write(ciphertext)
	if !hmac.Equal(check.Sum(nil), mac) {
		return nil, fault.Errorf("the vault password is wrong, or the encrypted text was changed").
			Hint("check --vault-password-file against ansible-vault view")
	}
	block, err := aes.NewCipher(keys[:keySize])
	if err != nil {
		return nil, err
	}
	cipher.NewCTR(block, keys[2*keySize:]).XORKeyStream(ciphertext, ciphertext)
	padding := int(ciphertext[len(ciphertext)-1])
	if padding == 0 || padding > aes.BlockSize {
		return nil, damaged()
	}
	return ciphertext[:len(ciphertext)-padding], nil
}

func damaged() error {
	return fault.Errorf("the vault text is damaged or cut short").Hint("restore it, or encrypt it again with ansible-vault")
}

// parseEnvelope reads a header line and then hex, which holds three lines of hex.
func parseEnvelope(data []byte) (salt, mac, ciphertext []byte, err error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, nil, nil, err
	}
	words := strings.Fields(string(text))
	if len(words) < 2 {
		return nil, nil, nil, damaged()
	}
	header := strings.Split(words[0], ";")
	if len(header) < 3 || header[0] != magic || header[1] != "1.1" && header[1] != "1.2" || header[2] != "AES256" {
		return nil, nil, nil, fault.Errorf("the vault header is not that of format 1.1 or 1.2 with AES256").
			Hint("encrypt it again with ansible-vault")
	}
	body, err := hex.DecodeString(strings.Join(words[1:], ""))
	parts := bytes.Split(body, []byte("\n"))
	for i := 0; i < len(parts) && err == nil; i++ {
		parts[i], err = hex.AppendDecode(nil, parts[i])
	}
	if err != nil || len(parts) != 3 || len(parts[2]) == 0 || len(parts[2])%aes.BlockSize != 0 {
		return nil, nil, nil, damaged()
	}
	return parts[0], parts[1], parts[2], nil
}
