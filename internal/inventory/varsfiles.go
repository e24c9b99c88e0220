package inventory

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/inventory/tree"
	"github.com/sanmint/sanmint/internal/textfile"
)

// readVarsDirs reads group_vars and host_vars beside each source.
func (l *loader) readVarsDirs(ctx context.Context) error {
	for _, dir := range slices.Compact(l.varsDirs) {
		groupVars, err := l.openVarsDir(filepath.Join(dir, "group_vars"))
		if err != nil {
			return err
		}
		for _, g := range l.groups {
			layers, err := groupVars.read(ctx, g.name)
			if err != nil {
				return err
			}
			for i := range layers {
				layers[i].index = l.indexInto(map[string]*tree.Node{}, layers[i].vars)
			}
			g.files = append(g.files, layers)
		}
		hostVars, err := l.openVarsDir(filepath.Join(dir, "host_vars"))
		if err != nil {
			return err
		}
		for _, h := range l.hosts {
			layers, err := hostVars.read(ctx, h.name)
			if err != nil {
				return err
			}
			h.layers = append(h.layers, layers...)
		}
	}
	return nil
}

func (l *loader) indexInto(index map[string]*tree.Node, vars *tree.Node) map[string]*tree.Node {
	for i := 0; vars != nil && i < len(vars.Children); i++ {
		if variable := &vars.Children[i]; !variable.OddKey {
			l.define(index, variable)
		}
	}
	return index
}

// varsDir is a group_vars or a host_vars. It is listed once, which spares four look-ups for every host.
type varsDir struct {
	*loader
	path    string
	entries map[string]string // by their lower case: whether case matters is for the file system to say
}

func (l *loader) openVarsDir(path string) (*varsDir, error) {
	entries, err := os.ReadDir(path)
	if err != nil && !isAbsent(err) {
		return nil, err
	}
	dir := &varsDir{loader: l, path: path, entries: make(map[string]string, len(entries))}
	for _, entry := range entries {
		dir.entries[strings.ToLower(entry.Name())] = entry.Name()
	}
	return dir, nil
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// read returns the variables of one host or group, weakest first.
func (d *varsDir) read(ctx context.Context, name string) ([]layer, error) {
	if len(d.entries) == 0 || name[0] == '/' {
		return nil, nil
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	files, err := d.find(name)
	if err != nil {
		return nil, err
	}
	var layers []layer
	for _, path := range files {
		vars, err := d.readVarsFile(path)
		locked, isLocked := errors.AsType[*lockedError](err)
		switch {
		case isLocked && d.options.SkipLocked:
			d.warnf("%s: skipped, because it cannot be decrypted", path)
		case isLocked:
			cause, hint := fault.Split(locked)
			layers = append(layers, layer{locked: &lockedError{fault.Errorf("%s", cause).
				Hint("%s; or pass --skip-locked if the file sets no address, name or sanmint setting", hint)}})
		case err != nil:
			return nil, err
		default:
			layers = append(layers, layer{vars: vars})
		}
	}
	return layers, nil
}

// find returns the files of the first of NAME, NAME.yml, NAME.yaml and NAME.json that exists.
func (d *varsDir) find(name string) (files []string, err error) {
	var used string
	for _, extension := range append([]string{""}, d.dataExtensions...) {
		if d.entries[strings.ToLower(name+extension)] == "" && !strings.Contains(name, "/") {
			continue
		}
		path := filepath.Join(d.path, name+extension)
		switch info, err := os.Stat(path); {
		case isAbsent(err):
			if entry := d.entries[strings.ToLower(name+extension)]; entry != "" && entry != name+extension {
				d.warnf("%s: as in Ansible, it is not read for %q, because the letter case differs", filepath.Join(d.path, entry), name)
			}
		case err != nil:
			return nil, err
		case used != "":
			d.warnf("%s: as in Ansible, it is not read, because %s exists", path, used)
		case info.IsDir():
			used = path
			if files, err = listFiles(path, 0, d.holdsVars); err != nil {
				return nil, err
			}
		default:
			used, files = path, []string{path}
		}
	}
	return files, nil
}

func (d *varsDir) holdsVars(name string, isDir bool) bool {
	extension := filepath.Ext(name)
	return name[0] != '.' && !strings.HasSuffix(name, "~") && (extension == "" || !isDir && slices.Contains(d.dataExtensions, extension))
}

func (l *loader) readVarsFile(path string) (*tree.Node, error) {
	data, err := textfile.ReadFileBytes(path, maxFileSize)
	if err != nil {
		return nil, err
	}
	text, file, err := l.open(path, data)
	if err != nil {
		return nil, err
	}
	return l.parseVars(text, file)
}

func (l *loader) parseVars(text []byte, file *tree.File) (*tree.Node, error) {
	document, err := l.parse(text, file)
	if err != nil {
		return nil, err
	}
	root := document.Root
	if root.Kind != tree.Map && !isEmpty(root) {
		return nil, root.Errorf("expected a mapping of variables, and found %s", root.Kind).Hint(`write YAML, "name: value", and not name=value`)
	}
	return root, nil
}
