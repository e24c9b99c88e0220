package jinja

import (
	"slices"
	"strconv"
	"strings"
)

func constant(value any) expression {
	return func(*state) (any, error) { return value, nil }
}

// apply evaluates the operands in order, hands them to the operation, and pays for the size of its result.
func apply(operation func(s *state, values []any) (any, error), operands ...expression) expression {
	return func(s *state) (_ any, err error) {
		values := make([]any, len(operands))
		for i, operand := range operands {
			if values[i], err = operand(s); err != nil {
				return nil, err
			}
		}
		result, err := operation(s, values)
		if err != nil {
			return nil, err
		}
		return result, s.Spend(1)
	}
}

func (p *parser) expression() expression {
	defer p.descend()()
	value := p.or()
	for p.take("if") {
		then, condition := value, p.or()
		otherwise := func(*state) (any, error) { return nil, unsupported("an inline if that is false and has no else") }
		if p.take("else") {
			otherwise = p.expression()
		} else if p.peek(0) == "}}" {
			otherwise = constant(omitted{})
		}
		value = func(s *state) (any, error) {
			holds, err := s.holds(condition)
			switch {
			case err != nil:
				return nil, err
			case holds:
				return then(s)
			}
			return otherwise(s)
		}
	}
	return value
}

func (p *parser) or() expression  { return p.logical("or", true, p.and) }
func (p *parser) and() expression { return p.logical("and", false, p.not) }

func (p *parser) logical(operator string, stopsAt bool, operand func() expression) expression {
	value := operand()
	for p.take(operator) {
		left, right := value, operand()
		value = func(s *state) (any, error) {
			result, err := left(s)
			if err != nil {
				return nil, err
			}
			if holds, err := truth(result); err != nil || holds == stopsAt {
				return result, err
			}
			return right(s)
		}
	}
	return value
}

func (p *parser) not() expression {
	if p.take("not") {
		defer p.descend()()
		return negate(p.not())
	}
	left := p.sum()
	operator := p.peek(0)
	switch {
	case operator == "not" && p.peek(1) == "in":
		p.next()
		p.next()
		return negate(binary("in", left, p.container()))
	case p.take("in"):
		return binary("in", left, p.container())
	case slices.Contains([]string{"==", "!=", "<", "<=", ">", ">="}, operator):
		return binary(p.next(), left, p.sum())
	}
	return left
}

// container parses what follows "in", the one place where a tuple is no different from a list.
func (p *parser) container() expression {
	if p.peek(0) == "(" && p.peek(2) == "," {
		p.next()
		return p.list(")")
	}
	return p.sum()
}

func negate(operand expression) expression {
	return func(s *state) (any, error) {
		holds, err := s.holds(operand)
		return !holds, err
	}
}

func binary(operator string, left, right expression) expression {
	return apply(func(s *state, values []any) (any, error) { return s.operate(operator, values[0], values[1]) }, left, right)
}

func (p *parser) sum() expression     { return p.chain(p.concat, "+", "-") }
func (p *parser) concat() expression  { return p.chain(p.product, "~") }
func (p *parser) product() expression { return p.chain(p.unary, "*", "//", "%") }

func (p *parser) chain(operand func() expression, operators ...string) expression {
	value := operand()
	for slices.Contains(operators, p.peek(0)) {
		value = binary(p.next(), value, operand())
	}
	return value
}

func (p *parser) unary() expression {
	var value expression
	if p.take("-") {
		value = binary("-", constant(int64(0)), p.postfix(p.primary()))
	} else {
		value = p.postfix(p.primary())
	}
	for {
		switch {
		case p.take("|"):
			value = p.call(value, p.dottedName(), (*state).filter)
		case p.take("is"):
			value = p.test(value)
		default:
			return value
		}
	}
}

func (p *parser) dottedName() string {
	parts := []string{p.name()}
	for p.take(".") {
		parts = append(parts, p.name())
	}
	return strings.Join(parts, ".")
}

func (p *parser) test(subject expression) expression {
	negated := p.take("not")
	name := p.dottedName()
	// Jinja takes any word here but these for an argument, "if" included.
	if next := p.peek(0); isName(next) && next != "else" && next != "or" && next != "and" {
		p.unexpected()
	}
	test := p.call(subject, name, func(s *state, c call) (any, error) { return s.test(c) })
	if negated {
		return negate(test)
	}
	return test
}

