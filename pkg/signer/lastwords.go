package signer

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"sync"
	"unicode"
)

const (
	keptLines     = 8
	maxLineLength = 64 << 10 // while a line is being read
	shownLength   = 400
	// Hiding a shorter value would garble the text and so give the value away.
	minSecretLength = 4
)

// lastWords keeps the end of a plugin's standard error.
type lastWords struct {
	mutex    sync.Mutex
	lines    []string
	partial  []byte
	panicked bool // the stack trace that follows would push out the cause
}

func (w *lastWords) Write(data []byte) (int, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for piece := range bytes.Lines(data) {
		if len(w.partial) < maxLineLength {
			w.partial = append(w.partial, piece...)
		}
		if !bytes.HasSuffix(piece, []byte("\n")) {
			break
		}
		if line := strings.TrimSpace(string(w.partial)); line != "" && !w.panicked {
			w.lines = append(w.lines[max(0, len(w.lines)+1-keptLines):], line)
			w.panicked = strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ")
		}
		w.partial = nil
	}
	return len(data), nil
}

// String returns the lines as they follow a cause in a message.
func (w *lastWords) String() string {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if len(w.lines) == 0 {
		return ""
	}
	var text strings.Builder
	text.WriteString("; it last said:")
	for _, line := range w.lines {
		shown := []rune(printable(withoutSecrets(line)))
		if len(shown) > shownLength {
			shown = append(shown[:shownLength], '…')
		}
		text.WriteString("\n  | " + string(shown))
	}
	return text.String()
}

// withoutSecrets hides the values of variables such as VAULT_TOKEN, which a plugin inherits and may dump.
func withoutSecrets(text string) string {
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		last := strings.ToUpper(name[strings.LastIndexByte(name, '_')+1:])
		if len(value) >= minSecretLength && slices.Contains([]string{"TOKEN", "PIN", "SECRET", "PASSWORD", "PASSPHRASE"}, last) {
			text = strings.ReplaceAll(text, value, "$"+name)
		}
	}
	return text
}

// printable keeps a plugin's text from steering the user's terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' || unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}
