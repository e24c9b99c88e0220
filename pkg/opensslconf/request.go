package opensslconf

import (
	"cmp"
	"crypto/x509/pkix"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/pkg/sans"
)

// Purpose says what a subject and its extensions go into.
type Purpose int

// The purposes.
const (
	ForRequest    Purpose = iota // a certificate request
	ForSelfSigned                // a certificate that its own key signs, as with openssl req -x509
	ForSigner                    // a certificate whose CA adds the key identifiers, so they are left out
)

// Options are what the flags of openssl req add to a file.
type Options struct {
	Purpose    Purpose
	Section    string   // -section; "req" by default
	Subject    string   // -subj, such as /O=etcd/CN=etcd1; replaces the file's subject and attributes
	Extensions string   // -reqexts or -extensions; by default the file's req_extensions or x509_extensions
	Added      []string // -addext; each replaces the section's extension of that name
	UTF8       bool     // -utf8
	Batch      bool     // -batch: takes the default answers where OpenSSL would ask

	// KeepRepeated keeps every name of a list whose keys repeat. OpenSSL keeps the last for each key.
	KeepRepeated bool

	PublicKey []byte   // DER SubjectPublicKeyInfo, for key identifiers
	Serial    *big.Int // of a self-signed certificate, for its authorityKeyIdentifier
}

// Request is the encoded content of a request or a certificate.
type Request struct {
	Subject    []byte   // DER
	Attributes [][]byte // DER, such as a challengePassword; only a request has them
	Extensions []pkix.Extension
	Names      []sans.Name // the DNS and IP names of subjectAltName, each with its key and line
	Warnings   []string
}

// maxReferenced bounds the sections of a request other than its lists of names. Real ones are under 4 KB.
const maxReferenced = 128 << 10

// encoder holds the state of one call of [File.Request].
type encoder struct {
	*File
	Options
	result  Request
	mask    stringTypes
	subject []field
	size    int // of the sections read so far; a file can refer to one any number of times
}

// Request encodes the subject and the extensions as openssl req does, byte for byte, except for names
// that it would refuse or store under the wrong type. Those are read as [Repair] would mend them, with
// a warning. An extension that cannot be encoded is an error; it is [errors.ErrUnsupported] when
// OpenSSL may know it.
func (f *File) Request(o Options) (*Request, error) {
	e := &encoder{File: f, Options: o, mask: utf8String}
	e.result.Warnings = slices.Clone(f.Warnings)
	if o.Section != "" && f.sections[o.Section] == nil {
		return nil, at(Place{File: f.Name}, missingSection(o.Section))
	}
	if setting := f.Lookup(e.section(), "string_mask"); setting != nil {
		var err error
		if e.mask, err = parseStringMask(setting.Value); err != nil {
			return nil, at(setting.Place, err)
		}
	}
	var errs fault.List
	errs.Add(e.encodeSubject())
	errs.Add(e.encodeExtensions())
	if err := errs.Err(); err != nil {
		return nil, err
	}
	return &e.result, nil
}

func (e *encoder) section() string { return cmp.Or(e.Options.Section, "req") }

func (e *encoder) warn(place Place, format string, args ...any) {
	e.result.Warnings = append(e.result.Warnings, place.String()+": "+fmt.Sprintf(format, args...))
}

func missingSection(name string) error {
	return fault.Errorf("there is no section [%s]", name).Hint("check its spelling and letter case")
}

// entries is Section for one that must exist. It warns of values that are lost to a repeated key.
func (e *encoder) entries(name string) ([]*Entry, error) {
	entries, exists := e.File.Section(name)
	if !exists {
		return nil, missingSection(name)
	}
	for _, entry := range e.sections[name].entries {
		e.warnIfLost(entry, "")
		e.size += entry.size()
	}
	if e.size > maxReferenced {
		return nil, fault.Errorf("the subject and extensions refer to more than %d bytes of sections", maxReferenced).
			Hint("check that [%s] is the section you meant", name)
	}
	return entries, nil
}

