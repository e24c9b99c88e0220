package opensslconf

import (
	"net/netip"
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
)

// The choices of a GeneralName (RFC 5280, section 4.2.1.6).
const (
	tagOtherName    = 0
	tagEmail        = 1
	tagDNS          = 2
	tagDirName      = 4
	tagURI          = 6
	tagIP           = 7
	tagRegisteredID = 8
)

// altNames encodes subjectAltName or issuerAltName, with every name under the type that its form has.
func (e *encoder) altNames(entry *Entry, text string) ([]byte, error) {
	if entry.Key == "issuerAltName" && text == "issuer:copy" {
		if own := e.extensionValue(oidSubjectAltName); own != nil && e.Purpose == ForSelfSigned {
			return own, nil
		}
		return nil, unsupported("issuer:copy, except after the subjectAltName of a self-signed certificate")
	}
	items, err := e.items(entry, text)
	if err != nil {
		return nil, err
	}
	if entry.Key == "subjectAltName" {
		e.result.Names = nil
	}
	var errs fault.List
	var names [][]byte
	for _, it := range items {
		if it.entry.ReplacedBy != nil && !it.inline && !e.KeepRepeated {
			e.warnIfLost(it.entry, "; sanmint repair renumbers it")
			continue
		}
		der, meant, err := e.altName(it)
		errs.Add(at(it.Place, err))
		if e.size > maxReferenced {
			break
		}
		if meant.kind != "" {
			names = append(names, der)
		}
		if meant.name.Kind != 0 && entry.Key == "subjectAltName" {
			e.result.Names = append(e.result.Names, meant.name)
		}
	}
	if errs.Err() == nil && len(names) == 0 {
		return nil, noNamesLeft(entry)
	}
	return sequence(names...), errs.Err()
}

func (e *encoder) altName(it item) ([]byte, altName, error) {
	meant, err := judge(it)
	switch {
	case err != nil:
		return nil, meant, err
	case meant.kind == "":
		e.warn(it.Place, "%s; left out", meant.problem)
		return nil, meant, nil
	case meant.problem != "":
		e.warn(it.Place, "%s; using %s:%s", meant.problem, meant.kind, meant.value)
	}
	if meant.kind != "email" || (meant.value != "copy" && meant.value != "move") {
		der, err := e.generalName(meant.kind, meant.value)
		return der, meant, err
	}
	if meant.value == "move" {
		return nil, meant, unsupported("email:move")
	}
	var copies []byte
	for _, f := range e.subject {
		if oid, _ := e.resolve(f.name); longName(oid) == "emailAddress" {
			copies = append(copies, tagged(tagEmail, []byte(f.text))...)
		}
	}
	return copies, meant, nil
}

// generalName encodes a name as the type that its key gives.
func (e *encoder) generalName(key, value string) ([]byte, error) {
	if value == "" {
		return nil, fault.Errorf("%.100q has no value", key).Hint("write TYPE:NAME")
	}
	switch kind, _, _ := strings.Cut(key, "."); kind {
	case "DNS":
		return tagged(tagDNS, []byte(value)), nil
	case "email":
		return tagged(tagEmail, []byte(value)), nil
	case "URI":
		return tagged(tagURI, []byte(value)), nil
	case "IP":
		address, err := addressBytes(value)
		return tagged(tagIP, address), err
	case "RID":
		oid, known := e.resolve(value)
		if !known {
			return nil, unknownObject(value)
		}
		return tagged(tagRegisteredID, oidContent(oid)), nil
	case "dirName":
		return e.directoryName(value)
	case "otherName":
		return e.otherName(value)
	}
	return nil, unknownNameType(key)
}

func unknownNameType(key string) error {
	return fault.Errorf("%.100q is not a type of name", key).
		Hint("the types are DNS, IP, email, URI, RID, dirName and otherName")
}

func addressBytes(text string) ([]byte, error) {
	addr, err := netip.ParseAddr(text)
	if err != nil || addr.Zone() != "" {
		return nil, fault.Errorf("%.100q is not an IP address", text).Hint("give a host name the type DNS")
	}
	return addr.AsSlice(), nil
}

func (e *encoder) directoryName(section string) ([]byte, error) {
	entries, err := e.entries(section)
	if err != nil {
		return nil, err
	}
	fields := make([]field, len(entries))
	for i, entry := range entries {
		fields[i] = sectionField(entry)
	}
	name, err := e.distinguishedName(fields, false) // OpenSSL never reads these as UTF-8
	return wrapped(tagDirName, name), err
}

// otherName encodes OID;TYPE:VALUE.
func (e *encoder) otherName(text string) ([]byte, error) {
	name, content, _ := strings.Cut(text, ";")
	id, err := e.object(name)
	if err != nil {
		return nil, err
	}
	value, err := e.typedValue(content)
	return wrapped(tagOtherName, id, wrapped(0, value)), err
}

// nameConstraints encodes items such as permitted;DNS:.example.com and excluded;IP:10.0.0.0/255.0.0.0.
func (e *encoder) nameConstraints(items []item) ([]byte, error) {
	subtrees := map[string][][]byte{}
	for _, it := range items {
		side, key, _ := strings.Cut(it.key, ";")
		if side != "permitted" && side != "excluded" {
			return nil, unknownItem(it, "permitted;TYPE:NAME or excluded;TYPE:NAME")
		}
		encode := e.generalName
		if (item{key: key}).is("IP") {
			encode = addressRange
		}
		base, err := encode(key, it.value)
		if err != nil {
			return nil, at(it.Place, err)
		}
		subtrees[side] = append(subtrees[side], sequence(base))
	}
	var sides [][]byte
	for tag, side := range []string{"permitted", "excluded"} {
		if subtrees[side] != nil {
			sides = append(sides, wrapped(tag, subtrees[side]...))
		}
	}
	return sequence(sides...), nil
}

func addressRange(_, text string) ([]byte, error) {
	first, second, _ := strings.Cut(text, "/")
	address, _ := addressBytes(first)
	mask, _ := addressBytes(second)
	if address == nil || len(address) != len(mask) {
		return nil, fault.Errorf("%.100q is not a range of addresses", text).Hint("write ADDRESS/MASK, as in 10.0.0.0/255.0.0.0")
	}
	return tagged(tagIP, append(address, mask...)), nil
}
