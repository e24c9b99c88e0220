package profile

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/inventory"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/pkg/sans"
)

const inventoryHostname = "inventory_hostname"

// collector gathers one leaf's names.
type collector struct {
	*host
	leaf *spec.Leaf
}

func (h *host) collectNames(leaf *spec.Leaf, sources []source) {
	if len(sources) == 0 {
		return
	}
	c := collector{h, leaf}
	// The builder's buffers are reused, so that each leaf keeps slices of the exact size.
	leaf.Names, leaf.Seen = h.names[:0], h.seen[:0]
	leaf.Seen = append(leaf.Seen, spec.BuiltIn)
	for i := range sources {
		switch source := &sources[i]; {
		case !h.meets(source.When):
		case source.Option != "":
			c.fromOption(source)
		default:
			c.fromVariables(source)
		}
	}
	h.names, h.seen = leaf.Names, leaf.Seen
	leaf.Names, leaf.Seen = slices.Clone(leaf.Names), slices.Clone(leaf.Seen)
	c.settleHostName()
}

func (c collector) fromOption(source *source) {
	given := option.SAN
	if source.Option == option.DiscoverySRV.Name {
		given = option.DiscoverySRV
		if c.Options.IsSet(given) {
			c.leaf.Seen = append(c.leaf.Seen, given.Flag())
		}
	}
	names, err := ParseOption(c.Options, given)
	c.faults.Add(err)
	for _, name := range names {
		name.Origin.Host = c.name
		c.leaf.Names = append(c.leaf.Names, &spec.Name{Name: name, Use: source.Use, Optional: source.Optional})
	}
}

// ParseOption returns the names that an option such as --san gives; each value may list several.
func ParseOption(options option.Values, given *option.Option) ([]sans.Name, error) {
	var names []sans.Name
	var errs []error
	for _, list := range options.List(given) {
		for text := range strings.SplitSeq(sans.RedactList(list), ",") {
			name, err := sans.Parse(text)
			if err != nil {
				errs = append(errs, fmt.Errorf("%s %w", options.Source(given), err))
				continue
			}
			name.Origin.Variable = given.Flag()
			names = append(names, name)
		}
	}
	return names, errors.Join(errs...)
}

func (c collector) fromVariables(source *source) {
	overridden := false
	if source.Unless != "" {
		_, overridden = c.lookup(source.Unless)
	}
	found := false
	for _, variable := range source.Variables {
		if overridden || (found && source.First) {
			c.passOver(variable, source)
			continue
		}
		value, set, err := c.Inventory.Lookup(c.name, variable)
		if err != nil && (!source.SkipUndefined || !errors.Is(err, inventory.ErrUndefined)) {
			c.faults.Add(err)
		}
		if set && err == nil {
			found = true
			c.leaf.Seen = append(c.leaf.Seen, variable)
			c.addValue(variable, value, source)
		}
	}
	for _, template := range source.Names {
		expanded := c.expand(template, shortName(c.name))
		c.leaf.Seen = append(c.leaf.Seen, expanded.seen...)
		if found || overridden || expanded.text == "" {
			continue
		}
		// Only what a profile gives wholly by itself is built in.
		if expanded.origin.Variable == "" {
			c.addBuiltIn(expanded.text, source)
			continue
		}
		for text := range strings.SplitSeq(expanded.text, ",") {
			c.add(text, expanded.origin, source.Use, source.Optional || len(source.Variables) > 0, false)
		}
	}
}

type builtInKey struct {
	texts  string
	source *source
}

// addBuiltIn parses built-in names once for all hosts. They are most of a large run's names.
func (c collector) addBuiltIn(texts string, source *source) {
	key, start := builtInKey{texts, source}, len(c.leaf.Names)
	if names, known := c.builtIn[key]; known {
		c.leaf.Names = append(c.leaf.Names, names...)
		return
	}
	for text := range strings.SplitSeq(texts, ",") {
		c.add(text, sans.Origin{Variable: spec.BuiltIn}, source.Use, true, false)
	}
	c.builtIn[key] = slices.Clone(c.leaf.Names[start:])
}

// passOver notes a variable that is set but gives no name: it still tells the host's address.
func (c collector) passOver(variable string, source *source) {
	value, set := c.peek(variable)
	if !set {
		return
	}
	c.leaf.Seen = append(c.leaf.Seen, variable)
	text, _ := value.Text()
	if addr, err := netip.ParseAddr(text); err == nil && source.Use == spec.Address {
		c.leaf.Known = append(c.leaf.Known, addr.Unmap())
	}
}

func (c collector) addValue(variable string, value inventory.Value, source *source) {
	items := []inventory.Value{value}
	// A host has one address in each variable, so there a comma is a slip and no separator.
	if _, isList := value.Data.([]any); isList || (source.Use != spec.Address && variable != inventoryHostname) {
		if list, isText := value.Data.(string); isText {
			value.Data = sans.RedactList(list)
		}
		var err error
		items, err = value.Items()
		c.faults.Add(err)
	}
	for _, item := range items {
		if text := c.text(item); text != "" {
			c.add(text, c.origin(variable, item), source.Use, source.Optional, value.Secret || item.Secret)
		}
	}
}

func (c collector) add(text string, origin sans.Origin, use spec.Use, optional, secret bool) {
	name, err := sans.Parse(text)
	if err != nil {
		// A bad group variable is one mistake, however many hosts it reaches.
		mistake := sans.Origin{Variable: origin.Variable, Source: origin.Source, Input: text}
		if !c.refused[mistake] || origin.Source == "" {
			c.refused[mistake] = true
			c.refuse(origin, withoutSecret(err, secret))
		}
		return
	}
	if origin.Input = name.Origin.Input; secret {
		origin.Input = name.Value
	}
	name.Origin = origin
	if warning := name.Warning(); warning != "" {
		c.warn("%s: %s: %s %s", origin.Source, c.name, origin.Variable, warning)
	}
	c.leaf.Names = append(c.leaf.Names, &spec.Name{Name: name, Use: use, Optional: optional})
}

// settleHostName decides what the inventory name is: all that traffic can use when the host has no
// other address, and otherwise a label.
func (c collector) settleHostName() {
	hasAddress := slices.ContainsFunc(c.leaf.Names, func(name *spec.Name) bool { return name.Use == spec.Address })
	for _, name := range c.leaf.Names {
		switch {
		case name.Origin.Variable != inventoryHostname:
		case hasAddress:
			name.Optional = true
		default:
			name.Use = spec.Address
		}
	}
}

// advertised returns the first of the variables that gave one of the leaf's names.
func advertised(leaf *spec.Leaf, variables []string) string {
	for _, variable := range variables {
		if i := slices.IndexFunc(leaf.Names, func(name *spec.Name) bool { return name.Origin.Variable == variable }); i >= 0 {
			return leaf.Names[i].Value
		}
	}
	return ""
}

// isBehindNAT reports whether a public ansible_host is the only address that the leaf has.
func isBehindNAT(leaf *spec.Leaf) bool {
	public := false
	for _, name := range leaf.Names {
		if name.Use != spec.Address {
			continue
		}
		if name.Origin.Variable != "ansible_host" && name.Origin.Variable != "ansible_ssh_host" {
			return false
		}
		ec2, _ := name.EC2()
		carrierGrade := netip.PrefixFrom(netip.AddrFrom4([4]byte{100, 64}), 10) // RFC 6598
		addr := name.Addr()
		public = ec2.Public || (addr.Is4() && addr.IsGlobalUnicast() && !addr.IsPrivate() && !carrierGrade.Contains(addr))
	}
	return public
}
