package engine

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/plan"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/internal/state"
	"github.com/sanmint/sanmint/internal/textfile"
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
		named := map[string]bool{}
		for _, entry := range j.report.Certificates {
			named[entry.File] = true
		}
		if others := j.alsoRevoked(named); len(others) > 0 {
			j.warn("these have the same key, and are revoked too: %s", listSome(others))
		}
		if len(j.revoking) > 0 {
			j.report.next("if the host is still wanted, sanmint issue replaces its certificates, on new keys")
		}
		return cmp.Or(faults.Err(), j.planRevocations())
	})
}

func (j *job) revokeArgument(argument string) error {
	picked := j.pick(argument)
	byHost := len(picked) == 0 || namesHost(argument, picked)
	if len(picked) > 1 && (!byHost || slices.ContainsFunc(picked, func(leaf *spec.Leaf) bool { return leaf.Host != "" && leaf.Host != argument })) {
		return ambiguous(argument, picked)
	}
	for _, leaf := range picked {
		if chain, _ := j.readChain(leaf.Cert); chain != nil && !j.anyTrusts(chain) {
			return notOurs(j.dir.Path(leaf.Cert), j.dir.Root)
		}
		if j.revokeFile(j.trust[leaf.Authority], leaf.Cert, byHost); byHost {
			j.revokeWaitingKey(leaf)
		}
	}
	found := len(picked) > 0
	if byHost {
		// A pruned host's files are gone, but its serials are still on record.
		for _, file := range j.state.Files() {
			if !j.isListed(file) && j.state.Record(file).Host == argument {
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
	if chain, _ := j.readChain(file); chain != nil && !j.dir.IsAlias(file) && pki.TrustedIssuer(chain, t.Trusted) != nil {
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

// alsoRevoked returns the certificates, other than the named ones, that are for a key that this job revokes.
func (j *job) alsoRevoked(named map[string]bool) []string {
	keys := map[string]bool{}
	for _, issues := range j.revoking {
		for _, issue := range issues {
			keys[issue.Key] = true
		}
	}
	if len(keys) == 0 {
		return nil
	}
	files := slices.DeleteFunc(slices.Clone(j.listing), func(file string) bool { return named[file] || !j.worthReading(file) })
	_ = forEach(j.ctx, len(files), func(_ context.Context, i int) error { // an interrupted job commits nothing
		if chain, _ := j.readChain(files[i]); chain == nil || !keys[state.IssueOf(chain[0]).Key] {
			files[i] = ""
		}
		return nil
	})
	return slices.DeleteFunc(files, func(file string) bool { return file == "" })
}

// revokeWaitingKey bars a key that has no certificate yet, since it leaks with its host.
func (j *job) revokeWaitingKey(leaf *spec.Leaf) {
	public := j.publicKeyIn(leaf.PendingKey())
	if barred := (state.Issue{Key: pki.KeyIDOf(public)}); public != nil && !slices.Contains(j.state.Revoked, barred) {
		j.state.Revoked, j.stateDiff = append(j.state.Revoked, barred), true
	}
}

// revokeIssues revokes every unexpired serial that was issued for the keys of these issues.
func (j *job) revokeIssues(t *trust, entry Entry, issues []state.Issue) {
	entry.Action, entry.Reasons = plan.Keep, []string{}
	for _, named := range issues {
		for _, issue := range append([]state.Issue{named}, j.issued().byKey[named.Key]...) {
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
