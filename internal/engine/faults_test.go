package engine_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sanmint/sanmint/internal/engine"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/testkit"
)

func rotation(step string) job {
	return func(ctx context.Context, request engine.Request) (*engine.Report, error) {
		request.Args = []string{step}
		return engine.Rotate(ctx, request)
	}
}

// A passing fault fails one operation. A crash fails that one and all later ones, clean-up included.
func TestAFailureAtEveryFileOperation(t *testing.T) {
	t.Parallel()
	injected := errors.New("injected")
	scenarios := map[string]struct {
		before   []job
		run      job
		settings []string
		after    []job
	}{
		"first run":    {run: engine.Issue},
		"rekey":        {before: []job{engine.Issue}, run: engine.Issue, settings: []string{"rekey=true"}},
		"pending keys": {before: []job{engine.Issue}, run: engine.CSR, settings: []string{"rekey=true"}},
		"switch":       {before: []job{engine.Issue, rotation("start")}, run: rotation("switch"), after: []job{rotation("switch"), rotation("finish")}},
	}
	for name, scenario := range scenarios {
		for _, crash := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, crash=%t", name, crash), func(t *testing.T) {
				t.Parallel()
				for failAt := int64(1); ; failAt++ {
					s := newSite(t, twoMembers)
					for _, step := range scenario.before {
						s.run(step, s.request())
					}
					keys := s.keys()
					var count atomic.Int64
					request := s.request(scenario.settings...)
					request.Intercept = func(string) error {
						if n := count.Add(1); n == failAt || (crash && n > failAt) {
							return injected
						}
						return nil
					}
					_, err := scenario.run(t.Context(), request)
					if count.Load() < failAt {
						if testkit.Must(t, err); failAt < 20 {
							t.Fatalf("only %d operations", failAt)
						}
						return
					}
					if !errors.Is(err, injected) {
						t.Fatalf("operation %d: got %v", failAt, err)
					}
					keys = s.keepsKeys(keys)
					for _, step := range append(scenario.after, engine.Issue) {
						s.run(step, s.request())
					}
					s.keepsKeys(keys)
					s.isHealthy(twoMembersLeaves()...)
				}
			})
		}
	}
}

func (s *site) command(extra ...string) *exec.Cmd {
	return exec.CommandContext(s.Context(), testkit.Sanmint(s), append([]string{"issue", "-i", s.inventory, "-d", s.dir, "--resolve", "off"}, extra...)...)
}

func TestRandomKills(t *testing.T) {
	t.Parallel()
	const kills = 500
	random := rand.New(rand.NewPCG(1, 2))
	// The window follows how long a run takes here, so that kills land in every part of one.
	window := 20 * time.Millisecond
	for killed := 0; killed < kills; {
		s := newSite(t, twoMembers)
		var keys map[string]bool
		authority := ""
		for range 10 {
			cmd := s.command("--rekey")
			testkit.Must(t, cmd.Start())
			timer := time.AfterFunc(time.Duration(random.Int64N(int64(window))), func() { _ = cmd.Process.Kill() })
			err := cmd.Wait()
			timer.Stop()
			switch {
			case err == nil:
				window -= window / 5
			case cmd.ProcessState.Exited():
				t.Fatal(err)
			default:
				killed, window = killed+1, window+window/20
			}
			if keys = s.keepsKeys(keys); random.IntN(3) > 0 { // otherwise the next kill may land in the recovery
				s.run(engine.Issue, s.request())
				keys = s.keepsKeys(keys)
				s.isHealthy(twoMembersLeaves()...)
			}
			if _, err := os.Stat(filepath.Join(s.dir, "ca.pem")); err == nil {
				now := pki.Fingerprint(s.certificate("ca.pem"))
				if authority != "" && authority != now {
					t.Fatal("a second CA")
				}
				authority = now
			}
		}
	}
}

func TestConcurrentFirstRuns(t *testing.T) {
	t.Parallel()
	s := newSite(t, twoMembers)
	var group errgroup.Group
	var creators atomic.Int64
	for range 20 {
		cmd := s.command()
		group.Go(func() error {
			output, err := cmd.CombinedOutput()
			if err != nil {
				return fmt.Errorf("%w: %s", err, output)
			}
			if strings.Contains(string(output), "create") {
				creators.Add(1)
			}
			return nil
		})
	}
	testkit.Must(t, group.Wait())
	s.isHealthy(twoMembersLeaves()...)
	if creators.Load() != 1 || len(s.keys()) != 5 {
		t.Fatalf("%d runs made %d keys", creators.Load(), len(s.keys()))
	}
}

func TestAFullDisk(t *testing.T) {
	if !testkit.InNamespace(t) {
		return
	}
	s := newSite(t, twoMembers)
	testkit.Must(t, os.Mkdir(s.dir, 0o700))
	testkit.Run(t, "", "mount", "-t", "tmpfs", "-o", "size=4k", "tmpfs", s.dir)
	t.Cleanup(func() { testkit.Unmount(s.dir) })
	// The disk grows a page at a time, so that it fills up at every write of a first run and of a rekey.
	failures, successes := 0, 0
	for pages := 1; successes < 2; pages++ {
		testkit.Run(t, "", "mount", "-o", fmt.Sprintf("remount,size=%dk", 4*pages), "tmpfs", s.dir)
		keys, before := s.keys(), testkit.Snapshot(t, s.dir)
		_, err := engine.Issue(t.Context(), s.request("rekey=true"))
		s.keepsKeys(keys)
		if err == nil {
			successes++
			s.isHealthy(twoMembersLeaves()...)
			continue
		}
		failures++
		testkit.Contains(t, err.Error(), "no space left on device", "free some space")
		if pages > 1 && !maps.Equal(before, testkit.Snapshot(t, s.dir)) {
			t.Fatalf("with %d pages, a failed run changed the directory", pages)
		}
	}
	if failures < 20 {
		t.Fatalf("only %d runs failed", failures)
	}
}

func TestAnInterruptLeavesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, twoMembers)
	ctx, cancel := context.WithCancel(t.Context())
	request := s.request()
	request.Progress = func(int, int) { cancel() }
	if _, err := engine.Issue(ctx, request); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	if files := testkit.Snapshot(t, s.dir); len(files) != 1 {
		t.Fatalf("left %v besides the lock", files)
	}
}
