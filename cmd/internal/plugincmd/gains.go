package plugincmd

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"davit.dev/davit/sdk/abi"
)

// gainsText says what a new version of a plugin can do that the old one, which may be unknown, could not.
func gainsText(old *abi.Description, now abi.Description) string {
	version := "the new version"
	if now.Version != "" {
		version = "version " + now.Version
	}
	heading, before := "the old version is not at hand; "+version+" has:", abi.Description{}
	if old != nil {
		heading, before = version+" gains:", *old
	}
	if before.Version != "" && now.Version != "" {
		heading = fmt.Sprintf("version %s to %s gains:", before.Version, now.Version)
	}
	found := gains(before, now)
	if len(found) == 0 {
		return "  " + heading + " no hook, matcher, grant or lookup"
	}
	return "  " + heading + "\n    " + strings.Join(found, "\n    ")
}

func gains(old, now abi.Description) (found []string) {
	for _, hook := range slices.Sorted(maps.Keys(now.Hooks)) {
		before, had := old.Hooks[hook]
		more := slices.DeleteFunc(slices.Clone(now.Hooks[hook]), func(m abi.Matcher) bool {
			return slices.ContainsFunc(before, func(other abi.Matcher) bool { return reflect.DeepEqual(m, other) })
		})
		switch {
		case !had:
			found = append(found, fmt.Sprintf("the hook %s, for %s", hook, matchersText(now.Hooks[hook])))
		case len(before) == 0: // it had every object
		case len(more) > 0 || len(now.Hooks[hook]) == 0:
			found = append(found, fmt.Sprintf("matchers of %s: %s", hook, matchersText(more)))
		}
	}
	if now.Unchanged && !old.Unchanged {
		found = append(found, "the unchanged objects, in check and order")
	}
	for _, grant := range now.Grants {
		if !slices.Contains(old.Grants, grant) {
			found = append(found, "the grant "+string(grant))
		}
	}
	for _, lookup := range now.Lookups {
		if !slices.ContainsFunc(old.Lookups, func(other abi.Lookup) bool { return other.Allows(lookup) }) {
			found = append(found, "the lookup of "+strings.Join(lookupCells(lookup), " "))
		}
	}
	return found
}
