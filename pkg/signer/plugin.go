package signer

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// DefaultTimeout leaves a smart card, at a second for each signature, room for a full batch.
const DefaultTimeout = 2 * time.Minute

const (
	// exitTime is how long a plugin has to end by itself.
	exitTime = 2 * time.Second
	// A socket's path holds 104 bytes on macOS, and go-plugin adds up to 38 to the directory's.
	maxTempDirLength = 64
)

// Config says which plugin to run, and how.
type Config struct {
	Name    string            // runs sanmint-signer-NAME from beside the binary or on PATH, never from the working directory
	Options map[string]string // handed to the plugin over its socket
	SHA256  string            // optional: the checksum that the program must have
	Timeout time.Duration     // for the start and for each call; 0 means DefaultTimeout
}

// Plugin is a [Signer] in another process. It is safe for concurrent calls.
type Plugin struct {
	name      string
	timeout   time.Duration
	client    *plugin.Client
	process   *process
	socketDir string
	conn      *grpc.ClientConn
	said      lastWords
	hung      atomic.Bool // the other calls in flight did not see a crash
	closing   sync.Once
}

// Launch starts a plugin and gives it its options. The context bounds the start alone.
func Launch(ctx context.Context, c Config) (*Plugin, error) {
	path, err := find(c.Name)
	if err != nil {
		return nil, err
	}
	p := &Plugin{name: c.Name, timeout: cmp.Or(c.Timeout, DefaultTimeout)}
	if c.SHA256 != "" {
		if err := checkPin(path, c.SHA256); err != nil {
			return nil, p.errorf("%w", err)
		}
	}
	if err = p.start(ctx, path); err == nil {
		err = p.call(ctx, "Open", openMessage{c.Options}, &empty{})
	}
	// The one connection is made, so the socket can go now, and a killed run leaves none behind.
	_ = os.RemoveAll(p.socketDir)
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *Plugin) start(ctx context.Context, path string) error {
	tempDir := os.TempDir()
	if len(tempDir) > maxTempDirLength {
		tempDir = "/tmp"
	}
	stopWatching := func() bool { return false }
	p.client = plugin.NewClient(&plugin.ClientConfig{
		HandshakeConfig:  handshake(),
		Plugins:          plugin.PluginSet{pluginName: &grpcPlugin{}},
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		AutoMTLS:         true,
		StartTimeout:     p.timeout,
		Logger:           hclog.NewNullLogger(),
		Stderr:           &p.said,
		SyncStderr:       &p.said,
		UnixSocketConfig: &plugin.UnixSocketConfig{TempDir: tempDir},
		RunnerFunc: func(_ hclog.Logger, cmd *exec.Cmd, socketDir string) (_ runner.Runner, err error) {
			cmd.Path, cmd.Args, cmd.Err, p.socketDir = path, []string{path}, nil, socketDir
			if p.process, err = startProcess(cmd); err == nil {
				// This also ends go-plugin's own wait for the connection, which has no deadline.
				limited, cancel := context.WithTimeout(ctx, p.timeout)
				stop := context.AfterFunc(limited, p.process.kill)
				stopWatching = func() bool { defer cancel(); return stop() }
			}
			return p.process, err
		},
	})
	began := time.Now()
	err := p.connect()
	stopWatching()
	switch {
	case err == nil:
		return nil
	case p.process == nil:
		return p.errorf("cannot run it: %w", err)
	}
	late := time.Since(began) >= p.timeout
	p.Close()
	reason, _, _ := strings.Cut(printable(withoutSecrets(err.Error())), "\n")
	switch {
	case ctx.Err() != nil:
		return p.errorf("%w", context.Cause(ctx))
	case late:
		return p.errorf("%s did not start within %v and was stopped%v", path, p.timeout, &p.said)
	case strings.Contains(err.Error(), "Failed to read any lines"), strings.Contains(reason, "exited before"):
		return p.errorf("%s ended before it was ready (%v)%v", path, p.process.cmd.ProcessState, &p.said)
	}
	return p.errorf("%w", hinted(fmt.Sprintf("%s does not speak version %d of the signer protocol: %s%v", path, ProtocolVersion, reason, &p.said),
		"install the plugin that was built for this sanmint"))
}

