package etcdconf

import (
	"cmp"
	"fmt"
	"strings"
)

// Version is a release line of etcd.
type Version struct{ Major, Minor int }

// ParseVersion reads the start of a text such as 3.5, v3.5.9 or 3.6.5-0.
func ParseVersion(text string) (Version, bool) {
	var v Version
	if _, err := fmt.Sscanf(strings.TrimPrefix(strings.TrimSpace(text), "v"), "%d.%d", &v.Major, &v.Minor); err != nil || v.Major != 3 {
		return Version{}, false
	}
	return v, true
}

// Known reports whether the version is not the zero one.
func (v Version) Known() bool { return v != Version{} }

// Before reports whether the version is known to be older.
func (v Version) Before(major, minor int) bool {
	return v.Known() && cmp.Or(cmp.Compare(v.Major, major), cmp.Compare(v.Minor, minor)) < 0
}

func (v Version) String() string { return fmt.Sprintf("%d.%d", v.Major, v.Minor) }
