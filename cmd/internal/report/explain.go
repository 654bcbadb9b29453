package report

import (
	"cmp"
	"slices"

	"davit.dev/davit/pipeline"
)

// Question is what explain is asked.
type Question struct {
	Plan   Plan
	Change *pipeline.Change
	// Path narrows the answer to one field and what is in it. [Question.Resolve] sets it.
	Path pipeline.Path
	// Stored is what the server would store for a create, if it could be asked.
	Stored *pipeline.Object
	// Judge is the stage or rule that decides when a new object is ready, if known.
	Judge pipeline.Origin
}

// Explanation is the answer, and the document of kind Explanation.
type Explanation struct {
	Envelope
	App       pipeline.App       `json:"app"`
	Change    ChangeEntry        `json:"change"`
	Readiness pipeline.Readiness `json:"readiness,omitzero"`
	WaitsFor  []WaitEntry        `json:"waitsFor"`
	HoldsBack []WaitEntry        `json:"holdsBack"`
	Path      string             `json:"path,omitempty"`
	Fields    []FieldOrigin      `json:"fields"`
	Findings  []FindingEntry     `json:"findings"`

	change *pipeline.Change
	path   pipeline.Path
	shown  *pipeline.Object // masked
}

// WaitEntry is another change that a rule puts before or after the one explained.
type WaitEntry struct {
	Object ObjectRef       `json:"object"`
	Op     pipeline.Op     `json:"op"`
	Rule   string          `json:"rule"`
	Origin pipeline.Origin `json:"origin"`

	change *pipeline.Change
}

// Explain says where each field of an object comes from, why the object changes
// or does not, and what it waits for.
func (v View) Explain(q Question) *Explanation {
	change := q.Change
	shown := q.outcome()
	e := &Explanation{
		Envelope: NewEnvelope("Explanation"), App: q.Plan.App, Path: q.Path.String(), Readiness: change.Readiness,
		change: change, path: q.Path, shown: v.mask(shown, change),
	}
	e.Change = v.changeEntry(change)
	e.Change.Content = nil
	e.Readiness.Message = v.Secrets.Scrub(e.Readiness.Message)
	if change.Live == nil {
		e.Readiness.By = q.Judge
	}
	e.Fields = v.fieldOrigins(q, shown, e.shown)
	e.WaitsFor, e.HoldsBack = v.neighbours(q.Plan.Graph, change)
	e.Findings = v.findingEntries(slices.DeleteFunc(slices.Clone(q.Plan.Findings), func(finding pipeline.Finding) bool {
		return finding.ID != change.ID && finding.ID != (pipeline.ID{}) && (change.Manifest == nil || !isSameManifest(finding.ID, change.ID))
	}))
	return e
}

// isSameManifest recognises an object under the name it had in its file, before it
// got a namespace or a version.
func isSameManifest(written, final pipeline.ID) bool {
	return written.Is(final.Group, final.Kind) && written.Name == withoutVersion(final.Name) &&
		(written.Namespace == "" || written.Namespace == final.Namespace)
}

// outcome returns the object as the plan leaves it, or as it finds one that it deletes.
func (q Question) outcome() *pipeline.Object {
	change := q.Change
	switch {
	case change.Op == pipeline.Create && q.Stored != nil:
		return withoutBookkeeping(q.Stored)
	case change.Op == pipeline.Create:
		return withoutBookkeeping(change.Desired)
	case change.After != nil:
		return withoutBookkeeping(change.After)
	case change.Live != nil:
		return withoutBookkeeping(change.Live)
	}
	return withoutBookkeeping(subject(change))
}

// neighbours returns the changes that change waits for, and those that wait for it.
func (v View) neighbours(graph pipeline.Graph, change *pipeline.Change) (first, then []WaitEntry) {
	earlier, later := make([][]pipeline.Dependency, len(graph)), make([][]pipeline.Dependency, len(graph))
	for i, step := range graph {
		earlier[i] = step.After
		for _, link := range step.After {
			later[link.Step] = append(later[link.Step], pipeline.Dependency{Step: i, Why: link.Why, Origin: link.Origin})
		}
	}
	start := slices.IndexFunc(graph, func(step pipeline.Step) bool { return step.Change == change })
	return v.linked(graph, earlier, start), v.linked(graph, later, start)
}

// linked follows links from start, through groups, to changes.
func (v View) linked(graph pipeline.Graph, links [][]pipeline.Dependency, start int) []WaitEntry {
	entries := []WaitEntry{}
	if start < 0 {
		return entries
	}
	seen := map[pipeline.Dependency]bool{}
	var follow func(from pipeline.Dependency)
	follow = func(from pipeline.Dependency) {
		for _, link := range links[from.Step] {
			if link.Why == "" && link.Origin == (pipeline.Origin{}) {
				link.Why, link.Origin = from.Why, from.Origin
			}
			if seen[link] {
				continue
			}
			seen[link] = true
			if other := graph[link.Step].Change; other != nil {
				entries = append(entries, WaitEntry{Ref(subject(other)), other.Op, v.Secrets.Scrub(link.Why), link.Origin, other})
			} else {
				follow(link)
			}
		}
	}
	follow(pipeline.Dependency{Step: start})
	slices.SortStableFunc(entries, func(a, b WaitEntry) int {
		return cmp.Or(a.change.ID.Compare(b.change.ID), cmp.Compare(a.Rule, b.Rule))
	})
	return entries
}
