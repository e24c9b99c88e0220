package inventory

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/inventory/program"
	"github.com/sanmint/sanmint/internal/inventory/tree"
	"github.com/sanmint/sanmint/internal/inventory/vault"
	"github.com/sanmint/sanmint/internal/textfile"
	"github.com/sanmint/sanmint/pkg/sans"
)

const (
	maxFileSize = 256 << 20
	maxDirDepth = 32 // reached only through a link that loops
	stdinName   = "standard input"
)

// loader is an Inventory under construction.
type loader struct {
	*Inventory
	settings
	options     Options
	varsDirs    []string // where group_vars and host_vars may be
	sourcesRead []string
}

func newLoader(ctx context.Context, o Options) (*loader, error) {
	s, err := readSettings()
	if err != nil {
		return nil, err
	}
	// A password script may prompt, so one that this run did not name runs only when something is encrypted.
	password := sync.OnceValues(func() ([]byte, error) { return vault.ReadPassword(ctx, o.VaultPasswordFile) })
	if o.VaultPasswordFile != "" {
		if _, err := password(); err != nil {
			return nil, err
		}
	}
	l := &loader{Inventory: newInventory(), settings: s, options: o}
	l.mergesHashes = s.mergeHashes
	l.decrypt = func(envelope string) ([]byte, error) {
		secret, err := password()
		if err != nil {
			return nil, err
		}
		return vault.Decrypt([]byte(envelope), secret)
	}
	return l, nil
}

func (l *loader) readSources(ctx context.Context) error {
	for _, source := range l.options.Sources {
		if err := l.readSource(ctx, source); err != nil {
			return err
		}
	}
	return l.reconcile()
}

func (l *loader) readSource(ctx context.Context, source string) error {
	if source == "-" {
		if l.options.Stdin == nil {
			return errors.New("there is no standard input to read an inventory from")
		}
		data, err := textfile.ReadBytes(l.options.Stdin, stdinName, maxFileSize)
		if err != nil {
			return err
		}
		return l.readContent(ctx, stdinName, data)
	}
	info, err := os.Stat(source)
	switch {
	case err != nil && strings.Contains(source, ","):
		return l.readHostList(source)
	case errors.Is(err, fs.ErrNotExist):
		return fault.Errorf("the inventory %s does not exist", source).Hint("check the path; a list of hosts needs a comma, as in -i host1,")
	case err != nil:
		return err
	case info.IsDir():
		l.varsDirs = append(l.varsDirs, source)
		return l.readDirectory(ctx, source)
	}
	l.varsDirs = append(l.varsDirs, filepath.Dir(source))
	return l.readFile(ctx, source)
}

