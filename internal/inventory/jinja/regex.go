package jinja

import (
	"cmp"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// pattern is a regular expression that means the same to Go as to Python.
type pattern struct {
	*regexp.Regexp
	tree *syntax.Regexp
}

// compile prepares source for one use on text.
func (s *state) compile(source, text string) (pattern, error) {
	const longest, stepsToCompile = 1000, 200
	if err := cmp.Or(checkASCII("a regular expression", source+text), s.Spend((1+len(source))*(1+len(text))/bytesPerStep)); err != nil {
		return pattern{}, err
	}
	if strings.Contains(text, "\n") {
		return pattern{}, unsupported("a regular expression on text with a line end")
	}
	if known, ok := s.patterns[source]; ok {
		return known, nil
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil || len(source) > longest || !isPortable(source) || repeatsEmpty(tree) {
		return pattern{}, unsupported("this regular expression, which Python may read differently")
	}
	compiled, err := regexp.Compile(source)
	if s.patterns == nil {
		s.patterns = map[string]pattern{}
	}
	s.patterns[source] = pattern{compiled, tree}
	return s.patterns[source], cmp.Or(err, s.Spend(stepsToCompile))
}

// isPortable rules out the syntax that only one of the two has, or that they read differently.
func isPortable(source string) bool {
	source = strings.TrimPrefix(source, "(?i)")
	for i := 0; i < len(source); i++ {
		switch rest := source[i:]; {
		case rest[0] == '\\':
			if i++; i < len(source) && (isName("_"+rest[1:2]) && !strings.ContainsAny(rest[1:2], "dDwWsSbA")) {
				return false
			}
		case strings.HasPrefix(rest, "[:") && strings.Contains(rest[2:], ":]"), strings.HasPrefix(rest, "{,"), strings.HasPrefix(rest, "{0") && len(rest) > 2 && isName("_"+rest[2:3]):
			return false
		case strings.HasPrefix(rest, "(?") && !strings.HasPrefix(rest, "(?:") && !strings.HasPrefix(rest, "(?P<"):
			return false
		}
	}
	return true
}

func canBeEmpty(tree *syntax.Regexp) bool {
	switch tree.Op {
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL, syntax.OpNoMatch:
		return false
	case syntax.OpAlternate:
		return slices.ContainsFunc(tree.Sub, canBeEmpty)
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		return !slices.ContainsFunc(tree.Sub, func(sub *syntax.Regexp) bool { return !canBeEmpty(sub) })
	case syntax.OpRepeat:
		return tree.Min == 0 || canBeEmpty(tree.Sub[0])
	}
	return true
}

// repeatsEmpty finds the likes of (a*)*, whose groups end up differently.
func repeatsEmpty(tree *syntax.Regexp) bool {
	repeats := tree.Op == syntax.OpStar || tree.Op == syntax.OpPlus || tree.Op == syntax.OpRepeat
	return repeats && canBeEmpty(tree.Sub[0]) || slices.ContainsFunc(tree.Sub, repeatsEmpty)
}

// matchesOnce reports whether an anchor keeps the pattern from matching nothing beside another match,
// which Python counts and Go does not.
func (p pattern) matchesOnce(text string) bool {
	switch op, parts := p.tree.Op, p.tree.Sub; {
	case op == syntax.OpBeginText || op == syntax.OpEndText:
		return true
	case op == syntax.OpConcat && parts[0].Op == syntax.OpBeginText:
		match := p.FindStringIndex(text)
		return match == nil || match[1] > 0 || text == ""
	}
	return false
}

func (s *state) regexTest(c call) (bool, error) {
	text, ok := c.subject.(string)
	if !ok {
		return false, misuse(c.name, c.subject)
	}
	source, err := c.bindText(parameter{"pattern", required{}})
	if err != nil {
		return false, err
	}
	p, err := s.compile(source[0], text)
	if err != nil {
		return false, err
	}
	match := p.FindStringIndex(text)
	return match != nil && (c.name == "search" || match[0] == 0), nil
}

func (s *state) regexSearch(text string, c call) (any, error) {
	source, err := c.bindText(parameter{"regex", required{}})
	if err != nil {
		return nil, err
	}
	p, err := s.compile(source[0], text)
	if err != nil || !p.MatchString(text) {
		return nil, err
	}
	return p.FindString(text), nil
}

func (s *state) regexReplace(text string, c call) (any, error) {
	texts, err := c.bindText(parameter{"pattern", required{}}, parameter{"replacement", ""})
	if err != nil {
		return nil, err
	}
	p, err := s.compile(texts[0], text)
	if err != nil {
		return nil, err
	}
	if canBeEmpty(p.tree) && !p.matchesOnce(text) {
		return nil, unsupported("regex_replace with a pattern that can match nothing, unless it starts with ^")
	}
	replacement, err := p.translate(texts[1])
	if err == nil {
		err = s.Spend((1 + len(text)) * len(replacement) / bytesPerStep)
	}
	if err != nil {
		return nil, err
	}
	return p.ReplaceAllString(text, replacement), nil
}

// translate turns Python's \1 and \g<name> into Go's ${1} and ${name}.
func (p pattern) translate(replacement string) (string, error) {
	isDigit := func(text string) bool { return text != "" && text[0] >= '0' && text[0] <= '9' }
	parts := strings.Split(strings.ReplaceAll(replacement, "$", "$$"), `\`)
	for i, part := range parts[1:] {
		var group, rest string
		if named, ok := strings.CutPrefix(part, "g<"); ok && strings.Contains(named, ">") {
			group, rest, _ = strings.Cut(named, ">")
		} else if isDigit(part) && part[0] != '0' && !isDigit(part[1:]) {
			group, rest = part[:1], part[1:]
		}
		numbered := len(group) == 1 && isDigit(group) && int(group[0]-'0') <= p.NumSubexp()
		if !numbered && p.SubexpIndex(group) < 0 {
			return "", unsupported("a backslash in a replacement that does not name one of the pattern's groups")
		}
		parts[i+1] = "${" + group + "}" + rest
	}
	return strings.Join(parts, ""), nil
}
