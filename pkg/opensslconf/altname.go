package opensslconf

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/pkg/sans"
)

// altName is what an item in a list of alternative names was meant to say. Request and Repair share
// this judgement, so that a file gives the same names before and after its repair.
type altName struct {
	kind    string    // DNS, IP, email and so on; empty for an item that says nothing
	value   string    // as written, unless that is wrong
	name    sans.Name // for DNS and IP
	problem string    // what is wrong with the item as written, if anything
}

func judge(it item) (altName, error) {
	kind := meantKind(it.key)
	problem := func(what string) string { return fmt.Sprintf("%s %.300q is %s", it.key, sans.Redact(it.value), what) }
	switch word := strings.ToLower(strings.TrimSpace(it.value)); {
	case kind == "" && (it.key != "" || it.value != ""):
		return altName{}, unknownNameType(it.key)
	case word == "":
		return altName{problem: cmp.Or(it.key, "an item of the list") + " is empty"}, nil
	case word == "true" || word == "false":
		return altName{problem: problem("a boolean")}, nil
	case word == "none" || word == "null":
		return altName{problem: problem("a null")}, nil
	}

	meant := altName{kind: kind, value: it.value}
	if !it.is(kind) {
		meant.problem = fmt.Sprintf("OpenSSL does not know the key %s", it.key)
	}
	if kind != "DNS" && kind != "IP" {
		return meant, nil
	}
	name, err := sans.Parse(it.value)
	if err != nil {
		return altName{}, fmt.Errorf("%s %w", it.key, err)
	}
	name.Origin.Variable, name.Origin.Source = it.key, it.Place.String()
	meant.name, meant.kind = name, nameKey(name.Kind)
	if !isBare(it.value, name) {
		meant.value, meant.problem = name.Value, problem("not in the form that a certificate holds")
	}
	if meant.kind != kind {
		meant.problem = problem(map[sans.Kind]string{sans.DNS: "a host name", sans.IP: "an IP address"}[name.Kind])
	}
	return meant, nil
}

// meantKind reads a key as its author meant it: dns.1, DNS1 and "IP Address" too.
func meantKind(key string) string {
	word, _, _ := strings.Cut(key, ".")
	word = strings.TrimSuffix(strings.TrimRight(word, "0123456789_-"), " Address")
	kinds := []string{"DNS", "IP", "email", "URI", "RID", "dirName", "otherName"}
	if i := slices.IndexFunc(kinds, func(kind string) bool { return strings.EqualFold(kind, word) }); i >= 0 {
		return kinds[i]
	}
	return ""
}

// isBare reports whether text is the name alone, in ASCII, with no port, brackets, zone or URL around it.
func isBare(text string, name sans.Name) bool {
	if name.Kind == sans.IP {
		addr, err := netip.ParseAddr(text)
		return err == nil && addr.Zone() == ""
	}
	text = strings.TrimSuffix(text, ".")
	return len(text) == len(name.Value) && strings.EqualFold(text, name.Value)
}

func noNamesLeft(entry *Entry) error {
	return fault.Errorf("%s has no name left without its empty and boolean entries", entry.Key).
		Hint("add a name, or remove this line")
}
