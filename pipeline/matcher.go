package pipeline

import "slices"

// Matchers is a rule's resourceMatchers: any one of them selects an object, so
// an empty list selects none.
type Matchers []Matcher

// Matches reports whether any matcher selects obj.
func (ms Matchers) Matches(obj *Object) bool {
	for i := range ms {
		if ms[i].Matches(obj) {
			return true
		}
	}
	return false
}

func (ms Matchers) allMatch(obj *Object) bool {
	for i := range ms {
		if !ms[i].Matches(obj) {
			return false
		}
	}
	return true
}

// Matcher selects objects. It has the JSON form of kapp's resource matchers,
// and exactly one field set.
type Matcher struct {
	All               *struct{}       `json:"allMatcher,omitempty"`
	Any               *MatcherList    `json:"anyMatcher,omitempty"`
	And               *MatcherList    `json:"andMatcher,omitempty"`
	Not               *NotMatcher     `json:"notMatcher,omitempty"`
	APIVersionKind    *VersionMatcher `json:"apiVersionKindMatcher,omitempty"`
	APIGroupKind      *GroupMatcher   `json:"apiGroupKindMatcher,omitempty"`
	KindNamespaceName *NameMatcher    `json:"kindNamespaceNameMatcher,omitempty"`
	HasAnnotation     *KeysMatcher    `json:"hasAnnotationMatcher,omitempty"`
	HasNamespace      *NamesMatcher   `json:"hasNamespaceMatcher,omitempty"`
	EmptyField        *PatternMatcher `json:"emptyFieldMatcher,omitempty"`
	CustomResource    *struct{}       `json:"customResourceMatcher,omitempty"`
}

// The arguments of the matchers.
type (
	// MatcherList is the argument of anyMatcher and andMatcher.
	MatcherList struct {
		Matchers Matchers `json:"matchers"`
	}
	// NotMatcher selects what Matcher does not.
	NotMatcher struct {
		Matcher Matcher `json:"matcher"`
	}
	// VersionMatcher selects one kind in one API version.
	VersionMatcher struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
	}
	// GroupMatcher selects one kind in every version.
	GroupMatcher struct {
		APIGroup string `json:"apiGroup"`
		Kind     string `json:"kind"`
	}
	// NameMatcher selects one object; no namespace means cluster scope.
	NameMatcher struct {
		Kind      string `json:"kind"`
		Namespace string `json:"namespace,omitempty"`
		Name      string `json:"name"`
	}
	// KeysMatcher selects objects that have all these annotations.
	KeysMatcher struct {
		Keys []string `json:"keys"`
	}
	// NamesMatcher selects objects in these namespaces or, given none, in any.
	NamesMatcher struct {
		Names []string `json:"names,omitempty"`
	}
	// PatternMatcher selects objects in which Path is missing, null, [] or {}.
	PatternMatcher struct {
		Path Pattern `json:"path"`
	}
)

// Matches reports whether m selects obj. The zero Matcher selects nothing.
func (m *Matcher) Matches(obj *Object) bool {
	id := obj.id
	switch {
	case m.APIVersionKind != nil:
		return id.Kind == m.APIVersionKind.Kind && obj.APIVersion() == m.APIVersionKind.APIVersion
	case m.APIGroupKind != nil:
		return id.Is(m.APIGroupKind.APIGroup, m.APIGroupKind.Kind)
	case m.All != nil:
		return true
	case m.Any != nil:
		return m.Any.Matchers.Matches(obj)
	case m.And != nil:
		return m.And.Matchers.allMatch(obj)
	case m.Not != nil:
		return !m.Not.Matcher.Matches(obj)
	case m.KindNamespaceName != nil:
		return *m.KindNamespaceName == NameMatcher{id.Kind, id.Namespace, id.Name}
	case m.HasAnnotation != nil:
		return !slices.ContainsFunc(m.HasAnnotation.Keys, func(key string) bool { return !obj.HasAnnotation(key) })
	case m.HasNamespace != nil:
		names := m.HasNamespace.Names
		return id.Namespace != "" && (len(names) == 0 || slices.Contains(names, id.Namespace))
	case m.EmptyField != nil:
		return !slices.ContainsFunc(m.EmptyField.Path.Find(obj.tree), func(path Path) bool {
			value, _ := obj.Get(path...)
			return value != nil && !Equal(value, []any{}) && !Equal(value, map[string]any{})
		})
	case m.CustomResource != nil:
		return id.IsCustom()
	}
	return false
}
