package jinja

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"
)

func (s *state) spendOnText(value any) error {
	text, _ := value.(string)
	return s.Spend(len(text) / bytesPerStep)
}

// spendOn pays for one pass over each value.
func (s *state) spendOn(values ...any) error {
	steps := 0
	for _, value := range values {
		text, _ := value.(string)
		list, _ := value.([]any)
		steps += 1 + len(list) + len(text)/bytesPerStep
	}
	return s.Spend(steps)
}

func (s *state) operate(operator string, left, right any) (any, error) {
	if operator == "in" {
		return s.contains(right, left)
	}
	if err := s.spendOn(left, right); err != nil {
		return nil, err
	}
	switch operator {
	case "==", "!=":
		// Checking both sides first also pays for what is nested in them.
		if err := cmp.Or(s.checkDefined(left), s.checkDefined(right)); err != nil {
			return nil, err
		}
		same, err := equal(left, right)
		return same == (operator == "=="), err
	case "~":
		leftText, leftErr := toText(left)
		rightText, rightErr := toText(right)
		return leftText + rightText, cmp.Or(leftErr, rightErr)
	}
	return sameTypes(operator, left, right)
}

// sameTypes applies an operator that needs two of a kind.
func sameTypes(operator string, left, right any) (any, error) {
	switch a := left.(type) {
	case int64:
		if b, ok := right.(int64); ok {
			return arithmetic(operator, a, b)
		}
	case string:
		if b, ok := right.(string); ok && operator == "+" {
			return a + b, nil
		}
		if operator == "%" {
			return format(a, []any{right})
		}
	case []any:
		if b, ok := right.([]any); ok && operator == "+" {
			return slices.Concat(a, b), nil
		}
	default:
		return nil, misuse(operator, left)
	}
	return nil, misuse("this "+operator, right)
}

func arithmetic(operator string, a, b int64) (any, error) {
	if max(a, b) > math.MaxInt32 || min(a, b) < -math.MaxInt32 {
		return nil, unsupported("arithmetic on numbers beyond 32 bits")
	}
	switch operator {
	case "+":
		return a + b, nil
	case "-":
		return a - b, nil
	case "*":
		return a * b, nil
	case "<":
		return a < b, nil
	case "<=":
		return a <= b, nil
	case ">":
		return a > b, nil
	case ">=":
		return a >= b, nil
	}
	if b == 0 {
		return nil, errors.New("it divides by zero")
	}
	remainder := (a%b + b) % b // Python's takes the sign of the divisor
	if operator == "%" {
		return remainder, nil
	}
	return (a - remainder) / b, nil
}

func (s *state) contains(container, item any) (bool, error) {
	if list, ok := container.([]any); ok {
		position, err := s.index(list, item)
		return position >= 0, err
	}
	key, ok := item.(string)
	if !ok {
		return false, misuse(`"in"`, item)
	}
	switch container := container.(type) {
	case string:
		return strings.Contains(container, key), s.spendOn(container)
	case Mapping:
		_, found, err := container.Get(key)
		return found, err
	}
	return false, misuse(`"in"`, container)
}

// index is -1 for an item that the list lacks.
func (s *state) index(list []any, item any) (int, error) {
	if key, isText := item.(string); isText && s.positions(list) != nil {
		if position, found := s.positions(list)[key]; found {
			return position, nil
		}
		return -1, nil
	}
	if err := cmp.Or(s.checkDefined(item), s.checkDefined(list)); err != nil {
		return -1, err
	}
	for i, entry := range list {
		if same, err := equal(entry, item); same || err != nil {
			return i, err
		}
	}
	return -1, nil
}
