// Package dag has the graph algorithms behind the order of a plan.
package dag

import "slices"

// Direction says which way edges are followed.
type Direction int

const (
	Forward Direction = iota
	Backward
)

func (d Direction) opposite() Direction { return 1 - d }

// Graph is a directed graph with labelled edges. Nodes are numbered from 0.
type Graph[L any] struct {
	// edges has, for each node and direction, the edges that lead away from it.
	edges [][2][]*Edge[L]
}

// Edge leads from one node to another.
type Edge[L any] struct {
	Label L
	// For each direction: the node that the edge leads away from, and its index among that node's edges.
	start, index [2]int
}

// From returns the node that the edge leaves.
func (e *Edge[L]) From() int { return e.start[Forward] }

// To returns the node that the edge leads to.
func (e *Edge[L]) To() int { return e.start[Backward] }

// AddNode returns the number of a new node.
func (g *Graph[L]) AddNode() int {
	g.edges = append(g.edges, [2][]*Edge[L]{})
	return len(g.edges) - 1
}

// AddEdge adds an edge, even if it closes a cycle.
func (g *Graph[L]) AddEdge(from, to int, label L) *Edge[L] {
	edge := &Edge[L]{Label: label, start: [2]int{from, to}}
	for d, node := range edge.start {
		edge.index[d] = len(g.edges[node][d])
		g.edges[node][d] = append(g.edges[node][d], edge)
	}
	return edge
}

func (g *Graph[L]) removeEdge(edge *Edge[L]) {
	for d, node := range edge.start {
		last := len(g.edges[node][d]) - 1
		g.moveEdge(edge, Direction(d), last)
		g.edges[node][d] = g.edges[node][d][:last]
	}
}

// moveEdge swaps an edge with the one at index, among the edges that lead away from the same node.
func (g *Graph[L]) moveEdge(edge *Edge[L], d Direction, index int) {
	edges := g.edges[edge.start[d]][d]
	other := edges[index]
	other.index[d] = edge.index[d]
	edges[other.index[d]] = other
	edge.index[d] = index
	edges[index] = edge
}

// EdgesFrom returns the edges that leave a node.
func (g *Graph[L]) EdgesFrom(node int) []*Edge[L] { return g.edges[node][Forward] }

// Sorted returns the nodes of an acyclic graph so that every edge leads forward.
func (g *Graph[L]) Sorted() []int {
	waiting := make([]int, len(g.edges))
	order := make([]int, 0, len(g.edges))
	for node := range g.edges {
		if waiting[node] = len(g.edges[node][Backward]); waiting[node] == 0 {
			order = append(order, node)
		}
	}
	for next := 0; next < len(order); next++ {
		for _, edge := range g.EdgesFrom(order[next]) {
			if waiting[edge.To()]--; waiting[edge.To()] == 0 {
				order = append(order, edge.To())
			}
		}
	}
	return order
}

// Cycle returns the edges of one cycle in order, or nil if there is none.
func (g *Graph[L]) Cycle() []*Edge[L] {
	entered := make([]bool, len(g.edges))
	left := make([]bool, len(g.edges))
	var trail []*Edge[L]
	var visit func(node int) bool
	visit = func(node int) bool {
		if entered[node] {
			return !left[node]
		}
		entered[node] = true
		for _, edge := range g.EdgesFrom(node) {
			if trail = append(trail, edge); visit(edge.To()) {
				return true
			}
			trail = trail[:len(trail)-1]
		}
		left[node] = true
		return false
	}
	for node := range g.edges {
		if visit(node) {
			closing := trail[len(trail)-1].To()
			return trail[slices.IndexFunc(trail, func(edge *Edge[L]) bool { return edge.From() == closing }):]
		}
	}
	return nil
}

// components numbers the nodes so that two share a number exactly if each leads
// to the other. It is Tarjan's algorithm.
func components(successors [][]int) []int {
	numbers := make([]int, len(successors)) // 0 until known
	entered := make([]int, len(successors)) // 0 until visited
	var stack []int
	var clock int
	var visit func(node int) int
	visit = func(node int) int {
		clock++
		entered[node] = clock
		lowest := clock
		height := len(stack)
		stack = append(stack, node)
		for _, next := range successors[node] {
			if entered[next] == 0 {
				lowest = min(lowest, visit(next))
			} else if numbers[next] == 0 {
				lowest = min(lowest, entered[next])
			}
		}
		if lowest == entered[node] {
			for _, member := range stack[height:] {
				numbers[member] = lowest
			}
			stack = stack[:height]
		}
		return lowest
	}
	for node := range successors {
		if entered[node] == 0 {
			visit(node)
		}
	}
	return numbers
}
