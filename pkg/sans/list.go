package sans

import (
	"cmp"
	"slices"
	"strings"
)

// Sorted returns each name once, DNS names first and alphabetically, then addresses in numeric order.
// Of equal names the first is kept, with its origin. The argument is left as it was.
func Sorted(names []Name) []Name {
	sorted := slices.Clone(names)
	slices.SortStableFunc(sorted, func(a, b Name) int {
		if a.Kind == IP && b.Kind == IP {
			return a.Addr().Compare(b.Addr())
		}
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Value, b.Value))
	})
	return slices.CompactFunc(sorted, func(a, b Name) bool { return a.ID == b.ID })
}

// Without returns the names that are not among others, in their order.
func Without(names, others []Name) []Name {
	exclude := make(map[ID]struct{}, len(others))
	for _, other := range others {
		exclude[other.ID] = struct{}{}
	}
	var rest []Name
	for _, name := range names {
		if _, excluded := exclude[name.ID]; !excluded {
			rest = append(rest, name)
		}
	}
	return rest
}

// Strings returns each name as [ID.String] gives it.
func Strings(names []Name) []string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = name.String()
	}
	return texts
}

// Join returns the names as one comma-separated text.
func Join(names []Name) string { return strings.Join(Strings(names), ", ") }
