package plugins

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"path/filepath"

	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/internal/textfile"
	"davit.dev/davit/pipeline"
	"davit.dev/davit/sdk/abi"
)

// Refs implements pipeline.RefFinder.
func (s *stage) Refs(ctx context.Context, env *pipeline.Env, objects []*pipeline.Object) ([]pipeline.Ref, error) {
	c := s.objectCall(abi.Refs, env, objects)
	replies, err := c.ask(ctx)
	if err != nil {
		return nil, err
	}
	var refs []pipeline.Ref
	for _, r := range replies {
		from := c.subject(r)
		ref, err := decodeRef(from, r.Ref)
		if err != nil {
			return nil, c.fail(from, err)
		}
		if ref.To.Name != "" {
			refs = append(refs, ref)
		}
	}
	return refs, nil
}

func decodeRef(from *pipeline.Object, ref *abi.Ref) (pipeline.Ref, error) {
	path, err := decodePath(ref.Path)
	if err != nil {
		return pipeline.Ref{}, err
	}
	value, _ := from.Get(path...)
	name, isText := value.(string)
	to := pipeline.ID{Group: ref.Group, Kind: ref.Kind, Namespace: cmp.Or(ref.Namespace, from.ID().Namespace), Name: name}
	if to.Group == abi.CoreGroup {
		to.Group = ""
	}
	switch {
	case !isText:
		err = fmt.Errorf("its reference at %s does not lead to a string", path)
	case to.Kind == "" || !isPrintable(to.Group+to.Kind+to.Namespace):
		err = fmt.Errorf("its reference at %s needs a kind, group and namespace in plain text", path)
	case len(path) == 1 && (path[0] == "kind" || path[0] == "apiVersion"),
		len(path) == 2 && path[0] == "metadata",
		kinds.IsSecret(from.ID()) && path[0] != "metadata":
		err = fmt.Errorf("%s cannot be a reference", path)
	}
	return pipeline.Ref{From: from.ID(), Path: path, To: to}, err
}

// Equate implements pipeline.Equator.
func (s *stage) Equate(ctx context.Context, env *pipeline.Env, pairs []pipeline.Pair) ([][]pipeline.Path, error) {
	c := s.newCall(abi.Diff, env)
	for i, pair := range pairs {
		c.offer(item{place: i, object: pair.Desired, live: pair.Live})
	}
	replies, err := c.ask(ctx)
	if err != nil {
		return nil, err
	}
	same := make([][]pipeline.Path, len(pairs))
	for _, r := range replies {
		path, err := decodePath(r.Same.Path)
		if err == nil && len(path) == 0 {
			err = errors.New(`"same" needs the path of a field`)
		}
		if err != nil {
			return nil, c.fail(c.subject(r), err)
		}
		place := c.items[*r.ID].place
		same[place] = append(same[place], path)
	}
	return same, nil
}

// Check implements pipeline.Checker. Where there is no cluster, one that needs it is skipped with a warning.
func (s *stage) Check(ctx context.Context, env *pipeline.Env, plan *pipeline.Plan) error {
	c := s.planCall(abi.Check, env, plan.Changes)
	_, err := c.ask(ctx)
	if errors.Is(err, errNoCluster) {
		message := fmt.Sprintf("the check of plugin %s is skipped: %v", s.options.Name, errors.Unwrap(err))
		env.Report(c.newFinding(nil, pipeline.Warning, nil, message))
		return nil
	}
	return err
}

// Order implements pipeline.Orderer.
func (s *stage) Order(ctx context.Context, env *pipeline.Env, plan *pipeline.Plan) (pipeline.Ordering, error) {
	c := s.planCall(abi.Order, env, plan.Changes)
	replies, err := c.ask(ctx)
	if err != nil {
		return pipeline.Ordering{}, err
	}
	ordering := pipeline.Ordering{AwaitsUnchanged: s.module.Description.Unchanged}
	for _, r := range replies {
		first, then := r.Edge.First, r.Edge.Then
		if min(first, then) < 0 || max(first, then) >= len(c.items) || first == then {
			return pipeline.Ordering{}, c.fail(nil, fmt.Errorf("its edge from %d to %d does not join two of the changes that it was given", first, then))
		}
		before, after := plan.Changes[c.items[first].place].ID, plan.Changes[c.items[then].place].ID
		ordering.Edges = append(ordering.Edges, pipeline.Edge{
			First: pipeline.Node{ID: before}, Then: pipeline.Node{ID: after}, Why: "order hook", Origin: s.Origin,
		})
	}
	return ordering, nil
}

