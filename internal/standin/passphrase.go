package standin

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/pki"
)

// outputPassword returns "" for a key that is to be saved unencrypted.
func (r *req) outputPassword() (string, error) {
	if r.unencrypted || cmp.Or(r.setting("encrypt_rsa_key"), r.setting("encrypt_key")) == "no" {
		return "", nil
	}
	if password := r.setting("output_password"); password != "" {
		return password, nil
	}
	return "", fault.Usagef("openssl would ask for a passphrase for the new key file, and sanmint does not ask").
		Hint("give -nodes for an unencrypted key, which is what etcd and Kubernetes read")
}

// inputPassword reads -passin as openssl-passphrase-options(1) describes it. No error quotes its value.
func (r *req) inputPassword() ([]byte, error) {
	switch source, rest, _ := strings.Cut(r.passIn, ":"); {
	case r.passIn == "" && r.setting("input_password") == "":
		return nil, fault.Errorf("%w", pki.ErrEncrypted).Hint("give -passin file:PATH or -passin env:NAME")
	case r.passIn == "":
		return []byte(r.setting("input_password")), nil
	case r.passIn == "stdin":
		return firstLine(r.Stdin)
	case source == "pass":
		return []byte(rest), nil
	case source == "env":
		if value, set := r.LookupEnv(rest); set {
			return []byte(value), nil
		}
		return nil, fault.Errorf("the variable that -passin names is not set").Hint("export it, and give its name without a $")
	case source == "file", source == "fd":
		if source == "fd" {
			rest = "/dev/fd/" + rest
		}
		file, err := os.Open(rest)
		if err != nil {
			return nil, fmt.Errorf("-passin: %w", err)
		}
		defer file.Close()
		return firstLine(file)
	}
	return nil, fault.Usagef("-passin does not name a source").Hint("give file:PATH, env:NAME, fd:NUMBER, stdin or pass:TEXT")
}

// firstLine keeps a carriage return, as openssl does: the key was encrypted with it.
func firstLine(source io.Reader) ([]byte, error) {
	line, err := bufio.NewReader(source).ReadSlice('\n')
	if err != nil && (err != io.EOF || len(line) == 0) {
		return nil, fmt.Errorf("-passin: cannot read a line: %w", err)
	}
	return []byte(strings.TrimSuffix(string(line), "\n")), nil
}
