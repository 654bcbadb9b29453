package abi

// CoreGroup is how a [Matcher] names the API group of Pods and Secrets, whose real name is empty.
const CoreGroup = "core"

// Matcher selects objects. Every field that is set must agree.
type Matcher struct {
	// Group is an API group, or [CoreGroup].
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	// Labels must all be present with these values. The value "*" stands for any.
	Labels map[string]string `json:"labels,omitempty"`
	// Annotations are matched as Labels are.
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Candidate is what a [Matcher] sees of an object.
type Candidate struct {
	// Group is empty for the core group.
	Group, Kind, Namespace, Name string
	// Metadata returns an entry of the object's "labels" or "annotations".
	Metadata func(section, key string) (value string, ok bool)
}

// Matches reports whether any of the matchers selects c. An empty list selects everything.
func Matches(matchers []Matcher, c Candidate) bool {
	for _, m := range matchers {
		if m.matches(c) {
			return true
		}
	}
	return len(matchers) == 0
}

func (m Matcher) matches(c Candidate) bool {
	if c.Group == "" {
		c.Group = CoreGroup
	}
	agrees := func(want, got string) bool { return want == "" || want == got }
	return agrees(m.Kind, c.Kind) && agrees(m.Group, c.Group) &&
		agrees(m.Namespace, c.Namespace) && agrees(m.Name, c.Name) &&
		c.has("labels", m.Labels) && c.has("annotations", m.Annotations)
}

func (c Candidate) has(section string, entries map[string]string) bool {
	for key, want := range entries {
		if got, ok := c.Metadata(section, key); !ok || want != "*" && want != got {
			return false
		}
	}
	return true
}
