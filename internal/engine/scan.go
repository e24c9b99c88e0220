package engine

import (
	"cmp"
	"context"
	"crypto/x509"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/kubeconfig"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/profile"
	"github.com/sanmint/sanmint/internal/spec"
)

// sighting is a file that holds certificates, or by its name should.
type sighting struct {
	file         string
	cas          []*x509.Certificate // for a CA file
	issuer       string              // for a leaf, the name and key identifier that it gives
	keyID        string
	isKubeconfig bool
}

// etcdAuthority is kubeadm's name for etcd's CA, among the others of a Kubernetes cluster.
const etcdAuthority = "etcd-ca"

// maxScanDepth reaches hosts/HOST/pki/etcd from one directory above.
const maxScanDepth = 5

// scan makes a blueprint of what the directory holds, whichever tool laid it out.
func (j *job) scan() (err error) {
	j.listing, err = j.dir.List(func(dir string) bool {
		// kubeadm keeps its backups in tmp.
		return !slices.Contains([]string{spec.PendingDir, spec.ArchiveDir, "tmp"}, path.Base(dir)) && strings.Count(dir, "/") < maxScanDepth
	})
	if err != nil {
		return err
	}
	files := slices.DeleteFunc(slices.Clone(j.listing), func(file string) bool {
		isKey := strings.HasSuffix(file, "-key.pem") && j.state.Records[file] == nil
		return isKey || (!mayHoldCertificate(file) && j.state.Records[file] == nil && !slices.Contains(j.Args, file))
	})
	sightings := make([]*sighting, len(files))
	err = forEach(j.ctx, len(files), func(_ context.Context, i int) error {
		sightings[i] = j.sight(files[i])
		return nil
	})
	sightings = slices.DeleteFunc(sightings, func(s *sighting) bool { return s == nil })
	j.blueprint = &spec.Blueprint{}
	bundles := j.scanAuthorities(sightings)
	j.scanLeaves(sightings, bundles)
	if err == nil && len(sightings) == 0 {
		return fault.Errorf("there are no certificates in %s", j.dir.Root).Hint("check --dir; sanmint issue makes new ones")
	}
	return err
}

func (j *job) sight(file string) *sighting {
	data, _ := j.read(file)
	found := &sighting{file: file}
	chain, err := pki.ParseCertificates(data)
	if err != nil && path.Ext(file) != ".pem" {
		if doc, docErr := kubeconfig.Parse(data); docErr == nil {
			found.isKubeconfig = true
			chain, err = pki.ParseCertificates(doc.Cert)
		}
	}
	switch {
	case err != nil && (j.state.Records[file] != nil || j.dir.Exists(spec.KeyFor(file))):
		if path.Base(spec.Stem(file)) == "ca" {
			found.cas = []*x509.Certificate{}
		}
		found.isKubeconfig = path.Ext(file) == kubeconfigExtension
	case err != nil:
		return nil
	case chain[0].IsCA || (chain[0].Version < 3 && pki.IsSelfSigned(chain[0])):
		found.cas = chain
	default:
		top := chain[len(chain)-1]
		found.issuer, found.keyID = string(top.RawIssuer), string(top.AuthorityKeyId)
	}
	return found
}

// keyOf returns where a found certificate's key is, or would be.
func (j *job) keyOf(cert string) string {
	if recorded := j.state.Record(cert).Key; recorded != "" && spec.CheckPath(recorded) == nil {
		return recorded
	}
	conventional, stem := spec.KeyFor(cert), spec.Stem(cert)
	for _, key := range []string{conventional, stem + ".key", stem + "-key.pem", stem + ".key.pem", stem + "_key.pem"} {
		if _, found := slices.BinarySearch(j.sortedListing(), key); found {
			return key
		}
	}
	return conventional
}

func (j *job) sortedListing() []string {
	if j.sorted == nil {
		j.sorted = slices.Sorted(slices.Values(j.listing))
	}
	return j.sorted
}

