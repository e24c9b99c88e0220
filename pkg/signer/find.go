package signer

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const programPrefix = "sanmint-signer-"

// find returns the plugin's path. It passes over relative entries of PATH, so that a program
// in a checked-out inventory never runs.
func find(name string) (string, error) {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	if name == "" || strings.Trim(name, allowed) != "" {
		return "", hinted(fmt.Sprintf("%q is not the name of a signer", name),
			"give NAME for the program "+programPrefix+"NAME, such as vault or pkcs11, and put its directory on PATH")
	}
	dirs := filepath.SplitList(os.Getenv("PATH"))
	if self, err := os.Executable(); err == nil {
		if target, err := filepath.EvalSymlinks(self); err == nil {
			dirs = append([]string{filepath.Dir(target)}, dirs...)
		}
	}
	hint := "install it in either place; the working directory is never searched"
	for _, dir := range dirs {
		if !filepath.IsAbs(dir) {
			continue
		}
		path := filepath.Join(dir, programPrefix+name)
		if _, err := exec.LookPath(path); err == nil {
			return path, nil
		}
		if _, err := os.Stat(path); err == nil {
			hint = path + " is not executable"
		}
	}
	return "", hinted(fmt.Sprintf("signer %s: found no program %s%[1]s beside sanmint or on PATH", name, programPrefix), hint)
}

// checkPin refuses a program whose SHA-256 is not the pinned one.
func checkPin(path, pin string) error {
	want := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(pin)), "sha256:")
	if digest, err := hex.DecodeString(want); err != nil || len(digest) != sha256.Size {
		return hinted(fmt.Sprintf("%q is not a SHA-256 checksum", pin), "give the 64 hexadecimal digits that sha256sum prints")
	}
	program, err := os.Open(path)
	if err != nil {
		return err
	}
	defer program.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, program); err != nil {
		return err
	}
	if got := hex.EncodeToString(hash.Sum(nil)); got != want {
		return hinted(fmt.Sprintf("%s has the checksum %s, not the pinned %s, and was not run", path, got, want),
			"if you replaced the plugin on purpose, update the pin")
	}
	return nil
}
