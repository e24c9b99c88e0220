package opensslconf

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/textfile"
)

// Change is one thing that [Repair] mended.
type Change struct {
	Place          // in the file as it was
	Problem string // such as `IP.1 "etcd1" is a host name`
	Action  string // such as "now DNS.3"
}

func (c Change) String() string { return fmt.Sprintf("%s: %s; %s", c.Place, c.Problem, c.Action) }

type edit struct {
	span
	text string
}

type repairer struct {
	*File
	edits   []edit
	changes []Change
	errs    fault.List
}

// Repair mends the lists of alternative names in a configuration; name is for messages. It gives a
// host name a DNS key and an address an IP key, renumbers repeated keys, of which OpenSSL would keep
// only the last, and removes empty and boolean entries. Every other byte stays. The error lists all
// that cannot be mended.
func Repair(name string, data []byte) ([]byte, []Change, error) {
	var r repairer
	var err error
	if change, unreadable := encodingChange(data); unreadable { // the one case in which the bytes cannot stay
		if data, err = textfile.Normalize(data); err != nil {
			return nil, nil, at(Place{File: name}, err)
		}
		change.Place = Place{name, 1}
		r.changes = append(r.changes, change)
	}
	if r.File, err = parseText(name, string(data)); err != nil {
		return nil, nil, err
	}
	r.checkReferences()
	r.mendLists()
	if err := r.errs.Err(); err != nil {
		return nil, nil, err
	}
	slices.SortStableFunc(r.changes, func(a, b Change) int { return cmp.Compare(a.Line, b.Line) })
	return applyEdits(data, r.edits), r.changes, nil
}

func encodingChange(data []byte) (_ Change, needed bool) {
	if bytes.IndexByte(data, 0) >= 0 {
		return Change{Problem: "OpenSSL cannot read UTF-16", Action: "now UTF-8"}, true
	}
	return Change{Problem: "OpenSSL does not end a line at CR", Action: "now LF"}, textfile.HasCRLineEnds(data)
}

// checkReferences reports the sections that [req] names and the file lacks, on which OpenSSL would still fail.
func (r *repairer) checkReferences() {
	settings, _ := r.Section("req")
	for _, setting := range settings {
		namesSection := slices.Contains([]string{"distinguished_name", "attributes", "req_extensions", "x509_extensions"}, setting.Key)
		if namesSection && r.sections[setting.Value] == nil {
			r.errs.Add(at(setting.Place, missingSection(setting.Value)))
		}
	}
}

func (r *repairer) mendLists() {
	mended, checked, ofSubject := map[string]bool{}, map[string]bool{}, r.subjectSections()
	for _, entry := range r.Entries {
		text, _ := cutCritical(entry.Value)
		if !listsNames(entry, text) || ofSubject[entry.Section] {
			continue
		}
		if !checked[entry.Section] {
			checked[entry.Section] = true
			r.checkOtherExtensions(entry.Section)
		}
		if !mended[text] {
			mended[text] = strings.HasPrefix(text, "@")
			r.mendList(entry, text)
		}
	}
	// The line that refers to this section is often in another file, or on a command line.
	if usual := r.sections["alt_names"]; usual != nil && len(usual.entries) > 0 && !mended["@alt_names"] {
		r.mendList(&Entry{Place: usual.entries[0].Place, Key: "[alt_names]"}, "@alt_names")
	}
}

// subjectSections returns the sections in which subjectAltName is a question or a rule, not a list.
func (r *repairer) subjectSections() map[string]bool {
	sections := map[string]bool{}
	for _, entry := range r.Entries {
		if entry.Key == "distinguished_name" || entry.Key == "attributes" || entry.Key == "policy" {
			sections[entry.Value] = true
		}
	}
	return sections
}

func listsNames(entry *Entry, text string) bool {
	return (entry.Key == "subjectAltName" || entry.Key == "issuerAltName") && entry.ReplacedBy == nil &&
		!isRawExtension(text) && !strings.HasPrefix(text, "issuer:")
}

// checkOtherExtensions reports the neighbours of a list of names on which OpenSSL would still fail.
func (r *repairer) checkOtherExtensions(section string) {
	entries, _ := r.Section(section)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Key, "AltName") {
			continue
		}
		encoder := encoder{File: r.File, Options: Options{Purpose: ForSigner}}
		if err := encoder.addExtension(entry); !errors.Is(err, errors.ErrUnsupported) {
			r.errs.Add(err)
		}
	}
}

