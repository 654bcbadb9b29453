package sdk

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"davit.dev/davit/sdk/abi"
)

const bufferSize = 64 << 10

// Main answers davit's call on the standard streams. It is all that a plugin's main does.
// From here on, what the plugin prints goes to the log.
func (p *Plugin) Main() {
	stdout := os.Stdout
	os.Stdout = os.Stderr
	if err := p.Serve(os.Stdin, stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// Serve answers one call. A hook's error or panic is part of the reply; Serve itself fails
// only if it cannot write.
func (p *Plugin) Serve(in io.Reader, out, log io.Writer) error {
	c := &Call{in: bufio.NewReaderSize(in, bufferSize), out: bufio.NewWriterSize(out, bufferSize), log: log}
	if err := p.dispatch(c); err != nil {
		c.sendSecrets()
		c.send(abi.Reply{ID: c.current, Error: cmp.Or(err.Error(), "the hook failed")})
	}
	_, _ = c.out.WriteString(`{"end":true}` + "\n") // Flush reports any failed write
	return c.out.Flush()
}

// sendSecrets tells davit the Secrets of a hook that failed, so that it can strike their new values from the error and the log.
func (c *Call) sendSecrets() {
	for _, o := range c.given {
		if o != nil && o.sentBy == nil && o.Kind() == "Secret" {
			_ = c.sendEdits(o) // the call has failed already
		}
	}
	for _, added := range c.added {
		if added.object.Kind() == "Secret" {
			c.sendAddition(added)
		}
	}
}

func (p *Plugin) dispatch(c *Call) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			for _, line := range strings.Split(strings.TrimSpace(string(debug.Stack())), "\n") {
				c.Debug("%s", line)
			}
			err = fmt.Errorf("panic%s: %v", panicSite(), cause)
		}
	}()
	request, err := c.readLine()
	if err != nil {
		return err
	}
	if version := request.At("abi").Int(); version != abi.Version && request.At("hook").String() != abi.Describe {
		return fmt.Errorf("called with ABI %d, but built for ABI %d", version, abi.Version)
	}
	if c.hook = request.At("hook").String(); c.hook == abi.Describe {
		return p.describe(c)
	}
	hook, ok := p.hooks[c.hook]
	if !ok {
		return fmt.Errorf("the plugin has no %s hook", c.hook)
	}
	// A davit that sends no operation is too old to know that it must refuse such a plugin.
	if c.request = request; c.Operation() == "" && (p.Unchanged || len(p.Requires) > 0) {
		return errors.New("this davit lacks features that the plugin requires; upgrade davit")
	}
	if err := p.configure(request.At("config")); err != nil {
		return err
	}
	if err := hook.run(c); err != nil {
		return err
	}
	c.current = nil
	for _, added := range c.added {
		if o := added.object; o.err != nil {
			return fmt.Errorf("new %s %s: %w", o.Kind(), o.Name(), o.err)
		}
		c.sendAddition(added)
	}
	return c.err
}

// panicSite returns " at main.go:12" for the innermost line of the plugin's own code.
func panicSite() string {
	callers := make([]uintptr, 64)
	frames := runtime.CallersFrames(callers[:runtime.Callers(1, callers)])
	for more := true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); isAuthors(frame.Function) {
			return fmt.Sprintf(" at %s:%d", path.Base(frame.File), frame.Line)
		}
	}
	return ""
}

// isAuthors tells a function from those of this package and the standard library,
// whose import paths start without a domain.
func isAuthors(function string) bool {
	root, _, isNested := strings.Cut(function, "/")
	return strings.HasPrefix(function, "main.") ||
		isNested && strings.Contains(root, ".") && !strings.HasPrefix(function, "davit.dev/davit/sdk.")
}

func (p *Plugin) describe(c *Call) error {
	d := abi.Description{
		ABI: abi.Version, Name: p.Name, Version: p.Version, Summary: p.Summary,
		Hooks: map[string][]abi.Matcher{}, Grants: p.Grants, Lookups: p.Lookups,
		Unchanged: p.Unchanged, Requires: p.Requires,
	}
	for name, hook := range p.hooks {
		d.Hooks[name] = append([]abi.Matcher{}, hook.match...)
	}
	if len(p.Lookups) > 0 && !slices.Contains(d.Grants, abi.GrantLookup) {
		d.Grants = append(slices.Clone(d.Grants), abi.GrantLookup)
	}
	var err error
	if d.Config, err = p.configSchema(); err != nil {
		return err
	}
	c.send(abi.Reply{Describe: &d})
	return c.err
}

