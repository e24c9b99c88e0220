package opensslconf

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/textfile"
)

type parser struct {
	*File
	section string

	dollarInNames bool // the pragmas dollarid, abspath and includedir
	absolutePaths bool
	includeDir    string

	size, depth, includes int
}

func parseText(name, text string) (*File, error) {
	p := parser{File: &File{Name: name, sections: map[string]*section{}}, section: DefaultSection}
	p.open(DefaultSection)
	if err := p.read(name, text); err != nil {
		return nil, err
	}
	return p.File, nil
}

func (p *parser) read(name, text string) error {
	if err := p.spend(len(text)); err != nil {
		return at(Place{File: name}, err)
	}
	for l := range lines(text) {
		place := Place{name, l.number}
		if err := p.statement(place, l); err != nil {
			return at(place, err)
		}
	}
	return nil
}

func (p *parser) spend(size int) error {
	if p.size += size; p.size > MaxSize {
		return fault.Errorf("the configuration grows past the limit of %d bytes", MaxSize).
			Hint("look for includes or variables that repeat each other")
	}
	return nil
}

// statement reads one line. Its errors never quote the line, which may hold a password or a key.
func (p *parser) statement(place Place, l *line) error {
	if strings.Contains(l.text, "\x00") {
		return fault.Errorf("the line holds a NUL byte").Hint("check that this is an openssl.conf, saved as UTF-8")
	}
	if strings.Contains(l.text, "\r") {
		return fault.Errorf("a carriage return stands inside the line").Hint("save the file with LF or CRLF line ends")
	}
	text, comment, hasComment := cutComment(l.text)
	if hasComment {
		p.Comments = append(p.Comments, Comment{place, strings.TrimSpace(comment)})
	}
	text = strings.TrimRight(text, spaces)
	start := skipSpaces(text, 0)
	if start == len(text) {
		return nil
	}
	if text[start] == '[' {
		return p.header(text, start+1)
	}

	entry := &Entry{Place: place, Section: p.section, line: l, keyAt: start, included: p.depth > 0}
	end := p.skipName(text, start)
	if strings.HasPrefix(text[end:], "::") {
		entry.Section, entry.keyAt = text[start:end], end+len("::")
		end = p.skipName(text, entry.keyAt)
	}
	entry.Key = text[entry.keyAt:end]
	valueAt := skipSpaces(text, end)
	assigns := strings.HasPrefix(text[valueAt:], "=")
	if assigns {
		valueAt = skipSpaces(text, valueAt+1)
	}
	return p.assignment(entry, text, valueAt, assigns)
}

func (p *parser) assignment(entry *Entry, text string, valueAt int, assigns bool) error {
	switch {
	// Elsewhere it may be meant: a subject holds any text.
	case strings.HasPrefix(text[valueAt:], noBreakSpace) && (!assigns || entry.Section == "req"):
		return fault.Errorf("the line has a no-break space, which OpenSSL does not take for a space").Hint("type a plain one in its place")
	case entry.Key == ".pragma":
		return p.pragma(text[valueAt:])
	case !assigns && entry.Key != ".include":
		return fault.Errorf("the line is neither KEY = VALUE nor [SECTION]").
			Hint("a key holds no spaces or colons, and only # starts a comment")
	}
	if err := p.expand(entry, text, valueAt); err != nil {
		return err
	}
	if entry.Key == ".include" {
		return p.include(entry)
	}
	p.add(entry)
	return nil
}

func (p *parser) skipName(text string, from int) int {
	for ; from < len(text); from++ {
		if c := text[from]; c == '\\' {
			from++
		} else if !p.inVariableName(c) && !isOneOf(c, "!.%&*+,/;?@^~|-") {
			break
		}
	}
	return min(from, len(text))
}

func (p *parser) header(text string, from int) error {
	start := skipSpaces(text, from)
	for word := start; ; {
		end := p.skipName(text, word)
		next := skipSpaces(text, end)
		if strings.HasPrefix(text[next:], "]") {
			var name Entry
			if err := p.expand(&name, text[:end], start); err != nil {
				return err
			}
			p.section = name.Value
			p.open(p.section)
			return nil
		}
		if next == word {
			return fault.Errorf("the section's name does not end in ]").
				Hint("write [name], with letters, digits and underscores")
		}
		word = next
	}
}

func (p *parser) pragma(text string) error {
	name, value, _ := strings.Cut(text, ":")
	name, value = strings.TrimRight(name, spaces), strings.TrimLeft(value, spaces)
	if name == "" || value == "" {
		return fault.Errorf("the pragma lacks a name or a value").Hint("write .pragma NAME:VALUE")
	}
	if name == "includedir" {
		p.includeDir = value
	}
	setting := map[string]*bool{"dollarid": &p.dollarInNames, "abspath": &p.absolutePaths}[name]
	if setting == nil { // OpenSSL ignores a pragma that it does not know
		return nil
	}
	switch strings.ToLower(value) {
	case "on", "true":
		*setting = true
	case "off", "false":
		*setting = false
	default:
		return fault.Errorf("the pragma %s cannot be %.50q", name, value).Hint("give on or off")
	}
	return nil
}

func (p *parser) include(directive *Entry) error {
	path := directive.Value
	dir, set := os.LookupEnv("OPENSSL_CONF_INCLUDE")
	if !set {
		dir = p.includeDir
	}
	if dir != "" && !filepath.IsAbs(path) {
		path = dir + "/" + path
	}
	if p.absolutePaths && !filepath.IsAbs(path) {
		return fault.Errorf("the included path %q is relative", path).Hint("the pragma abspath asks for absolute paths")
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		p.Warnings = append(p.Warnings, fmt.Sprintf("%s: the included file %q does not exist", directive.Place, path))
		return nil
	case err != nil:
		return err
	case !info.IsDir():
		return p.includeFile(path)
	}
	files, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	for _, file := range files {
		extension := strings.ToLower(filepath.Ext(file.Name()))
		if (extension != ".cnf" && extension != ".conf") || file.IsDir() {
			continue
		}
		if err := p.includeFile(filepath.Join(path, file.Name())); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) includeFile(path string) error {
	if p.includes++; p.depth == MaxIncludeDepth || p.includes > MaxIncludes {
		return fault.Errorf("includes go deeper than %d or number more than %d", MaxIncludeDepth, MaxIncludes).
			Hint("check that %q does not include itself", path)
	}
	text, err := textfile.ReadFile(path, MaxSize)
	if err != nil {
		return err
	}
	p.depth++
	defer func() { p.depth-- }()
	return p.read(path, string(text))
}
