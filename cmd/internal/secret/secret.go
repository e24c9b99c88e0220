// Package secret reads the token or PIN that a signer plugin logs in with.
package secret

import (
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/textfile"
)

// Vault's longest tokens have a few thousand bytes.
const maxSize = 64 << 10

// FromFile returns the one line in a file, without the space around it.
func FromFile(path string) (string, error) {
	text, err := textfile.ReadFile(path, maxSize)
	if err != nil {
		return "", err
	}
	secret := strings.TrimSpace(string(text))
	switch {
	case secret == "":
		return "", fault.Errorf("%s is empty", path)
	case strings.ContainsAny(secret, "\r\n"):
		return "", fault.Errorf("%s has more than one line", path).Hint("it must hold the secret and nothing else")
	}
	return secret, nil
}
