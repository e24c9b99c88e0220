package opensslconf

import (
	"sort"
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
)

// literal is a run of a value that its line holds byte for byte, so that Repair can change it there.
type literal struct{ inValue, inLine, length int }

// expand sets the entry's value from text[from:], resolving quotes, escapes and variables.
func (p *parser) expand(entry *Entry, text string, from int) error {
	var value []byte
	var quote byte
	for i := from; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			if i++; i < len(text) {
				value = append(value, unescape(text[i], quote != 0))
			}
		case c == quote:
			quote = 0
		case quote == 0 && isOneOf(c, quotes):
			quote = c
		case quote == 0 && p.startsVariable(text[i:]):
			content, length, err := p.variable(entry, text[i:])
			if err != nil {
				return err
			}
			if value, i = append(value, content...), i+length-1; len(value) > MaxExpansion {
				return fault.Errorf("the value expands to more than %d bytes", MaxExpansion).
					Hint("put a long list in a section of its own")
			}
		default:
			entry.addLiteral(len(value), i)
			value = append(value, c)
		}
	}
	entry.Value = string(value)
	return nil
}

func unescape(c byte, quoted bool) byte {
	if i := strings.IndexByte("rnbt", c); i >= 0 && !quoted {
		return "\r\n\b\t"[i]
	}
	return c
}

func (p *parser) startsVariable(text string) bool {
	return text[0] == '$' && (!p.dollarInNames || (len(text) > 1 && isOneOf(text[1], "{(")))
}

func (p *parser) inVariableName(c byte) bool {
	return isAlphanumeric(c) || c == '_' || (c == '$' && p.dollarInNames)
}

// variable resolves the reference that text starts with, and returns how long the reference is.
func (p *parser) variable(user *Entry, text string) (content string, length int, err error) {
	length, closing := len("$"), ""
	if len(text) > 1 && isOneOf(text[1], "{(") {
		length, closing = len("${"), map[byte]string{'{': "}", '(': ")"}[text[1]]
	}
	word := func() string {
		from := length
		for length < len(text) && p.inVariableName(text[length]) {
			length++
		}
		return text[from:length]
	}
	section, name := user.Section, word()
	if strings.HasPrefix(text[length:], "::") {
		length += len("::")
		section, name = name, word()
	}
	if !strings.HasPrefix(text[length:], closing) {
		return "", 0, fault.Errorf("a variable lacks its closing %s", closing).
			Hint("a variable's name holds letters, digits and underscores")
	}
	found := p.Lookup(section, name)
	switch {
	case found == nil && section == "ENV":
		return "", 0, fault.Errorf("the environment variable %s is not set", name).Hint("export it first")
	case found == nil && strings.HasSuffix(user.Key, "_password"):
		return "", 0, fault.Errorf("the password holds a $, which starts a variable").Hint(`write \$`)
	case found == nil:
		return "", 0, fault.Errorf("the variable %.100s has no value", text[:length]+closing).
			Hint(`set it on an earlier line, write $ENV::NAME for the environment, or \$ for a dollar sign`)
	}
	found.usedAsVariable = true
	user.fromEnvironment = user.fromEnvironment || found.fromEnvironment || section == "ENV"
	return found.Value, length + len(closing), p.spend(len(found.Value))
}

func (e *Entry) addLiteral(inValue, inLine int) {
	if len(e.literals) > 0 {
		last := &e.literals[len(e.literals)-1]
		if last.inValue+last.length == inValue && last.inLine+last.length == inLine {
			last.length++
			return
		}
	}
	e.literals = append(e.literals, literal{inValue, inLine, 1})
}

// locate returns where a part of the value stands in the file, and on which line. It fails for an
// empty part, and for one that a variable, a quote or an escape has a share in.
func (e *Entry) locate(part span) (inFile span, number int, found bool) {
	i := sort.Search(len(e.literals), func(i int) bool { return e.literals[i].inValue+e.literals[i].length >= part.to })
	if part.from == part.to || i == len(e.literals) || e.literals[i].inValue > part.from {
		return span{}, e.Line, false
	}
	shift := e.literals[i].inLine - e.literals[i].inValue
	inFile, number = e.line.inFile(span{part.from + shift, part.to + shift})
	return inFile, number, true
}
