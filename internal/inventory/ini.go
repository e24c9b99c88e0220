package inventory

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sanmint/sanmint/internal/inventory/tree"
)

// iniReader reads Ansible's INI dialect, which shares only its section headers with other INI files.
type iniReader struct {
	*loader
	at      tree.Node // the current line
	group   *group
	section string                   // hosts, vars or children
	awaited map[string]*awaitedGroup // groups that were used and are not declared yet
	words   []string
}

type awaitedGroup struct {
	at      tree.Node
	parents []*group
}

func (l *loader) readINI(text string, file *tree.File) error {
	r := iniReader{
		loader: l, at: tree.Node{File: file},
		group: l.groupsByName[ungroupedGroup], section: "hosts", awaited: map[string]*awaitedGroup{},
	}
	for text != "" {
		var line string
		line, text = cutLine(text)
		r.at.Line++
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' || line[0] == ';' {
			continue
		}
		if err := r.readLine(line); err != nil {
			return err
		}
	}
	if len(r.awaited) == 0 {
		return nil
	}
	name := slices.MinFunc(slices.Collect(maps.Keys(r.awaited)), func(a, b string) int {
		return cmp.Compare(r.awaited[a].at.Line, r.awaited[b].at.Line)
	})
	return r.awaited[name].at.Errorf("the group %s is not declared anywhere", file.Quote(name)).
		Hint("check its spelling, or add a section for it, which may be empty")
}

// cutLine ends a line wherever Python's splitlines does.
func cutLine(text string) (line, rest string) {
	for i, c := range text {
		if c >= ' ' && c < 0x85 {
			continue
		}
		switch c {
		case '\n', '\r', '\v', '\f', 0x1c, 0x1d, 0x1e, 0x85, 0x2028, 0x2029:
			return text[:i], text[i+utf8.RuneLen(c):]
		}
	}
	return text, ""
}

func (r *iniReader) readLine(line string) error {
	if !utf8.ValidString(line) || strings.IndexByte(line, 0) >= 0 {
		return r.at.Errorf("this line is not UTF-8 text").Hint("save the file as UTF-8")
	}
	if line[0] == '[' {
		if name, section, ok := parseHeader(line); ok {
			return r.startSection(name, section)
		}
		if strings.HasSuffix(line, "]") || !strings.Contains(line, "]") || !strings.Contains(line, ":") {
			return r.at.Errorf("%s is not a section header", r.at.File.Quote(line)).
				Hint("write [group], [group:vars] or [group:children], with no spaces inside and only a # comment after")
		}
	}
	switch r.section {
	case "vars":
		return r.readVariable(line)
	case "children":
		return r.readChild(line)
	default:
		return r.readHost(line)
	}
}

func parseHeader(line string) (name, section string, ok bool) {
	inside, rest, closed := strings.Cut(line[1:], "]")
	name, section, tagged := strings.Cut(inside, ":")
	if !tagged {
		section = "hosts"
	}
	return name, section, closed && isGroupName(name) && isGroupName(section) && isBlankOrComment(rest)
}

func isGroupName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(c rune) bool { return c == ':' || c == ']' || unicode.IsSpace(c) })
}

func isBlankOrComment(text string) bool {
	text = strings.TrimSpace(text)
	return text == "" || text[0] == '#'
}

func (r *iniReader) startSection(name, section string) (err error) {
	if section != "hosts" && section != "vars" && section != "children" {
		return r.at.Errorf("the section type %s is unknown", r.at.File.Quote(section)).
			Hint("write [group], [group:vars] or [group:children]")
	}
	name = r.groupName(name)
	awaited := r.awaited[name]
	if section == "vars" && awaited == nil && r.groupsByName[name] == nil {
		r.awaited[name] = &awaitedGroup{at: r.at}
	}
	r.section = section
	if r.group, err = r.addGroup(name, &r.at); err != nil || section == "vars" || awaited == nil {
		return err
	}
	delete(r.awaited, name)
	for _, parent := range awaited.parents {
		if err := parent.addChild(r.group, &awaited.at); err != nil {
			return err
		}
	}
	return nil
}

