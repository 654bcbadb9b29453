package main

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestSummaryNamesWhatDidNotPass(t *testing.T) {
	const events = `
{"Action":"build-output","Output":"x.go:1: syntax error\n"}
{"Action":"output","Package":"p","Test":"TestGood","Output":"    noise\n"}
{"Action":"pass","Package":"p","Test":"TestGood"}
{"Action":"output","Package":"p","Test":"TestBad","Output":"=== RUN   TestBad\n"}
{"Action":"output","Package":"p","Test":"TestBad","Output":"    got 1, want 2\n"}
{"Action":"fail","Package":"p","Test":"TestBad"}
{"Action":"output","Package":"p","Test":"TestRust","Output":"    needs cargo\n"}
{"Action":"output","Package":"p","Test":"TestRust","Output":"--- SKIP: TestRust\n"}
{"Action":"skip","Package":"p","Test":"TestRust"}
{"Action":"output","Package":"p","Test":"TestHung","Output":"panic: test timed out\n"}
{"Action":"output","Package":"p","Output":"FAIL\tp\n"}
{"Action":"output","Package":"q","Output":"?\tq\t[no test files]\n"}
{"Action":"skip","Package":"q"}
`
	const want = `x.go:1: syntax error
    got 1, want 2
FAIL	p
panic: test timed out
SKIPPED p TestRust: needs cargo
FAILED p TestBad
FAILED p TestHung
1 passed, 2 failed, 1 skipped
`
	var out strings.Builder
	if _, err := summarize(strings.NewReader(events), &out); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyAFewClusterTestsAreRunAgain(t *testing.T) {
	fail := func(pkg string, tests ...string) (events string) {
		for _, test := range append(tests, "") {
			events += `{"Action":"fail","Package":"` + pkg + `","Test":"` + test + `"}`
		}
		return events
	}
	panicked := `{"Action":"output","Package":"` + clusterTests + `","Test":"TestA","Output":"panic: nil"}`
	for events, want := range map[string]string{
		fail(clusterTests, "TestA/case", "TestA", "TestB"):     "TestA TestB",
		fail(clusterTests, "TestA") + fail("unit", "TestB"):    "",
		fail(clusterTests, "TestA") + fail("does/not/compile"): "",
		panicked + fail(clusterTests, "TestA"):                 "",
		fail(clusterTests, "T1", "T2", "T3", "T4", "T5", "T6"): "",
	} {
		result, err := summarize(strings.NewReader(events), new(strings.Builder))
		if got := strings.Join(result.retryable([]string{"./..."}), " "); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", events, got, err, want)
		}
		if got := result.retryable([]string{"./...", "-race"}); len(got) > 0 {
			t.Errorf("%s: %v would run again without -race", events, got)
		}
	}
}
