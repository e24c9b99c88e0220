package engine

import (
	"crypto/x509"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/plan"
	"github.com/sanmint/sanmint/pkg/sans"
)

// The actions that a report has besides the planner's.
const (
	Departed plan.Action = "departed"
	Pruned   plan.Action = "prune"
	Revoked  plan.Action = "revoke"
)

// Report says what a job did or, in a dry run, would do.
type Report struct {
	Changed        bool                `json:"changed"`
	Certificates   []Entry             `json:"certificates"`
	Authorities    []AuthorityEntry    `json:"authorities"`
	Files          []FileEntry         `json:"files"` // those that belong to no one certificate
	EarliestExpiry *Expiry             `json:"earliest_expiry,omitempty"`
	NextSteps      []string            `json:"next_steps"`
	Warnings       []string            `json:"warnings"`
	Outgoing       map[string]Shipment `json:"outgoing,omitempty"`
}

// Entry is one certificate, or for the csr job one request.
type Entry struct {
	Name     string      `json:"name"`
	Host     string      `json:"host"`
	Action   plan.Action `json:"action"`
	Reasons  []string    `json:"reasons"`
	File     string      `json:"file"` // inside the directory
	NewKey   bool        `json:"new_key,omitempty"`
	NotAfter time.Time   `json:"not_after,omitzero"`
	Gained   []string    `json:"gained,omitempty"`
	Lost     []string    `json:"lost,omitempty"`
	Kept     []string    `json:"kept,omitempty"` // names and usages that this run does not give
}

// AuthorityEntry is one trusted CA. One that a dry run would make has no fingerprint.
type AuthorityEntry struct {
	Name        string      `json:"name"`
	File        string      `json:"file"`
	Action      plan.Action `json:"action"`
	Subject     string      `json:"subject,omitempty"`
	Fingerprint string      `json:"fingerprint,omitempty"`
	NotAfter    time.Time   `json:"not_after,omitzero"`
	Rotation    string      `json:"rotation,omitempty"` // started or switched
}

// FileEntry is one other file that changes.
type FileEntry struct {
	File   string      `json:"file"`
	Action plan.Action `json:"action"`
}

// Expiry is when a certificate ends.
type Expiry struct {
	Name     string    `json:"name"`
	NotAfter time.Time `json:"not_after"`
}

func newReport() *Report {
	return &Report{Certificates: []Entry{}, Authorities: []AuthorityEntry{}, Files: []FileEntry{}, NextSteps: []string{}}
}

func (r *Report) file(name string, existed bool) {
	action := plan.Create
	if existed {
		action = plan.Update
	}
	r.Files = append(r.Files, FileEntry{name, action})
}

func (r *Report) next(format string, args ...any) {
	r.NextSteps = append(r.NextSteps, fmt.Sprintf(format, args...))
}

func (r *Report) noteExpiry(name string, notAfter time.Time) {
	if !notAfter.IsZero() && (r.EarliestExpiry == nil || notAfter.Before(r.EarliestExpiry.NotAfter)) {
		r.EarliestExpiry = &Expiry{name, notAfter}
	}
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

func (j *job) finishReport() (*Report, error) {
	j.releaseRecords()
	report := j.report
	report.Changed = j.hasWork()
	report.Certificates = slices.Grow(report.Certificates, len(j.steps))
	for _, step := range j.steps {
		entry := j.entryFor(step)
		report.Certificates = append(report.Certificates, entry)
		report.noteExpiry(entry.Name, entry.NotAfter)
	}
	for _, d := range j.departed {
		entry := Entry{Name: d.Name(), Host: d.Host, File: d.Cert, Action: Departed, Reasons: []string{"the inventory no longer asks for it"}}
		if d.pruned {
			entry.Action, entry.Reasons = Pruned, []string{"to " + j.dir.Path(j.archive)}
		}
		report.Certificates = append(report.Certificates, entry)
	}
	j.reportAuthorities()
	j.advise()
	if err := j.conform(); err != nil {
		return nil, err
	}
	if j.Ship {
		report.Outgoing = j.outgoing()
	}
	report.Warnings = j.warnings
	return report, nil
}

func (j *job) entryFor(step *plan.Step) Entry {
	leaf := step.Leaf
	entry := Entry{Name: leaf.Name(), Host: leaf.Host, File: leaf.Cert, Action: step.Action, Reasons: []string{}}
	for _, reason := range step.Reasons {
		entry.Reasons = append(entry.Reasons, reason.Text)
	}
	if j.goal == plan.MakeRequests {
		entry.File = leaf.CSR()
	}
	if step.Changes() {
		entry.NewKey = step.Key == plan.NewKey || (step.Key == plan.PendingKey && j.goal != plan.MakeRequests)
		entry.Gained, entry.Lost = sans.Strings(step.Gained), sans.Strings(step.Lost)
		if (step.Current == nil || !step.Current.Own) && j.Detailed {
			entry.Gained = sans.Strings(step.Names())
		}
	}
	if !leaf.AsFound {
		entry.Kept = step.Surplus()
	}
	switch made := step.Outcome; {
	case made.NotAfter != 0:
		entry.NotAfter = time.Unix(made.NotAfter, 0).UTC()
	case step.Current != nil && (!step.Signs() || j.goal == plan.MakeRequests):
		entry.NotAfter = time.Unix(step.Current.Ends, 0).UTC()
	case step.Signs() && j.goal != plan.MakeRequests:
		_, entry.NotAfter = pki.Validity(j.now(), step.Days)
		if end := j.trust[leaf.Authority].NotAfter(); !end.IsZero() && end.Before(entry.NotAfter) {
			entry.NotAfter = end
		}
	}
	return entry
}

func (j *job) reportAuthorities() {
	for _, place := range j.blueprint.Authorities {
		t := j.trust[place]
		entry := AuthorityEntry{Name: t.Name, File: t.Cert, Action: plan.Create}
		if rotation := j.state.Rotations[t.Cert]; rotation != nil {
			entry.Rotation = rotationStep(rotation)
		}
		if t.create && !t.Exists() {
			j.report.Authorities = append(j.report.Authorities, entry)
		}
		// A change of the file is shown on the CA that it gains, or else on its first.
		shown := max(0, slices.IndexFunc(t.Trusted, func(cert *x509.Certificate) bool { return !slices.ContainsFunc(t.before, cert.Equal) }))
		for i, cert := range t.Trusted {
			switch {
			case t.create || (t.rewrite && !t.Stored):
			case t.rewrite && i == shown:
				entry.Action = plan.Update
			default:
				entry.Action = plan.Keep
			}
			entry.Subject, entry.Fingerprint, entry.NotAfter = cert.Subject.String(), pki.Fingerprint(cert), cert.NotAfter
			j.report.Authorities = append(j.report.Authorities, entry)
		}
		if t.Exists() && j.report.EarliestExpiry != nil {
			j.report.noteExpiry(t.Cert, t.Current().NotAfter)
		}
	}
}

// listSome joins the first few items, and counts the rest.
func listSome(items []string) string {
	const most = 5
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return strings.Join(items[:most], ", ") + " and " + count(len(items)-most, "other")
}
