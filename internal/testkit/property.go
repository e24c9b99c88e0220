package testkit

import (
	"flag"
	"os"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

// Property checks a property on a fixed number of cases from a fixed seed, which RAPID_SEED replaces.
// rapid takes both from flags, so the test must not be parallel.
func Property(t *testing.T, cases int, property func(*rapid.T)) {
	t.Helper()
	settings := map[string]string{"rapid.checks": strconv.Itoa(cases), "rapid.nofailfile": "true", "rapid.shrinktime": "5s"}
	if os.Getenv("RAPID_SEED") == "" {
		settings["rapid.seed"] = "1"
	}
	for name, value := range settings {
		Must(t, flag.Set(name, value))
	}
	rapid.Check(t, property)
}
