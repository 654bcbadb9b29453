package pipeline

import (
	"slices"

	"davit.dev/davit/pipeline/internal/dag"
)

// graphBuilder turns the stages' orderings into one acyclic Graph. A group has up
// to two nodes: one that follows its members, for what waits for the group, and
// one that precedes them, for what the group waits for.
type graphBuilder struct {
	steps   []Step
	byID    map[ID]int
	members map[int][]int // of group nodes
	rules   []rule
	graph   dag.Graph[*Edge]
}

// rule is an edge with its ends resolved to nodes.
type rule struct {
	first, then int
	edge        *Edge
}

func newGraphBuilder(changes []*Change) *graphBuilder {
	b := &graphBuilder{byID: map[ID]int{}, members: map[int][]int{}}
	var needs Ordering
	for _, change := range changes {
		if !change.Pending() {
			continue
		}
		b.byID[change.ID] = b.addStep(Step{Change: change})
		for _, id := range change.Needs {
			needs.Edges = append(needs.Edges, Edge{
				First: Node{ID: id}, Then: Node{ID: change.ID},
				Why: "the server's answer depends on it", Optional: true,
			})
		}
	}
	b.add(Origin{Kind: FromBuiltin, Name: "diff"}, needs)
	return b
}

func (b *graphBuilder) addStep(step Step) int {
	b.steps = append(b.steps, step)
	return b.graph.AddNode()
}

func (b *graphBuilder) add(stage Origin, ordering Ordering) {
	type groupEnd struct {
		name    string
		isFirst bool
	}
	groups := map[groupEnd]int{}
	resolve := func(end Node, isFirst bool) (int, bool) {
		if end.Group == "" {
			return b.nodeOf(end.ID, ordering)
		}
		node, ok := groups[groupEnd{end.Group, isFirst}]
		if !ok {
			node = b.addGroup(end.Group, ordering, isFirst)
			groups[groupEnd{end.Group, isFirst}] = node
		}
		return node, node >= 0
	}
	for _, edge := range ordering.Edges {
		if edge.Origin == (Origin{}) {
			edge.Origin = stage
		}
		if first, ok := resolve(edge.First, true); ok {
			if then, ok := resolve(edge.Then, false); ok {
				b.rules = append(b.rules, b.withoutSelfWaits(rule{first, then, &edge})...)
			}
		}
	}
}

// nodeOf returns the node of an object, if the ordering's edges hold at it.
func (b *graphBuilder) nodeOf(id ID, ordering Ordering) (int, bool) {
	node, ok := b.byID[id]
	return node, ok && (ordering.AwaitsUnchanged || b.steps[node].Change.Op != Noop)
}

// addGroup returns the group's new node, or -1 if no member changes.
func (b *graphBuilder) addGroup(name string, ordering Ordering, followsMembers bool) int {
	var members []int
	for _, id := range ordering.Groups[name] {
		if member, ok := b.nodeOf(id, ordering); ok {
			members = append(members, member)
		}
	}
	if len(members) == 0 {
		return -1
	}
	slices.Sort(members)
	node := b.addStep(Step{Group: name})
	b.members[node] = slices.Compact(members)
	for _, member := range b.members[node] {
		if followsMembers {
			b.graph.AddEdge(member, node, nil)
		} else {
			b.graph.AddEdge(node, member, nil)
		}
	}
	return node
}

// changesOf returns the changes that a node stands for, sorted.
func (b *graphBuilder) changesOf(node int) []int {
	if members, isGroup := b.members[node]; isGroup {
		return members
	}
	return []int{node}
}

// withoutSelfWaits spells a rule out where a change is at both of its ends.
func (b *graphBuilder) withoutSelfWaits(r rule) []rule {
	few, many := b.changesOf(r.first), b.changesOf(r.then)
	if len(few) > len(many) {
		few, many = many, few
	}
	if !slices.ContainsFunc(few, func(node int) bool { _, found := slices.BinarySearch(many, node); return found }) {
		return []rule{r}
	}
	var rules []rule
	for _, part := range b.split(r) {
		rules = append(rules, b.withoutSelfWaits(part)...)
	}
	return rules
}

// split replaces a rule at a group with one for each member.
func (b *graphBuilder) split(r rule) []rule {
	var rules []rule
	if members, isGroup := b.members[r.then]; isGroup {
		for _, member := range members {
			rules = append(rules, rule{r.first, member, r.edge})
		}
		return rules
	}
	for _, member := range b.members[r.first] {
		rules = append(rules, rule{member, r.then, r.edge})
	}
	return rules
}

func (b *graphBuilder) build() (Graph, error) {
	var optional []rule
	for _, r := range b.rules {
		if r.edge.Optional {
			optional = append(optional, r)
		} else {
			b.graph.AddEdge(r.first, r.then, r.edge)
		}
	}
	if cycle := b.graph.Cycle(); cycle != nil {
		return nil, b.cycleError(cycle)
	}
	b.addOptional(optional)

	order := b.graph.Sorted()
	places := make([]int, len(order))
	graph := make(Graph, len(order))
	for place, node := range order {
		places[node], graph[place] = place, b.steps[node]
	}
	for _, node := range order {
		for _, link := range b.graph.EdgesFrom(node) {
			dependency := Dependency{Step: places[node]}
			if link.Label != nil {
				dependency.Why, dependency.Origin = link.Label.Why, link.Label.Origin
			}
			graph[places[link.To]].After = append(graph[places[link.To]].After, dependency)
		}
	}
	return graph, nil
}

func (b *graphBuilder) cycleError(cycle []dag.Edge[*Edge]) error {
	for b.steps[cycle[0].From].Change == nil {
		cycle = append(cycle[1:], cycle[0])
	}
	var edges []Edge
	var current Edge
	first := cycle[0].From
	for _, link := range cycle {
		if link.Label != nil {
			current = *link.Label
		}
		if change := b.steps[link.To].Change; change != nil {
			current.First, current.Then = Node{ID: b.steps[first].Change.ID}, Node{ID: change.ID}
			edges, first = append(edges, current), link.To
		}
	}
	return &CycleError{Edges: edges}
}
