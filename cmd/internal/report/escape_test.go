package report

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"davit.dev/davit/pipeline"
)

const awkward = "a\x1b[2J\r\n```\n\u009b\u202e\x7f</details> \"]-->b|@c `d` %%{e}%%"

// awkwardPlan has the awkward text wherever a manifest, a plugin or the cluster can put text.
func awkwardPlan(t *testing.T) (View, Plan) {
	quoted := fmt.Sprintf("%+q", awkward)
	view, plan := planOffline(t,
		"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: "+quoted+", managedFields: [{manager: "+quoted+", fieldsV1: {f:data: {f:old: {}}}}]}\ndata: {old: "+quoted+"}",
		"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: "+quoted+"}\ndata: {"+quoted+": x, readme: \"```\\n````sh\\n</details>\\n\"}",
		newPlugin(awkward, func(obj *pipeline.Object) *pipeline.Object { return obj.With(pipeline.Path{"data", "new"}, awkward) }))
	change := plan.Changes[0]
	change.Reason, change.Approximate, change.Adopts = awkward, awkward, true
	change.Readiness = pipeline.Readiness{State: pipeline.Waiting, Message: awkward, By: pipeline.Origin{Name: awkward}}
	plan.App.Name, plan.App.Version = awkward, awkward
	plan.Findings = []pipeline.Finding{change.Manifest.Finding(pipeline.Warning, nil, awkward)}
	plan.Graph = append(plan.Graph,
		pipeline.Step{Group: awkward, After: []pipeline.Dependency{{Step: 0}}},
		pipeline.Step{Change: change, After: []pipeline.Dependency{{Step: 1, Why: awkward}}})
	return view, plan
}

func wantNoControlCodes(t *testing.T, name, text string) {
	t.Helper()
	if strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
		t.Errorf("%s has a control code: %q", name, text)
	}
}

func TestNoViewSendsControlCodes(t *testing.T) {
	view, plan := awkwardPlan(t)
	for name, text := range everything(t, view, plan) {
		wantNoControlCodes(t, name, text)
	}
}

func TestJSONKeepsTheTextThatItEscapes(t *testing.T) {
	view, plan := awkwardPlan(t)
	var document struct{ App pipeline.App }
	must(t, json.Unmarshal([]byte(asJSON(t, view.PlanDocument(plan))), &document))
	if document.App.Name != awkward {
		t.Errorf("the name came back as %q, want %q", document.App.Name, awkward)
	}
}

func TestTextStaysInItsMarkdownBlock(t *testing.T) {
	view, plan := awkwardPlan(t)
	text := view.Markdown(plan)
	golden(t, "awkward.md", text)
	before, rest, _ := strings.Cut(text, "\n`````diff\n")
	body, after, _ := strings.Cut(rest, "\n`````\n")
	if strings.Contains(body, "`````") || !strings.Contains(body, "````sh") {
		t.Errorf("the fence is not longer than the backticks within it:\n%s", text)
	}
	outside := regexp.MustCompile("````.*?````|<code>[^<]*</code>").ReplaceAllString(before+after, "")
	if strings.Count(outside, "</details>") != 1 || strings.Contains(outside, "@c") || strings.Contains(outside, "``") {
		t.Errorf("text is not escaped outside the fence:\n%s", outside)
	}
}

// cmark-gfm and micromark show each of these as the text that went in, with no link.
func TestMarkdownTextIsCodeUnlessItIsPlainWords(t *testing.T) {
	for text, want := range map[string]string{
		"you may not dry-run": "you may not dry-run",
		"www.example.com":     "`www.example.com`",
		"<a ops@example.com":  "`<a ops@example.com`",
		"@team #12 :smile:":   "`@team #12 :smile:`",
		"`` a `":              "``` `` a ` ```",
		" a. ":                "`  a.  `",
	} {
		if got := markdownText(text); got != want {
			t.Errorf("markdownText(%q) = %s, want %s", text, got, want)
		}
	}
	if got := markdownCell(`a\|b`); strings.Contains(got, "|") {
		t.Errorf("%s would end its cell", got)
	}
}

// Written plainly, Mermaid 11 shows "Unsupported markdown" for these, or loses the node.
func TestMermaidTextStartsNoMarkup(t *testing.T) {
	for text, want := range map[string]string{
		"create Ingress/shop/www.example.com": "create Ingress/shop/www#46;example.com",
		"- a":                                 "#45; a",
		"1. a":                                "#49;. a",
		"a direction LR":                      "a direction#32;LR",
	} {
		if got := mermaidText(text); got != want {
			t.Errorf("mermaidText(%q) = %s, want %s", text, got, want)
		}
	}
}

func TestALongUnchangedLineDoesNotCrowdOutTheEdit(t *testing.T) {
	start := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: x}\ndata:\n  a: " + strings.Repeat("x", 70000)
	view, plan := planOffline(t, start+"\n  b: old", start+"\n  b: new")
	if text := view.Markdown(plan); !strings.Contains(text, "+   b: new") {
		t.Errorf("the edit is missing from:\n%s", text)
	}
}

func TestTextStaysInItsMermaidLabel(t *testing.T) {
	view, plan := awkwardPlan(t)
	const label = `"([a-zA-Z0-9 ./-]|#[0-9]+;)+"`
	allowed := regexp.MustCompile(`^(flowchart LR|  n\d+\(?\[` + label + `\]\)?|  n\d+ (-\.->|-->\|` + label + `\|) n\d+)\n$`)
	for line := range strings.Lines(view.Mermaid(plan.Graph)) {
		if !allowed.MatchString(line) {
			t.Errorf("unexpected line %q", line)
		}
	}
}

func TestMarkdownFitsIntoAComment(t *testing.T) {
	for name, c := range map[string]struct {
		objects int
		value   string
	}{
		"many objects":        {2000, "x"},
		"long values":         {3, strings.Repeat(`line\n`, 30000)},
		"a line of backticks": {2, strings.Repeat("`", 28000)},
	} {
		t.Run(name, func(t *testing.T) {
			var manifests strings.Builder
			for i := range c.objects {
				fmt.Fprintf(&manifests, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: settings-%d}, data: {a: \"%s\"}}\n", i, c.value)
			}
			view, plan := planOffline(t, "", manifests.String())
			text := view.Markdown(plan)
			if len(text) > 65536 || !strings.Contains(text, " more") {
				t.Errorf("the report has %d bytes; want at most 65536, and a word on what is left out", len(text))
			}
		})
	}
}
