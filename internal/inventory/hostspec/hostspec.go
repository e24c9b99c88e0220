// Package hostspec reads the way inventories write hosts: a name or an address, with ranges and a port.
package hostspec

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"unicode"

	"github.com/sanmint/sanmint/internal/fault"
)

const (
	// MaxHosts bounds a range, and a whole inventory.
	MaxHosts = 500_000
	// maxLength is twice the longest DNS name, which leaves room for ranges and bounds what they expand to.
	maxLength = 512

	letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits  = "0123456789"
)

// Expand returns the hosts that spec names, and its port or "". Errors do not repeat spec.
func Expand(spec string) (hosts []string, port string, err error) {
	switch {
	case spec == "":
		return nil, "", errors.New("is empty")
	case len(spec) > maxLength:
		return nil, "", fmt.Errorf("is longer than the limit of %d bytes", maxLength)
	case !strings.ContainsAny(spec, ":["):
		return []string{spec}, "", nil
	}
	name, port := cutPort(spec)
	if port != "" && !isAddress(name) {
		return nil, "", fault.Errorf("has a port after something that is not a host name or an address").
			Hint("set ansible_port instead")
	}
	hosts, err = expandRanges(name)
	return hosts, port, err
}

// IsHost reports whether Ansible would take all of spec for one host, where a colon could also separate patterns.
func IsHost(spec string) bool {
	name, _ := cutPort(spec)
	return isAddress(name)
}

func cutPort(spec string) (name, port string) {
	colon := strings.LastIndexByte(spec, ':')
	if colon < 0 || !isNumber(spec[colon+1:]) {
		return spec, ""
	}
	name, port = spec[:colon], spec[colon+1:]
	if len(name) > 2 && name[0] == '[' && name[len(name)-1] == ']' {
		return name[1 : len(name)-1], port
	}
	if strings.Contains(withoutRanges(name), ":") {
		return spec, "" // the last group of an IPv6 address
	}
	return name, port
}

// withoutRanges puts a digit in the place of each well-formed range.
func withoutRanges(name string) string {
	var out strings.Builder
	for {
		head, rest, opened := strings.Cut(name, "[")
		bounds, tail, closed := strings.Cut(rest, "]")
		if !opened || !closed {
			return out.String() + name
		}
		out.WriteString(head)
		if _, err := parseRange(bounds); err != nil || bounds[0] == ':' {
			out.WriteByte('?')
		} else {
			out.WriteByte('1')
		}
		name = tail
	}
}

func isAddress(name string) bool {
	name = withoutRanges(name)
	if _, err := netip.ParseAddr(name); err == nil {
		return true
	}
	for label := range strings.SplitSeq(name, ".") {
		odd := strings.ContainsFunc(label, func(c rune) bool {
			return c != '-' && c != '_' && !unicode.IsLetter(c) && !unicode.IsNumber(c)
		})
		if odd || label == "" || label[0] == '-' || strings.TrimRight(label, "-_") != label {
			return false
		}
	}
	return true
}

func isNumber(text string) bool { return text != "" && strings.Trim(text, digits) == "" }

// span is one [first:last:step].
type span struct {
	first, last, step int
	width             int // zero-padded to this
	alphabetic        bool
}

func (s span) count() int { return (s.last-s.first)/s.step + 1 }

func (s span) item(i int) string {
	position := s.first + i*s.step
	if s.alphabetic {
		return letters[position : position+1]
	}
	number := strconv.Itoa(position)
	return strings.Repeat("0", max(0, s.width-len(number))) + number
}

func parseRange(bounds string) (span, error) {
	malformed := fault.Errorf("has a malformed range").Hint("write [1:20], [01:20], [a:f] or, with a step, [1:20:2]")
	parts := strings.Split(bounds, ":")
	if len(parts) == 2 {
		parts = append(parts, "1")
	}
	if len(parts) != 3 {
		return span{}, malformed
	}
	first, last := parts[0], parts[1]
	if first == "" {
		first = "0"
	}
	s := span{first: strings.Index(letters, first), last: strings.Index(letters, last), step: number(parts[2])}
	s.alphabetic = len(first) == 1 && len(last) == 1 && s.first >= 0 && s.last >= 0
	if !s.alphabetic {
		s.first, s.last = number(first), number(last)
	}
	if len(first) > 1 && first[0] == '0' {
		s.width = len(first)
	}
	switch {
	case s.first < 0 || s.last < 0 || s.step < 1:
		return s, malformed
	case s.width > 0 && s.width != len(last):
		return s, fault.Errorf("has a zero-padded range whose ends differ in length").Hint("write [001:100], not [01:100]")
	case s.first > s.last:
		return s, fault.Errorf("has a range that runs backwards").Hint("put the lower end first")
	}
	return s, nil
}

// number is -1 for what is not a number of at most 18 digits.
func number(text string) int {
	value, err := strconv.Atoi(text)
	if err != nil || !isNumber(text) || len(text) > 18 {
		return -1
	}
	return value
}

func expandRanges(name string) ([]string, error) {
	var heads []string
	var spans []span
	total := 1
	for strings.Contains(name, "[") {
		head, rest, _ := strings.Cut(name, "[")
		bounds, tail, closed := strings.Cut(rest, "]")
		if !closed || strings.Contains(head, "]") {
			return nil, errors.New("has an unmatched bracket")
		}
		s, err := parseRange(bounds)
		if err != nil {
			return nil, err
		}
		if total *= min(s.count(), MaxHosts+1); total > MaxHosts {
			return nil, fault.Errorf("expands to more than the limit of %d hosts", MaxHosts).Hint("check the ends of the range")
		}
		heads, spans, name = append(heads, head), append(spans, s), tail
	}
	hosts := make([]string, total)
	var host []byte
	for i := range hosts {
		host = host[:0]
		period := total
		for j, s := range spans {
			period /= s.count()
			host = append(append(host, heads[j]...), s.item(i/period%s.count())...)
		}
		hosts[i] = string(append(host, name...))
	}
	return hosts, nil
}
