package jinja

import (
	"errors"
	"strings"
	"unicode"

	"github.com/nikolalohinski/gonja/v2/config"
	"github.com/nikolalohinski/gonja/v2/tokens"
)

// word is a token as the source spells it, or literal text between tags.
type word struct {
	text    string
	literal bool
}

// lex takes only the tokens' boundaries from the library, which drops characters that it does not know and rewrites
// escapes. The parser then sees every character of the source.
func lex(source string) ([]word, error) {
	settings := config.New()
	settings.TrimBlocks = true
	stream := tokens.LexAll(source, settings)
	var words []word
	inComment, trimNext := false, false
	for !stream.End() {
		token := stream.Next()
		if stream.IsError() {
			break
		}
		text := strings.TrimSpace(source[token.Pos:stream.Current().Pos])
		if token.Type == tokens.Data {
			if text = token.Val; trimNext {
				text = strings.TrimLeftFunc(text, unicode.IsSpace)
			}
		}
		trimNext = false
		switch token.Type {
		case tokens.VariableBegin, tokens.BlockBegin, tokens.CommentBegin:
			if last := len(words) - 1; strings.HasSuffix(text, "-") && last >= 0 && words[last].literal {
				words[last].text = strings.TrimRightFunc(words[last].text, unicode.IsSpace)
			}
			text, inComment = strings.TrimSuffix(text, "-"), token.Type == tokens.CommentBegin
			if inComment {
				words = append(words, word{literal: true}) // what a later tag trims ends here
			}
		case tokens.VariableEnd, tokens.BlockEnd, tokens.CommentEnd:
			text, trimNext = strings.CutPrefix(text, "-")
		}
		if !inComment && text != "" {
			words = append(words, word{text: text, literal: token.Type == tokens.Data})
		}
		inComment = inComment && token.Type != tokens.CommentEnd
	}
	if stream.IsError() {
		return nil, errors.New("it has an unclosed quotation mark, bracket or comment, or a stray character")
	}
	return words, nil
}

func isName(text string) bool {
	for i, c := range text {
		if c != '_' && (c > unicode.MaxASCII || !unicode.IsLetter(c) && (i == 0 || !unicode.IsDigit(c))) {
			return false
		}
	}
	return text != ""
}
