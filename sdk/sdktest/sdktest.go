// Package sdktest runs a plugin inside a Go test, with no WASM and no cluster.
//
// Calls go through the real wire format, and the plugin's matchers and declared lookups are
// honoured. There is no sandbox: Secret values, the clock and randomness are real, and the
// config is not checked against its schema. "davit plugin test" covers those.
package sdktest

import (
	"davit.dev/davit/sdk"
	"davit.dev/davit/sdk/abi"
)

// Host stands in for davit. Its methods never change the objects that they are given.
type Host struct {
	Plugin *sdk.Plugin
	// Config is the plugin's config, as JSON. It may be empty.
	Config string
	// Cluster holds the objects that a lookup can find. There is no app, so a lookup with no
	// namespace finds the first of that name.
	Cluster []*sdk.Object
}

// Result is what a hook did.
type Result struct {
	// Objects is the app after a transform, or the one object after a rebase.
	Objects []*sdk.Object
	Refs    []sdk.Ref
	Edges   []sdk.Edge
	// Status is zero if the ready hook gave no verdict.
	Status   sdk.Status
	Findings []Finding
	// Log is all that the plugin logged.
	Log string
}

// Finding is a warning or a refusal.
type Finding struct {
	Refused bool
	Message string
	// Object is nil for a finding about the app as a whole.
	Object *sdk.Object
	Path   []any
}

// Transform runs the transform hook.
func (h Host) Transform(objects ...*sdk.Object) (Result, error) {
	changes := make([]sdk.Change, len(objects))
	for i, o := range objects {
		changes[i].Object = o
	}
	return h.run(abi.Transform, changes)
}

// Refs runs the refs hook.
func (h Host) Refs(object *sdk.Object) (Result, error) {
	return h.run(abi.Refs, []sdk.Change{{Object: object}})
}

// Rebase runs the rebase hook.
func (h Host) Rebase(desired, live *sdk.Object) (Result, error) {
	return h.run(abi.Rebase, []sdk.Change{{Object: desired, Live: live}})
}

// Check runs the check hook.
func (h Host) Check(changes ...sdk.Change) (Result, error) { return h.run(abi.Check, changes) }

// Order runs the order hook.
func (h Host) Order(changes ...sdk.Change) (Result, error) { return h.run(abi.Order, changes) }

// Ready runs the ready hook.
func (h Host) Ready(live *sdk.Object) (Result, error) {
	return h.run(abi.Ready, []sdk.Change{{Live: live}})
}
