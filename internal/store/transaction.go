package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/sanmint/sanmint/internal/fault"
)

// Change writes one file, or removes it.
type Change struct {
	Name   string
	Data   []byte
	Encode func(io.Writer) error // instead of Data, for content too large to hold twice
	Class  Class
	Remove bool
}

// Transaction is a set of changes that happen together or not at all. The directory must be locked.
type Transaction struct {
	dir    *Dir
	root   *os.Root // keeps every write inside the directory, whatever links appear meanwhile
	stage  *os.Root
	owner  attributes
	staged atomic.Int64

	mutex sync.Mutex
	moves []move
}

// Update calls stage, and commits what it put unless it fails or ctx ends first.
func (d *Dir) Update(ctx context.Context, stage func(*Transaction) error) error {
	root, err := os.OpenRoot(d.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	tx := &Transaction{dir: d, root: root, owner: d.owner()}
	if err := tx.prepare(ctx, stage); err != nil {
		// Where this fails too, the next run finds the stage and deals with it.
		if d.do("remove", func() error { return ignoreMissing(root.Remove(journalFile)) }) == nil {
			_ = d.clearStage(root)
		}
		if errors.Is(err, syscall.ENOSPC) {
			return fault.Errorf("%w", err).Hint("free some space and run the command again")
		}
		return err
	}
	return d.finish(root, tx.moves)
}

// prepare ends with the journal on disk, which is the moment of commit.
func (t *Transaction) prepare(ctx context.Context, stage func(*Transaction) error) error {
	err := t.dir.do("mkdir", func() error { return t.root.Mkdir(stageDir, 0o700) })
	if err == nil {
		err = t.dir.handOver(stageDir)
	}
	if err == nil {
		t.stage, err = t.root.OpenRoot(stageDir)
	}
	if err != nil {
		return fmt.Errorf("cannot write in %s: %w", t.dir.Root, err)
	}
	defer t.stage.Close()
	if err := stage(t); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := t.writeJournal(); err != nil {
		return fmt.Errorf("cannot write in %s: %w", t.dir.Root, err)
	}
	return nil
}

// Put stages changes, which will take effect back to back and in this order. It is safe for concurrent use.
func (t *Transaction) Put(changes ...Change) error {
	moves := make([]move, len(changes))
	for i, change := range changes {
		moves[i].To = change.Name
		replaced, err := replaceable(t.dir.Path(change.Name))
		if err != nil {
			return err
		}
		if change.Remove {
			continue
		}
		moves[i].From = strconv.FormatInt(t.staged.Add(1), 10)
		if err := t.write(moves[i].From, change, t.dir.Access.resolve(replaced, t.owner, change.Class)); err != nil {
			return fmt.Errorf("cannot write %s: %w", t.dir.Path(change.Name), err)
		}
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.moves = append(t.moves, moves...)
	return nil
}

func (t *Transaction) write(name string, content Change, wanted attributes) error {
	if err := t.dir.intercept("create"); err != nil {
		return err
	}
	// O_NONBLOCK means nothing for a plain file, but saves the four system calls that package os
	// would spend on setting and clearing it.
	file, err := t.stage.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(t.dir.do("write", func() error { return fill(file, content, wanted) }), file.Close())
}

// parents returns the directories that the moves write in, each after the one that holds it.
func parents(moves []move) []string {
	seen := map[string]bool{".": true}
	dirs := []string{"."}
	for _, move := range moves {
		for dir := path.Dir(move.To); !seen[dir]; dir = path.Dir(dir) {
			seen[dir] = true
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs[1:])
	return dirs
}

func (d *Dir) do(operation string, action func() error) error {
	if err := d.intercept(operation); err != nil {
		return err
	}
	return action()
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
