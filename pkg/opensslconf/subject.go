package opensslconf

import (
	"crypto/x509"
	"encoding/asn1"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sanmint/sanmint/internal/fault"
)

// field is one attribute of a distinguished name, or of a request.
type field struct {
	Place
	name, text string
	joined     bool // shares a relative name with the field before it
}

// sectionField reads a key such as CN, 1.OU or +UID. What comes before a dot only keeps keys apart.
func sectionField(entry *Entry) field {
	name := entry.Key
	if i := strings.IndexAny(name, ":,."); i >= 0 && i+1 < len(name) {
		name = name[i+1:]
	}
	name, joined := strings.CutPrefix(name, "+")
	return field{entry.Place, name, entry.Value, joined}
}

// commandLineFields reads /TYPE=VALUE/TYPE=VALUE+TYPE=VALUE, where a backslash protects any character.
func (e *encoder) commandLineFields(text string) ([]field, error) {
	place := Place{File: "-subj"}
	malformed := at(place, fault.Usagef("%.200q is not a subject", text).
		Hint(`write /TYPE=VALUE/TYPE=VALUE, with a backslash before any / or + in a value`))
	rest, rooted := strings.CutPrefix(text, "/")
	if !rooted {
		return nil, malformed
	}
	var fields []field
	for joined := false; rest != ""; {
		name, after, assigns := strings.Cut(rest, "=")
		value, end := cutSubjectValue(after)
		if !assigns || end > len(after) {
			return nil, malformed
		}
		if _, known := e.resolve(name); !known {
			e.warn(place, "%.100q is not an attribute that sanmint knows; left out", name)
		} else if value == "" {
			e.warn(place, "%s is empty; left out", name)
		} else {
			fields = append(fields, field{place, name, value, joined})
		}
		joined, rest = strings.HasPrefix(after[end:], "+"), after[min(end+1, len(after)):]
	}
	return fields, nil
}

// cutSubjectValue returns the value that text starts with, and where it ends: past the text, when a
// backslash has nothing to protect.
func cutSubjectValue(text string) (string, int) {
	var value []byte
	end := 0
	for ; end < len(text) && !isOneOf(text[end], "/+"); end++ {
		if text[end] == '\\' {
			end++
		}
		if end < len(text) {
			value = append(value, text[end])
		}
	}
	return string(value), end
}

// configuredFields reads the section that a setting of the request section names. With prompt = no,
// its values are the fields. Otherwise they are questions, and the fields are their default answers.
func (e *encoder) configuredFields(setting string) ([]field, error) {
	reference := e.Lookup(e.section(), setting)
	if reference == nil {
		return nil, nil
	}
	entries, err := e.entries(reference.Value)
	if err != nil {
		return nil, at(reference.Place, err)
	}
	var fields []field
	for _, entry := range entries {
		next := sectionField(entry)
		if setting == "attributes" {
			next.name = entry.Key
		}
		if e.prompts() {
			if next, err = e.defaultAnswer(entry, next); err != nil {
				return nil, at(next.Place, err)
			}
		}
		if next.text != "" || !e.prompts() {
			fields = append(fields, next)
		}
	}
	return fields, nil
}

func (e *encoder) prompts() bool { return e.Value(e.section(), "prompt") != "no" }

func (e *encoder) defaultAnswer(question *Entry, answer field) (field, error) {
	answer.text = ""
	if fixed := e.Lookup(question.Section, question.Key+"_value"); fixed != nil && fixed.Value != "" {
		if fixed.Value != "." { // the answer that leaves a field out
			answer.Place, answer.text = fixed.Place, fixed.Value
		}
	} else if usual := e.Lookup(question.Section, question.Key+"_default"); usual != nil {
		answer.Place, answer.text = usual.Place, usual.Value
	}
	if answer.text == "" {
		return answer, nil
	}
	if _, known := e.resolve(answer.name); !known {
		e.warn(answer.Place, "%.100q is not an attribute that sanmint knows; left out", answer.name)
		return field{}, nil
	}
	least, _ := strconv.Atoi(e.Value(question.Section, question.Key+"_min"))
	most, err := strconv.Atoi(e.Value(question.Section, question.Key+"_max"))
	if len(answer.text) < least || (err == nil && len(answer.text) > most) {
		return answer, fault.Errorf("%s has %d bytes", question.Key, len(answer.text)).
			Hint("keep it between %[1]s_min and %[1]s_max", question.Key)
	}
	return answer, nil
}

