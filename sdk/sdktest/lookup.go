package sdktest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"davit.dev/davit/sdk"
	"davit.dev/davit/sdk/abi"
)

// cluster answers a plugin's lookups.
type cluster struct {
	objects   []*sdk.Object
	declared  []abi.Lookup
	namespace string
}

func (c cluster) get(want abi.Lookup) (answer abi.Item, err error) {
	found, err := c.find(want)
	if err == nil && want.Name != "" && len(found) > 0 {
		answer.Live = raw(found[0])
	}
	return answer, err
}

func (c cluster) list(want abi.List) (answer abi.Item, err error) {
	found, err := c.find(abi.Lookup{APIVersion: want.APIVersion, Kind: want.Kind, Namespace: want.Namespace})
	if err != nil {
		return answer, err
	}
	selects, err := parseSelector(want.LabelSelector)
	if err != nil {
		return answer, err
	}
	for _, o := range found {
		if selects(o) {
			answer.Items = append(answer.Items, raw(o))
		}
	}
	return answer, nil
}

// find takes an object with no namespace for a cluster-scoped one, unless the plugin names a namespace.
func (c cluster) find(want abi.Lookup) (found []*sdk.Object, err error) {
	asked := want.Namespace
	want.Namespace = cmp.Or(asked, c.namespace)
	if !slices.ContainsFunc(c.declared, func(l abi.Lookup) bool { return l.Allows(want) }) {
		return nil, fmt.Errorf("the lookup of %s is not declared in Plugin.Lookups", strings.TrimSpace(want.Kind+" "+want.Name))
	}
	if asked == abi.AllNamespaces {
		want.Namespace = ""
	}
	for _, o := range c.objects {
		is := abi.Lookup{APIVersion: o.APIVersion(), Kind: o.Kind(), Namespace: o.Namespace(), Name: o.Name()}
		if asked == "" {
			is.Namespace = cmp.Or(is.Namespace, c.namespace)
		}
		if want.Allows(is) {
			found = append(found, o)
		}
	}
	return found, nil
}

// requirement matches the next of "key", "!key", "key=value", "key!=value", "key in (a,b)" and
// "key notin (a,b)". The SDK cannot import Kubernetes' own parser.
var requirement = regexp.MustCompile(`^\s*(!?)\s*([\w./-]+)\s*(?:(==?|!=)\s*([\w.-]*)|\s(in|notin)\s*\(([^)]*)\))?\s*(?:,|$)`)

func parseSelector(selector string) (func(*sdk.Object) bool, error) {
	var violations []func(*sdk.Object) bool
	for rest := strings.TrimSpace(selector); rest != ""; {
		parts := requirement.FindStringSubmatch(rest)
		if parts == nil {
			return nil, fmt.Errorf("%q is not a label selector", selector)
		}
		rest = rest[len(parts[0]):]
		key, operator := parts[2], parts[3]+parts[5]
		values := strings.Split(strings.ReplaceAll(parts[4]+parts[6], " ", ""), ",")
		negated := parts[1] == "!" || operator == "!=" || operator == "notin"
		violations = append(violations, func(o *sdk.Object) bool {
			label := o.Label(key)
			return negated == (label.Exists() && (operator == "" || slices.Contains(values, label.String())))
		})
	}
	return func(o *sdk.Object) bool {
		return !slices.ContainsFunc(violations, func(violates func(*sdk.Object) bool) bool { return violates(o) })
	}, nil
}
