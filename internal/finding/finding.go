// Package finding is what check and doctor report.
package finding

import (
	"slices"

	"al.essio.dev/pkg/shellescape"
)

// Severity says whether a finding fails the run.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Finding is one thing that is wrong, with its evidence and its fix.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Subject  string   `json:"subject,omitempty"` // the certificate, file or endpoint concerned
	Message  string   `json:"message"`
	Symptom  string   `json:"symptom,omitempty"` // the error text that the operator will have seen
	Fix      string   `json:"fix"`
}

// HasError reports whether any finding is an error.
func HasError(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == Error })
}

// Command returns a command line that can be pasted into a shell, whatever its words hold.
func Command(words ...string) string { return shellescape.QuoteCommand(words) }
