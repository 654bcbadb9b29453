// Package planfile is the stored form of a reviewed plan, and the rules for
// whether that plan still holds.
package planfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"davit.dev/davit/engine/internal/state/revision"
	"davit.dev/davit/internal/settings"
	"davit.dev/davit/pipeline"
)

const (
	// Format is the stored form that this release writes, and the newest that it reads.
	Format = 3
	kind   = "PlanFile"
)

// File is a plan file. It holds real Secret values.
type File struct {
	Kind    string  `json:"kind"`
	Format  int     `json:"format"`
	Cluster Cluster `json:"cluster"`
	// Apps are in an order that their needs allow.
	Apps []*App `json:"apps"`
}

// App is the plan of one app.
type App struct {
	Time time.Time    `json:"time"`
	App  pipeline.App `json:"app"`
	// Needs has the places of the earlier apps that are applied before this one.
	Needs []int `json:"needs,omitempty"`
	// Removes is set if the plan deletes the app.
	Removes bool `json:"removes,omitempty"`
	// RecordUID and LastChange are the app as it was planned against. Both are empty for a new one.
	RecordUID  string  `json:"recordUID,omitempty"`
	LastChange string  `json:"lastChange,omitempty"`
	Request    Request `json:"request"`

	Rules       []*pipeline.Object    `json:"rules,omitempty"`
	Settings    settings.Settings     `json:"settings,omitzero"`
	Plugins     []revision.Plugin     `json:"plugins,omitempty"`
	State       pipeline.SourceState  `json:"state,omitzero"`
	Predecessor *pipeline.Predecessor `json:"predecessor,omitempty"`
	Notices     []string              `json:"notices,omitempty"`
	Manifests   []*pipeline.Object    `json:"manifests"`
	Changes     []Change              `json:"changes"`
	Order       []Step                `json:"order"`
	// Left has the objects that stay although they have the app's label.
	Left []Leftover `json:"left,omitempty"`

	// LacksClosingRows is set before format 3, which had no rows for the hooks of a failure, nor for Helm's records.
	LacksClosingRows bool `json:"-"`
}

// Cluster identifies a cluster.
type Cluster struct {
	Server string `json:"server"`
	// UID is that of the Namespace kube-system, if the user may read it.
	UID string `json:"uid,omitempty"`
}

// Request holds the options of the deploy that still matter once it is planned.
type Request struct {
	Namespace           string            `json:"namespace"`
	PreviousApp         string            `json:"previousApp,omitempty"`
	Suffixed            bool              `json:"suffixed,omitempty"`
	IgnoreFailingAPIs   bool              `json:"ignoreFailingAPIs,omitempty"`
	OnlyKnownNamespaces bool              `json:"onlyKnownNamespaces,omitempty"`
	Labels              map[string]string `json:"labels,omitempty"`
	Partial             bool              `json:"partial,omitempty"`
	AllKinds            bool              `json:"allKinds,omitempty"`
	SkipLookup          bool              `json:"skipLookup,omitempty"`
	TakeOver            bool              `json:"takeOver,omitempty"`
	TakeOverApps        []string          `json:"takeOverApps,omitempty"`
	DeleteContents      bool              `json:"deleteContents,omitempty"`
	RevisionAllSecrets  bool              `json:"revisionAllSecrets,omitempty"`
	CreateNamespace     bool              `json:"createNamespace,omitempty"`
	IgnoreWarnings      []string          `json:"ignoreWarnings,omitempty"`
	MovedHooks          string            `json:"movedHooks,omitempty"`
}

// Leftover is an object that stays, and why.
type Leftover struct {
	ID     pipeline.ID `json:"id"`
	Reason string      `json:"reason"`
}

// Change is a change, with the place where its manifest was read.
type Change struct {
	pipeline.Change
	Source string `json:"source,omitempty"`
}

// Step is a step of the order: a change, by its index, or a group.
type Step struct {
	Change *int         `json:"change,omitempty"`
	Group  string       `json:"group,omitempty"`
	After  []Dependency `json:"after,omitempty"`
}

// Dependency names an earlier step by its index.
type Dependency struct {
	Step    int             `json:"step"`
	Why     string          `json:"why,omitempty"`
	Origin  pipeline.Origin `json:"origin,omitzero"`
	Written bool            `json:"written,omitempty"`
}

