package sdk

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Field is a place in an [Object], which need not exist. Reading a missing field gives a zero
// value, so a chain of calls needs no checks. An edit that cannot be made fails the plugin's
// call with the object and the path; see [Object.Err].
type Field struct {
	object *Object
	path   []any

	// found spares the walk from the top, for as long as the object's shape is that of shape.
	found *node
	shape int
}

// At returns the field below f. Each step is a map key (a string, dots and all) or a list
// index (an int).
func (f Field) At(steps ...any) Field {
	below := Field{object: f.object, path: make([]any, len(f.path)+len(steps))}
	copy(below.path[copy(below.path, f.path):], steps)
	if below.found = f.node().find(steps); below.found != nil {
		below.shape = f.object.shape
	}
	return below
}

// Path returns the steps from the top of the object to f.
func (f Field) Path() []any { return slices.Clone(f.path) }

// Exists reports whether the field is there and not null.
func (f Field) Exists() bool {
	n := f.node()
	return n != nil && !n.isNull()
}

// String returns a string's value, the JSON text of anything else, and "" for a missing field.
func (f Field) String() string { return f.node().value() }

// Int returns an integer's value, and 0 for anything else. An integer beyond 64 bits can be
// read with [Field.String].
func (f Field) Int() int64 {
	if n := f.node(); n != nil {
		if i, err := strconv.ParseInt(n.text, 10, 64); err == nil {
			return i
		}
	}
	return 0
}

// Bool reports whether the field is true.
func (f Field) Bool() bool {
	n := f.node()
	return n != nil && n.text == "true"
}

// Items returns the elements of a list. They are addressed by index, so delete from the last
// to the first.
func (f Field) Items() []Field {
	n := f.node()
	if n == nil || !n.isList() {
		return nil
	}
	items := make([]Field, len(n.open()))
	for i := range items {
		items[i] = f.At(i)
	}
	return items
}

// Find returns the first element of a list whose key has that value, such as the container
// with a "name" or the condition of a "type".
func (f Field) Find(key, value string) (Field, bool) {
	for _, item := range f.Items() {
		if item.At(key).String() == value {
			return item, true
		}
	}
	return f.At(-1), false
}

// Keys returns the keys of a map.
func (f Field) Keys() []string {
	n := f.node()
	if n == nil || !n.isMap() {
		return nil
	}
	keys := make([]string, len(n.open()))
	for i := range keys {
		keys[i] = n.children[i].key
	}
	return keys
}

// Decode stores the field in v as encoding/json does, with json.Number for untyped numbers.
// A missing field leaves v alone.
func (f Field) Decode(v any) error {
	if !f.Exists() {
		return nil
	}
	if err := decode(f.node().json(), v); err != nil {
		return fmt.Errorf("read %s: %w", f.pathText(), err)
	}
	return nil
}

// MarshalJSON implements json.Marshaler, so a field can be part of a value given to [Field.Set].
func (f Field) MarshalJSON() ([]byte, error) {
	if n := f.node(); n != nil {
		return n.appendJSON(nil), nil
	}
	return []byte("null"), nil
}

// Set stores any value that encoding/json can encode, creating the maps that lead to it.
// Another Field is copied.
func (f Field) Set(value any) {
	text, err := encode(value)
	if err == nil {
		err = f.put(text)
	}
	f.fail("set", err)
}

// Append adds a value to the end of a list, creating the list if need be.
func (f Field) Append(value any) {
	text, err := encode(value)
	switch {
	case err != nil:
	case !f.Exists():
		err = f.put("[" + text + "]")
	case !f.node().isList():
		err = errors.New("it is not a list")
	default:
		list := f.members()
		list.children = append(list.children, child{node: node{text: text}})
		if !f.object.rewritten {
			f.object.record(f.path, list.json())
		}
	}
	f.fail("append to", err)
}

// Delete removes the field from its map or list, if it is there.
func (f Field) Delete() {
	if len(f.path) == 0 {
		f.fail("delete", errors.New("use Call.Drop to remove a whole object"))
	} else if f.node() != nil {
		parent := f.parent().members()
		i := parent.index(f.path[len(f.path)-1])
		parent.children = slices.Delete(parent.children, i, i+1)
		f.object.record(f.path, "")
	}
}

func (f Field) parent() Field { return Field{object: f.object, path: f.path[:len(f.path)-1]} }

func (f Field) node() *node {
	switch {
	case f.object == nil:
		return nil
	case f.found != nil && f.shape == f.object.shape:
		return f.found
	}
	return f.object.root.find(f.path)
}

// touch marks the way down to an existing field as edited, and returns its node.
func (f Field) touch() *node {
	n := &f.object.root
	for _, step := range f.path {
		i := n.index(step)
		n.edited = true
		n = &n.children[i].node
	}
	return n
}

// members returns an existing map or list, ready to have members added or removed.
func (f Field) members() *node {
	f.object.shape++
	n := f.touch()
	n.open()
	n.edited = true
	return n
}

func (f Field) put(text string) error {
	switch old := f.node(); {
	case len(f.path) == 0 && (old == nil || text[0] != '{'):
		return errors.New("an object must be a map")
	case old != nil && old.json() == text:
		return nil
	case old != nil:
		if old.opened {
			f.object.shape++
		}
		*f.touch() = node{text: text}
		f.object.record(f.path, text)
		return nil
	}
	parent, step := f.parent(), f.path[len(f.path)-1]
	key, isKey := step.(string)
	switch {
	case !isKey:
		return fmt.Errorf("%s has no element %v", parent.pathText(), step)
	case !parent.Exists():
		return parent.put("{" + quote(key) + ":" + text + "}")
	case !parent.node().isMap():
		return fmt.Errorf("%s is not a map", parent.pathText())
	}
	n := parent.members()
	n.children = append(n.children, child{key, node{text: text}})
	f.object.record(f.path, text)
	return nil
}

func (f Field) fail(verb string, err error) {
	if err == nil {
		return
	}
	if f.object == nil {
		panic("sdk: cannot " + verb + " a field of a nil object")
	}
	if f.object.err == nil {
		f.object.err = fmt.Errorf("%s %s: %w", verb, f.pathText(), err)
	}
}

func (f Field) pathText() string {
	var text strings.Builder
	for _, step := range f.path {
		if key, ok := step.(string); ok {
			text.WriteString("." + key)
		} else {
			fmt.Fprintf(&text, "[%v]", step)
		}
	}
	if text.Len() == 0 {
		return "the object"
	}
	return strings.TrimPrefix(text.String(), ".")
}

func encode(value any) (string, error) {
	switch value := value.(type) {
	case string:
		return quote(value), nil
	case int:
		return strconv.Itoa(value), nil
	}
	text, err := json.Marshal(value)
	return string(text), err
}

func decode(text string, v any) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(v)
}