// scanAuthorities takes files with the same certificates for one CA, whose place is the one that has its key.
func (j *job) scanAuthorities(sightings []*sighting) map[*spec.Authority][]*x509.Certificate {
	cas := slices.DeleteFunc(slices.Clone(sightings), func(s *sighting) bool { return s.cas == nil })
	rank := func(s *sighting) int {
		depth := strings.Count(s.file, "/")
		if j.state.Rotations[s.file] != nil {
			return -1
		} else if j.dir.Exists(j.keyOf(s.file)) {
			return depth
		}
		return depth + maxScanDepth + 1
	}
	slices.SortStableFunc(cas, func(a, b *sighting) int { return cmp.Compare(rank(a), rank(b)) })
	bundles := map[*spec.Authority][]*x509.Certificate{}
	for _, found := range cas {
		i := slices.IndexFunc(j.blueprint.Authorities, func(place *spec.Authority) bool { return sameCertificates(bundles[place], found.cas) })
		if i >= 0 {
			j.blueprint.Authorities[i].Mirrors = append(j.blueprint.Authorities[i].Mirrors, found.file)
			continue
		}
		place := &spec.Authority{Name: path.Base(spec.Stem(found.file)), Cert: found.file, Key: j.keyOf(found.file)}
		if place.Name == "ca" && path.Base(path.Dir(found.file)) == "etcd" {
			place.Name = etcdAuthority
		}
		bundles[place], j.blueprint.Authorities = found.cas, append(j.blueprint.Authorities, place)
	}
	if len(cas) == 0 {
		j.blueprint.Authorities = []*spec.Authority{{Name: "ca", Cert: "ca.pem", Key: "ca-key.pem"}}
	}
	return bundles
}

func (j *job) scanLeaves(sightings []*sighting, bundles map[*spec.Authority][]*x509.Certificate) {
	kinds := map[*spec.Authority]*spec.Kind{}
	for _, place := range j.blueprint.Authorities {
		kinds[place] = &spec.Kind{Authority: place, AsFound: true}
	}
	for _, found := range sightings {
		if found.cas != nil {
			continue
		}
		// The planner checks the signature; this only picks the CA to check it against.
		i := slices.IndexFunc(j.blueprint.Authorities, func(place *spec.Authority) bool {
			return slices.ContainsFunc(bundles[place], func(ca *x509.Certificate) bool {
				return string(ca.RawSubject) == found.issuer && (found.keyID == "" || len(ca.SubjectKeyId) == 0 || string(ca.SubjectKeyId) == found.keyID)
			})
		})
		leaf := &spec.Leaf{Kind: kinds[j.blueprint.Authorities[max(i, 0)]], Host: j.hostOf(found.file), Cert: found.file, Key: j.keyOf(found.file)}
		if found.isKubeconfig {
			leaf.Key, leaf.Kubeconfig = leaf.Cert, &spec.Kubeconfig{}
		}
		j.blueprint.Leaves = append(j.blueprint.Leaves, leaf)
	}
}

// hostOf tells whose a certificate is, from the state or else from its path.
func (j *job) hostOf(file string) string {
	if host := j.state.Record(file).Host; host != "" {
		return host
	}
	_, host, _ := j.knownLayout().Match(file)
	return host
}

// knownLayout has the file names of the built-in profiles that are telling by themselves.
func (j *job) knownLayout() spec.Layout {
	if j.layout == nil {
		for _, name := range []string{"etcd", "kubernetes"} {
			if builtIn, err := profile.Load(name); err == nil {
				j.layout = append(j.layout, builtIn.Skeleton().Layout...)
			}
		}
	}
	return j.layout
}

// inDir returns an argument as a path inside the directory, if it names a file there.
func (j *job) inDir(argument string) string {
	root, rootErr := filepath.Abs(j.dir.Root)
	file, fileErr := filepath.Abs(argument)
	if inside, err := filepath.Rel(root, file); cmp.Or(rootErr, fileErr, err) == nil && filepath.IsLocal(inside) && j.dir.Exists(inside) {
		return filepath.ToSlash(inside)
	}
	return argument
}

// pick returns the leaves that an argument names: by path, by name, by host, or by file name alone.
func (j *job) pick(argument string) []*spec.Leaf {
	file := j.inDir(argument)
	for _, matches := range []func(*spec.Leaf) bool{
		func(leaf *spec.Leaf) bool { return leaf.Cert == file || leaf.Name() == argument },
		func(leaf *spec.Leaf) bool { return leaf.Host == argument },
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
