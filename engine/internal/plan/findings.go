package plan

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"davit.dev/davit/pipeline"
)

// Findings collects findings, each once.
type Findings struct {
	mu   sync.Mutex
	seen map[string]bool
	all  []pipeline.Finding
}

// Add reports whether the finding is new.
func (s *Findings) Add(finding pipeline.Finding) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := string(finding.Severity) + finding.Error()
	if s.seen[key] {
		return false
	}
	if s.seen == nil {
		s.seen = map[string]bool{}
	}
	s.seen[key], s.all = true, append(s.all, finding)
	return true
}

// Sorted gives a stable order to what stages reported side by side.
func (s *Findings) Sorted() []pipeline.Finding {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedStableFunc(slices.Values(s.all), func(a, b pipeline.Finding) int {
		return cmp.Or(strings.Compare(a.At.File, b.At.File), a.At.Line-b.At.Line, a.ID.Compare(b.ID))
	})
}
