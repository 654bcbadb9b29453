package abi

import (
	"path"
	"slices"
	"strings"
)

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
	// File is a glob, and all that a matcher of the parse hook has. See [MatchesFile].
	File string `json:"file,omitempty"`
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

// MatchesFile reports whether any of the matchers selects the file at a path with forward
// slashes. An empty list selects every file.
//
// A glob is matched against the end of the path, so "*.env" finds such files in any folder and
// "lib/*.json" those in any folder named lib. Its parts are as for [path.Match], and the part
// "**" stands for any number of folders.
func MatchesFile(matchers []Matcher, file string) bool {
	names := strings.Split(file, "/")
	return len(matchers) == 0 || slices.ContainsFunc(matchers, func(m Matcher) bool { return matchesEnd(m.File, names) })
}

func matchesEnd(glob string, names []string) bool {
	// fits[i] says that the parts of the glob so far can end just before names[i].
	fits := slices.Repeat([]bool{true}, len(names)+1)
	for _, part := range strings.Split(glob, "/") {
		next := make([]bool, len(fits))
		next[0] = part == "**" && fits[0]
		for i, name := range names {
			if part == "**" {
				next[i+1] = next[i] || fits[i+1]
			} else if fits[i] {
				next[i+1], _ = path.Match(part, name) // a malformed glob matches nothing
			}
		}
		fits = next
	}
	return fits[len(names)]
}
