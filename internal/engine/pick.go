package engine

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/spec"
)

// inDir returns an argument as a path inside the directory, if it names a file there.
func (j *job) inDir(argument string) string {
	root, rootErr := filepath.Abs(j.dir.Root)
	file, fileErr := filepath.Abs(argument)
	if inside, err := filepath.Rel(root, file); cmp.Or(rootErr, fileErr, err) == nil && filepath.IsLocal(inside) && j.dir.Exists(inside) {
		return filepath.ToSlash(inside)
	}
	return argument
}

// pick returns the leaves that an argument names: by path, by name or host, or by file name alone.
func (j *job) pick(argument string) []*spec.Leaf {
	file := j.inDir(argument)
	for _, matches := range []func(*spec.Leaf) bool{
		func(leaf *spec.Leaf) bool { return leaf.Cert == file },
		func(leaf *spec.Leaf) bool { return leaf.Name() == argument || leaf.Host == argument },
		func(leaf *spec.Leaf) bool {
			return strings.HasSuffix(leaf.Cert, "/"+argument) || strings.HasSuffix(leaf.Name(), "/"+argument)
		},
	} {
		if picked := slices.DeleteFunc(slices.Clone(j.blueprint.Leaves), func(leaf *spec.Leaf) bool { return !matches(leaf) }); len(picked) > 0 {
			return picked
		}
	}
	return nil
}

func (j *job) noSuchCertificate(argument string) error {
	names := make([]string, len(j.blueprint.Leaves))
	for i, leaf := range j.blueprint.Leaves {
		names[i] = leaf.Name()
	}
	return fault.Errorf("%s has no certificate or host %q", j.dir.Root, argument).
		Hint("it has %s; %s", cmp.Or(listSome(names), "none"), "sanmint check "+option.Dir.Flag()+" DIR lists them all")
}

func ambiguous(argument string, picked []*spec.Leaf) error {
	return fault.Usagef("%q matches %d certificates", argument, len(picked)).Hint("name one by its file, such as %s", picked[0].Cert)
}

// namesHost reports whether the argument that picked these leaves is the name of a host.
func namesHost(argument string, picked []*spec.Leaf) bool {
	return slices.ContainsFunc(picked, func(leaf *spec.Leaf) bool { return leaf.Host == argument })
}
