package manual

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var page = strings.ReplaceAll(`# Title
'''yaml file=app.yaml
a: 1
'''
<!-- run: one
  two -->
1. In a list:
   '''console test
   $ first \
       --flag
   old
   $ second
   '''
'''sh
davit list
'''
`, "'''", "```")

func TestAPageIsReadAndRewritten(t *testing.T) {
	parsed, err := Parse(page)
	if err != nil {
		t.Fatal(err)
	}
	var steps []string
	for _, step := range parsed.Steps {
		steps = append(steps, fmt.Sprintf("%d %q %q %q %t", step.Number, step.File, step.Text, step.Output, step.Hidden))
	}
	want := []string{
		`2 "app.yaml" "a: 1\n" [] false`, `5 "" "one\n  two" [] true`,
		`9 "" "first \\\n    --flag" ["old"] false`, `12 "" "second" [] false`,
	}
	if diff := cmp.Diff(want, steps) + cmp.Diff([]Line{{15, "davit list"}}, parsed.Quoted) + cmp.Diff(page, parsed.String()); diff != "" {
		t.Error(diff)
	}
	parsed.Steps[2].Output, parsed.Steps[3].Output = nil, []string{"new", "", "lines"}
	rewritten := strings.Replace(page, "   old\n   $ second\n", "   $ second\n   new\n\n   lines\n", 1)
	if diff := cmp.Diff(rewritten, parsed.String()); diff != "" {
		t.Error(diff)
	}
}

func TestMistakesInAPageAreErrors(t *testing.T) {
	for _, text := range []string{"```sh\nx", "<!-- run: x", "```console tset\n$ x\n```", "```console test\nx\n```"} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestShows(t *testing.T) {
	for _, c := range []struct {
		shown, output string
		want          bool
	}{
		{"a\n...\nd", "a\nb\nc\nd", true},
		{"a\n...\nd", "a\nd", true},
		{"a\n...\nd", "a\nd\ne", false},
		{"a\n  ...\nd", "a\nb\nd", false},
		{"", "a", false},
		{"web  9s   ok", "web  12s  ok", true},
		{"3:04:05PM: pod/web-5d9c7b6f4-x2k8p", "11:00:00AM: pod/web-77bd6c5f9d-qzw4n", true},
		{"replicas: 2", "replicas: 3", false},
		{"site-ver-1", "site-ver-2", false},
		{"  a: 1", "a: 1", false},
	} {
		if got := Shows(Lines(c.shown), Lines(c.output)); got != c.want {
			t.Errorf("Shows(%q, %q) = %t, want %t", c.shown, c.output, got, c.want)
		}
	}
}
