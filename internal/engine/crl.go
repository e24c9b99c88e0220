package engine

import (
	"crypto/x509"
	"fmt"
	"math/big"
	"path/filepath"
	"slices"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/state"
	"github.com/sanmint/sanmint/internal/store"
	"github.com/sanmint/sanmint/pkg/signer"
)

func (j *job) planRevocations() error {
	for _, place := range j.blueprint.Authorities {
		t := j.trust[place]
		if t.CRLErr != nil && j.signs() {
			return t.CRLErr
		}
		if unlisted := j.unlisted(t); len(unlisted) > 0 && j.signs() {
			// A plugin cannot list what the CA before it signed.
			if (t.Signer == nil || (t.IsPlugin && t.rotation != nil)) && len(j.revoking[t]) == 0 {
				j.warn("%s lacks %s; copy it back from any member, or run this with their CA's key", j.dir.Path(t.CRLFile()), count(len(unlisted), "revoked certificate"))
				continue
			}
			j.revoking[t] = append(j.revoking[t], unlisted...)
		}
		if len(j.revoking[t]) == 0 {
			continue
		}
		if err := j.unlock(t); err != nil {
			return err
		}
		if t.Signer == nil {
			return j.noSigner(t, nil)
		}
		j.report.file(place.CRLFile(), t.CRL != nil)
		if j.servesKubernetes(place) {
			j.warn("Kubernetes reads no revocation list: only sanmint ca rotate shuts out a certificate of %s", place.Name)
			continue
		}
		list, _ := filepath.Abs(j.dir.Path(place.CRLFile()))
		j.report.next("copy %s to every member, and run etcd with --client-crl-file and --peer-crl-file set to it, as in --client-crl-file=%s --peer-crl-file=%[2]s. "+
			"Adding the flags takes a restart; later lists count from the next connection", j.dir.Path(place.CRLFile()), list)
	}
	return nil
}

// unlisted returns what the state has as revoked and the CA's list lacks, as after the list was lost.
func (j *job) unlisted(t *trust) []state.Issue {
	if len(j.state.Revoked) == 0 || !t.Stored {
		return nil
	}
	adding := map[state.Issue]bool{}
	for _, issue := range j.revoking[t] {
		adding[issue] = true
	}
	return slices.DeleteFunc(slices.Clone(j.state.Revoked), func(issue state.Issue) bool {
		isOwn := (issue.CA == "" && len(j.trust) == 1) || slices.ContainsFunc(slices.Concat(t.Trusted, t.Chain), issue.IsFrom)
		return !isOwn || adding[issue] || t.planning.IsRevoked(state.Issue{Serial: issue.Serial}) || !j.stillWorks(t, issue)
	})
}

func (j *job) stageRevocations(tx *store.Transaction) error {
	for _, place := range j.blueprint.Authorities {
		t := j.trust[place]
		if len(j.revoking[t]) == 0 {
			continue
		}
		request := j.revocationList(t)
		der, err := t.Signer.Revoke(j.ctx, request)
		if err != nil && t.IsPlugin && t.rotation != nil {
			cause, _ := fault.Split(err)
			return fault.Errorf("%s", cause).Hint("the new CA cannot list the old one's certificates: end the rotation first, with sanmint ca rotate finish")
		} else if err != nil {
			return fmt.Errorf("cannot sign the revocation list: %w", err)
		}
		if err := verifyRevocations(der, request, t.Current()); err != nil {
			return badAnswer(fmt.Errorf("the signer returned a revocation list that %w", err))
		}
		if err := tx.Put(store.Change{Name: place.CRLFile(), Data: der}); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) revocationList(t *trust) signer.RevocationList {
	// etcd ignores nextUpdate, and nothing here would refresh the list in time for a reader that does not.
	list := signer.RevocationList{Number: 1, ThisUpdate: j.now().Add(-pki.Backdate), NextUpdate: j.now().AddDate(0, 0, 1)}
	if end := t.NotAfter(); end.After(list.NextUpdate) {
		list.NextUpdate = end
	}
	if t.CRL != nil && t.CRL.Number != nil {
		list.Number = t.CRL.Number.Int64() + 1
	}
	list.Entries = j.carriedEntries(t)
	for _, issue := range j.revoking[t] {
		if serial, ok := new(big.Int).SetString(issue.Serial, 16); ok {
			list.Entries = append(list.Entries, x509.RevocationListEntry{SerialNumber: serial, RevocationTime: list.ThisUpdate})
		}
	}
	return list
}

// carriedEntries returns the present list's entries that still matter. Those that someone else made stay
// with a local signer; a plugin keeps its own books.
func (j *job) carriedEntries(t *trust) (entries []x509.RevocationListEntry) {
	if t.CRL == nil {
		return nil
	}
	ours := map[string]state.Issue{}
	for _, issue := range j.state.Revoked {
		ours[issue.Serial] = issue
	}
	keepOthers := !t.IsPlugin && slices.ContainsFunc(slices.Concat(t.Trusted, t.Chain), func(ca *x509.Certificate) bool { return signedList(t.CRL, ca) })
	for _, entry := range t.CRL.RevokedCertificateEntries {
		if issue, known := ours[entry.SerialNumber.Text(16)]; (known && j.stillWorks(t, issue)) || (!known && keepOthers) {
			entries = append(entries, x509.RevocationListEntry{SerialNumber: entry.SerialNumber, RevocationTime: entry.RevocationTime})
		}
	}
	return entries
}

func signedList(list *x509.RevocationList, ca *x509.Certificate) bool {
	return list.CheckSignatureFrom(ca) == nil
}

func verifyRevocations(der []byte, request signer.RevocationList, ca *x509.Certificate) error {
	list, err := x509.ParseRevocationList(der)
	if err != nil {
		return fmt.Errorf("is not DER, version 2: %w", err)
	}
	if !signedList(list, ca) {
		return fmt.Errorf("%q did not sign", ca.Subject)
	}
	listed := map[string]bool{}
	for _, entry := range list.RevokedCertificateEntries {
		listed[entry.SerialNumber.String()] = true
	}
	for _, entry := range request.Entries {
		if !listed[entry.SerialNumber.String()] {
			return fmt.Errorf("lacks the serial %x", entry.SerialNumber)
		}
	}
	return nil
}