// distinguishedName returns the DER of a Name.
func (e *encoder) distinguishedName(fields []field, isUTF8 bool) ([]byte, error) {
	var relativeNames, current [][]byte
	for i, next := range fields {
		kind, value, err := e.attribute(next, isUTF8)
		if err != nil {
			return nil, err
		}
		current = append(current, sequence(kind, value))
		if i+1 == len(fields) || !fields[i+1].joined {
			relativeNames, current = append(relativeNames, setOf(current...)), nil
		}
	}
	return sequence(relativeNames...), nil
}

// attribute returns the DER of a field's type and of its value. Its errors do not quote the value,
// which may be a challenge password.
func (e *encoder) attribute(f field, isUTF8 bool) (kind, value []byte, err error) {
	oid, known := e.resolve(f.name)
	if !known {
		return nil, nil, at(f.Place, unknownObject(f.name))
	}
	text := latin1(f.text)
	switch {
	case isUTF8 && !utf8.ValidString(f.text):
		return nil, nil, at(f.Place, fault.Errorf("%s is not UTF-8", f.name).Hint("save the file as UTF-8"))
	case isUTF8:
		text = []rune(f.text)
	case utf8.ValidString(f.text) && utf8.RuneCountInString(f.text) != len(text):
		e.warn(f.Place, "%s is read as Latin-1, as openssl reads it, which garbles UTF-8; add -utf8 or utf8 = yes", f.name)
	}
	least, most, types := attributeRule(oid, e.mask)
	if len(text) < least {
		return nil, nil, at(f.Place, fault.Errorf("%s is too short", f.name).Hint("give it %d or more characters, or leave it out", least))
	}
	if len(text) > most {
		return nil, nil, at(f.Place, fault.Errorf("%s has %d characters", f.name, len(text)).Hint("give it at most %d", most))
	}
	if value = encodeString(text, types); value == nil {
		return nil, nil, at(f.Place, fault.Errorf("%s holds a character that its string type lacks", f.name).
			Hint("keep to ASCII letters and digits, or check string_mask"))
	}
	return primitive(asn1.TagOID, oidContent(oid)), value, nil
}

// attributeRule returns the bounds (RFC 5280, appendix A) and the string types that OpenSSL applies.
func attributeRule(oid x509.OID, mask stringTypes) (least, most int, types stringTypes) {
	masked := func(types stringTypes) stringTypes {
		if types&mask == 0 {
			return directoryString
		}
		return types & mask
	}
	switch longName(oid) {
	case "commonName", "organizationName", "organizationalUnitName":
		return 1, 64, masked(directoryString)
	case "localityName", "stateOrProvinceName":
		return 1, 128, masked(directoryString)
	case "name", "surname", "givenName", "initials", "unstructuredAddress":
		return 1, 32768, masked(directoryString)
	case "countryName", "jurisdictionCountryName":
		return 2, 2, printableString
	case "serialNumber":
		return 1, 64, printableString
	case "dnQualifier":
		return 0, math.MaxInt, printableString
	case "emailAddress":
		return 1, 128, ia5String
	case "rfc822Mailbox", "domainComponent":
		return 1, 256, ia5String
	case "unstructuredName", "challengePassword":
		return 1, math.MaxInt, masked(directoryString | ia5String)
	}
	return 0, math.MaxInt, masked(directoryString)
}

func parseStringMask(text string) (stringTypes, error) {
	switch text {
	case "utf8only":
		return utf8String, nil
	case "default":
		return ^stringTypes(0), nil
	case "pkix":
		return ^t61String, nil
	case "nombstr":
		return ^(bmpString | utf8String), nil
	}
	digits, isNumber := strings.CutPrefix(text, "MASK:")
	mask, err := strconv.ParseUint(digits, 0, 64)
	if !isNumber || err != nil {
		return 0, fault.Errorf("%.50q is not a string_mask", text).Hint("give utf8only, pkix, nombstr, default or MASK:NUMBER")
	}
	return stringTypes(mask), nil
}
