package signer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// Serve is the whole of a plugin's main function. It calls open once, with the user's options and a
// context that ends when open returns, and serves the result until sanmint is done. Then it closes
// the signer, if that is an [io.Closer].
func Serve(open func(ctx context.Context, options map[string]string) (Signer, error)) {
	s := &server{open: open, stderr: os.Stderr, opened: make(chan struct{})}
	if cookie := handshake(); os.Getenv(cookie.MagicCookieKey) == cookie.MagicCookieValue {
		go exitWithSanmint(os.Stdin)
	}
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: handshake(),
		Plugins:         plugin.PluginSet{pluginName: &grpcPlugin{service: s.service()}},
		Logger:          hclog.New(&hclog.LoggerOptions{Level: hclog.Error, Output: s.stderr, DisableTime: true}),
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			return grpc.NewServer(append(options, grpc.MaxRecvMsgSize(maxMessage))...)
		},
	})
	if s.isOpen() {
		if closer, ok := s.signer.(io.Closer); ok {
			_ = closer.Close()
		}
	}
}

// exitWithSanmint waits on a pipe that nobody writes to, and that closes however sanmint ends.
func exitWithSanmint(lifeline io.Reader) {
	_, _ = io.Copy(io.Discard, lifeline)
	os.Exit(1)
}

// CheckOptions refuses the options that are not among known. It never shows a value, which may be a secret.
func CheckOptions(options map[string]string, known ...string) error {
	var unknown []string
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if !slices.Contains(known, name) {
			unknown = append(unknown, fmt.Sprintf("%q", name))
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	return hinted("unknown option "+strings.Join(unknown, ", "), "the options are "+strings.Join(known, ", "))
}

// hinted builds an error in the form that all of sanmint's have.
func hinted(cause, hint string) error { return errors.New(cause + "\n  hint: " + hint) }

type server struct {
	open   func(context.Context, map[string]string) (Signer, error)
	stderr *os.File
	opened chan struct{} // closed once signer is set
	signer Signer
}

func (s *server) isOpen() bool {
	select {
	case <-s.opened:
		return true
	default:
		return false
	}
}

func (s *server) service() *grpc.ServiceDesc {
	return &grpc.ServiceDesc{ServiceName: serviceName, Methods: []grpc.MethodDesc{
		method(s, "Open", s.handleOpen),
		method(s, "Authority", s.handleAuthority),
		method(s, "Sign", s.handleSign),
		method(s, "Revoke", s.handleRevoke),
	}}
}

func (s *server) handleOpen(ctx context.Context, in openMessage) (empty, error) {
	// go-plugin has rerouted both through gRPC, where the last words before a crash get lost.
	os.Stdout, os.Stderr = s.stderr, s.stderr
	signer, err := s.open(ctx, in.Options)
	if err == nil {
		s.signer = signer
		close(s.opened)
	}
	return empty{}, err
}

func (s *server) handleAuthority(ctx context.Context, _ empty) (certificatesMessage, error) {
	chain, err := s.signer.Authority(ctx)
	return certificatesMessage{chain}, err
}

func (s *server) handleSign(ctx context.Context, in signMessage) (out certificatesMessage, err error) {
	requests := make([]Request, len(in.Requests))
	for i, request := range in.Requests {
		if requests[i], err = request.decode(); err != nil {
			return out, fmt.Errorf("%s: %w", request.Name, err)
		}
	}
	out.Certificates, err = s.signer.Sign(ctx, requests)
	return out, err
}

func (s *server) handleRevoke(ctx context.Context, in revokeMessage) (crlMessage, error) {
	list, err := in.decode()
	if err != nil {
		return crlMessage{}, err
	}
	crl, err := s.signer.Revoke(ctx, list)
	return crlMessage{crl}, err
}

func method[In, Out any](s *server, name string, handle func(context.Context, In) (Out, error)) grpc.MethodDesc {
	handler := func(_ any, ctx context.Context, receive func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
		if s.isOpen() == (name == "Open") {
			return nil, status.Error(codes.FailedPrecondition, "Open comes first, and once")
		}
		var message wrapperspb.BytesValue
		if err := receive(&message); err != nil {
			return nil, err
		}
		var in In
		if err := json.Unmarshal(message.GetValue(), &in); err != nil {
			return nil, status.Error(codes.InvalidArgument, err.Error())
		}
		// Giving up a little before sanmint does lets the signer say what it was waiting for.
		if deadline, set := ctx.Deadline(); set {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)/10*9)
			defer cancel()
		}
		out, err := handle(ctx, in)
		if err != nil {
			code := codes.Unknown
			if errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil {
				code = codes.DeadlineExceeded
			}
			return nil, status.Error(code, err.Error())
		}
		answer, err := json.Marshal(out)
		return wrapperspb.Bytes(answer), err
	}
	return grpc.MethodDesc{MethodName: name, Handler: handler}
}
