package report

import (
	"fmt"
	"strings"

	"davit.dev/davit/cmd/internal/ui"
	"davit.dev/davit/pipeline"
)

// Mermaid returns the order of a plan as a Mermaid flowchart. An arrow leads from
// a change to what waits for it, and is labelled with the rule.
func (v View) Mermaid(graph pipeline.Graph) string {
	var text strings.Builder
	text.WriteString("flowchart LR\n")
	shown := stepsThatMatter(graph)
	for i, step := range graph {
		switch {
		case !shown[i]:
		case step.Change != nil:
			fmt.Fprintf(&text, "  n%d[\"%s\"]\n", i, mermaidText(action(step.Change)+" "+name(step.Change.ID)))
		default:
			fmt.Fprintf(&text, "  n%d([\"%s\"])\n", i, mermaidText(ui.Safe(step.Group)))
		}
	}
	for i, step := range graph {
		for _, first := range step.After {
			switch {
			case !shown[i] || !shown[first.Step]:
			case first.Why == "":
				fmt.Fprintf(&text, "  n%d -.-> n%d\n", first.Step, i)
			default:
				fmt.Fprintf(&text, "  n%d -->|\"%s\"| n%d\n", first.Step, mermaidText(v.text(first.Why)), i)
			}
		}
	}
	return text.String()
}

// stepsThatMatter leaves out the groups that stand between no two changes.
func stepsThatMatter(graph pipeline.Graph) []bool {
	follows, precedes := make([]bool, len(graph)), make([]bool, len(graph))
	for i, step := range graph {
		follows[i] = step.Change != nil
		for _, first := range step.After {
			follows[i] = follows[i] || follows[first.Step]
		}
	}
	for i := len(graph) - 1; i >= 0; i-- {
		precedes[i] = precedes[i] || graph[i].Change != nil
		for _, first := range graph[i].After {
			precedes[first.Step] = precedes[first.Step] || precedes[i]
		}
		follows[i] = follows[i] && precedes[i]
	}
	return follows
}

// mermaidText writes all but the dullest characters as entity codes: Mermaid
// reads Markdown, HTML, directives and icon names even inside quotes.
func mermaidText(text string) string {
	var out strings.Builder
	for _, r := range text {
		if isAlphanumeric(r) || strings.ContainsRune(" ./-", r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return out.String()
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

// action is the word for what really happens to a change's object.
func action(change *pipeline.Change) string {
	switch {
	case change.Op == pipeline.Update && change.Strategy == pipeline.Skip:
		return "skip"
	case change.Op == pipeline.Update && change.Replaces:
		return "replace"
	case change.Op == pipeline.Delete && change.Strategy == pipeline.Orphan:
		return "orphan"
	case change.Op == pipeline.Noop || change.Op == pipeline.Exists:
		return "await"
	}
	return string(change.Op)
}
