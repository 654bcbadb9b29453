package dag

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

// shape is a graph with optional rules. Its first nodes are the objects.
type shape struct {
	graph   Graph[string]
	members map[int][]int
	rules   []Rule[string]
}

func newShape(objects int) *shape {
	s := &shape{members: map[int][]int{}}
	for range objects {
		s.graph.AddNode()
	}
	return s
}

// group returns a node that the members lead to, in direction d.
func (s *shape) group(d Direction, members []int) int {
	node := s.graph.AddNode()
	s.members[node] = members
	for _, member := range members {
		if d == Forward {
			s.graph.AddEdge(member, node, "")
		} else {
			s.graph.AddEdge(node, member, "")
		}
	}
	return node
}

// tie has each object wait for the members if d is Forward, and else the members for each object.
func (s *shape) tie(d Direction, members, objects []int) *shape {
	group := s.group(d, members)
	for _, object := range objects {
		ends := [2]int{group, object}
		s.rules = append(s.rules, Rule[string]{First: ends[d], Then: ends[d.opposite()]})
	}
	return s
}

// chain puts the objects in order, width of them at a time.
func (s *shape) chain(objects []int, width int) *shape {
	for i := width; i < len(objects); i += width {
		before := s.group(Forward, objects[i-width:i])
		for _, object := range objects[i : i+width] {
			s.graph.AddEdge(before, object, "")
		}
	}
	return s
}

func (s *shape) add(ctx context.Context) (work int, err error) {
	search := newSearch(&s.graph, s.rules, s.members, func(int) {})
	err = search.addAll(ctx, s.rules)
	return search.work, err
}

func (s *shape) edges() (count int) {
	for node := range s.graph.edges {
		count += len(s.graph.EdgesFrom(node))
	}
	return count
}

func numbers(n int, keep func(i int) bool) (list []int) {
	for i := range n {
		if keep(i) {
			list = append(list, i)
		}
	}
	return list
}

// shapes are those in which a group gives way differently for each of many rules.
func shapes(n int, d Direction) map[string]*shape {
	all := numbers(n, func(int) bool { return true })
	fourth := numbers(n, func(i int) bool { return i%4 == 3 })
	rest := numbers(n, func(i int) bool { return i%4 != 3 })
	shuffled := rand.New(rand.NewPCG(1, 2)).Perm(n)
	between := newShape(n)
	between.rules = []Rule[string]{{First: between.group(Forward, all), Then: between.group(Backward, all)}}
	return map[string]*shape{
		"all tied to their own group":            newShape(n).tie(d, all, all),
		"the same in any order":                  newShape(n).tie(d, all, shuffled),
		"members and others tied to a group":     newShape(n).tie(d, rest, all),
		"all tied to two groups":                 newShape(n).tie(d, all[:n/2], all).tie(d, all[n/2:], all),
		"all tied to their own group, both ways": newShape(n).tie(d, all, all).tie(d.opposite(), all, all),
		"a group tied to itself":                 between,
		"a fourth of a chain tied to the rest":   newShape(n).chain(all, 1).tie(d, rest, fourth),
		"a chain in any order":                   newShape(n).chain(shuffled, 1).tie(d, all, all),
		"a wide chain in any order, and strays":  newShape(n).chain(shuffled[:n/2], 10).tie(d, rest, fourth),
		"a fourth of a wide chain":               newShape(n).chain(all, 20).tie(d, rest, fourth),
		"all of a chain tied to their own group": newShape(n).chain(all, 4).tie(d, all, all),
	}
}

func TestWorkAndEdgesAreLinear(t *testing.T) {
	const n = 4000
	for _, d := range []Direction{Forward, Backward} {
		for name, s := range shapes(n, d) {
			work, err := s.add(t.Context())
			if err != nil || s.graph.Cycle() != nil {
				t.Fatalf("%s: error %v, cycle %v", name, err, s.graph.Cycle())
			}
			if work > 300*n || s.edges() > 8*n {
				t.Errorf("%s, direction %d: %d objects took %d steps and have %d edges", name, d, n, work, s.edges())
			}
		}
	}
}

func shuffledChain(n int) *shape { return shapes(n, Forward)["a chain in any order"] }

func TestAnInterruptEndsTheSearch(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	const n = 1000
	if work, err := shuffledChain(n).add(ctx); !errors.Is(err, context.Canceled) || work > 50*n {
		t.Errorf("got %v after %d steps, want it to end with the first rule", err, work)
	}
}

func BenchmarkOptionalRules(b *testing.B) {
	for _, n := range []int{1000, 10000} {
		for _, name := range slices.Sorted(maps.Keys(shapes(n, Forward))) {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				for b.Loop() {
					b.StopTimer()
					s := shapes(n, Forward)[name]
					b.StartTimer()
					work, err := s.add(b.Context())
					if err != nil {
						b.Fatal(err)
					}
					b.ReportMetric(float64(work)/float64(n), "steps/object")
				}
			})
		}
	}
}
