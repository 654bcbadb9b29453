package sdk_test

import (
	"fmt"
	"strings"
	"testing"

	"davit.dev/davit/sdk"
	"davit.dev/davit/sdk/abi"
	"davit.dev/davit/sdk/sdktest"
)

func succeed(t *testing.T) func(sdktest.Result, error) sdktest.Result {
	return func(result sdktest.Result, err error) sdktest.Result {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
}

func TestACallKnowsItsCommandAndAnObjectItsSource(t *testing.T) {
	p := &sdk.Plugin{}
	p.Transform(sdk.All(), func(call *sdk.Call, o *sdk.Object) error {
		return fmt.Errorf("%v %s %t %s %t %t %v", call.App(), call.Operation(), call.Partial(), call.Namespace(),
			call.Granted(sdk.GrantClock), call.Granted(sdk.GrantSecrets), o.Source())
	})
	const told = "{shop apps 1.2} install true web true false {app.yaml 7}"
	want(t, serve(t, p, `{"abi":1,"hook":"transform","app":{"name":"shop","namespace":"apps","version":"1.2"},`+
		`"operation":"install","partial":true,"namespace":"web","grants":["clock"]}`,
		`{"id":0,"object":{},"source":{"file":"app.yaml","line":7}}`, end), `{"id":0,"error":"`+told+`"}`)
	want(t, serve(t, p, transform, `{"id":0,"object":{}}`, end), `{"id":0,"error":"{  }  false  false false { 0}"}`)

	o := sdk.NewObject("v1", "Pod", "a")
	_, err := sdktest.Host{
		Plugin: p, App: sdk.App{Name: "shop", Namespace: "apps", Version: "1.2"}, Operation: sdk.OperationInstall, Partial: true,
		Namespace: "web", Grants: []sdk.Grant{sdk.GrantClock}, Sources: map[*sdk.Object]sdk.Position{o: {File: "app.yaml", Line: 7}},
	}.Transform(o)
	want(t, err, told)
}

func TestAnAddedObjectNamesItsOrigin(t *testing.T) {
	p := &sdk.Plugin{}
	p.Transform(sdk.All(), func(call *sdk.Call, o *sdk.Object) error {
		if o.Kind() == "copy" {
			o = o.Copy()
		}
		call.AddFrom(o, sdk.MustParse(`{"kind":"made"}`))
		return nil
	})
	want(t, serve(t, p, transform, `{"id":3,"object":{}}`, end), `{"from":3,"object":{"kind":"made"}}`)
	want(t, serve(t, p, transform, `{"id":3,"object":{"kind":"copy"}}`, end),
		`{"id":3,"error":"the origin in Call.AddFrom must be an object or file that the hook was given"}`)

	o := sdk.NewObject("v1", "Pod", "a")
	result := succeed(t)(sdktest.Host{Plugin: p, Sources: map[*sdk.Object]sdk.Position{o: {File: "app.yaml", Line: 7}}}.Transform(o))
	want(t, result.Sources[result.Objects[1]], "{app.yaml 7}")
}

func TestParseGetsMatchingFilesAndNamesLines(t *testing.T) {
	p := &sdk.Plugin{}
	p.Parse(sdk.Files("*.txt"), func(call *sdk.Call, files []sdk.File) error {
		for _, file := range files {
			call.AddFrom(file.Line(2), sdk.MustParse(fmt.Sprintf(`{"hex":"%x"}`, file.Text)))
			call.Warn(file.Line(3), "look")
		}
		return nil
	})
	want(t, serve(t, p, `{"abi":1,"hook":"parse"}`, `{"id":0,"file":{"path":"a.txt","text":"a\n"}}`, end),
		`{"id":0,"line":3,"finding":{"severity":"warning","message":"look"}}`+"\n"+`{"id":0,"line":2,"object":{"hex":"610a"}}`)

	result := succeed(t)(sdktest.Host{Plugin: p}.Parse(map[string]string{"a.yaml": "x", "dir/b.txt": "\xff\x00", "empty.txt": ""}))
	want(t, result.Objects, `[{"hex":"ff00"} {"hex":""}]`)
	want(t, []sdk.Position{result.Sources[result.Objects[0]], result.Findings[1].Source}, "[{dir/b.txt 2} {empty.txt 3}]")

	p.Parse(sdk.All(), func(call *sdk.Call, _ []sdk.File) error {
		call.Add(sdk.MustParse("{}"))
		return nil
	})
	_, err := sdktest.Host{Plugin: p}.Parse(map[string]string{"a": ""})
	want(t, err, "parse must name each object's file, with Call.AddFrom")
}

func TestFileGlobsMatchTheEndOfAPath(t *testing.T) {
	paths := []string{".env", "a.env", "a.env.bak", "/srv/lib/a.env", "lib/x/y/a.env", "mylib/a.env", "a.env/b"}
	for glob, matched := range map[string]string{
		"*.env":        ".env a.env /srv/lib/a.env lib/x/y/a.env mylib/a.env",
		"**/*.env":     ".env a.env /srv/lib/a.env lib/x/y/a.env mylib/a.env",
		"lib/*.env":    "/srv/lib/a.env",
		"lib/**/*.env": "/srv/lib/a.env lib/x/y/a.env",
		"lib/**":       "/srv/lib/a.env lib/x/y/a.env",
		".env":         ".env",
		"[":            "",
		"":             "",
	} {
		var got []string
		for _, path := range paths {
			if abi.MatchesFile(sdk.Files(glob), path) {
				got = append(got, path)
			}
		}
		want(t, glob+": "+strings.Join(got, " "), glob+": "+matched)
	}
}

func TestDiffAndGateAnswerForTheirItem(t *testing.T) {
	p := &sdk.Plugin{}
	p.Diff(sdk.All(), func(_ *sdk.Call, desired, _ *sdk.Object) ([]sdk.Field, error) {
		return []sdk.Field{desired.At("list", 0)}, nil
	})
	p.Gate(sdk.All(), func(_ *sdk.Call, change sdk.Change) (sdk.Status, error) {
		change.Object.At("edit").Set("is never sent")
		if change.Op == sdk.Create {
			return sdk.Status{}, nil
		}
		return sdk.Waiting("later"), nil
	})
	want(t, serve(t, p, `{"abi":1,"hook":"diff"}`, `{"id":1,"object":{},"live":{}}`, end), `{"id":1,"same":{"path":["list",0]}}`)
	want(t, serve(t, p, `{"abi":1,"hook":"gate"}`, `{"id":0,"op":"create","object":{}}`, `{"id":1,"op":"update","object":{},"live":{}}`, end),
		`{"id":1,"status":{"state":"waiting","message":"later"}}`)

	host, o := sdktest.Host{Plugin: p}, sdk.MustParse(`{"list":["first"]}`)
	want(t, succeed(t)(host.Diff(o, o)).Same, "[first]")
	want(t, succeed(t)(host.Gate(sdk.Change{Op: sdk.Update, Object: o, Live: o})).Status, "{waiting later}")
}

func TestUnchangedObjectsComeOnlyWhenAskedFor(t *testing.T) {
	p, o := &sdk.Plugin{}, sdk.MustParse("{}")
	p.Check(sdk.All(), func(_ *sdk.Call, changes []sdk.Change) error { return fmt.Errorf("%d changes", len(changes)) })
	for unchanged, count := range map[bool]string{false: "1 changes", true: "2 changes"} {
		p.Unchanged = unchanged
		_, err := sdktest.Host{Plugin: p}.Check(sdk.Change{Op: sdk.Keep, Object: o, Live: o}, sdk.Change{Op: sdk.Create, Object: o})
		want(t, err, count)
	}
}

func TestNeedsAreDescribedAndHeldAgainstAnOlderDavit(t *testing.T) {
	var config struct {
		Key string `writeOnly:"true"`
	}
	p := &sdk.Plugin{Name: "x", Config: &config, Unchanged: true, Requires: []string{"list"}}
	p.Check(sdk.All(), nil)
	want(t, serve(t, p, `{"abi":1,"hook":"describe"}`), `{"describe":{"abi":1,"name":"x","hooks":{"check":[]},"config":{"type":"object",`+
		`"properties":{"key":{"type":"string","writeOnly":true}},"additionalProperties":false},"unchanged":true,"requires":["list"]}}`)
	want(t, serve(t, p, `{"abi":1,"hook":"check"}`, end), `{"error":"this davit lacks features that the plugin requires; upgrade davit"}`)
}

func TestListSelectsByNamespaceAndLabels(t *testing.T) {
	pod := func(namespace, name, labels string) *sdk.Object {
		return sdk.MustParse(fmt.Sprintf(`{"apiVersion":"v1","kind":"Pod","metadata":{"namespace":%q,"name":%q,"labels":{%s}}}`, namespace, name, labels))
	}
	list := func(declared sdk.Lookup, namespace, selector string) string {
		p := &sdk.Plugin{Lookups: []sdk.Lookup{declared}}
		p.Transform(sdk.All(), func(call *sdk.Call, _ *sdk.Object) error {
			found, err := call.List(sdk.List{APIVersion: "v1", Kind: "Pod", Namespace: namespace, LabelSelector: selector})
			for _, o := range found {
				call.Log("%s", o.Name())
			}
			return err
		})
		cluster := []*sdk.Object{pod("shop", "a", `"tier":"web"`), pod("shop", "b", `"tier":"db","old":""`), pod("shop", "c", ""), pod("blog", "d", `"tier":"web"`)}
		result, err := sdktest.Host{Plugin: p, Cluster: cluster, Namespace: "shop"}.Transform(sdk.MustParse("{}"))
		if err != nil {
			return err.Error()
		}
		return strings.Join(strings.Fields(result.Log), "")
	}
	pods := sdk.Lookup{APIVersion: "v1", Kind: "Pod"}
	for selector, names := range map[string]string{
		"": "abc", "tier": "ab", "!tier": "c", "tier=web": "a", "tier == web": "a", "tier!=web": "bc",
		"tier in (web, db),!old": "a", "tier notin (db)": "ac", "tier>1": `"tier>1" is not a label selector`,
	} {
		want(t, selector+": "+list(pods, "", selector), selector+": "+names)
	}
	want(t, list(pods, "blog", ""), "d")
	want(t, list(pods, sdk.AllNamespaces, "tier=web"), "ad")
	const undeclared = "the lookup of Pod is not declared in Plugin.Lookups"
	want(t, list(sdk.Lookup{APIVersion: "v1", Kind: "Pod", Name: "a"}, "", ""), undeclared)
	want(t, list(sdk.Lookup{APIVersion: "v1", Kind: "Pod", Namespace: "shop"}, sdk.AllNamespaces, ""), undeclared)
}

func TestAFailedHookStillTellsDavitOfItsSecrets(t *testing.T) {
	p := &sdk.Plugin{}
	p.Transform(sdk.All(), func(call *sdk.Call, o *sdk.Object) error {
		o.At("stringData", "a").Set("plain")
		call.Add(sdk.MustParse(`{"kind":"Secret"}`))
		return fmt.Errorf("bad value %s", "plain")
	})
	want(t, serve(t, p, transform, `{"id":0,"object":{"kind":"Secret","stringData":{}}}`, end),
		`{"id":0,"edits":[{"path":["stringData","a"],"value":"plain"}]}`+"\n"+`{"object":{"kind":"Secret"}}`+"\n"+`{"id":0,"error":"bad value plain"}`)
}
