package sdk

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"davit.dev/davit/sdk/abi"
)

var errForeignChange = errors.New("an edge must join two of the changes that the hook was given")

// Call is one run of a hook: the way to talk to davit.
type Call struct {
	hook    string
	request *Object
	in      *bufio.Reader
	out     *bufio.Writer
	log     io.Writer

	ahead   []Change  // items that were read early, to reach a lookup's answer
	ended   bool      // the input's closing line was read
	current *int      // the item to blame for an error
	given   []*Object // what the hook is working on
	added   []addition
	err     error
}

// addition is a new object, and what it was made from, which may be nil.
type addition struct{ object, from *Object }

// Add puts a new object into the app, as it stands when the hook ends. It is for transforms.
func (c *Call) Add(o *Object) {
	c.transformOnly("Add")
	c.added = append(c.added, addition{object: o})
	o.added = true
}

// AddFrom is [Call.Add] for an object that was made from something the hook was given: another
// object in a transform, or a file or [File.Line] in parse. Errors about the new object then
// point to that place in the user's files.
func (c *Call) AddFrom(origin Subject, o *Object) {
	if c.hook != abi.Parse {
		c.transformOnly("AddFrom")
	}
	if origin == nil || origin.field().object == nil || origin.field().object.item == nil {
		c.fail(errors.New("the origin in Call.AddFrom must be an object or file that the hook was given"))
		return
	}
	c.added = append(c.added, addition{o, origin.field().object})
	o.added = true
}

// Drop takes an object that the hook was given out of the app, so a deploy prunes it.
// It is for transforms.
func (c *Call) Drop(o *Object) {
	c.transformOnly("Drop")
	if o.item == nil || c.current != nil && o.item != c.current {
		c.fail(errors.New("a transform can drop only an object that it is being given; to choose among several, use TransformAll"))
	}
	o.dropped = true
}

func (c *Call) transformOnly(method string) {
	if c.hook == abi.Parse && method == "Add" {
		c.fail(errors.New("parse must name each object's file, with Call.AddFrom"))
	} else if c.hook != abi.Transform {
		c.fail(fmt.Errorf("only a transform can use Call.%s", method))
	}
}

// Subject is what a finding is about: an [*Object], a [Field], a [Change], a [File] or one
// of its lines, or nil for the app as a whole.
type Subject interface{ field() Field }

func (o *Object) field() Field { return o.At() }
func (f Field) field() Field   { return f }
func (c Change) field() Field  { return c.Target().At() }

// Warn shows the user a warning.
func (c *Call) Warn(about Subject, format string, args ...any) {
	c.report(abi.SeverityWarning, about, fmt.Sprintf(format, args...))
}

// Refuse stops the deploy before any write. The hook goes on, so that the user sees every
// reason at once.
func (c *Call) Refuse(about Subject, format string, args ...any) {
	c.report(abi.SeverityError, about, fmt.Sprintf(format, args...))
}

func (c *Call) report(severity string, about Subject, message string) {
	reply := abi.Reply{Finding: &abi.Finding{Severity: severity, Message: message}}
	if about != nil {
		if f := about.field(); f.object != nil && f.object.item != nil {
			reply.ID, reply.Line = f.object.item, f.object.line
			reply.Finding.Path = f.path
		}
	}
	c.send(reply)
}

// Log writes a line to davit's log, under the plugin's name.
func (c *Call) Log(format string, args ...any) {
	_, _ = fmt.Fprintln(c.log, fmt.Sprintf(format, args...))
}

// Debug is [Call.Log] for lines that show only with --debug.
func (c *Call) Debug(format string, args ...any) {
	c.Log("[DEBUG] %s", strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", "\n[DEBUG] "))
}

func (c *Call) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}
