package engine

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/inventory"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/profile"
)

// loadBlueprint reads the inventory and its settings, applies the profile, and consults DNS.
func (r *run) loadBlueprint(settings []*option.Option) error {
	if err := r.buildBlueprint(settings); err != nil {
		return err
	}
	return r.consultDNS()
}

func (r *run) buildBlueprint(settings []*option.Option) (err error) {
	for _, single := range []*option.Option{option.Name, option.CommonName, option.NoCN, option.Usage} {
		if r.Options.IsSet(single) {
			return fault.Usagef("%s goes with NAME arguments, not with an inventory", single.Flag()).Hint("a profile says what each host gets")
		}
	}
	if err := r.loadInventory(); err != nil {
		return err
	}
	r.applyLimit()
	// A bad setting does not hide the bad addresses: one run names them all.
	var faults fault.List
	faults.Add(r.readSettings(settings))
	if _, err := profile.ParseOption(r.Options, option.SAN); err != nil {
		return errors.Join(faults.Err(), err)
	}
	if r.profile, err = profile.Load(r.Options.Text(option.Profile)); err != nil {
		return errors.Join(faults.Err(), err)
	}
	r.blueprint, err = r.profile.Build(profile.Input{Inventory: r.Inventory, Options: r.Options, Selected: r.selected})
	if faults.Add(err); faults.Err() != nil {
		return faults.Err()
	}
	r.warnings = append(r.warnings, r.blueprint.Warnings...)
	if r.limitErr == nil {
		r.warnings = append(r.warnings, r.Inventory.Warnings()...)
	}
	r.Inventory = nil // the blueprint has all that is needed, and a large run can use the memory
	return nil
}

func (r *run) hasInventory() bool {
	return r.Inventory != nil || r.Options.IsSet(option.Inventories) || r.Options.IsSet(option.DiscoverySRV)
}

func (r *run) loadInventory() (err error) {
	if r.Inventory != nil {
		return nil
	}
	sources := r.Options.List(option.Inventories)
	if len(sources) == 0 && r.Options.IsSet(option.DiscoverySRV) {
		r.Inventory, err = r.discoverMembers()
		return err
	}
	if len(sources) == 0 {
		if sources, err = inventory.DefaultSources(); err != nil {
			return err
		}
	}
	if len(sources) == 0 {
		return fault.Usagef("no inventory was given").Hint("name one with -i, as in -i hosts.ini")
	}
	r.Inventory, err = inventory.Load(r.ctx, inventory.Options{
		Sources:           sources,
		ExtraVars:         r.Options.List(option.ExtraVars),
		FactsDir:          r.Options.Text(option.Facts),
		VaultPasswordFile: r.Options.Text(option.VaultPasswordFile),
		SkipLocked:        r.Options.On(option.SkipLocked),
		Stdin:             r.Stdin,
	})
	if err == nil && len(r.Inventory.Hosts()) == 0 {
		return fault.Errorf("the inventory %s has no hosts", strings.Join(sources, ", ")).Hint("check that this is the file you meant")
	}
	return err
}

func (r *run) applyLimit() {
	if !r.Options.IsSet(option.Limit) {
		return
	}
	var hosts []string
	hosts, r.limitErr = r.Inventory.Select(r.Options.Text(option.Limit))
	r.limited = make(map[string]bool, len(hosts))
	for _, host := range hosts {
		r.limited[host] = true
	}
	r.outside = map[string]bool{}
	for _, host := range r.Inventory.Hosts() {
		r.outside[host] = !r.limited[host]
	}
}

func (r *run) selected(host string) bool { return r.limited == nil || r.limited[host] }

// readSettings fills in the options that only the inventory gives.
func (r *run) readSettings(settings []*option.Option) error {
	all := r.Inventory.Hosts()
	hosts := all
	if len(r.limited) > 0 {
		hosts = slices.DeleteFunc(slices.Clone(all), func(host string) bool { return !r.limited[host] })
	}
	var faults fault.List
	for _, setting := range settings {
		if setting.Reach != option.Inventory || r.Options.IsSet(setting) {
			continue
		}
		texts, source, err := r.agreedValue(hosts, setting.Variable(), setting.Kind == option.List)
		// A pin protects the directory, so it counts whichever hosts carry it.
		if setting == option.CAFingerprint && texts == nil && err == nil && len(hosts) < len(all) {
			texts, source, err = r.agreedValue(all, setting.Variable(), true)
		}
		if err == nil {
			err = r.Options.Set(setting, source, texts...)
		}
		if faults.Add(fault.NotUsage(err)); setting == option.KeyType && r.Options.IsSet(setting) {
			r.defaultKeyType, r.keyTypeHosts = pki.KeyType(r.Options.Text(setting)), r.hostsThatSet(hosts, setting.Variable())
		}
	}
	if slices.Contains(settings, option.KeyType) && !r.Options.IsSet(option.KeyType) {
		bits, err := r.kubesprayNumber(hosts, option.KubesprayKeySize, 2048, 16384)
		if faults.Add(err); bits > 0 {
			r.defaultKeyType = pki.RSA(bits)
		}
	}
	if slices.Contains(settings, option.Days) && !r.Options.IsSet(option.Days) {
		days, err := r.kubesprayNumber(hosts, option.KubesprayDuration, option.Days.Min, option.Days.Max)
		if faults.Add(err); days > 0 {
			r.defaultDays = days
		}
	}
	return faults.Err()
}

func (r *run) hostsThatSet(hosts []string, variable string) map[string]bool {
	found := map[string]bool{"": true} // for what belongs to no host
	for _, host := range hosts {
		_, found[host], _ = r.Inventory.Lookup(host, variable) // agreedValue has reported any error
	}
	return found
}

func (r *run) kubesprayNumber(hosts []string, variable string, least, most int) (int, error) {
	texts, source, err := r.agreedValue(hosts, variable, false)
	if err != nil || texts == nil {
		return 0, err
	}
	number, err := strconv.Atoi(strings.TrimSpace(texts[0]))
	if err != nil || number < least || number > most {
		return 0, fault.Errorf("%s: %q is out of range", source, texts[0]).Hint("give a whole number from %d to %d", least, most)
	}
	return number, nil
}

// agreedValue returns a run-wide variable, on which all the hosts that set it must agree.
func (r *run) agreedValue(hosts []string, variable string, isList bool) (texts []string, source string, err error) {
	var first string
	for _, host := range hosts {
		value, set, err := r.Inventory.Lookup(host, variable)
		if err != nil {
			return nil, "", err
		}
		if !set {
			continue
		}
		own, err := textsOf(value, isList)
		switch {
		case err != nil:
			return nil, "", err
		case first == "":
			first, texts, source = host, own, strings.TrimPrefix(value.Source+": "+variable, ": ")
		case !slices.Equal(own, texts):
			return nil, "", fault.Errorf("%s differs between %s and %s (%s)", source, first, host, value.Source).
				Hint("it applies to the whole run: set it once, in group_vars/all, or pick one cluster with --limit")
		}
	}
	return texts, source, nil
}

func textsOf(value inventory.Value, isList bool) (texts []string, err error) {
	if mapping, isMapping := value.Data.(map[string]any); isMapping && isList {
		for key, entry := range mapping {
			texts = append(texts, fmt.Sprintf("%s=%v", key, entry))
		}
		slices.Sort(texts)
		return texts, nil
	}
	items := []inventory.Value{value}
	if isList {
		if items, err = value.Items(); err != nil {
			return nil, err
		}
	}
	for _, item := range items {
		text, err := item.Text()
		if err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}
	return texts, nil
}