// call parses the optional arguments of a filter, a test or a method.
func (p *parser) call(subject expression, name string, run func(*state, call) (any, error)) expression {
	operands := []expression{subject}
	var keywords []string
	if p.take("(") {
		p.commaSeparated(")", func() {
			if p.peek(1) == "=" {
				keywords = append(keywords, p.name())
				p.next()
			} else if keywords != nil {
				p.unexpected()
			}
			operands = append(operands, p.expression())
		})
	}
	return apply(func(s *state, values []any) (any, error) {
		return run(s, call{name: name, subject: values[0], arguments: values[1:], keywords: keywords})
	}, operands...)
}

func (p *parser) commaSeparated(closer string, item func()) {
	for p.err == nil && !p.take(closer) {
		if item(); !p.take(",") {
			p.expect(closer)
			return
		}
	}
}

func (p *parser) postfix(value expression) expression {
	for {
		switch {
		case p.peek(0) == "." && p.peek(2) == "(":
			p.next()
			value = p.call(value, p.name(), (*state).method)
		case p.take("."):
			var key expression
			if isName(p.peek(0)) {
				key = constant(p.next())
			} else {
				key = p.integer()
			}
			value = apply(func(_ *state, v []any) (any, error) { return entry(v[0], v[1], true) }, value, key)
		case p.take("["):
			value = p.subscript(value)
		default:
			return value
		}
	}
}

func (p *parser) subscript(container expression) expression {
	first, end := constant(nil), constant(nil)
	if p.peek(0) != ":" {
		first = p.expression()
	}
	if p.take("]") {
		return apply(func(s *state, v []any) (any, error) {
			if err := s.spendOnText(v[0]); err != nil {
				return nil, err
			}
			return entry(v[0], v[1], false)
		}, container, first)
	}
	if p.expect(":"); p.peek(0) != "]" {
		end = p.expression()
	}
	p.expect("]")
	return apply(func(s *state, v []any) (any, error) {
		if err := s.spendOnText(v[0]); err != nil {
			return nil, err
		}
		return slice(v[0], v[1], v[2])
	}, container, first, end)
}

func (p *parser) primary() expression {
	switch text := p.peek(0); {
	case p.take("true"), p.take("True"):
		return constant(true)
	case p.take("false"), p.take("False"):
		return constant(false)
	case p.take("none"), p.take("None"):
		return constant(nil)
	case p.take("("):
		inner := p.expression()
		p.expect(")")
		return inner
	case p.take("["):
		return p.list("]")
	case p.take("{"):
		return p.dict()
	case isName(text) && p.peek(1) == "(":
		// A function is refused only if it is reached, and after its arguments, which may be undefined.
		return p.call(constant(nil), p.next(), func(_ *state, c call) (any, error) { return nil, unsupported("%s()", c.name) })
	case isName(text):
		p.next()
		return func(s *state) (any, error) { return s.variable(text) }
	case strings.HasPrefix(text, "'") || strings.HasPrefix(text, `"`):
		return p.text()
	}
	return p.integer()
}

func (p *parser) integer() expression {
	number, err := strconv.ParseInt(p.peek(0), 10, 64)
	if err != nil || strconv.FormatInt(number, 10) != p.peek(0) {
		p.unexpected()
	}
	p.next()
	return constant(number)
}

// text parses a string. Between {{ and }} Ansible keeps backslashes as they are.
func (p *parser) text() expression {
	quoted := p.next()
	body, closed := strings.CutSuffix(quoted[1:], quoted[:1])
	if !closed || strings.Contains(body, quoted[:1]) || p.inBlock && strings.Contains(body, `\`) {
		p.fail(unsupported("a string with an escaped quotation mark, or with a backslash inside {%% %%}"))
	}
	return constant(body)
}

func (p *parser) list(closer string) expression {
	var entries []expression
	p.commaSeparated(closer, func() { entries = append(entries, p.expression()) })
	return apply(func(s *state, values []any) (any, error) { return values, s.Spend(len(values)) }, entries...)
}

func (p *parser) dict() expression {
	var operands []expression
	p.commaSeparated("}", func() {
		operands = append(operands, p.expression())
		p.expect(":")
		operands = append(operands, p.expression())
	})
	return apply(func(s *state, values []any) (any, error) {
		dict := &Dict{}
		for pair := range slices.Chunk(values, 2) {
			key, ok := pair[0].(string)
			if !ok {
				return nil, misuse("a mapping's key", pair[0])
			}
			dict.Set(key, pair[1])
		}
		return dict, s.Spend(len(values))
	}, operands...)
}
