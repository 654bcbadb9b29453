package secrets

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"davit.dev/davit/pipeline"
	"davit.dev/davit/plugins/internal/secrets/token"
)

func secret(name, section string, entries any) *pipeline.Object {
	tree := map[string]any{"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": name}, section: entries}
	return pipeline.NewObject(tree, pipeline.Source{})
}

func shown(v *Vault, obj *pipeline.Object, path ...any) string {
	return pipeline.NewObject(v.Conceal(obj), pipeline.Source{}).Text(path...)
}

func TestTokenBehavesLikeItsValue(t *testing.T) {
	around := rapid.StringMatching(`[a-zA-Z0-9/@+=][a-zA-Z0-9/@ +=-]{0,50}|[a-zA-Z0-9:+=-]{0,50}`)
	for seed := 0; seed < 900; seed += 3 {
		value, before, after := rapid.String().Example(seed), around.Example(seed+1), around.Example(seed+2)
		uses := func(text string) map[string]any {
			docker := `{"auth":"` + encode(before+text+after) + `"}`
			return secret("out", "data", map[string]any{"whole": encode(text), "inside": encode(before + text + after), "docker": encode(docker)}).
				With(pipeline.Path{"stringData"}, map[string]any{"whole": text, "twice": before + text + after + text, "docker": docker}).Tree()
		}
		v := NewVault(false, "")
		got, _, err := v.Reveal(uses(shown(v, secret("in", "stringData", map[string]any{"k": value}), "stringData", "k")), nil)
		if want := uses(value); err != nil || !pipeline.Equal(got, want) {
			t.Fatalf("seed %d: got %v, %v; want %v", seed, got, err, want)
		}
	}
}

func TestAValueIsEscapedAsItsTextNeeds(t *testing.T) {
	const awkward, refused = `#a"b\t/c`, "(refused)"
	for _, test := range []struct{ value, text, want string }{
		{awkward, `{"pw":"@@"}`, `{"pw":"#a\"b\\t/c"}`},
		{"a\tb", "{\n\t\"pw\": \"@@\"\n}", "{\n\t\"pw\": \"a\\u0009b\"\n}"},
		{"a\nb\n", "# mine\nkeys: [\"@@\"]\n", "# mine\nkeys: [\"a\\nb\\n\"]\n"},
		{awkward, "pw: @@", refused},
		{"it's", "pw: '@@'", refused},
		{"a\nb", "pw: |\n  @@\n", refused},
		{`a"b`, `{"inner":"{\"pw\":\"@@\"}"}`, `{"inner":"{\"pw\":\"a\\\"b\"}"}`},
		{`a"b`, `{"@@":"\/"}`, `{"a\"b":"\/"}`},
		{`a\nb`, "a: 1\n---\npw: \"@@\"\n", "a: 1\n---\npw: \"a\\\\nb\"\n"},
		{`a"b`, `pw = "@@"`, refused},
		{`a b`, `pw = "@@\t"`, `pw = "a b\t"`},
		{"5432", `{"port": @@}`, `{"port": 5432}`},
		{"a/b+c=", `{"url":"postgres://app:@@@db/x"}`, `{"url":"postgres://app:a%2Fb%2Bc%3D@db/x"}`},
		{"a/b", "url: postgres://app:@@@db/x\n", "url: postgres://app:a%2Fb@db/x\n"},
		{"me:a@b", "URL=\"https://@@@host\"\n", "URL=\"https://me:a%40b@host\"\n"},
		{`a"b`, "pw: @@", `pw: a"b`},
		{"5432", "port: @@", "port: 5432"},
		{"a: 1\n", "@@b: 2\n", "a: 1\nb: 2\n"},
		{awkward, "pw=@@", "pw=" + awkward},
		{"a/b #", "postgres://app:@@@db/shop", "postgres://app:a%2Fb%20%23@db/shop"},
		{"a%2Fb", "postgres://app:@@@db/shop", refused},
		{"50%", "postgres://app:@@@db/shop", "postgres://app:50%25@db/shop"},
		{`a"b`, "a: |\n b: |\n  c: |\n   {\"pw\": \"@@\"}\n", refused},
	} {
		v := NewVault(false, "")
		standIn := shown(v, secret("in", "stringData", map[string]any{"k": test.value}), "stringData", "k")
		got, ok := v.embed(strings.Replace(test.text, "@@", standIn, 1), 0)
		if !ok {
			got = refused
		}
		if got != test.want {
			t.Errorf("%q in %q is %q, want %q", test.value, test.text, got, test.want)
		}
	}
}

func TestMisusedTokenIsAnError(t *testing.T) {
	v := NewVault(false, "")
	given := secret("in", "data", map[string]any{"k": encode("\xff\xfe")})
	v.Conceal(given)
	first := token.Of(v.tokens[place{given.ID(), "k", value{"\xff\xfe", encode("\xff\xfe")}}])
	for want, obj := range map[string]*pipeline.Object{
		"in metadata.name":        secret(first, "data", nil),
		"in type":                 secret("a", "type", encode("x"+first)),
		"in list[0]":              secret("a", "list", []any{map[string]any{first: ""}}),
		"altered the token":       secret("a", "stringData", map[string]any{"k": first[:len(first)-1]}),
		"in stringData.upper":     secret("a", "stringData", map[string]any{"upper": strings.ToUpper(strings.ReplaceAll(first, "-", "_"))}),
		"needs the secrets grant": secret("a", "stringData", map[string]any{"k": token.Of(7)}),
		"in data." + first:        secret("a", "data", map[string]any{first: ""}),
		"binary Secret value":     secret("a", "stringData", map[string]any{"k": first}),
	} {
		if _, _, err := v.Reveal(obj.Tree(), given); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTokensTellOnlyWhetherAValueChanged(t *testing.T) {
	v := NewVault(false, "")
	tokenOf := func(name, key, value string) string {
		return shown(v, secret(name, "data", map[string]any{key: encode(value)}), "data", key)
	}
	first := tokenOf("a", "k", "x")
	if tokenOf("a", "k", "x") != first || tokenOf("a", "k", "y") == first || tokenOf("a", "guess", "x") == first || tokenOf("b", "k", "x") == first {
		t.Errorf("tokens: %v", v.tokens)
	}
}

func TestMalformedSecretStaysHidden(t *testing.T) {
	v := NewVault(false, "")
	for _, obj := range []*pipeline.Object{secret("a", "stringData", "hunter2"), secret("b", "data", map[string]any{"k": "hunter2, not base64"})} {
		concealed := pipeline.NewObject(v.Conceal(obj), pipeline.Source{})
		if text, _ := concealed.MarshalJSON(); strings.Contains(string(text), "hunter2") {
			t.Errorf("shown as %s", text)
		}
		if got, fresh, err := v.Reveal(concealed.Tree(), obj); err != nil || fresh || !pipeline.Equal(got, obj.Tree()) {
			t.Errorf("came back as %v, %t, %v", got, fresh, err)
		}
	}
}

func TestAShortValueIsStruckFromWithinAWord(t *testing.T) {
	v := NewVault(true, "")
	v.Conceal(secret("s", "stringData", map[string]any{"pin": "4711"}))
	if got, want := v.Scrubber().Scrub("pin4711x"), "pin"+pipeline.Scrubbed+"x"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
