package plugins

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"davit.dev/davit/pipeline"
	"davit.dev/davit/sdk/abi"
)

const (
	closingLine = `{"end":true}` + "\n"
	// maxReplies keeps a flood of tiny lines from costing the host far more than its bytes.
	maxReplies   = 1_000_000
	maxPathSteps = 1000
	// maxAdded bounds the objects that one call adds, each of which costs the host far more than the plugin.
	maxAdded = 50_000
)

var errTooManyAdded = fmt.Errorf("it added more than %d objects, which is the limit; divide the app", maxAdded)

// reply is a line of a plugin's output, with its object or edits decoded as a tree.
type reply struct {
	abi.Reply
	tree  map[string]any
	edits []any
}

// parseReplies reads a whole reply. On an error it also returns the lines before it.
// Errors never quote the text, which may hold a Secret's value.
func parseReplies(stdout []byte, given int) ([]reply, error) {
	var replies []reply
	number, objects, closed := 0, 0, false
	for line := range bytes.Lines(stdout) {
		number++
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		if closed {
			return replies, errors.New("its reply goes on after the closing line")
		}
		r, err := parseReply(line)
		if r.tree != nil {
			objects++
		}
		switch {
		case objects > given+maxAdded:
			return nil, errTooManyAdded
		case err != nil && !bytes.HasSuffix(line, []byte("\n")) && line[0] == '{':
			return replies, fmt.Errorf("its reply breaks off in line %d", number)
		case err != nil:
			return replies, fmt.Errorf("line %d of its reply %w", number, err)
		case len(replies) == maxReplies:
			return replies, fmt.Errorf("its reply has more than %d lines", maxReplies)
		case r.End:
			closed = true
		default:
			replies = append(replies, r)
		}
	}
	if !closed {
		return replies, errors.New(`it ended without the closing line {"end":true}, so its reply may be incomplete`)
	}
	return replies, nil
}

func parseReply(line []byte) (r reply, err error) {
	decoded, _ := pipeline.DecodeJSON(line)
	fields, ok := decoded.(map[string]any)
	if !ok {
		return r, errors.New("is not a JSON object (logs belong on stderr)")
	}
	r.tree, _ = fields["object"].(map[string]any)
	r.edits, _ = fields["edits"].([]any)
	if r.tree != nil && fields["edits"] == nil || r.edits != nil && fields["object"] == nil {
		// These are nearly all of a reply, and are decoded only once.
		delete(fields, "object")
		delete(fields, "edits")
		if line, err = pipeline.AppendJSON(nil, fields); err != nil {
			return r, err
		}
	}
	var mismatch *json.UnmarshalTypeError
	if err := json.Unmarshal(line, &r.Reply); errors.As(err, &mismatch) {
		return r, fmt.Errorf("has the wrong type of value in %q", mismatch.Field)
	} else if err != nil {
		return r, errors.New("is not a reply")
	}
	if r.tree == nil && r.Object != nil && string(r.Object) != "null" {
		return r, errors.New(`has an "object" that is not a JSON object`)
	}
	if r.kind() == "" {
		return r, errors.New("must have exactly one of object, edits, drop, ref, same, edge, status, finding, lookup, list, error and end")
	}
	return r, nil
}

// kind names the line's one field. It is empty if there are none or several.
func (r *reply) kind() (kind string) {
	for _, field := range []struct {
		name string
		set  bool
	}{
		{"describe", r.Describe != nil}, {"object", r.tree != nil}, {"edits", r.edits != nil}, {"drop", r.Drop},
		{"ref", r.Ref != nil}, {"edge", r.Edge != nil}, {"status", r.Status != nil}, {"finding", r.Finding != nil},
		{"same", r.Same != nil}, {"list", r.List != nil}, {"lookup", r.Lookup != nil}, {"error", r.Error != ""}, {"end", r.End},
	} {
		if field.set && kind != "" {
			return ""
		} else if field.set {
			kind = field.name
		}
	}
	return kind
}

func decodePath(steps []any) (pipeline.Path, error) {
	if len(steps) > maxPathSteps {
		return nil, fmt.Errorf("a path may have %d steps at most", maxPathSteps)
	}
	var path pipeline.Path
	for _, step := range steps {
		index, isNumber := step.(float64)
		if whole, ok := step.(int64); ok {
			index, isNumber = float64(whole), true
		}
		if isNumber && index >= 0 && index <= math.MaxInt32 && index == math.Trunc(index) {
			step = int(index)
		} else if _, isKey := step.(string); !isKey {
			return nil, errors.New("a path may hold only keys and list indexes")
		}
		path = append(path, step)
	}
	return path, nil
}
