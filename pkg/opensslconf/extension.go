package opensslconf

import (
	"crypto/x509/pkix"
	"encoding/asn1"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
)

func isRawExtension(text string) bool {
	return strings.HasPrefix(text, "DER:") || strings.HasPrefix(text, "ASN1:")
}

// addExtension encodes an entry as x509v3_config(5) describes it. It replaces an earlier extension
// with the same identifier.
func (e *encoder) addExtension(entry *Entry) error {
	text, critical := cutCritical(entry.Value)
	value, err := e.encodeExtension(entry, text)
	if err != nil {
		return at(entry.Place, err)
	}
	var id asn1.ObjectIdentifier
	der, err := e.object(entry.Key)
	if err == nil {
		if _, err = asn1.Unmarshal(der, &id); err != nil {
			err = unsupported("an extension whose identifier has a part above 2^31")
		}
	}
	if err != nil {
		return at(entry.Place, err)
	}
	e.result.Extensions = slices.DeleteFunc(e.result.Extensions, func(other pkix.Extension) bool { return other.Id.Equal(id) })
	if value != nil {
		e.result.Extensions = append(e.result.Extensions, pkix.Extension{Id: id, Critical: critical, Value: value})
	}
	return nil
}

// extensionValue returns the value of an extension that was added earlier, or nil.
func (e *encoder) extensionValue(oid string) []byte {
	for _, extension := range e.result.Extensions {
		if extension.Id.String() == oid {
			return extension.Value
		}
	}
	return nil
}

// encodeExtension returns an extension's value, or nil where the entry asks for no extension.
func (e *encoder) encodeExtension(entry *Entry, text string) ([]byte, error) {
	if isRawExtension(text) {
		form, content, _ := strings.Cut(text, ":")
		if content = strings.TrimLeft(content, spaces); form == "DER" {
			return parseHex(content)
		}
		return e.typedValue(content)
	}
	switch entry.Key {
	case "subjectAltName", "issuerAltName":
		return e.altNames(entry, text)
	case "subjectKeyIdentifier":
		return e.subjectKeyID(text)
	case "certificatePolicies":
		return e.policies(inlineItems(entry, text))
	case "nsComment":
		return primitive(asn1.TagIA5String, []byte(text)), nil
	case "noCheck":
		return asn1.NullBytes, nil
	case "inhibitAnyPolicy":
		return e.typedValue("INTEGER:" + text)
	}
	encode := e.listEncoder(entry.Key)
	if encode == nil {
		return nil, unsupported("the extension %.100q", entry.Key)
	}
	items, err := e.items(entry, text)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(items, func(it item) bool { return it.key == "" }) {
		return nil, fault.Errorf("%s has an empty item", entry.Key).Hint("look for a stray comma, or remove the line")
	}
	return encode(slices.DeleteFunc(items, func(it item) bool {
		e.warnIfLost(it.entry, "")
		return it.entry.ReplacedBy != nil
	}))
}

func (e *encoder) listEncoder(extension string) func([]item) ([]byte, error) {
	switch extension {
	case "basicConstraints":
		return basicConstraints
	case "keyUsage":
		return namedBits("digitalSignature|Digital Signature", "nonRepudiation|Non Repudiation|contentCommitment",
			"keyEncipherment|Key Encipherment", "dataEncipherment|Data Encipherment", "keyAgreement|Key Agreement",
			"keyCertSign|Certificate Sign", "cRLSign|CRL Sign", "encipherOnly|Encipher Only", "decipherOnly|Decipher Only")
	case "nsCertType":
		return namedBits("client|SSL Client", "server|SSL Server", "email|S/MIME", "objsign|Object Signing",
			"reserved|Unused", "sslCA|SSL CA", "emailCA|S/MIME CA", "objCA|Object Signing CA")
	case "extendedKeyUsage":
		return sequenceOf(func(it item) ([]byte, error) { return e.object(it.word()) })
	case "tlsfeature":
		return sequenceOf(tlsFeature)
	case "authorityInfoAccess":
		return sequenceOf(e.accessDescription)
	case "crlDistributionPoints":
		return sequenceOf(e.distributionPoint)
	case "nameConstraints":
		return e.nameConstraints
	case "authorityKeyIdentifier":
		return e.authorityKeyID
	}
	return nil
}

// word returns what an item says in a list of single words: "word" inline, or "key = word" in a section.
func (i item) word() string {
	if i.value != "" {
		return i.value
	}
	return i.key
}

func sequenceOf(encode func(item) ([]byte, error)) func([]item) ([]byte, error) {
	return func(items []item) ([]byte, error) {
		members := make([][]byte, len(items))
		for i, it := range items {
			var err error
			if members[i], err = encode(it); err != nil {
				return nil, at(it.Place, err)
			}
		}
		return sequence(members...), nil
	}
}

