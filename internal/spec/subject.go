package spec

import (
	"crypto/sha256"
	"fmt"
	"unicode/utf8"
)

// maxCommonName is ub-common-name (RFC 5280, appendix A), which OpenSSL enforces.
const maxCommonName = 64

// FitCommonName cuts a name that is too long, and ends it in a hash of the whole so that it stays distinct.
func FitCommonName(name string) string {
	if utf8.RuneCountInString(name) <= maxCommonName {
		return name
	}
	suffix := fmt.Sprintf("-%.4x", sha256.Sum256([]byte(name)))
	return string([]rune(name)[:maxCommonName-len(suffix)]) + suffix
}
