package engine

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/plan"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/internal/state"
	"github.com/sanmint/sanmint/internal/store"
)

// job is one reading of the directory, and the work that follows from it.
type job struct {
	*run
	goal       plan.Goal
	state      *state.State
	issued     func() *issueIndex
	listing    []string
	hasPending bool
	trust      map[*spec.Authority]*trust
	readOnly   bool   // a key that the user may not read is no obstacle
	archive    string // where this job's replaced keys go

	steps     []*plan.Step
	keyPairs  []*sharedKey
	copies    []spec.Copy
	departed  []*departure
	changes   []store.Change // whatever else is written, before any leaf
	revoking  map[*trust][]state.Issue
	stateDiff bool
	miscoded  miscoded

	// For jobs without an inventory.
	sorted           []string
	layout           spec.Layout
	authoritiesInUse []*spec.Authority

	report *Report
}

func (r *run) newJob(goal plan.Goal) (*job, error) {
	j := &job{run: r, goal: goal, hasPending: r.dir.Exists(spec.PendingDir), report: newReport(), revoking: map[*trust][]state.Issue{}}
	j.archive = r.freeArchive()
	var err error
	j.state, err = r.readState()
	j.issued = sync.OnceValue(func() *issueIndex { return indexIssues(j.state) })
	return j, err
}

// converge brings the directory to the blueprint, as far as the goal goes.
func (r *run) converge(goal plan.Goal) (*Report, error) {
	if r.Options.On(option.Revoke) && !r.Options.On(option.PruneHosts) {
		return nil, fault.Usagef("--revoke goes with --prune-hosts").Hint("to revoke one host, use sanmint revoke HOST")
	}
	return r.perform(goal, func(j *job) (err error) {
		if j.listing, err = r.dir.List(r.blueprint.Layout.Reaches); err != nil {
			return err
		}
		if err := j.loadTrust(j.signs()); err != nil {
			return err
		}
		return j.planAll()
	})
}

// perform runs a job that prepare plans, and reports on it.
func (r *run) perform(goal plan.Goal, prepare func(*job) error) (*Report, error) {
	var j *job
	err := r.transact(func() (stage stager, err error) {
		if j, err = r.newJob(goal); err != nil {
			return nil, err
		}
		if err := prepare(j); err != nil {
			return nil, err
		}
		if j.planRecoding(); !j.hasWork() {
			return nil, nil
		}
		return j.stage, j.guardReplaced()
	})
	if err != nil {
		return nil, err
	}
	return j.finishReport()
}

func (j *job) signs() bool { return j.goal != plan.MakeRequests && j.goal != plan.Accept }

func (j *job) planAll() error {
	for _, place := range j.blueprint.Authorities {
		if err := j.guardIncoming(j.trust[place]); err != nil {
			return err
		}
	}
	if err := errors.Join(j.planLeaves(), j.planDepartures()); err != nil {
		return err
	}
	j.keepShipped()
	if err := errors.Join(j.planSharedFiles(), j.planSigning()); err != nil {
		return err
	}
	return j.planRevocations()
}

func (j *job) rules() plan.Rules {
	return plan.Rules{
		Goal:       j.goal,
		Now:        j.now(),
		Rekey:      j.Options.On(option.Rekey),
		PruneNames: j.Options.On(option.PruneNames),
		Days:       j.Options.Number(option.Days),
		KeyType:    pki.KeyType(j.Options.Text(option.KeyType)),
	}
}

// decide plans every leaf, on all cores. Each has a step, an error, or both.
func (j *job) decide(leaves []*spec.Leaf, rules plan.Rules) ([]*plan.Step, []error, error) {
	steps, errs := make([]*plan.Step, len(leaves)), make([]error, len(leaves))
	err := forEach(j.ctx, len(leaves), func(_ context.Context, i int) error {
		leaf := j.asSigned(leaves[i])
		rules := rules
		if j.keyTypeHosts != nil && !j.keyTypeHosts[leaf.Host] {
			rules.KeyType = ""
		}
		held, err := j.readHeld(leaf)
		if err == nil {
			steps[i], err = plan.Decide(leaf, held, &j.trust[leaf.Authority].planning, rules)
		}
		// kubespray points the first control-plane host's file name at each host's own pair.
		if step := steps[i]; err == nil && step.Changes() && step.Current != nil && j.dir.IsAlias(leaf.Cert) {
			step.PassOver("it is a link to another certificate")
		}
		errs[i] = err
		return nil
	})
	return steps, errs, err
}

// asSigned gives a kubeconfig whose key is elsewhere a plain certificate file, which its host builds in later.
func (j *job) asSigned(leaf *spec.Leaf) *spec.Leaf {
	if j.goal != plan.SignRequests || leaf.Kubeconfig == nil || j.dir.Exists(leaf.Cert) || j.dir.Exists(leaf.PendingKey()) {
		return leaf
	}
	plain := *leaf
	plain.Cert, plain.Key, plain.Kubeconfig = leaf.Arrival(), spec.KeyFor(leaf.Arrival()), nil
	return &plain
}

func (j *job) planLeaves() error {
	steps, errs, err := j.decide(j.blueprint.Leaves, j.rules())
	if err != nil {
		return err
	}
	var faults fault.List
	for _, err := range errs {
		faults.Add(err)
	}
	if faults.Err() != nil {
		return faults.Err()
	}
	j.steps = steps
	if j.goal == plan.SignRequests && len(steps) > 0 && j.Incoming == nil && !j.Options.On(option.PruneHosts) &&
		!slices.ContainsFunc(steps, func(step *plan.Step) bool { return step.Action != plan.Skip }) {
		return fault.Errorf("%s has no request for these hosts, such as %s", j.dir.Root, steps[0].Leaf.CSR()).
			Hint("make them with sanmint csr, and copy the .csr files here")
	}
	j.settle()
	return nil
}

// planSigning makes sure that every CA that is needed exists or may be made, and can sign.
func (j *job) planSigning() error {
	var faults fault.List
	for _, place := range j.blueprint.Authorities {
		t := j.trust[place]
		due := j.stepsOf(t)
		if j.signs() && (len(due) > 0 || slices.ContainsFunc(j.copies, func(c spec.Copy) bool { return c.From == t.Cert && !t.Exists() })) {
			faults.Add(j.requireSigner(t, due))
		}
		faults.Add(j.guardAgainstSecondCA(t))
	}
	return faults.Err()
}

// stepsOf returns the steps that one CA has to sign.
func (j *job) stepsOf(t *trust) []*plan.Step {
	var due []*plan.Step
	for _, step := range j.steps {
		if step.Signs() && step.Leaf.Authority == t.Authority.Authority {
			due = append(due, step)
		}
	}
	return due
}

func (j *job) hasWork() bool {
	for _, t := range j.trust {
		if t.create || t.rewrite {
			return true
		}
	}
	return j.stateDiff || len(j.changes)+len(j.copies)+len(j.revoking) > 0 || slices.ContainsFunc(j.steps, (*plan.Step).Changes) ||
		slices.ContainsFunc(j.keyPairs, (*sharedKey).changes)
}
