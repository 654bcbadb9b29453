package plugins

import (
	"strconv"

	"davit.dev/davit/pipeline"
)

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
