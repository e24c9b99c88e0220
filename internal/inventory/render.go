package inventory

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/inventory/jinja"
	"github.com/sanmint/sanmint/internal/inventory/tree"
)

const (
	maxReferenceDepth = 50
	collectionHint    = "let Ansible evaluate it, by running sanmint through the sanmint.pki collection"
)

// renderCache holds the work that hosts can share. Each map gives a func that computes its value once.
type renderCache struct {
	templates sync.Map // by source
	plaintext sync.Map // by envelope; deriving a key takes milliseconds
	groups    sync.Map // by *group: its members as a template's list
	positions sync.Map // by the address of such a list's first entry: where each member is in it
	results   sync.Map // by sharedKey: what a template gave without reading its host
}

type sharedKey struct {
	node        *tree.Node
	viaHostvars bool
}

type sharedResult struct {
	value  any
	secret bool
	err    error
}

func once[T any](cache *sync.Map, key any, compute func() (T, error)) (T, error) {
	stored, ok := cache.Load(key)
	if !ok {
		stored, _ = cache.LoadOrStore(key, sync.OnceValues(compute))
	}
	return stored.(func() (T, error))()
}

// renderer is the state of one Lookup.
type renderer struct {
	*Inventory
	env    jinja.Env
	active []activeTemplate
}

type activeTemplate struct {
	host *host
	node *tree.Node
}

// undefinedAt is the result of a template that printed something undefined. default() can still replace it.
type undefinedAt struct {
	jinja.Undefined
	err error
}

// render turns a definition into a template's value.
func (r *renderer) render(f *frame, node *tree.Node, unsafe bool) (any, error) {
	unsafe = unsafe || node.Unsafe
	r.env.Secret = r.env.Secret || node.File.Secret
	if err := r.env.Spend(1); err != nil {
		return nil, err
	}
	switch node.Kind {
	case tree.Refused:
		return nil, &placedError{node, errors.New(node.Text)}
	case tree.Encrypted:
		return r.decryptValue(node)
	case tree.List, tree.Map:
		return r.renderChildren(f, node, unsafe)
	case tree.String:
		if !unsafe && jinja.IsTemplate(node.Text) {
			return r.renderTemplate(f, node)
		}
	}
	return node.Scalar(), nil
}

func (r *renderer) renderChildren(f *frame, node *tree.Node, unsafe bool) (any, error) {
	list, dict := make([]any, 0, len(node.Children)), &jinja.Dict{}
	for i := range node.Children {
		child := &node.Children[i]
		value, err := r.render(f, child, unsafe)
		if undefined, ok := value.(undefinedAt); ok {
			// 2.14 makes the whole variable undefined and 2.20 only this entry, so default() must not decide.
			return nil, undefined.err
		}
		switch {
		case node.Kind == tree.Map && child.OddKey:
			return nil, &placedError{node, fault.Errorf("has a key that is not a string").Hint("put it in quotes")}
		case node.Kind == tree.Map && err != nil && (child.Kind == tree.Refused || child.Kind == tree.Encrypted):
			dict.Set(child.Key, err) // no obstacle unless it is read
		case err != nil:
			return nil, err
		case node.Kind == tree.Map:
			dict.Set(child.Key, value)
		default:
			list = append(list, value)
		}
	}
	if node.Kind == tree.Map {
		return dict, nil
	}
	return list, nil
}

func (r *renderer) decryptValue(node *tree.Node) (any, error) {
	r.env.Secret = true
	text, err := once(&r.cache.plaintext, node.Text, func() (string, error) {
		plaintext, err := r.decrypt(node.Text)
		return string(plaintext), err
	})
	if err != nil {
		return nil, &placedError{node, fmt.Errorf("cannot be read: %w", err)}
	}
	if jinja.IsTemplate(text) {
		return nil, &placedError{node, fault.Errorf("is a !vault value that holds a template, which Ansible's versions treat differently").
			Hint("encrypt only the secret part, and refer to it from the template")}
	}
	return text, nil
}

