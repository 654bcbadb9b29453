package engine

import (
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/engine/internal/record"
	"davit.dev/davit/pipeline"
)

// clusterScope stands for no namespace in kapp's lists of namespaces.
const clusterScope = "(cluster)"

// place is a kind in a namespace, or in clusterScope.
type place struct {
	kind      schema.GroupKind
	namespace string
}

func placeOf(id pipeline.ID) place {
	if id.Namespace == "" {
		return place{kindOf(id), clusterScope}
	}
	return place{kindOf(id), id.Namespace}
}

// footprint is where an app may have objects: what its record must say for none to be lost.
type footprint struct {
	// places is true where the app has or had objects, and false where it may have: kapp's record does not pair kinds with namespaces.
	places     map[place]bool
	kinds      map[schema.GroupKind]bool
	versions   map[schema.GroupVersion]bool
	namespaces map[string]bool
}

func newFootprint() footprint {
	return footprint{map[place]bool{}, map[schema.GroupKind]bool{}, map[schema.GroupVersion]bool{}, map[string]bool{}}
}

// recordedFootprint reads a record, which may be nil.
func recordedFootprint(r *record.Record) footprint {
	f := newFootprint()
	if r == nil {
		return f
	}
	for _, gv := range r.Spec.UsedGVs {
		f.versions[gv] = true
	}
	for _, namespace := range r.Spec.LastChange.Namespaces {
		f.namespaces[namespace] = true
	}
	note, current := r.Deploy()
	for _, kind := range r.Spec.UsedGKs {
		f.kinds[kind] = true
		if namespaces, exact := note.Places[kind.String()]; current && exact {
			for _, namespace := range namespaces {
				f.places[place{kind, namespace}] = true
			}
			continue
		}
		for namespace := range f.namespaces {
			f.places[place{kind, namespace}] = false
		}
	}
	return f
}

// add covers an object. One that is only awaited goes into kapp's lists, but needs no searching for.
func (f footprint) add(obj *pipeline.Object) {
	at := placeOf(obj.ID())
	f.kinds[at.kind], f.versions[gvkOf(obj).GroupVersion()], f.namespaces[at.namespace] = true, true, true
	if !obj.HasAnnotation(existsAnnotation) {
		f.places[at] = true
	}
}

func (f footprint) addAll(other footprint) {
	maps.Copy(f.kinds, other.kinds)
	maps.Copy(f.versions, other.versions)
	maps.Copy(f.namespaces, other.namespaces)
	for at, sure := range other.places {
		f.places[at] = f.places[at] || sure
	}
}

// forgetAwaited drops the guesses about kinds that the manifests only wait for, which their user need not be allowed to list.
func (f footprint) forgetAwaited(wanted footprint) {
	deployed := map[schema.GroupKind]bool{}
	for at := range wanted.places {
		deployed[at.kind] = true
	}
	maps.DeleteFunc(f.places, func(at place, sure bool) bool { return !sure && wanted.kinds[at.kind] && !deployed[at.kind] })
}

// hiddenBy returns the part of f that a search with these gaps did not see.
func (f footprint) hiddenBy(gaps []gap) footprint {
	hidden, missed := newFootprint(), map[place]bool{}
	for _, g := range gaps {
		if f.kinds[g.kind] {
			missed[place{g.kind, g.namespace}] = true
		}
	}
	for at, sure := range f.places {
		if missed[at] || missed[place{at.kind, ""}] {
			hidden.places[at], hidden.kinds[at.kind], hidden.namespaces[at.namespace] = sure, true, true
		}
	}
	for at := range missed {
		// kapp erases the namespaces in a failed delete, which leaves a kind and nowhere to look.
		hidden.kinds[at.kind] = hidden.kinds[at.kind] || len(f.namespaces) == 0
	}
	maps.DeleteFunc(hidden.kinds, func(_ schema.GroupKind, is bool) bool { return !is })
	for kind := range hidden.kinds {
		for gv := range f.versions {
			if gv.Group == kind.Group {
				hidden.versions[gv] = true
			}
		}
	}
	return hidden
}

func (f footprint) namespaceList() []string { return slices.Sorted(maps.Keys(f.namespaces)) }

// store writes the footprint into a record and the note that goes with it.
func (f footprint) store(r *record.Record, note *record.Deploy) {
	r.Spec.SetUsed(slices.Collect(maps.Keys(f.kinds)), slices.Collect(maps.Keys(f.versions)))
	r.Spec.LastChange.Namespaces = f.namespaceList()
	note.Places = map[string][]string{}
	for kind := range f.kinds {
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

// blindSpot is a gap that may hide objects of the app.
type blindSpot struct {
	gap
	// certain is set if the app is known to have had objects there.
	certain bool
}

// blindSpots picks the gaps that matter to an app with this footprint.
func (f footprint) blindSpots(gaps []gap) []blindSpot {
	hidden := f.hiddenBy(gaps)
	// Without exact places, a kind or a namespace that is hidden whole still proves a loss.
	kindSeen, namespaceSeen := map[schema.GroupKind]bool{}, map[string]bool{}
	for at := range f.places {
		if _, isHidden := hidden.places[at]; !isHidden && at.namespace != clusterScope {
			kindSeen[at.kind], namespaceSeen[at.namespace] = true, true
		}
	}
	var spots []blindSpot
	for _, g := range gaps {
		sure, matters := hidden.places[place{g.kind, g.namespace}]
		switch {
		case g.namespace == "" && hidden.kinds[g.kind]:
			spots = append(spots, blindSpot{g, true})
		case matters:
			spots = append(spots, blindSpot{g, sure || !kindSeen[g.kind] || !namespaceSeen[g.namespace]})
		}
	}
	return spots
}

// String names the place, and why it could not be listed.
func (g gap) String() string {
	text := "cannot list " + g.kind.String()
	if g.namespace != "" {
		text += " in namespace " + g.namespace
	}
	if apierrors.IsForbidden(g.err) {
		return text + " (forbidden)"
	}
	return fmt.Sprintf("%s (%v)", text, g.err)
}
