package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/engine/internal/kube"
	"davit.dev/davit/engine/internal/planfile"
	"davit.dev/davit/engine/internal/record"
	"davit.dev/davit/engine/internal/revision"
	"davit.dev/davit/pipeline"
)

// StalePlanError means that a stored plan no longer holds, and nothing of it was applied.
type StalePlanError struct {
	// Moved says, for the app or for each object, what has happened since the plan was made.
	Moved []string
}

func (e *StalePlanError) Error() string {
	return "the plan is stale, and nothing was applied:\n- " + strings.Join(e.Moved, "\n- ") + "\nPlan again, and review the new plan"
}

// SavePlan returns the plan of a deploy as the text of a file, which holds real
// Secret values. A plan that [Plan.Err] refuses cannot be saved.
func (c *Client) SavePlan(ctx context.Context, p *Plan) ([]byte, error) {
	if p == nil || p.client != c || p.deploy == nil || p.deploy.restores != nil {
		return nil, errors.New("only a deploy that this client planned can be saved")
	}
	if err := p.Err(); err != nil {
		return nil, err
	}
	cluster, err := c.identify(ctx)
	if err != nil {
		return nil, err
	}
	d := p.deploy
	file := planfile.File{
		Time: p.env.Now.UTC(), Cluster: cluster, App: p.App, LastChange: changeID(p.record),
		Rules: d.Rules, Settings: d.Settings, Plugins: storedPlugins(d.Plugins), Manifests: p.rendered,
		Request: planfile.Request{
			Namespace: d.Namespace, PreviousApp: d.PreviousApp, Suffixed: d.Suffixed,
			IgnoreFailingAPIs: d.IgnoreFailingAPIs, OnlyKnownNamespaces: d.OnlyKnownNamespaces,
			Labels: d.Labels, Partial: p.partial, AllKinds: d.AllKinds, SkipLookup: d.SkipLookup,
			TakeOver: d.TakeOver, TakeOverApps: d.TakeOverApps, DeleteContents: d.DeleteContents, RevisionAllSecrets: d.RevisionAllSecrets,
		},
	}
	if p.record != nil {
		file.RecordUID = p.record.UID
	}
	file.SetPlan(p.Plan)
	return file.Encode()
}

func (c *Client) identify(ctx context.Context) (planfile.Cluster, error) {
	system, err := c.kube.Get(ctx, namespaces, "", "kube-system")
	if err != nil && !apierrors.IsForbidden(err) {
		return planfile.Cluster{}, fmt.Errorf("identify the cluster: %w", err)
	}
	return planfile.Cluster{Server: c.Server(), UID: kube.Meta(system, "uid")}, nil
}

// StoredPlan asks for a plan that was saved.
type StoredPlan struct {
	// Data is what [Client.SavePlan] returned.
	Data     []byte
	Pipeline Rebuild
	// NoWait and AwaitLock are as in [Selection].
	NoWait    bool
	AwaitLock time.Duration
}

