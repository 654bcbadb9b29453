package planfile

import (
	"encoding/json"
	"strings"
	"testing"

	"davit.dev/davit/pipeline"
)

// widget makes an object of its spec, in JSON with single quotes.
func widget(t *testing.T, spec string) *pipeline.Object {
	t.Helper()
	var obj pipeline.Object
	text := `{'apiVersion': 'a.test/v1', 'kind': 'Widget', 'metadata': {'name': 'w', 'uid': '1'}, 'spec': {` + spec + `}}`
	if err := json.Unmarshal([]byte(strings.ReplaceAll(text, "'", `"`)), &obj); err != nil {
		t.Fatal(err)
	}
	return &obj
}

func update(t *testing.T, live, sent, stored string) *pipeline.Change {
	t.Helper()
	return &pipeline.Change{Op: pipeline.Update, Live: widget(t, live), Before: widget(t, live), Desired: widget(t, sent), After: widget(t, stored)}
}

func TestBeyond(t *testing.T) {
	const was, is = "'a': 1, 'b': 1, 'list': [{'name': 'x', 'v': 1}]", "'a': 2, 'b': 1, 'list': [{'name': 'x', 'v': 2}]"
	const theirs = "'list': [{'name': 'new'}, {'name': 'x', 'v': "
	replacing := update(t, was, is, is)
	replacing.Replaces = true
	for name, test := range map[string]struct {
		next *pipeline.Change
		want string
	}{
		"the same":                       {update(t, was, is, is), ""},
		"nothing left to do":             {&pipeline.Change{Op: pipeline.Noop}, ""},
		"a default of the server's":      {update(t, was, is, is+", 'c': 1"), ""},
		"another's field, kept":          {update(t, was+", 'c': 1", is+", 'c': 1", is+", 'c': 1"), ""},
		"another's item, kept":           {update(t, "'a': 1, "+theirs+"1}]", "'a': 2, "+theirs+"2}]", "'a': 2, "+theirs+"2}]"), ""},
		"another's field, removed":       {update(t, was+", 'c': 1", is, is), "spec.c"},
		"another's value, reverted":      {update(t, was+", 'b': 2", is, is), "spec.b"},
		"another value than was shown":   {update(t, was, is+", 'a': 3", is+", 'a': 3"), "spec.a"},
		"a field that the server drops":  {update(t, was, is, strings.Replace(is, "'b': 1, ", "", 1)), "spec.b"},
		"a replace":                      {replacing, "deleted and created again"},
		"a create of what had been seen": {&pipeline.Change{Op: pipeline.Create}, "would now be a create"},
	} {
		if got := Beyond(update(t, was, is, is), test.next); (got == "") != (test.want == "") || !strings.Contains(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestRefreshCarriesOnlyWhatTheManifestLeavesOpen(t *testing.T) {
	reviewed := update(t, "'a': 1, 'kept': 1, 'set': 1", "'a': 2, 'kept': 1, 'set': 1", "'a': 2, 'kept': 1, 'set': 1")
	reviewed.Manifest = widget(t, "'a': 2, 'set': 1")

	fresh, moved := Refresh(reviewed, widget(t, "'a': 1, 'kept': 5, 'set': 1").With(statusPath, "ready"))
	if moved != "" || !pipeline.Equal(fresh.Desired.Tree(), widget(t, "'a': 2, 'kept': 5, 'set': 1").Tree()) {
		t.Errorf("got %+v, %q", fresh, moved)
	}
	if _, moved := Refresh(reviewed, widget(t, "'a': 1, 'kept': 1, 'set': 5")); moved != "spec.set changed" {
		t.Errorf("got %q", moved)
	}
	if _, moved := Refresh(reviewed, reviewed.Live.With(pipeline.Path{"metadata", "uid"}, "2")); !strings.Contains(moved, "created again") {
		t.Errorf("got %q", moved)
	}
}