func (l *loader) readHostList(list string) error {
	l.sourcesRead = append(l.sourcesRead, list)
	at := &tree.Node{File: &tree.File{Name: "host list"}}
	for spec := range strings.SplitSeq(list, ",") {
		if spec = strings.TrimSpace(spec); spec == "" {
			continue
		}
		if strings.Contains(spec, "/") || strings.Contains(spec, "[") && (spec[0] != '[' || !strings.Contains(spec, "]:")) {
			return at.Errorf("%q is not a host", sans.Redact(spec)).Hint("a comma list takes no ranges and no paths; give each file its own -i")
		}
		if err := l.addHostSpec(l.groupsByName[ungroupedGroup], spec, at); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) readDirectory(ctx context.Context, dir string) error {
	files, err := listFiles(dir, 0, func(name string, _ bool) bool { return !l.ignores(name) })
	if err != nil {
		return err
	}
	if len(files) == 0 {
		return fault.Errorf("the directory %s holds no inventory file that Ansible would read", dir).Hint("name the file itself with -i")
	}
	// With nothing but .ini files, 2.14 has no inventory at all, so there is only one reading.
	isINI := func(path string) bool { return strings.HasSuffix(path, ".ini") }
	if ini := slices.IndexFunc(files, isINI); l.iniIsAmbiguous && ini >= 0 && len(slices.DeleteFunc(slices.Clone(files), isINI)) > 0 {
		return fault.Errorf("%s: in a directory, ansible-core 2.14 skips a .ini file and 2.20 reads it", files[ini]).
			Hint("name each file with its own -i, or drop the .ini from its name")
	}
	for _, path := range files {
		if err := l.readFile(ctx, path); err != nil {
			return err
		}
	}
	return nil
}

// listFiles returns the wanted files below dir, sorted at each level. It follows links, as Ansible does.
func listFiles(dir string, depth int, wanted func(name string, isDir bool) bool) ([]string, error) {
	if depth > maxDirDepth {
		return nil, fault.Errorf("%s: directories nest deeper than the limit of %d", dir, maxDirDepth).Hint("look for a link that loops")
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		info, err := os.Stat(path)
		switch {
		case !wanted(entry.Name(), err == nil && info.IsDir()):
		case err != nil:
			return nil, err
		case info.IsDir():
			inner, err := listFiles(path, depth+1, wanted)
			if err != nil {
				return nil, err
			}
			files = append(files, inner...)
		case info.Mode().IsRegular():
			files = append(files, path)
		}
	}
	return files, nil
}

func (l *loader) readFile(ctx context.Context, path string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	l.sourcesRead = append(l.sourcesRead, path)
	if program.Is(path) {
		return l.readScript(ctx, path)
	}
	if filepath.Ext(path) == ".toml" {
		return l.readThroughAnsible(ctx, path, "toml")
	}
	data, err := textfile.ReadFileBytes(path, maxFileSize)
	if err != nil {
		return err
	}
	return l.readContent(ctx, path, data)
}

// open turns a file's bytes into text. It fails with a *lockedError where they cannot be decrypted.
func (l *loader) open(name string, data []byte) (text []byte, file *tree.File, err error) {
	file = &tree.File{Name: name, Secret: vault.IsEncrypted(data)}
	if file.Secret {
		if data, err = l.decrypt(string(data)); err != nil {
			return nil, nil, &lockedError{file.Errorf(0, "%w", err)}
		}
	}
	if text, err = textfile.Normalize(data); err != nil {
		return nil, nil, file.Errorf(0, "%w", err)
	}
	return text, file, nil
}

func (l *loader) readContent(ctx context.Context, name string, data []byte) error {
	text, file, err := l.open(name, data)
	if err != nil {
		return err
	}
	if bytes.HasPrefix(text, []byte("#!/")) {
		return file.Errorf(1, "this is a script, and it is not executable").Hint("run chmod +x on it")
	}
	if len(bytes.TrimSpace(text)) == 0 {
		l.warnf("%s: this inventory is empty", name)
	}
	if !slices.Contains(l.dataExtensions, filepath.Ext(name)) && !startsLikeYAML(text) {
		return l.readINI(string(text), file)
	}
	document, err := l.parse(text, file)
	if err != nil {
		return err
	}
	switch root := document.Root; {
	case root.Kind == tree.Null:
		return nil
	case root.Kind != tree.Map:
		return root.Errorf("expected a mapping of groups, and found %s", root.Kind).
			Hint("if this file is INI, give it a name that ends in .ini")
	case root.Get("plugin") != nil && root.Get("plugin").Kind == tree.String:
		return l.readThroughAnsible(ctx, name, root.Get("plugin").Text)
	case tree.IsBraced(text) && isListing(root):
		return l.readListing(root, nil)
	default:
		return l.readYAML(root)
	}
}

func (l *loader) parse(text []byte, file *tree.File) (tree.Document, error) {
	document, err := tree.Parse(text, file)
	for _, warning := range document.Warnings {
		l.warnf("%s", warning)
	}
	return document, err
}

// startsLikeYAML decides for a file without a YAML extension. Ansible tries YAML and falls back on INI; deciding from the first
// line gives the same reading of a sound file, and the right error for a broken one. No INI line has a first word like these.
func startsLikeYAML(text []byte) bool {
	for line := range bytes.Lines(text) {
		words := bytes.Fields(line)
		if len(words) == 0 || words[0][0] == '#' {
			continue
		}
		first := string(words[0])
		return first == "---" || first[0] == '{' || first[0] == '%' ||
			first[0] != ';' && (strings.HasSuffix(first, ":") || len(words) > 1 && string(words[1]) == ":")
	}
	return false
}
