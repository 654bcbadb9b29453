package plan

import (
	"slices"

	"davit.dev/davit/engine/internal/guard"
	"davit.dev/davit/engine/internal/state"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// offers knows which live objects the apps of a set give up, so that another of them may take those.
// It has, by the label of each, the objects that the app still names.
type offers map[[2]string]map[pipeline.ID]bool

func offersOf(intents []Intent, desired []Desired) offers {
	all := offers{}
	if len(intents) == 1 {
		return all
	}
	for i, intent := range intents {
		label := [2]string{intent.identity().LabelKey, intent.identity().LabelValue}
		switch intent.Operation.Prunes {
		case PruneAll:
			all[label] = nil
		case PruneSurplus:
			deployed := filter(desired[i].Manifests, func(m *pipeline.Object) bool { return !onlyNames(m) })
			all[label] = idsOf(deployed, desired[i].Hooks)
		}
	}
	return all
}

// has reports whether the app that has an object gives it up.
func (o offers) has(live *pipeline.Object) bool {
	for key, value := range live.Map("metadata", "labels") {
		text, _ := value.(string)
		if kept, ok := o[[2]string{key, text}]; ok {
			return !kept[marks.ManifestID(live)]
		}
	}
	return false
}

// claim is an app's manifest for an object.
type claim struct {
	app      *state.App
	manifest *pipeline.Object
	// deploys is false if the manifest only names the object, as with the annotation exists.
	deploys bool
}

// claims has, for each object, the apps of a set that have a manifest for it.
type claims map[pipeline.ID][]claim

func claimsOf(intents []Intent, desired []Desired, compared []Compared) claims {
	all := claims{}
	if len(intents) == 1 {
		return all
	}
	for i, intent := range intents {
		for _, change := range slices.Concat(compared[i].Changes, compared[i].Filtered, compared[i].Held) {
			if change.Manifest != nil && change.Hook == "" {
				all[change.ID] = append(all[change.ID], claim{intent.App, change.Manifest, !onlyNames(change.Manifest)})
			}
		}
		for _, manifest := range desired[i].Manifests {
			if !intent.selects(manifest) {
				all[manifest.ID()] = append(all[manifest.ID()], claim{intent.App, manifest, false})
			}
		}
		if adoptsLeftovers(Basis{Intent: intent, Compared: compared[i]}) {
			for _, hook := range desired[i].Hooks {
				all[hook.ID()] = append(all[hook.ID()], claim{intent.App, hook, true})
			}
		}
	}
	return all
}

// taker returns the other app that deploys an object, or nil.
func (c claims) taker(app *state.App, id pipeline.ID) *state.App {
	for _, claim := range c[id] {
		if claim.app != app && claim.deploys {
			return claim.app
		}
	}
	return nil
}

// handOver takes out the deletes of objects that another app now has a manifest for.
func handOver(b Basis, claimed claims) (kept []*pipeline.Change, left []guard.Leftover) {
	for _, change := range b.Compared.Changes {
		if taker := claimed.taker(b.App, change.ID); change.Op == pipeline.Delete && taker != nil {
			left = append(left, guard.Leftover{Object: change.Live, Reason: "it moves to app '" + taker.App + "'"})
		} else {
			kept = append(kept, change)
		}
	}
	return kept, left
}

// namedBesides returns, for those of an app's live objects that another app has a manifest for, that app's name.
func (c claims) namedBesides(app *state.App, live map[pipeline.ID]*pipeline.Object) map[pipeline.ID]string {
	named := map[pipeline.ID]string{}
	for id := range live {
		for _, claim := range c[id] {
			if claim.app != app {
				named[id] = claim.app.App
			}
		}
	}
	return named
}

// clashes refuses each of an app's objects that an earlier app deploys too.
func (c claims) clashes(intent Intent, changes []*pipeline.Change) (findings []pipeline.Finding) {
	if intent.Request.TakeOver || intent.removes() {
		return nil
	}
	for _, change := range changes {
		if change.Manifest == nil || onlyNames(change.Manifest) {
			continue
		}
		i := slices.IndexFunc(c[change.ID], func(claim claim) bool { return claim.deploys })
		if i < 0 || c[change.ID][i].app == intent.App {
			continue
		}
		first := c[change.ID][i]
		where := ""
		if source := first.manifest.Source(); source.File != "" {
			where = " (" + source.String() + ")"
		}
		findings = append(findings, change.Manifest.Finding(pipeline.Error, nil, "app '"+first.app.App+"' has it too"+where+
			": keep it in one of the two, and annotate it with "+marks.Exists+" in the other"))
	}
	return findings
}

// sharedCRDs returns, for each app, those of its chart's CRDs that the chart of an earlier app has too.
func sharedCRDs(desired []Desired) []map[pipeline.ID]bool {
	shared := make([]map[pipeline.ID]bool, len(desired))
	seen := map[pipeline.ID]bool{}
	for i := range desired {
		shared[i] = map[pipeline.ID]bool{}
		for _, manifest := range desired[i].Manifests {
			if id := manifest.ID(); manifest.HasAnnotation(marks.ChartCRD) && !onlyNames(manifest) {
				if seen[id] {
					shared[i][id] = true
				}
				seen[id] = true
			}
		}
	}
	return shared
}