// each visits the items as they arrive, so that a large app is never in memory at once.
func (c *Call) each(visit func(*Call, Change) error) error {
	for {
		item, ok, err := c.next()
		if !ok {
			return err
		}
		c.current, c.given = item.item, append(c.given[:0], item.Object)
		if err := visit(c, item); err != nil {
			return err
		}
		if c.err != nil {
			return c.err
		}
		c.current = nil
	}
}

func (c *Call) all() ([]Change, error) {
	var items []Change
	for {
		item, ok, err := c.next()
		if !ok {
			return items, err
		}
		items, c.given = append(items, item), append(c.given, item.Object)
	}
}

func (c *Call) next() (item Change, ok bool, err error) {
	if len(c.ahead) > 0 {
		item, c.ahead = c.ahead[0], c.ahead[1:]
		return item, true, nil
	}
	if c.ended {
		return item, false, nil
	}
	line, err := c.readLine()
	if err != nil {
		return item, false, err
	}
	if c.ended = line.get("end").value() == "true"; c.ended {
		return item, false, nil
	}
	id, _ := strconv.Atoi(line.get("id").value())
	return Change{line.get("op").value(), member(line, "object", &id), member(line, "live", &id), &id, line}, true, nil
}

func (c *Call) readLine() (*Object, error) {
	line, err := c.in.ReadString('\n')
	if line = strings.TrimSpace(line); !strings.HasPrefix(line, "{") {
		if err == nil || errors.Is(err, io.EOF) {
			err = errors.New("expected a line of JSON from davit on stdin")
		}
		return nil, err
	}
	return &Object{root: node{text: line}}, nil
}

func member(line *Object, key string, item *int) *Object {
	if n := line.get(key); n != nil && n.isMap() {
		return &Object{root: *n, item: item, source: line.get("source")}
	}
	return nil
}

func (c *Call) send(reply abi.Reply) {
	line, err := json.Marshal(reply)
	if err != nil {
		c.fail(err)
		return
	}
	_, _ = c.out.Write(append(line, '\n'))
}

func (c *Call) sendEdits(o *Object) error {
	o.sentBy = c
	switch {
	case o.err != nil:
		return o.err
	case o.dropped:
		c.send(abi.Reply{ID: o.item, Drop: true})
	case o.rewritten:
		c.sendObject(c.startLine(o.item), o)
	case len(o.edits) > 0:
		c.sendLine(appendEdits(c.startLine(o.item), o.edits))
	}
	return nil
}

func (c *Call) sendAddition(added addition) {
	line := c.startLine(nil)
	switch from := added.from; {
	case c.hook == abi.Parse && from != nil:
		line = appendNumber(appendNumber(line, `"id":`, *from.item), `"line":`, from.line)
	case from != nil:
		line = appendNumber(line, `"from":`, *from.item)
	}
	c.sendObject(line, added.object)
}

// Objects and edits bypass encoding/json, which in WASM would take most of a call's time.
func (c *Call) sendObject(line []byte, o *Object) {
	c.sendLine(o.root.appendJSON(append(line, `"object":`...)))
}

func (c *Call) startLine(item *int) []byte {
	line := append(c.out.AvailableBuffer(), '{')
	if item != nil {
		line = appendNumber(line, `"id":`, *item)
	}
	return line
}

func appendNumber(line []byte, key string, number int) []byte {
	return append(strconv.AppendInt(append(line, key...), int64(number), 10), ',')
}

func (c *Call) sendLine(line []byte) { _, _ = c.out.Write(append(line, "}\n"...)) }

func appendEdits(line []byte, edits []edit) []byte {
	line = append(line, `"edits":[`...)
	for _, e := range edits {
		line = append(line, `{"path":[`...)
		for _, step := range e.path {
			switch step := step.(type) {
			case string:
				line = append(appendQuoted(line, step), ',')
			case int:
				line = append(strconv.AppendInt(line, int64(step), 10), ',')
			}
		}
		if line = line[:len(line)-1]; e.value == "" {
			line = append(line, `],"delete":true},`...)
		} else {
			line = append(append(append(line, `],"value":`...), e.value...), "},"...)
		}
	}
	return append(line[:len(line)-1], ']')
}
