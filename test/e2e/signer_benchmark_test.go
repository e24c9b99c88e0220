package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/internal/testkit/vaulttest"
)

// BenchmarkSigners times a first run under each kind of P-256 CA. sanmint verifies every answer itself.
func BenchmarkSigners(b *testing.B) {
	vault, hsm := vaulttest.Start(b), vaulttest.NewHSM(b)
	vault.MountCA(b, "etcd", "87000h")
	cert := hsm.ImportCA(b, "etcd-ca", "01", "ec")
	env := append(vault.Env(vault.Token(b, "etcd/sign-verbatim")), hsm.Env()...)
	for _, signer := range []struct {
		name  string
		flags []string
	}{
		{"file", nil},
		{"vault", signerFlags(b, "./cmd/sanmint-signer-vault", "mount=etcd")},
		{"pkcs11", signerFlags(b, "./cmd/sanmint-signer-pkcs11", "module="+vaulttest.Module, "token="+vaulttest.Label, "key=etcd-ca", "cert="+cert)},
	} {
		issue := slices.Concat([]string{testkit.Sanmint(b)}, strings.Fields("issue -i hosts.ini -d pki --profile hosts --resolve off"), signer.flags)
		for _, hosts := range []int{3, 1000} {
			b.Run(fmt.Sprint(signer.name, "/", hosts), func(b *testing.B) {
				for b.Loop() {
					home := b.TempDir()
					testkit.WriteFile(b, home, "hosts.ini", fmt.Sprintf("h[1:%d]\n", hosts))
					start := time.Now()
					output := testkit.Command{Args: issue, Dir: home, Env: env}.Run(b).Output()
					b.ReportMetric(time.Since(start).Seconds()*1000, "ms")
					testkit.Contains(b, output, fmt.Sprint(hosts, " created"))
				}
			})
		}
	}
}
