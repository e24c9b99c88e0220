package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sanmint/sanmint/internal/testkit"
)

// Left alone, the run would take hours.
func TestCtrlCEndsARunAndLeavesNothing(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	testkit.WriteFile(t, home, "hosts.ini", "[etcd]\nh[1:9000]\n")
	cmd := exec.CommandContext(t.Context(), testkit.Sanmint(t), strings.Fields("issue -i hosts.ini -d pki --resolve off --key-type rsa-4096")...)
	var output strings.Builder
	cmd.Dir, cmd.Stdout, cmd.Stderr = home, &output, &output
	testkit.Must(t, cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for staged := []string(nil); len(staged) == 0; staged, _ = filepath.Glob(home + "/pki/.sanmint/stage/*") {
		select {
		case err := <-ended:
			t.Fatalf("ended by itself: %v\n%s", err, &output)
		case <-time.After(10 * time.Millisecond):
		}
	}
	testkit.Must(t, cmd.Process.Signal(os.Interrupt))
	if err := <-ended; cmd.ProcessState.ExitCode() != 130 {
		t.Fatalf("%v\n%s", err, &output)
	}
	testkit.Contains(t, output.String(), "interrupted", "nothing was written")
	if left := testkit.Run(t, home, "find", "pki", "-type", "f"); left != "pki/.sanmint/lock\n" {
		t.Errorf("left behind:\n%s", left)
	}
}
