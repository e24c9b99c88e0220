package memory

import "testing"

func TestGrowthShrinksTowardsTheBudget(t *testing.T) {
	for liveMB, want := range map[uint64]int{0: 6300, 16: 300, 80: 100, 120: 50, 200: 25, 2000: 25} {
		if got := growth(liveMB << 20); got != want {
			t.Errorf("with %d MB in use: %d%%, want %d%%", liveMB, got, want)
		}
	}
}
