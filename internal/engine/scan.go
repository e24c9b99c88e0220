package engine

import (
	"cmp"
	"context"
	"crypto/x509"
	"path"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/authority"
	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/kubeconfig"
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

// worthReading spares a scan the keys and whatever else cannot be a certificate.
func (j *job) worthReading(file string) bool {
	if j.state.Records[file] != nil || slices.Contains(j.Args, file) {
		return true
	}
	cert, namedLikeKey := spec.CertFor(file)
	return mayHoldCertificate(file) && (!namedLikeKey || !j.isListed(cert))
}

// scan makes a blueprint of what the directory holds, whichever tool laid it out.
func (j *job) scan() (err error) {
	var others []string
	if j.listing, others, err = j.listOwn(); err != nil {
		return err
	}
	hint := "check --dir; sanmint issue makes new ones"
	if len(others) > 0 {
		hint = "left alone as a backup or a directory of its own: " + listSome(others) + "; to work on one, name it with -d"
		j.warn("%s", hint)
	}
	files := slices.DeleteFunc(slices.Clone(j.listing), func(file string) bool { return !j.worthReading(file) })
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
		return fault.Errorf("there are no certificates in %s", j.dir.Root).Hint("%s", hint)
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
		if j.isListed(key) {
			return key
		}
	}
	return conventional
}

func (j *job) isListed(file string) bool {
	if j.sorted == nil {
		j.sorted = slices.Sorted(slices.Values(j.listing))
	}
	_, found := slices.BinarySearch(j.sorted, file)
	return found
}

// scanAuthorities takes files with the same certificates for one CA, whose place is the one that has its key.
func (j *job) scanAuthorities(sightings []*sighting) map[*spec.Authority][]*x509.Certificate {
	cas := withoutUsersCopies(slices.DeleteFunc(slices.Clone(sightings), func(s *sighting) bool { return s.cas == nil }))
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
			if j.dir.Writable(found.file) == nil {
				j.blueprint.Authorities[i].Mirrors = append(j.blueprint.Authorities[i].Mirrors, found.file)
			}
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

// withoutUsersCopies drops a file that lies beside ca.pem or ca.crt and holds one of the same CAs, as the
// file that --ca-cert names may. It is not sanmint's to change.
func withoutUsersCopies(cas []*sighting) []*sighting {
	main := map[string]*sighting{}
	for _, found := range cas {
		if path.Base(spec.Stem(found.file)) == "ca" {
			main[path.Dir(found.file)] = found
		}
	}
	return slices.DeleteFunc(cas, func(found *sighting) bool {
		beside := main[path.Dir(found.file)]
		return beside != nil && path.Base(spec.Stem(found.file)) != "ca" && authority.Overlap(found.cas, beside.cas)
	})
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

// isNamedAsClient reports whether a built-in profile gives this path to a certificate that cannot serve.
func (j *job) isNamedAsClient(file string) bool {
	pattern, _, known := j.knownLayout().Match(file)
	return known && pattern.Kind != nil && !slices.Contains(pattern.Kind.Usages, x509.ExtKeyUsageServerAuth)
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
