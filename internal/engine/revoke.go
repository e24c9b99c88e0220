package engine

import (
	"cmp"
	"context"
	"crypto/x509"
	"fmt"
	"maps"
	"math/big"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/plan"
	"github.com/sanmint/sanmint/internal/state"
	"github.com/sanmint/sanmint/internal/store"
	"github.com/sanmint/sanmint/internal/textfile"
	"github.com/sanmint/sanmint/pkg/signer"
)

// Revoke adds the certificates of the hosts or files in the arguments to their CA's revocation list.
func Revoke(ctx context.Context, request Request) (*Report, error) {
	r := newRun(ctx, request)
	if len(r.Args) == 0 {
		return nil, fault.Usagef("nothing was named to revoke").Hint("give a host or a certificate file, as in: sanmint revoke -d pki worker1")
	}
	return r.perform(plan.Renew, func(j *job) error {
		if err := j.scan(); err != nil {
			return err
		}
		if err := j.loadTrust(true); err != nil {
			return err
		}
		var faults fault.List
		for _, argument := range j.Args {
			faults.Add(j.revokeArgument(argument))
		}
		if len(j.revoking) > 0 {
			j.report.next("if the host is still wanted, sanmint issue replaces its certificates, on new keys")
		}
		return cmp.Or(faults.Err(), j.planRevocations())
	})
}

func (j *job) revokeArgument(argument string) error {
	picked := j.pick(argument)
	byHost := len(picked) == 0 || picked[0].Host == argument
	if !byHost && len(picked) > 1 {
		return ambiguous(argument, picked)
	}
	for _, leaf := range picked {
		if chain, _ := j.readChain(leaf.Cert); chain != nil && !j.anyTrusts(chain) {
			return notOurs(j.dir.Path(leaf.Cert), j.dir.Root)
		}
		j.revokeFile(j.trust[leaf.Authority], leaf.Cert, byHost)
	}
	found := len(picked) > 0
	if byHost {
		// A pruned host's files are gone, but its serials are still on record.
		for _, file := range slices.Sorted(maps.Keys(j.state.Records)) {
			if _, present := slices.BinarySearch(j.sortedListing(), file); !present && j.state.Record(file).Host == argument {
				j.revokeFile(j.trustOfPruned(file), file, true)
				found = true
			}
		}
	}
	if found {
		return nil
	}
	data, err := textfile.ReadFileBytes(argument, pki.MaxFileSize)
	if err != nil {
		return j.noSuchCertificate(argument)
	}
	chain, err := pki.ParseCertificates(data)
	if err != nil {
		return fault.Errorf("%s: %w", argument, err).Hint("give the certificate, not its key")
	}
	for _, place := range j.blueprint.Authorities {
		if t := j.trust[place]; !chain[0].IsCA && pki.TrustedIssuer(chain, t.Trusted) != nil {
			j.revokeIssues(t, Entry{Name: argument, File: argument}, []state.Issue{state.IssueOf(chain[0])})
			return nil
		}
	}
	return notOurs(argument, j.dir.Root)
}

func notOurs(file, dir string) error {
	return fault.Errorf("%s is not a leaf that a CA in %s signed", file, dir).Hint("revoke it where its CA lives; a CA itself is replaced with sanmint ca rotate")
}

func (j *job) trustOfPruned(file string) *trust {
	if pattern, _, known := j.knownLayout().Match(file); known && pattern.Kind != nil {
		if t := j.trustAt(pattern.Kind.Authority.Cert); t != nil {
			return t
		}
	}
	return j.trust[j.blueprint.Authorities[0]]
}

// revokeFile revokes a file's key and, with earlier, every key that the file has had.
func (j *job) revokeFile(t *trust, file string, earlier bool) {
	var issues []state.Issue
	if chain, _ := j.readChain(file); chain != nil && pki.TrustedIssuer(chain, t.Trusted) != nil {
		issues = append(issues, state.IssueOf(chain[0]))
	}
	if earlier || issues == nil {
		issues = append(issues, j.state.Record(file).Issued...)
	}
	host := j.hostOf(file)
	j.revokeIssues(t, Entry{Name: strings.TrimSuffix(file, path.Ext(file)), Host: host, File: file}, issues)
	// kubespray's script, whose CA has no keyUsage, gives every member the CA's key.
	gotKey := t.Exists() && t.Current().KeyUsage == 0 && strings.HasPrefix(file, "member-")
	if gotKey || slices.ContainsFunc(t.Mirrors, func(mirror string) bool {
		return host != "" && j.hostOf(mirror) == host && j.dir.Exists(j.keyOf(mirror))
	}) {
		warning := fmt.Sprintf("%s has held the key of %s, and can sign new certificates with it: only sanmint ca rotate shuts it out", host, t.Cert)
		if !slices.Contains(j.warnings, warning) {
			j.warn("%s", warning)
		}
	}
}

// revokeIssues revokes every unexpired serial that was issued for the keys of these issues.
func (j *job) revokeIssues(t *trust, entry Entry, issues []state.Issue) {
	if j.issuesByKey == nil {
		j.issuesByKey = map[string][]state.Issue{}
		for file := range j.state.Records {
			for _, issue := range j.state.Record(file).Issued {
				j.issuesByKey[issue.Key] = append(j.issuesByKey[issue.Key], issue)
			}
		}
	}
	entry.Action, entry.Reasons = plan.Keep, []string{}
	for _, named := range issues {
		for _, issue := range append([]state.Issue{named}, j.issuesByKey[named.Key]...) {
			if !slices.Contains(j.state.Revoked, issue) {
				j.state.Revoked, j.stateDiff, entry.Action = append(j.state.Revoked, issue), true, Revoked
			}
			listed := t.planning.IsRevoked(state.Issue{Serial: issue.Serial}) || slices.Contains(j.revoking[t], issue)
			if !listed && j.stillWorks(t, issue) {
				j.revoking[t], entry.Action = append(j.revoking[t], issue), Revoked
				entry.Reasons = append(entry.Reasons, "serial "+issue.Serial)
			}
		}
	}
	j.report.Certificates = append(j.report.Certificates, entry)
}

// stillWorks reports whether a certificate needs listing: it has not expired, nor has its CA been rotated out.
func (j *job) stillWorks(t *trust, issue state.Issue) bool {
	// Where the issuer cannot be told, a local signer lists the serial: one too many does no harm.
	inDoubt := !t.IsPlugin && (issue.CA == "" || len(t.Intermediates()) > 0)
	return issue.Expires >= j.now().Unix() && (inDoubt || slices.ContainsFunc(slices.Concat(t.Trusted, t.Chain), issue.IsFrom))
}

func (j *job) planRevocations() error {
	for _, place := range j.blueprint.Authorities {
		t := j.trust[place]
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
		list, _ := filepath.Abs(j.dir.Path(place.CRLFile()))
		j.report.next("copy %s to every member, and run etcd with --client-crl-file and --peer-crl-file set to it, as in --client-crl-file=%s --peer-crl-file=%[2]s. "+
			"Adding the flags takes a restart; later lists count from the next connection", j.dir.Path(place.CRLFile()), list)
		if place.Name != etcdAuthority && len(j.trust) > 1 {
			j.warn("Kubernetes reads no revocation list: only sanmint ca rotate shuts out a certificate of %s", place.Name)
		}
	}
	return nil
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
