package main

import (
	"strings"
	"testing"
	"time"
)

func TestTheAppHasTheStatedShape(t *testing.T) {
	objects := appShape{size: 1000, ordered: true}.objects()
	if _, err := creates(objects); err != nil {
		t.Fatal(err)
	}
	text := stream(objects)
	for part, want := range map[string]int{
		"---\n": 1000, "kind: Deployment\n": 200, "/versioned": 100, "change-group: bench/group-9\n": 100, "change-rule": 900,
	} {
		if got := strings.Count(text, part); got != want {
			t.Errorf("%q occurs %d times, want %d", part, got, want)
		}
	}
	if got := len(lists(objects)); got != 5 {
		t.Errorf("the floor makes %d lists, want one for each of 5 kinds", got)
	}
}

func differingLines(a, b string) (n int) {
	others := strings.Split(b, "\n")
	for i, line := range strings.Split(a, "\n") {
		if line != others[i] {
			n++
		}
	}
	return n
}

func TestEditionsChangeWhatTheyClaim(t *testing.T) {
	if got := differingLines(stream(appShape{size: 50}.objects()), stream(appShape{size: 50, edition: 1}.objects())); got != 1 {
		t.Errorf("a new edition of the app changes %d lines, want 1", got)
	}
	if got := differingLines(bigConfigMap(0), bigConfigMap(1)); got != 1500 {
		t.Errorf("a new edition of the ConfigMap changes %d of 15000 lines, want a tenth", got)
	}
	_, value, _ := strings.Cut(bigConfigMap(0), "|\n")
	if got := len(strings.ReplaceAll(value, "    ", "")); got != 900_000 {
		t.Errorf("the value has %d bytes, want 900 KB", got)
	}
}

func TestAMissedTargetIsReportedAsMissed(t *testing.T) {
	var out strings.Builder
	b := &bench{out: &out, verdicts: table{{"Work", "Target", "Measured", "Met"}}}
	s := standings{of: map[string]sample{
		davitName: medianOf([]sample{{Wall: 9 * time.Second}, {Wall: time.Second}, {Wall: 2 * time.Second}}),
		kappName:  {Wall: 5 * time.Second},
	}}
	b.judgeLead("A", "2", s, kappName, 2)
	b.judgeLead("B", "3", s, kappName, 3)
	b.judgeLead("C", "3", s, kubectlName, 3)
	b.print("Targets", b.verdicts)
	const want = `
### Targets

| Work | Target | Measured | Met |
|---|---|---|---|
| A | 2 | 2.5 times as fast as kapp | yes |
| B | 3 | 2.5 times as fast as kapp | **no** |
| C | 3 | not measured: the peer did not run | - |
`
	if out.String() != want {
		t.Errorf("got%s\nwant%s", out.String(), want)
	}
}
