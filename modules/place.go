package modules

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/authority"
	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/kubeconfig"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/profile"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/internal/store"
	"github.com/sanmint/sanmint/pkg/sans"
)

var (
	placeSource = &option.Option{Name: "src", Path: true, Help: "the `DIR` on the controller that certs filled"}
	placedHost  = &option.Option{Name: "host", Help: "the `HOST` whose tree, hosts/HOST in src, is placed"}
	verifyOnly  = &option.Option{
		Name: "verify-only", Kind: option.Switch,
		Help: "send and write no key; only fail if the host has a CA or a service-account key that src lacks",
	}
)

// hostTree is one host's files, by their paths in its tree. It travels in the module's input, and never in a result.
type hostTree struct {
	Files map[string][]byte `json:"files"`
	// Shared has what the whole cluster must agree on. Data is nil where the controller has none yet.
	Shared map[string]sharedFile `json:"shared"`
}

type sharedFile struct {
	Source string `json:"source"` // its path on the controller
	Data   []byte `json:"data"`
}

func placeModule() *module {
	options := []*option.Option{
		placeSource, placedHost, option.Dir, option.Profile, option.Limit, verifyOnly, option.PruneNames,
		option.Owner, option.Group, option.DirMode,
	}
	required := []*option.Option{placeSource, placedHost}
	return &module{name: "place", options: options, required: required, needs: needsSettings, attach: packTree, run: placeTree}
}

func packTree(t *task, attach *attachments) error {
	host := t.values.Text(placedHost)
	if err := spec.CheckFileName(host); err != nil {
		return err
	}
	chosen, err := profile.Load(t.values.Text(option.Profile))
	if err != nil {
		return err
	}
	source, skeleton := &store.Dir{Root: t.values.Text(placeSource)}, chosen.Skeleton()
	attach.Tree = &hostTree{Files: map[string][]byte{}, Shared: map[string]sharedFile{}}
	isPublic := func(file string) bool {
		return slices.ContainsFunc(skeleton.Authorities, func(ca *spec.Authority) bool { return ca.Cert == file }) ||
			slices.ContainsFunc(skeleton.KeyPairs, func(pair spec.KeyPair) bool { return pair.Public == file })
	}
	var faults fault.List
	read := func(name string) []byte {
		file, err := source.Read(name, pki.MaxFileSize)
		if faults.Add(err); file == nil {
			return nil
		}
		return file.Data
	}
	for _, pattern := range skeleton.Layout {
		for _, file := range []string{pattern.Path, pattern.Key} {
			name, inTree := strings.CutPrefix(file, "hosts/"+spec.HostPlaceholder+"/")
			if inTree && isPublic(pattern.From) {
				attach.Tree.Shared[name] = sharedFile{source.Path(pattern.From), read(pattern.From)}
			}
			if !inTree || t.values.On(verifyOnly) {
				continue
			}
			if data := read(spec.ForHost(file, host)); data != nil {
				attach.Tree.Files[name] = data
			}
		}
	}
	if len(attach.Tree.Files) == 0 && !t.values.On(verifyOnly) && !t.Check {
		faults.Add(fault.Errorf("the controller has no files in %s", source.Path(path.Join("hosts", host))).
			Hint("run sanmint.pki.certs there first, with the same profile"))
	}
	return faults.Err()
}

func placeTree(ctx context.Context, t *task) (any, error) {
	if t.Play.Tree == nil {
		return nil, fault.Usagef("no files came with the task").Hint("this module needs the collection's action plugin")
	}
	access, err := t.access()
	if err != nil {
		return nil, err
	}
	dir := &store.Dir{Root: t.values.Text(option.Dir), Access: access}
	if err := t.Play.Tree.checkShared(dir); err != nil {
		return nil, err
	}
	if !dir.InUse() && !t.values.On(option.PruneNames) {
		if err := t.Play.Tree.checkNoNameIsLost(dir); err != nil {
			return nil, err
		}
	}
	changes, paths, err := t.planPlacement(dir)
	if err != nil || t.Check || t.values.On(verifyOnly) || (len(changes) == 0 && !dir.Interrupted()) {
		return t.touched(paths), err
	}
	defer dir.Unlock()
	if err := dir.Lock(ctx); err != nil {
		return nil, err
	}
	return t.touched(paths), commit(ctx, dir, changes)
}

