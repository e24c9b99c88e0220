// Package program runs what users name in place of a file: inventory scripts, password scripts and ansible-inventory.
package program

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/sanmint/sanmint/internal/textfile"
)

// Is reports whether path is a program. The mode alone does not tell, since on Windows drives every file is executable.
func Is(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Mode().Perm()&0o111 == 0 {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 4)) // an unreadable file is reported by whoever reads it as text
	switch string(start) {
	case "\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe": // Linux; macOS, thin and universal
		return true
	}
	return bytes.HasPrefix(start, []byte("#!"))
}

// Command is a program to run.
type Command struct {
	Args  []string // the program's path, which is not searched for, then its arguments
	Env   []string // added to ours
	Limit int64    // bytes of output
}

// Output runs the command and returns its standard output. A failure quotes the end of its standard error.
func (c Command) Output(ctx context.Context) ([]byte, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	name := c.Args[0]
	path := name
	if !strings.Contains(path, "/") {
		path = "./" + path
	}
	var diagnostics tail
	command := exec.CommandContext(ctx, path, c.Args[1:]...)
	command.Env = append(os.Environ(), c.Env...)
	command.Stderr = &diagnostics
	command.WaitDelay = time.Second // its children may hold the pipes open
	pipe, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot run %s: %w", name, err)
	}
	context.AfterFunc(ctx, func() { _ = pipe.Close() })
	output, readErr := textfile.ReadBytes(pipe, "the output of "+name, c.Limit)
	if readErr != nil {
		stop()
	}
	if err := command.Wait(); readErr == nil && err != nil {
		return nil, fmt.Errorf("%s failed (%w)%s", name, err, diagnostics.quoted())
	}
	return output, readErr
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	const kept = 2048
	*t = append(*t, data...)
	*t = (*t)[max(0, len(*t)-kept):]
	return len(data), nil
}

func (t *tail) quoted() string {
	var out strings.Builder
	for line := range strings.Lines(string(*t)) {
		if line = strings.TrimSpace(line); line != "" {
			out.WriteString("\n  | " + line)
		}
	}
	return out.String()
}
