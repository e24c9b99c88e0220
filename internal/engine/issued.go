package engine

import (
	"slices"

	"github.com/sanmint/sanmint/internal/state"
)

// issueIndex is the state's issues, by key. Few jobs need it.
type issueIndex struct {
	byKey map[string][]state.Issue
	// owners holds the file for which a profile had each key certified. Another tool may well give
	// several files one key, so what was merely adopted or renewed does not count.
	owners map[string]string
}

func indexIssues(s *state.State) *issueIndex {
	index := &issueIndex{byKey: map[string][]state.Issue{}, owners: map[string]string{}}
	planned := map[string]int64{}
	for _, file := range s.Files() {
		record := s.Record(file)
		last := slices.IndexFunc(record.Issued, func(issue state.Issue) bool { return issue.Serial == record.Planned })
		for i, issue := range record.Issued {
			index.byKey[issue.Key] = append(index.byKey[issue.Key], issue)
			// After a move, the key has had two files; the later one counts.
			if i <= last && !record.Inherited && issue.Expires > planned[issue.Key] {
				index.owners[issue.Key], planned[issue.Key] = file, issue.Expires
			}
		}
	}
	return index
}
