package plugins_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"davit.dev/davit/pipeline"
	"davit.dev/davit/plugins"
	"davit.dev/davit/sdk/abi"
)

func TestOneModuleTwiceInAChain(t *testing.T) {
	r, guest := newRig(t), build(t, "testdata/guest")
	p := r.guest("append", "1").Then(r.load(guest, plugins.Options{
		Name: "again", Config: map[string]any{"mode": "append", "text": "2"},
		Match: pipeline.Matchers{{KindNamespaceName: &pipeline.NameMatcher{Kind: "ConfigMap", Name: "a"}}},
	}))
	objects := must(r.render(p, configMap("a")+configMap("b")))(t)
	wantEqual(t, []string{result(objects), result(objects[1:])}, []string{"12", "1"})
	var history []string
	for _, path := range []pipeline.Path{{"metadata", "name"}, {"metadata", "annotations", "result"}} {
		for _, edit := range objects[0].History(path) {
			history = append(history, fmt.Sprint(edit.Origin, " ", edit.Value))
		}
	}
	wantEqual(t, history, []string{"app.yaml:2 a", "plugin guest 1", "plugin again 12"})
}

func TestCheckGetsOnlyWrites(t *testing.T) {
	r, plan := newRig(t), &pipeline.Plan{}
	for i, change := range []pipeline.Change{
		{Op: pipeline.Create}, {Op: pipeline.Update}, {Op: pipeline.Update, Replaces: true},
		{Op: pipeline.Update, Strategy: pipeline.FallbackOnReplace, Approximate: "no dry-run"},
		{Op: pipeline.Update, Strategy: pipeline.AlwaysReplace, MetadataOnly: true},
		{Op: pipeline.Delete}, {Op: pipeline.Delete, Strategy: pipeline.Orphan},
		{Op: pipeline.Noop}, {Op: pipeline.Exists}, {Op: pipeline.Update, Strategy: pipeline.Skip},
	} {
		change.Desired = pipeline.NewObject(parse(t, configMap(fmt.Sprint("c", i)))[0].Tree(), pipeline.Source{})
		change.Live = change.Desired
		plan.Changes = append(plan.Changes, &change)
	}
	must(0, r.guest("list-changes", "").Check[0].Check(t.Context(), r.env, plan))(t)
	wantEqual(t, r.findings, []string{
		"warning: ConfigMap/c0: create object=true live=false", "warning: ConfigMap/c1: update object=true live=true",
		"warning: ConfigMap/c2: replace object=true live=true", "warning: ConfigMap/c3: replace object=true live=true",
		"warning: ConfigMap/c4: update object=true live=true",
		"warning: ConfigMap/c5: delete object=false live=true", "warning: ConfigMap/c6: orphan object=false live=true",
	})
}

func TestTransformCanGenerateFromNothing(t *testing.T) {
	r := newRig(t)
	reply := `{"object":{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"made"}}}` + "\n" + end
	wantObjects(t, must(r.render(r.guest("say", reply), ""))(t), configMap("made"))
}

func TestLogsCarryTheNameAndLevel(t *testing.T) {
	r := newRig(t)
	must(r.render(r.guest("log", "plain\n[DEBUG] detail\n[ERROR] bad\n[other] tag\nno newline"), settings))(t)
	wantText(t, r.log.String(), "[INFO]  guest: plain\n[DEBUG] guest: detail\n[ERROR] guest: bad\n[INFO]  guest: [other] tag\n[INFO]  guest: no newline\n")
}

