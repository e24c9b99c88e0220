package engine

import (
	"crypto"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/kubeconfig"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/plan"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/internal/store"
)

const kubeconfigExtension = ".conf"

func mayHoldCertificate(file string) bool {
	return slices.Contains([]string{".pem", ".crt", ".cer", ".cert", kubeconfigExtension, ".kubeconfig"}, path.Ext(file))
}

// read returns a file's content, or nil if there is none.
func (r *run) read(name string) ([]byte, error) {
	file, err := r.dir.Read(name, pki.MaxFileSize)
	if file == nil {
		return nil, err
	}
	return file.Data, nil
}

// readChain returns the certificates in a PEM file or a kubeconfig, or nil if there is no file.
func (r *run) readChain(name string) ([]*x509.Certificate, error) {
	data, err := r.read(name)
	if data == nil {
		return nil, err
	}
	chain, err := pki.ParseCertificates(data)
	if err != nil && path.Ext(name) != ".pem" {
		if doc, docErr := kubeconfig.Parse(data); docErr == nil {
			return pki.ParseCertificates(doc.Cert)
		}
	}
	return chain, err
}

func (r *run) holdsKey(name string) bool {
	data, _ := r.read(name)
	return pki.HasPrivateKey(data)
}

// pair is the PEM data of a leaf's live files. A nil field is a file that is not there.
type pair struct {
	cert, key []byte
	document  *kubeconfig.Document
	damage    error // of a kubeconfig, which spoils both
}

func (r *run) readPair(leaf *spec.Leaf) (found pair, err error) {
	if found.cert, err = r.read(leaf.Cert); err != nil {
		return pair{}, err
	}
	if leaf.Kubeconfig == nil {
		found.key, err = r.read(leaf.Key)
		return found, err
	}
	if found.cert == nil {
		return found, nil
	}
	doc, damage := kubeconfig.Parse(found.cert)
	if damage != nil {
		return pair{damage: damage}, nil
	}
	return pair{cert: doc.Cert, key: doc.Key, document: doc}, nil
}

// parseIfThere parses data unless it is nil.
func parseIfThere[T any](data []byte, parse func([]byte) (T, error)) (result T, err error) {
	if data == nil {
		return result, nil
	}
	return parse(data)
}

func publicHalf(data []byte) (crypto.PublicKey, error) {
	key, err := pki.ParseKey(data, nil)
	if err != nil {
		return nil, err
	}
	return key.Public(), nil
}

// publicKeyIn returns the public half of the key in a file, or nil if there is none that can be read.
func (r *run) publicKeyIn(file string) crypto.PublicKey {
	data, _ := r.read(file)
	public, _ := parseIfThere(data, publicHalf)
	return public
}

// readHeld gathers what the directory, and what came from the leaf's host, have for one leaf.
func (j *job) readHeld(leaf *spec.Leaf) (*plan.Held, error) {
	held := &plan.Held{Record: j.state.Record(leaf.Cert)}
	live, err := j.readPair(leaf)
	if j.readOnly && live.cert != nil && errors.Is(err, fs.ErrPermission) {
		held.Record.Remote = true
	} else if err != nil {
		return nil, fault.Errorf("%w", err).Hint("run as the files' owner, or as root")
	}
	held.Chain, held.ChainErr = parseIfThere(live.cert, pki.ParseCertificates)
	held.Key, held.KeyErr = parseIfThere(live.key, publicHalf)
	if live.damage != nil {
		held.ChainErr, held.KeyErr = live.damage, live.damage
	}
	if leaf.Kubeconfig == nil && !leaf.AsFound && (held.ChainErr != nil || held.Key == nil) && pki.HasPrivateKey(live.cert) {
		return nil, j.misplacedKey(leaf.Cert, leaf.Key)
	}
	if live.document != nil {
		j.inspectKubeconfig(leaf, live.document, held)
	}
	if leaf.Kubeconfig == nil {
		j.noteEncoding(leaf.Cert, live.cert, store.Public)
		j.noteEncoding(leaf.Key, live.key, store.Secret)
	}
	if err := j.readWaiting(leaf, held); err != nil {
		return nil, err
	}
	return held, j.receiveLeaf(leaf, held)
}

// readWaiting adds the request, and the key and certificate that are not in place yet.
func (j *job) readWaiting(leaf *spec.Leaf, held *plan.Held) error {
	var errs [3]error
	var request, pendingKey, arrived []byte
	if j.goal == plan.MakeRequests || j.goal == plan.SignRequests || (held.Key == nil && j.trust[leaf.Authority].IsPlugin) {
		request, errs[0] = j.read(leaf.CSR())
	}
	if j.hasPending {
		pendingKey, errs[1] = j.read(leaf.PendingKey())
	}
	if j.hasPending || leaf.Kubeconfig != nil {
		arrived, errs[2] = j.read(leaf.Arrival())
	}
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	held.Request, held.RequestErr = parseIfThere(request, pki.ParseRequest)
	var err error
	if held.PendingKey, err = parseIfThere(pendingKey, publicHalf); err != nil {
		return fault.Errorf("%s: %w", j.dir.Path(leaf.PendingKey()), err).Hint("restore it, or move it away and make the request again")
	}
	if held.Arrived, err = parseIfThere(arrived, pki.ParseCertificates); err != nil {
		return fault.Errorf("%s: %w", j.dir.Path(leaf.Arrival()), err).Hint("copy the certificate again, or remove the file")
	}
	return nil
}

func sameCertificates(a, b []*x509.Certificate) bool {
	return slices.EqualFunc(a, b, (*x509.Certificate).Equal)
}

// readPrivateKey returns the key that a step certifies, and its PEM form.
func (j *job) readPrivateKey(step *plan.Step) (key crypto.Signer, data []byte, err error) {
	if step.Key == plan.PendingKey {
		data, err = j.read(step.Leaf.PendingKey())
	} else {
		var live pair
		live, err = j.readPair(step.Leaf)
		data = live.key
	}
	if err == nil {
		key, err = pki.ParseKey(data, nil)
	}
	if err == nil && pki.KeyIDOf(key.Public()) != pki.KeyID(step.PublicKey) {
		err = errors.New("it changed during the run")
	}
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read the key of %s: %w", step.Leaf.Name(), err)
	}
	return key, data, nil
}
