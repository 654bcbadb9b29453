package dag

import "context"

// Rule asks for an edge. Either end may be the node of a group: as First, a node that
// has an edge from each member and no other edge to it; as Then, the reverse.
type Rule[L any] struct {
	First, Then int
	Label       L
}

// AddOptional adds to an acyclic graph as much of each rule as closes no cycle, in
// the order given. A group gives way only for the members that are part of a cycle.
// members has the nodes of groups. A new node stands for a part of a group, and
// onPart is told which. The graph grows by a few edges for each rule, and for a rule
// between two groups by a few for each member of Then.
func (g *Graph[L]) AddOptional(ctx context.Context, rules []Rule[L], members map[int][]int, onPart func(group int)) error {
	return newSearch(g, rules, members, onPart).addAll(ctx, rules)
}

// search adds the rules that might close a cycle.
//
// It has two ways to learn which members of a group a node leads to. Moving the source
// of a reach is cheap when a rule starts near the one before. A probe is cheap when
// rules jump about, as they soon cut the group into small parts. Probes may spend only
// what moves have cost, so the work is about that of the better way.
type search[L any] struct {
	graph   *Graph[L]
	members map[int][]int
	onPart  func(group int)
	// component has the strongly connected components that the graph would have with
	// all rules in it. Only an edge inside of one can close a cycle.
	component []int
	parts     []*part      // by node; nil for an object
	reach     [2]*reach[L] // by direction

	probes   int
	probedBy []int // for each node, the last probe that found it
	credit   int   // the work that probes may still do
	work     int   // all nodes and edges looked at
}

func newSearch[L any](g *Graph[L], rules []Rule[L], members map[int][]int, onPart func(int)) *search[L] {
	successors := make([][]int, len(g.edges))
	for node := range successors {
		for _, edge := range g.EdgesFrom(node) {
			successors[node] = append(successors[node], edge.To())
		}
	}
	for _, rule := range rules {
		successors[rule.First] = append(successors[rule.First], rule.Then)
	}
	s := &search[L]{
		graph: g, members: members, onPart: onPart, component: components(successors),
		parts: make([]*part, len(g.edges)), probedBy: make([]int, len(g.edges)),
	}
	for group := range members {
		s.parts[group] = newChain(group, len(members[group]))
	}
	s.reach = [2]*reach[L]{newReach(s, Forward), newReach(s, Backward)}
	return s
}

func (s *search[L]) addAll(ctx context.Context, rules []Rule[L]) error {
	// The harmless rules go first, while a group's node still stands for all of it.
	var doubtful []Rule[L]
	for _, rule := range rules {
		if s.component[rule.First] == s.component[rule.Then] {
			doubtful = append(doubtful, rule)
		} else {
			s.graph.AddEdge(rule.First, rule.Then, rule.Label)
		}
	}
	for _, rule := range doubtful {
		_, firstIsGroup := s.members[rule.First]
		members, thenIsGroup := s.members[rule.Then]
		switch {
		case !thenIsGroup:
			s.add(Forward, rule.First, rule.Then, rule.Label)
		case !firstIsGroup:
			s.add(Backward, rule.Then, rule.First, rule.Label)
		default:
			for _, member := range members {
				s.add(Forward, rule.First, member, rule.Label)
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// add makes an edge, in direction d, to node from as much of other as node does not lead to.
func (s *search[L]) add(d Direction, other, node int, label L) {
	if s.parts[other] == nil {
		if s.reach[d].startAt(node); !s.reach[d].isReached[other] {
			s.link(d, other, node, label)
		}
		return
	}
	c := s.parts[other].chain
	if p := s.unreachedPart(d, c, s.boundary(d, c, node)); p != nil {
		s.link(d, p.node, node, label)
	}
}

func (s *search[L]) boundary(d Direction, c *chain, node int) boundary[L] {
	if s.component[c.group] != s.component[node] {
		return boundary[L]{}
	}
	if b, ok := s.probe(d, c, node); ok {
		return b
	}
	before := s.work
	s.reach[d].startAt(node)
	b := s.reach[d].boundary(c)
	s.credit += s.work - before
	return b
}

func (s *search[L]) addNode(group int) int {
	s.component = append(s.component, s.component[group])
	s.parts = append(s.parts, nil)
	s.probedBy = append(s.probedBy, 0)
	for _, r := range s.reach {
		r.isReached = append(r.isReached, false)
		r.arrivals = append(r.arrivals, 0)
	}
	s.onPart(group)
	return s.graph.AddNode()
}

// link adds an edge that leads from start to end when followed in direction d.
func (s *search[L]) link(d Direction, start, end int, label L) {
	if d == Backward {
		start, end = end, start
	}
	s.work++
	edge := s.graph.AddEdge(start, end, label)
	for _, r := range s.reach {
		if r.follows(edge) {
			r.update(r.count(edge, true))
		}
	}
}

func (s *search[L]) unlink(edge *Edge[L]) {
	for _, r := range s.reach {
		if r.follows(edge) {
			r.count(edge, false)
		}
	}
	s.graph.removeEdge(edge)
	s.reach[Forward].update(edge.To())
	s.reach[Backward].update(edge.From())
}

// isInner tells whether an edge stays within a component.
func (s *search[L]) isInner(edge *Edge[L]) bool {
	return s.component[edge.From()] == s.component[edge.To()]
}
