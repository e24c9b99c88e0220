package profile

import (
	"cmp"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/inventory"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/pkg/sans"
)

// The conversions that a value's "as" may name.
const (
	asLower        = "lower"
	asURLHost      = "url-host"      // an address or name, with brackets around IPv6
	asFirstAddress = "first-address" // of a network; of several, one for each
)

// host evaluates a profile's values for one host.
type host struct {
	*builder
	name string
}

// expansion is a text with its placeholders filled in.
type expansion struct {
	text   string
	origin sans.Origin // of the last variable that went into it; empty when only defaults did
	// optional lists the variables that went into it and that another run may lack: facts, and those with a default.
	optional []string
	seen     []string // every variable that could have gone into it, and is set
}

// lookup returns a variable, and reports a failure to read it.
func (h *host) lookup(variable string) (inventory.Value, bool) {
	value, set, err := h.Inventory.Lookup(h.name, variable)
	h.faults.Add(err)
	return value, set && err == nil
}

// peek is lookup for a variable whose value the certificate does not depend on.
func (h *host) peek(variable string) (inventory.Value, bool) {
	value, set, err := h.Inventory.Lookup(h.name, variable)
	return value, set && err == nil
}

func (h *host) refuse(origin sans.Origin, err error) {
	place := []string{origin.Source, cmp.Or(origin.Host, h.name), origin.Variable}
	if origin.Variable == "" || origin.Variable == spec.BuiltIn {
		place[2] = "the profile"
	}
	h.faults.Add(fmt.Errorf("%s %w", strings.TrimPrefix(strings.Join(place, ": "), ": "), err))
}

func (h *host) origin(variable string, value inventory.Value) sans.Origin {
	origin := sans.Origin{Host: h.name, Variable: variable, Source: value.Source}
	if variable == inventoryHostname {
		origin.Source = h.Inventory.HostSource(h.name)
	}
	return origin
}

func (h *host) expand(template, short string) expansion {
	if !strings.Contains(template, "$") {
		return expansion{text: template}
	}
	var result expansion
	result.text = os.Expand(template, func(name string) string {
		switch name {
		case "host":
			return h.name
		case "short":
			return short
		}
		part := h.value(name)
		if part.origin.Variable != "" {
			result.origin = part.origin
		}
		result.seen, result.optional = append(result.seen, part.seen...), append(result.optional, part.optional...)
		return part.text
	})
	return result
}

// giver returns the host whose variables give a value, or nil where the inventory has none.
func (h *host) giver(name string) *host {
	switch set := h.sets[h.Values[name].Of]; {
	case set == nil || set.has[h.name]:
	case len(set.hosts) > 0:
		return &host{h.builder, set.hosts[0]}
	case h.Values[name].Default == "":
		return nil // the host's own variables would give its own address for another's
	}
	return h
}

// setVariables lists every variable behind a template that is set, those of unused defaults too.
func (h *host) setVariables(template string) (variables []string) {
	os.Expand(template, func(name string) string {
		definition, defined := h.Values[name]
		if !defined {
			return ""
		}
		giver := h.giver(name)
		if giver == nil {
			return ""
		}
		for _, variable := range definition.Variables {
			if _, set := giver.peek(variable); set {
				variables = append(variables, variable)
			}
		}
		variables = append(variables, giver.setVariables(definition.Default)...)
		return ""
	})
	return variables
}

func (h *host) value(name string) expansion {
	definition, giver := h.Values[name], h.giver(name)
	if giver == nil {
		h.faults.Add(fault.Errorf("%s: the profile takes %s from a host in %s, and the inventory has none", h.name, name, h.Hosts[definition.Of].Groups[0]).
			Hint("add one, and keep the run to the others with --limit"))
		return expansion{}
	}
	h = giver
	var result expansion
	secret := false
	for _, variable := range definition.Variables {
		if len(result.seen) > 0 {
			if _, set := h.peek(variable); set {
				result.seen = append(result.seen, variable)
			}
		} else if value, set := h.lookup(variable); set {
			result, secret = expansion{origin: h.origin(variable, value), seen: []string{variable}}, value.Secret
			if definition.Default != "" || strings.HasPrefix(variable, "ansible_default_") {
				result.optional = []string{variable}
			}
			result.text = h.text(value)
		}
	}
	if len(result.seen) == 0 {
		result = h.expand(definition.Default, shortName(h.name))
		if definition.Default == "" {
			h.faults.Add(fault.Errorf("%s: the profile needs %s", h.name, strings.Join(definition.Variables, " or ")).Hint("set it in the inventory"))
		}
	}
	converted, err := convert(result.text, definition.As)
	if err != nil {
		h.refuse(result.origin, withoutSecret(err, secret))
	}
	result.text = converted
	return result
}

func (h *host) text(value inventory.Value) string {
	text, err := value.Text()
	h.faults.Add(err)
	return strings.TrimSpace(text)
}

func convert(text, as string) (string, error) {
	switch {
	case text == "":
	case as == asLower:
		return strings.ToLower(text), nil
	case as == asURLHost:
		name, err := sans.Parse(text)
		if name.Addr().Is6() {
			return "[" + name.Value + "]", nil
		}
		return name.Value, err
	case as == asFirstAddress:
		var addresses []string
		for network := range strings.SplitSeq(text, ",") {
			prefix, err := netip.ParsePrefix(strings.TrimSpace(network))
			first := prefix.Masked().Addr().Next()
			if err != nil || !prefix.Contains(first) {
				return "", fault.Errorf("%q is not a network", text).Hint("write it as 10.233.0.0/18")
			}
			addresses = append(addresses, first.String())
		}
		return strings.Join(addresses, ","), nil
	}
	return text, nil
}

// withoutSecret keeps a vaulted value out of the message that refuses it.
func withoutSecret(err error, secret bool) error {
	if !secret {
		return err
	}
	return fault.Errorf("has a vaulted value that cannot be used here").Hint("look at it with ansible-vault, and try it with sanmint sans VALUE")
}

func (h *host) meets(when conditions) bool {
	return len(when) == 0 || slices.ContainsFunc(when, func(entry map[string]list) bool {
		holds := true
		for name, accepted := range entry { // every name is read, so that errors do not depend on the map's order
			holds = h.hasOneOf(name, accepted) && holds
		}
		return holds
	})
}

func (h *host) hasOneOf(name string, accepted []string) bool {
	var text string
	if h.Values[name] != nil {
		text = h.value(name).text
	} else if value, set := h.lookup(name); set {
		text = h.text(value)
	}
	return slices.ContainsFunc(accepted, func(wanted string) bool {
		if wanted != "true" && wanted != "false" {
			return strings.EqualFold(text, wanted)
		}
		truth, _ := inventory.ParseBool(text) // as Ansible's bool filter: what is not true is false
		return truth == (wanted == "true")
	})
}
