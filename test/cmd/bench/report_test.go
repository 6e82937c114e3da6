package main

import "testing"

func TestIntervalAndVerdict(t *testing.T) {
	// For ten values, the sign test's interval runs from the second to the ninth.
	e := estimateOf([]float64{10, 1, 9, 2, 8, 3, 7, 4, 6, 5})
	if e != (estimate{median: 5.5, low: 2, high: 9}) {
		t.Errorf("got %v", e)
	}
	for limit, want := range map[float64]string{0: "-", 9: "9 met", 6: "6 met?", 5: "5 missed?", 1.5: "1.5 missed"} {
		if got := e.verdict(limit); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	for limit, want := range map[float64]string{2: "2 met", 5: "5 met?", 6: "6 missed?", 10: "10 missed"} {
		if got := e.verdictAtLeast(limit); got != want {
			t.Errorf("got %s for a lower limit, want %s", got, want)
		}
	}
	if got := estimateOf([]float64{1, 1, 1, 1, 1}).verdict(2); got != "2 met?" {
		t.Errorf("five rounds give %s", got)
	}
}
