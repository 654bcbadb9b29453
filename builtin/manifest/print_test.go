package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"davit.dev/davit/builtin/manifest"
)

func TestYAMLQuotesWhatAnyReaderCouldMistake(t *testing.T) {
	quoted := strings.Fields(`934881e3 1e3 1E3 012 089 0x1F 0o17 0b1 1_000 1,000 12:30 1.10 1.2.3 +1 -1 .5 . - e3
		y N yes oN Off true null NULL ~ = << .inf -.Inf .NaN 2024-01-01 2024-1-1T10:00:00Z --- ... *a &a !a @a %a #a :a a: ?a [a {a |a >a`)
	for _, text := range append(quoted, "", " a", "a ", "a: b", "a #b", "- a") {
		if got, want := string(manifest.YAML(map[string]any{text: text})), fmt.Sprintf("%q: %[1]q\n", text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	for _, text := range strings.Fields(`web 100m 64Mi 25% v1.2.3 --port=80 -v a:b a#b /healthz https://example.test grüße e`) {
		if got := string(manifest.YAML(text)); got != text+"\n" {
			t.Errorf("got %q, want %s without quotes", got, text)
		}
	}
}

func TestLinesKnowTheirPaths(t *testing.T) {
	var got strings.Builder
	for _, line := range manifest.Lines(map[string]any{
		"empty":   []any{map[string]any{}, []any{}, nil},
		"items":   []any{map[string]any{"name": "web", "ports": []any{int64(80)}}, []any{1e21, true}},
		"escapes": "\x1b[31m\u202e",
		"script":  "one\n\n  two\n",
		"windows": "one\r\n two",
	}) {
		fmt.Fprintf(&got, "%-26s%s\n", line.Text, line.Path)
	}
	const want = `empty:                    empty
- {}                      empty[0]
- []                      empty[1]
- null                    empty[2]
escapes: "\x1b[31m\u202e" escapes
items:                    items
- name: web               items[0].name
  ports:                  items[0].ports
  - 80                    items[0].ports[0]
- - 1.0e+21               items[1][0]
  - true                  items[1][1]
script: |                 script
  one                     script
                          script
    two                   script
windows: "one\r\n\        windows
  \ two"                  windows
`
	if diff := cmp.Diff(want, got.String()); diff != "" {
		t.Errorf("lines differ (-want +got):\n%s", diff)
	}
}
