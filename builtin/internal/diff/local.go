package diff

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"davit.dev/davit/builtin/internal/defaults"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// predict returns the visible object that a write would probably leave, where the
// server cannot be asked. The hard part is a field that only the live object has:
// it goes if it left the manifest or someone added it, but a default comes back.
// In doubt it is shown as going.
func (u *update) predict() *pipeline.Object {
	p := prediction{typed: !u.ID.IsCustom(), sameManifest: u.provenance == sameManifest, foreign: u.foreignEdits(), managers: u.Live.Managers()}
	var original any
	if last := marks.StoredManifest(u.Live, marks.Original); last != nil {
		original, p.hasOriginal = asStored(last).Tree(), true
	}
	tree, _ := p.merge(nil, asStored(u.wanted).Tree(), u.before.Tree(), original).(map[string]any)
	return u.wanted.WithTree(tree)
}

type prediction struct {
	typed        bool // the server drops empty values and normalises quantities
	sameManifest bool
	hasOriginal  bool
	foreign      []pipeline.Path
	managers     []pipeline.Manager
}

// merge returns what becomes of live, which is at path. Original is the same
// place in the manifest that kapp last applied.
func (p prediction) merge(path pipeline.Path, wanted, live, original any) any {
	switch wanted := wanted.(type) {
	case map[string]any:
		if fields, ok := live.(map[string]any); ok {
			originalFields, _ := original.(map[string]any)
			return p.mergeFields(path, wanted, fields, originalFields)
		}
	case []any:
		if items, ok := live.([]any); ok {
			return p.mergeItems(path, wanted, items, original)
		}
	default:
		if p.typed && sameQuantity(path, wanted, live) {
			return live
		}
	}
	return wanted
}

func (p prediction) mergeFields(path pipeline.Path, wanted, live, original map[string]any) map[string]any {
	merged := maps.Clone(wanted)
	for key, value := range wanted {
		if stored, ok := live[key]; ok && value != nil {
			merged[key] = p.merge(path.Child(key), value, stored, original[key])
		} else if value == nil || p.typed && p.isDropped(path.Child(key), value) {
			delete(merged, key)
		}
	}
	for key, stored := range live {
		if wanted[key] == nil && p.comesBack(path.Child(key), stored, live, original[key] != nil) {
			merged[key] = stored
		}
	}
	return merged
}

func (p prediction) mergeItems(path pipeline.Path, wanted, live []any, original any) []any {
	merged := slices.Clone(wanted)
	originalItems, _ := original.([]any)
	inOriginal := pipeline.PairItems(live, originalItems)
	for i, at := range pipeline.PairItems(wanted, live) {
		if at < 0 {
			continue
		}
		last, _ := pipeline.Path{inOriginal[at]}.Get(original)
		merged[i] = p.merge(path.Child(at), wanted[i], live[at], last)
	}
	return merged
}

// isDropped guesses whether the server leaves out an empty value. Where an empty
// value may mean something, a manifest that has not changed is the only safe guess.
func (p prediction) isDropped(path pipeline.Path, value any) bool {
	return defaults.IsDropped(path, value) || p.sameManifest && (value == false || value == int64(0) || pipeline.Equal(value, map[string]any{}))
}

func (p prediction) comesBack(path pipeline.Path, stored any, siblings map[string]any, inOriginal bool) bool {
	if p.typed && (defaults.Is(path, stored) || defaults.IsDerived(path, stored, siblings)) {
		return true
	}
	if slices.ContainsFunc(p.foreign, func(edit pipeline.Path) bool { return edit.HasPrefix(path) || path.HasPrefix(edit) }) {
		return false
	}
	// Without managers, what the server added cannot be told from a hand edit.
	return len(p.managers) > 0 && (p.sameManifest || p.hasOriginal && !inOriginal)
}

func sameQuantity(path pipeline.Path, a, b any) bool {
	if !slices.ContainsFunc(path, func(part any) bool {
		return slices.Contains([]any{"resources", "hard", "limits", "capacity", "sizeLimit", "overhead"}, part)
	}) {
		return false
	}
	x, errX := resource.ParseQuantity(fmt.Sprint(a))
	y, errY := resource.ParseQuantity(fmt.Sprint(b))
	return errX == nil && errY == nil && x.Cmp(y) == 0
}
