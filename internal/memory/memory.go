// Package memory suits the garbage collector to a program that is short-lived, and usually small.
package memory

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// A run on up to about a thousand hosts allocates less than this, and so never collects.
	firstCollection = 64 << 20
	// The heap may double between collections while it stays under this, which keeps 50,000 hosts under 300 MB.
	budget = 180 << 20
	// Below this growth in percent, a run would do little but collect.
	leastGrowth = 25
)

// Tune puts the first collection off, and collects more often as the heap nears its budget.
// GOGC and GOMEMLIMIT override it.
func Tune(getenv func(string) string) {
	if getenv("GOGC") != "" || getenv("GOMEMLIMIT") != "" {
		return
	}
	debug.SetGCPercent(-1)
	adjustAfterCollection(debug.SetMemoryLimit(firstCollection))
}

func adjustAfterCollection(limit int64) {
	runtime.AddCleanup(new(*int), func(limit int64) {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		debug.SetGCPercent(growth(live[0].Value.Uint64()))
		debug.SetMemoryLimit(limit)
		adjustAfterCollection(limit)
	}, limit)
}

// growth returns by how many percent a heap with this much in use may grow before the next collection.
func growth(live uint64) int {
	live = max(live, 1<<20)
	goal := max(firstCollection, min(2*live, budget), live+live*leastGrowth/100)
	return int(100 * (goal - live) / live) //nolint:gosec // at most 6,300
}
