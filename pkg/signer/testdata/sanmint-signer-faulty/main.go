// Command sanmint-signer-faulty is a file CA for tests, which misbehaves as its option "fault" says.
// It starts a child, and writes both process IDs to the file in the option "pids".
package main

import (
	"context"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/pkg/signer"
)

type faulty struct {
	signer.Local
	fault string
}

func main() { signer.Serve(open) }

func open(_ context.Context, options map[string]string) (signer.Signer, error) {
	if err := signer.CheckOptions(options, "fault", "pids", "cert", "key"); err != nil {
		return nil, err
	}
	if path := options["pids"]; path != "" {
		child := exec.Command("sleep", "600")
		child.Stderr = os.Stderr
		if err := child.Start(); err != nil {
			return nil, err
		}
		if err := os.WriteFile(path, fmt.Appendln(nil, os.Getpid(), child.Process.Pid), 0o600); err != nil {
			return nil, err
		}
	}
	if options["cert"] == "" {
		ca, err := newCA()
		return &faulty{ca, options["fault"]}, err
	}
	pair, err := tls.LoadX509KeyPair(options["cert"], options["key"])
	if err != nil {
		return nil, err
	}
	return &faulty{signer.Local{Chain: []*x509.Certificate{pair.Leaf}, Key: pair.PrivateKey.(crypto.Signer)}, options["fault"]}, nil
}

func newCA() (signer.Local, error) {
	key, err := pki.GenerateKey("ecdsa-p256")
	if err != nil {
		return signer.Local{}, err
	}
	cert, err := pki.NewCA(pkix.Name{CommonName: "etcd-ca"}, key, time.Now(), 3650)
	return signer.Local{Chain: []*x509.Certificate{cert}, Key: key}, err
}

func (f *faulty) Sign(ctx context.Context, requests []signer.Request) ([][]byte, error) {
	ca := f.Local
	other, err := newCA()
	if err != nil {
		return nil, err
	}
	// The last of a batch is spoilt, so that a check of the first alone would miss it.
	last := &requests[len(requests)-1]
	if _, err := x509.ParseCertificateRequest(last.CSR); err != nil {
		return nil, fmt.Errorf("%s came without a CSR: %w", last.Name, err)
	}
	switch f.fault {
	case "crash":
		fmt.Fprintln(os.Stderr, "the card was pulled out; token", os.Getenv("FAULTY_TOKEN"), "\x1b[2J")
		os.Exit(7)
	case "panic":
		panic("out of range")
	case "hang":
		fmt.Println("waiting for the card")
		time.Sleep(time.Hour)
	case "freeze":
		_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
		time.Sleep(time.Hour)
	case "refuse":
		return nil, errors.New("the policy forbids it")
	case "too-few":
		requests = requests[:len(requests)-1]
	case "garbage":
		return make([][]byte, len(requests)), nil
	case "wrong-issuer":
		ca = other
	case "other-key":
		last.PublicKey = other.Chain[0].RawSubjectPublicKeyInfo
	case "other-subject":
		last.Spec.Subject = other.Chain[0].RawSubject
	case "other-names":
		last.Spec.DNSNames = append(last.Spec.DNSNames, "intruder.example.com")
	case "other-usages":
		last.Spec.Usages = append(last.Spec.Usages, x509.ExtKeyUsageCodeSigning)
	case "makes-ca":
		last.Spec.Extensions = append(last.Spec.Extensions, pkix.Extension{Id: signer.OIDBasicConstraints, Critical: true, Value: []byte{0x30, 3, 1, 1, 0xff}})
	case "longer":
		last.Spec.NotAfter = last.Spec.NotAfter.AddDate(0, 0, 30)
	case "shorter":
		last.Spec.NotAfter = time.Now().AddDate(0, 0, 90)
	}
	return ca.Sign(ctx, requests)
}
