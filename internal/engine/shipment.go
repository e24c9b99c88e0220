package engine

import (
	"bytes"
	"context"
	"crypto/x509"
	"maps"
	"slices"

	"github.com/sanmint/sanmint/internal/authority"
	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/plan"
	"github.com/sanmint/sanmint/internal/profile"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/internal/state"
	"github.com/sanmint/sanmint/internal/store"
)

// Shipment is the public files that travel between a host and its signer, by their paths in the directory.
// Nothing in one is trusted: it goes through the same checks as a file that was copied in.
type Shipment struct {
	Files   map[string][]byte   `json:"files"`
	Origins map[string][]string `json:"origins,omitempty"` // of the names in each certificate
}

// Survey returns the CA files, revocation lists and certificates that a directory holds. With a limit
// that names no host, it returns the first two only.
func Survey(ctx context.Context, request Request) (Shipment, error) {
	r := newRun(ctx, request)
	r.DryRun = true
	shipment := Shipment{Files: map[string][]byte{}}
	chosen, err := profile.Load(r.Options.Text(option.Profile))
	if err != nil {
		return shipment, err
	}
	skeleton := chosen.Skeleton()
	return shipment, r.transact(func() (stager, error) {
		listing, err := r.dir.List(skeleton.Layout.Reaches)
		for _, file := range listing {
			_, host, known := skeleton.Layout.Match(file)
			if limit := r.Options.Text(option.Limit); known && (limit == "" || limit == host) {
				r.pack(shipment, file)
			}
		}
		r.packTrust(shipment, skeleton.Authorities)
		return nil, err
	})
}

// pack adds a file's certificates, and nothing else that it may hold.
func (r *run) pack(shipment Shipment, file string) {
	if chain, _ := r.readChain(file); chain != nil {
		shipment.Files[file] = pki.EncodeCertificates(chain...)
	}
}

func (r *run) packTrust(shipment Shipment, places []*spec.Authority) {
	for _, place := range places {
		r.pack(shipment, place.Cert)
		data, _ := r.read(place.CRLFile())
		if list, err := pki.ParseRevocationList(data); err == nil {
			shipment.Files[place.CRLFile()] = list.Raw
		}
	}
}

// outgoing returns, for each host, what the other side needs next.
func (j *job) outgoing() map[string]Shipment {
	shared := Shipment{Files: map[string][]byte{}}
	j.packTrust(shared, j.blueprint.Authorities)
	shipments := map[string]Shipment{}
	for _, step := range j.steps {
		leaf := step.Leaf
		shipment, started := shipments[leaf.Host]
		if !started {
			shipment = Shipment{Files: maps.Clone(shared.Files), Origins: map[string][]string{}}
			shipments[leaf.Host] = shipment
		}
		made := step.Outcome.PEM
		switch {
		case j.goal == plan.MakeRequests:
			j.pack(shipment, leaf.Cert)
			shipment.Origins[leaf.Cert] = j.state.Record(leaf.Cert).Origins
			if made == nil && !step.Changes() {
				made = j.readRequestPEM(leaf)
			}
			if made != nil {
				shipment.Files[leaf.CSR()] = made
			}
		case made != nil:
			shipment.Files[leaf.Cert] = made
		case step.Action == plan.Keep && (step.Current == nil || !step.Current.Shipped):
			j.pack(shipment, leaf.Cert)
		}
	}
	return shipments
}

func (j *job) readRequestPEM(leaf *spec.Leaf) []byte {
	data, _ := j.read(leaf.CSR())
	request, err := pki.ParseRequest(data)
	if err != nil {
		return nil
	}
	return pki.EncodeRequest(request.Raw)
}

// shipped returns the first of the files that a host sent.
func (j *job) shipped(host string, files ...string) []byte {
	for _, file := range files {
		if data := j.Incoming[host].Files[file]; data != nil {
			return data
		}
	}
	return nil
}

// receiveLeaf lays what came for a leaf over what the directory holds.
func (j *job) receiveLeaf(leaf *spec.Leaf, held *plan.Held) (err error) {
	if j.Incoming == nil {
		return nil
	}
	certificate := j.shipped(leaf.Host, leaf.Cert, leaf.Arrival(), leaf.Name()+kubeconfigExtension)
	switch j.goal {
	case plan.Accept:
		if certificate != nil {
			held.Arrived, err = pki.ParseCertificates(certificate)
		}
	case plan.SignRequests:
		// Only a host that has answered is signed for, and on the request that it has now.
		held.Request, held.RequestErr = parseIfThere(j.shipped(leaf.Host, leaf.CSR()), pki.ParseRequest)
		held.Record = j.withShippedOrigins(leaf, held.Record)
		if certificate != nil && !j.signedAhead(leaf, held, certificate) {
			held.Chain, held.ChainErr = pki.ParseCertificates(certificate)
			held.Shipped = true
		}
	default:
	}
	if err != nil {
		return fault.Errorf("%s: the certificate that came for %s is unreadable: %w", leaf.Host, leaf.Name(), err).Hint("have it signed again")
	}
	return nil
}

