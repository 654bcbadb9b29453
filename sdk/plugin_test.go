package sdk_test

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"davit.dev/davit/sdk"
	"davit.dev/davit/sdk/sdktest"
)

func serve(t *testing.T, p *sdk.Plugin, lines ...string) string {
	t.Helper()
	var out strings.Builder
	if err := p.Serve(strings.NewReader(strings.Join(lines, "\n")), &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	return strings.TrimSuffix(out.String(), "\n"+end+"\n")
}

func want(t *testing.T, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("got  %s\nwant %s", text, want)
	}
}

const (
	transform = `{"abi":1,"hook":"transform"}`
	end       = `{"end":true}`
)

type nested struct{ Next *nested }

func TestDescribe(t *testing.T) {
	config := struct {
		Host   string            `json:"host,omitempty" required:"true" doc:"Where"`
		Mode   string            `json:"mode" enum:"a,b"`
		Ports  []int             `json:"ports"`
		Labels map[string]string `json:"labels"`
		Hidden bool              `json:"-"`
		nested
	}{Mode: "a"}
	p := &sdk.Plugin{Name: "x", Config: &config, Lookups: []sdk.Lookup{{APIVersion: "v1", Kind: "Node"}}}
	p.Ready(sdk.Kinds("", "Pod"), nil)
	p.Check(nil, nil)
	want(t, serve(t, p, `{"abi":2,"hook":"describe"}`), `{"describe":{"abi":1,"name":"x","hooks":{"check":[],"ready":[{"group":"core","kind":"Pod"}]},`+
		`"config":{"type":"object","properties":{"host":{"type":"string","description":"Where"},`+
		`"labels":{"type":"object","additionalProperties":{"type":"string"}},"mode":{"type":"string","default":"a","enum":["a","b"]},`+
		`"next":{"type":"object","properties":{"next":{}},"additionalProperties":false},"ports":{"type":"array","items":{"type":"integer"}}},`+
		`"required":["host"],"additionalProperties":false},"grants":["lookup"],"lookups":[{"apiVersion":"v1","kind":"Node"}]}}`)
	want(t, serve(t, &sdk.Plugin{Config: config}, `{"hook":"describe"}`), `{"error":"the plugin's Config must point to a struct"}`)
}

func TestConfigStartsFromTheDefaultsEachTime(t *testing.T) {
	type rule struct{ A, B string }
	config := struct {
		Name  string
		Rules []rule
	}{"default", []rule{{"a", "b"}}}
	p := &sdk.Plugin{Config: &config}
	p.Transform(sdk.All(), nil)
	serve(t, p, `{"abi":1,"hook":"transform","config":{"name":"set","rules":[{"a":"x"}]}}`, end)
	want(t, config, "{set [{x }]}")
	serve(t, p, transform, end)
	want(t, config, "{default [{a b}]}")
}

func TestTransformReturnsOnlyWhatChanged(t *testing.T) {
	p := &sdk.Plugin{}
	p.Transform(sdk.All(), func(call *sdk.Call, o *sdk.Object) error {
		switch o.Kind() {
		case "edit":
			o.At("n").Append(1)
			o.At("n", 0).Delete()
		case "rewrite":
			for n := range 101 {
				o.At("n").Set(n)
			}
		case "drop":
			call.Drop(o)
		case "add":
			added := o.Copy()
			call.Add(added)
			added.At("late").Set(true)
		case "bad-edit":
			o.At("kind", "k").Set(1)
		case "error":
			return errors.New("no")
		}
		return nil
	})
	for kind, reply := range map[string]string{
		"edit":     `{"id":1,"edits":[{"path":["n"],"value":[1]},{"path":["n",0],"delete":true}]}`,
		"rewrite":  `{"id":1,"object":{"kind":"rewrite","n":100}}`,
		"drop":     `{"id":1,"drop":true}`,
		"add":      `{"object":{"kind":"add","late":true}}`,
		"bad-edit": `{"id":1,"error":"set kind.k: kind is not a map"}`,
		"error":    `{"id":1,"error":"no"}`,
	} {
		want(t, serve(t, p, transform, `{"id":0,"object":{}}`, `{"id":1,"object":{"kind":"`+kind+`"}}`, end), reply)
	}
	want(t, serve(t, p, transform, `{"id":0,"object":{}}`), `{"error":"expected a line of JSON from davit on stdin"}`)
	want(t, serve(t, p, `{"abi":2,"hook":"transform"}`), `{"error":"called with ABI 2, but built for ABI 1"}`)
}

func TestAPanicNamesTheAuthorsLine(t *testing.T) {
	p, line := &sdk.Plugin{}, 0
	p.Transform(sdk.All(), func(*sdk.Call, *sdk.Object) error {
		_, _, line, _ = runtime.Caller(0)
		return sdk.MustParse("[]").Err()
	})
	reply := serve(t, p, transform, `{"id":0,"object":{}}`, end)
	want(t, reply, fmt.Sprintf(`{"id":0,"error":"panic at plugin_test.go:%d: sdk.MustParse: an object must be a JSON map"}`, line+1))
}

func TestAnEditAfterAnObjectsTurnIsNotLostInSilence(t *testing.T) {
	p := &sdk.Plugin{}
	var first *sdk.Object
	p.Transform(sdk.All(), func(_ *sdk.Call, o *sdk.Object) error {
		if first != nil {
			first.Label("late").Set("yes")
		}
		first = o
		return nil
	})
	want(t, serve(t, p, transform, `{"id":0,"object":{"kind":"Pod","metadata":{"name":"a"}}}`, `{"id":1,"object":{}}`, end),
		`{"id":1,"error":"Pod a was edited after its turn; edit a Copy, or to edit several together, use TransformAll"}`)
}

