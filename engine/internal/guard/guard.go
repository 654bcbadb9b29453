// Package guard keeps a plan from losing anything. [Spare] takes out the deletes of objects that must stay, and
// [Check] refuses what is left if it goes too far. Both judge the cluster as the plan will leave it.
//
// Nothing here edits its input or asks which operation is running: what differs between them is data in [Input].
package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"davit.dev/davit/internal/abridge"
	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/pipeline"
)

// Verdict is what the guards have to say about a plan.
type Verdict struct {
	// Findings refuse the plan if they are errors. Each says what would be lost, and how to allow it.
	Findings []pipeline.Finding
	// Losses is the data that the plan erases and the limits do not allow. Unless a person has seen
	// and accepted them, the plan must be refused with a [DataLossError].
	Losses []Loss
	// Notices name the data that goes without a row of its own, where every loss is allowed.
	Notices []string
}

// These, [dependents] and [checkData] are all the rules that refuse a plan, by what they look at.
var (
	planGuards    = []func(Input) []pipeline.Finding{unreadSource, partialTakeover, deleteCount, recordNamespace, unmadeVersions}
	changeGuards  = []func(context.Context, Input, *pipeline.Change) []pipeline.Finding{unlabelled, overwritesGenerated, protected, refused, tooLarge}
	clusterGuards = []func(context.Context, Cluster, Input) ([]pipeline.Finding, error){holders, helmReleases, tracked}
)

// Check runs every guard on a plan whose changes are final.
func Check(ctx context.Context, cluster Cluster, in Input) (Verdict, error) {
	cluster = &contentsOnce{Cluster: cluster}
	in.Others.Changes = withPolicyDeletes(in.Others.Changes)
	if !in.Removal { // which has a row for each of those objects
		in.Changes = withPolicyDeletes(in.Changes)
	}
	var findings []pipeline.Finding
	for _, rule := range planGuards {
		findings = append(findings, rule(in)...)
	}
	for _, change := range in.Changes {
		findings = append(findings, checkChange(ctx, in, change)...)
	}
	along, err := falloutOf(ctx, cluster, in, in.Changes, whenPlanned)
	if err != nil {
		return Verdict{}, err
	}
	precious, err := dependents(ctx, in, along)
	if err != nil {
		return Verdict{}, err
	}
	findings = append(findings, precious...)
	for _, rule := range clusterGuards {
		found, err := rule(ctx, cluster, in)
		if err != nil {
			return Verdict{}, err
		}
		findings = append(findings, found...)
	}
	verdict, err := checkData(ctx, cluster, in, in.Changes, along)
	verdict.Findings = append(findings, verdict.Findings...)
	return verdict, err
}

// Recheck judges one change of a plan again while that is applied: when the change has been planned anew,
// and just before its object is deleted or replaced. Nobody can be asked by then, so a loss of data that the
// limits do not allow is a [DataLossError].
func Recheck(ctx context.Context, cluster Cluster, in Input, change *pipeline.Change) ([]pipeline.Finding, error) {
	cluster = &contentsOnce{Cluster: cluster}
	findings := checkChange(ctx, in, change)
	if kinds.HoldsObjects(change.ID) && ends(change) && !in.Limits.DeleteContents {
		blocking, err := blockersOf(ctx, cluster, in, change.Live)
		if err != nil {
			return nil, err
		}
		if !blocking.empty() {
			return nil, errors.New(blocking.refusal())
		}
	}
	if !in.Limits.guardsData() {
		return findings, nil
	}
	changes := []*pipeline.Change{change}
	along, err := falloutOf(ctx, cluster, in, changes, beforeDelete)
	if err != nil {
		return nil, err
	}
	data, err := checkData(ctx, cluster, in, changes, along)
	if len(data.Losses) > 0 {
		err = &DataLossError{data.Losses}
	}
	return append(findings, data.Findings...), err
}

func checkChange(ctx context.Context, in Input, change *pipeline.Change) (findings []pipeline.Finding) {
	if !change.Writes() {
		return nil
	}
	for _, rule := range changeGuards {
		findings = append(findings, rule(ctx, in, change)...)
	}
	return findings
}

// Replaces reports whether a change deletes its object and creates it again.
func Replaces(change *pipeline.Change) bool {
	recreates := change.Replaces || change.Strategy == pipeline.AlwaysReplace
	return change.Op == pipeline.Update && !change.MetadataOnly && recreates
}

// ends reports whether a change deletes its live object, for good or to replace it.
func ends(change *pipeline.Change) bool { return change.Deletes() || Replaces(change) }

// refusal is about the object id, or about the whole plan if that is zero.
func refusal(id pipeline.ID, format string, args ...any) []pipeline.Finding {
	return []pipeline.Finding{{Severity: pipeline.Error, ID: id, Message: fmt.Sprintf(format, args...)}}
}

// refusalAt also names the file and line of the change's manifest.
func refusalAt(change *pipeline.Change, format string, args ...any) []pipeline.Finding {
	return []pipeline.Finding{change.Object().Finding(pipeline.Error, nil, fmt.Sprintf(format, args...))}
}

// Describe names the objects of changes.
func Describe(changes []*pipeline.Change) []string {
	names := make([]string, len(changes))
	for i, change := range changes {
		names[i] = change.Object().String()
	}
	return names
}

// Some joins the first few names.
func Some(names []string) string { return abridge.Join(names, 5) }

// filter returns the items that pass, in a slice of their own.
func filter[T any](items []T, passes func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !passes(item) })
}

// forEach runs a rule that reads the cluster on several items at a time, and keeps their order.
func forEach[T, R any](ctx context.Context, items []T, rule func(context.Context, T) ([]R, error)) ([]R, error) {
	results := make([][]R, len(items))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for i, item := range items {
		group.Go(func() (err error) {
			results[i], err = rule(ctx, item)
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(results...), err
}
