// Package tree reads YAML, JSON and Python literals as Ansible does, into values that keep their file and line.
package tree

import (
	"fmt"
	"strconv"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/pkg/sans"
)

// MaxDepth bounds how deep lists and mappings nest.
const MaxDepth = 200

// Kind is the type of a Node.
type Kind uint8

// The kinds of Node.
const (
	Null      Kind = iota
	Bool           // Text is "True" or "False"
	Int            // Text is decimal and fits in 64 bits
	Float          // Text suits strconv.ParseFloat
	String         // Text is the string
	List           // Children are the entries
	Map            // Children have distinct keys
	Encrypted      // Text is a vault envelope
	Refused        // an error once it is used, and no obstacle until then; Text holds the cause and the hint
)

func (k Kind) String() string {
	return [...]string{"null", "a boolean", "a number", "a number", "a string", "a list", "a mapping", "a vault value", "an unreadable value"}[k]
}

// File is where nodes came from.
type File struct {
	Name   string
	Secret bool // decrypted from a vault: its text stays out of messages
}

// At names a line of the file, or just the file for line 0.
func (f *File) At(line int) string {
	if line == 0 {
		return f.Name
	}
	return f.Name + ":" + strconv.Itoa(line)
}

// Quote shows a piece of the file in a message, without credentials, unless the file is secret.
func (f *File) Quote(text string) string {
	const longest = 80
	switch text = sans.Redact(text); {
	case f.Secret:
		return "(encrypted text)"
	case len(text) > longest:
		return strconv.Quote(text[:longest]) + "..."
	}
	return strconv.Quote(text)
}

// Errorf describes a fault at a line of the file.
func (f *File) Errorf(line int, format string, args ...any) *fault.Error {
	return fault.Errorf("%s: %w", f.At(line), fmt.Errorf(format, args...))
}

// Node is a value with its place. Nodes are shared between aliases and hosts, so they never change once read.
type Node struct {
	Key      string // in the enclosing mapping
	Text     string
	Children []Node
	File     *File
	Line     int32
	Kind     Kind
	OddKey   bool // the key is a number, a boolean or null, and not a string
	Unsafe   bool // never a template, nor is anything inside it
	Anchored bool
}

// Source names the node's file and line.
func (n *Node) Source() string { return n.File.At(int(n.Line)) }

// Errorf describes a fault at the node.
func (n *Node) Errorf(format string, args ...any) *fault.Error {
	return n.File.Errorf(int(n.Line), format, args...)
}

// Get returns a mapping's entry, or nil.
func (n *Node) Get(key string) *Node {
	if n == nil || n.Kind != Map {
		return nil
	}
	for i := range n.Children {
		if child := &n.Children[i]; child.Key == key && !child.OddKey {
			return child
		}
	}
	return nil
}

// Scalar returns nil, a bool, an int64, a float64 or a string.
func (n *Node) Scalar() any {
	switch n.Kind {
	case Null:
		return nil
	case Bool:
		return n.Text == "True"
	case Int:
		number, _ := strconv.ParseInt(n.Text, 10, 64) // checked when it was read
		return number
	case Float:
		number, _ := strconv.ParseFloat(n.Text, 64) // out of range is infinite, as in Python
		return number
	default:
		return n.Text
	}
}

// Refuse turns the node into one that is an error when used.
func (n *Node) Refuse(cause, hint string) {
	n.Kind, n.Children = Refused, nil
	n.Text = fault.Errorf("%s", cause).Hint("%s", hint).Error()
}

func (n *Node) setBool(value bool) {
	n.Kind, n.Text = Bool, "False"
	if value {
		n.Text = "True"
	}
}

func (n *Node) setInt(digits string, base int) {
	number, err := strconv.ParseInt(digits, base, 64)
	if err != nil {
		n.Refuse("is a number that does not fit in 64 bits", "put it in quotes")
		return
	}
	n.Kind, n.Text = Int, strconv.FormatInt(number, 10)
}

// Distinct drops repeated keys in place as a Python dict does: the last value stands in the first position.
// It calls replaced, if not nil, with the position in entries of each value that repeats a key.
func Distinct(entries []Node, replaced func(earlier *Node, position int)) []Node {
	const scanUpTo = 16 // below this a scan is cheaper than a map
	var index map[string]int
	if len(entries) > scanUpTo {
		index = make(map[string]int, len(entries))
	}
	kept := entries[:0]
	for position := range entries {
		entry := entries[position]
		at, repeated := index[entry.Key]
		for i := 0; index == nil && i < len(kept) && !repeated; i++ {
			at, repeated = i, kept[i].Key == entry.Key
		}
		if repeated && kept[at].OddKey == entry.OddKey {
			if replaced != nil {
				replaced(&kept[at], position)
			}
			kept[at] = entry
			continue
		}
		if index != nil {
			index[entry.Key] = len(kept)
		}
		kept = append(kept, entry)
	}
	return kept
}
