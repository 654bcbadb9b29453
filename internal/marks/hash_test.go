package marks

import "testing"

// Fingerprints and digests are stored in clusters, so the value of a tree may never change.
func TestHashIsStable(t *testing.T) {
	tree := map[string]any{
		"kind": "ConfigMap", "data": map[string]any{"b": "é", "a": ""},
		"list": []any{int64(1), 0.5, true, nil, []any{}, map[string]any{}},
	}
	for range 2 { // the second uses the buffer again
		if got, want := Hash(tree), "9ad1015194c503ebe7575917b82b2b44"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
