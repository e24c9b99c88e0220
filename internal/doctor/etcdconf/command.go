package etcdconf

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/google/shlex"
)

// expandArgument fills in variables as systemd does: ${NAME} stays one argument, and $NAME, which
// counts only as a whole argument, becomes as many as it has words.
func (c *Config) expandArgument(arg word) []word {
	if name, bare := strings.CutPrefix(arg.text, "$"); bare && !strings.ContainsAny(name, "{$/") {
		variable := c.environ[name]
		return splitWords(word{variable.Value, variable.File, variable.Line})
	}
	var out strings.Builder
	for rest := arg.text; rest != ""; {
		name, after, closed := "", "", false
		if inner, braced := strings.CutPrefix(rest, "${"); braced {
			name, after, closed = strings.Cut(inner, "}")
		}
		switch {
		case closed:
			out.WriteString(c.Getenv(name))
			rest = after
		case strings.HasPrefix(rest, "$$"):
			out.WriteByte('$')
			rest = rest[2:]
		default:
			out.WriteByte(rest[0])
			rest = rest[1:]
		}
	}
	arg.text = out.String()
	return []word{arg}
}

func splitWords(text word) []word {
	parts, _ := shlex.Split(text.text) // what precedes an open quote still counts
	words := make([]word, len(parts))
	for i, part := range parts {
		words[i] = word{part, text.file, text.line}
	}
	return words
}

// etcdArguments returns what follows the etcd program in a command, also inside "sh -c".
func (c *Config) etcdArguments(command []word) ([]word, bool) {
	if len(command) > 2 && strings.HasSuffix(command[0].text, "sh") && strings.HasSuffix(command[1].text, "c") {
		script := command[2]
		script.text = os.Expand(strings.ReplaceAll(script.text, "\\\n", " "), c.Getenv)
		command = splitWords(script)
	}
	for i, w := range command {
		if strings.HasPrefix(filepath.Base(w.text), "etcd") && !strings.Contains(w.text, "=") {
			return command[i+1:], true
		}
		if strings.HasPrefix(w.text, "--") {
			break
		}
	}
	return nil, false
}
