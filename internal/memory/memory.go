// Package memory suits the garbage collector to a program that is usually small and short-lived.
package memory

import (
	"runtime"
	"runtime/debug"
)

const (
	// A run on up to about a thousand hosts allocates less than this, and so never collects.
	firstCollection = 64 << 20
	// From then on the heap may outgrow what is live by this much, which keeps 50,000 hosts under 300 MB.
	growthPercent = 50
)

// Tune puts the first collection off, and makes later ones more frequent. GOGC and GOMEMLIMIT override it.
func Tune(getenv func(string) string) {
	if getenv("GOGC") != "" || getenv("GOMEMLIMIT") != "" {
		return
	}
	debug.SetGCPercent(-1)
	unlimited := debug.SetMemoryLimit(firstCollection)
	runtime.AddCleanup(new(*int), func(limit int64) {
		debug.SetGCPercent(growthPercent)
		debug.SetMemoryLimit(limit)
	}, unlimited)
}
