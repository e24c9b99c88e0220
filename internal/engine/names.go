package engine

import (
	"context"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/profile"
	"github.com/sanmint/sanmint/internal/resolve"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/pkg/sans"
)

// NameList is the result of Names.
type NameList struct {
	Names    []NameRow `json:"names"`
	Warnings []string  `json:"warnings"`
}

// NameRow is one classified value.
type NameRow struct {
	Input     string   `json:"input"`
	Type      string   `json:"type"`
	Value     string   `json:"value"`
	Host      string   `json:"host"`
	Variable  string   `json:"variable"`
	Source    string   `json:"source"`
	Addresses []string `json:"addresses"`     // what DNS answered
	DNS       string   `json:"dns,omitempty"` // why it gave no address
	EC2       *EC2     `json:"ec2,omitempty"`
}

// EC2 is what an EC2 name tells.
type EC2 struct {
	Public  bool   `json:"public"`
	Region  string `json:"region"`
	Address string `json:"address,omitempty"`
}

// Names classifies the arguments, or else the names of each host in the inventory.
func Names(ctx context.Context, request Request) (*NameList, error) {
	r := newRun(ctx, request)
	if err := r.loadNames(); err != nil {
		return nil, err
	}
	answers, err := r.lookUp(r.dialledNames())
	if err != nil {
		return nil, err
	}
	list := &NameList{Names: []NameRow{}, Warnings: r.warnings}
	for _, leaves := range byHost(r.blueprint.Leaves) {
		listed := map[sans.Name]bool{}
		for _, leaf := range leaves {
			for _, name := range leaf.Names {
				if !listed[name.Name] || leaf.Host == "" {
					listed[name.Name] = true
					list.Names = append(list.Names, nameRow(leaf.Host, name, answers))
				}
			}
		}
	}
	return list, nil
}

func (r *run) loadNames() error {
	if len(r.Args) == 0 && (r.hasInventory() || !r.Options.IsSet(option.SAN)) {
		if err := r.loadBlueprint(option.ForSANs); err != nil {
			return err
		}
		return r.limitErr
	}
	names, err := r.argumentNames()
	if err != nil {
		return err
	}
	r.blueprint = &spec.Blueprint{Leaves: []*spec.Leaf{{Kind: &spec.Kind{}, Names: names}}}
	return r.consultDNS()
}

// argumentNames classifies the arguments and --san.
func (r *run) argumentNames() ([]*spec.Name, error) {
	if r.Options.Source(option.Inventories) == option.Inventories.Flag() {
		return nil, fault.Usagef("both names and an inventory were given").Hint("give one or the other; to pick hosts, use --limit")
	}
	var faults fault.List
	var names []*spec.Name
	for _, argument := range r.Args {
		name, err := sans.Parse(argument)
		faults.Add(err)
		name.Origin.Variable = "argument"
		names = append(names, &spec.Name{Name: name, Use: spec.Alias})
		if warning := name.Warning(); warning != "" {
			r.warn("%s", warning)
		}
	}
	extra, err := profile.ParseOption(r.Options, option.SAN)
	faults.Add(err)
	for _, name := range extra {
		names = append(names, &spec.Name{Name: name, Use: spec.Alias})
	}
	return names, faults.Err()
}

func nameRow(host string, name *spec.Name, answers map[string]resolve.Answer) NameRow {
	origin := name.Origin
	row := NameRow{
		Input: origin.Input, Type: name.Kind.String(), Value: name.Value,
		Host: host, Variable: origin.Variable, Source: origin.Source, Addresses: []string{},
	}
	if answer, asked := answers[name.Value]; asked && isDialled(name) {
		if row.Addresses = addressTexts(answer.Addrs); answer.Status != resolve.Found {
			row.DNS = answer.Status.String()
		}
	}
	if ec2, isEC2 := name.EC2(); isEC2 {
		if row.EC2 = (&EC2{Public: ec2.Public, Region: ec2.Region}); ec2.Addr.IsValid() {
			row.EC2.Address = ec2.Addr.String()
		}
	}
	return row
}

// byHost groups leaves by their host, in the order of each host's first.
func byHost(leaves []*spec.Leaf) [][]*spec.Leaf {
	var groups [][]*spec.Leaf
	index := map[string]int{}
	for _, leaf := range leaves {
		i, known := index[leaf.Host]
		if !known {
			i, index[leaf.Host], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], leaf)
	}
	return groups
}
