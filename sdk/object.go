package sdk

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"davit.dev/davit/sdk/abi"
)

// Object is a Kubernetes object. Only the parts that are read get parsed, and the parts that
// are not edited return to davit exactly as they came.
type Object struct {
	root    node
	item    *int  // the line of input that brought it, if one did
	source  *node // that line's "source"
	line    int   // in the item's file, if this stands for a place there
	shape   int   // counts the edits that have moved or discarded nodes
	dropped bool
	added   bool
	sentBy  *Call // the call that has answered for it, after which an edit would be lost
	err     error

	// edits is what to tell davit, unless the object is so rewritten that it is sent whole.
	edits     []edit
	rewritten bool
}

type edit struct {
	path  []any
	value string // empty for a deletion
}

func (o *Object) record(path []any, value string) {
	if o.sentBy != nil && !o.added {
		o.sentBy.fail(fmt.Errorf("%s %s was edited after its turn; edit a Copy, or to edit several together, use TransformAll", o.Kind(), o.Name()))
	}
	o.rewritten = o.rewritten || len(path) == 0 || len(o.edits) == abi.MaxEdits
	if !o.rewritten {
		o.edits = append(o.edits, edit{path, value})
	}
}

// NewObject returns an object with only its type and name.
func NewObject(apiVersion, kind, name string) *Object {
	o := &Object{root: node{text: "{}"}}
	o.At("apiVersion").Set(apiVersion)
	o.At("kind").Set(kind)
	o.At("metadata", "name").Set(name)
	return o
}

// Parse reads an object from JSON.
func Parse(text string) (*Object, error) {
	var compact bytes.Buffer
	if err := json.Compact(&compact, []byte(text)); err != nil {
		return nil, err
	}
	if compact.Bytes()[0] != '{' {
		return nil, errors.New("an object must be a JSON map")
	}
	return &Object{root: node{text: compact.String()}}, nil
}

// MustParse is [Parse] for literals: it panics on an error.
func MustParse(text string) *Object {
	o, err := Parse(text)
	if err != nil {
		panic("sdk.MustParse: " + err.Error())
	}
	return o
}

// At returns the field at a path; see [Field.At]. On a nil object, every field is missing.
func (o *Object) At(steps ...any) Field { return Field{object: o}.At(steps...) }

// get is At for reading, without the cost of keeping a path.
func (o *Object) get(steps ...any) *node { return Field{object: o}.node().find(steps) }

// APIVersion returns the object's apiVersion, such as "apps/v1".
func (o *Object) APIVersion() string { return o.get("apiVersion").value() }

// Group returns the object's API group, which is empty for the core group.
func (o *Object) Group() string {
	if group, _, ok := strings.Cut(o.APIVersion(), "/"); ok {
		return group
	}
	return ""
}

// Kind returns the object's kind.
func (o *Object) Kind() string { return o.get("kind").value() }

// Name returns the object's name.
func (o *Object) Name() string { return o.get("metadata", "name").value() }

// Namespace returns the object's namespace, if it has one.
func (o *Object) Namespace() string { return o.get("metadata", "namespace").value() }

// Position is a place in the user's files.
type Position = abi.Source

// Source returns where the object's manifest was read. It is zero if that is not known.
func (o *Object) Source() Position {
	if o == nil {
		return Position{}
	}
	line, _ := strconv.Atoi(o.source.find([]any{"line"}).value())
	return Position{File: o.source.find([]any{"file"}).value(), Line: line}
}

// Label returns the field of one of the object's labels.
func (o *Object) Label(key string) Field { return o.At("metadata", "labels", key) }

// Annotation returns the field of one of the object's annotations.
func (o *Object) Annotation(key string) Field { return o.At("metadata", "annotations", key) }

// Copy returns an independent copy, such as for [Call.Add].
func (o *Object) Copy() *Object { return &Object{root: node{text: o.root.json()}, err: o.err} }

// Err returns the first edit that could not be made. A hook need not check it: the call
// fails with this error.
func (o *Object) Err() error { return o.err }

// String returns the object as JSON on one line.
func (o *Object) String() string { return o.At().String() }

// MarshalJSON implements json.Marshaler.
func (o *Object) MarshalJSON() ([]byte, error) { return o.At().MarshalJSON() }