// checkShared keeps one cluster's files off another's host.
func (h *hostTree) checkShared(dir *store.Dir) error {
	var faults fault.List
	for _, name := range slices.Sorted(maps.Keys(h.Shared)) {
		present, err := dir.Read(name, pki.MaxFileSize)
		if faults.Add(err); present == nil {
			continue
		}
		shared := h.Shared[name]
		theirs, _ := pki.ParseCertificates(present.Data)
		ours, _ := pki.ParseCertificates(shared.Data)
		// A file of public keys may list several, as a CA file may, while one replaces another.
		if !authority.Overlap(theirs, ours) && !bytes.Contains(shared.Data, bytes.TrimSpace(present.Data)) {
			faults.Add(fault.Errorf("the host has a %s that the controller's %s lacks", dir.Path(name), shared.Source).
				Hint("run where this cluster's CAs live, or copy that file and its key there; a second one would split the cluster"))
		}
	}
	return faults.Err()
}

// planPlacement returns the changes, with the archive's first, and the paths that they write.
func (t *task) planPlacement(dir *store.Dir) (changes []store.Change, paths []string, err error) {
	var archived []store.Change
	var faults fault.List
	for _, name := range slices.Sorted(maps.Keys(t.Play.Tree.Files)) { // which puts each key next to its certificate
		data := t.Play.Tree.Files[name]
		present, err := dir.Read(name, pki.MaxFileSize)
		if faults.Add(err); err != nil {
			continue
		}
		change := store.Change{Name: name, Data: data, Class: store.OwnerOnly}
		if !pki.HasPrivateKey(data) && bytes.HasPrefix(data, []byte("-----BEGIN ")) {
			change.Class = store.Public
		}
		if present != nil && (bytes.Equal(present.Data, data) || rotatesItself(present.Data, data)) {
			changed, err := dir.Conform(name, change.Class, t.Check)
			if faults.Add(err); changed {
				paths = append(paths, dir.Path(name))
			}
			continue
		}
		kept, err := archiveOf(dir, name)
		faults.Add(err)
		archived = append(archived, kept...)
		changes, paths = append(changes, change), append(paths, dir.Path(name))
	}
	return append(archived, changes...), paths, faults.Err()
}

// checkNoNameIsLost guards another tool's certificates, whose names the controller has never seen.
func (h *hostTree) checkNoNameIsLost(dir *store.Dir) error {
	var faults fault.List
	for _, name := range slices.Sorted(maps.Keys(h.Files)) {
		present, err := dir.Read(name, pki.MaxFileSize)
		if faults.Add(err); present == nil {
			continue
		}
		old, _ := pki.ParseCertificates(present.Data)
		fresh, _ := pki.ParseCertificates(h.Files[name])
		if old == nil || fresh == nil || old[0].IsCA {
			continue
		}
		if lost := sans.Without(pki.Names(old[0]), pki.Names(fresh[0])); len(lost) > 0 {
			faults.Add(fault.Errorf("%s would lose %s", dir.Path(name), sans.Join(lost)).Hint("add them to the inventory, or drop them with prune_names"))
		}
	}
	return faults.Err()
}

// rotatesItself reports whether the host's kubeconfig names a certificate file, as the kubelet's does once it
// renews its own, and still trusts the same CAs as the controller's.
func rotatesItself(present, wanted []byte) bool {
	ours, err := kubeconfig.Parse(wanted)
	if err != nil {
		return false
	}
	_, err = kubeconfig.Parse(present)
	trust := base64.StdEncoding.EncodeToString(ours.CA)
	return errors.Is(err, kubeconfig.ErrNotEmbedded) && slices.Contains(strings.Fields(string(present)), trust) &&
		bytes.Contains(present, []byte("client-certificate: "))
}
