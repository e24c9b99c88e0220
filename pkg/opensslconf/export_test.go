package opensslconf

import "slices"

// KnownNames returns every name of an object identifier that the package has built in.
func KnownNames() []string {
	var names []string
	for _, known := range &knownObjects {
		names = append(names, known.short, known.long)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}