func TestHostRunsEveryHook(t *testing.T) {
	a, b, other := sdk.NewObject("v1", "Pod", "a"), sdk.NewObject("v1", "Pod", "b"), sdk.NewObject("x.io/v1", "Pod", "other")
	p, pods := &sdk.Plugin{}, sdk.Kinds("", "Pod")
	p.TransformAll(pods, func(call *sdk.Call, objects []*sdk.Object) error {
		call.Drop(objects[0])
		objects[1].Label("of").Set(fmt.Sprint(len(objects)))
		call.Warn(objects[1].At("spec", 0), "careful")
		call.Log("done")
		return nil
	})
	p.Refs(pods, func(_ *sdk.Call, o *sdk.Object) ([]sdk.Ref, error) {
		return []sdk.Ref{{Name: o.At("absent"), Kind: "Secret"}, {Name: o.At("metadata", "name"), Kind: "Secret"}}, nil
	})
	p.Rebase(pods, func(_ *sdk.Call, desired, live *sdk.Object) error { desired.Label("was").Set(live.Name()); return nil })
	p.Order(pods, func(_ *sdk.Call, changes []sdk.Change) ([]sdk.Edge, error) {
		return []sdk.Edge{{First: changes[1], Then: changes[0]}}, nil
	})
	p.Ready(pods, func(*sdk.Call, *sdk.Object) (sdk.Status, error) { return sdk.Waiting("soon"), nil })
	p.Check(pods, func(call *sdk.Call, _ []sdk.Change) error {
		_, err := call.Lookup(sdk.Lookup{APIVersion: "v1", Kind: "Node", Name: "n"})
		return err
	})
	host := sdktest.Host{Plugin: p}
	ok := func(result sdktest.Result, err error) sdktest.Result {
		if err != nil {
			t.Fatal(err)
		}
		return result
	}

	r := ok(host.Transform(a, other, b))
	want(t, []any{len(r.Objects), r.Objects[1].Label("of"), b.Label("of").Exists(), r.Findings[0].Object == b, r.Findings[0].Path, r.Log}, "[2 2 false true [spec 0] done\n]")
	want(t, ok(host.Refs(a)).Refs, "[{a  Secret }]")
	want(t, ok(host.Rebase(a, b)).Objects[0].Label("was"), "b")
	edge := ok(host.Order(sdk.Change{Object: a}, sdk.Change{Object: other}, sdk.Change{Live: b})).Edges[0]
	want(t, edge.First.Target().Name()+edge.Then.Target().Name(), "ba")
	want(t, []sdk.Status{ok(host.Ready(a)).Status, ok(host.Ready(other)).Status}, "[{waiting soon} { }]")
	_, err := host.Check(sdk.Change{Object: a})
	want(t, err, "the lookup of Node n is not declared in Plugin.Lookups")
}

func TestConfigKeysAndChoices(t *testing.T) {
	var config struct {
		URL, TLSPort, IPs, S3Bucket any
		Modes                       []string `enum:"a,b"`
		Level                       int      `enum:"1,2"`
	}
	described := sdk.MustParse(serve(t, &sdk.Plugin{Config: &config}, `{"hook":"describe"}`))
	want(t, described.At("describe", "config", "properties"), `{"ips":{},"level":{"type":"integer","enum":[1,2]},`+
		`"modes":{"type":"array","items":{"type":"string","enum":["a","b"]}},"s3Bucket":{},"tlsPort":{},"url":{}}`)
}

func TestRequiredFieldMakesItsStructRequired(t *testing.T) {
	type tls struct {
		CA string `required:"true"`
	}
	var config struct {
		Server tls
		Client *tls
	}
	described := sdk.MustParse(serve(t, &sdk.Plugin{Config: &config}, `{"hook":"describe"}`))
	want(t, described.At("describe", "config", "required"), `["server"]`)
}

func TestDropThatWouldDoNothingFails(t *testing.T) {
	var previous *sdk.Object
	p := &sdk.Plugin{}
	p.Transform(sdk.All(), func(call *sdk.Call, o *sdk.Object) error {
		if previous != nil {
			call.Drop(previous)
		}
		previous = o
		call.Debug("two\nlines")
		return nil
	})
	result, err := sdktest.Host{Plugin: p}.Transform(sdk.NewObject("v1", "Pod", "a"), sdk.NewObject("v1", "Pod", "b"))
	want(t, err, "a transform can drop only an object that it is being given; to choose among several, use TransformAll")
	want(t, result.Log, strings.Repeat("[DEBUG] two\n[DEBUG] lines\n", 2))
}

func TestHostLookupWithNoNamespaceFindsTheFirstOfThatName(t *testing.T) {
	p := &sdk.Plugin{Lookups: []sdk.Lookup{{APIVersion: "v1", Kind: "ConfigMap"}}}
	p.Transform(sdk.All(), func(call *sdk.Call, o *sdk.Object) error {
		found, err := call.Lookup(sdk.Lookup{APIVersion: "v1", Kind: "ConfigMap", Name: "env"})
		o.Label("from").Set(found.Namespace())
		return err
	})
	env := sdk.MustParse(`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"env","namespace":"shop"}}`)
	result, err := sdktest.Host{Plugin: p, Cluster: []*sdk.Object{env}}.Transform(sdk.NewObject("v1", "Pod", "a"))
	if err != nil {
		t.Fatal(err)
	}
	want(t, result.Objects[0].Label("from"), "shop")
}