// signedAhead reports whether the directory has a later certificate than its host: one that a renewal, a
// rotation or a play that failed halfway made, and that has yet to be delivered.
func (j *job) signedAhead(leaf *spec.Leaf, held *plan.Held, shipped []byte) bool {
	theirs, err := pki.ParseCertificates(shipped)
	if err != nil || held.Chain == nil || held.Request == nil || !pki.SameKey(held.Request.PublicKey, held.Chain[0].PublicKey) {
		return false
	}
	position := func(cert *x509.Certificate) int {
		return slices.IndexFunc(j.state.Record(leaf.Cert).Issued, func(issue state.Issue) bool { return issue == state.IssueOf(cert) })
	}
	ours := position(held.Chain[0])
	return !held.Chain[0].Equal(theirs[0]) && (ours > position(theirs[0]) && (position(theirs[0]) >= 0 || j.now().After(theirs[0].NotAfter)))
}

// withShippedOrigins prefers a host's own knowledge of its names, so that it and its signer plan alike.
func (j *job) withShippedOrigins(leaf *spec.Leaf, record state.Record) state.Record {
	if origins, sent := j.Incoming[leaf.Host].Origins[leaf.Cert]; sent && j.goal == plan.SignRequests {
		record.Origins = origins
	}
	return record
}

// keepShipped stores a copy of each good certificate that the signer has not seen, so that it can be
// revoked and rotated from there.
func (j *job) keepShipped() {
	for _, step := range j.steps {
		leaf := step.Leaf
		if step.Action != plan.Keep || step.Current == nil || !step.Current.Shipped || step.Key != plan.RemoteKey {
			continue
		}
		record := j.state.Record(leaf.Cert)
		if record.Has(step.Current.Serial) && j.dir.Exists(leaf.Cert) {
			continue
		}
		chain, _ := pki.ParseCertificates(j.shipped(leaf.Host, leaf.Cert, leaf.Name()+kubeconfigExtension))
		record.Profile, record.Host, record.Remote = j.blueprint.Profile, leaf.Host, true
		record.Remember(j.now(), step.Current.Issue)
		j.state.SetRecord(leaf.Cert, &record)
		j.changes = append(j.changes, store.Change{Name: leaf.Cert, Data: pki.EncodeCertificates(chain...)})
		if step.CSR != nil {
			j.changes = append(j.changes, store.Change{Name: leaf.CSR(), Data: pki.EncodeRequest(step.CSR)})
		}
		j.report.file(leaf.Cert, j.dir.Exists(leaf.Cert))
	}
}

// receiveTrust takes the CA file and the revocation list that a signer sent.
func (j *job) receiveTrust(t *trust) error {
	if j.goal != plan.Accept && j.goal != plan.MakeRequests {
		return nil
	}
	for _, host := range slices.Sorted(maps.Keys(j.Incoming)) {
		if data := j.shipped(host, t.CRLFile()); data != nil && (t.CRL == nil || !bytes.Equal(t.CRL.Raw, data)) {
			list, err := x509.ParseRevocationList(data)
			if err != nil {
				return fault.Errorf("the revocation list that came for %s is unreadable: %w", host, err).Hint("check the signer's copy")
			}
			if j.goal == plan.Accept {
				j.changes = append(j.changes, store.Change{Name: t.CRLFile(), Data: data})
				j.report.file(t.CRLFile(), t.CRL != nil)
			}
			t.CRL, t.CRLErr, t.CRLIsPEM = list, nil, false
		}
		data := j.shipped(host, t.Cert)
		if data == nil || j.goal != plan.Accept {
			continue
		}
		sent, err := pki.ParseCertificates(data)
		if err != nil {
			return fault.Errorf("the CA that came for %s is unreadable: %w", host, err).Hint("check the signer's %s", t.Cert)
		}
		if t.Exists() && !authority.Overlap(sent, t.Trusted) {
			return fault.Errorf("the signer's CA is not in %s", j.dir.Path(t.Cert)).
				Hint("sign where this cluster's CA lives; if this host missed a rotation, move its old certificates and CA file away")
		}
		t.rewrite, t.Trusted = t.rewrite || !sameCertificates(sent, t.Trusted), sent
	}
	return nil
}

// guardIncoming stops a signer that lacks the CA of the hosts' certificates.
func (j *job) guardIncoming(t *trust) error {
	if j.Incoming == nil || j.goal != plan.SignRequests {
		return nil
	}
	for _, host := range slices.Sorted(maps.Keys(j.Incoming)) {
		files := j.Incoming[host].Files
		theirs, _ := pki.ParseCertificates(files[t.Cert])
		if authority.Overlap(theirs, t.Trusted) {
			continue
		}
		for _, file := range slices.Sorted(maps.Keys(files)) {
			if chain, _ := pki.ParseCertificates(files[file]); chain != nil && !j.anyTrusts(chain) {
				return fault.Errorf("%s holds %s from the CA %q, which the signer's directory %s lacks", host, file, chain[0].Issuer, j.dir.Root).
					Hint("sign where that CA lives, or copy its certificate and key there; a second CA would split the cluster")
			}
		}
	}
	return nil
}

// requireAllMembers lets a signer start with a new CA only when no member can hold an older one.
func (j *job) requireAllMembers() error {
	if j.Incoming == nil || j.goal != plan.SignRequests {
		return nil
	}
	unheard := slices.DeleteFunc(slices.Clone(j.blueprint.Members), func(host string) bool {
		_, heard := j.Incoming[host]
		return heard
	})
	if len(unheard) > 0 {
		return fault.Errorf("there is no CA in %s, and %s could not be checked for an existing one", j.dir.Root, listSome(unheard)).
			Hint("a CA is made only when every member is reachable and has no certificates")
	}
	return nil
}
