package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"davit.dev/davit/pipeline"
)

type fixedOrder struct {
	pipeline.Origin
	ordering pipeline.Ordering
}

func (f fixedOrder) Order(context.Context, *pipeline.Env, *pipeline.Plan) (pipeline.Ordering, error) {
	return f.ordering, nil
}

// review orders one change for each letter; "u" is unchanged. An edge is "a<b", or
// "a?b" if it is optional, and an end of several letters is a group.
func review(letters string, edges ...string) (pipeline.Graph, error) {
	plan := &pipeline.Plan{}
	for _, letter := range letters {
		change := &pipeline.Change{ID: pipeline.ID{Kind: "K", Name: string(letter)}, Op: pipeline.Create}
		if letter == 'u' {
			change.Op, change.Wait = pipeline.Noop, pipeline.WaitReconcile
		}
		plan.Changes = append(plan.Changes, change)
	}
	ordering := pipeline.Ordering{Groups: map[string][]pipeline.ID{}}
	node := func(end string) pipeline.Node {
		if len(end) == 1 {
			return pipeline.Node{ID: pipeline.ID{Kind: "K", Name: end}}
		}
		for _, letter := range end {
			ordering.Groups[end] = append(ordering.Groups[end], pipeline.ID{Kind: "K", Name: string(letter)})
		}
		return pipeline.Node{Group: end}
	}
	for _, edge := range edges {
		at := strings.IndexAny(edge, "<?")
		ordering.Edges = append(ordering.Edges, pipeline.Edge{First: node(edge[:at]), Then: node(edge[at+1:]), Optional: edge[at] == '?', Why: edge})
	}
	stages := pipeline.Pipeline{Order: []pipeline.Orderer{fixedOrder{pipeline.Origin{Name: "test"}, ordering}}}
	err := stages.Review(context.Background(), &pipeline.Env{}, plan)
	return plan.Graph, err
}

// waits returns every pair "ab" in which b waits for a, directly or not.
func waits(t *testing.T, graph pipeline.Graph) []string {
	t.Helper()
	before := make([]map[string]bool, len(graph))
	var pairs []string
	for i, step := range graph {
		before[i] = map[string]bool{}
		for _, dependency := range step.After {
			if dependency.Step >= i {
				t.Fatalf("step %d waits for step %d, which is not before it", i, dependency.Step)
			}
			for name := range before[dependency.Step] {
				before[i][name] = true
			}
			if change := graph[dependency.Step].Change; change != nil {
				before[i][change.ID.Name] = true
			}
		}
		for name := range before[i] {
			if step.Change != nil {
				pairs = append(pairs, name+step.Change.ID.Name)
			}
		}
	}
	slices.Sort(pairs)
	return pairs
}

