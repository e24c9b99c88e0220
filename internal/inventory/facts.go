package inventory

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/inventory/tree"
	"github.com/sanmint/sanmint/internal/textfile"
)

// readFacts reads a jsonfile fact cache. Facts beat every variable of the inventory.
func (l *loader) readFacts(ctx context.Context) error {
	dir := l.options.FactsDir
	if dir == "" {
		return nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return fault.Errorf("cannot read the fact cache: %w", err).Hint("--facts takes the directory that fact_caching_connection names")
	}
	newest := map[*host]os.FileInfo{}
	for _, entry := range entries {
		name := strings.TrimPrefix(entry.Name(), l.factsPrefix)
		h := l.hostsByName[name]
		if h == nil {
			h = l.hostsByName[strings.TrimPrefix(name, "s1_")] // since ansible-core 2.19
		}
		if info, err := entry.Info(); err == nil && h != nil && (newest[h] == nil || info.ModTime().After(newest[h].ModTime())) {
			newest[h] = info
		}
	}
	if len(newest) == 0 {
		return fault.Errorf("%s holds facts for none of the inventory's hosts", dir).
			Hint("gather them with fact_caching = jsonfile, or leave out --facts")
	}
	for _, h := range l.hosts {
		if info := newest[h]; info != nil {
			facts, err := readFactsFile(filepath.Join(dir, info.Name()))
			if err != nil {
				return err
			}
			h.layers, h.hasFacts = append(h.layers, layer{vars: facts}), true
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

func readFactsFile(path string) (*tree.Node, error) {
	text, err := textfile.ReadFile(path, maxFileSize)
	if err != nil {
		return nil, err
	}
	file := &tree.File{Name: path}
	facts, err := tree.ParseJSON(text, file)
	if payload := facts.Get("__payload__"); err == nil && payload != nil {
		facts, err = tree.ParseJSON([]byte(payload.Text), file)
	}
	if err != nil {
		return nil, err
	}
	if result := facts.Get("ansible_facts"); result != nil && facts.Get("changed") != nil {
		facts = result // ansible -m setup --tree wrote it
	}
	if facts.Kind != tree.Map {
		return nil, facts.Errorf("expected a mapping of facts, and found %s", facts.Kind)
	}
	namespaced := tree.Node{Key: "ansible_facts", Kind: tree.Map, File: file, Unsafe: true}
	for i := range facts.Children {
		fact := &facts.Children[i]
		fact.Unsafe = true // a managed host wrote it
		dropBulk(fact)
		short := *fact
		if fact.Key != "ansible_local" {
			short.Key = strings.TrimPrefix(fact.Key, "ansible_")
		}
		namespaced.Children = append(namespaced.Children, short)
	}
	facts.Children = append(slices.DeleteFunc(facts.Children, isRestrictedFact), namespaced)
	return facts, nil
}

// dropBulk frees the facts that make up most of a cache and say nothing about names or addresses.
func dropBulk(fact *tree.Node) {
	switch fact.Key {
	case "ansible_devices", "ansible_device_links", "ansible_mounts", "ansible_processor", "ansible_lvm", "packages", "services":
	default:
		fact = fact.Get("features") // of a network interface
	}
	if fact != nil {
		fact.Children, fact.Kind, fact.Text = nil, tree.Refused, "is a fact that sanmint does not keep"
	}
}

// isRestrictedFact reports the facts that Ansible does not let a managed host turn into variables.
func isRestrictedFact(fact tree.Node) bool {
	switch fact.Key {
	case "ansible_facts", "ansible_host", "ansible_port", "ansible_user", "ansible_password", "ansible_connection":
		return true
	}
	return strings.HasPrefix(fact.Key, "ansible_ssh_") && !strings.HasPrefix(fact.Key, "ansible_ssh_host_key_")
}
