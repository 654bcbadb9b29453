package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// Pipeline is a set of stages. Within each list they run in order.
type Pipeline struct {
	// Parse takes files from the YAML reader. A file goes to the first that matches.
	Parse []FileParser
	// Transform needs no snapshot; its result is what render prints and what a
	// revision stores.
	Transform []Transformer
	// Prepare runs once namespaces are final and Env.Live is known.
	Prepare []Transformer
	Refs    []RefFinder
	Version Versioner
	Rebase  []Rebaser
	Equate  []Equator
	Diff    Differ
	// Preflight runs along with Check, and also if the server refuses a write: those
	// checks know some of what the server knows, and can say it better.
	Preflight []Checker
	Check     []Checker
	Order     []Orderer
	// Gate is asked before each write, and any one can hold it.
	Gate []Gate
	// Ready is asked from last to first, and the first opinion counts.
	Ready []ReadyJudge
}

// Then returns a pipeline in which next's stages follow p's, and so have the
// last word.
func (p Pipeline) Then(next Pipeline) Pipeline {
	p.Parse = slices.Concat(p.Parse, next.Parse)
	p.Transform = slices.Concat(p.Transform, next.Transform)
	p.Prepare = slices.Concat(p.Prepare, next.Prepare)
	p.Refs = slices.Concat(p.Refs, next.Refs)
	p.Rebase = slices.Concat(p.Rebase, next.Rebase)
	p.Equate = slices.Concat(p.Equate, next.Equate)
	p.Preflight = slices.Concat(p.Preflight, next.Preflight)
	p.Check = slices.Concat(p.Check, next.Check)
	p.Order = slices.Concat(p.Order, next.Order)
	p.Gate = slices.Concat(p.Gate, next.Gate)
	p.Ready = slices.Concat(p.Ready, next.Ready)
	if next.Version != nil {
		p.Version = next.Version
	}
	if next.Diff != nil {
		p.Diff = next.Diff
	}
	return p
}

// Render takes manifests through the Transform stages.
func (p Pipeline) Render(ctx context.Context, env *Env, objects []*Object) ([]*Object, error) {
	return transform(ctx, env, p.Transform, objects)
}

func transform(ctx context.Context, env *Env, stages []Transformer, objects []*Object) ([]*Object, error) {
	if err := checkGiven(objects); err != nil {
		return nil, err
	}
	for _, stage := range stages {
		given := settle(objects)
		returned, err := stage.Transform(ctx, env.forStage(stage), slices.Clone(given))
		if err != nil {
			return nil, err
		}
		objects = credit(stage, given, returned)
		for _, obj := range objects {
			if obj == nil {
				return nil, fmt.Errorf("%s returned a nil object", stage.Stage())
			}
			if obj.origin != nil && (obj.apiVersion == "" || obj.id.Kind == "" || obj.id.Name == "") {
				return nil, objectError(obj, stage, errors.New("the result lacks apiVersion, kind or metadata.name"))
			}
		}
		if err := checkStage(stage, given, objects); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// settle credits edits made outside any stage, such as a default namespace, so
// that the next stage is not blamed for them.
func settle(objects []*Object) []*Object {
	objects = slices.Clone(objects)
	for i, obj := range objects {
		if obj.origin == nil && obj.parent != nil {
			settled := *obj
			settled.origin = &Origin{Kind: FromBuiltin, Name: "deploy options"}
			objects[i] = &settled
		}
	}
	return objects
}

func objectError(obj *Object, stage Stage, err error) error {
	if obj.source.File == "" {
		return fmt.Errorf("%s: %s: %w", obj.id, stage.Stage(), err)
	}
	return fmt.Errorf("%s: %s: %s: %w", obj.source, obj.id, stage.Stage(), err)
}

// foresee tells the built-in judge of a plan's changes.
func (p Pipeline) foresee(changes []*Change) {
	for _, stage := range p.Ready {
		if stage, ok := stage.(supervisor); ok {
			stage.Foresee(changes)
		}
	}
}

// Readiness judges live objects. One on which no stage has an opinion is ready.
func (p Pipeline) Readiness(ctx context.Context, env *Env, live []*Object) ([]Readiness, error) {
	verdicts := make([]Readiness, len(live))
	for at, stage := range slices.Backward(p.Ready) {
		var open []*Object
		var places []int
		for i, obj := range live {
			if verdicts[i].State == "" {
				open, places = append(open, obj), append(places, i)
			}
		}
		if len(open) == 0 {
			break
		}
		answers, err := stage.Ready(ctx, env.forStage(stage), open)
		if err != nil {
			return nil, err
		}
		if len(answers) != len(open) {
			return nil, fmt.Errorf("%s judged %d of %d objects", stage.Stage(), len(answers), len(open))
		}
		for i, answer := range answers {
			if answer.State != "" && answer.By == (Origin{}) {
				answer.By = stage.Stage()
			}
			if first, ok := p.Ready[0].(supervisor); ok && at > 0 && answer.State != "" {
				answer = first.Review(env, open[i], answer)
			}
			verdicts[places[i]] = answer
		}
	}
	for i := range verdicts {
		if verdicts[i].State == "" {
			verdicts[i].State = Ready
		}
	}
	return verdicts, nil
}
