package record

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// kappSpec is what kapp v0.60 stored for an app of its own.
const kappSpec = `{"labelKey":"kapp.k14s.io/app","labelValue":"1798197330862430486","lastChangeName":"shop-change-lj86g",` +
	`"lastChange":{"startedAt":"2026-12-25T11:15:30.954753617Z","finishedAt":"2026-12-25T11:15:32.491193169Z","successful":true,` +
	`"description":"update: Op: 10 create, 0 delete, 0 update, 0 noop, 0 exists / Wait to: 10 reconcile, 0 delete, 0 noop","namespaces":["takeover"]},` +
	`"usedGVs":[{"Group":"apps","Version":"v1"},{"Group":"policy","Version":"v1"},{"Group":"","Version":"v1"}],` +
	`"usedGKs":[{"Group":"","Kind":"Secret"},{"Group":"apps","Kind":"Deployment"},{"Group":"policy","Kind":"PodDisruptionBudget"}]}`

func stored(spec string, annotations map[string]any) map[string]any {
	return configMap(map[string]any{"name": "shop", "namespace": "ns", "uid": "1", "annotations": annotations}, []byte(spec))
}

func TestSpecIsWrittenAsKappWritesIt(t *testing.T) {
	r, err := Decode(stored(kappSpec, nil))
	if err != nil {
		t.Fatal(err)
	}
	r.Spec.SetUsed(
		[]schema.GroupKind{{Group: "policy", Kind: "PodDisruptionBudget"}, {Kind: "Secret"}, {Group: "apps", Kind: "Deployment"}, {Kind: "Secret"}},
		[]schema.GroupVersion{{Version: "v1"}, {Group: "policy", Version: "v1"}, {Group: "apps", Version: "v1"}},
	)
	if got := string(r.Spec.JSON()); got != kappSpec {
		t.Errorf("got  %s\nwant %s", got, kappSpec)
	}
}

func TestNoKindsIsNotEveryKind(t *testing.T) {
	const never = `"lastChange":{"startedAt":"0001-01-01T00:00:00Z","finishedAt":"0001-01-01T00:00:00Z"}`
	if got := string(New("ns", "shop", false).Clone().Spec.JSON()); !strings.HasSuffix(got, never+`,"usedGKs":[]}`) {
		t.Errorf("a new record is %s, want an empty usedGKs", got)
	}
	old, _ := Decode(stored(`{"labelKey":"k","labelValue":"v"}`, nil))
	if got := string(old.Clone().Spec.JSON()); !strings.HasSuffix(got, never+`}`) {
		t.Errorf("an old record became %s, want no usedGKs", got)
	}
}

func TestUnreadableRecords(t *testing.T) {
	for _, format := range []string{"2", "1.5"} {
		_, err := Decode(stored(kappSpec, map[string]any{marks.Format: format}))
		if _, ok := errors.AsType[*FormatError](err); !ok {
			t.Errorf("format %s: got %v, want a FormatError", format, err)
		}
	}
	// An empty label would select every object in the cluster.
	for _, spec := range []string{"", "{", "{}", `{"labelKey":"k"}`} {
		if _, err := Decode(stored(spec, nil)); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("spec %q: got %v, want it refused", spec, err)
		}
	}
}

func TestNoteGoesStaleWithAnotherChange(t *testing.T) {
	r, _ := Decode(stored(kappSpec, nil))
	r.SetDeploy(Deploy{Version: "1.10"})
	if note, current := r.Deploy(); !current || note.Version != "1.10" {
		t.Fatalf("got %+v, current: %t", note, current)
	}
	// With no history kept, changes have no name.
	r.Spec.LastChange.StartedAt = r.Spec.LastChange.FinishedAt
	if note, current := r.Deploy(); current || note.Version != "1.10" {
		t.Errorf("after a later change got %+v, current: %t", note, current)
	}
}

func TestRulesKeepTheirValues(t *testing.T) {
	document := map[string]any{"text": "934881e3", "number": int64(9007199254740993)}
	rules, err := PackRules([]map[string]any{document})
	if err != nil {
		t.Fatal(err)
	}
	if got, err := rules.Documents(); err != nil || len(got) != 1 || !pipeline.Equal(got[0], document) {
		t.Errorf("got %v, %v", got, err)
	}
	if rules.Equal("") || !rules.Equal(rules) || !Rules("").Equal("") {
		t.Error("rules must equal themselves alone")
	}
	if _, err := Rules("not gzip").Documents(); err == nil {
		t.Error("damaged rules were read")
	}
}

// Every later release must read this file as it is.
func TestFormat1(t *testing.T) {
	data, err := os.ReadFile("testdata/format-1.json")
	if err != nil {
		t.Fatal(err)
	}
	var obj pipeline.Object
	if err := obj.UnmarshalJSON(data); err != nil {
		t.Fatal(err)
	}
	r, err := Decode(obj.Tree())
	if err != nil {
		t.Fatal(err)
	}
	note, current := r.Deploy()
	if !current || note.Version != "1.10" || note.By != "ci@runner" || note.Hooks["guard"][0] != "check" || note.Places["ConfigMap"][0] != "shop" {
		t.Errorf("the note is %+v, current: %t", note, current)
	}
	if rules, err := r.Rules().Documents(); err != nil || len(rules) != 1 || rules[0]["changeGroupBindings"] == nil {
		t.Errorf("the rules are %v, %v", rules, err)
	}
	if held, _ := r.claim(); !r.Busy() || held.Holder != "ci@runner" || held.Lease != 12 {
		t.Errorf("the lock is %+v", held)
	}
}

func TestAFullRecordFitsItsLimits(t *testing.T) {
	noise := make([]byte, maxStoredRules)
	_, _ = rand.Read(noise)
	if _, err := PackRules([]map[string]any{{"text": hex.EncodeToString(noise)}}); err == nil {
		t.Error("rules beyond the limit were packed")
	}
	r := New("ns", strings.Repeat("a", 240), true)
	r.SetRules(Rules(strings.Repeat("x", maxStoredRules)))
	lock, _ := json.Marshal(claim{Holder: strings.Repeat("h", 512), ID: rand.Text()})
	r.Annotations[lockAnnotation] = string(lock)
	note := Deploy{By: strings.Repeat("h", 512), Version: strings.Repeat("<", 256), Places: map[string][]string{}}
	for kind := range 20 {
		for namespace := range 100 {
			key := fmt.Sprint("Kind", kind)
			note.Places[key] = append(note.Places[key], fmt.Sprintf("%063d", namespace))
		}
		r.SetDeploy(note)
		if err := apivalidation.ValidateAnnotationsSize(stringMap(r.encode(), "annotations")); err != nil {
			t.Fatalf("with %d kinds in 100 namespaces: %v", kind+1, err)
		}
	}
	if stored, current := r.Deploy(); !current || stored.Version != note.Version {
		t.Errorf("the note lost more than its places: %+v", stored)
	}
}