// LoadPlan returns the plan that [Client.SavePlan] stored, and writes nothing. It
// fails with a [*StalePlanError] if the app or its objects have moved since, and
// [Client.Apply] checks that again under the lock. Of the pipeline only the Ready
// stages run, and Rebase and Diff where an object must be planned again; the
// apply stops if that goes beyond the stored plan.
func (c *Client) LoadPlan(ctx context.Context, stored StoredPlan) (*Plan, error) {
	if stored.Pipeline == nil {
		return nil, errors.New("a stored plan needs a Pipeline")
	}
	file, err := planfile.Decode(stored.Data)
	if err != nil {
		return nil, err
	}
	request, planned := file.Request, map[pipeline.ID]bool{}
	for _, change := range file.Changes {
		planned[change.ID] = true
		for _, obj := range []*pipeline.Object{change.Manifest, change.Live} {
			if obj != nil {
				c.kube.LearnSecret(obj.Tree())
				planned[revision.ManifestID(obj)] = true
			}
		}
	}
	d := Deploy{
		Target: Target{
			App: file.App.Name, RecordNamespace: file.App.Namespace, Namespace: request.Namespace, PreviousApp: request.PreviousApp,
			Suffixed: request.Suffixed, IgnoreFailingAPIs: request.IgnoreFailingAPIs, OnlyKnownNamespaces: request.OnlyKnownNamespaces,
		},
		Selection: Selection{
			Filter:         func(obj *pipeline.Object) bool { return planned[obj.ID()] },
			DeleteContents: request.DeleteContents, NoWait: stored.NoWait, AwaitLock: stored.AwaitLock,
		},
		Objects: file.Manifests, Rendered: true, AllowEmpty: true, Version: file.App.Version, Labels: request.Labels,
		Rules: file.Rules, Settings: file.Settings, Plugins: pluginsOf(file.Plugins), RevisionAllSecrets: request.RevisionAllSecrets,
		AllKinds: request.AllKinds, SkipLookup: request.SkipLookup,
		TakeOver: true, // An object that another app has taken since is stale, which says more.
		appID:    file.App.LabelValue,
	}
	app, err := c.locate(ctx, d.Target)
	if err != nil {
		return nil, err
	}
	if err := c.checkCluster(ctx, file, app); err != nil {
		return nil, err
	}
	if d.Pipeline, err = stored.Pipeline(&App{App: file.App, located: app}, Setup{Rules: d.Rules, Settings: d.Settings, Plugins: d.Plugins}); err != nil {
		return nil, err
	}
	return c.resumePlan(ctx, file, d, nil)
}

// checkCluster goes by UIDs where the user may see any, since one cluster has many addresses and one address many clusters.
func (c *Client) checkCluster(ctx context.Context, file *planfile.File, app *located) error {
	here, err := c.identify(ctx)
	if err != nil {
		return err
	}
	same := here.Server == file.Cluster.Server || app.Record != nil && app.Record.UID == file.RecordUID
	if here.UID != "" && file.Cluster.UID != "" {
		same = here.UID == file.Cluster.UID
	}
	if !same {
		return fmt.Errorf("the plan was made for another cluster, at %s, than this one, at %s: check the kubeconfig and its context", file.Cluster.Server, here.Server)
	}
	return nil
}

// resumePlan makes a plan of a file's changes and the cluster as it is now.
func (c *Client) resumePlan(ctx context.Context, file *planfile.File, request Deploy, held *record.Record) (*Plan, error) {
	d := request
	p, err := c.startDeploy(ctx, &d, held)
	if err != nil {
		return nil, err
	}
	if moved := p.movedSince(file); moved != "" {
		return nil, &StalePlanError{[]string{moved}}
	}
	p.partial, p.reviewed, p.env.Now = file.Request.Partial, true, file.Time
	p.again = func(ctx context.Context, held *record.Record) (*Plan, error) {
		return c.resumePlan(ctx, file, request, held)
	}
	for _, step := range []func(context.Context) error{p.render, p.prepareEntry, p.readLive} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	d.TakeOver, d.TakeOverApps = file.Request.TakeOver, file.Request.TakeOverApps

	// Planning an object again needs all the manifests, which only Compare gives a plan.
	prepare := pipeline.Pipeline{Prepare: p.stages.Prepare, Diff: p.stages.Diff}
	none := func(*pipeline.Object) bool { return false }
	if p.Plan, err = prepare.Compare(ctx, p.quietEnv(), pipeline.Input{Objects: p.rendered, Selected: none}); err != nil {
		return nil, err
	}
	if p.Changes, err = p.refreshChanges(ctx, file); err != nil {
		return nil, err
	}
	p.Graph = file.Graph(p.Changes)
	p.narrow(d.Selection)
	p.completeEntry()
	if err := p.guardDeletions(ctx); err != nil {
		return nil, err
	}
	p.Findings = p.findings.sorted()
	return p, nil
}

// quietEnv drops findings that the review has seen already.
func (p *Plan) quietEnv() *pipeline.Env {
	env := *p.env
	env.OnFinding = nil
	return &env
}

