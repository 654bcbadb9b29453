package state

import (
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/engine/internal/state/record"
	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// ClusterScope stands for no namespace in kapp's lists of namespaces.
const ClusterScope = "(cluster)"

// place is a kind in a namespace, or in ClusterScope.
type place struct {
	kind      schema.GroupKind
	namespace string
}

func placeOf(id pipeline.ID) place {
	if id.Namespace == "" {
		return place{kinds.Of(id), ClusterScope}
	}
	return place{kinds.Of(id), id.Namespace}
}

// Footprint is where an app may have objects: what its record must say for none to be lost.
type Footprint struct {
	// places is true where the app has or had objects, and false where it may have: kapp's record does not pair kinds with namespaces.
	places     map[place]bool
	Kinds      map[schema.GroupKind]bool
	Versions   map[schema.GroupVersion]bool
	Namespaces map[string]bool
}

func NewFootprint() Footprint {
	return Footprint{map[place]bool{}, map[schema.GroupKind]bool{}, map[schema.GroupVersion]bool{}, map[string]bool{}}
}

// RecordedFootprint reads a record, which may be nil.
func RecordedFootprint(r *record.Record) Footprint {
	f := NewFootprint()
	if r == nil {
		return f
	}
	for _, gv := range r.Spec.UsedGVs {
		f.Versions[gv] = true
	}
	for _, namespace := range r.Spec.LastChange.Namespaces {
		f.Namespaces[namespace] = true
	}
	note, current := r.Deploy()
	for _, kind := range r.Spec.UsedGKs {
		f.Kinds[kind] = true
		if namespaces, exact := note.Places[kind.String()]; current && exact {
			for _, namespace := range namespaces {
				f.places[place{kind, namespace}] = true
			}
			continue
		}
		for namespace := range f.Namespaces {
			f.places[place{kind, namespace}] = false
		}
	}
	return f
}

// Add covers an object. One that is only awaited goes into kapp's lists, but needs no searching for.
func (f Footprint) Add(obj *pipeline.Object) {
	at := placeOf(obj.ID())
	f.Kinds[at.kind], f.Versions[kinds.GVK(obj).GroupVersion()], f.Namespaces[at.namespace] = true, true, true
	if !obj.HasAnnotation(marks.Exists) {
		f.places[at] = true
	}
}

// AddNamespace lists an object's namespace, but not its kind.
func (f Footprint) AddNamespace(id pipeline.ID) { f.Namespaces[placeOf(id).namespace] = true }

// ClearPlaces keeps the lists that kapp reads, but nothing to search for.
func (f Footprint) ClearPlaces() { clear(f.places) }

func (f Footprint) AddAll(other Footprint) {
	maps.Copy(f.Kinds, other.Kinds)
	maps.Copy(f.Versions, other.Versions)
	maps.Copy(f.Namespaces, other.Namespaces)
	for at, sure := range other.places {
		f.places[at] = f.places[at] || sure
	}
}

// ForgetAwaited drops the guesses about kinds that the manifests only wait for, which their user need not be allowed to list.
func (f Footprint) ForgetAwaited(wanted Footprint) {
	deployed := map[schema.GroupKind]bool{}
	for at := range wanted.places {
		deployed[at.kind] = true
	}
	maps.DeleteFunc(f.places, func(at place, sure bool) bool { return !sure && wanted.Kinds[at.kind] && !deployed[at.kind] })
}

// HiddenBy returns the part of f that a search with these gaps did not see.
func (f Footprint) HiddenBy(gaps []Gap) Footprint {
	hidden, missed := NewFootprint(), map[place]bool{}
	for _, g := range gaps {
		if f.Kinds[g.Kind] {
			missed[place{g.Kind, g.Namespace}] = true
		}
	}
	for at, sure := range f.places {
		if missed[at] || missed[place{at.kind, ""}] {
			hidden.places[at], hidden.Kinds[at.kind], hidden.Namespaces[at.namespace] = sure, true, true
		}
	}
	for at := range missed {
		// kapp erases the namespaces in a failed delete, which leaves a kind and nowhere to look.
		hidden.Kinds[at.kind] = hidden.Kinds[at.kind] || len(f.Namespaces) == 0
	}
	maps.DeleteFunc(hidden.Kinds, func(_ schema.GroupKind, is bool) bool { return !is })
	for kind := range hidden.Kinds {
		for gv := range f.Versions {
			if gv.Group == kind.Group {
				hidden.Versions[gv] = true
			}
		}
	}
	return hidden
}

func (f Footprint) NamespaceList() []string { return slices.Sorted(maps.Keys(f.Namespaces)) }

// Store writes the footprint into a record and the note that goes with it.
func (f Footprint) Store(r *record.Record, note *record.Deploy) {
	r.Spec.SetUsed(slices.Collect(maps.Keys(f.Kinds)), slices.Collect(maps.Keys(f.Versions)))
	r.Spec.LastChange.Namespaces = f.NamespaceList()
	note.Places = map[string][]string{}
	for kind := range f.Kinds {
		note.Places[kind.String()] = []string{}
	}
	for at := range f.places {
		note.Places[at.kind.String()] = append(note.Places[at.kind.String()], at.namespace)
	}
	for at, sure := range f.places {
		if !sure {
			delete(note.Places, at.kind.String())
		}
	}
	for _, namespaces := range note.Places {
		slices.Sort(namespaces)
	}
}

// Gap is a place that could not be listed. Whether that matters is for the caller to say.
type Gap struct {
	Kind schema.GroupKind
	// Namespace is empty for a kind that could not be listed anywhere.
	Namespace string
	Err       error
}

// BlindSpot is a gap that may hide objects of the app.
type BlindSpot struct {
	Gap
	// Certain is set if the app is known to have had objects there.
	Certain bool
}

// BlindSpots picks the gaps that matter to an app with this footprint.
func (f Footprint) BlindSpots(gaps []Gap) []BlindSpot {
	hidden := f.HiddenBy(gaps)
	// Without exact places, a kind or a namespace that is hidden whole still proves a loss.
	kindSeen, namespaceSeen := map[schema.GroupKind]bool{}, map[string]bool{}
	for at := range f.places {
		if _, isHidden := hidden.places[at]; !isHidden && at.namespace != ClusterScope {
			kindSeen[at.kind], namespaceSeen[at.namespace] = true, true
		}
	}
	var spots []BlindSpot
	for _, g := range gaps {
		sure, matters := hidden.places[place{g.Kind, g.Namespace}]
		switch {
		case g.Namespace == "" && hidden.Kinds[g.Kind]:
			spots = append(spots, BlindSpot{g, true})
		case matters:
			spots = append(spots, BlindSpot{g, sure || !kindSeen[g.Kind] || !namespaceSeen[g.Namespace]})
		}
	}
	return spots
}

// String names the place, and why it could not be listed.
func (g Gap) String() string {
	text := "cannot list " + g.Kind.String()
	if g.Namespace != "" {
		text += " in namespace " + g.Namespace
	}
	if apierrors.IsForbidden(g.Err) {
		return text + " (forbidden)"
	}
	return fmt.Sprintf("%s (%v)", text, g.Err)
}
