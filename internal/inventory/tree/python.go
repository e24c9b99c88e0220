package tree

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

// Literal reads text as Python's ast.literal_eval does, which is how Ansible types the values of an INI inventory.
// It reports false, with the text as a String, where that is no literal.
func Literal(text string, file *File, line int32) (Node, bool) {
	plain := Node{Kind: String, Text: text, File: file, Line: line}
	reader := literalReader{rest: strings.TrimLeft(text, " \t"), blank: Node{File: file, Line: line}}
	node, ok := reader.sequence("", 0)
	if !ok {
		return plain, false
	}
	if reader.exotic {
		node.Refuse("is a kind of Python literal that sanmint does not read", "write it as a quoted string or a list")
	}
	return node, true
}

type literalReader struct {
	rest   string
	blank  Node
	exotic bool // met a set, bytes, a complex number or the like
}

func (r *literalReader) skipSpace() {
	r.rest = strings.TrimLeft(r.rest, " \t\n")
	if strings.HasPrefix(r.rest, "#") {
		r.rest = ""
	}
}

// take consumes a token. The empty token is the end of the text.
func (r *literalReader) take(token string) bool {
	r.skipSpace()
	if token == "" {
		return r.rest == ""
	}
	var found bool
	r.rest, found = strings.CutPrefix(r.rest, token)
	return found
}

// sequence reads values up to end: a list, a tuple, or one value with or without parentheses.
func (r *literalReader) sequence(end string, depth int) (Node, bool) {
	list := r.blank
	list.Kind = List
	for !r.take(end) {
		entry, ok := r.value(depth + 1)
		if !ok {
			return list, false
		}
		last := !r.take(",")
		if last && list.Children == nil && end != "]" {
			return entry, r.take(end)
		}
		list.Children = append(list.Children, entry)
		if last {
			return list, r.take(end)
		}
	}
	return list, end != "" || list.Children != nil
}

func (r *literalReader) value(depth int) (Node, bool) {
	node := r.blank
	r.skipSpace()
	switch {
	case depth > MaxDepth || r.rest == "":
		return node, false
	case r.take("["):
		return r.sequence("]", depth)
	case r.take("("):
		return r.sequence(")", depth)
	case r.take("{"):
		return r.mapping(depth)
	case r.take("..."), r.take("set()"):
		r.exotic = true
	case r.take("None"):
	case r.take("True"):
		node.setBool(true)
	case r.take("False"):
		node.setBool(false)
	case strings.IndexByte("0123456789.+-", r.rest[0]) >= 0:
		return r.signed(depth)
	default:
		return r.strings()
	}
	return node, true
}

func (r *literalReader) mapping(depth int) (Node, bool) {
	node := r.blank
	node.Kind = Map
	for closed := r.take("}"); !closed; {
		key, ok := r.value(depth + 1)
		entry := key
		if ok && r.take(":") {
			entry, ok = r.value(depth + 1)
		} else {
			r.exotic = true
		}
		entry.Key, entry.OddKey = key.Text, key.Kind != String
		node.Children = append(node.Children, entry)
		comma := r.take(",")
		if closed = r.take("}"); !ok || !comma && !closed {
			return node, false
		}
	}
	node.Children = Distinct(node.Children, nil)
	return node, true
}

func (r *literalReader) signed(depth int) (Node, bool) {
	sign := ""
	if r.take("-") {
		sign = "-"
	} else {
		r.take("+")
	}
	if r.take("(") {
		r.exotic = true
		return r.sequence(")", depth)
	}
	node, ok := r.number(sign)
	if ok && (r.take("+") || r.take("-")) {
		r.skipSpace()
		imaginary, isNumber := r.number("")
		return node, isNumber && imaginary.Kind == Null
	}
	return node, ok
}

var pythonNumber = sync.OnceValue(func() *regexp.Regexp {
	const digits = `\d(_?\d)*`
	return regexp.MustCompile(`^(?i)(0x(_?[0-9a-f])+|0o(_?[0-7])+|0b(_?[01])+|(` +
		digits + `(\.(` + digits + `)?)?|\.` + digits + `)(e[-+]?` + digits + `)?j?)`)
})

// number reads an unsigned number. An imaginary one comes back as Null.
func (r *literalReader) number(sign string) (Node, bool) {
	node := r.blank
	// Most values that start with a digit are IPv4 addresses; they are spared the pattern.
	if run := r.rest[:len(r.rest)-len(strings.TrimLeft(r.rest, "0123456789."))]; strings.Count(run, ".") > 1 {
		return node, false
	}
	written := pythonNumber().FindString(r.rest)
	r.rest = r.rest[len(written):]
	switch text := strings.ToLower(strings.ReplaceAll(written, "_", "")); {
	case text == "":
		return node, false
	case strings.ContainsAny(text, "xob"):
		node.setInt(sign+text, 0)
	case strings.HasSuffix(text, "j"):
		r.exotic = true
	case strings.ContainsAny(text, ".e"):
		node.Kind, node.Text = Float, sign+text
	case text[0] == '0' && strings.Trim(text, "0") != "":
		return node, false
	default:
		node.setInt(sign+text, 10)
	}
	return node, true
}

// strings reads adjacent string literals as one.
func (r *literalReader) strings() (Node, bool) {
	node := r.blank
	var joined strings.Builder
	for {
		start := strings.IndexAny(r.rest[:min(len(r.rest), 3)], `'"`)
		prefix := strings.ToLower(r.rest[:max(start, 0)])
		if start < 0 || !slices.Contains([]string{"", "r", "u", "b", "br", "rb"}, prefix) {
			node.Text = joined.String()
			return node, node.Kind == String
		}
		body, rest, closed := cutQuoted(r.rest[start:])
		if !closed {
			return node, false
		}
		known := true
		if !strings.Contains(prefix, "r") {
			body, known = unescape(body)
		}
		r.exotic = r.exotic || !known || strings.Contains(prefix, "b")
		joined.WriteString(body)
		node.Kind, r.rest = String, rest
		r.skipSpace()
	}
}

func cutQuoted(text string) (body, rest string, closed bool) {
	quote := text[:1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(text, triple) {
		quote = triple
	}
	for i := len(quote); i < len(text); i++ {
		if text[i] == '\\' {
			i++
		} else if strings.HasPrefix(text[i:], quote) {
			return text[len(quote):i], text[i+len(quote):], true
		}
	}
	return "", "", false
}

// unescape applies Python's backslash escapes. It reports false for a malformed one and for \N{name}.
func unescape(text string) (string, bool) {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, `\`)
		out.WriteString(before)
		if !found || after == "" {
			return out.String(), !found
		}
		octal := len(after) - len(strings.TrimLeft(after, "01234567"))
		switch letter := after[0]; {
		case octal > 0:
			code, _ := strconv.ParseInt(after[:min(octal, 3)], 8, 32) // at most three octal digits
			out.WriteRune(rune(code))
			text = after[min(octal, 3):]
		case letter == '\'' || letter == '"':
			out.WriteByte(letter)
			text = after[1:]
		case letter == '\n':
			text = after[1:]
		case strings.IndexByte(`abfnrtv\xuUN`, letter) >= 0:
			char, _, tail, err := strconv.UnquoteChar(text[len(before):], 0)
			if err != nil || !utf8.ValidRune(char) {
				return "", false
			}
			out.WriteRune(char)
			text = tail
		default:
			out.WriteByte('\\')
			text = after
		}
	}
}
