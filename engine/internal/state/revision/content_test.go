package revision

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

func parse(t *testing.T, text string) *pipeline.Object {
	t.Helper()
	var obj pipeline.Object
	if err := json.Unmarshal([]byte(text), &obj); err != nil {
		t.Fatal(err)
	}
	return &obj
}

// configMaps makes versioned objects of words like name=value.
func configMaps(words string) []*pipeline.Object {
	var objects []*pipeline.Object
	for word := range strings.FieldsSeq(words) {
		name, value, _ := strings.Cut(word, "=")
		objects = append(objects, pipeline.NewObject(map[string]any{
			"apiVersion": "v1", "kind": "ConfigMap", "value": value,
			"metadata": map[string]any{"name": name, "annotations": map[string]any{marks.Versioned: ""}},
		}, pipeline.Source{}))
	}
	return objects
}

func TestMerge(t *testing.T) {
	for name, test := range map[string]struct{ next, upserts, deletes, want string }{
		"a patch replaces and adds":             {"b=2 c=2", "b c", "", "a=1 b=2 c=2"},
		"what a filter left out stays as it is": {"a=2 b=2 c=2", "b", "", "a=1 b=2"},
		"what a filter let through is pruned":   {"b=2", "", "a-ver-1 a-ver-2", "b=1"},
		"a surplus version is no manifest":      {"a=2", "a-ver-7", "a-ver-1", "a=2 b=1"},
	} {
		var changes []*pipeline.Change
		for _, obj := range configMaps(test.upserts) {
			changes = append(changes, &pipeline.Change{ID: obj.ID(), Op: pipeline.Update, Manifest: obj})
		}
		for _, obj := range configMaps(test.deletes) {
			changes = append(changes, &pipeline.Change{ID: obj.ID(), Op: pipeline.Delete, Live: obj})
		}
		var got []string
		for _, obj := range Merge(&Content{Objects: configMaps("a=1 b=1")}, &Content{Objects: configMaps(test.next)}, changes).Objects {
			got = append(got, obj.ID().Name+"="+obj.Text("value"))
		}
		slices.Sort(got)
		if diff := cmp.Diff(strings.Fields(test.want), got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestValuesAreStoredAsWritten(t *testing.T) {
	obj := parse(t, `{"a": "934881e3", "b": 9007199254740993, "c": 123456789012345678901234567890, "d": "<&>\u2028", "e": 0.1, "f": null}`)
	packed, err := (&Content{Objects: []*pipeline.Object{obj}}).Encode()
	if err != nil {
		t.Fatal(err)
	}
	content, err := decode(packed, "revision 1")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(obj.Tree(), content.Objects[0].Tree()); diff != "" {
		t.Error(diff)
	}
	for cut := range len(packed) - 16 { // the rest is gzip's trailer
		if _, err := decode(packed[:cut], "revision 1"); err == nil {
			t.Errorf("the first %d of %d bytes were taken for a revision", cut, len(packed))
		}
	}
}

func TestAContentIsReadAsItWasStored(t *testing.T) {
	obj := parse(t, `{"kind": "ConfigMap", "data": {"list": "[]"}}`)
	for count := range 3 {
		stored := &Content{
			Objects: slices.Repeat([]*pipeline.Object{obj}, count), Rules: []*pipeline.Object{obj},
			Withheld: []pipeline.ID{{Kind: "Secret", Name: "db"}}, Values: json.RawMessage(`{"hosts":[]}`), Failure: "<none> of [a]",
		}
		packed, err := stored.Encode()
		if err != nil {
			t.Fatal(err)
		}
		read, err := decode(packed, "revision 1")
		if err != nil {
			t.Fatalf("%d objects: %v", count, err)
		}
		if diff := cmp.Diff(stored, read, cmp.Transformer("Tree", (*pipeline.Object).Tree)); diff != "" {
			t.Errorf("%d objects: %s", count, diff)
		}
	}
}

func TestWithholdKeepsNoValue(t *testing.T) {
	secret := func(namespace, value string) *pipeline.Object {
		return parse(t, `{"apiVersion": "v1", "kind": "Secret", "stringData": {"k": "`+value+`"},
			"metadata": {"name": "db", "namespace": "`+namespace+`", "annotations": {"copy": "`+value+`", "kapp.k14s.io/versioned": ""}}}`)
	}
	content := Content{Objects: []*pipeline.Object{secret("here", "stored"), secret("there", "private")}}.Withhold("here")
	text, err := json.Marshal(content)
	if err != nil {
		t.Fatal(err)
	}
	if strings.Contains(string(text), "private") || !strings.Contains(string(text), "stored") {
		t.Errorf("got %s", text)
	}
	if len(content.Withheld) != 1 || !content.Spares("here")(secret("there", "")) {
		t.Errorf("withheld %v, want the Secret of the other namespace, and that spared", content.Withheld)
	}
}

func BenchmarkEncodeAThousandDeployments(b *testing.B) {
	var content Content
	for i := range 1000 {
		var obj pipeline.Object
		if err := json.Unmarshal(fmt.Appendf(nil, `{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web-%[1]d", "namespace": "shop"},
			"spec": {"selector": {"matchLabels": {"role": "web-%[1]d"}}, "template": {"metadata": {"labels": {"role": "web-%[1]d"}},
			"spec": {"containers": [{"name": "main", "image": "example.test/web:%[1]d", "envFrom": [{"configMapRef": {"name": "web-%[1]d"}}]}]}}}}`, i), &obj); err != nil {
			b.Fatal(err)
		}
		content.Objects = append(content.Objects, &obj)
	}
	for b.Loop() {
		packed, err := content.Encode()
		if err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(float64(len(packed)), "stored-bytes")
	}
}
