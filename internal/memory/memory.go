// Package memory suits the garbage collector to a program that is short-lived, and usually small.
package memory

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// A run on up to about a thousand hosts allocates less than this, and so never collects.
	floor = 64 << 20
	// The process stays under this while it can, which with the binary keeps 50,000 hosts under 300 MB.
	budget = 250 << 20
)

// Tune puts the first collection off, and collects more often as the process nears its budget.
// GOGC and GOMEMLIMIT override it.
func Tune(getenv func(string) string) {
	if getenv("GOGC") == "" && getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(-1)
		adjust(struct{}{})
	}
}

// adjust sets the limit, now and after each collection.
func adjust(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetMemoryLimit(limit(int64(live[0].Value.Uint64()))) //nolint:gosec // no heap has 2^63 bytes
	runtime.AddCleanup(new(*int), adjust, struct{}{})
}

// limit always leaves half as much again as is in use; with less, a run would do little but collect.
func limit(live int64) int64 { return max(min(floor+2*live, budget), live+live/2) }
