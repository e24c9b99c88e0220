package opensslconf

import (
	"iter"
	"sort"
	"strings"
)

const (
	byteOrderMark = "\ufeff"
	noBreakSpace  = "\u00a0"
	spaces        = " \t\r\n"
	quotes        = "\"'`"
)

// span is a range of bytes.
type span struct{ from, to int }

// line is what the parser sees as one: a line of the file with those that a final backslash joins to it.
type line struct {
	text   string
	number int
	whole  span   // in the file, with the line end
	joins  []join // where each further line of the file starts
}

type join struct{ inText, inFile int }

// lines splits a file that may still have its byte-order mark and CRLF line ends.
func lines(file string) iter.Seq[*line] {
	return func(yield func(*line) bool) {
		offset, number := len(file)-len(strings.TrimPrefix(file, byteOrderMark)), 1
		for offset < len(file) {
			next := readLine(file, offset, number)
			if !yield(next) {
				return
			}
			offset, number = next.whole.to, number+1+len(next.joins)
		}
	}
}

func readLine(file string, offset, number int) *line {
	l := &line{number: number, whole: span{offset, offset}}
	var earlier strings.Builder
	for {
		part, _, _ := strings.Cut(file[l.whole.to:], "\n")
		l.whole.to = min(l.whole.to+len(part)+1, len(file))
		part = strings.TrimRight(part, "\r")
		if !strings.HasSuffix(part, `\`) || strings.HasSuffix(part, `\\`) {
			l.text = earlier.String() + part
			return l
		}
		earlier.WriteString(part[:len(part)-1])
		l.joins = append(l.joins, join{earlier.Len(), l.whole.to})
	}
}

// inFile returns where a non-empty part of the text stands in the file, and on which line it starts.
func (l *line) inFile(part span) (span, int) {
	locate := func(offset int) (inFile, joined int) {
		joined = sort.Search(len(l.joins), func(i int) bool { return l.joins[i].inText > offset })
		if joined == 0 {
			return l.whole.from + offset, 0
		}
		return l.joins[joined-1].inFile + offset - l.joins[joined-1].inText, joined
	}
	from, joined := locate(part.from)
	last, _ := locate(part.to - 1)
	return span{from, last + 1}, l.number + joined
}

// cutComment splits text at the first # that is neither quoted nor escaped.
func cutComment(text string) (code, comment string, found bool) {
	var quote byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '#':
			return text[:i], text[i+1:], true
		case isOneOf(c, quotes):
			quote = c
		}
	}
	return text, "", false
}

func isOneOf(c byte, set string) bool { return strings.IndexByte(set, c) >= 0 }

func isAlphanumeric(c byte) bool {
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9')
}

func skipSpaces(text string, from int) int {
	return len(text) - len(strings.TrimLeft(text[from:], spaces))
}

// trimmed returns part of text without its surrounding spaces.
func trimmed(text string, part span) span {
	from := skipSpaces(text[:part.to], part.from)
	return span{from, from + len(strings.TrimRight(text[from:part.to], spaces))}
}
