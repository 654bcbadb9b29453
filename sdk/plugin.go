// Package sdk is what a davit plugin written in Go imports. It needs only the standard library.
//
// A plugin is a program that makes a [Plugin], gives it one or more hooks, and calls
// [Plugin.Main]. "davit plugin new DIR" writes such a project, and "davit plugin build" turns
// it into a WASM module. Package sdktest runs a plugin in an ordinary Go test.
//
// Each call runs in a fresh instance of the module, so nothing carries over between hooks.
package sdk

import "davit.dev/davit/sdk/abi"

// Grant is something that a plugin has only if the person who deploys says so.
type Grant = abi.Grant

// The grants that [Plugin.Grants] can ask for. Setting [Plugin.Lookups] asks for "lookup".
const (
	GrantSecrets = abi.GrantSecrets
	GrantClock   = abi.GrantClock
	GrantRandom  = abi.GrantRandom
)

// Plugin describes a plugin and holds its hooks. Setting a hook again replaces it.
type Plugin struct {
	// Name is how users address the plugin: lower-case letters, digits and hyphens.
	Name    string
	Version string
	// Summary is one line for "davit plugin describe".
	Summary string
	// Config points to a struct that holds the user's config when a hook runs. What it holds
	// beforehand are the defaults. davit checks the config against a schema made from the
	// struct, with the tags json, doc:"text", required:"true" and enum:"a,b". The tag
	// writeOnly:"true" marks a key or a password, which davit then keeps out of all output.
	Config any
	// Grants are those without which the plugin should not be run.
	Grants []Grant
	// Lookups declares what [Call.Lookup] and [Call.List] may read. An empty namespace or name
	// allows any.
	Lookups []Lookup
	// Unchanged makes [Plugin.Check] and [Plugin.Order] see the whole app: the objects that
	// stay as they are come too, with the operation [Keep].
	Unchanged bool
	// Requires names the features without which davit must not load the plugin, by their
	// hook or key in the ABI: "list", "app", "source".
	Requires []string

	hooks    map[string]hook
	defaults []byte
}

type hook struct {
	match Match
	run   func(*Call) error
}

func (p *Plugin) set(name string, match Match, run func(*Call) error) {
	if p.hooks == nil {
		p.hooks = map[string]hook{}
	}
	p.hooks[name] = hook{match, run}
}

// setEach sets a hook that gets the items one at a time.
func (p *Plugin) setEach(name string, match Match, visit func(*Call, Change) error) {
	p.set(name, match, func(c *Call) error { return c.each(visit) })
}

// setAll sets a hook that gets all items at once.
func (p *Plugin) setAll(name string, match Match, visit func(*Call, []Change) error) {
	p.set(name, match, func(c *Call) error {
		items, err := c.all()
		if err != nil {
			return err
		}
		return visit(c, items)
	})
}

// Transform sets the hook that edits each matching object, before versions are assigned.
// It may also use [Call.Add], [Call.AddFrom] and [Call.Drop].
func (p *Plugin) Transform(match Match, edit func(*Call, *Object) error) {
	p.setEach(abi.Transform, match, func(c *Call, in Change) error {
		if err := edit(c, in.Object); err != nil {
			return err
		}
		return c.sendEdits(in.Object)
	})
}

// TransformAll is [Plugin.Transform] for a plugin that needs all matching objects at once.
func (p *Plugin) TransformAll(match Match, edit func(*Call, []*Object) error) {
	p.setAll(abi.Transform, match, func(c *Call, items []Change) error {
		objects := make([]*Object, len(items))
		for i, in := range items {
			objects[i] = in.Object
		}
		if err := edit(c, objects); err != nil {
			return err
		}
		for _, in := range items {
			c.current = in.item
			if err := c.sendEdits(in.Object); err != nil {
				return err
			}
		}
		return nil
	})
}

// Ref says that a field holds the name of another object.
type Ref struct {
	// Name is the field. A Ref whose field is missing is ignored.
	Name Field
	// Group is empty for ConfigMaps, Secrets and the rest of the core group.
	Group, Kind string
	// Namespace defaults to that of the referring object.
	Namespace string
}

// Refs sets the hook that finds an object's references. davit rewrites those that name a
// versioned object, and applies what is referred to first.
func (p *Plugin) Refs(match Match, find func(*Call, *Object) ([]Ref, error)) {
	p.setEach(abi.Refs, match, func(c *Call, in Change) error {
		refs, err := find(c, in.Object)
		for _, ref := range refs {
			if ref.Name.Exists() {
				wire := abi.Ref{Path: ref.Name.path, Group: ref.Group, Kind: ref.Kind, Namespace: ref.Namespace}
				c.send(abi.Reply{ID: in.item, Ref: &wire})
			}
		}
		return err
	})
}

