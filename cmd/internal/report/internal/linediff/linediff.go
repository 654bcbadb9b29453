// Package linediff compares two texts line by line, in memory linear in their size.
//
// The lcs library stops searching after a hundred edits and calls the rest one big
// replacement. So the texts are first cut at lines that each of them has exactly
// once, and the library is asked only about the gaps.
package linediff

import (
	"slices"
	"sort"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// Hunk replaces the lines old[OldStart:OldEnd] with new[NewStart:NewEnd].
type Hunk struct{ OldStart, OldEnd, NewStart, NewEnd int }

func (h Hunk) isOneSided() bool { return h.OldStart == h.OldEnd || h.NewStart == h.NewEnd }

// maxDepth bounds how often a gap is cut again, and with it the time taken.
const maxDepth = 8

// Hunks returns what turns before into after, in order. No two hunks touch.
func Hunks(before, after []string) []Hunk {
	d := differ{before: before, after: after}
	d.cut(Hunk{0, len(before), 0, len(after)}, maxDepth)
	slices.SortFunc(d.hunks, func(a, b Hunk) int { return a.OldStart + a.NewStart - b.OldStart - b.NewStart })
	var hunks []Hunk
	for _, h := range d.hunks {
		if last := len(hunks) - 1; last >= 0 && hunks[last].OldEnd == h.OldStart {
			hunks[last].OldEnd, hunks[last].NewEnd = h.OldEnd, h.NewEnd
		} else {
			hunks = append(hunks, h)
		}
	}
	return hunks
}

type differ struct {
	before, after []string
	hunks         []Hunk
}

func (d *differ) cut(gap Hunk, depth int) {
	gap = d.trim(gap)
	var anchors []anchor
	if depth > 0 && !gap.isOneSided() {
		anchors = longestAscending(d.uniqueLines(gap))
	}
	if len(anchors) == 0 {
		d.search(gap)
		return
	}
	for _, a := range anchors {
		d.cut(Hunk{gap.OldStart, a.before, gap.NewStart, a.after}, depth-1)
		gap.OldStart, gap.NewStart = a.before+1, a.after+1
	}
	d.cut(gap, depth-1)
}

// search asks the library, and again about whatever it gave up on.
func (d *differ) search(gap Hunk) {
	for open := []Hunk{gap}; len(open) > 0; {
		gap, open = open[len(open)-1], open[:len(open)-1]
		if gap.isOneSided() {
			if gap.OldStart < gap.OldEnd || gap.NewStart < gap.NewEnd {
				d.hunks = append(d.hunks, gap)
			}
			continue
		}
		for _, found := range lcs.DiffLines(d.before[gap.OldStart:gap.OldEnd], d.after[gap.NewStart:gap.NewEnd]) {
			part := Hunk{gap.OldStart + found.Start, gap.OldStart + found.End, gap.NewStart + found.ReplStart, gap.NewStart + found.ReplEnd}
			if part == gap {
				d.hunks = append(d.hunks, part)
			} else {
				open = append(open, part)
			}
		}
	}
}

func (d *differ) trim(gap Hunk) Hunk {
	for !gap.isOneSided() && d.before[gap.OldStart] == d.after[gap.NewStart] {
		gap.OldStart++
		gap.NewStart++
	}
	for !gap.isOneSided() && d.before[gap.OldEnd-1] == d.after[gap.NewEnd-1] {
		gap.OldEnd--
		gap.NewEnd--
	}
	return gap
}

// anchor is a line's place on both sides.
type anchor struct{ before, after int }

// uniqueLines returns the lines that each side has once, in the order of after.
func (d *differ) uniqueLines(gap Hunk) []anchor {
	type tally struct{ before, after, place int32 }
	tallies := make(map[string]tally, gap.OldEnd-gap.OldStart)
	for i := gap.OldStart; i < gap.OldEnd; i++ {
		tallies[d.before[i]] = tally{before: tallies[d.before[i]].before + 1, place: int32(i)}
	}
	for _, line := range d.after[gap.NewStart:gap.NewEnd] {
		if t, ok := tallies[line]; ok {
			t.after++
			tallies[line] = t
		}
	}
	var anchors []anchor
	for j := gap.NewStart; j < gap.NewEnd; j++ {
		if t := tallies[d.after[j]]; t.before == 1 && t.after == 1 {
			anchors = append(anchors, anchor{int(t.place), j})
		}
	}
	return anchors
}

// longestAscending keeps the most anchors that are in order on both sides.
func longestAscending(anchors []anchor) []anchor {
	if len(anchors) == 0 {
		return nil
	}
	var ends []int // ends[n] is the lowest anchor that ends a run of n+1
	previous := make([]int, len(anchors))
	for i, a := range anchors {
		n := sort.Search(len(ends), func(n int) bool { return anchors[ends[n]].before > a.before })
		if n > 0 {
			previous[i] = ends[n-1]
		}
		if n == len(ends) {
			ends = append(ends, i)
		} else {
			ends[n] = i
		}
	}
	run := make([]anchor, len(ends))
	for n, i := len(ends)-1, ends[len(ends)-1]; n >= 0; n, i = n-1, previous[i] {
		run[n] = anchors[i]
	}
	return run
}