// SetPlan stores a plan's changes and their order.
func (f *App) SetPlan(plan *pipeline.Plan) {
	places := make(map[*pipeline.Change]*int, len(plan.Changes))
	f.Changes, f.Order = []Change{}, []Step{}
	for i, change := range plan.Changes {
		stored := Change{Change: *change}
		if change.Live != nil {
			stored.Live = change.Live.Without(pipeline.Path{"metadata", "managedFields"})
		}
		if change.Manifest != nil {
			stored.Source = change.Manifest.Source().String()
		}
		f.Changes, places[change] = append(f.Changes, stored), &i
	}
	for _, step := range plan.Graph {
		stored := Step{Change: places[step.Change], Group: step.Group}
		for _, dependency := range step.After {
			stored.After = append(stored.After, Dependency(dependency))
		}
		f.Order = append(f.Order, stored)
	}
}

// Graph returns the stored order over changes, which stand for the file's own.
func (f *App) Graph(changes []*pipeline.Change) pipeline.Graph {
	graph := make(pipeline.Graph, len(f.Order))
	for i, step := range f.Order {
		graph[i].Group = step.Group
		if step.Change != nil {
			graph[i].Change = changes[*step.Change]
		}
		for _, dependency := range step.After {
			graph[i].After = append(graph[i].After, pipeline.Dependency(dependency))
		}
	}
	return graph
}

// Encode returns the file's text.
func (f *File) Encode() ([]byte, error) {
	f.Kind = kind
	f.Format = Format
	data, err := json.Marshal(f)
	return append(data, '\n'), err
}

// Decode reads a file, and checks all that applying it relies on. Its errors quote none of the text.
func Decode(data []byte) (*File, error) {
	var head struct {
		Kind   string `json:"kind"`
		Format int    `json:"format"`
	}
	if json.Unmarshal(data, &head) != nil || head.Kind != kind || head.Format < 1 {
		return nil, errors.New("this is no plan file, or not a whole one: make one with plan --out")
	}
	if head.Format > Format {
		return nil, fmt.Errorf("the plan file has format %d, and this davit reads formats up to %d: upgrade davit, or plan again with this one", head.Format, Format)
	}
	var f File
	err := json.Unmarshal(data, &f)
	if err == nil && head.Format < 3 {
		f.Apps, err = migrate(data, head.Format)
	}
	if err != nil || len(f.Apps) == 0 {
		return nil, errDamaged
	}
	for i, app := range f.Apps {
		if app == nil || !app.consistent() || slices.ContainsFunc(app.Needs, func(need int) bool { return need < 0 || need >= i }) {
			return nil, errDamaged
		}
		app.restoreSources()
	}
	return &f, nil
}

var errDamaged = errors.New("the plan file is damaged: plan again")

func (f *App) restoreSources() {
	for i := range f.Changes {
		change := &f.Changes[i]
		for _, obj := range []**pipeline.Object{&change.Manifest, &change.Desired} {
			if *obj != nil {
				*obj = pipeline.NewObject((*obj).Tree(), pipeline.Source{File: change.Source})
			}
		}
	}
}

func (f *App) consistent() bool {
	objects := slices.Concat(f.Manifests, f.Rules)
	if old := f.Predecessor; old != nil {
		objects = slices.Concat(objects, old.Manifests, old.Failed)
	}
	if f.App.Name == "" || f.App.LabelKey == "" || slices.Contains(objects, nil) {
		return false
	}
	ordered := map[int]bool{}
	for i, step := range f.Order {
		if slices.ContainsFunc(step.After, func(d Dependency) bool { return d.Step < 0 || d.Step >= i }) {
			return false
		}
		if at := step.Change; at != nil {
			if *at < 0 || *at >= len(f.Changes) || ordered[*at] {
				return false
			}
			ordered[*at] = true
		}
	}
	for i := range f.Changes {
		if change := &f.Changes[i].Change; !complete(change) || change.Pending() != ordered[i] {
			return false
		}
	}
	return true
}

// complete reports whether a change has the objects that its operation needs, and no other's.
func complete(c *pipeline.Change) bool {
	for _, obj := range []*pipeline.Object{c.Manifest, c.Desired, c.Replacement, c.Live} {
		if obj != nil && obj.ID() != c.ID {
			return false
		}
	}
	wanted := c.Manifest != nil && c.Desired != nil
	switch c.Op {
	case pipeline.Create:
		return wanted && c.After != nil
	case pipeline.Update:
		return wanted && c.Live != nil && c.Before != nil && c.After != nil
	case pipeline.Delete:
		return c.Live != nil
	case pipeline.Exists:
		return wanted
	case pipeline.Noop:
		return wanted || c.Live != nil
	}
	return false
}
