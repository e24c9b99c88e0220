package modules

import (
	"context"
	"fmt"
	"strings"

	"github.com/sanmint/sanmint/internal/engine"
	"github.com/sanmint/sanmint/internal/plan"
)

// difference is one entry of what --diff shows: a comparison, or prepared text.
type difference struct {
	BeforeHeader string  `json:"before_header,omitempty"`
	AfterHeader  string  `json:"after_header,omitempty"`
	Before       *string `json:"before,omitempty"`
	After        *string `json:"after,omitempty"`
	Prepared     string  `json:"prepared,omitempty"`
}

func compare(beforeHeader, afterHeader, before, after string) difference {
	return difference{BeforeHeader: beforeHeader, AfterHeader: afterHeader, Before: &before, After: &after}
}

func note(line string) difference { return difference{Prepared: line + "\n"} }

// reported is the result of a module that changes certificates.
type reported struct {
	*engine.Report
	Diff []difference `json:"diff,omitempty"`
}

type job func(context.Context, engine.Request) (*engine.Report, error)

// report runs one of the engine's jobs.
func (t *task) report(ctx context.Context, run job, args ...string) (any, error) {
	request := t.request()
	request.Args = args
	report, err := run(ctx, request)
	if err != nil {
		return nil, err
	}
	result := reported{Report: report}
	if t.Diff {
		result.Diff = differences(report)
	}
	return result, nil
}

func differences(report *engine.Report) (all []difference) {
	for _, ca := range report.Authorities {
		if ca.Action != plan.Keep {
			all = append(all, note(strings.TrimSpace(fmt.Sprintf("%s: %s %s", ca.File, ca.Action, ca.Fingerprint))))
		}
	}
	for _, entry := range report.Certificates {
		summary := strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", entry.File, entry.Action, strings.Join(entry.Reasons, "; ")), ": ")
		switch {
		case entry.Action == plan.Keep || entry.Action == plan.Skip || entry.Action == engine.Departed:
		case len(entry.Gained)+len(entry.Lost) > 0:
			all = append(all, compare(entry.File, summary, lines(entry.Lost), lines(entry.Gained)))
		default:
			all = append(all, note(summary))
		}
	}
	for _, file := range report.Files {
		all = append(all, note(fmt.Sprintf("%s: %s", file.File, file.Action)))
	}
	return all
}

func lines(texts []string) string {
	if len(texts) == 0 {
		return ""
	}
	return strings.Join(texts, "\n") + "\n"
}

// touched is the result of a module that only puts files in place.
type touched struct {
	Changed bool         `json:"changed"`
	Files   []string     `json:"files"`
	Diff    []difference `json:"diff,omitempty"`
}

func (t *task) touched(files []string) touched {
	result := touched{Changed: len(files) > 0, Files: append([]string{}, files...)}
	if t.Diff && result.Changed {
		result.Diff = []difference{{Prepared: lines(files)}}
	}
	return result
}
