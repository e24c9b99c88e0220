package engine

import "github.com/sanmint/sanmint/internal/state"

// issueIndex is the state's issues, the other way round. Few jobs need it.
type issueIndex struct {
	byKey map[string][]state.Issue
	files map[string]string // by serial
}

func indexIssues(s *state.State) *issueIndex {
	index := &issueIndex{byKey: map[string][]state.Issue{}, files: map[string]string{}}
	for file := range s.Records {
		for _, issue := range s.Record(file).Issued {
			index.byKey[issue.Key], index.files[issue.Serial] = append(index.byKey[issue.Key], issue), file
		}
	}
	return index
}
