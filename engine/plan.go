package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"davit.dev/davit/engine/internal/record"
	"davit.dev/davit/pipeline"
)

// Selection holds the choices that a deploy and a delete share.
type Selection struct {
	// Filter, if set, tells which manifests and live objects to consider. The others are neither applied nor deleted.
	Filter func(*pipeline.Object) bool
	// ChangeFilter, if set, tells which pending changes stay in the plan.
	ChangeFilter func(*pipeline.Change) bool
	// NoWait awaits nothing. Requests still go out in order.
	NoWait bool
	// DeleteTransient also deletes objects that only inherited the app's label, such as Pods.
	DeleteTransient bool
	// WaitTransient waits for those of them that will go with the objects deleted.
	WaitTransient bool
	// DeleteContents lets a Namespace or CRD be deleted although it holds objects that
	// the app does not own, or still wants.
	DeleteContents bool
	// AwaitLock is how long to wait, before planning, for a run that holds the
	// app's lock. Zero plans at once, and leaves the waiting to [Client.Apply].
	AwaitLock time.Duration
}

// Plan is what a deploy or a delete will do. Only the client that made it can apply it.
type Plan struct {
	*pipeline.Plan
	App pipeline.App
	// Findings are the warnings and errors of planning. Errors make [Client.Apply] refuse the plan.
	Findings []pipeline.Finding
	// Left lists the objects with the app's label that a delete will not remove.
	Left []Leftover

	client *Client
	app    *located
	record *record.Record // app.Record: nil for a label app, and not yet stored for a new one
	view   *view
	stages pipeline.Pipeline
	env    *pipeline.Env
	found  *snapshot
	// partial is set if the plan leaves out some of the app on purpose.
	partial bool
	// reviewed is set for a stored plan, which the apply must not go beyond.
	reviewed       bool
	deleteContents bool
	// again plans the same request afresh. held is the app's record if its lock is ours.
	again func(ctx context.Context, held *record.Record) (*Plan, error)

	deploy   *Deploy            // nil for a delete
	rendered []*pipeline.Object // the manifests after Transform, in their final namespaces
	entry    entry              // what a deploy puts on the record

	findings findingSet
}

// Leftover is an object that stays.
type Leftover struct {
	Object *pipeline.Object
	Reason string
}

func (c *Client) newPlan(app *located, v *view, stages pipeline.Pipeline) *Plan {
	p := &Plan{App: app.identity(), client: c, app: app, record: app.Record, view: v, stages: stages}
	p.env = &pipeline.Env{App: p.App, Cluster: v, Now: time.Now(), OnFinding: func(f pipeline.Finding) { p.findings.add(f) }}
	return p
}

func (p *Plan) report(severity pipeline.Severity, message string) {
	p.env.Report(pipeline.Finding{Severity: severity, Message: message})
}

// narrow applies the selection to the changes.
func (p *Plan) narrow(selection Selection) {
	if selection.NoWait {
		for _, change := range p.Changes {
			change.Wait = pipeline.WaitNone
		}
	}
	if selection.ChangeFilter != nil {
		all := len(p.Changes)
		p.Changes = slices.DeleteFunc(p.Changes, func(c *pipeline.Change) bool { return c.Pending() && !selection.ChangeFilter(c) })
		p.partial = p.partial || len(p.Changes) < all
	}
}

// review has the final changes checked and ordered.
func (p *Plan) review(ctx context.Context) error {
	if err := p.stages.Review(ctx, p.env, p.Plan); err != nil {
		return err
	}
	if err := p.guardDeletions(ctx); err != nil {
		return err
	}
	p.checkSizes()
	p.Findings = p.findings.sorted()
	return nil
}

// Pending returns the changes that have something to apply or to wait for.
func (p *Plan) Pending() []*pipeline.Change {
	var pending []*pipeline.Change
	for _, change := range p.Changes {
		if change.Pending() {
			pending = append(pending, change)
		}
	}
	return pending
}

// Partial reports whether the plan leaves out some of the app on purpose. After
// such a delete the app is still there.
func (p *Plan) Partial() bool { return p.partial }

// Err returns a [*RefusedError] if the plan's findings keep it from being applied.
func (p *Plan) Err() error {
	var blocking []pipeline.Finding
	for _, finding := range p.Findings {
		if p.blocks(finding) {
			blocking = append(blocking, finding)
		}
	}
	if len(blocking) == 0 {
		return nil
	}
	return &RefusedError{blocking}
}

func (p *Plan) blocks(finding pipeline.Finding) bool {
	return finding.Severity == pipeline.Error || (p.deploy != nil && p.deploy.Strict)
}

// RecordSpec returns the JSON in the app's record as the plan found it, or as a
// new app's starts out. It is nil for a label app.
func (p *Plan) RecordSpec() []byte {
	if p.record == nil {
		return nil
	}
	return p.record.Spec.JSON()
}

// sends reports whether a change writes to its object.
func sends(change *pipeline.Change) bool {
	return change.Op != pipeline.Noop && change.Op != pipeline.Exists && change.Strategy != pipeline.Skip
}

// writes reports whether applying the plan writes anything, if only to the record.
func (p *Plan) writes() bool {
	return p.deploy == nil || p.isChange() || p.entry.editsRecord
}

// isChange reports whether a deploy belongs in the app's history.
func (p *Plan) isChange() bool { return p.entry.isNews || slices.ContainsFunc(p.Changes, sends) }

// Summary counts a plan's pending changes, by operation and by what is awaited.
type Summary struct {
	Op   map[pipeline.Op]int
	Wait map[pipeline.Wait]int
}

// Summary counts the pending changes.
func (p *Plan) Summary() Summary {
	s := Summary{map[pipeline.Op]int{}, map[pipeline.Wait]int{}}
	for _, change := range p.Pending() {
		s.Op[change.Op]++
		s.Wait[change.Wait]++
	}
	return s
}

// Ops returns text such as "1 create, 0 delete, 0 update, 0 noop, 0 exists".
func (s Summary) Ops() string {
	return counts(s.Op, pipeline.Create, pipeline.Delete, pipeline.Update, pipeline.Noop, pipeline.Exists)
}

// Waits returns text such as "1 reconcile, 0 delete, 0 noop".
func (s Summary) Waits() string {
	return counts(s.Wait, pipeline.WaitReconcile, pipeline.WaitDelete, pipeline.WaitNone)
}

func counts[K ~string](count map[K]int, order ...K) string {
	parts := make([]string, len(order))
	for i, key := range order {
		parts[i] = fmt.Sprintf("%d %s", count[key], key)
	}
	return strings.Join(parts, ", ")
}

// findingSet collects findings, each once.
type findingSet struct {
	mu   sync.Mutex
	seen map[string]bool
	all  []pipeline.Finding
}

// add reports whether the finding is new.
func (s *findingSet) add(finding pipeline.Finding) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := string(finding.Severity) + finding.Error()
	if s.seen[key] {
		return false
	}
	if s.seen == nil {
		s.seen = map[string]bool{}
	}
	s.seen[key], s.all = true, append(s.all, finding)
	return true
}

// sorted gives a stable order to what stages reported side by side.
func (s *findingSet) sorted() []pipeline.Finding {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedStableFunc(slices.Values(s.all), func(a, b pipeline.Finding) int {
		return cmp.Or(strings.Compare(a.At.File, b.At.File), a.At.Line-b.At.Line, a.ID.Compare(b.ID))
	})
}