// Rebase sets the hook that edits a desired object in the light of the live one, usually to
// keep what another writer has set. It must not change the object's kind, namespace or name.
func (p *Plugin) Rebase(match Match, rebase func(c *Call, desired, live *Object) error) {
	p.setEach(abi.Rebase, match, func(c *Call, in Change) error {
		if err := rebase(c, in.Object, in.Live); err != nil {
			return err
		}
		return c.sendEdits(in.Object)
	})
}

// Diff sets the hook that returns the fields in which a difference between the desired and the
// live object means nothing. Such a difference causes no update. If something else does, the
// desired value is written, and the diff shows it.
func (p *Plugin) Diff(match Match, compare func(c *Call, desired, live *Object) (same []Field, err error)) {
	p.setEach(abi.Diff, match, func(c *Call, in Change) error {
		same, err := compare(c, in.Object, in.Live)
		for _, field := range same {
			c.send(abi.Reply{ID: in.item, Same: &abi.Same{Path: field.path}})
		}
		return err
	})
}

// The operations of a [Change].
const (
	Create  = abi.OpCreate
	Update  = abi.OpUpdate
	Replace = abi.OpReplace // a deletion and then a creation
	Delete  = abi.OpDelete
	Orphan  = abi.OpOrphan // it leaves the app, but stays in the cluster
	Keep    = abi.OpKeep   // nothing is written; see [Plugin.Unchanged]
)

// Change is one write of a plan.
type Change struct {
	// Op is [Create], [Update], [Replace], [Delete], [Orphan] or [Keep].
	Op string
	// Object is what will be written. It is nil for Delete and Orphan.
	Object *Object
	// Live is what is in the cluster. It is nil for Create.
	Live *Object

	item *int
	line *Object // of input
}

// Target returns the desired object, or if there is none, the live one.
func (c Change) Target() *Object {
	if c.Object != nil {
		return c.Object
	}
	return c.Live
}

// Check sets the hook that judges the matching changes of a plan, with [Call.Warn] and
// [Call.Refuse].
func (p *Plugin) Check(match Match, check func(*Call, []Change) error) {
	p.setAll(abi.Check, match, check)
}

// Edge makes one change wait until another is applied and ready. If First is a [Keep], the edge
// holds for as long as that object is not ready.
type Edge struct{ First, Then Change }

// Order sets the hook that orders the matching changes of a plan.
func (p *Plugin) Order(match Match, order func(*Call, []Change) ([]Edge, error)) {
	p.setAll(abi.Order, match, func(c *Call, changes []Change) error {
		edges, err := order(c, changes)
		for _, edge := range edges {
			if edge.First.item == nil || edge.Then.item == nil {
				return errForeignChange
			}
			c.send(abi.Reply{Edge: &abi.Edge{First: *edge.First.item, Then: *edge.Then.item}})
		}
		return err
	})
}

// Status is a verdict on a live object, or on a change at a gate. The zero Status leaves the verdict to davit.
type Status = abi.Status

// Ready says that the object is ready.
func Ready(message string) Status { return Status{State: abi.StateReady, Message: message} }

// Waiting says what the object is still waiting for.
func Waiting(message string) Status { return Status{State: abi.StateWaiting, Message: message} }

// Failed says why the object will never be ready, which fails the deploy.
func Failed(message string) Status { return Status{State: abi.StateFailed, Message: message} }

// Ready sets the hook that judges a live object. It is asked again whenever the object changes.
func (p *Plugin) Ready(match Match, judge func(*Call, *Object) (Status, error)) {
	p.setEach(abi.Ready, match, func(c *Call, in Change) error {
		status, err := judge(c, in.Live)
		c.sendStatus(status)
		return err
	})
}

// Gate sets the hook that is asked when a change's turn has come, before it is sent. [Waiting]
// holds the change, which is asked about again every --wait-check-interval. [Failed] stops the
// deploy, and the zero Status lets the change go. A gate cannot edit.
func (p *Plugin) Gate(match Match, judge func(*Call, Change) (Status, error)) {
	p.setEach(abi.Gate, match, func(c *Call, in Change) error {
		status, err := judge(c, in)
		c.sendStatus(status)
		return err
	})
}

func (c *Call) sendStatus(status Status) {
	if status.State != "" {
		c.send(abi.Reply{ID: c.current, Status: &status})
	}
}