func (r *iniReader) readChild(line string) error {
	name := strings.Fields(line)[0]
	if !isGroupName(name) || !isBlankOrComment(line[len(name):]) {
		return r.at.Errorf("expected a group's name, and found %s", r.at.File.Quote(line)).
			Hint("a :children section lists one group a line")
	}
	name = r.groupName(name)
	if child := r.groupsByName[name]; child != nil {
		return r.group.addChild(child, &r.at)
	}
	if r.awaited[name] == nil {
		r.awaited[name] = &awaitedGroup{at: r.at}
	}
	r.awaited[name].parents = append(r.awaited[name].parents, r.group)
	return nil
}

func (r *iniReader) readVariable(line string) error {
	key, text, found := strings.Cut(line, "=")
	if !found {
		return r.at.Errorf("expected key=value in the variables of group %q", r.group.name).
			Hint("hosts belong under [%s]", r.group.name)
	}
	variable, isLiteral := tree.Literal(strings.TrimSpace(text), r.at.File, r.at.Line)
	variable.Key = strings.TrimSpace(key)
	if !isLiteral && hasTrailingComment(text) {
		variable.Refuse("is followed by a comment, which in a :vars section Ansible takes as part of the value",
			"move the comment to a line of its own")
	}
	return r.setGroupVar(r.group, &variable)
}

func hasTrailingComment(text string) bool {
	if end := strings.LastIndex(text, "}}"); end >= 0 {
		text = text[end:]
	}
	text = strings.ReplaceAll(text, "\t", " ")
	return strings.Contains(text, " #") || strings.Contains(text, " ;")
}

func (r *iniReader) readHost(line string) (err error) {
	if r.words, err = splitWords(r.words[:0], line); err != nil {
		return r.at.Errorf("%w", err)
	}
	spec := r.words[0]
	if spec == "---" || strings.HasSuffix(spec, ":") {
		return r.at.Errorf("%s is not a host", r.at.File.Quote(spec)).
			Hint("this file starts as INI, and this line looks like YAML")
	}
	variables := make([]tree.Node, len(r.words)-1)
	for i, word := range r.words[1:] {
		key, text, found := strings.Cut(word, "=")
		if !found {
			// The word is not shown: it may be the second half of a password.
			return r.at.Errorf("expected key=value as word %d after the host %s", i+1, r.at.File.Quote(spec)).
				Hint("put no spaces around =, quote a value that has spaces, and start a comment with #")
		}
		variables[i], _ = tree.Literal(text, r.at.File, r.at.Line)
		variables[i].Key = key
	}
	entry := r.at
	entry.Kind, entry.Children = tree.Map, tree.Distinct(variables, nil)
	return r.addHostSpec(r.group, spec, &entry)
}

// splitWords appends the words of a line as Python's shlex finds them. It differs from a shell and from Go's
// libraries: # starts a comment even inside a word, and in double quotes a backslash escapes only " and itself.
func splitWords(words []string, line string) ([]string, error) {
	for {
		if line = strings.TrimLeft(line, " \t"); line == "" || line[0] == '#' {
			return words, nil
		}
		word, rest, err := cutWord(line)
		if err != nil {
			return nil, err
		}
		words, line = append(words, word), rest
	}
}

func cutWord(line string) (word, rest string, err error) {
	plain := strings.IndexAny(line, " \t#'\"\\")
	if plain < 0 {
		return line, "", nil
	}
	if strings.IndexByte(" \t#", line[plain]) >= 0 {
		return line[:plain], line[plain:], nil
	}
	out := []byte(line[:plain])
	var quote byte
	for i := plain; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\' && quote != '\'':
			if i++; i == len(line) {
				return "", "", errors.New("the line ends in a backslash, and a host's line cannot be continued")
			}
			if quote == '"' && line[i] != '"' && line[i] != '\\' {
				out = append(out, c)
			}
			out = append(out, line[i])
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
			out = append(out, c)
		case c == '\'' || c == '"':
			quote = c
		case c == ' ' || c == '\t' || c == '#':
			return string(out), line[i:], nil
		default:
			out = append(out, c)
		}
	}
	if quote != 0 {
		return "", "", errors.New("a quotation mark is not closed")
	}
	return string(out), "", nil
}
