package signer

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
	"time"
)

// drainTime bounds the wait for output after a plugin has ended: a daemon that it started may hold the pipes.
const drainTime = time.Second

// process is go-plugin's runner.Runner, with the promise that nothing outlives it.
//
// The plugin runs in a process group of its own, led by a shell that waits on a pipe from sanmint
// and kills the group when the pipe closes. That holds after a SIGKILL, on macOS too, and for a
// plugin too stuck to notice. On a system with no shell, [Serve] watches the same pipe.
type process struct {
	cmd            *exec.Cmd
	stdout, stderr *os.File
	kill           func()
	ended          chan struct{} // closed once cmd.ProcessState is set and the group is killed
}

func startProcess(cmd *exec.Cmd) (*process, error) {
	stdin, lifeline, inErr := os.Pipe()
	stdout, stdoutEnd, outErr := os.Pipe()
	stderr, stderrEnd, errErr := os.Pipe()
	defer closeAll(stdin, stdoutEnd, stderrEnd)
	if err := errors.Join(inErr, outErr, errErr); err != nil {
		closeAll(lifeline, stdout, stderr)
		return nil, err
	}

	// A group that loses its parent while a member is stopped gets SIGHUP.
	guard := exec.Command("/bin/sh", "-c", "trap '' HUP; read -r _; kill -s KILL 0")
	guard.Stdin, guard.Env, guard.SysProcAttr = stdin, []string{}, &syscall.SysProcAttr{Setpgid: true}
	group := 0
	if guard.Start() == nil {
		group = guard.Process.Pid
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdoutEnd, stderrEnd
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	if err := cmd.Start(); err != nil {
		closeAll(lifeline, stdout, stderr)
		_ = guard.Wait()
		return nil, err
	}
	if group == 0 {
		group = cmd.Process.Pid
	}

	p := &process{cmd: cmd, stdout: stdout, stderr: stderr, ended: make(chan struct{})}
	p.kill = sync.OnceFunc(func() {
		_ = syscall.Kill(-group, syscall.SIGKILL)
		_ = cmd.Process.Kill() // in case it left the group
	})
	go func() {
		_ = cmd.Wait()
		p.kill()
		closeAll(lifeline)
		_ = guard.Wait()
		_ = stdout.SetReadDeadline(time.Now().Add(drainTime))
		_ = stderr.SetReadDeadline(time.Now().Add(drainTime))
		close(p.ended)
	}()
	return p, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

// endsWithin reports whether the plugin has ended, or does in that time.
func (p *process) endsWithin(limit time.Duration) bool {
	select {
	case <-p.ended:
		return true
	case <-time.After(limit):
		return false
	}
}

func (*process) Start(context.Context) error     { return nil }
func (*process) Diagnose(context.Context) string { return "" }
func (p *process) Stdout() io.ReadCloser         { return p.stdout }
func (p *process) Stderr() io.ReadCloser         { return p.stderr }
func (p *process) Name() string                  { return p.cmd.Path }
func (p *process) ID() string                    { return strconv.Itoa(p.cmd.Process.Pid) }

func (p *process) Kill(context.Context) error {
	p.kill()
	return nil
}

// Wait is called once both pipes are drained.
func (p *process) Wait(context.Context) error {
	<-p.ended
	closeAll(p.stdout, p.stderr)
	return nil
}

func (*process) PluginToHost(network, address string) (string, string, error) {
	if network != "unix" {
		return "", "", errors.New("it must listen on a Unix socket")
	}
	return network, address, nil
}

func (*process) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}
