package memory

import "testing"

func TestTheLimitPassesTheBudgetOnlyWhenItMust(t *testing.T) {
	for liveMB, want := range map[int64]int64{0: 64, 16: 96, 100: 250, 160: 250, 2000: 3000} {
		if got := limit(liveMB<<20) >> 20; got != want {
			t.Errorf("with %d MB in use: %d MB, want %d", liveMB, got, want)
		}
	}
}
