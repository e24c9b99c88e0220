package opensslconf

import (
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/sanmint/sanmint/internal/textfile"
)

// DefaultSection holds the entries that come before the first section header.
const DefaultSection = "default"

// The limits on what [Parse] reads.
const (
	MaxSize         = 128 << 20 // bytes of a file, its includes and their expanded variables together
	MaxExpansion    = 64 << 10  // bytes of one value that uses variables, as in OpenSSL
	MaxIncludeDepth = 16
	MaxIncludes     = 1000
)

// File is a parsed configuration, with the files that it includes.
type File struct {
	Name     string
	Entries  []*Entry // in the order read, with those that a repeated key replaces
	Comments []Comment
	Warnings []string // includes that do not exist, which OpenSSL passes over

	sections map[string]*section
}

// Place is a line of a file.
type Place struct {
	File string
	Line int // counts from 1; 0 stands for the whole file
}

// String returns the place as "openssl.conf:4".
func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// Comment is the text after a #, on a line of its own or behind an entry.
type Comment struct {
	Place
	Text string
}

// Entry is one "key = value".
type Entry struct {
	Place
	Section    string
	Key        string
	Value      string // with quotes, escapes and variables resolved
	ReplacedBy *Entry // the next entry with this key, for which OpenSSL forgets this one

	line            *line
	keyAt           int       // offset in line.text
	literals        []literal // the parts of Value that stand in the line as they are
	included        bool
	fromEnvironment bool
	usedAsVariable  bool
}

func (e *Entry) size() int { return len(e.line.text) + len(e.Value) }

type section struct {
	entries []*Entry
	latest  map[string]*Entry
}

// Load reads and parses the file at path.
func Load(path string) (*File, error) {
	data, err := textfile.ReadFileBytes(path, MaxSize)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse reads a configuration; name is for messages. As in OpenSSL, $ENV::NAME reads the process's
// environment, and .include reads files, relative to the working directory.
func Parse(name string, data []byte) (*File, error) {
	text, err := textfile.Normalize(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return parseText(name, string(text))
}

// Section returns the entries of a section that count, in order, and whether the section exists.
func (f *File) Section(name string) ([]*Entry, bool) {
	found, exists := f.sections[name]
	if !exists {
		return nil, false
	}
	return slices.DeleteFunc(slices.Clone(found.entries), func(e *Entry) bool { return e.ReplacedBy != nil }), true
}

// Lookup returns the entry for a key in a section, or else in the default section, or nil.
// The section ENV falls back on the environment first.
func (f *File) Lookup(section, key string) *Entry {
	if found := f.sections[section]; found != nil && found.latest[key] != nil {
		return found.latest[key]
	}
	if section == "ENV" {
		if value, set := os.LookupEnv(key); set {
			return &Entry{Place: Place{File: "$" + key}, Section: section, Key: key, Value: value}
		}
	}
	return f.sections[DefaultSection].latest[key]
}

// Value returns the value of the entry that [File.Lookup] finds, or "".
func (f *File) Value(section, key string) string {
	if entry := f.Lookup(section, key); entry != nil {
		return entry.Value
	}
	return ""
}

func (f *File) open(name string) *section {
	if f.sections[name] == nil {
		f.sections[name] = &section{latest: map[string]*Entry{}}
	}
	return f.sections[name]
}

func (f *File) add(entry *Entry) {
	target := f.open(entry.Section)
	if earlier := target.latest[entry.Key]; earlier != nil {
		earlier.ReplacedBy = entry
	}
	target.latest[entry.Key] = entry
	target.entries = append(target.entries, entry)
	f.Entries = append(f.Entries, entry)
}

// placedError is an error that already names its line.
type placedError struct {
	place Place
	cause error
}

func (e *placedError) Error() string { return e.place.String() + ": " + e.cause.Error() }

func (e *placedError) Unwrap() error { return e.cause }

// at gives err a place, unless it has a more exact one or is a list of such errors.
func at(place Place, err error) error {
	switch err.(type) { //nolint:errorlint // only the outermost error decides how the text starts
	case nil, *placedError, interface{ Unwrap() []error }:
		return err
	}
	return &placedError{place, err}
}
