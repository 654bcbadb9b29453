package dag

import "slices"

// reach knows which nodes a source leads to, in one direction, while the source
// moves and the acyclic graph changes. It counts references, so a move costs only
// the nodes that one of the two sources reaches and the other does not. Rules that
// follow one another mostly start close together, and then that is few.
//
// Each component has a source of its own, and edges between components are not followed.
type reach[L any] struct {
	*search[L]
	direction Direction
	sources   []int // by component
	isReached []bool
	// arrivals counts, for each node, the edges that lead to it from a reached node.
	// At a part, they are kept first among its edges of the opposite direction.
	arrivals []int
	unsure   []int // the nodes whose isReached may be out of date
}

const noNode = -1

func newReach[L any](s *search[L], d Direction) *reach[L] {
	nodes := len(s.component)
	return &reach[L]{
		search: s, direction: d, sources: slices.Repeat([]int{noNode}, nodes+1),
		isReached: make([]bool, nodes), arrivals: make([]int, nodes),
	}
}

// startAt makes node the source of its component.
func (r *reach[L]) startAt(node int) {
	previous := r.sources[r.component[node]]
	r.sources[r.component[node]] = node
	// In this order, what both lead to stays reached all along.
	r.update(node)
	if previous != noNode {
		r.update(previous)
	}
}

// boundary finds where the source meets a group.
func (r *reach[L]) boundary(c *chain) boundary[L] {
	p := c.lastUsed
	for !r.isReached[p.node] && p.larger != nil {
		p = p.larger
		r.work++
	}
	for p.smaller != nil && r.isReached[p.smaller.node] {
		p = p.smaller
		r.work++
	}
	c.lastUsed = p
	if !r.isReached[p.node] {
		return boundary[L]{}
	}
	edges := r.graph.edges[p.node][r.direction.opposite()]
	return boundary[L]{p, edges[:r.arrivals[p.node]], edges[r.arrivals[p.node]:]}
}

// follows tells whether an edge is one of its end's arrivals.
func (r *reach[L]) follows(edge *Edge[L]) bool {
	return r.isReached[edge.start[r.direction]] && r.isInner(edge)
}

// count adds an edge to the arrivals of its end, or takes it out, and returns that end.
func (r *reach[L]) count(edge *Edge[L], arrives bool) int {
	back := r.direction.opposite()
	end := edge.start[back]
	if !arrives {
		r.arrivals[end]--
	}
	if r.parts[end] != nil {
		r.graph.moveEdge(edge, back, r.arrivals[end])
	}
	if arrives {
		r.arrivals[end]++
	}
	return end
}

// update works out again whether a node is reached, and passes a change on.
func (r *reach[L]) update(node int) {
	for r.unsure = append(r.unsure, node); len(r.unsure) > 0; {
		node := r.unsure[len(r.unsure)-1]
		r.unsure = r.unsure[:len(r.unsure)-1]
		r.work++
		isReached := r.arrivals[node] > 0 || r.sources[r.component[node]] == node
		if isReached == r.isReached[node] {
			continue
		}
		r.isReached[node] = isReached
		for _, edge := range r.graph.edges[node][r.direction] {
			r.work++
			if !r.isInner(edge) {
				continue
			}
			if end := r.count(edge, isReached); r.isReached[end] != isReached {
				r.unsure = append(r.unsure, end)
			}
		}
	}
}
