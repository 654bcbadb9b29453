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
	hook string
	in   *bufio.Reader
	out  *bufio.Writer
	log  io.Writer

	ahead   []Change // items that were read early, to reach a lookup's answer
	ended   bool     // the input's closing line was read
	current *int     // the item to blame for an error
	added   []*Object
	err     error
}

// Add puts a new object into the app, as it stands when the hook ends. It is for transforms.
func (c *Call) Add(o *Object) {
	c.transformOnly("Add")
	c.added, o.added = append(c.added, o), true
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
	if c.hook != abi.Transform {
		c.fail(fmt.Errorf("only a transform can use Call.%s", method))
	}
}

// Subject is what a finding is about: an [*Object], a [Field], a [Change], or nil for the
// app as a whole.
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
			reply.ID, reply.Finding.Path = f.object.item, f.path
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

// Lookup reads an object from the cluster, and returns nil if there is none. The read must
// be declared in [Plugin.Lookups]. If davit refuses or cannot make it, the call fails.
func (c *Call) Lookup(target Lookup) (*Object, error) {
	rest, err := c.all()
	if err != nil {
		return nil, err
	}
	c.ahead = rest
	c.send(abi.Reply{Lookup: &target})
	if err := c.out.Flush(); err != nil {
		return nil, err
	}
	answer, err := c.readLine()
	if err != nil {
		return nil, fmt.Errorf("look up %s %s: %w", target.Kind, target.Name, err)
	}
	return member(answer, "live", nil), nil
}

func (c *Call) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}
