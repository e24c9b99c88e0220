package modules

import (
	"context"
	"fmt"
	"strings"

	"github.com/sanmint/sanmint/internal/doctor"
	"github.com/sanmint/sanmint/internal/finding"
)

func doctorModule() *module {
	return &module{name: "doctor", options: offered(doctor.Options()), run: func(ctx context.Context, t *task) (any, error) {
		report, err := doctor.Run(ctx, t.values, strings.NewReader(""))
		if err != nil {
			return nil, err
		}
		var faults, warnings []string
		for _, found := range report.Findings {
			if line := fmt.Sprintf("%s: %s", found.Rule, found.Message); found.Severity == finding.Error {
				faults = append(faults, line)
			} else {
				warnings = append(warnings, line)
			}
		}
		return struct {
			failure
			Findings []finding.Finding `json:"findings"`
			Checked  []string          `json:"checked"`
			Skipped  []string          `json:"skipped_checks"` // Ansible would take "skipped" for the task's state
			Warnings []string          `json:"warnings,omitempty"`
		}{failure{Failed: len(faults) > 0, Message: strings.Join(faults, "\n")}, report.Findings, report.Checked, report.Skipped, warnings}, nil
	}}
}
