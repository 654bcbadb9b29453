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
