package pipeline

import (
	"cmp"
	"slices"

	"davit.dev/davit/pipeline/internal/dag"
)

// addOptional adds the rules that close no cycle. Only those inside a strongly
// connected component of the full graph can, so only they need a search.
func (b *graphBuilder) addOptional(rules []rule) {
	slices.SortStableFunc(rules, func(x, y rule) int { return cmp.Compare(y.edge.Priority, x.edge.Priority) })
	full := b.graph.Clone()
	for _, r := range rules {
		full.AddEdge(r.first, r.then, r.edge)
	}
	search := &cycleSearch{graphBuilder: b, components: full.Components(), subsets: map[subset]int{}, ahead: map[int]int{}}
	for _, r := range rules {
		if search.components[r.first] != search.components[r.then] {
			b.graph.AddEdge(r.first, r.then, r.edge)
		} else {
			search.addUnlessCyclic(r)
		}
	}
}

// cycleSearch adds the optional rules that might close a cycle.
type cycleSearch struct {
	*graphBuilder
	components []int
	// behind is all that successors lead to, and ahead has the answers of notBehind for it.
	behind     dag.Reach
	successors []int
	ahead      map[int]int
	// subsets has a node for each part of a group that something waits for. Many
	// changes wait for the same part, so sharing it keeps the edges linear.
	subsets map[subset]int
}

type subset struct {
	group   int
	members string // a byte for each member of the group: 1 if it is in the subset
}

// addUnlessCyclic adds as much of a rule as closes no cycle: a group gives way
// only for the members that are part of one.
func (s *cycleSearch) addUnlessCyclic(r rule) {
	s.lookBehind(r.then)
	if !s.behind.Has(r.first) {
		s.graph.AddEdge(r.first, r.then, r.edge)
		return
	}
	if _, isGroup := s.members[r.then]; isGroup {
		for _, part := range s.split(r) {
			s.addUnlessCyclic(part)
		}
	} else if node := s.notBehind(r.first); node >= 0 {
		s.graph.AddEdge(node, r.then, r.edge)
	}
}

// lookBehind finds what waits for a node. The members of a group mostly have the same
// successors, and then the last search still holds: an edge that was added since starts
// outside what it found. That keeps the time linear in the objects.
func (s *cycleSearch) lookBehind(node int) {
	var successors []int
	for _, edge := range s.graph.EdgesFrom(node) {
		if s.components[edge.To] == s.components[node] {
			successors = append(successors, edge.To)
		}
	}
	if !slices.Equal(successors, s.successors) {
		s.graph.Search(&s.behind, successors, s.components)
		s.successors = successors
		clear(s.ahead)
	}
}

// notBehind returns a node for the group's members that the last search did not
// reach, or -1 if there are none.
func (s *cycleSearch) notBehind(group int) int {
	node, known := s.ahead[group]
	if !known {
		node = s.subsetNotBehind(group)
		s.ahead[group] = node
	}
	return node
}

func (s *cycleSearch) subsetNotBehind(group int) int {
	members := s.members[group]
	included := make([]byte, len(members))
	for i, member := range members {
		if !s.behind.Has(member) {
			included[i] = 1
		}
	}
	if node, ok := s.subsets[subset{group, string(included)}]; ok {
		return node
	}
	node := -1
	for i, member := range members {
		if included[i] == 0 {
			continue
		}
		if node < 0 {
			node, s.components = s.addStep(s.steps[group]), append(s.components, s.components[group])
		}
		s.graph.AddEdge(member, node, nil)
	}
	s.subsets[subset{group, string(included)}] = node
	return node
}
