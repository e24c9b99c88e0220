package doctor

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/doctor/etcdconf"
	"github.com/sanmint/sanmint/internal/finding"
	"github.com/sanmint/sanmint/internal/resolve"
	"github.com/sanmint/sanmint/internal/spec"
)

const (
	thisProcess    = ` --pid "$(pidof -s etcd)"`
	examineProcess = "sanmint doctor" + thisProcess
	examineJournal = "journalctl -u etcd -n 2000 | sanmint doctor --log -"
)

// fix is lines that can be pasted into a shell as they are. What a command cannot do, such as editing a
// unit or a DNS zone, is a comment.
type fix []string

func (f fix) String() string {
	lines := make([]string, len(f))
	for i, line := range f {
		lines[i] = printable(line)
	}
	return strings.Join(lines, "\n")
}

// line adds shell text, in which every user's text must be quoted already.
func (f fix) line(text string) fix { return append(slices.Clip(f), text) }

func (f fix) run(words ...string) fix { return f.line(finding.Command(words...)) }

func (f fix) note(format string, args ...any) fix { return f.line("# " + fmt.Sprintf(format, args...)) }

// and makes the next command depend on the last.
func (f fix) and() fix { return append(slices.Clone(f[:len(f)-1]), f[len(f)-1]+" &&") }

func (f fix) restart() fix { return f.note("then restart etcd") }

func (f fix) set(setting etcdconf.Setting, value string) fix {
	setting.Value = value
	return f.note("in %s, set %s", setting.Place(), setting)
}

func (f fix) unset(setting etcdconf.Setting) fix {
	return f.note("in %s, remove %s", setting.Place(), setting.Label())
}

func (f fix) records(verb, name string, targets []resolve.Target) fix {
	for _, target := range targets {
		f = f.note("in DNS, %s %s. SRV 0 0 %d %s.", verb, strings.TrimSuffix(name, "."), target.Port, target.Host)
	}
	return f
}

// rewrite replaces a file's text with what a filter makes of it. The file keeps its owner and mode,
// stays as it is if the filter fails, and no copy of a key is left anywhere.
func (f fix) rewrite(path, filter string) fix {
	quoted := finding.Command(operand(path))
	return f.line(fmt.Sprintf(`(text=$(%s %s) && printf '%%s\n' "$text" > %s)`, filter, quoted, quoted))
}

// backUp copies a file to a name that is free, before the next command changes it.
func (f fix) backUp(path string) fix {
	return f.run("cp", "-p", operand(path), operand(freeName(path+".old"))).and()
}

// freeName returns path or, if that exists, one like it that does not.
func freeName(path string) string {
	free := path
	for i := 2; exists(free); i++ {
		free = fmt.Sprintf("%s%d%s", spec.Stem(path), i, filepath.Ext(path))
	}
	return free
}

// operand keeps a path from being read as a flag.
func operand(path string) string {
	if strings.HasPrefix(path, "-") {
		return "./" + path
	}
	return path
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
