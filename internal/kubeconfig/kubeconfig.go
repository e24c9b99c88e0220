// Package kubeconfig reads and writes the credentials inside a kubeconfig, and leaves the rest as it is.
package kubeconfig

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/textfile"
	"github.com/sanmint/sanmint/internal/textfile/yamlerror"
)

const (
	certField    = "client-certificate-data"
	keyFileField = "client-key"
	keyField     = "client-key-data"
	caField      = "certificate-authority-data"
	serverField  = "server"
)

// ErrNotEmbedded is returned for a file that is no kubeconfig, or whose user has no embedded certificate.
var ErrNotEmbedded = errors.New("it is not a kubeconfig with an embedded client certificate")

var errEntangled = errors.New("cannot rewrite a kubeconfig whose YAML is this unusual; kubectl config view --raw prints a plain one")

// Credentials are the current context's PEM data and server. What is not embedded is nil.
type Credentials struct {
	Cert, Key, CA []byte
	Server        string
}

// Document is a parsed kubeconfig.
type Document struct {
	Credentials
	root, user, cluster *yaml.Node
}

// New returns a kubeconfig with one context.
func New(credentials Credentials, cluster, user string) ([]byte, error) {
	type object = map[string]any
	context := user + "@" + cluster
	return yaml.Dump(object{
		"apiVersion":      "v1",
		"kind":            "Config",
		"clusters":        []object{{"name": cluster, "cluster": object{serverField: credentials.Server, caField: encode(credentials.CA)}}},
		"users":           []object{{"name": user, "user": object{certField: encode(credentials.Cert), keyField: encode(credentials.Key)}}},
		"contexts":        []object{{"name": context, "context": object{"cluster": cluster, "user": user}}},
		"current-context": context,
	}, style()...)
}

// Parse reads a kubeconfig.
func Parse(data []byte) (*Document, error) {
	decoded, err := textfile.Normalize(data)
	if err != nil {
		return nil, err
	}
	var root yaml.Node
	if err := yaml.Load(decoded, &root); err != nil && len(bytes.TrimSpace(decoded)) > 0 {
		problem := yamlerror.Explain(err, decoded) // whose reason could quote the key
		return nil, fault.Errorf("%w: line %d is not valid YAML", ErrNotEmbedded, max(problem.Line, 1)).Hint("%s", problem.Hint)
	}
	if len(root.Content) == 0 {
		return nil, ErrNotEmbedded
	}
	top := root.Content[0]
	current := scalar(top, "current-context")
	context := entry(top, "context", current)
	if context == nil && current != "" {
		return nil, ErrNotEmbedded
	}
	doc := &Document{root: &root, user: entry(top, "user", scalar(context, "user")), cluster: entry(top, "cluster", scalar(context, "cluster"))}
	if scalar(doc.user, certField) == "" && bytes.Contains(decoded, []byte(certField)) {
		return nil, fmt.Errorf("%w in its current-context %q, which kubectl config use-context changes", ErrNotEmbedded, current)
	}
	if scalar(doc.user, certField) == "" {
		return nil, ErrNotEmbedded
	}
	doc.Server = scalar(doc.cluster, serverField)
	var errs [3]error
	doc.Cert, errs[0] = decode(doc.user, certField)
	doc.Key, errs[1] = decode(doc.user, keyField)
	doc.CA, errs[2] = decode(doc.cluster, caField)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	return doc, nil
}

// Replace returns the document with the values that credentials sets. A new key takes the place of a
// key file; a CA or a server is set only where the document has one.
func (d *Document) Replace(credentials Credentials) ([]byte, error) {
	if credentials.Key != nil && !bytes.Equal(credentials.Key, d.Key) {
		remove(d.user, keyFileField)
		if field(d.user, keyField) == nil {
			d.user.Content = append(d.user.Content, text(keyField), text(""))
		}
	}
	set(d.user, certField, encode(credentials.Cert))
	set(d.user, keyField, encode(credentials.Key))
	set(d.cluster, caField, encode(credentials.CA))
	set(d.cluster, serverField, credentials.Server)
	data, err := yaml.Dump(d.root, style()...)
	if err != nil {
		return nil, errEntangled
	}
	// YAML anchors can tie two fields together, and a key must never be lost to that.
	if written, err := Parse(data); err != nil || !holds(written.Cert, credentials.Cert, d.Cert) || !holds(written.Key, credentials.Key, d.Key) {
		return nil, errEntangled
	}
	return data, nil
}

func holds(written, wanted, old []byte) bool {
	if wanted == nil {
		wanted = old
	}
	return bytes.Equal(written, wanted)
}

func text(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
}

func set(mapping *yaml.Node, key, value string) {
	if node := field(mapping, key); node != nil && value != "" {
		node.Kind, node.Tag, node.Value, node.Content = yaml.ScalarNode, "!!str", value, nil
		node.Style &= yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle
	}
}

func remove(mapping *yaml.Node, key string) {
	if i := index(mapping, key); i >= 0 {
		mapping.Content = slices.Delete(mapping.Content, i, i+2)
	}
}

func style() []yaml.Option {
	return []yaml.Option{yaml.WithIndent(2), yaml.WithCompactSeqIndent(), yaml.WithLineWidth(-1)}
}

// entry returns the body of the named cluster, user or context; without a name, that of the only one.
func entry(top *yaml.Node, kind, name string) *yaml.Node {
	list := field(top, kind+"s")
	if list == nil {
		return nil
	}
	for _, item := range list.Content {
		if scalar(item, "name") == name || (name == "" && len(list.Content) == 1) {
			return field(item, kind)
		}
	}
	return nil
}

func index(mapping *yaml.Node, key string) int {
	for i := 0; mapping != nil && mapping.Kind == yaml.MappingNode && i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}

func field(mapping *yaml.Node, key string) *yaml.Node {
	i := index(mapping, key)
	if i < 0 {
		return nil
	}
	return cmp.Or(mapping.Content[i+1].Alias, mapping.Content[i+1])
}

func scalar(mapping *yaml.Node, key string) string {
	if node := field(mapping, key); node != nil && node.ShortTag() != "!!null" {
		return node.Value
	}
	return ""
}

func encode(data []byte) string { return base64.StdEncoding.EncodeToString(data) }

func decode(mapping *yaml.Node, key string) ([]byte, error) {
	data, err := base64.StdEncoding.DecodeString(scalar(mapping, key))
	if err != nil {
		return nil, fmt.Errorf("%s is not base64: %w", key, err)
	}
	if len(data) == 0 {
		return nil, nil
	}
	return data, nil
}
