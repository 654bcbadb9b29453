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

// PairItems returns, for each of items, the index in others of the same item in
// another state, or -1. It pairs by value, then by name, then by position.
func PairItems(items, others []any) []int {
	pairs := make([]int, len(items))
	taken := make([]bool, len(others))
	for i := range items {
		pairs[i] = -1
		if i < len(others) && Equal(items[i], others[i]) {
			pairs[i], taken[i] = i, true
		}
	}
	for _, alike := range []func(i, j int) bool{
		func(i, j int) bool { return Equal(items[i], others[j]) },
		func(i, j int) bool { name := itemName(items[i]); return name != "" && name == itemName(others[j]) },
		// Between lists of one length, a new name in the same place is a rename.
		func(i, j int) bool { return i == j && (len(items) == len(others) || itemName(items[i]) == "") },
	} {
		for i := range items {
			for j := 0; pairs[i] < 0 && j < len(others); j++ {
				if !taken[j] && alike(i, j) {
					pairs[i], taken[j] = j, true
				}
			}
		}
	}
	return pairs
}

func itemName(item any) string {
	fields, _ := item.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}

// Follow translates p, a path into the tree from, into the path of the same
// field in the tree to, where list items may have moved. It reports false if to
// lacks the list item that p passes through.
func (p Path) Follow(from, to any) (Path, bool) {
	followed := slices.Clone(p)
	for i, part := range p {
		if index, isIndex := part.(int); isIndex {
			items, _ := from.([]any)
			others, _ := to.([]any)
			// Most items stay as and where they are, which spares pairing the others.
			if index >= 0 && index < len(items) && (index >= len(others) || !Equal(items[index], others[index])) {
				index = PairItems(items, others)[index]
			}
			if index < 0 {
				return nil, false
			}
			followed[i] = index
		}
		from, _ = child(from, part)
		to, _ = child(to, followed[i])
	}
	return followed, true
}
