package sdktest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"davit.dev/davit/sdk"
	"davit.dev/davit/sdk/abi"
)

func (h Host) run(hook string, changes []sdk.Change) (Result, error) {
	described, err := h.call(abi.Describe, nil, nil)
	if err != nil {
		return Result{}, err
	}
	description := described.replies[0].Describe
	matchers, ok := description.Hooks[hook]
	if !ok {
		return Result{}, fmt.Errorf("plugin %s has no %s hook", description.Name, hook)
	}
	var items []abi.Item
	for i, change := range changes {
		if matches(matchers, change.Object) || matches(matchers, change.Live) {
			items = append(items, abi.Item{ID: i, Op: change.Op, Object: raw(change.Object), Live: raw(change.Live)})
		}
	}
	done := &exchange{}
	if len(items) > 0 || hook == abi.Transform && len(matchers) == 0 {
		if done, err = h.call(hook, items, description.Lookups); err != nil {
			return Result{Log: done.log.String()}, err
		}
	}
	return done.result(hook, changes), nil
}

// exchange is the host's end of one call. The plugin writes its replies to it.
type exchange struct {
	cluster []*sdk.Object
	allowed []abi.Lookup
	input   bytes.Buffer
	partial []byte
	replies []abi.Reply
	log     strings.Builder
}

func (h Host) call(hook string, items []abi.Item, allowed []abi.Lookup) (*exchange, error) {
	e := &exchange{cluster: h.Cluster, allowed: allowed}
	lines := []any{abi.Request{ABI: abi.Version, Hook: hook, Config: json.RawMessage(h.Config)}}
	for _, item := range items {
		lines = append(lines, item)
	}
	for _, line := range append(lines, abi.Reply{End: true}) {
		if err := json.NewEncoder(&e.input).Encode(line); err != nil {
			return e, fmt.Errorf("the config is not JSON: %w", err)
		}
	}
	return e, h.Plugin.Serve(&e.input, e, &e.log)
}

func (e *exchange) Write(data []byte) (int, error) {
	e.partial = append(e.partial, data...)
	for {
		line, rest, complete := bytes.Cut(e.partial, []byte("\n"))
		if !complete {
			return len(data), nil
		}
		e.partial = rest
		var reply abi.Reply
		err := json.Unmarshal(line, &reply)
		switch {
		case reply.Error != "":
			err = errors.New(reply.Error)
		case reply.Lookup != nil:
			err = e.answer(*reply.Lookup)
		}
		if err != nil {
			return 0, err
		}
		e.replies = append(e.replies, reply)
	}
}

func (e *exchange) answer(want abi.Lookup) error {
	if !slices.ContainsFunc(e.allowed, func(l abi.Lookup) bool { return l.Allows(want) }) {
		return fmt.Errorf("the lookup of %s %s is not declared in Plugin.Lookups", want.Kind, want.Name)
	}
	var answer abi.Item
	for _, o := range e.cluster {
		if want.Name != "" && want.Allows(abi.Lookup{APIVersion: o.APIVersion(), Kind: o.Kind(), Namespace: o.Namespace(), Name: o.Name()}) {
			answer.Live = raw(o)
			break
		}
	}
	return json.NewEncoder(&e.input).Encode(answer)
}

func (e *exchange) result(hook string, changes []sdk.Change) Result {
	result := Result{Log: e.log.String()}
	if hook == abi.Transform || hook == abi.Rebase {
		for _, change := range changes {
			result.Objects = append(result.Objects, change.Object)
		}
	}
	for _, reply := range e.replies {
		var subject *sdk.Object
		if reply.ID != nil {
			subject = changes[*reply.ID].Target()
		}
		switch {
		case reply.Object != nil && reply.ID == nil:
			result.Objects = append(result.Objects, sdk.MustParse(string(reply.Object)))
		case reply.Object != nil:
			result.Objects[*reply.ID] = sdk.MustParse(string(reply.Object))
		case reply.Edits != nil:
			result.Objects[*reply.ID] = edited(subject, reply.Edits)
		case reply.Drop:
			result.Objects[*reply.ID] = nil
		case reply.Ref != nil:
			r := reply.Ref
			result.Refs = append(result.Refs, sdk.Ref{Name: subject.At(steps(r.Path)...), Group: r.Group, Kind: r.Kind, Namespace: r.Namespace})
		case reply.Edge != nil:
			result.Edges = append(result.Edges, sdk.Edge{First: changes[reply.Edge.First], Then: changes[reply.Edge.Then]})
		case reply.Status != nil:
			result.Status = *reply.Status
		case reply.Finding != nil:
			f := reply.Finding
			result.Findings = append(result.Findings, Finding{f.Severity == abi.SeverityError, f.Message, subject, steps(f.Path)})
		}
	}
	result.Objects = slices.DeleteFunc(result.Objects, func(o *sdk.Object) bool { return o == nil })
	return result
}

func edited(o *sdk.Object, edits []abi.Edit) *sdk.Object {
	o = o.Copy()
	for _, edit := range edits {
		if field := o.At(steps(edit.Path)...); edit.Delete {
			field.Delete()
		} else {
			field.Set(edit.Value)
		}
	}
	return o
}

func matches(matchers []abi.Matcher, o *sdk.Object) bool {
	return o != nil && abi.Matches(matchers, abi.Candidate{
		Group: o.Group(), Kind: o.Kind(), Namespace: o.Namespace(), Name: o.Name(),
		Metadata: func(section, key string) (string, bool) {
			entry := o.At("metadata", section, key)
			return entry.String(), entry.Exists()
		},
	})
}

func raw(o *sdk.Object) json.RawMessage {
	if o == nil {
		return nil
	}
	return json.RawMessage(o.String())
}

// steps turns the indexes of a decoded path back into ints.
func steps(path []any) []any {
	for i, step := range path {
		if index, ok := step.(float64); ok {
			path[i] = int(index)
		}
	}
	return path
}
