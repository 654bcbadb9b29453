package pipeline

import (
	"encoding/json"
	"errors"
	"strings"
)

// Object is a Kubernetes object as an immutable JSON tree. The tree holds only
// map[string]any, []any, string, bool, nil, int64 and float64, and json.Number
// for an integer too large for int64. Objects share subtrees and are safe for
// concurrent use, so nothing reached through one may be modified.
type Object struct {
	tree   map[string]any
	source Source

	// Every rule looks at these, so they are looked up once.
	id                  ID
	apiVersion          string
	labels, annotations map[string]any

	// parent is the object as the previous stage left it, and origin the stage
	// that made this one. The runner sets origin; until then it is nil.
	parent *Object
	origin *Origin
	// typed is set on what [Parse] has returned, whose tree holds only JSON's types.
	typed bool
}

// NewObject wraps a tree, which the caller must not modify afterwards.
func NewObject(tree map[string]any, source Source) *Object {
	obj := &Object{tree: tree, source: source}
	metadata := obj.Map("metadata")
	obj.apiVersion = obj.Text("apiVersion")
	obj.id = ID{Group: GroupOf(obj.apiVersion), Kind: obj.Text("kind")}
	obj.id.Namespace, _ = metadata["namespace"].(string)
	obj.id.Name, _ = metadata["name"].(string)
	obj.labels, _ = metadata["labels"].(map[string]any)
	obj.annotations, _ = metadata["annotations"].(map[string]any)
	return obj
}

// Tree returns the object's content. It must not be modified.
func (o *Object) Tree() map[string]any { return o.tree }

// ID returns the object's group, kind, namespace and name.
func (o *Object) ID() ID { return o.id }

// APIVersion returns the object's apiVersion.
func (o *Object) APIVersion() string { return o.orEmpty().apiVersion }

// Source tells where the object was read. It is zero for a live object.
func (o *Object) Source() Source { return o.source }

// String describes the object as kapp does: "service/web (v1) namespace: shop".
func (o *Object) String() string {
	scope := "cluster"
	if o.id.Namespace != "" {
		scope = "namespace: " + o.id.Namespace
	}
	return strings.ToLower(o.id.Kind) + "/" + o.id.Name + " (" + o.APIVersion() + ") " + scope
}

// Get returns the value at a path, and whether there is one. Like the other
// getters, it finds nothing in a nil object.
func (o *Object) Get(path ...any) (any, bool) {
	if o == nil {
		return nil, false
	}
	return Path(path).Get(o.tree)
}

// Text returns the string at a path, or "".
func (o *Object) Text(path ...any) string { return valueAt[string](o, path) }

// Map returns the map at a path, or nil.
func (o *Object) Map(path ...any) map[string]any { return valueAt[map[string]any](o, path) }

// List returns the list at a path, or nil.
func (o *Object) List(path ...any) []any { return valueAt[[]any](o, path) }

// Int returns the integer at a path, and whether there is one.
func (o *Object) Int(path ...any) (int64, bool) {
	value, _ := o.Get(path...)
	number, ok := value.(int64)
	return number, ok
}

func valueAt[T any](o *Object, path []any) T {
	value, _ := o.Get(path...)
	typed, _ := value.(T)
	return typed
}

// Label returns a label's value, and whether the object has it.
func (o *Object) Label(key string) (string, bool) { return entry(o.orEmpty().labels, key) }

// Annotation returns an annotation's value, and whether the object has it.
func (o *Object) Annotation(key string) (string, bool) { return entry(o.orEmpty().annotations, key) }

// HasAnnotation reports whether the object has an annotation, of any value.
func (o *Object) HasAnnotation(key string) bool {
	_, ok := o.Annotation(key)
	return ok
}

var emptyObject Object

func (o *Object) orEmpty() *Object {
	if o == nil {
		return &emptyObject
	}
	return o
}

func entry(entries map[string]any, key string) (string, bool) {
	value, ok := entries[key]
	text, _ := value.(string)
	return text, ok
}

// With returns the object with value, a tree, at path; missing maps on the way
// are made. It returns o itself if the value is there already, or if the path
// cannot exist: past the end of a list, or through a value of another shape.
func (o *Object) With(path Path, value any) *Object {
	if old, ok := o.Get(path...); ok && Equal(old, value) {
		return o
	}
	return o.edited(withValue(o.tree, path, value))
}

// Without returns the object without the map key or list item at path, or o
// itself if there is none.
func (o *Object) Without(path Path) *Object { return o.edited(withoutValue(o.tree, path)) }

func (o *Object) edited(tree any, changed bool) *Object {
	if fields, isMap := tree.(map[string]any); changed && isMap {
		return o.WithTree(fields)
	}
	return o
}

// WithTree returns the next state of o, with tree as its whole content. A stage
// that rebuilds an object uses this, not NewObject, so that the fields it left
// alone keep their origins.
func (o *Object) WithTree(tree map[string]any) *Object {
	next := NewObject(tree, o.source)
	next.parent = o
	if o.origin == nil && o.parent != nil {
		next.parent = o.parent
	}
	return next
}

// MarshalJSON writes the tree.
func (o *Object) MarshalJSON() ([]byte, error) { return json.Marshal(o.tree) }

// UnmarshalJSON reads a tree as [DecodeJSON] does.
func (o *Object) UnmarshalJSON(data []byte) error {
	value, err := DecodeJSON(data)
	if err != nil {
		return err
	}
	tree, ok := value.(map[string]any)
	if !ok {
		return errors.New("a Kubernetes object must be a JSON object")
	}
	*o = *NewObject(tree, Source{})
	return nil
}
