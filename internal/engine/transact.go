package engine

import (
	"errors"
	"slices"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/state"
	"github.com/sanmint/sanmint/internal/store"
)

const stateFile = store.Private + "/state.json"

// maxStateSize is several times the state of 200,000 hosts.
const maxStateSize = 2 << 30

// stager puts a job's changes into a transaction.
type stager func(*store.Transaction) error

func (r *run) openDir() error {
	if !r.Options.IsSet(option.Dir) {
		return fault.Usagef("no directory was given").Hint("name one with -d, as in -d pki")
	}
	text := r.Options.Text
	access, err := store.ParseAccess(text(option.Owner), text(option.Group), text(option.Mode), text(option.DirMode))
	if err != nil && r.DryRun && !fault.IsUsage(err) {
		r.warn("%v", err) // an earlier task that check mode skipped may create the user
		err = nil
	}
	r.dir = &store.Dir{Root: text(option.Dir), Access: access, Intercept: r.Intercept}
	return err
}

// transact runs prepare, which reads the directory and returns nil if there is nothing to do, and
// commits what it stages. A directory that no run has locked yet is locked only once there is something
// to write, so that adopting it, or refusing to, leaves no trace.
func (r *run) transact(prepare func() (stager, error)) error {
	if err := r.openDir(); err != nil {
		return err
	}
	defer r.close()
	defer r.dir.Unlock()
	if r.DryRun {
		if err := r.dir.LockShared(r.ctx); err != nil {
			return err
		}
		if r.dir.Interrupted() {
			r.warn("an earlier run was interrupted; the next one that writes finishes it first")
		}
		_, err := prepare()
		return err
	}
	if !r.dir.InUse() {
		warnings := slices.Clone(r.warnings)
		stage, err := prepare()
		// If a lock has appeared meanwhile, what was read may be half of another run's work.
		if (stage == nil || err != nil) && !r.dir.InUse() {
			return err
		}
		r.warnings = warnings
	}
	if err := r.dir.Lock(r.ctx); err != nil {
		return err
	}
	stage, err := prepare()
	if stage == nil || err != nil {
		return err
	}
	return r.dir.Update(r.ctx, stage)
}

// WroteNothing reports whether a job that ended in err left the directory's files as they were.
func WroteNothing(err error) bool { return !errors.Is(err, store.ErrUnfinished) }

func (r *run) readState() (*state.State, error) {
	file, err := r.dir.Read(stateFile, maxStateSize)
	if err != nil || file == nil {
		empty, _ := state.Parse(nil, "")
		return empty, err
	}
	return state.Parse(file.Data, r.dir.Path(stateFile))
}
