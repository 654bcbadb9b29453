package helm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/internal/redact"
	"davit.dev/davit/pipeline"
)

// A chart often looks its own Secret up, and generates a password only if there is none. The two ways may
// print differently, in quotes or in a checksum, so its second render would restart pods. For as long as the
// input is the same, and the Secret holds what was generated, the chart therefore does not find it.

// missed names the Secrets that a render looked for in vain, and then made.
type missed struct {
	Input   string   `json:"input"`
	Secrets []lookup `json:"secrets"`
}

type lookup struct{ APIVersion, Kind, Namespace, Name string }

func (l lookup) id() pipeline.ID {
	return pipeline.ID{Group: pipeline.GroupOf(l.APIVersion), Kind: l.Kind, Namespace: l.Namespace, Name: l.Name}
}

// finder answers the lookups of one render.
type finder struct {
	ask func(question) answer
	// hide are the Secrets not to find.
	hide []lookup
	// unfound has each Secret that the chart did not find, with the live one if that was hidden.
	unfound map[lookup]*pipeline.Object
	// found has each Secret that it did find.
	found map[lookup]*pipeline.Object
}

func newFinder(ask func(question) answer, hide []lookup) *finder {
	return &finder{ask, hide, map[lookup]*pipeline.Object{}, map[lookup]*pipeline.Object{}}
}

func (f *finder) lookUp(apiVersion, kind, namespace, name string) (map[string]any, error) {
	wanted := lookup{apiVersion, kind, namespace, name}
	found := f.ask(question{Lookup: &wanted})
	if found.Refusal != "" {
		return nil, errors.New(found.Refusal)
	}
	if found.Object != nil && !slices.Contains(f.hide, wanted) {
		text, _ := json.Marshal(found.Object) // it came as JSON; this gives it a live object's types of number
		tree, err := pipeline.DecodeJSON(text)
		object, _ := tree.(map[string]any)
		if redact.IsSecret(wanted.id()) {
			f.found[wanted] = pipeline.NewObject(object, pipeline.Source{})
		}
		return object, err
	}
	if redact.IsSecret(wanted.id()) {
		if f.unfound[wanted] = nil; found.Object != nil {
			f.unfound[wanted] = pipeline.NewObject(found.Object, pipeline.Source{})
		}
	}
	return map[string]any{}, nil
}

// made returns the unfound Secrets that the rendered texts have. It reports false if hiding one would change it.
func (f *finder) made(texts map[string]string) (secrets []lookup, harmless bool) {
	for wanted, live := range f.unfound {
		secret := findSecret(texts, wanted)
		differs := func(v redact.Value) bool { return live.Text(redact.Data, v.Key) != v.Encoded }
		if live != nil && (secret == nil || slices.ContainsFunc(redact.Values(secret), differs)) {
			return nil, false
		}
		if secret != nil {
			secrets = append(secrets, wanted)
		}
	}
	slices.SortFunc(secrets, func(a, b lookup) int { return strings.Compare(a.Namespace+"/"+a.Name, b.Namespace+"/"+b.Name) })
	return secrets, true
}

// compare returns how many values of the found Secrets the rendered texts leave alone, and those that they put under another key.
func (f *finder) compare(texts map[string]string) (kept int, moved []string) {
	for wanted, live := range f.found {
		for _, v := range redact.Values(findSecret(texts, wanted)) {
			if live.Text(redact.Data, v.Key) == v.Encoded {
				kept++
			} else if slices.ContainsFunc(redact.Values(live), func(old redact.Value) bool { return old.Plain == v.Plain }) {
				moved = append(moved, v.Plain)
			}
		}
	}
	return kept, moved
}

func findSecret(texts map[string]string, wanted lookup) *pipeline.Object {
	for name, text := range texts {
		if !strings.Contains(text, "Secret") || !strings.Contains(text, wanted.Name) {
			continue
		}
		objects, _, _ := manifest.Parse(name, []byte(text)) // the parent reports what is wrong
		for _, obj := range objects {
			if id := obj.ID(); redact.IsSecret(id) && id.Name == wanted.Name && cmp.Or(id.Namespace, wanted.Namespace) == wanted.Namespace {
				return obj
			}
		}
	}
	return nil
}

// renderStably renders with the Secrets hidden that the same input missed last time, and again without if that does not do.
func (g *generator) renderStably(input string, ask func(question) answer, render func(*finder) (map[string]string, error)) (map[string]string, error) {
	if g.Missed != nil && g.Missed.Input != input {
		g.Missed = nil
	}
	if g.Missed != nil {
		values, notices := maps.Clone(g.Values), g.notices
		hiding := newFinder(ask, g.Missed.Secrets)
		texts, err := render(hiding)
		if _, harmless := hiding.made(texts); harmless && err == nil {
			return texts, nil
		}
		g.Values, g.notices = values, notices
	}
	plain := newFinder(ask, nil)
	texts, err := render(plain)
	if err == nil && len(g.used) > 0 {
		texts = g.skipFound(plain, texts, render)
	}
	if secrets, _ := plain.made(texts); len(secrets) > 0 && len(g.Values) > 0 {
		g.Missed = &missed{input, secrets}
	}
	return texts, err
}

// skipFound keeps a password from being given out twice. Once lookup finds it, the chart no longer makes the call
// that generated it, and the next call would get its result. That shows as a value under a second key.
func (g *generator) skipFound(cluster *finder, texts map[string]string, render func(*finder) (map[string]string, error)) map[string]string {
	for kept, moved := cluster.compare(texts); ; {
		before := *g
		before.Values = maps.Clone(g.Values)
		for key := range g.used {
			if text := textOf(g.Values[key]); text != "" && slices.Contains(moved, text) && !slices.Contains(g.skipped, key) {
				g.skipped = append(g.skipped, key)
			}
		}
		if len(g.skipped) == len(before.skipped) {
			return texts
		}
		again, err := render(cluster)
		stillKept, stillMoved := cluster.compare(again)
		if err != nil || stillKept < kept { // that call is the source of both keys
			*g = before
			return texts
		}
		texts, kept, moved = again, stillKept, stillMoved
	}
}

// lookUp answers a template's lookup. An empty name lists, and what is missing is an empty map.
func lookUp(ctx context.Context, cluster pipeline.Cluster, l lookup) (found map[string]any, refusal string) {
	var err error
	if kind, served := cluster.Kind(l.APIVersion, l.Kind); !served {
		return nil, ""
	} else if !kind.Namespaced {
		l.Namespace = ""
	}
	if l.Name != "" {
		var obj *pipeline.Object
		obj, err = cluster.Get(ctx, l.APIVersion, l.id())
		found = obj.Map()
	} else {
		var objects []*pipeline.Object
		objects, err = cluster.List(ctx, l.APIVersion, l.Kind, l.Namespace, "")
		items := []any{}
		for _, obj := range objects {
			items = append(items, obj.Tree())
		}
		found = map[string]any{"apiVersion": l.APIVersion, "kind": l.Kind + "List", "items": items}
	}
	if err != nil {
		return nil, err.Error()
	}
	return found, ""
}
