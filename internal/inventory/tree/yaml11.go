package tree

import (
	"regexp"
	"strings"
	"sync"
)

// The library resolves YAML 1.2 and Ansible resolves YAML 1.1 (https://yaml.org/type/), so plain scalars are typed here.
var yaml11 = sync.OnceValue(func() (forms struct{ integer, float, base60, date *regexp.Regexp }) {
	forms.integer = regexp.MustCompile(`^[-+]?(0b[01_]+|0[0-7_]*|[1-9][0-9_]*|0x[0-9a-fA-F_]+)$`)
	forms.float = regexp.MustCompile(`^([-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)([eE][-+][0-9]+)?$`)
	forms.base60 = regexp.MustCompile(`^[-+]?([1-9][0-9_]*(:[0-5]?[0-9])+|[0-9][0-9_]*(:[0-5]?[0-9])+\.[0-9_]*)$`)
	forms.date = regexp.MustCompile(`^\d{4}-(\d\d-\d\d|\d\d?-\d\d?([Tt]|[ \t]+)\d\d?:\d\d:\d\d(\.\d*)?([ \t]*(Z|[-+]\d\d?(:\d\d)?))?)$`)
	return forms
})

// resolvePlain gives an unquoted scalar its YAML 1.1 type.
func (n *Node) resolvePlain() {
	switch n.Text {
	case "", "~", "null", "Null", "NULL":
		n.Kind = Null
	case "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON":
		n.setBool(true)
	case "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		n.setBool(false)
	case ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF", "-.inf", "-.Inf", "-.INF", ".nan", ".NaN", ".NAN":
		n.Kind, n.Text = Float, strings.Replace(n.Text, ".", "", 1)
	default:
		// No number has two dots, which spares IPv4 addresses the patterns.
		if strings.IndexByte("0123456789+-.", n.Text[0]) >= 0 && strings.Count(n.Text, ".") < 2 {
			n.resolveNumber()
		}
	}
}

func (n *Node) resolveNumber() {
	forms := yaml11()
	switch digits := strings.ReplaceAll(n.Text, "_", ""); {
	case forms.integer.MatchString(n.Text):
		n.setInt(digits, 0)
	case forms.float.MatchString(n.Text):
		n.Kind, n.Text = Float, digits
	case forms.base60.MatchString(n.Text):
		n.Refuse(n.File.Quote(n.Text)+" has no quotes, so Ansible's YAML takes it for a base-60 number", "quote it")
	case forms.date.MatchString(n.Text):
		n.Refuse(n.File.Quote(n.Text)+" has no quotes, so Ansible's YAML takes it for a date", "quote it")
	}
}
