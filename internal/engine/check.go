package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/sanmint/sanmint/internal/authority"
	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/finding"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/plan"
	"github.com/sanmint/sanmint/internal/spec"
)

// Inspection is the result of Check.
type Inspection struct {
	Findings     []finding.Finding `json:"findings"`
	Certificates []Status          `json:"certificates"`
	Warnings     []string          `json:"warnings"`
}

// Status is one certificate that Check could read.
type Status struct {
	Name     string    `json:"name"`
	Host     string    `json:"host"`
	File     string    `json:"file"`
	Serial   string    `json:"serial"`
	IsCA     bool      `json:"is_ca"`
	NotAfter time.Time `json:"not_after"`
}

// inspector is a job that only looks.
type inspector struct {
	*job
	*Inspection
}

// Check reports what is wrong with a directory and, given an inventory, how it has drifted from that.
func Check(ctx context.Context, request Request) (*Inspection, error) {
	r := newRun(ctx, request)
	r.DryRun = true
	if r.hasInventory() {
		if err := r.loadBlueprint(option.ForCheck); err != nil {
			return nil, err
		}
	}
	result := &Inspection{Findings: []finding.Finding{}, Certificates: []Status{}}
	err := r.transact(func() (stager, error) {
		j, err := r.newJob(plan.Certify)
		if errors.Is(err, fs.ErrPermission) {
			r.warn("%v", err)
		} else if err != nil {
			return nil, err
		}
		j.readOnly = true
		return nil, inspector{j, result}.inspect()
	})
	result.Warnings = r.warnings
	return result, err
}

func (i inspector) inspect() (err error) {
	if i.profile == nil {
		err = i.scan()
	} else {
		i.listing, err = i.dir.List(i.blueprint.Layout.Reaches)
	}
	if err != nil {
		return err
	}
	if err := i.loadTrust(false); fault.IsUsage(err) {
		return err
	} else if err != nil {
		i.addError("ca", "", err)
		return nil
	}
	if i.dir.Interrupted() {
		i.add("interrupted", finding.Error, "", "a run was interrupted before all its files were in place", "run that command again")
	}
	for _, place := range i.blueprint.Authorities {
		i.inspectAuthority(i.trust[place])
	}
	// Nothing follows from the steps, so they need not all be in memory at once.
	for leaves := range slices.Chunk(i.blueprint.Leaves, 4096) {
		steps, errs, err := i.decide(leaves, i.rules())
		if err != nil {
			return err
		}
		for n, step := range steps {
			if errs[n] != nil {
				i.addError(plan.Unreadable, leaves[n].Name(), errs[n])
			}
			if step != nil {
				i.inspectLeaf(step)
			}
		}
	}
	err = i.inspectRest()
	for _, file := range i.miscoded.names() {
		i.add("encoding", finding.Error, file, "etcd cannot read it: a byte-order mark, UTF-16, or a revocation list in PEM", "run sanmint issue or renew, which saves it again")
	}
	return err
}

func (i inspector) add(rule string, severity finding.Severity, subject, message, fix string) {
	i.Findings = append(i.Findings, finding.Finding{Rule: rule, Severity: severity, Subject: subject, Message: message, Fix: fix})
}

func (i inspector) addError(rule, subject string, err error) {
	cause, hint := fault.Split(err)
	i.add(rule, finding.Error, subject, cause, hint)
}

func (i inspector) command(verb string, rest ...string) string {
	words := []string{"sanmint", verb}
	if verb == "issue" {
		words = append(words, i.flags(option.Inventories, option.Limit, option.Facts, option.VaultPasswordFile, option.Profile,
			option.EtcdGroup, option.ClientGroup, option.DiscoverySRV, option.KeyType, option.SAN)...)
	}
	return finding.Command(append(append(words, "-d", i.dir.Root), rest...)...)
}

func (i inspector) inspectExpiry(subject string, notAfter time.Time, severity finding.Severity, fix string) {
	if left := notAfter.Unix() - i.now().Unix(); left < 0 {
		i.add(plan.Expired, severity, subject, "expired on "+pki.Date(notAfter), fix)
	} else if days := int(left / (24 * 60 * 60)); days < i.Options.Number(option.WarnDays) {
		i.add("expiring", severity, subject, fmt.Sprintf("expires on %s, in %s", pki.Date(notAfter), count(days, "day")), fix)
	}
}

func (i inspector) inspectAuthority(t *trust) {
	if !t.Exists() {
		i.add(plan.Missing, finding.Error, t.Cert, "there is no CA file", "copy it back from any member; in an empty directory, sanmint issue makes one")
		return
	}
	rotate := i.rotation(t)
	if err := t.Open(i.ctx, i.dir, &authority.Source{}, false); err != nil && !errors.Is(err, fs.ErrPermission) {
		i.addError(plan.KeyMismatch, t.Key, err)
	}
	for _, cert := range t.Trusted {
		i.Certificates = append(i.Certificates, Status{spec.Stem(t.Cert), "", t.Cert, cert.SerialNumber.Text(16), true, cert.NotAfter})
		severity := finding.Error
		if !slices.ContainsFunc(t.Chain, cert.Equal) && !cert.Equal(t.Current()) {
			severity = finding.Warning
		}
		i.inspectExpiry(t.Cert, cert.NotAfter, severity, rotate)
	}
	if t.Current().KeyUsage == 0 {
		i.add("ca-key-usage", finding.Warning, t.Cert, "the CA has no keyUsage, so strict verifiers such as Python 3.13 refuse it", rotate)
	}
	if i.holdsKey(t.Cert) {
		i.add("key-in-ca-file", finding.Error, t.Cert, "the CA file holds a private key, which stops etcd and goes to every host", "move the key to "+t.Key)
	}
	if t.rotation != nil {
		i.add("rotation", finding.Warning, t.Cert, "a rotation has "+rotationStep(t.rotation)+" and is not finished",
			finding.Command(i.rotateCommand("status", t, false)...))
	}
	if t.CRLErr != nil {
		i.addError("crl", t.CRLFile(), t.CRLErr)
	} else if unlisted := i.unlisted(t); len(unlisted) > 0 {
		i.add("crl", finding.Error, t.CRLFile(), "lacks "+count(len(unlisted), "revoked certificate"), "run sanmint issue or revoke, and copy the list to every member")
	}
	i.inspectMode(t.Key)
}

func (i inspector) inspectMode(key string) {
	if info, err := os.Stat(i.dir.Path(key)); err == nil && info.Mode().Perm()&0o007 != 0 {
		i.add("key-mode", finding.Error, key, fmt.Sprintf("the key is open to others (mode %04o)", info.Mode().Perm()),
			finding.Command("chmod", "o-rwx", "--", i.dir.Path(key)))
	}
}

func (i inspector) rotation(t *trust) string {
	return finding.Command(i.rotateCommand("start", t, len(i.trust) > 1)...)
}

func (i inspector) inspectRest() error {
	if i.profile == nil {
		return nil
	}
	if err := i.planDepartures(); err != nil {
		return err
	}
	for _, d := range i.departed {
		i.add("departed", finding.Warning, d.Name(), "the inventory no longer asks for it", i.command("issue", "--prune-hosts"))
	}
	if err := i.planSharedFiles(); err != nil {
		i.addError(plan.Unreadable, "", err)
	}
	for _, file := range i.report.Files {
		i.add(plan.Drift, finding.Error, file.File, "is missing, or differs from its source", i.command("issue"))
	}
	for _, pair := range i.blueprint.KeyPairs {
		i.inspectMode(pair.Key)
	}
	return nil
}