func (r *repairer) checkOtherName(meant altName) error {
	encoder := encoder{File: r.File}
	if _, err := encoder.generalName(meant.kind, meant.value); !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

func (r *repairer) mendList(entry *Entry, text string) {
	items, err := r.items(entry, text)
	if err != nil {
		r.errs.Add(at(entry.Place, err))
		return
	}
	keys, kept := newKeyring(items), 0
	for _, it := range items {
		meant, err := judge(it)
		switch {
		case err != nil:
			kept++
		case meant.kind == "":
			err = r.remove(it, meant.problem, kept > 0)
		default:
			kept++
			if err = r.checkOtherName(meant); err == nil {
				err = r.rewrite(it, meant, keys)
			}
		}
		r.errs.Add(at(it.Place, err))
	}
	if kept == 0 {
		r.errs.Add(at(entry.Place, noNamesLeft(entry)))
	}
}

func (r *repairer) remove(it item, problem string, followsKept bool) error {
	if !it.inline {
		return r.change(it, problem, "removed", edit{span: it.entry.line.whole})
	}
	// An item goes with the comma before it or, at the head of the list, with the one after it.
	part := span{it.whole.from - len(","), it.whole.to}
	if !followsKept {
		if it.whole.to == len(it.entry.Value) {
			return nil // the list is empty now, which is reported
		}
		part = span{skipSpaces(it.entry.Value, it.whole.from), skipSpaces(it.entry.Value, it.whole.to+len(","))}
	}
	return r.change(it, problem, "removed", it.entry.editValue(part, ""))
}

func (r *repairer) rewrite(it item, meant altName, keys *keyring) error {
	key, problem := it.key, meant.problem
	if it.inline && !it.is(meant.kind) {
		key = meant.kind
	} else if !it.inline {
		first, repeated := keys.claim(it, meant)
		if repeated && problem == "" {
			problem = fmt.Sprintf("%s repeats the key of line %d, and OpenSSL keeps only the last", it.key, first.Line)
		}
		if repeated || !it.is(meant.kind) {
			key = keys.fresh(meant.kind)
		}
	}

	var edits []edit
	action := "now " + key
	if key != it.key {
		edits = append(edits, it.editKey(key))
	}
	if meant.value != it.value {
		edits = append(edits, it.entry.editValue(it.valueAt, meant.value))
		action += " " + strconv.Quote(meant.value)
	}
	if len(edits) == 0 {
		return nil
	}
	return r.change(it, problem, action, edits...)
}

func (r *repairer) change(it item, problem, action string, edits ...edit) error {
	var obstacle string
	switch {
	case it.entry.included:
		obstacle = "it is in an included file"
	case it.entry.fromEnvironment:
		obstacle = "its value comes from the environment"
	case it.entry.usedAsVariable:
		obstacle = "another line uses it as a variable"
	case slices.Contains(edits, edit{}):
		obstacle = "it is put together from variables, quotes or escapes"
	default:
		r.edits = append(r.edits, edits...)
		r.changes = append(r.changes, Change{it.Place, problem, action})
		return nil
	}
	return fault.Errorf("%s", problem).Hint("mend it by hand, because %s", obstacle)
}

// editValue replaces a part of the value. The edit is zero when the file does not spell that part out.
func (e *Entry) editValue(part span, text string) edit {
	inFile, _, found := e.locate(part)
	if !found {
		return edit{}
	}
	return edit{inFile, text}
}

func (i item) editKey(key string) edit {
	if i.inline {
		return i.entry.editValue(i.keyAt, key)
	}
	inFile, _ := i.entry.line.inFile(span{i.entry.keyAt, i.entry.keyAt + len(i.key)})
	return edit{inFile, key}
}

func applyEdits(data []byte, edits []edit) []byte {
	slices.SortFunc(edits, func(a, b edit) int { return cmp.Compare(a.from, b.from) })
	mended, copied := make([]byte, 0, len(data)), 0
	for _, change := range edits {
		mended = append(append(mended, data[copied:change.from]...), change.text...)
		copied = change.to
	}
	return append(mended, data[copied:]...)
}

// keyring hands out the keys of one section.
type keyring struct {
	highest map[string]uint64 // for each kind, the highest number in use
	written map[string]bool
	owners  map[string]keyOwner
}

type keyOwner struct {
	Place
	value string
}

func newKeyring(items []item) *keyring {
	keys := &keyring{map[string]uint64{}, map[string]bool{}, map[string]keyOwner{}}
	for _, it := range items {
		keys.written[it.key] = true
		kind, suffix, _ := strings.Cut(it.key, ".")
		if number, err := strconv.ParseUint(suffix, 10, 32); err == nil {
			keys.highest[kind] = max(keys.highest[kind], number)
		}
	}
	return keys
}

// claim gives an item the key that it has, unless an earlier item holds another name under it.
func (k *keyring) claim(it item, meant altName) (first Place, repeated bool) {
	owner, taken := k.owners[it.key]
	if !taken && it.is(meant.kind) {
		k.owners[it.key] = keyOwner{it.Place, meant.value}
	}
	return owner.Place, taken && owner.value != meant.value
}

func (k *keyring) fresh(kind string) string {
	for {
		k.highest[kind]++
		if key := kind + "." + strconv.FormatUint(k.highest[kind], 10); !k.written[key] {
			return key
		}
	}
}
