package opensslconf

import (
	"bytes"
	"encoding/asn1"
	"encoding/hex"
	"math/big"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/sanmint/sanmint/internal/fault"
)

// element returns the DER element with that tag around the parts.
func element(class, tag int, compound bool, parts ...[]byte) []byte {
	der, _ := asn1.Marshal(asn1.RawValue{Class: class, Tag: tag, IsCompound: compound, Bytes: slices.Concat(parts...)})
	return der // a RawValue always encodes
}

func primitive(tag int, content []byte) []byte {
	return element(asn1.ClassUniversal, tag, false, content)
}

func sequence(parts ...[]byte) []byte {
	return element(asn1.ClassUniversal, asn1.TagSequence, true, parts...)
}

func setOf(parts ...[]byte) []byte {
	sorted := slices.SortedFunc(slices.Values(parts), bytes.Compare)
	return element(asn1.ClassUniversal, asn1.TagSet, true, sorted...)
}

// tagged is [tag] IMPLICIT around primitive content.
func tagged(tag int, content []byte) []byte {
	return element(asn1.ClassContextSpecific, tag, false, content)
}

// wrapped is [tag] around whole elements.
func wrapped(tag int, parts ...[]byte) []byte {
	return element(asn1.ClassContextSpecific, tag, true, parts...)
}

// integerContent returns the content bytes of an INTEGER.
func integerContent(number *big.Int) []byte {
	var raw asn1.RawValue
	der, _ := asn1.Marshal(number) // a non-nil integer always encodes
	_, _ = asn1.Unmarshal(der, &raw)
	return raw.Bytes
}

// parseInteger reads a decimal or 0x number, and returns its content bytes.
func parseInteger(text string) ([]byte, error) {
	digits, base := text, 10
	if rest, isHex := strings.CutPrefix(strings.ToLower(text), "0x"); isHex {
		digits, base = rest, 16
	}
	const maxDigits = 1000 // conversion is quadratic
	if len(digits) <= maxDigits {
		if number, ok := new(big.Int).SetString(digits, base); ok {
			return integerContent(number), nil
		}
	}
	return nil, fault.Errorf("%.50q is not a number", text).Hint("give a whole number")
}

func parseBoolean(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "y":
		return true, nil
	case "false", "no", "n":
		return false, nil
	}
	return false, fault.Errorf("%.50q is not a boolean", text).Hint("give TRUE or FALSE")
}

func parseHex(text string) ([]byte, error) {
	data, err := hex.DecodeString(strings.ReplaceAll(text, ":", ""))
	if err != nil || len(data) == 0 {
		return nil, fault.Errorf("%.50q is not hexadecimal", text).Hint("write bytes as 01:AB or 01AB")
	}
	return data, nil
}

// stringTypes is a set of ASN.1 string types, with the bits that string_mask = MASK:n uses.
type stringTypes uint64

const (
	numericString   stringTypes = 0x0001
	printableString stringTypes = 0x0002
	t61String       stringTypes = 0x0004
	ia5String       stringTypes = 0x0010
	bmpString       stringTypes = 0x0800
	utf8String      stringTypes = 0x2000

	directoryString = printableString | t61String | bmpString | utf8String
)

// latin1 reads each byte as one character, as OpenSSL does unless it is told of UTF-8.
func latin1(text string) []rune {
	runes := make([]rune, len(text))
	for i := range len(text) {
		runes[i] = rune(text[i])
	}
	return runes
}

// encodeString returns the text in the narrowest of the types that can hold it, or nil.
func encodeString(text []rune, allowed stringTypes) []byte {
	for _, candidate := range []struct {
		bit   stringTypes
		tag   int
		holds func(rune) bool
	}{
		{numericString, asn1.TagNumericString, func(r rune) bool { return r == ' ' || (r >= '0' && r <= '9') }},
		{printableString, asn1.TagPrintableString, isPrintable},
		{ia5String, asn1.TagIA5String, func(r rune) bool { return r < utf8.RuneSelf }},
		{t61String, asn1.TagT61String, func(r rune) bool { return r <= 0xff }},
		{bmpString, asn1.TagBMPString, func(r rune) bool { return utf16.RuneLen(r) == 1 }},
		{utf8String, asn1.TagUTF8String, utf8.ValidRune},
	} {
		if allowed&candidate.bit != 0 && !slices.ContainsFunc(text, func(r rune) bool { return !candidate.holds(r) }) {
			return primitive(candidate.tag, stringContent(text, candidate.bit))
		}
	}
	return nil
}

func isPrintable(r rune) bool {
	return strings.ContainsRune(" '()+,-./:=?0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", r)
}

func stringContent(text []rune, as stringTypes) []byte {
	if as == utf8String {
		return []byte(string(text))
	}
	var content []byte
	for _, r := range text {
		if as == bmpString {
			content = append(content, byte(r>>8&0xff))
		}
		content = append(content, byte(r&0xff))
	}
	return content
}

// typedValue encodes TYPE:VALUE, the single values of ASN1_generate_nconf(3).
func (e *encoder) typedValue(text string) ([]byte, error) {
	kind, value, _ := strings.Cut(text, ":")
	var as stringTypes
	switch strings.ToUpper(strings.TrimSpace(kind)) {
	case "NULL":
		return asn1.NullBytes, nil
	case "BOOL", "BOOLEAN":
		truth, err := parseBoolean(value)
		if err != nil {
			return nil, err
		}
		return asn1.Marshal(truth)
	case "INT", "INTEGER":
		content, err := parseInteger(value)
		return primitive(asn1.TagInteger, content), err
	case "OID", "OBJECT":
		return e.object(value)
	case "OCT", "OCTETSTRING":
		return primitive(asn1.TagOctetString, []byte(value)), nil
	case "UTF8", "UTF8STRING":
		as = utf8String
	case "IA5", "IA5STRING":
		as = ia5String
	case "PRINTABLE", "PRINTABLESTRING":
		as = printableString
	case "BMP", "BMPSTRING":
		as = bmpString
	default:
		return nil, unsupported("the ASN.1 form %.50q", kind)
	}
	if der := encodeString(latin1(value), as); der != nil {
		return der, nil
	}
	return nil, fault.Errorf("%s cannot hold %.100q", kind, value).Hint("use UTF8String")
}
