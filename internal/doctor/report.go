package doctor

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/sanmint/sanmint/internal/finding"
)

// Report is the outcome of a run. Its texts hold no control characters, except the line ends in a fix.
type Report struct {
	Findings []finding.Finding `json:"findings"` // errors first
	Checked  []string          `json:"checked"`  // what was examined
	Skipped  []string          `json:"skipped"`  // what could not be, and why
}

// diagnosis is a finding in the making.
type diagnosis struct {
	rule    string
	warning bool
	subject string
	message string
	symptom string
	fix     fix
}

// report keeps a finding, unless the same fix for the same thing has been given: one file often serves
// in several roles.
func (e *exam) report(d diagnosis) {
	f := finding.Finding{
		Rule: d.rule, Severity: finding.Error, Subject: printable(d.subject),
		Message: printable(d.message), Symptom: printable(d.symptom), Fix: d.fix.String(),
	}
	if d.warning {
		f.Severity = finding.Warning
	}
	same := func(old finding.Finding) bool {
		return old.Rule == f.Rule && old.Subject == f.Subject && old.Fix == f.Fix
	}
	if i := slices.IndexFunc(e.Findings, same); i < 0 {
		e.Findings = append(e.Findings, f)
	} else if e.Findings[i].Severity == finding.Warning && !d.warning {
		e.Findings[i] = f
	}
}

func (e *exam) found(rule string) bool {
	return slices.ContainsFunc(e.Findings, func(f finding.Finding) bool { return f.Rule == rule })
}

func (e *exam) hasFinding(p *pair) bool {
	return p != nil && slices.ContainsFunc(e.Findings, func(f finding.Finding) bool {
		return f.Severity == finding.Error && f.Subject == printable(p.path)
	})
}

func (e *exam) checked(format string, args ...any) {
	e.Checked = appendOnce(e.Checked, format, args...)
}

func (e *exam) skipped(format string, args ...any) {
	e.Skipped = appendOnce(e.Skipped, format, args...)
}

func appendOnce(lines []string, format string, args ...any) []string {
	if line := printable(fmt.Sprintf(format, args...)); !slices.Contains(lines, line) {
		return append(lines, line)
	}
	return lines
}

// printable escapes control characters. Certificates, logs and servers are other people's text, which
// must neither steer a terminal nor break out of a comment in a fix.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}
