// Package filter selects objects and changes, as the --filter flags and
// --diff-filter describe them.
package filter

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/pipeline"
)

// Resource selects objects. The values of a field are ORed, and the fields ANDed.
type Resource struct {
	Kinds          Globs      `json:"kinds"`
	Namespaces     Globs      `json:"namespaces"`
	Names          Globs      `json:"names"`
	KindNames      []string   `json:"kindNames"`
	KindNamespaces []string   `json:"kindNamespaces"`
	KindNsNames    []string   `json:"kindNsNames"`
	Labels         []Selector `json:"labels"`
	Age
}

// Match reports whether an object is selected. No object never is.
func (r *Resource) Match(obj *pipeline.Object) bool {
	if obj == nil {
		return false
	}
	id := obj.ID()
	among := func(list []string, value string) bool { return len(list) == 0 || slices.Contains(list, value) }
	return r.Kinds.Match(id.Kind) && r.Namespaces.Match(id.Namespace) && r.Names.Match(id.Name) &&
		among(r.KindNames, id.Kind+"/"+id.Name) &&
		among(r.KindNamespaces, id.Kind+"/"+id.Namespace) &&
		among(r.KindNsNames, id.Kind+"/"+id.Namespace+"/"+id.Name) &&
		(len(r.Labels) == 0 || slices.ContainsFunc(r.Labels, func(s Selector) bool { return s.match(obj) })) &&
		(r.Age == Age{} || r.Includes(Created(obj)))
}

// Created returns when an object was created; for a manifest that is the zero time.
func Created(obj *pipeline.Object) time.Time {
	created, _ := time.Parse(time.RFC3339, obj.Text("metadata", "creationTimestamp"))
	return created
}

// Selector is a label selector.
type Selector struct{ parsed labels.Selector }

// UnmarshalText parses a selector.
func (s *Selector) UnmarshalText(text []byte) (err error) {
	if s.parsed, err = labels.Parse(string(text)); err != nil {
		return fmt.Errorf("label selector %q: %w", text, err)
	}
	return nil
}

// ParseSelectors parses the values of a flag that was split on commas, also on
// those within "key in (a,b)".
func ParseSelectors(values []string) ([]Selector, error) {
	var selectors []Selector
	for i := 0; i < len(values); i++ {
		text := values[i]
		for strings.Count(text, "(") > strings.Count(text, ")") && i+1 < len(values) {
			i++
			text += "," + values[i]
		}
		var selector Selector
		if err := selector.UnmarshalText([]byte(text)); err != nil {
			return nil, err
		}
		selectors = append(selectors, selector)
	}
	return selectors, nil
}

func (s Selector) match(obj *pipeline.Object) bool {
	return s.parsed != nil && s.parsed.Matches(kinds.Labels(obj))
}

// Age bounds a time of creation. A zero bound is none.
type Age struct {
	Before time.Time `json:"createdAtBeforeTime"`
	After  time.Time `json:"createdAtAfterTime"`
}

// ParseAge reads "5m+" (older than) or "5m-" (younger than). "" is any age.
func ParseAge(text string, now time.Time) (Age, error) {
	if text == "" {
		return Age{}, nil
	}
	span, err := time.ParseDuration(text[:len(text)-1])
	switch sign := text[len(text)-1]; {
	case err == nil && sign == '+':
		return Age{Before: now.Add(-span)}, nil
	case err == nil && sign == '-':
		return Age{After: now.Add(-span)}, nil
	}
	return Age{}, fmt.Errorf("expected a duration and a sign, as in 5m+ (older) or 24h- (younger), not %q", text)
}

// Includes reports whether a time is within the bounds.
func (a Age) Includes(created time.Time) bool {
	return (a.Before.IsZero() || !created.After(a.Before)) && (a.After.IsZero() || !created.Before(a.After))
}

// Objects is the tree of --filter. Of a node's fields the first that is present
// counts, and a node without any matches nothing.
type Objects struct {
	And      []Objects `json:"and"`
	Or       []Objects `json:"or"`
	Not      *Objects  `json:"not"`
	Resource *Resource `json:"resource"`
}

// ParseObjects reads the JSON of --filter.
func ParseObjects(text string) (Objects, error) { return decode[Objects](text) }

// Match reports whether an object is selected.
func (f Objects) Match(obj *pipeline.Object) bool {
	switch {
	case len(f.And) > 0:
		return !slices.ContainsFunc(f.And, func(part Objects) bool { return !part.Match(obj) })
	case len(f.Or) > 0:
		return slices.ContainsFunc(f.Or, func(part Objects) bool { return part.Match(obj) })
	case f.Not != nil:
		return !f.Not.Match(obj)
	}
	return f.Resource != nil && f.Resource.Match(obj)
}

// decode refuses unknown keys: ignoring a misspelt one would select more than
// was meant, for deletion too.
func decode[T any](text string) (T, error) {
	var tree T
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&tree); err != nil {
		return tree, err
	}
	if strings.TrimSpace(text[decoder.InputOffset():]) != "" {
		return tree, errors.New("unexpected text after the JSON object")
	}
	return tree, nil
}
