package inventory

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/inventory/hostspec"
	"github.com/sanmint/sanmint/internal/textfile"
)

// Select returns the hosts that a --limit pattern leaves, in inventory order. It is an error if there are none.
func (inv *Inventory) Select(pattern string) ([]string, error) {
	terms, err := limitTerms(pattern)
	if err != nil {
		return nil, err
	}
	// Whatever their order, terms first add hosts, then intersect, then exclude.
	byOperator := map[byte][]string{}
	for _, term := range terms {
		if operator := term[0]; operator == '&' || operator == '!' {
			byOperator[operator] = append(byOperator[operator], term[1:])
		} else {
			byOperator['+'] = append(byOperator['+'], term)
		}
	}
	if byOperator['+'] == nil && len(terms) > 0 {
		byOperator['+'] = []string{allGroup}
	}
	selected := map[*host]bool{}
	for _, operator := range []byte("+&!") {
		for _, term := range byOperator[operator] {
			hosts, err := inv.matchTerm(term, operator == '+')
			if err != nil {
				return nil, fault.Errorf("the limit %q %w", term, err)
			}
			combine(selected, operator, hosts)
		}
	}
	if len(selected) == 0 {
		return nil, fault.Errorf("the limit %q matches no host", pattern).Hint("name hosts or groups, as for ansible --limit")
	}
	return hostNames(slices.DeleteFunc(slices.Clone(inv.hosts), func(h *host) bool { return !selected[h] })), nil
}

func combine(selected map[*host]bool, operator byte, hosts []*host) {
	matched := make(map[*host]bool, len(hosts))
	for _, h := range hosts {
		matched[h] = true
	}
	switch operator {
	case '+':
		maps.Copy(selected, matched)
	case '&':
		maps.DeleteFunc(selected, func(h *host, _ bool) bool { return !matched[h] })
	default:
		for h := range matched {
			delete(selected, h)
		}
	}
}

func limitTerms(pattern string) ([]string, error) {
	var terms []string
	for _, term := range splitPattern(pattern) {
		path, isFile := strings.CutPrefix(strings.TrimSpace(term), "@")
		if !isFile {
			terms = appendWord(terms, term)
			continue
		}
		text, err := textfile.ReadFile(path, maxFileSize)
		if err != nil {
			return nil, fmt.Errorf("cannot read the limit file: %w", err)
		}
		for line := range strings.Lines(string(text)) {
			terms = appendWord(terms, line)
		}
	}
	return terms, nil
}

// splitPattern splits at commas or, where there is none, at the colons and spaces outside brackets.
func splitPattern(pattern string) []string {
	if strings.Contains(pattern, ",") || hostspec.IsHost(pattern) {
		return strings.Split(pattern, ",")
	}
	var terms []string
	start, bracketed := 0, false
	for i, c := range pattern {
		bracketed = c == '[' || bracketed && c != ']'
		if !bracketed && (c == ':' || c < unicode.MaxASCII && unicode.IsSpace(c)) {
			terms, start = append(terms, pattern[start:i]), i+1
		}
	}
	return append(terms, pattern[start:])
}

var subscript = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([^~].*)\[(?:(-?\d{1,9})|(\d{1,9})[:-](\d{0,9}))\]$`)
})

func (inv *Inventory) matchTerm(term string, hostFirst bool) ([]*host, error) {
	if h := inv.hostsByName[term]; h != nil && hostFirst {
		return []*host{h}, nil
	}
	parts := subscript().FindStringSubmatch(term)
	if parts == nil {
		return inv.matchNames(term)
	}
	hosts, err := inv.matchNames(parts[1])
	if len(hosts) == 0 {
		return nil, err
	}
	first, _ := strconv.Atoi(parts[2] + parts[3]) // the pattern allows only short numbers
	last, _ := strconv.Atoi(parts[4])
	if parts[3] != "" && parts[4] == "" {
		last = len(hosts)
	}
	if last > 0 {
		end := min(last+1, len(hosts))
		return hosts[min(first, end):end], nil
	}
	if first < -len(hosts) || first >= len(hosts) {
		return nil, fmt.Errorf("has a subscript outside its %d hosts", len(hosts))
	}
	return []*host{hosts[(first+len(hosts))%len(hosts)]}, nil
}

// matchNames finds the hosts of a name, a glob or a ~regular expression.
func (inv *Inventory) matchNames(pattern string) ([]*host, error) {
	groups, hosts := []*group{inv.groupsByName[pattern]}, []*host{inv.hostsByName[pattern]}
	matches := func(string) bool { return true }
	special := strings.HasPrefix(pattern, "~") || strings.ContainsAny(pattern, "*?[")
	if special {
		expression, err := compilePattern(pattern)
		if err != nil {
			return nil, fmt.Errorf("is not a pattern that sanmint can use: %w", err)
		}
		groups, hosts, matches = inv.groups, inv.hosts, expression.MatchString
	}
	var found []*host
	matchedGroup := false
	for _, g := range groups {
		if g != nil && matches(g.name) {
			found, matchedGroup = append(found, g.members()...), true
		}
	}
	if !matchedGroup || special || strings.Contains(pattern, ".") {
		for _, h := range hosts {
			if h != nil && matches(h.name) {
				found = append(found, h)
			}
		}
	}
	if found == nil && !matchedGroup {
		inv.warnf("the limit %q matches no host and no group", pattern)
	}
	return found, nil
}

// compilePattern follows Python's fnmatch, in which / and \ are ordinary and [!a] negates.
func compilePattern(pattern string) (*regexp.Regexp, error) {
	if expression, ok := strings.CutPrefix(pattern, "~"); ok {
		return regexp.Compile("^(?:" + expression + ")")
	}
	var out strings.Builder
	for i := 0; i < len(pattern); i++ {
		length := strings.IndexByte(pattern[i:], ']')
		switch c := pattern[i]; {
		case c == '*':
			out.WriteString(".*")
		case c == '?':
			out.WriteString(".")
		case c == '[' && length > 0:
			set, negated := strings.CutPrefix(pattern[i+1:i+length], "!")
			out.WriteByte('[')
			if negated {
				out.WriteByte('^')
			}
			out.WriteString(regexp.QuoteMeta(set) + "]")
			i += length
		default:
			out.WriteString(regexp.QuoteMeta(pattern[i : i+1]))
		}
	}
	return regexp.Compile("(?s)^" + out.String() + "$")
}