func (e *encoder) warnIfLost(entry *Entry, advice string) {
	if entry.ReplacedBy != nil && e.Value(entry.Section, entry.Key) != entry.Value {
		e.warn(entry.Place, "%s is lost, as it is in openssl, because line %d repeats the key%s",
			entry.Key, entry.ReplacedBy.Line, advice)
	}
}

func (e *encoder) encodeSubject() (err error) {
	var attributes []field
	if e.Subject != "" {
		e.subject, err = e.commandLineFields(e.Subject)
	} else {
		e.subject, attributes, err = e.configuredSubject()
	}
	if err != nil {
		return err
	}
	isUTF8 := e.UTF8 || e.Value(e.section(), "utf8") == "yes"
	for _, attribute := range attributes {
		kind, value, err := e.attribute(attribute, isUTF8)
		if err != nil {
			return err
		}
		e.result.Attributes = append(e.result.Attributes, sequence(kind, setOf(value)))
	}
	e.result.Subject, err = e.distinguishedName(e.subject, isUTF8)
	return err
}

func (e *encoder) configuredSubject() (subject, attributes []field, err error) {
	if subject, err = e.configuredFields("distinguished_name"); err != nil {
		return nil, nil, err
	}
	switch whole := (Place{File: e.Name}); {
	case len(subject) == 0:
		return nil, nil, at(whole, fault.Errorf("there is no subject").
			Hint("give -subj /CN=NAME, or set prompt = no and fill the distinguished_name section"))
	case e.prompts() && !e.Batch:
		return nil, nil, at(whole, fault.Errorf("openssl would ask for the subject, and sanmint does not ask").
			Hint("give -subj /CN=NAME, or -batch for the default answers"))
	case e.Purpose == ForRequest:
		attributes, err = e.configuredFields("attributes")
	}
	return subject, attributes, err
}

func (e *encoder) encodeExtensions() error {
	entries, err := e.sectionExtensions()
	if err != nil {
		return err
	}
	added, err := parseText("-addext", strings.Join(e.Added, "\n"))
	if err != nil {
		return err
	}
	var errs fault.List
	for _, entry := range added.Entries {
		if entry.ReplacedBy != nil {
			errs.Add(at(entry.ReplacedBy.Place, fault.Usagef("%s is given twice", entry.Key).Hint("join the values with a comma")))
		}
	}
	entries = append(entries, added.Entries...)
	identified := false
	for _, entry := range entries {
		// Once ahead of its turn, because an authorityKeyIdentifier above it may have to repeat it.
		if entry.Key == "subjectKeyIdentifier" || entry.Key == oidSubjectKeyID {
			identified = true
			errs.Add(e.addExtension(entry))
		}
	}
	for _, entry := range entries {
		errs.Add(e.addExtension(entry))
	}
	// RFC 5280 asks it of a CA. OpenSSL 3.0 adds it too; 4.0 leaves that to the file.
	if e.Purpose == ForSelfSigned && len(entries) > 0 && !identified {
		errs.Add(e.addExtension(&Entry{Place: Place{File: e.Name}, Key: "subjectKeyIdentifier", Value: "hash"}))
	}
	return errs.Err()
}

func (e *encoder) sectionExtensions() ([]*Entry, error) {
	name, place := e.Extensions, Place{File: e.Name}
	if name == "" {
		setting := "x509_extensions"
		if e.Purpose == ForRequest {
			setting = "req_extensions"
		}
		reference := e.Lookup(e.section(), setting)
		if reference == nil {
			return nil, nil
		}
		name, place = reference.Value, reference.Place
	}
	if found := e.sections[name]; found != nil && found.latest["subjectAltName"] != nil {
		e.size -= found.latest["subjectAltName"].size() // it is read once, so it may be of any length
	}
	entries, err := e.entries(name)
	return entries, at(place, err)
}
