package helm

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/internal/redact"
	"davit.dev/davit/pipeline"
)

// Helm stores what a chart printed, and not what its random functions returned. So that a takeover changes no
// password and restarts no pod, it goes in two steps:
//
//  1. It reads passwords and certificates back from the release's manifests, and renders with them (carry.go).
//  2. What cannot be read back, such as a checksum of a password that Helm discarded, it pins (pins.go).
//     Trial renders show which words of a field are generated; a field that differs in any other word was edited.

// takeover is the first render of a chart whose release Helm has made.
type takeover struct {
	*renderer
	// old has the release's objects.
	old objects
	// sameInput is set if the chart and its values are those of the release.
	sameInput bool
}

// objects has each object of a render by its key.
type objects map[string]*pipeline.Object

// keyOf tells a hook from an object of the same name. Manifests may leave out the release's namespace.
func keyOf(obj *pipeline.Object, namespace string) string {
	if marks.IsHook(obj) {
		return "hook " + keyOfID(obj.ID(), namespace)
	}
	return keyOfID(obj.ID(), namespace)
}

func keyOfID(id pipeline.ID, namespace string) string {
	return strings.Join([]string{id.Group, id.Kind, cmp.Or(id.Namespace, namespace), id.Name}, "/")
}

func (t *takeover) index(list []*pipeline.Object) objects {
	byKey := objects{}
	for _, obj := range slices.Backward(list) {
		byKey[keyOf(obj, t.namespace)] = obj
	}
	return byKey
}

// field is a text or a number of one object in one render.
type field struct {
	key  string
	obj  *pipeline.Object
	path pipeline.Path
	text string
}

// in returns the text of the same field in another render.
func (f field) in(other objects) (string, bool) {
	obj := other[f.key]
	if obj == nil {
		return "", false
	}
	path, ok := f.path.Follow(f.obj.Tree(), obj.Tree())
	if !ok {
		return "", false
	}
	return textAt(obj, path)
}

func (f field) differsIn(other objects) bool {
	text, ok := f.in(other)
	return ok && text != f.text
}

// changes returns the fields that the release has with another text, those of Secrets first.
func (t *takeover) changes(now objects) (fields []field) {
	for key, obj := range now {
		if t.old[key] == nil {
			continue
		}
		for _, d := range pipeline.Differences(t.old[key].Tree(), obj.Tree()) {
			text, ok := textAt(obj, d.Path)
			if f := (field{key, obj, d.Path, text}); ok && !d.Removed && f.differsIn(t.old) {
				fields = append(fields, f)
			}
		}
	}
	order := func(f field) string { return fmt.Sprint(!redact.IsSecret(f.obj.ID()), f.key, f.path) }
	slices.SortFunc(fields, func(a, b field) int { return strings.Compare(order(a), order(b)) })
	return fields
}

// run returns what to deploy in place of fresh, whose generated values are all new.
func (t *takeover) run(ctx context.Context, fresh output) (output, error) {
	t.old = t.index(slices.Concat(t.TakesOver.live, t.TakesOver.Failed))
	out, err := t.carry(ctx, fresh)
	if err != nil {
		return out, err
	}
	t.sameInput = out.Source == t.TakesOver.source
	pins, anew := t.pinValues(ctx, out)
	if len(anew) > 0 {
		out.Notices = append(out.Notices, "These have generated values that cannot be carried over from the Helm release, and are made anew: "+strings.Join(anew, ", ")+".")
	}
	out.Stored.Pins = append(pins, t.pinPods(ctx, out.objects, pins)...)
	return out, ctx.Err()
}

// pinValues pins the generated fields outside pod templates, and names those of ConfigMaps and Secrets that it cannot.
func (t *takeover) pinValues(ctx context.Context, out output) (pins []pin, anew []string) {
	again := out.trial
	again.Clock = longAgo
	now, other := t.index(out.objects), t.try(ctx, again)
	for _, f := range t.changes(now) {
		if len(out.Results) == 0 || isPodField(f) || !f.differsIn(other()) {
			continue
		}
		// With other values or templates, a checksum may stand for an edit.
		if p, ok := t.pinOf(f, now, other()); ok && t.sameInput {
			pins = append(pins, p)
		} else if kinds.IsConfig(f.obj.ID()) {
			anew = append(anew, fmt.Sprint(f.obj.ID(), " ", f.path))
		}
	}
	return pins, anew
}

// pinPods pins what pod templates took from the revision, the clock and passwords, also those that lookup now finds.
// Two installs show which fields those are.
func (t *takeover) pinPods(ctx context.Context, rendered []*pipeline.Object, values []pin) (pins []pin) {
	pinned := t.index(applyPins(values, rendered, t.namespace))
	hide := slices.DeleteFunc(slices.Collect(maps.Keys(pinned)), func(key string) bool { return !sameData(pinned[key], t.old[key]) })
	first, second := t.try(ctx, trial{Clock: longAgo, Install: 1, hide: hide}), t.try(ctx, trial{Install: 2, hide: hide})
	for _, f := range t.changes(t.index(rendered)) {
		if !isPodField(f) || !t.sameInput && !isPodAnnotation(f.path) {
			continue
		}
		if p, ok := t.pinOf(f, first(), second()); ok && !t.hasEditedConfig(f.obj, pinned, first(), second()) {
			pins = append(pins, p)
		}
	}
	return pins
}

// longAgo sets a clock back so that every part of the date and time differs.
const longAgo = -(400*24*time.Hour + time.Hour + time.Minute + time.Second)

// try renders on first use. A trial that fails shows no field to be generated.
func (t *takeover) try(ctx context.Context, how trial) func() objects {
	return sync.OnceValue(func() objects {
		out, _ := t.render(ctx, how)
		return t.index(out.objects)
	})
}

func isPodField(f field) bool {
	template, hasPods := kinds.PodTemplate(f.obj.ID())
	return !marks.IsHook(f.obj) && (hasPods && f.path.HasPrefix(template) || isPodAnnotation(f.path))
}

// isPodAnnotation also holds for the pod templates of custom resources.
func isPodAnnotation(path pipeline.Path) bool {
	return len(path) > 3 && path[len(path)-2] == "annotations"
}

func sameData(a, b *pipeline.Object) bool {
	return a != nil && b != nil && !slices.ContainsFunc([]string{redact.Data, redact.StringData, "binaryData"}, func(section string) bool {
		return !pipeline.Equal(a.Tree()[section], b.Tree()[section])
	})
}

// hasEditedConfig reports whether a workload's checksum may have changed for a reason: the takeover edits a ConfigMap or
// Secret that the workload names. If none of those has generated values, the checksum is of another one that has.
func (t *takeover) hasEditedConfig(workload *pipeline.Object, now, first, second objects) bool {
	var covered []string
	for _, ref := range kinds.ConfigRefs(workload) {
		covered = append(covered, keyOfID(ref.To, t.namespace))
	}
	isGenerated := func(key string) bool { return first[key] != nil && !sameData(first[key], second[key]) }
	if !slices.ContainsFunc(covered, isGenerated) {
		covered = append(covered, slices.DeleteFunc(slices.Collect(maps.Keys(now)), func(key string) bool { return !isGenerated(key) })...)
	}
	return slices.ContainsFunc(covered, func(key string) bool { return now[key] != nil && !sameData(now[key], t.old[key]) })
}