func (r *renderer) renderTemplate(outer *frame, node *tree.Node) (any, error) {
	if r.resolved {
		return nil, &placedError{node, fault.Errorf("is a template that Ansible left unrendered, because something in it is %w", ErrUndefined).
			Hint("define what it refers to as a variable of the host; the play's and the roles' own do not count")}
	}
	key := sharedKey{node, outer.viaHostvars}
	if stored, ok := r.cache.results.Load(key); ok {
		result := stored.(sharedResult)
		r.env.Secret = r.env.Secret || result.secret
		return result.value, result.err
	}
	if err := r.enter(outer.host, node); err != nil {
		return nil, err
	}
	f := &frame{renderer: r, host: outer.host, viaHostvars: outer.viaHostvars}
	wasSecret := r.env.Secret
	r.env.Secret = node.File.Secret
	defer func() { r.env.Secret = r.env.Secret || wasSecret }()
	value, err := f.evaluate(node)
	r.active = r.active[:len(r.active)-1]
	if undefined, ok := value.(jinja.Undefined); ok {
		value = undefinedAt{undefined, r.templateError(node, undefined.Err())}
	}
	if err != nil {
		value, err = nil, r.templateError(node, err)
	}
	// Running into the limit takes long, so it is done once and not for every host.
	if err == nil && !f.readsHost && isData(value) || errors.Is(err, jinja.ErrTooMuchWork) && len(r.active) == 0 {
		r.cache.results.Store(key, sharedResult{value, r.env.Secret, err})
	}
	return value, err
}

// isData reports whether a value is free of views of the inventory, which belong to one Lookup.
func isData(value any) bool {
	switch value := value.(type) {
	case []any:
		for _, entry := range value {
			if !isData(entry) {
				return false
			}
		}
	case jinja.Mapping:
		return false
	}
	return true
}

func (r *renderer) enter(h *host, node *tree.Node) error {
	if slices.Contains(r.active, activeTemplate{h, node}) {
		return &placedError{node, fault.Errorf("refers to itself").
			Hint("a template cannot see the value that its own definition replaces: use two names")}
	}
	if len(r.active) == maxReferenceDepth {
		return &placedError{node, fmt.Errorf("is more than the limit of %d references away", maxReferenceDepth)}
	}
	const stepsPerTemplate = 10
	if err := r.env.Spend(stepsPerTemplate); err != nil {
		return err
	}
	r.active = append(r.active, activeTemplate{h, node})
	return nil
}

func (f *frame) evaluate(node *tree.Node) (any, error) {
	template, err := once(&f.cache.templates, node.Text, func() (*jinja.Template, error) { return jinja.Parse(node.Text) })
	if err != nil {
		return nil, err
	}
	value, err := template.Evaluate(&f.env, f.variable)
	// Even 2.14 keeps the type in "{{ name }}" where name is written as a number or null.
	if ambiguous, ok := value.(jinja.Ambiguous); ok {
		source, _ := f.definition(f.host, jinja.SoleVariable(node.Text))
		if source != nil && source.Kind != tree.String && source.Kind != tree.Encrypted {
			return ambiguous.New, nil
		}
	}
	return value, err
}

// templateError places a template's failure, unless one that it refers to has done so.
func (r *renderer) templateError(node *tree.Node, err error) error {
	if _, placed := errors.AsType[*placedError](err); placed {
		return err
	}
	if _, locked := errors.AsType[*lockedError](err); locked {
		return err
	}
	hint := "write the value out; or " + collectionHint
	if errors.Is(err, ErrUndefined) {
		hint = "define it in the inventory or with -e; facts need --facts, and roles and playbooks are not read"
	}
	// The details may quote the template or a value.
	switch {
	case !r.env.Secret || errors.Is(err, jinja.ErrTooMuchWork):
	case errors.Is(err, ErrUndefined):
		err = fmt.Errorf("something in it is %w (it uses a vault, so details are withheld)", ErrUndefined)
	default:
		err = errors.New("sanmint does not evaluate something in it (it uses a vault, so details are withheld)")
	}
	return &placedError{node, fault.Errorf("is a template that cannot be rendered: %w", err).Hint("%s", hint)}
}
