// Package pipeline holds davit's vocabulary, the interfaces of its stages, and
// the runner that takes manifests through them:
//
//	transform → prepare → refs → version → rebase → diff → check → order
//
// Built-in stages, plugins and a Go program's own stages implement the same
// interfaces. Stages take values and return values; they see a cluster only
// through [Cluster], which cannot write.
//
// An [Object] is an immutable JSON tree. An edit returns a new object that
// shares all it did not touch and remembers the one it came from. That costs a
// stage nothing, and lets the runner, not each stage, record which stage set
// which field: see [Object.History].
package pipeline
