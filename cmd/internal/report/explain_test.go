package report

import (
	"strings"
	"testing"

	"davit.dev/davit/pipeline"
)

func ask(t *testing.T, plan Plan, target, path string) (Question, error) {
	t.Helper()
	parsed, err := pipeline.ParsePath(path)
	must(t, err)
	question := Question{Plan: plan, Change: find(t, plan, target)}
	return question, question.Resolve(parsed)
}

func TestExplain(t *testing.T) {
	for _, c := range []struct {
		golden, target, path string
		width                int
	}{
		{"explain-80.txt", "deploy/web", "", 80},
		{"explain-160.txt", "deploy/web", "", 160},
		{"explain-path.txt", "deploy/web", "spec.template.spec.containers.cache.image", 80},
		{"explain-removed.txt", "deploy/web", "spec.minReadySeconds", 80},
		{"explain-secret.txt", "secret/login", "", 80},
		{"explain-block.txt", "cm/site", "", 80},
		{"explain-delete.txt", "pvc/uploads", "", 80},
		{"explain.json", "deploy/web", "spec.template.spec.containers[1].image", 0},
	} {
		t.Run(c.golden, func(t *testing.T) {
			view, plan := shop(t)
			question, err := ask(t, plan, c.target, c.path)
			must(t, err)
			if explanation := view.Explain(question); c.width == 0 {
				golden(t, c.golden, asJSON(t, explanation))
			} else {
				golden(t, c.golden, view.ExplanationText(explanation, c.width))
			}
		})
	}
}

func TestALongFileNameIsGivenOnce(t *testing.T) {
	const file = "deploy/production/europe/settings.yaml"
	obj := parse(t, file, "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}")[0]
	change := &pipeline.Change{ID: obj.ID(), Op: pipeline.Create, Manifest: obj, Desired: obj, After: obj}
	text := View{}.ExplanationText(View{}.Explain(Question{Change: change}), 80)
	if strings.Count(text, file) != 1 || !strings.Contains(text, "# settings.yaml:3") {
		t.Errorf("want the whole path once, and then the file's name:\n%s", text)
	}
}

func TestAWrongPathListsWhatIsThere(t *testing.T) {
	_, plan := shop(t)
	for path, want := range map[string]string{
		"spec.replica":                        "spec has: replicas, selector, template",
		"spec.template.spec.containers[7]":    "containers has: [0] or web, [1] or cache",
		"spec.replicas.count":                 "spec.replicas has no fields",
		"spec.template.spec.containers.-1.id": "has no field",
	} {
		if _, err := ask(t, plan, "deploy/web", path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", path, err, want)
		}
	}
}

func TestFindTarget(t *testing.T) {
	changes := []*pipeline.Change{
		{ID: pipeline.ID{Kind: "ConfigMap", Namespace: "shop", Name: "site-ver-1"}},
		{ID: pipeline.ID{Kind: "ConfigMap", Namespace: "shop", Name: "site-ver-2"}, Manifest: &pipeline.Object{}},
		{ID: pipeline.ID{Kind: "Service", Namespace: "shop", Name: "web"}},
		{ID: pipeline.ID{Kind: "Service", Namespace: "other", Name: "web"}},
		{ID: pipeline.ID{Group: "networking.k8s.io", Kind: "NetworkPolicy", Namespace: "shop", Name: "deny"}},
		{ID: pipeline.ID{Group: "example.com", Kind: "NetworkPolicy", Namespace: "shop", Name: "deny"}},
	}
	for text, want := range map[string]string{
		"cm/site":                          "shop//ConfigMap/site-ver-2",
		"ConfigMap/site-ver-1":             "shop//ConfigMap/site-ver-1",
		"services/web":                     "shop//Service/web",
		"Service/other/web":                "other//Service/web",
		"networkpolicies.example.com/deny": "shop/example.com/NetworkPolicy/deny",
		"netpol/deny":                      "choose one:\n- NetworkPolicy.example.com/shop/deny\n- NetworkPolicy.networking.k8s.io/shop/deny",
		"svc/wbe":                          "The plan has:\n- Service/other/web\n- Service/shop/web",
		"web":                              "name the object as KIND/NAME",
	} {
		target, err := ParseTarget(text)
		var change *pipeline.Change
		if err == nil {
			change, err = target.Find(changes, "shop")
		}
		if err == nil && change.ID.Key() != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, %v; want %q", text, change, err, want)
		}
	}
}
