package tree

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Document is a file's content.
type Document struct {
	Root     *Node
	Warnings []string
}

// Parse reads text as JSON where it is that, and else as YAML, which is what Ansible does with any data file.
func Parse(text []byte, file *File) (Document, error) {
	if json.Valid(text) {
		root, err := ParseJSON(text, file)
		return Document{Root: root}, err
	}
	document, err := parseYAML(text, file)
	if _, isSyntax := errors.AsType[syntaxError](err); isSyntax && strings.HasSuffix(file.Name, ".json") && IsBraced(text) {
		err = jsonError(text, file)
	}
	return document, err
}

// IsBraced reports whether text starts as a JSON object does.
func IsBraced(text []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(text), []byte("{"))
}

// ParseJSON reads JSON, with the wrappers that Ansible puts around unsafe, encrypted and tagged values.
func ParseJSON(text []byte, file *File) (*Node, error) {
	if !json.Valid(text) {
		return nil, jsonError(text, file)
	}
	reader := jsonReader{decoder: json.NewDecoder(bytes.NewReader(text)), text: text, file: file, line: 1}
	reader.decoder.UseNumber()
	root, err := reader.value(0)
	return &root, err
}

func jsonError(text []byte, file *File) error {
	err := json.Unmarshal(text, new(json.RawMessage))
	line := 1
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line += bytes.Count(text[:syntax.Offset], []byte("\n"))
	}
	return file.Errorf(line, "not valid JSON: %w", err)
}

type jsonReader struct {
	decoder *json.Decoder
	text    []byte
	file    *File
	offset  int64
	line    int32
}

func (r *jsonReader) token() (json.Token, error) {
	token, err := r.decoder.Token()
	if err != nil {
		return nil, r.file.Errorf(int(r.line), "not valid JSON: %w", err)
	}
	end := r.decoder.InputOffset()
	r.line += int32(bytes.Count(r.text[r.offset:end], []byte("\n"))) //nolint:gosec // files are far below 2 GB
	r.offset = end
	return token, nil
}

func (r *jsonReader) value(depth int) (Node, error) {
	token, err := r.token()
	if err != nil {
		return Node{}, err
	}
	node := Node{File: r.file, Line: r.line}
	delimiter, nested := token.(json.Delim)
	if !nested {
		return node, node.setDecoded(token, depth)
	}
	if depth > MaxDepth {
		return node, tooDeep(&node)
	}
	node.Kind = List
	if delimiter == '{' {
		node.Kind = Map
	}
	for r.decoder.More() {
		var key json.Token
		if node.Kind == Map {
			if key, err = r.token(); err != nil {
				return node, err
			}
		}
		child, err := r.value(depth + 1)
		if err != nil {
			return node, err
		}
		child.Key, _ = key.(string)
		node.Children = append(node.Children, child)
	}
	if node.Kind == Map {
		node.Children = Distinct(node.Children, nil)
		node.unwrap()
	}
	_, err = r.token()
	return node, err
}

func tooDeep(n *Node) error {
	return n.Errorf("lists and mappings nest deeper than the limit of %d", MaxDepth)
}

// unwrap replaces one of Ansible's JSON wrappers with the value inside.
func (n *Node) unwrap() {
	if inner := n.Get("__ansible_vault"); inner != nil {
		n.Kind, n.Text, n.Children = Encrypted, inner.Text, nil
		return
	}
	inner := n.Get("__ansible_unsafe")
	if inner == nil && n.Get("__ansible_type") != nil {
		inner = n.Get("value")
	}
	if inner != nil {
		n.Kind, n.Text, n.Children, n.Unsafe = inner.Kind, inner.Text, inner.Children, true
	}
}

// FromDecoded converts what encoding/json decoded.
func FromDecoded(value any, file *File) (*Node, error) {
	node := &Node{File: file}
	return node, node.setDecoded(value, 0)
}

func (n *Node) setDecoded(value any, depth int) error {
	if depth > MaxDepth+1 {
		return tooDeep(n)
	}
	switch value := value.(type) {
	case nil:
		n.Kind = Null
	case bool:
		n.setBool(value)
	case string:
		n.Kind, n.Text = String, value
	case int, int64:
		n.setInt(fmt.Sprint(value), 10)
	case json.Number:
		n.Kind, n.Text = Float, value.String()
		if !strings.ContainsAny(n.Text, ".eE") {
			n.setInt(n.Text, 10)
		}
	case float64:
		// The decoder has lost the difference between 3 and 3.0, and the first is what people write.
		n.Kind, n.Text = Float, strconv.FormatFloat(value, 'f', -1, 64)
		if value == math.Trunc(value) {
			n.setInt(n.Text, 10)
		}
	case []string:
		n.Kind = List
		for _, text := range value {
			n.Children = append(n.Children, Node{File: n.File, Kind: String, Text: text})
		}
	case []any:
		n.Kind = List
		return n.setChildren(make([]string, len(value)), func(i int, _ string) any { return value[i] }, depth)
	case map[string]any:
		n.Kind = Map
		err := n.setChildren(slices.Sorted(maps.Keys(value)), func(_ int, key string) any { return value[key] }, depth)
		n.unwrap()
		return err
	default:
		return n.Errorf("a value of type %T is not JSON", value)
	}
	return nil
}

func (n *Node) setChildren(keys []string, child func(i int, key string) any, depth int) error {
	n.Children = make([]Node, len(keys))
	for i, key := range keys {
		n.Children[i] = Node{Key: key, File: n.File}
		if err := n.Children[i].setDecoded(child(i, key), depth+1); err != nil {
			return err
		}
	}
	return nil
}
