// Package dag has the graph algorithms behind the order of a plan.
package dag

import "slices"

// Graph is a directed graph with labelled edges. Nodes are numbered from 0.
type Graph[L any] struct {
	out [][]Edge[L]
}

// Edge leads from one node to another.
type Edge[L any] struct {
	From, To int
	Label    L
}

// AddNode returns the number of a new node.
func (g *Graph[L]) AddNode() int {
	g.out = append(g.out, nil)
	return len(g.out) - 1
}

// AddEdge adds an edge, even if it closes a cycle.
func (g *Graph[L]) AddEdge(from, to int, label L) {
	g.out[from] = append(g.out[from], Edge[L]{from, to, label})
}

// EdgesFrom returns the edges that leave a node.
func (g *Graph[L]) EdgesFrom(node int) []Edge[L] { return g.out[node] }

// Clone returns a graph that can grow without affecting g.
func (g *Graph[L]) Clone() *Graph[L] {
	clone := &Graph[L]{out: make([][]Edge[L], len(g.out))}
	for node, edges := range g.out {
		clone.out[node] = slices.Clip(edges)
	}
	return clone
}

// Reach is the result of a search. Using one again spares the next its allocations.
type Reach struct {
	reachedBy []int // for each node, the last search that found it
	search    int
	queue     []int
}

// Has reports whether the last search reached a node.
func (r *Reach) Has(node int) bool { return node < len(r.reachedBy) && r.reachedBy[node] == r.search }

// Search finds starts, and all that each leads to within its component.
func (g *Graph[L]) Search(r *Reach, starts, components []int) {
	r.search++
	r.reachedBy = append(r.reachedBy, make([]int, len(g.out)-len(r.reachedBy))...)
	r.queue = append(r.queue[:0], starts...)
	for _, start := range starts {
		r.reachedBy[start] = r.search
	}
	for next := 0; next < len(r.queue); next++ {
		for _, edge := range g.out[r.queue[next]] {
			if !r.Has(edge.To) && components[edge.To] == components[edge.From] {
				r.reachedBy[edge.To], r.queue = r.search, append(r.queue, edge.To)
			}
		}
	}
}

// Sorted returns the nodes of an acyclic graph so that every edge leads forward.
func (g *Graph[L]) Sorted() []int {
	waiting := make([]int, len(g.out))
	for _, edges := range g.out {
		for _, edge := range edges {
			waiting[edge.To]++
		}
	}
	order := make([]int, 0, len(g.out))
	for node, count := range waiting {
		if count == 0 {
			order = append(order, node)
		}
	}
	for next := 0; next < len(order); next++ {
		for _, edge := range g.out[order[next]] {
			if waiting[edge.To]--; waiting[edge.To] == 0 {
				order = append(order, edge.To)
			}
		}
	}
	return order
}

// Cycle returns the edges of one cycle in order, or nil if there is none.
func (g *Graph[L]) Cycle() []Edge[L] {
	entered, left := make([]bool, len(g.out)), make([]bool, len(g.out))
	var trail []Edge[L]
	var visit func(node int) bool
	visit = func(node int) bool {
		if entered[node] {
			return !left[node]
		}
		entered[node] = true
		for _, edge := range g.out[node] {
			if trail = append(trail, edge); visit(edge.To) {
				return true
			}
			trail = trail[:len(trail)-1]
		}
		left[node] = true
		return false
	}
	for node := range g.out {
		if visit(node) {
			closing := trail[len(trail)-1].To
			return trail[slices.IndexFunc(trail, func(edge Edge[L]) bool { return edge.From == closing }):]
		}
	}
	return nil
}

// Components numbers the nodes so that two share a number exactly if each leads
// to the other. It is Tarjan's algorithm.
func (g *Graph[L]) Components() []int {
	components := make([]int, len(g.out)) // 0 until known
	entered := make([]int, len(g.out))    // 0 until visited
	var stack []int
	var clock int
	var visit func(node int) int
	visit = func(node int) int {
		clock++
		entered[node] = clock
		lowest, height := clock, len(stack)
		stack = append(stack, node)
		for _, edge := range g.out[node] {
			if entered[edge.To] == 0 {
				lowest = min(lowest, visit(edge.To))
			} else if components[edge.To] == 0 {
				lowest = min(lowest, entered[edge.To])
			}
		}
		if lowest == entered[node] {
			for _, member := range stack[height:] {
				components[member] = lowest
			}
			stack = stack[:height]
		}
		return lowest
	}
	for node := range g.out {
		if entered[node] == 0 {
			visit(node)
		}
	}
	return components
}
