package plan

import (
	"fmt"
	"slices"
	"time"

	"davit.dev/davit/engine/internal/cluster"
	"davit.dev/davit/engine/internal/guard"
	"davit.dev/davit/engine/internal/state"
	"davit.dev/davit/engine/internal/state/revision"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/internal/settings"
	"davit.dev/davit/pipeline"
)

// Request holds the user's choices, and what came of their sources. A deploy needs only Target.App, Objects and
// Pipeline. The other operations take their objects from the cluster or from what is stored.
type Request struct {
	state.Target
	Selection

	Objects  []*pipeline.Object
	Pipeline pipeline.Pipeline
	// Rendered says that Objects have been through the Transform stages already.
	Rendered bool

	// Rules are the Config documents behind Pipeline, Plugins the plugins in it, and Settings whatever else it takes
	// to build it again. Revisions and plan files store all three.
	Rules    []*pipeline.Object
	Plugins  []revision.Plugin
	Settings settings.Settings
	// RevisionAllSecrets stores the Secrets of other namespaces than the record's in the revision too.
	RevisionAllSecrets bool
	// Version is the app's version. Without one, it is inferred from the objects' labels.
	Version string
	// Labels go on the app's record. Changing the value of one is an error.
	Labels map[string]string

	// IntoNamespace overrides the namespace of every namespaced manifest.
	IntoNamespace string
	// MapNamespaces renames namespaces after that. If it has entries, an unmapped namespace is an error.
	MapNamespaces map[string]string
	// CreateNamespace creates the record's namespace and that of the manifests, if they are missing.
	CreateNamespace bool

	// Patch deploys Objects as a part of the app, and prunes nothing.
	Patch bool
	// AllowEmpty lets an empty set of manifests prune everything.
	AllowEmpty bool
	// AllKinds searches every kind for the app's objects, not only those in its record.
	AllKinds bool
	// SkipLookup does not look for objects that lack the app's label, and so adopts none.
	SkipLookup bool
	// TakeOver adopts objects even if another app owns them.
	TakeOver bool
	// TakeOverApps allows that for the named apps of the record's namespace alone.
	TakeOverApps []string
	// Strict makes every warning refuse the plan.
	Strict bool

	// Concurrency bounds the lists and dry-runs in flight. Zero selects 64.
	Concurrency int
	// LookupConcurrency bounds the lookups further. Zero selects Concurrency.
	LookupConcurrency int

	// Findings and Notices are those made before planning, as in parsing. They join the plan's.
	Findings []pipeline.Finding
	Notices  []string
	// Unread are the sources whose objects may be missing. With any, a plan that prunes is refused, unless
	// AllowEmpty is set.
	Unread []pipeline.Unread
	// State is what a source leaves with the revision.
	State pipeline.SourceState
	// Predecessor is a Helm release that the deploy takes over, or nil.
	Predecessor *pipeline.Predecessor
}

// Selection holds the choices that all operations share.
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
	// AllowDataLoss names the objects whose data the plan may erase: KIND/NAME, KIND/NAMESPACE/NAME or "all".
	AllowDataLoss []string
	// AwaitLock is how long to wait, before planning, for a run that holds the
	// app's lock. Zero plans at once, and leaves the waiting to the apply.
	AwaitLock time.Duration
	// Refuse names the sorts of change that refuse the plan: "deletes-data", "deletes", "replaces", "restarts"
	// and "adopts".
	Refuse []string
	// MaxDeletes, if set, refuses a plan that deletes more objects.
	MaxDeletes *int
	// IgnoreWarnings are the codes of the warnings that pass, of those that would refuse the plan.
	IgnoreWarnings []string
	// MovedHooks, "run" or "skip", settles the install or delete hooks of an app that moves only in part.
	MovedHooks string
}

// Setup is what it takes to build a stored deploy's pipeline again. Its Transform stages are not run,
// since what is stored has been through them.
type Setup struct {
	Rules    []*pipeline.Object
	Settings settings.Settings
	Plugins  []revision.Plugin
}

func (r Request) validate() error {
	modes := []string{"", settings.HooksRun, settings.HooksEarly, settings.HooksSkip, settings.HooksPlain}
	if !slices.Contains(modes, r.Settings.Hooks) {
		return fmt.Errorf("hooks cannot be %q: choose run, early, skip or plain", r.Settings.Hooks)
	}
	if !slices.Contains([]string{"", MovedHooksRun, MovedHooksSkip}, r.MovedHooks) {
		return fmt.Errorf("moved hooks cannot be %q: choose skip or run", r.MovedHooks)
	}
	return r.limits().Validate()
}

func (r Request) limits() guard.Limits {
	return guard.Limits{
		Refuse: r.Refuse, MaxDeletes: r.MaxDeletes, AllowEmpty: r.AllowEmpty,
		DeleteContents: r.DeleteContents, AllowDataLoss: r.AllowDataLoss,
	}
}

func (r Request) placement() cluster.Placement {
	return cluster.Placement{Default: r.Namespace, Into: r.IntoNamespace, Map: r.MapNamespaces}
}

func (r Request) plainHooks() bool { return r.Settings.Hooks == settings.HooksPlain }

func (r Request) isHook(obj *pipeline.Object) bool { return !r.plainHooks() && marks.IsHook(obj) }
