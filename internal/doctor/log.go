package doctor

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/textfile"
)

const (
	// maxLogLine is far above etcd's longest lines. What is longer is read in pieces.
	maxLogLine = 1 << 20
	// sniffLength holds the header of any archive.
	sniffLength = 64
)

// sighting is where a cause shows in a log.
type sighting struct {
	cause *cause
	line  int // the last one
	count int
	text  string // the rest of that line
}

func (e *exam) checkLog(ctx context.Context, path string, stdin io.Reader) error {
	source := stdin
	if path == "-" && stdin != nil {
		path = "standard input"
	} else {
		file, err := os.Open(path)
		if err != nil {
			return fmt.Errorf("cannot read the log: %w", err)
		}
		defer file.Close()
		defer context.AfterFunc(ctx, func() { _ = file.Close() })() // ends the wait on a pipe
		source = file
	}
	log := bufio.NewReader(textfile.NewReader(source))
	if start, _ := log.Peek(sniffLength); isBinary(start) { // a failure comes again below
		return fault.Errorf("%s is compressed, a binary journal, or no text at all", path).Hint("pipe it through zcat or journalctl --file into --log -")
	}
	var scan logScan
	if err := scan.read(ctx, log); err != nil {
		return fmt.Errorf("cannot read the log: %w", err)
	}
	if !scan.hasText {
		return fault.Errorf("%s is empty, or holds only journalctl's own notes", path).
			Hint("etcd logs to standard error, so a pipe from it needs 2>&1; journalctl needs root, and the unit's name")
	}
	e.checked("the log in %s", path)
	e.explain(path, scan.sightings())
	return nil
}

// isBinary passes over leading NULs, which logrotate's copytruncate leaves in a log.
func isBinary(start []byte) bool {
	start = bytes.TrimLeft(start, "\x00")
	return bytes.IndexByte(start, 0) >= 0 || bytes.HasPrefix(start, []byte("BZh9")) // bzip2's header alone has none
}

// explain reports each cause once, and not where the settings have told more about it. The texts that
// only say that something failed are explained when nothing else is.
func (e *exam) explain(path string, sightings []sighting) {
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
				rule: s.cause.rule, warning: s.cause.warning, subject: fmt.Sprintf("%s:%d", path, s.line), message: message, symptom: excerpt(errorText(s.text)),
				fix: fix{}.note("%s", s.cause.advice).note("on the member concerned, this gives the file and the exact command; if etcd is not running, use --config").line(examineProcess),
			})
		}
	}
}

// logScan is what a log has shown so far. etcd 3.4 logs a refused peer and a refused gateway in the same
// words, and only the whole log tells which it was, so both readings are kept.
type logScan struct {
	usual, peersOnly        []sighting
	peersFail, gatewayFails bool
	hasText                 bool
}

func (s *logScan) read(ctx context.Context, log io.Reader) error {
	lines := bufio.NewScanner(log)
	lines.Buffer(make([]byte, maxLogLine), maxLogLine)
	lines.Split(splitLogLines)
	for number := 1; lines.Scan() && ctx.Err() == nil; number++ {
		s.add(number, strings.ReplaceAll(lines.Text(), "\u00a0", " ")) // as chats and tickets paste it
	}
	return cmp.Or(ctx.Err(), lines.Err())
}

// splitLogLines ends a line at LF, CRLF or CR, and at the end of a full buffer.
func splitLogLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	for i, c := range data[:max(0, len(data)-1)] {
		if c == '\n' || (c == '\r' && data[i+1] != '\n') {
			return i + 1, data[:i], nil
		}
	}
	return bufio.ScanLines(data, atEOF || len(data) == maxLogLine)
}

func (s *logScan) add(number int, text string) {
	line := logLine{text: text}
	s.hasText = s.hasText || (strings.TrimSpace(text) != "" && !strings.HasPrefix(text, "-- ")) // as in journalctl's "-- No entries --"
	s.peersFail = s.peersFail || line.has("health check for peer", "prober detected unhealthy")
	s.gatewayFails = s.gatewayFails || line.has("addrConn.createTransport")
	if c, start := recognise(line); c != nil {
		s.usual = note(s.usual, sighting{cause: c, line: number, text: text[start:]})
		line.peersOnly = true
		if c, start = recognise(line); c != nil {
			s.peersOnly = note(s.peersOnly, sighting{cause: c, line: number, text: text[start:]})
		}
	}
}

// note keeps the last line of each rule, in the order of their first.
func note(sightings []sighting, latest sighting) []sighting {
	i := slices.IndexFunc(sightings, func(s sighting) bool { return s.cause.rule == latest.cause.rule })
	if i < 0 {
		i, sightings = len(sightings), append(sightings, sighting{})
	}
	latest.count = sightings[i].count + 1
	sightings[i] = latest
	return sightings
}

func (s *logScan) sightings() []sighting {
	if s.peersFail && !s.gatewayFails {
		return s.peersOnly
	}
	return s.usual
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
