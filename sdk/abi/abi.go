// Package abi declares the wire format between davit and a plugin.
//
// A plugin is a WASI preview 1 command, started afresh for each call. It reads JSON Lines on
// stdin: a [Request], any number of [Item] lines, and {"end":true}. It writes [Reply] lines on
// stdout, the last of them {"end":true}, and logs on stderr. Both sides ignore keys that they
// do not know.
//
// Plugins written with package sdk do not need this package.
package abi

import "encoding/json"

// Version is the number of this wire format. Every later release of davit runs it.
const Version = 1

// The calls that a plugin can get. All but Describe are hooks.
const (
	Describe  = "describe"
	Parse     = "parse"
	Transform = "transform"
	Refs      = "refs"
	Rebase    = "rebase"
	Diff      = "diff"
	Check     = "check"
	Order     = "order"
	Gate      = "gate"
	Ready     = "ready"
)

// Grant is something that a plugin has only if the person who deploys says so.
type Grant string

// The grants. There is none for files, the network or the environment.
const (
	// GrantSecrets shows the values of Secrets, which are otherwise opaque tokens.
	GrantSecrets Grant = "secrets"
	// GrantLookup lets the plugin read the cluster objects that its description declares.
	GrantLookup Grant = "lookup"
	// GrantClock gives the real time, which is otherwise the same on every run.
	GrantClock Grant = "clock"
	// GrantRandom gives real randomness, which is otherwise the same on every run.
	GrantRandom Grant = "random"
)

// Description is a plugin's answer to the describe call.
type Description struct {
	ABI     int    `json:"abi"`
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	Summary string `json:"summary,omitempty"`
	// Hooks maps each hook that the plugin offers to the objects that it wants.
	// An empty list asks for all of them.
	Hooks map[string][]Matcher `json:"hooks"`
	// Config is a JSON Schema, which may refer only to its own parts. A plugin without one
	// takes no config.
	Config json.RawMessage `json:"config,omitempty"`
	// Grants are those without which the plugin refuses to load.
	Grants []Grant `json:"grants,omitempty"`
	// Lookups bounds what the plugin may read. Each names an apiVersion and a kind;
	// an empty namespace or name allows any. One with no name also allows a [List].
	Lookups []Lookup `json:"lookups,omitempty"`
	// Unchanged asks that check and order get the unchanged objects too, as [OpKeep].
	Unchanged bool `json:"unchanged,omitempty"`
	// Requires names the features without which the plugin must not load. A feature is
	// named for its hook or key, such as "gate", "list" or "source".
	Requires []string `json:"requires,omitempty"`
}

// Request is the first line of a call. That of describe has only ABI and Hook.
type Request struct {
	ABI    int             `json:"abi"`
	Hook   string          `json:"hook"`
	Config json.RawMessage `json:"config,omitempty"`
	App    App             `json:"app,omitzero"`
	// Operation is what the user is doing: one of the Operation constants.
	Operation string `json:"operation,omitempty"`
	// Partial says that the command covers only a part of the app.
	Partial bool `json:"partial,omitempty"`
	// Namespace is where manifests without one will go, and the default of a lookup.
	Namespace string `json:"namespace,omitempty"`
	// Grants are those that the user gave.
	Grants []Grant `json:"grants,omitempty"`
	// PlanDigest stands for the whole plan that a gate's changes belong to. Other hooks have none.
	PlanDigest string `json:"planDigest,omitempty"`
}

// App is the app that a call serves.
type App struct {
	Name string `json:"name"`
	// Namespace holds the app's record, and not necessarily its objects.
	Namespace string `json:"namespace"`
	// Version is empty unless the user gave one.
	Version string `json:"version"`
}

// The operations of a [Request].
const (
	OperationInstall  = "install"
	OperationUpgrade  = "upgrade"
	OperationRollback = "rollback"
	OperationDelete   = "delete"
	OperationTest     = "test"
	OperationDrift    = "drift"
	OperationRender   = "render"
)

// The operations of an [Item].
const (
	OpCreate = "create"
	OpUpdate = "update"
	// OpReplace deletes the object and creates it again.
	OpReplace = "replace"
	OpDelete  = "delete"
	// OpOrphan takes the object out of the app and leaves it in the cluster.
	OpOrphan = "orphan"
	// OpKeep writes nothing. It is sent only if [Description.Unchanged] asks for it.
	OpKeep = "keep"
)