func unknownItem(it item, choices string) error {
	return at(it.Place, fault.Errorf("%.100q does not belong in this extension", it.String()).
		Hint("give %s; critical comes first, directly before a comma", choices))
}

func basicConstraints(items []item) ([]byte, error) {
	var isCA, pathLength []byte
	for _, it := range items {
		switch it.key {
		case "CA":
			truth, err := parseBoolean(it.value)
			if err != nil {
				return nil, at(it.Place, err)
			}
			if isCA = nil; truth {
				isCA = primitive(asn1.TagBoolean, []byte{0xff})
			}
		case "pathlen":
			content, err := parseInteger(it.value)
			if err != nil {
				return nil, at(it.Place, err)
			}
			pathLength = primitive(asn1.TagInteger, content)
		default:
			return nil, unknownItem(it, "CA:TRUE, CA:FALSE or pathlen:NUMBER")
		}
	}
	return sequence(isCA, pathLength), nil
}

// namedBits encodes a BIT STRING. Each argument holds the spellings of one bit, separated by bars.
func namedBits(bits ...string) func([]item) ([]byte, error) {
	return func(items []item) ([]byte, error) {
		set := asn1.BitString{Bytes: make([]byte, (len(bits)+7)/8)}
		for _, it := range items {
			bit := slices.IndexFunc(bits, func(names string) bool { return slices.Contains(strings.Split(names, "|"), it.key) })
			if bit < 0 {
				choices := make([]string, len(bits))
				for i, names := range bits {
					choices[i], _, _ = strings.Cut(names, "|")
				}
				return nil, unknownItem(it, "any of "+strings.Join(choices, ", "))
			}
			set.Bytes[bit/8] |= 0x80 >> (bit % 8)
			set.BitLength = max(set.BitLength, bit+1)
		}
		set.Bytes = set.Bytes[:(set.BitLength+7)/8]
		return asn1.Marshal(set)
	}
}

// tlsFeature encodes the number of a TLS extension (RFC 7633).
func tlsFeature(it item) ([]byte, error) {
	numbers := strings.NewReplacer("status_request_v2", "17", "status_request", "5")
	content, err := parseInteger(numbers.Replace(strings.ToLower(it.word())))
	return primitive(asn1.TagInteger, content), err
}

// accessDescription encodes METHOD;TYPE:NAME, such as OCSP;URI:http://ocsp.example.
func (e *encoder) accessDescription(it item) ([]byte, error) {
	method, kind, found := strings.Cut(it.key, ";")
	if !found {
		return nil, unknownItem(it, "OCSP;URI:ADDRESS or caIssuers;URI:ADDRESS")
	}
	id, err := e.object(method)
	if err != nil {
		return nil, err
	}
	location, err := e.generalName(kind, it.value)
	return sequence(id, location), err
}

func (e *encoder) distributionPoint(it item) ([]byte, error) {
	if it.value == "" {
		return nil, unsupported("a distribution point that has a section of its own")
	}
	name, err := e.generalName(it.key, it.value)
	return sequence(wrapped(0, wrapped(0, name))), err
}

// policies encodes identifiers, and sections that hold a policyIdentifier and CPS addresses.
func (e *encoder) policies(items []item) ([]byte, error) {
	items = slices.DeleteFunc(items, func(it item) bool { return it.key == "ia5org" }) // matters to user notices only
	return sequenceOf(func(it item) ([]byte, error) {
		if name, isSection := strings.CutPrefix(it.key, "@"); isSection {
			return e.qualifiedPolicy(name)
		}
		id, err := e.object(it.String())
		return sequence(id), err
	})(items)
}

func (e *encoder) qualifiedPolicy(section string) ([]byte, error) {
	entries, err := e.entries(section)
	if err != nil {
		return nil, err
	}
	var id []byte
	var qualifiers [][]byte
	for _, entry := range entries {
		switch it := sectionItem(entry); {
		case it.key == "policyIdentifier":
			id, err = e.object(it.value)
		case it.is("CPS"):
			kind, _ := e.object("id-qt-cps")
			qualifiers = append(qualifiers, sequence(kind, primitive(asn1.TagIA5String, []byte(it.value))))
		default:
			err = unsupported("the policy qualifier %.100q", it.key)
		}
		if err != nil {
			return nil, at(entry.Place, err)
		}
	}
	switch {
	case id == nil:
		return nil, fault.Errorf("[%s] has no policyIdentifier", section).Hint("add the policy's dotted number")
	case len(qualifiers) == 0:
		return sequence(id), nil
	}
	return sequence(id, sequence(qualifiers...)), nil
}
