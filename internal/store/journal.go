package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/sanmint/sanmint/internal/fault"
)

// A stage with a journal is committed, and is carried out by whoever holds the lock next.
// One without is thrown away.
const (
	stageDir     = Private + "/stage"
	journalDraft = "draft"
	journalFile  = stageDir + "/journal"
)

// Above this many files, one sync of the whole file system is cheaper than one for each. Below it,
// a small run should not wait for what other programs have written.
const manyFiles = 64

// move renames a staged file into place, or without From removes To. Doing it twice does no harm.
type move struct {
	From string `json:"from,omitempty"`
	To   string `json:"to"`
}

// Interrupted reports whether a committed run has yet to be finished.
func (d *Dir) Interrupted() bool {
	_, err := os.Lstat(d.Path(journalFile))
	return err == nil
}

func (t *Transaction) writeJournal() error {
	// A link among the parents must stop the run now, while it can still be undone.
	for _, dir := range parents(t.moves)[1:] {
		if info, err := t.root.Lstat(dir); err == nil && !info.IsDir() {
			return notPlain(t.dir.Path(dir))
		}
	}
	journal, err := json.Marshal(t.moves)
	if err != nil {
		return err
	}
	if err := t.write(journalDraft, Change{Data: journal}, Access{}.resolve(nil, t.owner, OwnerOnly)); err != nil {
		return err
	}
	staged := []string{".", journalDraft}
	for _, move := range t.moves {
		if move.From != "" {
			staged = append(staged, move.From)
		}
	}
	if err := t.dir.sync(t.stage, staged); err != nil {
		return err
	}
	if err := t.dir.do("rename", func() error { return t.root.Rename(stageDir+"/"+journalDraft, journalFile) }); err != nil {
		return err
	}
	return t.dir.sync(t.root, []string{stageDir, Private})
}

func (d *Dir) recoverStage() error {
	if !d.Exists(stageDir) {
		return nil
	}
	root, err := os.OpenRoot(d.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	journal, err := root.ReadFile(journalFile)
	if errors.Is(err, fs.ErrNotExist) {
		return d.clearStage(root)
	}
	var moves []move
	if err == nil {
		err = json.Unmarshal(journal, &moves)
	}
	if err != nil {
		return fault.Errorf("cannot finish an interrupted run: %s: %w", d.Path(journalFile), err).
			Hint("move %s out of the directory, since it may hold keys, and run again", d.Path(stageDir))
	}
	return d.finish(root, moves)
}

// finish carries out a committed journal.
func (d *Dir) finish(root *os.Root, moves []move) error {
	d.blank = false
	if err := d.replay(root, moves); err != nil {
		return fault.Errorf("%w: %w", ErrUnfinished, err).Hint("mend the cause and run the command again, which finishes the work")
	}
	return nil
}

// ErrUnfinished marks a failure after the commit, when some files may be in place already.
var ErrUnfinished = errors.New("the new files are safe, but not all are in place")

func (d *Dir) replay(root *os.Root, moves []move) error {
	dirs := parents(moves)
	owner := d.owner()
	for _, dir := range dirs[1:] {
		if err := d.do("mkdir", func() error { return makeDir(root, dir, owner) }); err != nil {
			return err
		}
	}
	if err := d.carryOut(root, moves); err != nil {
		return err
	}
	if err := d.sync(root, dirs); err != nil {
		return err
	}
	for _, dir := range slices.Backward(parents(slices.DeleteFunc(moves, func(m move) bool { return m.From != "" }))[1:]) {
		_ = root.Remove(dir) // it goes only if the removals left it empty
	}
	return d.clearStage(root)
}

// carryOut keeps the stage and the last target open, where Root.Rename would walk both paths for each file.
func (d *Dir) carryOut(root *os.Root, moves []move) error {
	stage, err := root.Open(stageDir)
	if err != nil {
		return err
	}
	defer stage.Close()
	for len(moves) > 0 {
		dir := path.Dir(moves[0].To)
		end := slices.IndexFunc(moves, func(m move) bool { return path.Dir(m.To) != dir })
		if end < 0 {
			end = len(moves)
		}
		if err := d.moveInto(root, stage, dir, moves[:end]); err != nil {
			return err
		}
		moves = moves[end:]
	}
	return nil
}

func (d *Dir) moveInto(root *os.Root, stage *os.File, dir string, moves []move) error {
	target, err := root.Open(dir)
	if err != nil {
		return err
	}
	defer target.Close()
	from, to := int(stage.Fd()), int(target.Fd())
	for _, move := range moves {
		err := d.do("rename", func() error {
			if move.From == "" {
				return root.Remove(move.To)
			}
			return unix.Renameat(from, path.Base(move.From), to, path.Base(move.To))
		})
		if ignoreMissing(err) != nil {
			return fmt.Errorf("%s: %w", d.Path(move.To), err)
		}
	}
	return nil
}

func makeDir(root *os.Root, name string, owner attributes) error {
	err := root.Mkdir(name, owner.mode)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err == nil && owner.foreign() {
		return root.Lchown(name, owner.uid, owner.gid)
	}
	return err
}

func (d *Dir) clearStage(root *os.Root) error {
	return d.do("remove", func() error { return root.RemoveAll(stageDir) })
}

// sync makes the named files and directories durable.
func (d *Dir) sync(root *os.Root, names []string) error {
	flush := (*os.File).Sync
	if len(names) > manyFiles && canSyncFileSystem {
		names, flush = []string{"."}, syncFileSystem
	}
	// Concurrent syncs share one commit of the file system's journal.
	var group errgroup.Group
	group.SetLimit(manyFiles)
	for _, name := range names {
		if err := d.intercept("sync"); err != nil {
			return errors.Join(err, group.Wait())
		}
		group.Go(func() error {
			file, err := root.Open(name)
			if err != nil {
				return err
			}
			return errors.Join(flush(file), file.Close())
		})
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("cannot sync to disk: %w", err)
	}
	return nil
}
