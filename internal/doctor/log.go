package doctor

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/textfile"
)

const maxLogSize = 256 << 20

// sighting is where a cause shows in a log.
type sighting struct {
	cause   *cause
	line    int // the last one
	count   int
	excerpt string
}

func (e *exam) checkLogs(paths []string, stdin io.Reader) error {
	for _, path := range paths {
		var data []byte
		var err error
		if path == "-" && stdin != nil {
			path = "standard input"
			data, err = textfile.ReadBytes(stdin, path, maxLogSize)
		} else {
			data, err = textfile.ReadFileBytes(path, maxLogSize)
		}
		if err == nil {
			data, err = textfile.Decode(data)
		}
		if err != nil {
			return fmt.Errorf("cannot read the log: %w", err)
		}
		if bytes.HasPrefix(data, []byte("\x1f\x8b")) || bytes.HasPrefix(data, []byte("LPKSHHRH")) {
			return fault.Errorf("%s is compressed, or a binary journal", path).Hint("pipe it through zcat or journalctl --file into --log -")
		}
		if len(bytes.TrimSpace(data)) == 0 {
			return fault.Errorf("%s is empty", path).Hint("etcd logs to standard error, so a pipe from it needs 2>&1")
		}
		e.checked("the log in %s", path)
		e.explain(path, scanLog(string(data)))
	}
	return nil
}

// explain reports each cause once, and not where the settings have told more about it. The texts that
// only say that something failed are explained when nothing else is.
func (e *exam) explain(path string, sightings []*sighting) {
	for _, vague := range []bool{false, true} {
		if vague && len(e.Findings) > 0 {
			return
		}
		for _, s := range sightings {
			if s.cause.vague != vague || e.found(s.cause.rule) {
				continue
			}
			message := s.cause.meaning
			if s.count > 1 {
				message += fmt.Sprintf(" (last of %d lines)", s.count)
			}
			e.report(diagnosis{
				rule: s.cause.rule, warning: s.cause.warning, subject: fmt.Sprintf("%s:%d", path, s.line), message: message, symptom: s.excerpt,
				fix: fix{}.note("%s", s.cause.advice).note("on the member concerned, this gives the file and the exact command; if etcd is not running, use --config").line(examineProcess),
			})
		}
	}
}

// scanLog returns the causes in the order of their first lines.
func scanLog(log string) []*sighting {
	// etcd 3.4 logs a refused peer and a refused gateway in the same words.
	peersOnly := strings.Contains(log, "health check for peer") || strings.Contains(log, "prober detected unhealthy")
	peersOnly = peersOnly && !strings.Contains(log, "addrConn.createTransport")
	var sightings []*sighting
	number := 0
	for line := range strings.Lines(log) {
		number++
		c, start := recognise(logLine{line, peersOnly})
		if c == nil {
			continue
		}
		i := slices.IndexFunc(sightings, func(s *sighting) bool { return s.cause.rule == c.rule })
		if i < 0 {
			i, sightings = len(sightings), append(sightings, &sighting{})
		}
		*sightings[i] = sighting{c, number, sightings[i].count + 1, line[start:]}
	}
	for _, s := range sightings {
		s.excerpt = excerpt(errorText(s.excerpt))
	}
	return sightings
}

// recognise returns the first cause that fits a line, and where its text starts.
func recognise(line logLine) (*cause, int) {
	for i := range causes {
		c := &causes[i]
		for _, text := range c.texts {
			if start := strings.Index(line.text, text); start >= 0 && (c.when == nil || c.when(line)) {
				return c, start
			}
		}
	}
	return nil, 0
}

// errorText cuts the rest of a log line off an error, which stands in quotes in JSON and in plain logs.
func errorText(text string) string {
	for _, end := range []string{`","`, `"}`, `", `, `". `} {
		for i := 0; ; {
			next := strings.Index(text[i:], end)
			if next < 0 {
				break
			}
			if i += next + 1; i < 2 || text[i-2] != '\\' {
				text = text[:i-1]
				break
			}
		}
	}
	return strings.TrimSpace(strings.ReplaceAll(text, `\"`, `"`))
}

func excerpt(text string) string {
	const most = 300
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "…"
	}
	return text
}
