// Package export packs a key and its certificates in the forms that other programs take.
package export

import (
	"crypto"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/pki"
)

// Identity is one leaf with all that its user needs.
type Identity struct {
	Name     string
	IsServer bool
	Key      crypto.Signer
	Chain    []*x509.Certificate // the leaf, then its intermediates
	Trusted  []*x509.Certificate

	CertPath, KeyPath, CAPath, CRLPath string // absolute; CRLPath is empty where there is no list
}

// cas returns the intermediates, then the trusted CAs that are not among them.
func (i *Identity) cas() []*x509.Certificate {
	others := slices.DeleteFunc(slices.Clone(i.Trusted), func(ca *x509.Certificate) bool { return slices.ContainsFunc(i.Chain, ca.Equal) })
	return slices.Concat(i.Chain[1:], others)
}

// PKCS12 returns a key store that OpenSSL 3 and Java 12 read.
func (i *Identity) PKCS12(password string) ([]byte, error) {
	return pkcs12.Modern2023.Encode(i.Key, i.Chain[0], i.cas(), password)
}

// PEMBundle returns the leaf, its CAs and its key in one file, as HAProxy takes them.
func (i *Identity) PEMBundle() ([]byte, error) {
	key, err := pki.EncodeKey(i.Key)
	return slices.Concat(pki.EncodeCertificates(i.Chain[0]), pki.EncodeCertificates(i.cas()...), key), err
}

// Secret returns a Kubernetes Secret of type kubernetes.io/tls.
func (i *Identity) Secret() ([]byte, error) {
	key, err := pki.EncodeKey(i.Key)
	if err != nil {
		return nil, err
	}
	encode := base64.StdEncoding.EncodeToString
	return yaml.Dump(map[string]any{
		"apiVersion": "v1",
		"kind":       "Secret",
		"type":       "kubernetes.io/tls",
		"metadata":   map[string]string{"name": objectName(i.Name)},
		"data": map[string]string{
			"tls.crt": encode(pki.EncodeCertificates(i.Chain...)),
			"tls.key": encode(key),
			"ca.crt":  encode(pki.EncodeCertificates(i.Trusted...)),
		},
	}, yaml.WithIndent(2), yaml.WithLineWidth(-1))
}

// objectName makes a Kubernetes object name (RFC 1123) of a certificate's.
func objectName(name string) string {
	const longest = 253
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	if name = strings.Join(words, "-"); name == "" {
		return "tls"
	}
	return strings.TrimSuffix(name[:min(len(name), longest)], "-")
}

// EtcdEnv returns the variables that point etcd, for a server's certificate, or else etcdctl at the files.
// Both a shell and systemd's EnvironmentFile read it.
func (i *Identity) EtcdEnv() ([]byte, error) {
	if i.CertPath == i.KeyPath {
		return nil, fault.Errorf("%s is a kubeconfig, which etcd cannot read", i.Name).Hint("export it as pem-bundle")
	}
	var out strings.Builder
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`")
	set := func(variable, value string) {
		if value != "" {
			fmt.Fprintf(&out, "%s=\"%s\"\n", variable, escape.Replace(value))
		}
	}
	if !i.IsServer {
		set("ETCDCTL_CACERT", i.CAPath)
		set("ETCDCTL_CERT", i.CertPath)
		set("ETCDCTL_KEY", i.KeyPath)
		return []byte(out.String()), nil
	}
	for _, prefix := range []string{"ETCD_", "ETCD_PEER_"} {
		set(prefix+"TRUSTED_CA_FILE", i.CAPath)
		set(prefix+"CERT_FILE", i.CertPath)
		set(prefix+"KEY_FILE", i.KeyPath)
		set(prefix+"CLIENT_CERT_AUTH", "true")
	}
	set("ETCD_CLIENT_CRL_FILE", i.CRLPath)
	set("ETCD_PEER_CRL_FILE", i.CRLPath)
	return []byte(out.String()), nil
}
