package tree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/sanmint/sanmint/internal/textfile/yamlerror"
)

// Aliases may add this many values to a file, plus aliasRatio for each value that is written out.
const (
	aliasAllowance = 1_000_000
	aliasRatio     = 20
)

func parseYAML(text []byte, file *File) (Document, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var first, second yaml.Node
	if err := decoder.Decode(&first); errors.Is(err, io.EOF) {
		return Document{Root: &Node{File: file}}, nil
	} else if err != nil {
		return Document{}, syntaxError{yamlError(err, text, file)}
	}
	if err := decoder.Decode(&second); err == nil {
		return Document{}, file.Errorf(second.Line, "a second YAML document starts here").
			Hint(`Ansible reads one document a file: remove this "---"`)
	} else if !errors.Is(err, io.EOF) {
		return Document{}, syntaxError{yamlError(err, text, file)}
	}
	converter := yamlConverter{file: file, anchors: map[*yaml.Node]anchor{}}
	root, err := converter.convert(first.Content[0], 0)
	return Document{Root: &root, Warnings: converter.warnings}, err
}

type syntaxError struct{ error }

func yamlError(err error, text []byte, file *File) error {
	problem := yamlerror.Explain(err, text)
	if file.Secret {
		return file.Errorf(problem.Line, "not valid YAML").Hint("%s", problem.Hint)
	}
	return file.Errorf(problem.Line, "not valid YAML: %s", problem.Reason).Hint("%s", problem.Hint)
}

// anchor is a converted node with the number of values in it, aliases expanded.
type anchor struct {
	node Node
	size int
}

type yamlConverter struct {
	file             *File
	anchors          map[*yaml.Node]anchor
	written, aliased int
	warnings         []string
}

func (c *yamlConverter) convert(source *yaml.Node, depth int) (Node, error) {
	node := Node{File: c.file, Line: int32(source.Line), Anchored: source.Anchor != ""} //nolint:gosec // files are far below 2 GB
	if depth > MaxDepth {
		return node, tooDeep(&node)
	}
	before := c.written + c.aliased
	c.written++
	var err error
	switch source.Kind {
	case yaml.AliasNode:
		return c.alias(source)
	case yaml.SequenceNode:
		err = c.sequence(&node, source, depth)
	case yaml.MappingNode:
		err = c.mapping(&node, source, depth)
	default:
		node.Kind, node.Text = String, source.Value
		if source.Style == 0 {
			node.resolvePlain()
		}
	}
	if err == nil && source.Style&yaml.TaggedStyle != 0 {
		err = node.applyTag(source)
	}
	if node.Anchored {
		c.anchors[source] = anchor{node, c.written + c.aliased - before}
	}
	source.Content = nil // the library's nodes are large: let them go as ours are made
	return node, err
}

func (c *yamlConverter) alias(source *yaml.Node) (Node, error) {
	target, done := c.anchors[source.Alias]
	if !done {
		return Node{}, c.file.Errorf(source.Line, "the alias %s is inside its own anchor", c.file.Quote(source.Value))
	}
	c.aliased += target.size
	if limit := aliasAllowance + aliasRatio*c.written; c.aliased > limit {
		return Node{}, c.file.Errorf(source.Line, "aliases expand to more than the limit of %d values", limit).
			Hint("put what many hosts share in a group's variables")
	}
	return target.node, nil
}

func (c *yamlConverter) sequence(node *Node, source *yaml.Node, depth int) (err error) {
	node.Kind, node.Children = List, make([]Node, len(source.Content))
	for i, entry := range source.Content {
		if node.Children[i], err = c.convert(entry, depth+1); err != nil {
			return err
		}
		node.Children[i].Key, node.Children[i].OddKey = "", false
	}
	return nil
}

func (c *yamlConverter) mapping(node *Node, source *yaml.Node, depth int) error {
	var merged []Node
	own := make([]Node, 0, len(source.Content)/2)
	for pair := range slices.Chunk(source.Content, 2) {
		key, err := c.convert(pair[0], depth+1)
		if err != nil {
			return err
		}
		value, err := c.convert(pair[1], depth+1)
		if err != nil {
			return err
		}
		switch {
		case pair[0].Value == "<<" && pair[0].Style == 0:
			if merged, err = merge(merged, &value); err != nil {
				return err
			}
		case key.Kind == Map || key.Kind == List:
			return key.Errorf("not valid YAML: a key is %s", key.Kind).Hint(yamlerror.QuoteTemplate)
		default:
			value.Key, value.OddKey = key.Text, key.Kind != String
			if value.OddKey {
				value.Key = pair[0].Value
			}
			if pair[1].Kind != yaml.AliasNode || value.Kind == Map {
				value.Line = key.Line
			}
			own = append(own, value)
		}
		pair[0], pair[1] = nil, nil
	}
	node.Kind = Map
	node.Children = Distinct(own, func(earlier *Node, position int) {
		c.warnings = append(c.warnings, fmt.Sprintf("%s: the key %s is repeated; as in Ansible, this replaces what line %d says",
			own[position].Source(), c.file.Quote(earlier.Key), earlier.Line))
	})
	if merged != nil {
		node.Children = Distinct(append(merged, node.Children...), nil)
	}
	return nil
}

// merge appends the entries that "<<" brings in, weakest first.
func merge(entries []Node, value *Node) ([]Node, error) {
	sources := []Node{*value}
	if value.Kind == List {
		sources = value.Children
	}
	for _, source := range slices.Backward(sources) {
		if source.Kind != Map {
			return nil, value.Errorf("not valid YAML: << merges mappings, and this is %s", source.Kind)
		}
		entries = append(entries, source.Children...)
	}
	return entries, nil
}

func (n *Node) applyTag(source *yaml.Node) error {
	switch tag := source.ShortTag(); tag {
	case "!!str", "!!map", "!!seq":
	case "!vault", "!vault-encrypted":
		n.Kind = Encrypted
	case "!unsafe":
		n.Unsafe = true
		retyped := *n
		if n.Kind == String {
			retyped.resolvePlain()
		}
		if retyped.Kind != n.Kind {
			n.Refuse("is tagged !unsafe and looks like a number or a boolean, which Ansible versions read differently", "remove the tag")
		}
	default:
		if !strings.HasPrefix(tag, "!!") {
			return n.Errorf("Ansible does not know the YAML tag %s", n.File.Quote(tag)).Hint("put a value that starts with ! in quotes")
		}
		n.Refuse("has the YAML tag "+tag+", which sanmint does not read", "remove the tag")
	}
	return nil
}
