package engine

import (
	"path"
	"slices"

	"github.com/sanmint/sanmint/internal/spec"
)

// kubeadm's names for two of a cluster's three CAs.
const (
	etcdAuthority       = "etcd-ca"
	frontProxyAuthority = "front-proxy-ca"
)

// servesKubernetes reports whether a CA is one of a Kubernetes cluster's, other than etcd's.
func (j *job) servesKubernetes(place *spec.Authority) bool {
	isFrontProxy := func(other *spec.Authority) bool { return other.Name == frontProxyAuthority }
	return place.Name != etcdAuthority && slices.ContainsFunc(j.blueprint.Authorities, isFrontProxy)
}

// kubeadmTop returns the top of kubeadm's tree when the directory is a part of it, and a file up there
// that one of the job's CAs has signed.
func (j *job) kubeadmTop() (top, file string) {
	for _, above := range [][2]string{{"..", "admin.conf"}, {"..", "scheduler.conf"}, {"../..", "pki/apiserver-etcd-client.crt"}} {
		if chain, _ := j.readChain(path.Join(above[0], above[1])); chain != nil && j.anyTrusts(chain) {
			return j.dir.Path(above[0]), j.dir.Path(path.Join(above[0], above[1]))
		}
	}
	return "", ""
}

// layoutHint says what to do with a directory that is laid out for another profile than the job's.
func (j *job) layoutHint() string {
	switch {
	case j.dir.Exists("ca/"+frontProxyAuthority+".crt") && j.blueprint.Profile != "kubernetes":
		return "this directory is for --profile kubernetes"
	case j.dir.Exists("pki/"+frontProxyAuthority+".crt") || j.dir.Exists(frontProxyAuthority+".crt"):
		return "this is kubeadm's layout, on which sanmint renew and check work without an inventory"
	case j.dir.Exists("ca.pem") && j.blueprint.Profile == "kubernetes":
		return "this directory is for --profile etcd or hosts; give Kubernetes a directory of its own"
	}
	return ""
}
