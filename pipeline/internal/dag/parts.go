package dag

import "slices"

// chain has the parts of a group.
//
// Once a node waits for all members that it can, each member is either before it or
// after it. So of two such sets of members one contains the other, or there would be
// a cycle. The parts of a group therefore form a chain, in which each has an edge
// from the next smaller one, and from only the members that that one lacks. For a
// group that waits, read all of this backward.
type chain struct {
	group           int
	whole, lastUsed *part
}

// part is a node for some members of a group.
type part struct {
	*chain
	node            int
	size            int // its members, with those of the smaller parts
	smaller, larger *part
}

func newChain(group, size int) *part {
	whole := &part{node: group, size: size}
	whole.chain = &chain{group: group, whole: whole, lastUsed: whole}
	return whole
}

// boundary is where a search meets a group: at its smallest part with a reached member.
// All members beyond that part are reached too. If no member is, part is nil.
type boundary[L any] struct {
	part *part
	// The edges that lead to the part.
	reached, unreached []*Edge[L]
}

// unreachedPart returns the part that has all unreached members, or nil if there is none.
func (s *search[L]) unreachedPart(d Direction, c *chain, b boundary[L]) *part {
	if b.part == nil {
		return c.whole
	}
	members := len(b.unreached)
	if b.part.smaller != nil {
		members--
	}
	if members > 0 {
		s.split(d, b)
	}
	return b.part.smaller
}

// split puts a part for the unreached members before the boundary. It moves the edges
// of the smaller half to a new node, so no edge is moved often.
func (s *search[L]) split(d Direction, b boundary[L]) {
	p := b.part
	added := s.addNode(p.group)
	smaller := &part{chain: p.chain, node: added, size: p.size - len(b.reached), smaller: p.smaller, larger: p}
	if p.smaller != nil {
		p.smaller.larger = smaller
	}
	p.smaller = smaller

	var arriving, leaving []*Edge[L]
	if len(b.unreached) <= len(b.reached) {
		arriving = slices.Clone(b.unreached)
	} else {
		arriving = slices.Clone(b.reached)
		leaving = slices.Clone(s.graph.edges[p.node][d])
		smaller.node, p.node = p.node, added
	}
	s.parts[smaller.node] = smaller
	s.parts[p.node] = p

	// A new edge comes before the old one goes, so that what lies beyond stays reached.
	var unlabelled L
	s.link(d, smaller.node, p.node, unlabelled)
	for _, edge := range leaving {
		s.link(d, added, edge.start[d.opposite()], edge.Label)
		s.unlink(edge)
	}
	for _, edge := range arriving {
		s.link(d, edge.start[d], added, edge.Label)
		s.unlink(edge)
	}
}

// probe finds the boundary by a new search from node, which does not go on beyond the
// smallest part that it has met. It gives up when the credit is spent.
func (s *search[L]) probe(d Direction, c *chain, node int) (b boundary[L], ok bool) {
	s.probes++
	s.probedBy[node] = s.probes
	for queue := []int{node}; len(queue) > 0; queue = queue[1:] {
		edges := s.graph.edges[queue[0]][d]
		if !s.spend(1 + len(edges)) {
			return b, false
		}
		partAt := func(edge *Edge[L]) *part { return s.parts[edge.start[d.opposite()]] }
		toChain := func(edge *Edge[L]) bool { return partAt(edge) != nil && partAt(edge).chain == c }
		if i := slices.IndexFunc(edges, toChain); i >= 0 {
			met := partAt(edges[i])
			if b.part != nil && met.size > b.part.size {
				continue
			}
			b.part = met
		}
		for _, edge := range edges {
			if next := edge.start[d.opposite()]; s.probedBy[next] != s.probes && s.isInner(edge) && !toChain(edge) {
				s.probedBy[next] = s.probes
				queue = append(queue, next)
			}
		}
	}
	if b.part == nil {
		return b, true
	}
	edges := s.graph.edges[b.part.node][d.opposite()]
	if !s.spend(len(edges)) {
		return b, false
	}
	for _, edge := range edges {
		if s.probedBy[edge.start[d]] == s.probes {
			b.reached = append(b.reached, edge)
		} else {
			b.unreached = append(b.unreached, edge)
		}
	}
	return b, true
}

func (s *search[L]) spend(work int) bool {
	if work > s.credit {
		return false
	}
	s.credit -= work
	s.work += work
	return true
}
