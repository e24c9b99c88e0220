package engine

import (
	"crypto/x509"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sanmint/sanmint/internal/finding"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/plan"
	"github.com/sanmint/sanmint/pkg/sans"
)

func (i inspector) fixFor(step *plan.Step, rule string) string {
	t, name, soon := i.trust[step.Leaf.Authority], step.Leaf.Name(), i.Options.Number(option.WarnDays)
	lapses := rule == plan.Expired || rule == plan.ExpiredIssuer
	switch end := t.NotAfter(); {
	case lapses && !end.IsZero() && end.Before(i.now().AddDate(0, 0, soon)):
		return i.rotation(t)
	case lapses && step.Current.Days <= soon:
		return i.command("renew", name, "--days", strconv.Itoa(max(defaultDays, 2*soon)))
	case lapses:
	case !step.Leaf.AsFound:
		return i.command("issue")
	case rule == plan.Revoked || (rule == plan.Unreadable && step.Current != nil):
		return i.command("renew", name, "--rekey")
	case rule == plan.Untrusted || rule == plan.Unreadable || rule == plan.Waiting:
		return "run sanmint issue with the inventory"
	}
	return i.command("renew", name)
}

func (i inspector) inspectLeaf(step *plan.Step) {
	leaf, name := step.Leaf, step.Leaf.Name()
	fix := func(rule string) string { return i.fixFor(step, rule) }
	if step.Action == plan.Create {
		i.add(plan.Missing, finding.Error, name, "there is no certificate", fix(plan.Missing))
	}
	for _, reason := range step.Reasons {
		if reason.Rule != plan.Routine && reason.Rule != plan.Expired {
			i.add(reason.Rule, finding.Error, name, reason.Text, fix(reason.Rule))
		}
	}
	if step.Current == nil {
		return
	}
	notAfter := time.Unix(step.Current.Ends, 0).UTC()
	i.Certificates = append(i.Certificates, Status{name, leaf.Host, leaf.Cert, step.Current.Serial, false, notAfter})
	if notAfter.Before(i.now().AddDate(0, 0, i.Options.Number(option.WarnDays))) && !step.Cites(plan.ExpiredIssuer) {
		i.inspectExpiry(name, notAfter, finding.Error, fix(plan.Expired))
	}
	i.inspectMode(leaf.Key)
	if leaf.AsFound {
		i.inspectFound(step)
		return
	}
	if step.Current.OtherName {
		i.add("other-subject", finding.Warning, name, fmt.Sprintf("keeps the common name %q, where the inventory gives %q", step.CommonName, leaf.CommonName),
			"if that is wrong, remove "+i.dir.Path(leaf.Cert)+" and run sanmint issue")
	}
	if surplus := step.Surplus(); len(surplus) > 0 {
		i.add("too-broad", finding.Warning, name, "has more than the inventory gives: "+strings.Join(surplus, ", "), i.command("issue", "--prune-names"))
	}
}

// inspectFound says what can be said of a certificate without an inventory.
func (i inspector) inspectFound(step *plan.Step) {
	leaf := step.Leaf
	if step.Key == plan.RemoteKey && !i.state.Record(leaf.Cert).Remote && !i.dir.Exists(leaf.Key) && !i.holdsKey(leaf.Cert) {
		i.add(plan.KeyMissing, finding.Warning, leaf.Name(), "its key, "+leaf.Key+", is not here", "if it is lost: "+i.command("renew", leaf.Name(), "--rekey"))
	}
	for _, name := range step.Kept {
		if parsed, err := sans.Parse(name.Value); err == nil && parsed.Kind != name.Kind && !slices.ContainsFunc(step.Kept, func(other sans.Name) bool { return other.ID == parsed.ID }) {
			i.add("ip-as-dns-san", finding.Warning, leaf.Name(), name.String()+" is an address, which no client matches as a name", i.command("renew", leaf.Name(), "--san", parsed.Value))
		}
	}
	if !step.Current.Adopted || !slices.Contains(step.KeptUsages, x509.ExtKeyUsageServerAuth.String()) {
		return
	}
	if i.isNamedAsClient(leaf.Cert) {
		i.add("too-broad", finding.Warning, leaf.Name(), "is a client certificate that can also pose as a server", "run sanmint issue --prune-names with the inventory")
	}
}
