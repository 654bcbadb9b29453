package report

import (
	"fmt"
	"strings"
	"unicode"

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
	for i, r := range text {
		before := strings.ToLower(text[max(0, i-len("direction")):i])
		switch {
		case !isAlphanumeric(r) && !strings.ContainsRune(" ./-", r),
			i == 0 && !unicode.IsLetter(r),               // it could start a list
			r == '.' && strings.HasSuffix(before, "www"), // a link
			r == ' ' && before == "direction":            // a statement, anywhere in a line
			fmt.Fprintf(&out, "#%d;", r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}
