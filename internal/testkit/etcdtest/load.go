package etcdtest

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
)

const (
	writeInterval = 20 * time.Millisecond
	maxWrites     = 20000
	// A write may go from member to member for this long, as with a client that has every endpoint.
	failoverTime = 30 * time.Second
)

// Load is one client that writes keys through the gateway, to each member in turn. Every request is
// a new TLS handshake with the files as they are on disk then.
type Load struct {
	cluster Cluster
	as      TLS
	prefix  string
	stop    context.CancelFunc
	done    chan struct{}
	written atomic.Int64
	report  Report
}

// Report is what happened to a Load's writes.
type Report struct {
	Acknowledged []string // the keys
	Retried      []error  // requests that one member failed; none are expected unless one was down
	Failed       []error  // writes that no member took
}

// Load starts writing, and returns once a write was acknowledged.
func (c Cluster) Load(as TLS) *Load {
	tb := c[0].tb
	tb.Helper()
	ctx, stop := context.WithCancel(tb.Context())
	l := &Load{cluster: c, as: as, prefix: fmt.Sprintf("load/%d/", time.Now().UnixNano()), stop: stop, done: make(chan struct{})}
	go func() {
		defer close(l.done)
		for i := 0; i < maxWrites && ctx.Err() == nil; i++ {
			l.write(tb.Context(), i)
			time.Sleep(writeInterval)
		}
	}()
	tb.Cleanup(func() { <-l.done })
	l.Await(1)
	return l
}

func (l *Load) write(ctx context.Context, number int) {
	key := fmt.Sprintf("%s%06d", l.prefix, number)
	body := fmt.Sprintf(`{"key":%q,"value":"eA=="}`, base64.StdEncoding.EncodeToString([]byte(key)))
	for try, deadline := 0, time.Now().Add(failoverTime); ; try++ {
		m := l.cluster[(number+try)%len(l.cluster)]
		status, reply, err := m.Post(l.as, "/v3/kv/put", body)
		if err == nil && status == http.StatusOK {
			l.report.Acknowledged = append(l.report.Acknowledged, key)
			l.written.Add(1)
			return
		}
		if err == nil {
			err = fmt.Errorf("%d %s", status, reply)
		}
		err = fmt.Errorf("%s on %s: %w", key, m.Name, err)
		if ctx.Err() != nil || time.Now().After(deadline) {
			l.report.Failed = append(l.report.Failed, err)
			return
		}
		l.report.Retried = append(l.report.Retried, err)
		time.Sleep(writeInterval)
	}
}

// Await waits until that many more writes were acknowledged.
func (l *Load) Await(count int) {
	tb := l.cluster[0].tb
	tb.Helper()
	goal := l.written.Load() + int64(count)
	for deadline := time.Now().Add(patience); l.written.Load() < goal; time.Sleep(writeInterval) {
		if time.Now().After(deadline) {
			tb.Fatalf("writes have stalled: %v", l.Stop().Failed)
		}
	}
}

// Stop lets the write in flight end, and reports.
func (l *Load) Stop() Report {
	l.stop()
	<-l.done
	return l.report
}

// Verify stops the load. It fails the test if a write failed, or if a running member lacks one that
// was acknowledged.
func (l *Load) Verify() Report {
	tb := l.cluster[0].tb
	tb.Helper()
	report := l.Stop()
	if len(report.Failed) > 0 {
		tb.Fatalf("%d writes failed: %v", len(report.Failed), report.Failed)
	}
	readers := 0
	for _, m := range l.cluster {
		if !m.Running() {
			continue
		}
		readers++
		result := m.Etcdctl(l.as, "get", "--prefix", "--keys-only", l.prefix)
		for _, key := range report.Acknowledged {
			if !strings.Contains(result.Stdout, key) {
				tb.Fatalf("%s lacks the acknowledged write %s\n%s", m.Name, key, result.Stderr)
			}
		}
	}
	if readers == 0 {
		tb.Fatal("no member is running to read the writes from")
	}
	return report
}
