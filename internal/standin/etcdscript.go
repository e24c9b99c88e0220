package standin

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/pkg/opensslconf"
	"github.com/sanmint/sanmint/pkg/signer"
)

// leafSection is where kubespray's script takes every leaf's extensions from.
const leafSection = "ssl_client"

// namesVariable is the origin of every name. Keys such as DNS.3 shift when a host leaves, so they cannot be.
const namesVariable = "subjectAltName"

// EtcdScript is one call of kubespray's make-ssl-etcd.sh.
type EtcdScript struct {
	Config         string // the path of openssl.conf
	Masters, Hosts string // the variables MASTERS and HOSTS
	KeyBits, Days  int
}

// Blueprint returns the files that the script would make, and warnings about its openssl.conf.
func (s EtcdScript) Blueprint() (*spec.Blueprint, []string, error) {
	conf, err := opensslconf.Load(s.Config)
	if err != nil {
		return nil, nil, err
	}
	// Under ansible-core 2.20 kubespray's template gives many hosts one key, anew on each run.
	content, err := conf.Request(opensslconf.Options{
		Purpose: opensslconf.ForSigner, Subject: "/", Extensions: leafSection, KeepRepeated: true,
	})
	if err != nil {
		return nil, nil, err
	}
	kind, err := kindOf(content)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: [%s] %w", s.Config, leafSection, err)
	}
	kind.KeyType, kind.Days = pki.RSA(s.KeyBits), s.Days
	kind.Authority = &spec.Authority{
		Name: "ca", CommonName: "etcd-ca", Cert: "ca.pem", Key: "ca-key.pem", KeyType: kind.KeyType, Days: kind.Days,
	}
	names := make([]*spec.Name, len(content.Names))
	for i, name := range content.Names {
		name.Origin.Variable = namesVariable
		names[i] = &spec.Name{Name: name}
	}
	leaves, err := s.leaves(kind, names)
	if err != nil {
		return nil, nil, err
	}
	return &spec.Blueprint{Profile: "make-ssl-etcd", Authorities: []*spec.Authority{kind.Authority}, Leaves: leaves}, content.Warnings, nil
}

func (s EtcdScript) leaves(kind *spec.Kind, names []*spec.Name) ([]*spec.Leaf, error) {
	var leaves []*spec.Leaf
	var errs fault.List
	claims := spec.Claims{}
	for _, group := range []struct{ role, variable, hosts string }{
		{"member", "MASTERS", s.Masters}, {"admin", "MASTERS", s.Masters}, {"node", "HOSTS", s.Hosts},
	} {
		for _, host := range slices.Compact(slices.Sorted(strings.FieldsSeq(group.hosts))) {
			if err := checkHost(host); err != nil {
				errs.Add(fmt.Errorf("%s: %w", group.variable, err))
				continue
			}
			short, _, _ := strings.Cut(host, ".")
			cert := group.role + "-" + host + ".pem"
			leaf := &spec.Leaf{
				Kind: kind, Host: host, Cert: cert, Key: spec.KeyFor(cert), Names: names, Seen: []string{namesVariable},
				CommonName: spec.FitCommonName("etcd-" + group.role + "-" + short),
			}
			errs.Add(claims.Claim(leaf.Name(), leaf.Cert, leaf.Key))
			leaves = append(leaves, leaf)
		}
	}
	return leaves, errs.Err()
}

func checkHost(host string) error {
	if strings.ContainsAny(host, `,[]'"`) {
		return fault.Errorf("%q is not one host name", host).Hint("separate the hosts with spaces, as join(' ') does")
	}
	return spec.CheckFileName(host)
}

// kindOf turns encoded extensions into what the engine plans with.
func kindOf(content *opensslconf.Request) (*spec.Kind, error) {
	cert, err := sampleCertificate(content.Extensions)
	switch {
	case err != nil:
		return nil, fault.Errorf("makes certificates that etcd cannot read: %w", err)
	case len(cert.UnhandledCriticalExtensions) > 0:
		return nil, fault.Errorf("has the critical extension %s, which etcd refuses", cert.UnhandledCriticalExtensions[0]).
			Hint("remove the word critical")
	case cert.IsCA || cert.KeyUsage&(x509.KeyUsageCertSign|x509.KeyUsageCRLSign) != 0:
		return nil, fault.Errorf("would let every host sign certificates").Hint("write CA:FALSE, and remove keyCertSign and cRLSign")
	case len(cert.UnknownExtKeyUsage) > 0:
		return nil, fault.Errorf("has the extended key usage %s, which make-ssl-etcd cannot give", cert.UnknownExtKeyUsage[0]).
			Hint("etcd needs clientAuth and serverAuth only")
	}
	kind := &spec.Kind{Usages: cert.ExtKeyUsage, KeyUsage: cert.KeyUsage, NoKeyUsage: cert.KeyUsage == 0}
	for _, extension := range content.Extensions {
		// The engine writes names and usages itself, since it may have to keep more than these.
		switch {
		case extension.Id.Equal(signer.OIDSubjectAltName):
			var all []asn1.RawValue
			if _, err := asn1.Unmarshal(extension.Value, &all); err != nil || len(all) != len(content.Names) {
				return nil, fault.Errorf("has a name that make-ssl-etcd cannot give").Hint("keep to DNS and IP names, which are all that etcd reads")
			}
		case !extension.Id.Equal(signer.OIDExtKeyUsage) && !extension.Id.Equal(signer.OIDKeyUsage):
			kind.Extensions = append(kind.Extensions, extension)
		}
	}
	return kind, nil
}

// sampleCertificate shows the extensions as crypto/x509, and so etcd, reads them.
func sampleCertificate(extensions []pkix.Extension) (*x509.Certificate, error) {
	public, key, keyErr := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{ExtraExtensions: extensions}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
	if err := errors.Join(keyErr, err); err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}
