package jinja

import (
	"math/big"
	"net/netip"
	"strconv"
	"strings"
)

// addressFilter is the ansible.utils filters ipaddr, ipv4, ipv6, ipwrap, ipmath and nthhost.
func addressFilter(c call) (any, error) {
	name := strings.TrimPrefix(strings.TrimPrefix(c.name, "ansible.utils."), "ansible.netcommon.")
	var query any = ""
	if len(c.arguments) > 0 {
		query = c.arguments[0]
	}
	var convert func(address, any) (any, error)
	switch name {
	case "ipaddr", "ipv4", "ipv6":
		convert = func(a address, query any) (any, error) { return a.query(name, query) }
	case "ipwrap":
		convert = address.wrap
	case "ipmath":
		convert = address.add
	case "nthhost":
		convert = address.nthHost
	default:
		return nil, unsupported("the filter %q", c.name)
	}
	if len(c.arguments) > 1 || len(c.keywords) > 0 {
		return nil, unsupported("%s with these arguments", name)
	}
	one := func(value any) (any, error) {
		a, err := parseAddress(name, value)
		if err != nil {
			return nil, err
		}
		return convert(a, query)
	}
	list, isList := c.subject.([]any)
	if !isList || name == "ipmath" || name == "nthhost" {
		return one(c.subject)
	}
	results := []any{}
	for _, entry := range list {
		result, err := one(entry)
		if err != nil {
			return nil, err
		}
		if holds, _ := truth(result); holds || name == "ipwrap" {
			results = append(results, result)
		}
	}
	return results, nil
}

// address is an address with or without a prefix length. It is not valid where text is a host name.
type address struct {
	netip.Prefix
	text      string
	hasLength bool
}

// parseAddress accepts only what is clearly an address or clearly not one. Python's netaddr also reads integers,
// netmasks and short forms such as 10.1, and differently from one version to the next.
func parseAddress(operation string, value any) (address, error) {
	text, ok := value.(string)
	if !ok {
		return address{}, misuse(operation, value)
	}
	a := address{text: text, hasLength: strings.Contains(text, "/")}
	if a.hasLength {
		a.Prefix, _ = netip.ParsePrefix(text)
	} else if ip, err := netip.ParseAddr(text); err == nil && ip.Zone() == "" {
		a.Prefix = netip.PrefixFrom(ip, ip.BitLen())
	}
	// netaddr prints the addresses of ::/96, but for the first few, with a dotted end.
	embedsIPv4 := a.Addr().Is4In6() || netip.PrefixFrom(netip.IPv6Unspecified(), 96).Contains(a.Addr()) && !a.Addr().IsLoopback()
	isHostName := !strings.ContainsAny(text, ":/") && strings.Trim(strings.ToLower(text), "0123456789abcdefx._+- \t\n") != "" || text == ""
	if embedsIPv4 || !a.IsValid() && !isHostName || checkASCII(operation, text) != nil {
		return a, unsupported("%s on an unusual form of address", operation)
	}
	return a, nil
}

func (a address) withLength(ip netip.Addr) string { return netip.PrefixFrom(ip, a.Bits()).String() }

func (a address) query(filter string, query any) (any, error) {
	if !a.IsValid() || filter == "ipv4" && !a.Addr().Is4() || filter == "ipv6" && a.Addr().Is4() {
		return false, nil
	}
	isNetwork := !a.IsSingleIP() && a.Masked() == a.Prefix
	if position, err := toInt(query); err == nil && query != true && query != false {
		if a.IsSingleIP() {
			return a.query(filter, "")
		}
		if ip, ok := a.nth(position); ok && position > 0 {
			return a.withLength(ip), nil
		}
	}
	switch {
	case query == "" && a.hasLength, query == "net" && isNetwork:
		return a.String(), nil
	case query == "", query == "address" && (!isNetwork || a.Addr().Is6()):
		return a.Addr().String(), nil
	case query == "network":
		return a.Masked().Addr().String(), nil
	case query == "prefix":
		return int64(a.Bits()), nil
	}
	return nil, unsupported("%s with this query on this address", filter)
}

// nth counts from the start of the network, and reports false outside it.
func (a address) nth(position int64) (netip.Addr, bool) {
	ip, ok := offset(a.Masked().Addr(), position)
	return ip, ok && a.Contains(ip)
}

func offset(ip netip.Addr, amount int64) (netip.Addr, bool) {
	sum := new(big.Int).SetBytes(ip.AsSlice())
	sum.Add(sum, big.NewInt(amount))
	// An IPv6 address this low is one that netaddr prints in another form.
	if sum.Sign() < 0 || sum.BitLen() > ip.BitLen() || ip.Is6() && sum.BitLen() <= 48 {
		return ip, false
	}
	return netip.AddrFromSlice(sum.FillBytes(ip.AsSlice()))
}

func (a address) wrap(query any) (any, error) {
	switch {
	case query != "":
		return nil, unsupported("ipwrap with a query")
	case !a.Addr().Is6():
		return a.text, nil
	case a.hasLength:
		return "[" + a.Addr().String() + "]/" + strconv.Itoa(a.Bits()), nil
	}
	return "[" + a.Addr().String() + "]", nil
}

func (a address) add(query any) (any, error) {
	if amount, ok := query.(int64); ok && a.IsValid() {
		if ip, ok := offset(a.Addr(), amount); ok {
			return ip.String(), nil
		}
	}
	return nil, unsupported("ipmath unless it adds a number to an address")
}

func (a address) nthHost(query any) (any, error) {
	if position, ok := query.(int64); ok && position > 0 && a.IsValid() {
		if ip, ok := a.nth(position); ok {
			return ip.String(), nil
		}
	}
	return nil, unsupported("nthhost unless it counts forwards inside a network")
}
