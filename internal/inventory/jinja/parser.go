package jinja

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// parser follows Jinja's grammar and builds closures. After the first error it sees only the end of the source,
// so its methods need not check.
type parser struct {
	words   []word
	nesting int
	inBlock bool
	err     error
}

func parse(words []word) (statement, error) {
	p := &parser{words: slices.DeleteFunc(words, func(w word) bool { return w.text == "" })}
	body, _ := p.statements()
	return body, p.err
}

func (p *parser) fail(err error) {
	if p.err == nil {
		p.err, p.words = err, nil
	}
}

func (p *parser) peek(ahead int) string {
	if ahead >= len(p.words) || p.words[ahead].literal {
		return ""
	}
	return p.words[ahead].text
}

func (p *parser) next() string {
	text := p.peek(0)
	if text == "" {
		p.unexpected()
		return ""
	}
	p.words = p.words[1:]
	return text
}

func (p *parser) take(text string) bool {
	found := p.peek(0) == text
	if found {
		p.next()
	}
	return found
}

func (p *parser) expect(text string) {
	if !p.take(text) {
		p.unexpected()
	}
}

func (p *parser) unexpected() {
	if len(p.words) == 0 {
		p.fail(errors.New("it ends before a tag or a block is closed"))
		return
	}
	p.fail(fmt.Errorf("sanmint does not expect %.20q where it stands", p.words[0].text))
}

func (p *parser) name() string {
	if !isName(p.peek(0)) {
		p.unexpected()
	}
	return p.next()
}

// descend guards a recursion; call what it returns on the way out.
func (p *parser) descend() func() {
	if p.nesting++; p.nesting > maxNesting {
		p.fail(fmt.Errorf("it nests deeper than the limit of %d", maxNesting))
	}
	return func() { p.nesting-- }
}

// statements parses up to one of the closing tags, and returns the one it met. With none, it parses to the end.
func (p *parser) statements(closers ...string) (body statement, closer string) {
	defer p.descend()()
	var list []statement
	for closer == "" && len(p.words) > 0 {
		switch first := p.words[0]; {
		case first.literal:
			p.words = p.words[1:]
			list = append(list, show(constant(first.text)))
		case p.take("{{"):
			p.inBlock = false
			list = append(list, show(p.expression()))
			p.expect("}}")
		default:
			p.expect("{%")
			p.inBlock = true
			if tag := p.name(); slices.Contains(closers, tag) {
				closer = tag
			} else {
				list = append(list, p.block(tag))
			}
		}
	}
	if closer == "" && closers != nil {
		p.unexpected()
	}
	return func(s *state) (err error) {
		for i := 0; i < len(list) && err == nil; i++ {
			err = list[i](s)
		}
		return err
	}, closer
}

func show(value expression) statement {
	return func(s *state) error {
		result, err := value(s)
		if undefined, ok := result.(Undefined); ok && err == nil {
			return printedUndefined{undefined}
		}
		if err != nil {
			return err
		}
		if result != nil && result != any(Ambiguous{Old: ""}) { // null prints nothing, and does not count as a piece
			s.output = append(s.output, result)
		}
		return s.Spend(1)
	}
}

func (p *parser) block(tag string) statement {
	switch tag {
	case "if":
		return p.ifBlock()
	case "for":
		return p.forBlock()
	case "set":
		name := p.name()
		p.expect("=")
		value := p.expression()
		p.expect("%}")
		return func(s *state) (err error) {
			if s.locals == nil {
				s.locals = map[string]any{}
			}
			s.locals[name], err = value(s)
			return err
		}
	}
	p.fail(unsupported("{%% %s %%} here", tag))
	return nil
}

func (p *parser) ifBlock() statement {
	condition := p.or()
	p.expect("%}")
	then, closer := p.statements("elif", "else", "endif")
	otherwise := func(*state) error { return nil }
	switch closer {
	case "elif":
		otherwise = p.ifBlock()
	case "else":
		p.expect("%}")
		otherwise, _ = p.statements("endif")
		fallthrough
	default:
		p.expect("%}")
	}
	return func(s *state) error {
		holds, err := s.holds(condition)
		switch {
		case err != nil:
			return err
		case holds:
			return then(s)
		}
		return otherwise(s)
	}
}

func (p *parser) forBlock() statement {
	name := p.name()
	p.expect("in")
	source, filter := p.or(), constant(true)
	if p.take("if") {
		filter = p.expression()
	}
	p.expect("%}")
	body, _ := p.statements("endfor")
	p.expect("%}")
	return func(s *state) error {
		value, err := source(s)
		if err != nil {
			return err
		}
		entries, err := sequence("a loop", value)
		if err != nil {
			return err
		}
		outer := s.locals
		defer func() { s.locals = outer }()
		enter := func(entry any) error {
			s.locals = map[string]any{}
			maps.Copy(s.locals, outer)
			s.locals[name] = entry
			return s.Spend(loopSteps + len(outer))
		}
		entries, err = keep(entries, func(entry any) (bool, error) {
			if err := enter(entry); err != nil {
				return false, err
			}
			return s.holds(filter)
		})
		for i := 0; i < len(entries) && err == nil; i++ {
			if err = enter(entries[i]); err == nil {
				s.locals["loop"] = loop{int64(i), int64(len(entries))}
				err = body(s)
			}
		}
		return err
	}
}

// loopSteps is what a turn of a loop costs beside a simple operation.
const loopSteps = 5

// loop is the variable of that name.
type loop struct{ index, length int64 }

func (l loop) Get(key string) (any, bool, error) {
	switch key {
	case "index":
		return l.index + 1, true, nil
	case "index0":
		return l.index, true, nil
	case "first":
		return l.index == 0, true, nil
	case "last":
		return l.index == l.length-1, true, nil
	case "length":
		return l.length, true, nil
	}
	return nil, false, unsupported("loop.%s", key)
}

func (loop) Keys() ([]string, error) { return nil, unsupported("loop as a whole") }

func (s *state) holds(condition expression) (bool, error) {
	value, err := condition(s)
	if err != nil {
		return false, err
	}
	return truth(value)
}

func (s *state) variable(name string) (any, error) {
	if value, ok := s.locals[name]; ok {
		return value, nil
	}
	return s.scope(name)
}
