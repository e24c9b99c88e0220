// Package fault builds the errors that users read: the place, the cause, and a hint that gives the fix.
package fault

import (
	"errors"
	"fmt"
	"strings"
)

const hintMarker = "\n  hint: "

// Error is a cause with an optional hint. The hint is part of the text, so that it survives
// fmt.Errorf("place: %w") and errors.Join on its way to any front.
type Error struct {
	cause error
	hint  string
	usage bool
}

// Errorf describes a failure. It takes %w as fmt.Errorf does.
func Errorf(format string, args ...any) *Error {
	return &Error{cause: fmt.Errorf(format, args...)}
}

// Usagef describes a wrong command line or option, for which the CLI exits 2.
func Usagef(format string, args ...any) *Error {
	return &Error{cause: fmt.Errorf(format, args...), usage: true}
}

// Hint returns the error with advice on how to fix it.
func (e *Error) Hint(format string, args ...any) *Error {
	return &Error{cause: e.cause, hint: fmt.Sprintf(format, args...), usage: e.usage}
}

func (e *Error) Error() string {
	if e.hint == "" {
		return e.cause.Error()
	}
	return e.cause.Error() + hintMarker + e.hint
}

func (e *Error) Unwrap() error { return e.cause }

// IsUsage reports whether err came from Usagef.
func IsUsage(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.usage
}

// NotUsage returns err as a plain failure, for a wrong value that came from a file and not the command line.
func NotUsage(err error) error {
	if err == nil {
		return nil
	}
	return &Error{cause: err}
}

// Split separates the text of one error into its cause and its hint.
func Split(err error) (cause, hint string) {
	cause, hint, _ = strings.Cut(err.Error(), hintMarker)
	return cause, hint
}

// List collects errors, so that one run reports them all. The zero value is empty.
type List struct {
	errs []error
	seen map[string]bool
}

// Add keeps err unless it is nil or repeats an earlier one.
func (l *List) Add(err error) {
	if err == nil || l.seen[err.Error()] {
		return
	}
	if l.seen == nil {
		l.seen = map[string]bool{}
	}
	l.seen[err.Error()] = true
	l.errs = append(l.errs, err)
}

// Err joins what was added; it is nil for an empty list.
func (l *List) Err() error { return errors.Join(l.errs...) }