// movedSince says what has happened to the app's record since a plan was stored, if anything.
func (p *Plan) movedSince(file *planfile.File) string {
	r := p.record
	switch {
	case r == nil:
		return ""
	case file.RecordUID != "" && !r.Stored():
		return p.app.String() + " has been deleted or renamed"
	case r.Spec.LabelValue != file.App.LabelValue && file.RecordUID != "":
		return p.app.String() + " has been deleted and created again"
	case r.Spec.LabelValue == file.App.LabelValue && changeID(r) == file.LastChange:
		return ""
	}
	last := newApp(p.app).LastChange
	if last.StartedAt.IsZero() {
		return p.app.String() + " has been created"
	}
	return fmt.Sprintf("%s has been changed by %s, at %s", p.app, cmp.Or(last.By, "kapp"), last.StartedAt.UTC().Format(time.RFC3339))
}

// refreshChanges returns the stored changes as they apply to the live objects.
func (p *Plan) refreshChanges(ctx context.Context, file *planfile.File) ([]*pipeline.Change, error) {
	changes := make([]*pipeline.Change, len(file.Changes))
	var stale []string
	for i := range file.Changes {
		reviewed := file.Changes[i].Change
		live, err := p.liveOf(ctx, &reviewed)
		if err != nil {
			return nil, err
		}
		var moved string
		if changes[i], moved = planfile.Refresh(&reviewed, live); moved == "" {
			continue
		}
		if reviewed.Op == pipeline.Noop && (reviewed.Manifest == nil || p.staysUnchanged(ctx, reviewed.Manifest, live)) {
			reviewed.Live = cmp.Or(live, reviewed.Live)
			changes[i] = &reviewed
			continue
		}
		stale = append(stale, reviewed.ID.String()+": "+moved)
	}
	if len(stale) > 0 {
		slices.Sort(stale)
		return nil, cmp.Or[error](context.Cause(ctx), &StalePlanError{stale})
	}
	return changes, nil
}

// liveOf returns a change's object as it is now, in the API version that was reviewed.
func (p *Plan) liveOf(ctx context.Context, change *pipeline.Change) (*pipeline.Object, error) {
	live, was := p.env.Live[change.ID], change.Live
	switch {
	case was != nil && (live == nil || live.APIVersion() != was.APIVersion()):
		return p.view.Get(ctx, was.APIVersion(), change.ID)
	case was == nil && change.Strategy != "" && !p.app.selects(cmp.Or(live, change.Desired)):
		return nil, nil // The review has accepted that someone else may create it first.
	}
	return live, nil
}

// staysUnchanged reports whether an object that someone has written to since the review still needs no change.
func (p *Plan) staysUnchanged(ctx context.Context, manifest, live *pipeline.Object) bool {
	env := p.quietEnv()
	env.Live = map[pipeline.ID]*pipeline.Object{manifest.ID(): live}
	now, err := pipeline.Pipeline{Rebase: p.stages.Rebase, Diff: p.stages.Diff}.Compare(ctx, env, pipeline.Input{Objects: []*pipeline.Object{manifest}})
	return err == nil && now.Changes[0].Op == pipeline.Noop
}

// confirmReviewed checks a stored plan once more, now that nobody else can deploy.
func (s *session) confirmReviewed(ctx context.Context, p *Plan) error {
	if !p.reviewed {
		return nil
	}
	var held *record.Record
	if s.lock != nil {
		held = s.lock.Record()
	}
	now, err := p.again(ctx, held)
	if err != nil {
		return err
	}
	p.Plan, p.found = now.Plan, now.found
	return now.Err()
}

// approveReplan keeps the apply of a stored plan within what was reviewed.
func (r *run) approveReplan(approved, next *pipeline.Change) error {
	if !r.plan.reviewed {
		return nil
	}
	if how := planfile.Beyond(approved, next); how != "" {
		return errors.New("this goes beyond the plan: " + how + "; plan again, and review the new plan")
	}
	return nil
}
