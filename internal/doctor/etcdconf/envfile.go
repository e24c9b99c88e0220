package etcdconf

import (
	"strings"
	"unicode"
)

// applyEnvFile reads NAME=VALUE lines as systemd's EnvironmentFile= does: nothing is expanded, and a #
// after a value belongs to it. Only a file that a shell may have read can say "export".
func (c *Config) applyEnvFile(path, text string, allowExport bool) {
	for number := 1; text != ""; {
		line, rest, _ := strings.Cut(text, "\n")
		name, _, assigns := strings.Cut(line, "=")
		if assigns && !isComment(line) {
			var value string
			value, rest = cutEnvValue(text[len(name)+1:])
			if name = strings.TrimSpace(name); allowExport {
				name = strings.TrimSpace(strings.TrimPrefix(name, "export "))
			}
			c.environ[name] = Setting{Value: value, File: path, Line: number}
		}
		number += strings.Count(text[:len(text)-len(rest)], "\n")
		text = rest
	}
}

func isComment(line string) bool {
	line = strings.TrimSpace(line)
	return strings.HasPrefix(line, "#") || strings.HasPrefix(line, ";")
}

// cutEnvValue returns the value that text starts with, and the lines after it. A value is any number of
// quoted parts and then bare text, in which quotes are ordinary characters.
func cutEnvValue(text string) (value, rest string) {
	var out strings.Builder
	for {
		text = strings.TrimLeft(text, " \t")
		switch {
		case strings.HasPrefix(text, "'"):
			value, text, _ = strings.Cut(text[1:], "'")
		case strings.HasPrefix(text, `"`):
			value, text = cutEscaped(text[1:], '"', "\"\\`$")
		default:
			value, rest = cutEscaped(text, '\n', "")
			return out.String() + strings.TrimRightFunc(value, unicode.IsSpace), rest
		}
		out.WriteString(value)
	}
}

// cutEscaped reads up to an unescaped end. A backslash joins lines, and protects the escapable
// characters, or with none given any character.
func cutEscaped(text string, end byte, escapable string) (value, rest string) {
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == end:
			return out.String(), text[i+1:]
		case text[i] != '\\' || i+1 == len(text):
			out.WriteByte(text[i])
		case text[i+1] == '\n':
			i++
		case escapable == "" || strings.IndexByte(escapable, text[i+1]) >= 0:
			i++
			out.WriteByte(text[i])
		default:
			out.WriteByte('\\')
		}
	}
	return out.String(), ""
}
