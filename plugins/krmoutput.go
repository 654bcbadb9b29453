package plugins

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"davit.dev/davit/pipeline"
	"davit.dev/davit/sdk/abi"
)

type resourceList struct {
	items   []map[string]any
	results []any
}

func (c *call) decodeResourceList(stdout []byte) (list resourceList, err error) {
	if bytes.HasSuffix(stdout, []byte(closingLine)) {
		return list, errors.New(`it is a davit plugin and no KRM function; leave out "krm:"`)
	}
	decoded, err := pipeline.DecodeJSON(stdout)
	if err != nil {
		if decoded, err = c.module.host.DecodeYAML("stdout", stdout); err != nil {
			return list, fmt.Errorf("its output is not YAML: %w", err)
		}
	}
	tree, _ := decoded.(map[string]any)
	output := pipeline.NewObject(tree, pipeline.Source{})
	if kind := output.ID().Kind; kind != "ResourceList" && kind != "List" {
		return list, errors.New("its output is not a ResourceList")
	}
	// Functions that predate v1 of the format nest their results.
	list.results = slices.Concat(output.List("results"), output.List("results", "items"), output.List("results", "results"))
	items, isList := tree["items"].([]any)
	if !isList && len(c.items) > 0 {
		return list, errors.New(`its output has no list of items; to drop every object it must say "items: []"`)
	}
	if len(items) > len(c.items)+maxAdded {
		return list, errTooManyAdded
	}
	for i, each := range items {
		fields, isMap := each.(map[string]any)
		if !isMap {
			return list, fmt.Errorf("item %d of its output is not an object", i)
		}
		c.vault.Note(fields)
		list.items = append(list.items, fields)
	}
	return list, nil
}

// pairItems restates a function's output as a plugin's reply: edits, additions and drops.
// An item is paired by name before it is by its id, which a copy inherits.
func (c *call) pairItems(trees []map[string]any) []reply {
	byName := make(map[pipeline.ID]int, len(c.items))
	for i, it := range c.items {
		byName[it.object.ID()] = i
	}
	replies := make([]reply, len(trees))
	taken := make([]bool, len(c.items))
	for _, find := range []func(*pipeline.Object) (int, bool){
		func(obj *pipeline.Object) (int, bool) { id, ok := byName[obj.ID()]; return id, ok },
		func(obj *pipeline.Object) (int, bool) {
			id, err := strconv.Atoi(obj.Text("metadata", "annotations", krmID))
			return id - 1, err == nil && id >= 1 && id <= len(c.items)
		},
	} {
		for i, tree := range trees {
			if id, ok := find(pipeline.NewObject(tree, pipeline.Source{})); ok && replies[i].ID == nil && !taken[id] {
				replies[i].ID, taken[id] = &id, true
			}
		}
	}
	for i, tree := range trees {
		given := c.subject(replies[i])
		replies[i].tree = withoutKRMAnnotations(tree, given)
		if given != nil {
			c.requote(given.Tree(), replies[i].tree)
		}
	}
	for id := range c.items {
		if !taken[id] {
			replies = append(replies, reply{Reply: abi.Reply{ID: &id, Drop: true}})
		}
	}
	return replies
}

// requote mends, in place, the strings whose quotes a function's YAML writer left off because
// its dialect does not need them: "yes", "0644", "1e3". Every writer quotes "true" and "3",
// so a change of those is the function's will.
func (c *call) requote(given, returned any) any {
	switch returned := returned.(type) {
	case string:
	case map[string]any:
		before, _ := given.(map[string]any)
		for key, value := range returned {
			if old, ok := before[key]; ok && !pipeline.Equal(old, value) {
				returned[key] = c.requote(old, value)
			}
		}
	case []any:
		before, _ := given.([]any)
		byName := make(map[string]any, len(before))
		for _, old := range before {
			byName[nameOf(old)] = old
		}
		for i, value := range returned {
			old, _ := pipeline.Path{i}.Get(before)
			if name := nameOf(value); name != "" {
				old = byName[name]
			}
			if !pipeline.Equal(old, value) {
				returned[i] = c.requote(old, value)
			}
		}
	default:
		if text, wasText := given.(string); wasText && returned != nil && text != fmt.Sprint(returned) {
			if misread, err := c.module.host.DecodeYAML("value", []byte(text)); err == nil && pipeline.Equal(misread, returned) {
				return text
			}
		}
	}
	return returned
}

func nameOf(item any) string {
	fields, _ := item.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}

// krmFindings reads a function's results. The specification makes one with no severity an
// error, but kyaml takes it for information, and functions report their edits that way. So
// whether the function failed decides.
func (c *call) krmFindings(results []any, failed bool) (findings []pipeline.Finding) {
	given := make(map[pipeline.ID]*pipeline.Object, len(c.items))
	for _, it := range c.items {
		given[it.object.ID()] = it.object
	}
	for _, each := range results {
		tree, _ := each.(map[string]any)
		result := pipeline.NewObject(tree, pipeline.Source{})
		id := pipeline.ID{
			Group: pipeline.GroupOf(result.Text("resourceRef", "apiVersion")), Kind: result.Text("resourceRef", "kind"),
			Namespace: result.Text("resourceRef", "namespace"), Name: result.Text("resourceRef", "name"),
		}
		message, severity := result.Text("message"), result.Text("severity")
		informs := severity == "info" || severity == "" && !failed
		if id.Name != "" && (given[id] == nil || informs) {
			message = id.String() + ": " + message
		} else if file := result.Text("file", "path"); id.Name == "" && file != "" {
			message = file + ": " + message
		}
		field := krmField(given[id], result.Text("field", "path"))
		switch {
		case informs:
			c.log.Info(printable(c.redact(message)))
		case severity == "warning", severity == "warn":
			findings = append(findings, c.newFinding(given[id], pipeline.Warning, field, message))
		default:
			findings = append(findings, c.newFinding(given[id], pipeline.Error, field, message))
		}
	}
	return findings
}

// krmField reads both spec.ports[0].port and spec.ports.0.port. Any other notation is left out.
func krmField(obj *pipeline.Object, text string) pipeline.Path {
	field, err := pipeline.ParsePath(text)
	if err != nil || obj == nil || len(field) > maxPathSteps {
		return nil
	}
	for i, step := range field {
		key, _ := step.(string)
		if index, err := strconv.Atoi(key); err == nil && index >= 0 && obj.List(field[:i]...) != nil {
			field[i] = index
		}
	}
	return field
}
