package pipeline

import (
	"hash/maphash"
	"slices"
)

// PairItems returns, for each of items, the index in others of the same item in
// another state, or -1. It pairs by value, then by name, then by position.
func PairItems(items, others []any) []int {
	p := pairing{items, others, slices.Repeat([]int{-1}, len(items)), make([]bool, len(others))}
	p.inPlace(Equal)
	if slices.Contains(p.pairs, -1) {
		pairByKey(p, hashTree, Equal)
		pairByKey(p, itemName, func(item, _ any) bool { return itemName(item) != "" })
		// Between lists of one length, a new name in the same place is a rename.
		p.inPlace(func(item, _ any) bool { return len(items) == len(others) || itemName(item) == "" })
	}
	return p.pairs
}

type pairing struct {
	items, others []any
	pairs         []int
	taken         []bool
}

func (p pairing) inPlace(alike func(item, other any) bool) {
	for i := range min(len(p.items), len(p.others)) {
		if p.pairs[i] < 0 && !p.taken[i] && alike(p.items[i], p.others[i]) {
			p.pairs[i], p.taken[i] = i, true
		}
	}
}

// pairByKey compares only items with equal keys, so that long lists take linear time.
func pairByKey[K comparable](p pairing, keyOf func(any) K, alike func(item, other any) bool) {
	free := map[K][]int{}
	for j, other := range p.others {
		if !p.taken[j] {
			key := keyOf(other)
			free[key] = append(free[key], j)
		}
	}
	for i, item := range p.items {
		if p.pairs[i] >= 0 {
			continue
		}
		key := keyOf(item)
		if candidates := free[key]; len(candidates) > 0 && alike(item, p.others[candidates[0]]) {
			p.pairs[i], p.taken[candidates[0]], free[key] = candidates[0], true, candidates[1:]
		}
	}
}

var treeSeed = maphash.MakeSeed()

// hashTree gives trees that are [Equal] the same number.
func hashTree(node any) (sum uint64) {
	switch node := node.(type) {
	case map[string]any:
		for key, value := range node {
			sum += maphash.Comparable(treeSeed, [2]uint64{maphash.String(treeSeed, key), hashTree(value)})
		}
		return sum
	case []any:
		for i, item := range node {
			sum += maphash.Comparable(treeSeed, [2]uint64{uint64(i), hashTree(item)})
		}
		return sum + 1
	case float64:
		if whole := int64(node); float64(whole) == node {
			return hashTree(whole)
		}
	}
	return maphash.Comparable(treeSeed, node)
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