func TestOrder(t *testing.T) {
	for name, c := range map[string]struct{ edges, want string }{
		"a group waits for a group":                     {"ab<cd", "ac ad bc bd"},
		"order does not carry through the unchanged":    {"a<u u<b", ""},
		"a member does not wait for itself":             {"abc<a", "ba ca"},
		"an optional edge gives way":                    {"b?a a<b", "ab"},
		"the earlier of two optional edges stays":       {"b?a a?b", "ba"},
		"a group gives way only for the member at odds": {"c<a ab?cd", "ad bc ba bd ca cd"},
	} {
		graph, err := review("abcdu", strings.Fields(c.edges)...)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got, want := waits(t, graph), slices.Sorted(slices.Values(strings.Fields(c.want))); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestMembersThatAllWaitForTheirOwnGroupAreACycle(t *testing.T) {
	for _, edges := range []string{"abcd<a abcd<a abcd<b abcd<c", "a<abcd b<abcd c<abcd d<abcd", "abcd<abcd", "abc<bcd"} {
		if _, err := review("abcd", strings.Fields(edges)...); !errors.As(err, new(*pipeline.CycleError)) {
			t.Errorf("%s: got %v, want a cycle", edges, err)
		}
	}
}

func TestACycleNamesItsRules(t *testing.T) {
	_, err := review("abcd", "ad<b", "b<c", "c<a")
	var cycle *pipeline.CycleError
	if !errors.As(err, &cycle) || len(cycle.Edges) != 3 {
		t.Fatalf("got %v, want a cycle of three", err)
	}
	if want := "K/b waits for K/a: ad<b, from test"; !strings.Contains(err.Error(), want) {
		t.Errorf("%q lacks %q", err, want)
	}
}

// waitsPairByPair is what review must come to, worked out without groups or shortcuts.
func waitsPairByPair(letters string, edges []string) []string {
	pairs := map[string]bool{}
	atOrBefore := func(a, b rune) bool { return a == b || pairs[string(a)+string(b)] }
	for _, edge := range edges {
		at := strings.IndexAny(edge, "<?")
		for _, then := range edge[at+1:] {
			for _, first := range edge[:at] {
				if atOrBefore(then, first) {
					continue
				}
				for _, a := range letters {
					for _, b := range letters {
						if atOrBefore(a, first) && atOrBefore(then, b) {
							pairs[string(a)+string(b)] = true
						}
					}
				}
			}
		}
	}
	return slices.Sorted(maps.Keys(pairs))
}

func TestOptionalEdgesGiveWayOnlyWhereTheyCloseACycle(t *testing.T) {
	const letters = "abcdefgh"
	random := rand.New(rand.NewPCG(1, 2))
	end := func() string {
		from := random.IntN(len(letters))
		return letters[from:min(len(letters), from+1+random.IntN(4))]
	}
	for round := range 3000 {
		edges := []string{"abc<de", "de<fg"}[:random.IntN(3)]
		for range 8 {
			first, then := end(), end()
			// A group that many rules share is split again and again.
			switch shared := []string{"abcdefgh", "bdfgh"}[random.IntN(2)]; round % 3 * random.IntN(3) {
			case 1, 4:
				first = shared
			case 2:
				then = shared
			}
			edges = append(slices.Clip(edges), first+"?"+then)
		}
		graph, err := review(letters, edges...)
		if err != nil {
			t.Fatalf("%v: %v", edges, err)
		}
		changes := slices.DeleteFunc(slices.Clone(graph), func(step pipeline.Step) bool { return step.Change == nil })
		if got, want := waits(t, graph), waitsPairByPair(letters, edges); len(changes) != len(letters) || !slices.Equal(got, want) {
			t.Fatalf("%v: got %d changes and %v, want %v", edges, len(changes), got, want)
		}
	}
}

func TestEdgesStayLinear(t *testing.T) {
	const half = 500
	plan, ordering := &pipeline.Plan{}, pipeline.Ordering{Groups: map[string][]pipeline.ID{}}
	for i := range 2 * half {
		id := pipeline.ID{Name: fmt.Sprint(i)}
		plan.Changes = append(plan.Changes, &pipeline.Change{ID: id, Op: pipeline.Create})
		if i < half {
			ordering.Groups["first"] = append(ordering.Groups["first"], id)
		} else {
			ordering.Edges = append(ordering.Edges, pipeline.Edge{First: pipeline.Node{Group: "first"}, Then: pipeline.Node{ID: id}, Optional: true})
		}
	}
	stages := pipeline.Pipeline{Order: []pipeline.Orderer{fixedOrder{ordering: ordering}}}
	if err := stages.Review(context.Background(), &pipeline.Env{}, plan); err != nil {
		t.Fatal(err)
	}
	edges := 0
	for _, step := range plan.Graph {
		edges += len(step.After)
	}
	if edges != 2*half {
		t.Errorf("%d changes have %d edges", 2*half, edges)
	}
}

// The default rules put workloads after all ConfigMaps, while a user's groups put
// some ConfigMaps after some workloads.
func TestEdgesStayLinearWhenAGroupGivesWay(t *testing.T) {
	const each = 200
	plan, ordering := &pipeline.Plan{}, pipeline.Ordering{Groups: map[string][]pipeline.ID{}}
	for i := range 3 * each {
		id, group := pipeline.ID{Name: fmt.Sprint(i)}, []string{"early", "workloads", "late"}[i/each]
		plan.Changes = append(plan.Changes, &pipeline.Change{ID: id, Op: pipeline.Create})
		ordering.Groups[group] = append(ordering.Groups[group], id)
		if group == "workloads" {
			ordering.Edges = append(ordering.Edges, pipeline.Edge{First: pipeline.Node{Group: "config"}, Then: pipeline.Node{ID: id}, Optional: true})
		}
	}
	ordering.Groups["config"] = slices.Concat(ordering.Groups["early"], ordering.Groups["late"])
	ordering.Edges = append(ordering.Edges, pipeline.Edge{First: pipeline.Node{Group: "workloads"}, Then: pipeline.Node{Group: "late"}})
	stages := pipeline.Pipeline{Order: []pipeline.Orderer{fixedOrder{ordering: ordering}}}
	if err := stages.Review(context.Background(), &pipeline.Env{}, plan); err != nil {
		t.Fatal(err)
	}
	edges := 0
	for _, step := range plan.Graph {
		edges += len(step.After)
	}
	if pairs := len(waits(t, plan.Graph)); pairs != 3*each*each || edges > 7*each {
		t.Errorf("%d edges order %d pairs; want all three groups in order, with a few edges each", edges, pairs)
	}
}
