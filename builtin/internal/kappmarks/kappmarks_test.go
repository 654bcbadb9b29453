package kappmarks

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"davit.dev/davit/builtin/manifest"
)

func tree(t *testing.T, text string) map[string]any {
	t.Helper()
	decoded, err := manifest.Decode("test", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	fields, _ := decoded.(map[string]any)
	return fields
}

// These hashes were observed with kapp v0.60.
func TestHashVectors(t *testing.T) {
	const identity = `kapp.k14s.io/identity: "v1;default//ConfigMap/c;v1"`
	for _, c := range []struct{ name, live, rebased, want string }{
		{
			"an annotation of its own",
			`{metadata: {annotations: {a: b, ` + identity + `}}}`, `{metadata: {annotations: {a: b}}}`,
			"58e0494c51d30eb3494f7c9198986bb9",
		},
		{
			"no annotations",
			`{metadata: {annotations: {` + identity + `}}}`, `{metadata: {}}`,
			"c6e94dc94aed3401b5d0f26ed6c0bff3",
		},
		{
			"a Secret with stringData",
			`{metadata: {annotations: {` + identity + `}}, data: {a: Yg==}, type: Opaque}`, `{metadata: {}, stringData: {a: b}}`,
			"6bd4078cbd23fc350ceb40f40ce48fce",
		},
	} {
		if got, err := Hash(Unmarked(tree(t, c.live)), tree(t, c.rebased)); got != c.want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", c.name, got, err, c.want)
		}
	}
}

func TestPatchText(t *testing.T) {
	got, err := HashedText(
		tree(t, `{"a/b:c~": 1000000, grown: [], same: 1000000, shrunk: [p, q, r], typed: {}}`),
		tree(t, `{"a/b:c~": 2000000, grown: [p], new: null, same: 1000000, shrunk: [p], typed: []}`))
	const want = `- type: test
  path: /a~1b~7c~0
  value: 1000000
- type: replace
  path: /a~1b~7c~0
  value: 2e+06
- type: test
  path: /grown/0
  absent: true
- type: replace
  path: /grown/-
  value: p
- type: test
  path: /new
  absent: true
- type: replace
  path: /new?
  value: null
- type: test
  path: /shrunk/1
  value: q
- type: remove
  path: /shrunk/1
- type: test
  path: /shrunk/1
  value: r
- type: remove
  path: /shrunk/1
- type: test
  path: /typed
  value: {}
- type: replace
  path: /typed
  value: []
`
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v, text differs (-want +got):\n%s", err, diff)
	}
}

func TestOriginalIsWrittenAsKappDoes(t *testing.T) {
	got, err := Original(tree(t, `{z: "<&>", a: [1000000, 0.5]}`))
	if want := `{"a":[1000000,0.5],"z":"\u003c\u0026\u003e"}`; got != want || err != nil {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}
