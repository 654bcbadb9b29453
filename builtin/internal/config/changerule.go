package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/pipeline"
)

// ChangeRule is a parsed "upsert after upserting db".
type ChangeRule struct {
	Deletes      bool // the rule is about the delete of its object, not the upsert
	Before       bool
	GroupDeletes bool // it looks at the group's deletes, not its upserts
	Group        string
	Text         string // as it was written
}

// ParseChangeRule reads a rule. Its group may still hold placeholders.
func ParseChangeRule(text string) (ChangeRule, error) {
	words := strings.Fields(text)
	if len(words) != 4 {
		return ChangeRule{}, fmt.Errorf(`change rule %q must be four words, like "upsert after upserting my-group"`, text)
	}
	for i, known := range [][]string{{"upsert", "delete"}, {"before", "after"}, {"upserting", "deleting"}} {
		if !slices.Contains(known, words[i]) {
			return ChangeRule{}, fmt.Errorf("change rule %q: word %d must be %q or %q", text, i+1, known[0], known[1])
		}
	}
	rule := ChangeRule{Deletes: words[0] == "delete", Before: words[1] == "before", GroupDeletes: words[2] == "deleting", Group: words[3], Text: text}
	return rule, checkGroupPattern(rule.Group)
}

var (
	placeholders = []string{"{api-group}", "{kind}", "{name}", "{namespace}", "{crd-group}", "{crd-kind}"}
	placeholder  = regexp.MustCompile(`\{[^{}]*\}`)
)

func checkGroupPattern(pattern string) error {
	for _, found := range placeholder.FindAllString(pattern, -1) {
		if !slices.Contains(placeholders, found) {
			return fmt.Errorf("change group %q: unknown placeholder %s%s", pattern, found, hint(found, placeholders))
		}
	}
	if !isGroupName(placeholder.ReplaceAllString(pattern, "x")) {
		return badGroupName(pattern)
	}
	return nil
}

// GroupName fills the placeholders of a group name from obj, and checks the result.
func GroupName(pattern string, obj *pipeline.Object) (string, error) {
	if err := checkGroupPattern(pattern); err != nil {
		return "", err
	}
	name, empty := FillPlaceholders(pattern, obj)
	if empty != "" {
		return "", fmt.Errorf("change group %q: this object has no value for %s", pattern, empty)
	}
	if !isGroupName(name) {
		return "", badGroupName(name)
	}
	return name, nil
}

// FillPlaceholders is GroupName without the checks. It also returns a placeholder
// for which obj has no value, if there is one.
func FillPlaceholders(pattern string, obj *pipeline.Object) (name, empty string) {
	if !strings.Contains(pattern, "{") {
		return pattern, ""
	}
	id := obj.ID()
	values := []string{id.Group, id.Kind, id.Name, id.Namespace, "", ""}
	if kinds.IsCRD(id) {
		defined := kinds.DefinedBy(obj)
		values[4], values[5] = defined.Group, defined.Kind
	}
	for i, key := range placeholders {
		if values[i] == "" && strings.Contains(pattern, key) {
			empty = key
		}
		pattern = strings.ReplaceAll(pattern, key, values[i])
	}
	return pattern, empty
}

var unprefixedName = regexp.MustCompile(`^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`)

// isGroupName tests for a Kubernetes qualified name, of any length.
func isGroupName(name string) bool {
	if prefix, rest, ok := strings.Cut(name, "/"); ok {
		return len(validation.IsDNS1123Subdomain(prefix)) == 0 && unprefixedName.MatchString(rest)
	}
	return unprefixedName.MatchString(name)
}

func badGroupName(name string) error {
	return fmt.Errorf(`change group %q must be a qualified name: letters, digits, "-", "_" and ".", after an optional "example.com/"`, name)
}
