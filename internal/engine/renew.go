package engine

import (
	"context"
	"crypto/x509"
	"slices"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/plan"
	"github.com/sanmint/sanmint/internal/profile"
	"github.com/sanmint/sanmint/internal/spec"
)

// Renew signs the directory's certificates again, or those that the arguments name. It needs no inventory.
func Renew(ctx context.Context, request Request) (*Report, error) {
	r := newRun(ctx, request)
	for _, addition := range []*option.Option{option.SAN, option.Usage} {
		if r.Options.IsSet(addition) && len(r.Args) == 0 {
			return nil, fault.Usagef("%s needs the certificates to add to", r.Options.Source(addition)).
				Hint("name them, as in: sanmint renew -d pki member-etcd1 --san 10.0.0.9")
		}
	}
	return r.perform(plan.Renew, func(j *job) error {
		if err := j.scan(); err != nil {
			return err
		}
		if err := j.narrowToArguments(); err != nil {
			return err
		}
		if err := j.loadTrust(true); err != nil {
			return err
		}
		if err := j.planLeaves(); err != nil {
			return err
		}
		if err := j.passOverUnrenewable(); err != nil {
			return err
		}
		if top, file := j.kubeadmTop(); top != "" && len(j.Args) == 0 {
			j.warn("%s lies outside the directory, and was not renewed: give -d %s", file, top)
		}
		return j.planSigning()
	})
}

func (r *run) usages() []x509.ExtKeyUsage {
	var usages []x509.ExtKeyUsage
	for _, name := range r.Options.List(option.Usage) {
		if usage, _ := profile.Usage(name); !slices.Contains(usages, usage) {
			usages = append(usages, usage)
		}
	}
	return usages
}

// narrowToArguments keeps the named leaves, and gives them the names and usages that were asked for.
func (j *job) narrowToArguments() error {
	if len(j.Args) == 0 {
		return nil
	}
	added, err := profile.ParseOption(j.Options, option.SAN)
	var faults fault.List
	faults.Add(err)
	var named []*spec.Leaf
	for _, argument := range j.Args {
		picked := j.pick(argument)
		if len(picked) == 0 {
			faults.Add(j.noSuchCertificate(argument))
		}
		if len(picked) > 1 && namesHost(argument, picked) && len(added)+len(j.usages()) > 0 {
			faults.Add(fault.Usagef("%s has %d certificates, and not all should gain a name or a usage", argument, len(picked)).
				Hint("name the one that needs it, such as %s", picked[len(picked)-1].Cert))
		}
		for _, leaf := range picked {
			if slices.Contains(named, leaf) {
				continue
			}
			kind := *leaf.Kind
			kind.Usages, leaf.Kind, named = j.usages(), &kind, append(named, leaf)
			for _, name := range added {
				leaf.Names = append(leaf.Names, &spec.Name{Name: name})
			}
		}
	}
	j.blueprint.Leaves = named
	return faults.Err()
}

// passOverUnrenewable keeps one certificate that cannot be renewed from holding up the others in an
// outage. It is an error when that one was named, or is all there is.
func (j *job) passOverUnrenewable() error {
	var faults fault.List
	obstacles := map[*plan.Step]error{}
	for _, step := range j.steps {
		if err := j.obstacleTo(step); err != nil {
			obstacles[step] = err
			faults.Add(err)
		}
	}
	if len(j.steps) == 0 {
		return fault.Errorf("%s has a CA but no other certificate", j.dir.Root).Hint("sanmint issue makes new ones; sanmint ca rotate replaces a CA")
	}
	if len(j.Args) > 0 || len(obstacles) == len(j.steps) {
		return faults.Err()
	}
	for _, step := range j.steps {
		if obstacle := obstacles[step]; obstacle != nil {
			j.passOver(step, obstacle)
		}
	}
	return nil
}

func (j *job) passOver(step *plan.Step, obstacle error) {
	cause, _ := fault.Split(obstacle)
	step.PassOver(cause)
	j.warn("%s was not renewed: %v", step.Leaf.Name(), obstacle)
}

func (j *job) obstacleTo(step *plan.Step) error {
	t, file := j.trust[step.Leaf.Authority], j.dir.Path(step.Leaf.Cert)
	switch {
	case step.Action == plan.Install:
	case step.Current == nil:
		return fault.Errorf("%s is unreadable", file).Hint("restore it, or make it again with sanmint issue")
	case !t.Exists():
		return fault.Errorf("there is no CA in %s", j.dir.Root).Hint("name it with --ca-cert and --ca-key")
	case !step.Current.Own:
		return fault.Errorf("%s was not signed by a CA that is here", file).Hint("give its CA with --ca-cert and --ca-key, or replace it with sanmint issue")
	case step.Action == plan.Skip:
		return fault.Errorf("%s: %s", file, step.Reasons[0].Text).Hint("run sanmint csr --rekey on that host")
	case step.Cites(plan.Revoked) && !j.Options.On(option.Rekey):
		return fault.Errorf("%s is revoked", file).Hint("if its host is still wanted, give it a new key with --rekey")
	case t.Signer == nil && !t.Locked:
		return j.noSigner(t, j.stepsOf(t))
	}
	return j.checkReplaceable(step.Leaf.Cert)
}
