package engine

import (
	"cmp"
	"context"
	"crypto/x509"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/sanmint/sanmint/internal/export"
	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/plan"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/internal/state"
	"github.com/sanmint/sanmint/internal/store"
	"github.com/sanmint/sanmint/internal/textfile"
)

const passwordVariable = "SANMINT_PASSWORD"

// Exported is the result of Export.
type Exported struct {
	Data []byte
	File string // where it goes; "-" for standard output
}

// Export packs the certificate that the one argument names, with its key and CAs.
func Export(ctx context.Context, request Request) (*Exported, error) {
	r := newRun(ctx, request)
	r.DryRun = true
	if len(r.Args) != 1 || !r.Options.IsSet(option.ExportFormat) {
		return nil, fault.Usagef("export takes one certificate and a format").Hint("as in: sanmint export -d pki admin-etcd1 --format pkcs12")
	}
	var identity *export.Identity
	var sources []string
	err := r.transact(func() (stager, error) {
		j, err := r.newJob(plan.Certify)
		if err == nil {
			identity, err = j.findIdentity(r.Args[0])
			sources = j.keysAndCertificates()
		}
		return nil, err
	})
	if err != nil {
		return nil, err
	}
	result := &Exported{File: path.Base(identity.Name)}
	switch r.Options.Text(option.ExportFormat) {
	case "pkcs12":
		var password []byte
		if password, err = r.exportPassword(); err == nil {
			result.Data, err = identity.PKCS12(string(password))
		}
		result.File += ".p12"
	case "pem-bundle":
		result.Data, err = identity.PEMBundle()
		result.File += ".bundle" // not .pem, which renew would take for a certificate of its own
	case "k8s-secret":
		result.Data, err = identity.Secret()
		result.File += "-secret.yaml"
	default:
		result.Data, err = identity.EtcdEnv()
		result.File += ".env"
	}
	result.File = cmp.Or(r.Options.Text(option.Output), result.File)
	if slices.ContainsFunc(sources, func(source string) bool { return store.SameFile(source, result.File) }) {
		return nil, wouldReplace(result.File)
	}
	return result, cmp.Or(err, guardOutput(result.File, true))
}

func (r *run) exportPassword() ([]byte, error) {
	if r.Options.IsSet(option.PasswordFile) {
		return textfile.FirstLine(r.Options.Text(option.PasswordFile))
	}
	if password, set := os.LookupEnv(passwordVariable); set {
		return []byte(password), nil
	}
	if r.Prompt == nil {
		return nil, fault.Usagef("pkcs12 needs a password").Hint("give it with --password-file or %s, which may be empty", passwordVariable)
	}
	return r.Prompt("Password for the PKCS#12 file: ")
}

func (j *job) findIdentity(argument string) (*export.Identity, error) {
	if err := j.scan(); err != nil {
		return nil, err
	}
	picked := j.pick(argument)
	if len(picked) == 0 {
		return nil, j.noSuchCertificate(argument)
	}
	if len(picked) > 1 {
		return nil, ambiguous(argument, picked)
	}
	if err := j.loadTrust(false); err != nil {
		return nil, err
	}
	return j.readIdentity(picked[0])
}

func (j *job) readIdentity(leaf *spec.Leaf) (*export.Identity, error) {
	t := j.trust[leaf.Authority]
	live, err := j.readPair(leaf)
	if err != nil {
		return nil, err
	}
	absolute := func(name string) string {
		full, _ := filepath.Abs(j.dir.Path(name))
		return full
	}
	identity := &export.Identity{Name: leaf.Name(), Trusted: t.Trusted, CertPath: absolute(leaf.Cert), KeyPath: absolute(leaf.Key), CAPath: absolute(t.Cert)}
	if t.CRL != nil {
		identity.CRLPath = absolute(t.CRLFile())
	}
	if identity.Chain, err = pki.ParseCertificates(live.cert); err != nil {
		return nil, fmt.Errorf("%s: %w", j.dir.Path(leaf.Cert), err)
	}
	identity.Key, err = pki.ParseKey(live.key, nil)
	if err != nil || !pki.SameKey(identity.Key.Public(), identity.Chain[0].PublicKey) || pki.TrustedIssuer(identity.Chain, t.Trusted) == nil {
		return nil, fault.Errorf("%s lacks its key or its CA in %s", leaf.Name(), j.dir.Root).Hint("export it where its key is; sanmint check says what is wrong")
	}
	if t.planning.IsRevoked(state.IssueOf(identity.Chain[0])) {
		return nil, fault.Errorf("%s is revoked", leaf.Name()).Hint("if its host is still wanted, sanmint issue replaces it")
	}
	// kubespray's script gives its clients the server's usage too.
	identity.IsServer = pki.Permits(identity.Chain[0], x509.ExtKeyUsageServerAuth) && !j.isNamedAsClient(leaf.Cert)
	return identity, nil
}

func (j *job) keysAndCertificates() (files []string) {
	if j.blueprint == nil {
		return nil
	}
	files = []string{j.dir.Path(stateFile)}
	for _, place := range j.blueprint.Authorities {
		files = append(files, j.dir.Path(place.Cert), j.dir.Path(place.Key))
	}
	for _, leaf := range j.blueprint.Leaves {
		files = append(files, j.dir.Path(leaf.Cert), j.dir.Path(leaf.Key))
	}
	return files
}
