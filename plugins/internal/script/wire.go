package script

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.starlark.net/starlark"

	"davit.dev/davit/sdk/abi"
)

const bufferSize = 64 << 10

// call is one run of a hook, and the value that the script knows as call.
type call struct {
	world   World
	in      *bufio.Reader
	out     *bufio.Writer
	thread  *starlark.Thread
	request abi.Request
	items   []*item

	// function is the hook that runs or last ran, and current the item that it was given, unless it got all.
	function *starlark.Function
	current  *item
	added    []addition
	places   map[starlark.Value]place
	// line is the last that the script has reached.
	line int
	// exceeded is the limit that has stopped the script.
	exceeded error
}

// addition is a new object.
type addition struct {
	object *starlark.Dict
	// from is what it was made from, and may be nil. line is the line in that, if it is a file.
	from *item
	line int
	// at is where the script added it.
	at string
}

func newCall(world World) *call {
	c := &call{
		world:  world,
		in:     bufio.NewReaderSize(world.In, bufferSize),
		out:    bufio.NewWriterSize(world.Out, bufferSize),
		places: map[starlark.Value]place{},
	}
	c.thread = &starlark.Thread{Print: func(_ *starlark.Thread, text string) { c.log("", text) }, OnMaxSteps: c.step}
	c.thread.SetMaxExecutionSteps(1) // so every step is over it
	return c
}

// edits reports whether the hook's objects are its to change.
func (c *call) edits() bool { return c.request.Hook == abi.Transform || c.request.Hook == abi.Rebase }

// readInput reads through the closing line, since the answer to a lookup follows that.
func (c *call) readInput() error {
	line, err := c.in.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &c.request)
	}
	for err == nil {
		if line, err = c.in.ReadBytes('\n'); bytes.HasPrefix(line, []byte(`{"end":`)) {
			return nil
		}
		c.items = append(c.items, &item{id: len(c.items), line: line})
	}
	return fmt.Errorf("read the input: %w", err)
}

func (c *call) send(reply abi.Reply) {
	line, _ := json.Marshal(reply)         // it holds only trees
	_, _ = c.out.Write(append(line, '\n')) // Flush reports a failed write
}

func (c *call) log(level, text string) {
	_, _ = io.WriteString(c.world.Log, level+strings.ReplaceAll(text, "\n", "\n"+level)+"\n")
}

// sendResults sends the objects as they stand when the hook has ended.
func (c *call) sendResults() error {
	for _, c.current = range c.items {
		if err := c.sendEdits(c.current); err != nil {
			return fmt.Errorf("%s: %w", lineOf(c.function), err)
		}
	}
	for len(c.added) > 0 {
		added := c.added[0]
		c.current = added.from
		if err := c.sendAddition(added); err != nil {
			return fmt.Errorf("%s: %w", added.at, err)
		}
		c.added = c.added[1:]
	}
	return nil
}

// sendEdits sends only what has changed, so the rest stays exactly as it was. It sends an item once.
func (c *call) sendEdits(it *item) error {
	given := it.given
	it.given = nil
	switch {
	case given == nil:
		return nil
	case it.dropped:
		c.send(abi.Reply{ID: &it.id, Drop: true})
		return nil
	}
	edits, err := appendEdits(nil, nil, given, it.object)
	if err != nil || len(edits) == 0 {
		return err
	}
	reply := abi.Reply{ID: &it.id, Edits: edits}
	if len(edits) > abi.MaxEdits {
		reply.Edits = nil
		if reply.Object, err = toJSON(it.object, nil); err != nil {
			return err
		}
	}
	c.send(reply)
	return nil
}

func (c *call) sendAddition(added addition) error {
	object, err := toJSON(added.object, nil)
	if err != nil {
		return err
	}
	isConfig := isKind(added.object, "Config") // which has no name
	if textAt(added.object, "apiVersion") == "" || textAt(added.object, "kind") == "" || !isConfig && textAt(added.object, "metadata", "name") == "" {
		return errors.New("the object to add lacks apiVersion, kind or metadata.name")
	}
	reply := abi.Reply{Object: object, From: added.from.reference()}
	if c.request.Hook == abi.Parse {
		reply = abi.Reply{Object: object, ID: added.from.reference(), Line: added.line}
	}
	c.send(reply)
	return nil
}

// sendSecrets tells davit the Secrets of a hook that failed, so that it can strike their new values
// from the error and the log.
func (c *call) sendSecrets() {
	for _, it := range c.items {
		if isKind(it.object, "Secret") {
			_ = c.sendEdits(it) // the call has failed already
		}
	}
	for _, added := range c.added {
		if isKind(added.object, "Secret") {
			_ = c.sendAddition(added)
		}
	}
}

func isKind(object starlark.Value, kind string) bool { return textAt(object, "kind") == kind }

func textAt(object starlark.Value, path ...any) string {
	return textOf(follow(object, path))
}
