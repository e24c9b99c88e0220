package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/sanmint/sanmint/internal/engine"
	"github.com/sanmint/sanmint/internal/fault"
)

// mostWarnings keeps a fault that every host of a large inventory has from flooding the terminal.
const mostWarnings = 50

// console is the three streams. Results go to stdout; progress, warnings and errors to stderr.
type console struct {
	stdin    io.Reader
	keyboard io.Reader // stdin as it was given, which may be a terminal
	stdout   *bufio.Writer
	stderr   io.Writer
	json     bool
	writing  bool // a command that may write is under way

	barOnce sync.Once
	bar     *progressbar.ProgressBar
}

func newConsole(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) *console {
	return &console{stdin: interruptible(ctx, stdin), keyboard: stdin, stdout: bufio.NewWriterSize(stdout, 64<<10), stderr: stderr}
}

type readerFunc func([]byte) (int, error)

func (read readerFunc) Read(buffer []byte) (int, error) { return read(buffer) }

// interruptible returns a reader that stops waiting when ctx ends. It leaves source alone until it is read.
func interruptible(ctx context.Context, source io.Reader) io.Reader {
	open := sync.OnceValue(func() io.Reader {
		reader, writer := io.Pipe()
		context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
		go func() {
			_, err := io.Copy(writer, source)
			writer.CloseWithError(err)
		}()
		return reader
	})
	return readerFunc(func(buffer []byte) (int, error) { return open().Read(buffer) })
}

// flush returns a failing status if the results could not be written.
func (c *console) flush() int {
	if c.stdout.Flush() != nil {
		return statusFailed
	}
	return 0
}

// printable escapes the characters with which users' text could steer a terminal.
func printable(text string) string {
	steers := func(r rune) bool {
		return (unicode.IsControl(r) && r != '\n' && r != '\t') || unicode.Is(unicode.Bidi_Control, r)
	}
	if !strings.ContainsFunc(text, steers) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if steers(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// oneLine keeps a file name or a subject from starting a line of its own.
func oneLine(text string) string { return strings.ReplaceAll(text, "\n", `\n`) }

// line prints one line of a result.
func (c *console) line(format string, args ...any) {
	fmt.Fprintln(c.stdout, printable(fmt.Sprintf(format, args...)))
}

// note prints one line that is not part of the result.
func (c *console) note(format string, args ...any) {
	c.flush()
	fmt.Fprintln(c.stderr, printable(fmt.Sprintf(format, args...)))
}

func (c *console) warn(warnings ...string) {
	for i, warning := range warnings {
		if i == mostWarnings {
			c.note("warning: and %d more, which --json lists", len(warnings)-i)
			return
		}
		c.note("warning: %s", warning)
	}
}

// table prints rows in aligned columns. The last column is not padded.
func (c *console) table(rows [][]string) {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], len([]rune(cell)))
		}
	}
	var line []byte
	for _, row := range rows {
		line = line[:0]
		for i, cell := range row {
			line = fmt.Appendf(line, "%-*s", widths[i]+2, cell)
		}
		c.line("%s", oneLine(strings.TrimRight(string(line), " ")))
	}
}

func (c *console) printJSON(value any) error {
	encoder := json.NewEncoder(c.stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// fail reports an error. The cause says whether anything was written.
func (c *console) fail(shown, cause error) {
	untouched := c.writing && engine.WroteNothing(cause) && !fault.IsUsage(cause)
	if c.json {
		_ = c.printJSON(map[string]any{"error": shown.Error(), "failed": true, "changed": c.writing && !engine.WroteNothing(cause)}) // stderr has it too
	}
	c.note("%v", shown)
	if untouched {
		c.note("nothing was written")
	}
}

func terminal(stream any) (descriptor int, ok bool) {
	file, isFile := stream.(*os.File)
	if !isFile {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}

// progress returns a function that draws a bar on a terminal, once a run turns out to be slow.
func (c *console) progress() func(done, total int) {
	if _, ok := terminal(c.stderr); !ok {
		return nil
	}
	const patience = 200 * time.Millisecond
	started := time.Now()
	return func(done, total int) {
		if time.Since(started) < patience {
			return
		}
		c.barOnce.Do(func() {
			c.bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(c.stderr), progressbar.OptionShowCount(),
				progressbar.OptionThrottle(patience/2), progressbar.OptionClearOnFinish())
		})
		_ = c.bar.Set(done) // a bar that cannot be drawn is no reason to stop
	}
}

func (c *console) endProgress() {
	if c.bar != nil {
		_ = c.bar.Clear() // as above
		c.bar = nil
	}
}

// prompt returns a function that reads a secret without echo, or nil without a terminal.
func (c *console) prompt(ctx context.Context) func(string) ([]byte, error) {
	descriptor, ok := terminal(c.keyboard)
	if !ok {
		return nil
	}
	return func(question string) (secret []byte, err error) {
		saved, err := term.GetState(descriptor)
		if err != nil {
			return nil, err
		}
		fmt.Fprint(c.stderr, printable(question))
		defer fmt.Fprintln(c.stderr)
		typed, failed := make(chan []byte, 1), make(chan error, 1)
		go func() {
			if line, err := term.ReadPassword(descriptor); err != nil {
				failed <- err
			} else {
				typed <- line
			}
		}()
		select {
		case secret = <-typed:
		case err = <-failed:
		case <-ctx.Done():
			_ = term.Restore(descriptor, saved) // the read goes on, with echo off
			err = ctx.Err()
		}
		return secret, err
	}
}
