package inventory

import (
	"context"
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/inventory/tree"
)

func (l *loader) readExtraVars(context.Context) error {
	l.extraVars = map[string]*tree.Node{}
	file := &tree.File{Name: "--extra-vars"}
	for _, argument := range l.options.ExtraVars {
		var vars *tree.Node
		var err error
		switch {
		case argument == "":
		case argument[0] == '@':
			vars, err = l.readVarsFile(argument[1:])
		case argument[0] == '{' || argument[0] == '[':
			vars, err = l.parseVars([]byte(argument), file)
		default:
			vars, err = parsePairs(argument, file)
		}
		if err != nil {
			return err
		}
		l.indexInto(l.extraVars, vars)
	}
	return nil
}

// parsePairs reads "a=1 b='x y' c={{ d }}". Every value is a string.
func parsePairs(argument string, file *tree.File) (*tree.Node, error) {
	malformed := fault.Usagef("%s: expected key=value pairs, JSON or @file", file.Name).
		Hint(`quote a value that has spaces, as in -e 'a="b c"', and put @ before a file's name`)
	words, balanced := splitPairs(argument)
	if !balanced {
		return nil, malformed
	}
	vars := &tree.Node{Kind: tree.Map}
	for _, word := range words {
		key, text, _ := strings.Cut(word, "=")
		if key == word || key == "" {
			return nil, malformed
		}
		if last := len(text) - 1; last > 0 && text[0] == text[last] && (text[0] == '"' || text[0] == '\'') {
			text = text[1:last]
		}
		variable := tree.Node{Key: key, Kind: tree.String, Text: text, File: file}
		if strings.Contains(text, `\`) {
			variable.Refuse("has a backslash, which Ansible rewrites in key=value pairs", "pass it as JSON or in an @file")
		}
		vars.Children = append(vars.Children, variable)
	}
	return vars, nil
}

// splitPairs splits at spaces and line ends that are outside quotes and template blocks.
func splitPairs(argument string) (words []string, balanced bool) {
	var quote byte
	start, depth := 0, 0
	for i := 0; i < len(argument); i++ {
		switch c, pair := argument[i], argument[i:min(i+2, len(argument))]; {
		case c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'':
			quote = c
		case pair == "{{" || pair == "{%" || pair == "{#":
			depth++
			i++
		case depth > 0 && (pair == "}}" || pair == "%}" || pair == "#}"):
			depth--
			i++
		case depth == 0 && (c == ' ' || c == '\n'):
			words = appendWord(words, argument[start:i])
			start = i
		}
	}
	return appendWord(words, argument[start:]), quote == 0 && depth == 0
}

func appendWord(words []string, word string) []string {
	if word = strings.TrimSpace(word); word != "" {
		return append(words, word)
	}
	return words
}
