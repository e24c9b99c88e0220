package etcdtest

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sanmint/sanmint/internal/testkit"
)

// How long a wait may last on a machine that runs many tests at once.
const patience = 90 * time.Second

// Member is one etcd process. Args, Env and Client may be changed between starts.
type Member struct {
	Config
	Args                 []string            // etcd's command line
	User                 *syscall.Credential // to run as; it takes root
	DataDir              string
	ClientURL, PeerURL   string // as advertised
	ClientPort, PeerPort int

	tb      testing.TB
	program string
	process *os.Process
	exited  chan struct{}
	log     *logBuffer
}

// SetFlags adds flags of the form "--name=value" or "--name" to Args, in place of those of the same name.
func (m *Member) SetFlags(flags ...string) {
	for _, flag := range flags {
		name, _, _ := strings.Cut(flag, "=")
		m.RemoveFlags(name)
		m.Args = append(m.Args, flag)
	}
}

// RemoveFlags takes flags, named as "--name", out of Args.
func (m *Member) RemoveFlags(names ...string) {
	m.Args = slices.DeleteFunc(m.Args, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.Contains(names, name)
	})
}

// Flag returns the value of a flag in Args, or "".
func (m *Member) Flag(name string) string {
	for _, arg := range m.Args {
		if value, found := strings.CutPrefix(arg, name+"="); found {
			return value
		}
	}
	return ""
}

// Start starts the process with an empty log, and does not wait for it to serve.
func (m *Member) Start() {
	m.tb.Helper()
	if m.Running() {
		m.tb.Fatalf("%s is already running", m.Name)
	}
	cmd := exec.Command(m.program, m.Args...)
	// The machine's proxy and ETCD_ settings stay out.
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH")}, m.Env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: m.User}
	m.log = &logBuffer{}
	cmd.Stdout, cmd.Stderr = m.log, m.log
	testkit.Must(m.tb, cmd.Start())
	exited := make(chan struct{})
	m.process, m.exited = cmd.Process, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
}

// PID returns the process's id.
func (m *Member) PID() int { return m.process.Pid }

// Running reports whether the process was started and has not ended.
func (m *Member) Running() bool {
	select {
	case <-m.exited:
		return false
	default:
		return m.process != nil
	}
}

// Stop ends the process as systemd would, which lets a leader hand over. It kills one that lingers.
func (m *Member) Stop() {
	if m.Running() {
		_ = m.process.Signal(syscall.SIGTERM)
		select {
		case <-m.exited:
		case <-time.After(10 * time.Second):
			m.Kill()
		}
	}
}

// Kill ends the process at once. Writes that it has not flushed are lost, so use Stop before a new Start
// that needs the data.
func (m *Member) Kill() {
	if m.Running() {
		_ = m.process.Kill()
		<-m.exited
	}
}

// Restart stops the member, starts it with its data, and waits until it is healthy.
func (m *Member) Restart() {
	m.tb.Helper()
	m.Stop()
	m.Start()
	m.WaitHealthy()
}

// Wipe kills the member and removes its data, so that the next Start is a first boot.
func (m *Member) Wipe() {
	m.tb.Helper()
	m.Kill()
	testkit.Must(m.tb, os.RemoveAll(m.DataDir))
}

// Log returns what the process has written since its last Start.
func (m *Member) Log() string { return m.log.String() }

// WaitLog waits until the log holds one of the texts. Quotes in a text match their JSON form too.
func (m *Member) WaitLog(texts ...string) {
	m.tb.Helper()
	m.wait(fmt.Sprintf("the log holds one of %q", texts), func() error {
		log := strings.ReplaceAll(m.Log(), `\"`, `"`)
		if !slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(log, text) }) {
			return errors.New("it does not")
		}
		return nil
	})
}

// WaitExit waits until the process ends by itself, and returns its log.
func (m *Member) WaitExit() string {
	m.tb.Helper()
	select {
	case <-m.exited:
	case <-time.After(patience):
		m.tb.Fatalf("%s is still running", m.Name)
	}
	return m.Log()
}

// WaitHealthy waits until the member has a leader and serves its Client.
func (m *Member) WaitHealthy() {
	m.tb.Helper()
	m.wait("it is healthy", func() error { return m.Health(m.Client) })
}

func (m *Member) wait(what string, check func() error) {
	m.tb.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		running := m.Running()
		err := check()
		switch {
		case err == nil:
			return
		case !running:
			m.tb.Fatalf("%s ended before %s: %v", m.Name, what, err)
		case time.Now().After(deadline):
			m.tb.Fatalf("%s: waited in vain until %s: %v", m.Name, what, err)
		}
	}
}

func (m *Member) finish() {
	m.Kill()
	if m.tb.Failed() && m.log != nil {
		log := m.Log()
		m.tb.Logf("the log of %s (etcd %s) ends:\n%s", m.Name, m.Version, log[max(0, len(log)-3000):])
	}
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
