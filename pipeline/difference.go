package pipeline

import (
	"maps"
	"slices"
)

// Difference is one place where two trees differ.
type Difference struct {
	// Path leads into the second tree; for a removed value, into the first.
	Path           Path
	Before, After  any
	Added, Removed bool
}

// Differences lists where two trees differ, in key order. A value that only one
// side has is one difference, however deep. List items are paired by
// [PairItems]; a list that was only reordered differs as a whole.
func Differences(before, after any) []Difference {
	return appendDifferences(nil, nil, nil, before, after)
}

func appendDifferences(found []Difference, beforePath, afterPath Path, before, after any) []Difference {
	if Equal(before, after) {
		return found
	}
	start := len(found)
	oldFields, wasMap := before.(map[string]any)
	newFields, isMap := after.(map[string]any)
	oldItems, wasList := before.([]any)
	newItems, isList := after.([]any)
	switch {
	case wasMap && isMap:
		keys := slices.AppendSeq(slices.Collect(maps.Keys(oldFields)), maps.Keys(newFields))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			was, had := oldFields[key]
			is, has := newFields[key]
			switch {
			case !had:
				found = append(found, Difference{Path: afterPath.Child(key), After: is, Added: true})
			case !has:
				found = append(found, Difference{Path: beforePath.Child(key), Before: was, Removed: true})
			default:
				found = appendDifferences(found, beforePath.Child(key), afterPath.Child(key), was, is)
			}
		}
	case wasList && isList:
		paired := make([]bool, len(oldItems))
		for i, j := range PairItems(newItems, oldItems) {
			if j < 0 {
				found = append(found, Difference{Path: afterPath.Child(i), After: newItems[i], Added: true})
				continue
			}
			paired[j] = true
			found = appendDifferences(found, beforePath.Child(j), afterPath.Child(i), oldItems[j], newItems[i])
		}
		for j, was := range oldItems {
			if !paired[j] {
				found = append(found, Difference{Path: beforePath.Child(j), Before: was, Removed: true})
			}
		}
	}
	if len(found) == start {
		found = append(found, Difference{Path: afterPath, Before: before, After: after})
	}
	return found
}
