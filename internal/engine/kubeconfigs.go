package engine

import (
	"fmt"
	"slices"

	"github.com/sanmint/sanmint/internal/authority"
	"github.com/sanmint/sanmint/internal/kubeconfig"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/plan"
	"github.com/sanmint/sanmint/internal/spec"
)

// inspectKubeconfig notes a server that stays, and why the file must be rewritten even if its certificate is good.
func (j *job) inspectKubeconfig(leaf *spec.Leaf, doc *kubeconfig.Document, held *plan.Held) {
	keeps := j.keepsServer(leaf, doc)
	if keeps {
		held.KeptServer = doc.Server
	}
	switch server := leaf.Kubeconfig.Server; {
	case server != "" && server != doc.Server && !keeps:
		held.Stale = fmt.Sprintf("its server is %s, not %s", doc.Server, server)
	case j.replacesTrustIn(leaf, doc):
		held.Stale = "it does not trust what " + leaf.Authority.Cert + " holds"
	}
}

// replacesTrustIn reports whether a kubeconfig's CA data is out of date. One that was merely found may
// trust its server under quite another CA, and is left so.
func (j *job) replacesTrustIn(leaf *spec.Leaf, doc *kubeconfig.Document) bool {
	trusted := j.trust[leaf.Authority].Trusted
	embedded, _ := pki.ParseCertificates(doc.CA)
	if len(doc.CA) == 0 || sameCertificates(embedded, trusted) {
		return false
	}
	return !leaf.AsFound || authority.Overlap(embedded, trusted)
}

// keepsServer reports whether a kubeconfig's server came from a variable that this run cannot see.
func (j *job) keepsServer(leaf *spec.Leaf, doc *kubeconfig.Document) bool {
	unset := func(variable string) bool { return !slices.Contains(leaf.Kubeconfig.Set, variable) }
	return !leaf.AsFound && leaf.Kubeconfig.Server != doc.Server && !j.Options.On(option.PruneNames) &&
		slices.ContainsFunc(j.state.Record(leaf.Cert).Server, unset)
}

func (j *job) kubeconfigFor(d *draft, certPEM []byte) ([]byte, error) {
	wanted := d.Leaf.Kubeconfig
	credentials := kubeconfig.Credentials{
		Cert: certPEM, Key: d.keyPEM, Server: wanted.Server, CA: pki.EncodeCertificates(j.trust[d.Leaf.Authority].Trusted...),
	}
	live, err := j.readPair(d.Leaf)
	if err != nil {
		return nil, err
	}
	if live.document != nil && j.keepsServer(d.Leaf, live.document) {
		credentials.Server = ""
	} else if !d.Leaf.AsFound {
		record := j.state.Record(d.Leaf.Cert)
		record.Server = wanted.From
		j.state.SetRecord(d.Leaf.Cert, &record)
	}
	if live.document == nil {
		return kubeconfig.New(credentials, wanted.Cluster, wanted.User)
	}
	if !j.replacesTrustIn(d.Leaf, live.document) {
		credentials.CA = nil
	}
	return live.document.Replace(credentials)
}
