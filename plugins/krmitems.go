package plugins

import (
	"fmt"
	"strconv"

	"davit.dev/davit/pipeline"
	"davit.dev/davit/sdk/abi"
)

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