func (p *Plugin) connect() error {
	client, err := p.client.Client()
	if err != nil {
		return err
	}
	conn, err := client.Dispense(pluginName)
	p.conn, _ = conn.(*grpc.ClientConn)
	return err
}

// Close ends the plugin and every process that it started. It may be called more than once.
func (p *Plugin) Close() {
	p.closing.Do(func() {
		if p.process != nil {
			defer time.AfterFunc(exitTime, p.process.kill).Stop()
			p.client.Kill()
			<-p.process.ended
		}
	})
}

// Authority implements [Signer].
func (p *Plugin) Authority(ctx context.Context) ([][]byte, error) {
	var answer certificatesMessage
	if err := p.call(ctx, "Authority", empty{}, &answer); err != nil {
		return nil, err
	}
	if len(answer.Certificates) == 0 {
		return nil, p.errorf("it returned no CA certificate")
	}
	return answer.Certificates, nil
}

// Sign implements [Signer].
func (p *Plugin) Sign(ctx context.Context, requests []Request) ([][]byte, error) {
	message := signMessage{make([]wireRequest, len(requests))}
	for i := range requests {
		message.Requests[i] = encodeRequest(&requests[i])
	}
	var answer certificatesMessage
	if err := p.call(ctx, "Sign", message, &answer); err != nil {
		return nil, err
	}
	if len(answer.Certificates) != len(requests) {
		return nil, p.errorf("it returned %d certificates for %d requests", len(answer.Certificates), len(requests))
	}
	return answer.Certificates, nil
}

// Revoke implements [Signer].
func (p *Plugin) Revoke(ctx context.Context, list RevocationList) ([]byte, error) {
	var answer crlMessage
	err := p.call(ctx, "Revoke", encodeList(list), &answer)
	return answer.CRL, err
}

func (p *Plugin) call(ctx context.Context, method string, in, out any) error {
	question, err := json.Marshal(in)
	if err != nil {
		return p.errorf("%w", err)
	}
	limited, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	var answer wrapperspb.BytesValue
	err = p.conn.Invoke(limited, "/"+serviceName+"/"+method, wrapperspb.Bytes(question), &answer, grpc.MaxCallRecvMsgSize(maxMessage))
	if err != nil {
		return p.explain(ctx, method, status.Convert(err))
	}
	if err := json.Unmarshal(answer.GetValue(), out); err != nil {
		return p.errorf("cannot read its answer to %s: %w", method, err)
	}
	return nil
}

// explain tells a refusal from a hang and from a crash.
func (p *Plugin) explain(ctx context.Context, method string, failure *status.Status) error {
	code := failure.Code()
	switch {
	case ctx.Err() != nil:
		return p.errorf("%w", context.Cause(ctx))
	case code == codes.DeadlineExceeded:
		p.hung.Store(true)
		p.process.kill()
	case code != codes.Unavailable && code != codes.Canceled:
		return p.errorf("%s", printable(failure.Message()))
	}
	if !p.process.endsWithin(exitTime) {
		p.process.kill()
		return p.errorf("lost the connection during %s: %s%v", method, printable(failure.Message()), &p.said)
	}
	p.Close() // waits for the last of its output
	if p.hung.Load() {
		return p.errorf("it did not answer within %v and was stopped%v", p.timeout, &p.said)
	}
	return p.errorf("it crashed during %s (%v)%v", method, p.process.cmd.ProcessState, &p.said)
}

func (p *Plugin) errorf(format string, args ...any) error {
	return fmt.Errorf("signer %s: %w", p.name, fmt.Errorf(format, args...))
}
