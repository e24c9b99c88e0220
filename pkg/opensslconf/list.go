package opensslconf

import (
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
)

// item is one member of a list: "key:value" or "key" in a comma-separated value, or an entry of the
// section that "@section" names.
type item struct {
	Place
	key, value string
	entry      *Entry

	inline         bool
	keyAt, valueAt span // in entry.Value
	whole          span // from one comma to the next
}

func (i item) String() string {
	if i.inline && i.value != "" {
		return i.key + ":" + i.value
	}
	return i.key
}

// is reports whether the key is word, or word with a dot and a suffix that keeps it unique.
func (i item) is(word string) bool {
	base, _, _ := strings.Cut(i.key, ".")
	return base == word
}

// cutCritical returns an extension's value without its "critical," prefix.
func cutCritical(value string) (string, bool) {
	rest, critical := strings.CutPrefix(value, "critical,")
	if critical {
		rest = strings.TrimLeft(rest, spaces)
	}
	return rest, critical
}

// items returns the list that text, the end of the entry's value, stands for. It includes empty
// items, and those that a repeated key replaces.
func (f *File) items(entry *Entry, text string) ([]item, error) {
	name, isReference := strings.CutPrefix(text, "@")
	if !isReference {
		return inlineItems(entry, text), nil
	}
	found := f.sections[name]
	if found == nil || len(found.entries) == 0 {
		return nil, fault.Errorf("%s refers to [%s], which is missing or empty", entry.Key, name).
			Hint("fill that section, or remove this line")
	}
	items := make([]item, len(found.entries))
	for i, member := range found.entries {
		items[i] = sectionItem(member)
	}
	return items, nil
}

func sectionItem(entry *Entry) item {
	return item{Place: entry.Place, key: entry.Key, value: entry.Value, entry: entry, valueAt: span{0, len(entry.Value)}}
}

func inlineItems(entry *Entry, text string) []item {
	var items []item
	from := len(entry.Value) - len(text)
	for part := range strings.SplitSeq(text, ",") {
		key, value, _ := strings.Cut(part, ":")
		next := item{Place: entry.Place, entry: entry, inline: true, whole: span{from, from + len(part)}}
		next.keyAt = trimmed(entry.Value, span{from, from + len(key)})
		next.valueAt = trimmed(entry.Value, span{next.whole.to - len(value), next.whole.to})
		next.key, next.value = entry.Value[next.keyAt.from:next.keyAt.to], entry.Value[next.valueAt.from:next.valueAt.to]
		_, next.Line, _ = entry.locate(next.keyAt)
		items = append(items, next)
		from = next.whole.to + len(",")
	}
	return items
}
