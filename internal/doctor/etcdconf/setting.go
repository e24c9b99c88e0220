package etcdconf

import "fmt"

// Style is how a setting is spelled.
type Style int

// The styles.
const (
	Flag     Style = iota // --cert-file=x
	Variable              // ETCD_CERT_FILE=x
	Key                   // cert-file: x, in etcd's YAML

	topLevelKey // a Key outside the section that it belongs in
)

// Setting is the value of one flag, and where it was given.
type Setting struct {
	Name  string // the flag, without dashes
	Value string
	File  string // or a phrase, such as "the flags"
	Line  int    // 0 when File has no lines
	Style Style
}

// Place returns the file and line.
func (s Setting) Place() string {
	if s.Line == 0 {
		return s.File
	}
	return fmt.Sprintf("%s:%d", s.File, s.Line)
}

// Label returns the name as it is spelled in that place.
func (s Setting) Label() string {
	switch s.Style {
	case Variable:
		return variableOf(s.Name)
	case Key:
		return keyOf(s.Name)
	case topLevelKey:
		return s.Name
	default:
		return "--" + s.Name
	}
}

// String returns the name and value as they are spelled in that place.
func (s Setting) String() string {
	if s.Style >= Key {
		return s.Label() + ": " + s.Value
	}
	return s.Label() + "=" + s.Value
}

// Problem is a setting that etcd refuses or passes over.
type Problem struct {
	Setting Setting
	Fatal   bool   // etcd exits
	Reason  string // completes a sentence that starts with the setting
	Symptom string
	Advice  string // what to do besides removing it
}