// planCall offers the changes that write something, and the others to a plugin that asks.
func (s *stage) planCall(hook string, env *pipeline.Env, changes []*pipeline.Change) *call {
	c := s.newCall(hook, env)
	for i, change := range changes {
		if hook == abi.Check && change.PolicyDelete() != nil {
			c.offer(item{place: i, op: abi.OpDelete, live: change.Live})
		}
		it := item{place: i, object: change.Desired, live: change.Live}
		switch {
		case change.Op == pipeline.Create:
			it.op, it.live = abi.OpCreate, nil
		case change.Op == pipeline.Delete && change.Strategy == pipeline.Orphan:
			it.op, it.object = abi.OpOrphan, nil
		case change.Op == pipeline.Delete:
			it.op, it.object = abi.OpDelete, nil
		case change.Op != pipeline.Update || change.Strategy == pipeline.Skip:
			if it.op = abi.OpKeep; !s.module.Description.Unchanged || hook == abi.Gate || change.Manifest == nil {
				continue
			}
		case mayReplace(change):
			it.op = abi.OpReplace
		default:
			it.op = abi.OpUpdate
		}
		c.offer(it)
	}
	return c
}

// mayReplace errs on the side that lets a check guard data: without the server's word, an
// update that is allowed to fall back on replacing counts as a replace.
func mayReplace(change *pipeline.Change) bool {
	return change.Replaces || !change.MetadataOnly &&
		(change.Strategy == pipeline.AlwaysReplace || change.Strategy == pipeline.FallbackOnReplace && change.Approximate != "")
}

// Ready implements pipeline.ReadyJudge.
func (s *stage) Ready(ctx context.Context, env *pipeline.Env, live []*pipeline.Object) ([]pipeline.Readiness, error) {
	c := s.newCall(abi.Ready, env)
	for i, obj := range live {
		// An object on its way out is never ready, whatever its status still says.
		if !marks.IsTerminating(obj) {
			c.offer(item{place: i, live: obj})
		}
	}
	return c.verdicts(ctx, len(live))
}

// Gate implements pipeline.Gate.
func (s *stage) Gate(ctx context.Context, env *pipeline.Env, changes []*pipeline.Change) ([]pipeline.Readiness, error) {
	return s.planCall(abi.Gate, env, changes).verdicts(ctx, len(changes))
}

func (c *call) verdicts(ctx context.Context, count int) ([]pipeline.Readiness, error) {
	replies, err := c.ask(ctx)
	if err != nil {
		return nil, err
	}
	verdicts := make([]pipeline.Readiness, count)
	for _, r := range replies {
		state, verdict := pipeline.State(r.Status.State), &verdicts[c.items[*r.ID].place]
		if state != pipeline.Ready && state != pipeline.Waiting && state != pipeline.Failed {
			return nil, c.fail(c.subject(r), fmt.Errorf("a state must be ready, waiting or failed, not %q", state))
		}
		if verdict.State != "" {
			return nil, c.fail(c.subject(r), errAnsweredTwice)
		}
		*verdict = pipeline.Readiness{
			State: state, Message: printable(c.redact(r.Status.Message)),
			Recheck: c.hook == abi.Ready && state == pipeline.Waiting && (c.granted(abi.GrantLookup) || c.granted(abi.GrantClock)),
		}
	}
	return verdicts, nil
}

var errAnsweredTwice = errors.New("it answered twice for this object")

// Matches implements pipeline.FileParser.
func (s *stage) Matches(name string) bool {
	return abi.MatchesFile(s.module.Description.Hooks[abi.Parse], filepath.ToSlash(name))
}

// Parse implements pipeline.Parser.
func (s *stage) Parse(ctx context.Context, env *pipeline.Env, files []pipeline.File) (parsed pipeline.Parsed, err error) {
	c := s.newCall(abi.Parse, env)
	for i, file := range files {
		c.items = append(c.items, item{place: i, file: &file, object: pipeline.NewObject(nil, pipeline.Source{File: file.Name})})
	}
	replies, err := c.run(ctx)
	if err != nil {
		return parsed, err
	}
	for _, r := range replies {
		obj, err := c.accept(r.tree, nil)
		if err != nil {
			return parsed, fmt.Errorf("%s: %w", c.place(r).Source(), err)
		}
		parsed.Objects = append(parsed.Objects, pipeline.NewObject(obj.Tree(), c.place(r).Source()))
	}
	return parsed, c.confirm(ctx, replies)
}

func encodeFile(file pipeline.File) map[string]any {
	if text, err := textfile.Decode(file.Name, file.Data); err == nil {
		return map[string]any{"path": filepath.ToSlash(file.Name), "text": string(text)}
	}
	return map[string]any{"path": filepath.ToSlash(file.Name), "base64": base64.StdEncoding.EncodeToString(file.Data)}
}
