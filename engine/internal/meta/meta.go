// Package meta reads what the server notes in a live object's metadata.
package meta

import "davit.dev/davit/pipeline"

// UID tells an object from an earlier or later one of the same name.
func UID(obj *pipeline.Object) string { return obj.Text("metadata", "uid") }

// IsTerminating reports whether obj is being deleted.
func IsTerminating(obj *pipeline.Object) bool { return obj.Text("metadata", "deletionTimestamp") != "" }