var lookalikes = []any{
	"934881e3", "1e3", "012", "0x1F", "null", "2024-01-01", "yes", "42", "", " a ", "a\nb\n", `"\`, "<&>", "{[,:]}", "é世🙂",
	"\x00\x7f\u0085\u2028\ufeff\ufffd", int64(9007199254740993), int64(-9223372036854775808),
	json.Number("123456789012345678901234567890"), 0.1, 1e300, true, nil,
}

func randomTree(random *rand.Rand, depth int) any {
	fields, items := map[string]any{}, []any{}
	for range random.IntN(5) {
		value := lookalikes[random.IntN(len(lookalikes))]
		if depth > 0 && random.IntN(2) == 0 {
			value = randomTree(random, depth-1)
		}
		fields[fmt.Sprint(lookalikes[random.IntN(len(lookalikes))])], items = value, append(items, value)
	}
	if random.IntN(2) == 0 {
		return items
	}
	return fields
}

func TestValuesArriveAsWritten(t *testing.T) {
	r, random := newRig(t), rand.New(rand.NewPCG(1, 2))
	var objects []*pipeline.Object
	for i := range 300 {
		objects = append(objects, parse(t, configMap(fmt.Sprint("c", i)))[0].With(pipeline.Path{"spec"}, randomTree(random, 4)))
	}
	for name, p := range map[string]pipeline.Pipeline{"sdk": r.guest("rebuild", ""), "krm": r.krm("old", "ConfigMap", "new", "Other")} {
		for i, got := range must(p.Render(t.Context(), r.env, objects))(t) {
			if want := objects[i].Tree()["spec"]; !reflect.DeepEqual(got.Tree()["spec"], want) || pipeline.Equal(got.Tree(), objects[i].Tree()) {
				t.Fatalf("%s: got %#v, want an edit that leaves %#v", name, got.Tree(), want)
			}
		}
	}
}

func TestStagesAreSafeForConcurrentUse(t *testing.T) {
	r := newRig(t)
	var group sync.WaitGroup
	for i := range 8 {
		p, objects := r.guest("append", fmt.Sprint(i)), parse(t, settings)
		group.Go(func() {
			if got, err := p.Render(t.Context(), r.env, objects); err != nil || result(got) != fmt.Sprint(i) {
				t.Errorf("call %d got %v, %v", i, got, err)
			}
		})
	}
	group.Wait()
}

func TestOptionsAreCheckedBeforeAnythingRuns(t *testing.T) {
	open := func(keys string) *plugins.Module {
		return must(newRig(t).Open(t.Context(), describing(`"hooks":{"check":[]}`+keys).file(t), ""))(t)
	}
	typed := open(`,"config":{"type":"object","required":["host"],"additionalProperties":false,"properties":{` +
		`"host":{"type":"string"},"tls":{"properties":{"ports":{"items":{"type":"integer"}}}},"mode":{"enum":["a","b"]}}}`)
	for want, config := range map[string]map[string]any{
		`plugin tiny: config: missing ["host"]; its keys are host, mode, tls`: nil,
		`config: unknown key ["hots"]`:                                        {"hots": "x"},
		`config.host: it has type "number", want "string"`:                    {"host": 1.1},
		`config.tls.ports[]: it has type "string", want "integer"`:            {"host": "h", "tls": map[string]any{"ports": []any{"x"}}},
		`config.mode: c does not equal any of: [a b]`:                         {"host": "h", "mode": "c"},
	} {
		_, err := typed.Configure(plugins.Options{Config: config})
		wantError(t, err, want)
	}
	_, err := open("").Configure(plugins.Options{Name: "A.b", Config: map[string]any{"a": "b"}, Memory: 1, Grants: []abi.Grant{"files"}})
	wantError(t, err, `the name "A.b"`, "takes no config", "between 1Mi and 4Gi", `no grant "files"`)
	for schema, want := range map[string]string{`{"$dynamicRef":"#"}`: "not supported", `{"$REF":"#"}`: "not supported", `{"type":7}`: "not valid", `{"pattern":"("}`: "not valid"} {
		_, err = open(`,"config":` + schema).Configure(plugins.Options{})
		wantError(t, err, want)
	}
}

func TestPinRefusesOtherBytes(t *testing.T) {
	r, path := newRig(t), describing(`"hooks":{"check":[]}`).file(t)
	digest := must(r.Open(t.Context(), path, ""))(t).Digest
	must(r.Open(t.Context(), path, digest))(t)
	must(0, os.WriteFile(path, describing(`"hooks":{"order":[]}`).bytes(), 0o600))(t)
	var mismatch *plugins.PinError
	if _, err := r.Open(t.Context(), path, digest); !errors.As(err, &mismatch) || mismatch.Pinned != digest {
		t.Errorf("got %v, want a PinError", err)
	}
}

// rigWithCache has a cache of its own.
func rigWithCache(t *testing.T, dir string) *rig {
	r := newRig(t)
	r.CacheDir = dir
	return r
}

func TestPluginThatMatchesNothingIsNotStarted(t *testing.T) {
	dir, path := t.TempDir(), describing(`"hooks":{"transform":[{"kind":"Widget"}],"check":[{"kind":"Widget"}]}`).file(t)
	cold := rigWithCache(t, dir)
	cold.load(path, plugins.Options{})
	wantText(t, cold.log.String(), "compiling plugin tiny.wasm")

	// With the machine code gone, a process would have to compile, and would say so.
	must(0, os.RemoveAll(filepath.Join(dir, "compiled")))(t)
	warm := rigWithCache(t, dir)
	p := warm.load(path, plugins.Options{})
	must(0, errors.Join(warm.call(p, abi.Transform, parse(t, settings)), warm.call(p, abi.Check, parse(t, settings))))(t)
	wantEqual(t, warm.log.String(), "")
}

func TestDamagedCacheHeals(t *testing.T) {
	dir, path := t.TempDir(), describing(`"hooks":{"check":[]}`).file(t)
	compiles := func() bool {
		r := rigWithCache(t, dir)
		defer r.Close()
		wantError(t, r.call(r.load(path, plugins.Options{}), abi.Check, parse(t, settings)), `cannot answer with "describe"`)
		return strings.Contains(r.log.String(), "compiling")
	}
	wantEqual(t, []bool{compiles(), compiles()}, []bool{true, false})
	for _, damage := range []func([]byte) []byte{
		func(data []byte) []byte { return data[:len(data)/2] },
		func([]byte) []byte { return nil },
		func(data []byte) []byte { data[len(data)-20] ^= 0xff; return data },
	} {
		must(0, filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			return os.WriteFile(file, damage(must(os.ReadFile(file))(t)), 0o600)
		}))(t)
		wantEqual(t, []bool{compiles(), compiles()}, []bool{true, false})
	}
}

func TestUnusableCacheOnlyWarns(t *testing.T) {
	r := rigWithCache(t, filepath.Join(write(t, "file", nil), "cache"))
	r.load(describing(`"hooks":{"check":[]}`).file(t), plugins.Options{})
	wantText(t, r.log.String(), "[WARN]  plugins are compiled on every run")
}