// Item is a line of input. The answer to a lookup is an Item with only Live, or with
// nothing if the object does not exist. The answer to a list has only Items.
type Item struct {
	// ID counts the items of a call from 0.
	ID int `json:"id"`
	// Op is set for check, order and gate.
	Op string `json:"op,omitempty"`
	// Object is the desired object. The ready hook and deletions have none.
	Object json.RawMessage `json:"object,omitempty"`
	// Live is the object in the cluster, for rebase, diff, check, order, gate and ready.
	Live json.RawMessage `json:"live,omitempty"`
	// Source is where the object's manifest was read, if that is known.
	Source Source `json:"source,omitzero"`
	// File is set for parse, in place of an object.
	File  *File             `json:"file,omitempty"`
	Items []json.RawMessage `json:"items,omitempty"`
}

// Source is a place in the user's files.
type Source struct {
	File string `json:"file"`
	// Line counts from 1. It is 0 if it is not known.
	Line int `json:"line"`
}

// File is a file for the parse hook. It has Text if it is UTF-8, and otherwise Base64.
type File struct {
	// Path is as the user gave it under -f, with forward slashes.
	Path   string `json:"path"`
	Text   string `json:"text,omitempty"`
	Base64 []byte `json:"base64,omitempty"`
}

// Reply is a line of output. Beside ID, From and Line, it has exactly one field.
type Reply struct {
	// ID names the item that the line is about.
	ID *int `json:"id,omitempty"`
	// From names the item that a transform made an added object from.
	From *int `json:"from,omitempty"`
	// Line is where in the item's file a parsed object, a finding or an error is.
	Line int `json:"line,omitempty"`

	Describe *Description `json:"describe,omitempty"`
	// Object replaces the item's object. Without an ID, a transform adds it. In parse it
	// is one of the objects in the item's file.
	Object json.RawMessage `json:"object,omitempty"`
	// Edits changes the item's object, in order. It is a cheaper way to say Object.
	Edits []Edit `json:"edits,omitempty"`
	// Drop takes the item out of the app, in a transform.
	Drop    bool     `json:"drop,omitempty"`
	Ref     *Ref     `json:"ref,omitempty"`
	Same    *Same    `json:"same,omitempty"`
	Edge    *Edge    `json:"edge,omitempty"`
	Status  *Status  `json:"status,omitempty"`
	Finding *Finding `json:"finding,omitempty"`
	// Lookup asks for a cluster object. The answer is the next line of input after the items.
	Lookup *Lookup `json:"lookup,omitempty"`
	// List asks for many, and is answered likewise.
	List *List `json:"list,omitempty"`
	// Error fails the call.
	Error string `json:"error,omitempty"`
	// End closes the reply. A reply without it is a failure.
	End bool `json:"end,omitempty"`
}

// MaxEdits is the most edits that one line may have. For more, return the whole object.
const MaxEdits = 100

// Edit sets or deletes the value at a path.
type Edit struct {
	// Path is as in [Ref], and not empty. Setting makes the maps on the way, but no list items.
	Path   []any           `json:"path"`
	Value  json.RawMessage `json:"value,omitempty"`
	Delete bool            `json:"delete,omitempty"`
}

// Ref says that the string at Path is the name of another object.
type Ref struct {
	// Path holds map keys (strings) and list indexes (integers).
	Path []any `json:"path"`
	// Group is empty for the core group.
	Group string `json:"group,omitempty"`
	Kind  string `json:"kind"`
	// Namespace defaults to that of the referring object.
	Namespace string `json:"namespace,omitempty"`
}

// Same says that a difference between an item's desired and live object means nothing.
type Same struct {
	// Path is as in [Ref], and not empty. It covers all that is below it.
	Path []any `json:"path"`
}

// Edge makes the change with ID Then wait until the change with ID First is done.
type Edge struct {
	First int `json:"first"`
	Then  int `json:"then"`
}

// The states of a [Status].
const (
	StateReady   = "ready"
	StateWaiting = "waiting"
	StateFailed  = "failed"
)

// Status is the ready hook's verdict on a live object, or the gate hook's on a change.
type Status struct {
	State   string `json:"state"`
	Message string `json:"message,omitempty"`
}

// The severities of a [Finding].
const (
	SeverityWarning = "warning"
	SeverityError   = "error"
)

// Finding is a remark for the user. An error stops the deploy before any write.
type Finding struct {
	Severity string `json:"severity"`
	Message  string `json:"message"`
	// Path optionally points into the item's object, as in [Ref].
	Path []any `json:"path,omitempty"`
}
