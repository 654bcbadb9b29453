package linediff

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// apply rebuilds after from before and the hunks, and counts the edited lines.
func apply(before, after []string, hunks []Hunk) (result []string, edited int) {
	done := 0
	for _, h := range hunks {
		result = append(append(result, before[done:h.OldStart]...), after[h.NewStart:h.NewEnd]...)
		done = h.OldEnd
		edited += h.OldEnd - h.OldStart + h.NewEnd - h.NewStart
	}
	return append(result, before[done:]...), edited
}

func TestHunksRebuildTheNewText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func(lines, alphabet int) []string {
		text := make([]string, random.IntN(lines))
		for i := range text {
			text[i] = fmt.Sprint(random.IntN(alphabet))
		}
		return text
	}
	for i := range 600 {
		lines, alphabet := []int{5, 40, 500}[i%3], 1+random.IntN(300)
		before, after := text(lines, alphabet), text(lines, alphabet)
		hunks := Hunks(before, after)
		if got, _ := apply(before, after, hunks); !slices.Equal(got, after) {
			t.Fatalf("%v with %v gives %v, want %v", before, hunks, got, after)
		}
		for j := 1; j < len(hunks); j++ {
			if kept := hunks[j].OldStart - hunks[j-1].OldEnd; kept <= 0 || kept != hunks[j].NewStart-hunks[j-1].NewEnd {
				t.Fatalf("hunks %v and %v touch or are out of step", hunks[j-1], hunks[j])
			}
		}
	}
}

func TestThousandsOfEditsStaySmall(t *testing.T) {
	for name, distinct := range map[string]int{"distinct lines": 1 << 30, "repeating lines": 37} {
		t.Run(name, func(t *testing.T) {
			const lines = 20000
			before, after := make([]string, lines), make([]string, lines)
			for i := range before {
				before[i] = fmt.Sprint("line ", i%distinct)
				if after[i] = before[i]; i%10 == 3 {
					after[i] = "edited"
				}
			}
			got, edited := apply(before, after, Hunks(before, after))
			if want := 2 * lines / 10; !slices.Equal(got, after) || edited > want+want/20 {
				t.Errorf("the diff has %d lines, want about %d", edited, want)
			}
		})
	}
}
