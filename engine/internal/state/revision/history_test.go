package revision

import (
	"strconv"
	"strings"
	"testing"
)

// play returns the history and last change after a series of deploys: s succeeds,
// f fails, p is partial with nothing to merge into, and k leaves no revision.
func play(deploys string) (h History, lastChange string) {
	number := 0
	for i, deploy := range deploys {
		change := strconv.Itoa(i)
		if deploy != 'k' {
			number++
			next := Header{Number: number, Change: change, Succeeded: deploy != 'f', Whole: deploy != 'p'}
			h.Link(&next, lastChange)
			var kept History
			h = append(h, next)
			for _, header := range h {
				if h.kept(DefaultKeep)[header.Number] {
					kept = append(kept, header)
				}
			}
			h = kept
		}
		lastChange = change
	}
	return h, lastChange
}

func TestPrevious(t *testing.T) {
	for deploys, want := range map[string]string{
		"ss": "1", "ssf": "2", "sfs": "1", "sff": "1", "ksf": "1", "skss": "2",
		"s" + strings.Repeat("f", 2*DefaultKeep):       "1",
		"s" + strings.Repeat("f", 2*DefaultKeep) + "s": "1",
		"":     "no revision yet",
		"k":    "no revision yet",
		"s":    "no successful revision before revision 1",
		"ff":   "no successful revision before revision 2",
		"ssk":  "changed since revision 2",
		"ks":   "before revision 1 it was changed",
		"skf":  "before revision 2 it was changed",
		"skff": "before revision 3 it was changed",
		"kps":  "revision 1 holds only a part",
	} {
		h, lastChange := play(deploys)
		header, err := h.Previous(lastChange)
		got := strconv.Itoa(header.Number)
		if err != nil {
			got = err.Error()
		}
		if _, isNumber := strconv.Atoi(want); got != want && (isNumber == nil || !strings.Contains(got, want)) {
			t.Errorf("after %q: got %q, want %q", deploys, got, want)
		}
		if len(h) > DefaultKeep {
			t.Errorf("after %q: %d revisions are kept", deploys, len(h))
		}
	}
}

func TestCurrent(t *testing.T) {
	for deploys, ok := range map[string]bool{"s": true, "sf": true, "ks": true, "sk": false, "kp": false, "": false} {
		h, lastChange := play(deploys)
		if _, err := h.Current(lastChange); (err == nil) != ok {
			t.Errorf("after %q: error %v", deploys, err)
		}
	}
}
