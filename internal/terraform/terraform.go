// Package terraform serves Terraform's external data source. Its result is stored in the state in
// clear, and it runs at every plan and destroy, so it reads no key and writes nothing.
package terraform

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/sanmint/sanmint/internal/engine"
	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/profile"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/pkg/opensslconf"
	"github.com/sanmint/sanmint/pkg/sans"
)

// Result is the data source's result. The protocol allows only strings, so lists and objects are JSON.
type Result struct {
	DNSNames    string `json:"dns_names"`
	IPAddresses string `json:"ip_addresses"`
	Hash        string `json:"hash"`
	Hosts       string `json:"hosts"`
	OpenSSLConf string `json:"openssl_conf"`
	Warnings    string `json:"warnings"`
}

// summary describes the certificates of one host, or of all.
type summary struct {
	DNSNames    []string `json:"dns_names"`
	IPAddresses []string `json:"ip_addresses"`
	Hash        string   `json:"hash"`
}

// Serve answers one query.
func Serve(ctx context.Context, query io.Reader, getenv func(string) string) (*Result, error) {
	request, err := readQuery(query, getenv)
	if err != nil {
		return nil, err
	}
	wanted, err := describe(ctx, request)
	if err != nil {
		return nil, err
	}
	byHost := map[string]*engine.Description{}
	of := func(host string) *engine.Description {
		if byHost[host] == nil {
			byHost[host] = &engine.Description{KeyType: wanted.KeyType}
		}
		return byHost[host]
	}
	for _, leaf := range wanted.Leaves {
		of(leaf.Host).Leaves = append(of(leaf.Host).Leaves, leaf)
	}
	for _, copied := range wanted.Copies {
		of(copied.Host).Copies = append(of(copied.Host).Copies, copied)
	}
	hosts := map[string]summary{}
	for host, part := range byHost {
		if host != "" {
			hosts[host] = summarize(part)
		}
	}
	whole, chosen := hosts[request.Options.Text(option.Host)]
	if !chosen {
		whole = summarize(wanted)
	}
	return &Result{
		DNSNames: encode(whole.DNSNames), IPAddresses: encode(whole.IPAddresses), Hash: whole.Hash,
		Hosts: encode(hosts), OpenSSLConf: wanted.OpenSSLConf, Warnings: encode(append([]string{}, wanted.Warnings...)),
	}, nil
}

func describe(ctx context.Context, request engine.Request) (*engine.Description, error) {
	options := request.Options
	switch {
	case options.IsSet(option.Inventories) || options.IsSet(option.DiscoverySRV):
		return engine.Describe(ctx, request)
	case !options.IsSet(option.SAN):
		return nil, fault.Usagef("the query has neither inventory nor san").Hint("give inventory = jsonencode({etcd = {hosts = …}}), or names in san")
	case options.IsSet(option.Host) || options.IsSet(option.Limit) || options.Text(option.Resolve) == "add":
		return nil, fault.Usagef(`host, limit and resolve = "add" need an inventory`).Hint("add inventory to the query")
	}
	names, err := profile.ParseOption(options, option.SAN)
	if err != nil {
		return nil, err
	}
	leaf := &spec.Leaf{Kind: &spec.Kind{Authority: &spec.Authority{}}}
	wanted := &engine.Description{Leaves: []*spec.Leaf{leaf}}
	for _, name := range names {
		leaf.Names = append(leaf.Names, &spec.Name{Name: name})
		if warning := name.Warning(); warning != "" {
			wanted.Warnings = append(wanted.Warnings, warning)
		}
	}
	text, err := opensslconf.Render(opensslconf.Config{Names: leaf.SANs()})
	wanted.OpenSSLConf = string(text)
	return wanted, err
}

// summarize hashes what the files say, and not where a value came from or the order of the hosts.
func summarize(wanted *engine.Description) summary {
	var names []sans.Name
	facts := []string{string(wanted.KeyType)}
	for _, leaf := range wanted.Leaves {
		own := leaf.SANs()
		names = append(names, own...)
		// Which of two hosts gets a shared short name depends on their order, and a holder keeps it.
		subject := cmp.Or(min(leaf.CommonName, leaf.OtherCommonName), leaf.CommonName)
		server := cmp.Or(leaf.Kubeconfig, &spec.Kubeconfig{}).Server
		facts = append(facts, encode([]any{leaf.Cert, leaf.Authority.Cert, subject, leaf.Organization, leaf.Usages, sans.Strings(own), server}))
	}
	for _, copied := range wanted.Copies {
		facts = append(facts, encode([]string{copied.From, copied.To}))
	}
	slices.Sort(facts)
	result := summary{DNSNames: []string{}, IPAddresses: []string{}, Hash: fmt.Sprintf("%x", sha256.Sum256([]byte(encode(facts))))}
	for _, name := range sans.Sorted(names) {
		if name.Kind == sans.IP {
			result.IPAddresses = append(result.IPAddresses, name.Value)
		} else {
			result.DNSNames = append(result.DNSNames, name.Value)
		}
	}
	return result
}

func encode(value any) string {
	data, _ := json.Marshal(value) // texts, numbers, and lists and maps of them always encode
	return string(data)
}
