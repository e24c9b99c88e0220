package engine

import (
	"cmp"
	"context"
	"crypto"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/plan"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/internal/store"
	"github.com/sanmint/sanmint/pkg/signer"
)

// pluginBatch spreads the cost of a call to a plugin, and keeps each call well inside its deadline.
const pluginBatch = 64

// draft is a step on its way to its files.
type draft struct {
	*plan.Step
	key    crypto.Signer // nil where it is not needed
	keyPEM []byte
	public crypto.PublicKey
}

// stage makes everything that the job planned. CAs come first, so that no leaf is ever in place without its CA.
func (j *job) stage(tx *store.Transaction) error {
	for _, step := range []stager{j.stageAuthorities, j.stageRevocations, j.stageSharedFiles, j.stageLeaves} {
		if err := step(tx); err != nil {
			return err
		}
	}
	defer j.releaseRecords()
	return tx.Put(store.Change{Name: stateFile, Encode: j.state.Encode, Class: store.OwnerOnly})
}

// releaseRecords frees a quarter of a large run's memory, once only a shipment could still need it.
func (j *job) releaseRecords() {
	if !j.Ship {
		j.state.Records = nil
	}
}

func (j *job) stageAuthorities(tx *store.Transaction) error {
	for _, place := range j.blueprint.Authorities {
		t := j.trust[place]
		if record := j.state.Record(t.Cert); t.Key != spec.KeyFor(t.Cert) {
			record.Key = t.Key // for the jobs that have no profile to go by
			j.state.SetRecord(t.Cert, &record)
		}
		var changes []store.Change
		if t.create {
			key, cert, err := j.newCA(pkix.Name{CommonName: t.CommonName}, j.keyTypeOr(t.KeyType), j.caDays(t))
			if err != nil {
				return err
			}
			t.Trusted = []*x509.Certificate{cert}
			t.Use(key, t.Trusted)
			if t.keyPEM, err = pki.EncodeKey(key); err != nil {
				return err
			}
			changes = append(changes, store.Change{Name: t.Key, Data: t.keyPEM, Class: store.OwnerOnly})
		}
		if t.create || t.rewrite {
			for _, file := range append([]string{t.Cert}, t.Mirrors...) {
				changes = append(changes, store.Change{Name: file, Data: pki.EncodeCertificates(t.Trusted...)})
			}
		}
		if err := tx.Put(changes...); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) caDays(t *trust) int {
	days := defaultCADays
	for _, step := range j.stepsOf(t) {
		days = max(days, step.Days)
	}
	return cmp.Or(j.Options.Number(option.CADays), t.Days, days)
}

func (j *job) newCA(subject pkix.Name, keyType pki.KeyType, days int) (crypto.Signer, *x509.Certificate, error) {
	key, err := pki.GenerateKeyContext(j.ctx, keyType)
	if err != nil {
		return nil, nil, err
	}
	cert, err := pki.NewCA(subject, key, j.now(), days)
	return key, cert, err
}

func (j *job) stageLeaves(tx *store.Transaction) error {
	var batches [][]*plan.Step
	total := 0
	for _, place := range j.blueprint.Authorities {
		due := slices.DeleteFunc(slices.Clone(j.steps), func(step *plan.Step) bool { return !step.Changes() || step.Leaf.Authority != place })
		size := 1
		if j.trust[place].IsPlugin {
			size = min(pluginBatch, len(due)/runtime.GOMAXPROCS(0)+1)
		}
		batches, total = slices.AppendSeq(batches, slices.Chunk(due, size)), total+len(due)
	}
	var done atomic.Int64
	return forEach(j.ctx, len(batches), func(ctx context.Context, i int) error {
		err := j.stageBatch(ctx, tx, batches[i])
		if finished := done.Add(int64(len(batches[i]))); j.Progress != nil && err == nil {
			j.Progress(int(finished), total)
		}
		return err
	})
}

// stageBatch takes steps under one CA from their keys to their staged files.
func (j *job) stageBatch(ctx context.Context, tx *store.Transaction, steps []*plan.Step) error {
	t := j.trust[steps[0].Leaf.Authority]
	var unsigned []*draft
	for _, step := range steps {
		d, err := j.newDraft(ctx, step, t)
		switch {
		case err != nil:
		case step.Action == plan.Install || step.Action == plan.Update:
			err = j.stageCertificate(tx, d, step.Arrived, plan.Outcome{})
		case j.goal == plan.MakeRequests:
			err = j.stageRequest(tx, d)
		default:
			unsigned = append(unsigned, d)
		}
		if err != nil {
			return err
		}
	}
	if len(unsigned) == 0 {
		return nil
	}
	return j.signDrafts(ctx, tx, t, unsigned)
}

func (j *job) newDraft(ctx context.Context, step *plan.Step, t *trust) (d *draft, err error) {
	d = &draft{Step: step}
	switch {
	case step.Key == plan.NewKey:
		if d.key, err = pki.GenerateKeyContext(ctx, cmp.Or(step.KeyType, j.defaultKeyType)); err == nil {
			d.keyPEM, err = pki.EncodeKey(d.key)
		}
	case step.Key == plan.PendingKey, step.Key == plan.LiveKey && (j.goal == plan.MakeRequests || t.IsPlugin):
		d.key, d.keyPEM, err = j.readPrivateKey(step)
	default:
		d.public, err = x509.ParsePKIXPublicKey(step.PublicKey)
		return d, err
	}
	if err != nil {
		return nil, err
	}
	d.public = d.key.Public()
	return d, nil
}

func (j *job) signingRequest(d *draft, t *trust) (request signer.Request, clipped bool, err error) {
	request = signer.Request{Name: d.Leaf.Name(), Spec: *d.Spec(d.public), PublicKey: d.PublicKey, CSR: d.CSR}
	request.Spec.NotBefore, request.Spec.NotAfter = pki.Validity(j.now(), d.Days)
	if end := t.NotAfter(); request.Spec.NotAfter.After(end) {
		request.Spec.NotAfter = end
		clipped = pki.Days(request.Spec.NotBefore, end) < d.Days
	}
	if d.Key == plan.NewKey {
		if request.PublicKey, err = x509.MarshalPKIXPublicKey(d.public); err != nil {
			return request, false, err
		}
	}
	switch {
	case !t.IsPlugin || request.CSR != nil:
	case d.key != nil:
		request.CSR, err = request.Spec.CSR(d.key)
	default:
		err = fault.Errorf("%s: a plugin needs a request that equals the plan, and the key is not here to make one", d.Leaf.Name()).
			Hint("run sanmint csr where the key is, with the same inventory and options, and copy %s here", d.Leaf.CSR())
	}
	return request, clipped, err
}

// signDrafts has the drafts signed, and stages each answer once it is verified.
func (j *job) signDrafts(ctx context.Context, tx *store.Transaction, t *trust, drafts []*draft) (err error) {
	requests, outcomes := make([]signer.Request, len(drafts)), make([]plan.Outcome, len(drafts))
	for i, d := range drafts {
		if requests[i], outcomes[i].Clipped, err = j.signingRequest(d, t); err != nil {
			return err
		}
	}
	answers, err := t.Signer.Sign(ctx, requests)
	if err != nil {
		return err
	}
	if len(answers) != len(requests) {
		return badAnswer(fmt.Errorf("the signer returned %d certificates for %d requests", len(answers), len(requests)))
	}
	for i, d := range drafts {
		cert, err := x509.ParseCertificate(answers[i])
		if err != nil {
			return badAnswer(fmt.Errorf("%s: the signer returned no certificate: %w", d.Leaf.Name(), err))
		}
		if outcomes[i].Shorter, err = plan.Verify(cert, t.Current(), &requests[i], !t.IsPlugin, j.now()); err != nil {
			return badAnswer(fmt.Errorf("%s: the signer returned a certificate that %w", d.Leaf.Name(), err))
		}
		if err := j.stageCertificate(tx, d, append([]*x509.Certificate{cert}, t.Intermediates()...), outcomes[i]); err != nil {
			return err
		}
	}
	return nil
}

func badAnswer(err error) error {
	return fault.Errorf("%w", err).Hint("the signer must issue exactly what is asked; check its role and options")
}
