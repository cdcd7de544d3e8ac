package formats

import "testing"

func TestRecentKeepsWhatWasLastUsed(t *testing.T) {
	var cache recent[int, int]
	builds := 0
	get := func(key int) {
		if got, _ := cache.get(key, func() (int, error) { builds++; return -key, nil }); got != -key {
			t.Fatalf("%d gives %d", key, got)
		}
	}
	for key := 1; key <= 100; key++ {
		get(0)
		get(key)
	}
	if builds != 101 || len(cache.entries) != recentEntries {
		t.Errorf("%d builds, %d entries", builds, len(cache.entries))
	}
}
