// Package yamlerror finds the slip behind a YAML syntax error.
package yamlerror

import (
	"bytes"
	"errors"
	"fmt"

	"go.yaml.in/yaml/v4"
)

// QuoteTemplate is the hint for a template that YAML takes for a mapping.
const QuoteTemplate = "put a value that starts with {{ in quotes"

// Problem is where a text stops being YAML, and why.
type Problem struct {
	Line   int    // 0 when the parser does not tell
	Reason string // the parser's, which may quote the text
	Hint   string // may be empty; never quotes the text
}

// Explain describes the error that parsing text gave.
func Explain(err error, text []byte) Problem {
	failure, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return Problem{Reason: err.Error()}
	}
	line, start, reason := failure.Mark.Line, failure.ContextMark.Line, failure.Message
	if failure.Stage == yaml.ReaderStage && line == 0 {
		line = 1 + bytes.Count(text[:min(failure.Mark.Index, len(text))], []byte("\n"))
	}
	if start != 0 && start != line {
		reason += fmt.Sprintf(" (%s from line %d)", failure.ContextMsg, start)
	}
	return Problem{line, reason, hint(text, line, start)}
}

func hint(text []byte, line, start int) string {
	number := 0
	for content := range bytes.Lines(text) {
		number++
		switch {
		case number <= line && bytes.Contains(content, []byte(":\u00a0")):
			return fmt.Sprintf("line %d has a no-break space after its colon: type a plain space there", number)
		case number != line && number != start:
		case bytes.HasPrefix(content, []byte("```")):
			return "remove the Markdown fence"
		case bytes.HasPrefix(bytes.TrimLeft(content, " "), []byte("\t")):
			return "indent with spaces: YAML does not allow tabs there"
		case bytes.Contains(content, []byte(": {{")):
			return QuoteTemplate
		}
	}
	return ""
}
