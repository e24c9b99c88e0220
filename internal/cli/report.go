package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/engine"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/plan"
)

// wording is how one action is shown: its mark, and its count's label before and after the fact.
type wording struct {
	action       plan.Action
	mark         string
	future, past string
}

func wordings() []wording {
	return []wording{
		{plan.Create, "+", "to create", "created"},
		{plan.Reissue, "~", "to reissue", "reissued"},
		{plan.Install, "~", "to install", "installed"},
		{plan.Update, "~", "to update", "updated"},
		{engine.Revoked, "-", "to revoke", "revoked"},
		{engine.Pruned, "-", "to prune", "pruned"},
		{engine.Departed, "?", "departed", "departed"},
		{plan.Skip, "!", "skipped", "skipped"},
		{plan.Keep, "", "unchanged", "unchanged"},
	}
}

// printReport lists what changed and why, or with dryRun what would.
func (c *console) printReport(report *engine.Report, dryRun bool) error {
	c.endProgress()
	c.writing = false
	c.warn(report.Warnings...)
	if c.json {
		return c.printJSON(report)
	}
	c.table(reportRows(report))
	if len(report.Certificates) > 0 || len(report.NextSteps) == 0 {
		c.line("%s", summary(report, dryRun))
	}
	if expiry := report.EarliestExpiry; expiry != nil {
		c.line("earliest expiry: %s (%s)", pki.Date(expiry.NotAfter), oneLine(expiry.Name))
	}
	for _, step := range report.NextSteps {
		c.line("next: %s", step)
	}
	return nil
}

func reportRows(report *engine.Report) (rows [][]string) {
	marks := map[plan.Action]string{}
	for _, w := range wordings() {
		marks[w.action] = w.mark
	}
	add := func(action plan.Action, name, detail string) {
		if action != plan.Keep {
			rows = append(rows, []string{cmp.Or(marks[action], "~") + " " + name + " ", string(action) + detail})
		}
	}
	for _, ca := range report.Authorities {
		detail := ""
		if ca.Fingerprint != "" {
			detail = fmt.Sprintf(": %s, expires %s, %s", ca.Subject, pki.Date(ca.NotAfter), ca.Fingerprint)
		}
		add(ca.Action, ca.File, detail)
	}
	for _, entry := range report.Certificates {
		name, detail := entry.Name, ""
		if len(entry.Reasons) > 0 {
			detail = ": " + strings.Join(entry.Reasons, "; ")
		}
		if strings.HasSuffix(entry.File, ".csr") {
			name = entry.File
		} else if !entry.NotAfter.IsZero() && slices.Contains([]plan.Action{plan.Create, plan.Reissue, plan.Install}, entry.Action) {
			detail += "; expires " + pki.Date(entry.NotAfter)
		}
		add(entry.Action, name, detail)
	}
	for _, file := range report.Files {
		add(file.Action, file.File, "")
	}
	return rows
}

func summary(report *engine.Report, dryRun bool) string {
	counts := map[plan.Action]int{}
	for _, entry := range report.Certificates {
		counts[entry.Action]++
	}
	var parts []string
	for _, w := range wordings() {
		label := w.past
		if dryRun {
			label = w.future
		}
		if counts[w.action] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[w.action], label))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "no certificates")
}
