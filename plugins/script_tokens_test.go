package plugins_test

import (
	"testing"

	"davit.dev/davit/pipeline"
	"davit.dev/davit/plugins"
	"davit.dev/davit/sdk/abi"
)

const twins = "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: 'hunter2:long', repeated: 'hunter2:long'}}"

// evaluating returns a script that sets a key of the Secret to an expression, in which s is its stringData,
// v and w are its two equal values, and url holds the first.
func evaluating(expression string) string {
	return transforming(
		`s = dict(obj["stringData"]); v, w = s.values(); url = "db://" + v + "/shop"`,
		`obj["stringData"]["result"] = str(`+expression+`)`,
	)
}

func TestAScriptIsRefusedWhatATokenCannotAnswer(t *testing.T) {
	r := newRig(t)
	for _, expression := range []string{
		`len(v)`, `len(base64.encode(v))`, `len(json.encode(obj))`, `hash(v)`, `sha256(url)`, `int(v)`, `bytes(v)[0]`,
		`v[:16]`, `v[0]`, `v[-1]`, `url[-9:]`, `[v[i] for i in range(3)]`,
		`v.split("@")[-1]`, `v.replace("a", "b")`, `v.strip()`, `v.startswith("postgres://")`, `v.isdigit()`, `v.lower()`, `v.format(1)`,
		`url.split(":")`, `url.count(":")`, `"a hunter2:long".find(v)`, `url.replace(w, "")`, `[f(":") for f in [v.split]]`, `getattr(v, "split")(":")`,
		`json.decode(v)`, `yaml.decode(v)`, `yaml.decode("port: " + v)`, `json.indent(v)`, `timestamp(v)`, `base64.decode(v)`, `v % {"a": 1}`,
		`url.replace(":", "::")`, `re.sub(":", "::", url)`, `re.sub("a", "b", count=1, text=v)`, `re.sub("a", text=v, replacement=w)`,
		`sha256(base64.encode("x" + base64.encode(v)))`, `base64.encode(base64.encode(base64.encode(v)))`,
		`re.sub("a", "b", v)`, `re.sub("a", "b", text=v)`, `re.sub(v, "", url)`, `re.split("a", v)`, `re.search("[A-Z]", v)`, `re.search(":", url)`, `re.escape(v)`,
		`v == "changeme"`, `"changeme" != v`, `v < "a"`, `v == w`, `v < w`, `url == "db://hunter2:long/shop"`,
		`[v] == [w]`, `{"a": [v]} == {"a": ["changeme"]}`, `s != {"password": "a", "repeated": "a"}`,
		`"@" in v`, `":long" in url`, `w in url`, `v not in ["a", "b"]`, `v in [w]`, `v in {"a": 1}`, `"changeme" in s.values()`, `[v] in [["a"]]`,
		`[w].index(v)`, `[v].remove("a")`,
		`{"a": 1}[v]`, `{"a": 1}.get(v)`, `{}.setdefault(v, 1)`, `{}.update([(v, 1)])`, `get({"a": 1}, v)`,
		`{v: 1}`, `{(1, v): 1}`, `{value: key for key, value in s.items()}`, `dict(zip(s.values(), s.keys()))`,
		`set(s.values())`, `set().add(v)`, `set().union([v])`,
		`sorted(s.values())`, `sorted(s, key=s.get)`, `sorted(s, s.get, True)`, `max(v, w)`, `min([(1, v), (1, w)])`,
	} {
		_, err := r.render(r.script(evaluating(expression), plugins.Options{}), twins)
		if err == nil {
			t.Errorf("%s is not refused", expression)
			continue
		}
		wantError(t, err, "house.star:3", "this is the token", `"grants": ["secrets"]`)
	}
}

func TestWhatAScriptMayDoWithATokenComesOutAsWithTheValue(t *testing.T) {
	r := newRig(t)
	for expression, want := range map[string]string{
		`(v == v, v != "", v == None, bool(v), v in [v], "" in v, type(v))`:     `(True, True, False, True, True, True, "string")`,
		`("password" in s, 1 < 2, 3 not in [3], 7 in range(2000000000))`:        "(True, True, False, True)",
		`(s == dict(s), s == {}, [1, v] == [2, w], len((v, w)), len(s))`:        "(True, False, False, 2, 2)",
		`"a=A b=B".replace("A", v).replace("B", w)`:                             "a=hunter2:long b=hunter2:long",
		`re.sub("B", w, "a=%s b=B" % v)`:                                        "a=hunter2:long b=hunter2:long",
		`",".join(["{}={}".format(*item) for item in sorted(s.items())])`:       "password=hunter2:long,repeated=hunter2:long",
		`" ".join(sorted(["%s=%s" % item for item in s.items()]))`:              "password=hunter2:long repeated=hunter2:long",
		`([v] == ["a", "b"], [v, 1] == [w, 2], [[v, 1], [w, 2]].index([w, 2]))`: "(False, False, 1)",
		`(url == "web://x", {}.update((("a", v),)), 7 % 4)`:                     "(False, None, 3)",
		`base64.encode(json.encode([base64.encode(v)]))`:                        "WyJhSFZ1ZEdWeU1qcHNiMjVuIl0=",
		`copy(s)["repeated"]`:                                           "hunter2:long",
		`base64.decode(base64.encode(v))`:                               "hunter2:long",
		`[(v, w)[0], (v, w)[1:][0]][1]`:                                 "hunter2:long",
		`dict(a=v).get("b", dict([("b", w)]).pop("b"))`:                 "hunter2:long",
		`(sorted([3, 1, 2], lambda n: -n), max(s, key=len), min(4, 2))`: `([3, 2, 1], "password", 2)`,
		`(sorted(s, reverse=True), getattr(s, "nothing", 1))`:           `(["repeated", "password"], 1)`,
	} {
		for _, grants := range [][]abi.Grant{nil, {abi.GrantSecrets}} {
			got, err := r.render(r.script(evaluating(expression), plugins.Options{Grants: grants}), twins)
			if err != nil || got[0].Text("stringData", "result") != want {
				t.Errorf("with %v, %s gives %v, %v; want %s", grants, expression, got, err, want)
			}
		}
	}
}

func TestAScriptCanTellWhetherAValueHasChanged(t *testing.T) {
	r := newRig(t)
	script := r.script(`def rebase(call, obj, live):
    changed = [key for key in obj["data"] if obj["data"][key] != live["data"][key]]
    obj["metadata"]["annotations"] = {"result": str((changed, obj["data"] == live["data"]))}
`, plugins.Options{})
	const head = "{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {kept: YQ==, "
	desired := parse(t, head+"new: Yg==}}")[0]
	pairs := []pipeline.Pair{{Manifest: desired, Desired: desired, Live: parse(t, head+"new: Yw==}}")[0]}}
	wantEqual(t, result(must(script.Rebase[0].Rebase(t.Context(), r.env, pairs))(t)), `(["new"], False)`)
}

func TestAScriptComparesObjectsOfAnyDepth(t *testing.T) {
	r := newRig(t)
	const deep = `json.decode("[" * 30 + "]" * 30)`
	got := must(r.render(r.script(evaluating(`(`+deep+` == `+deep+`, `+deep+` in [`+deep+`])`), plugins.Options{}), twins))(t)
	wantEqual(t, got[0].Text("stringData", "result"), "(True, True)")
}

func TestATokenIsNoFormat(t *testing.T) {
	r := newRig(t)
	for _, target := range []string{`obj["stringData"]["password"]`, `obj.get("stringData")["PASSWORD".lower()]`, `(obj.get("stringData")["password"])`} {
		_, err := r.render(r.script(transforming(target+` %= {"a": 1}`), plugins.Options{}), twins)
		wantError(t, err, "house.star:2", "this is the token")
	}
	once := transforming(`counts, places, n = [7, 9], [0, 1], 11`, `counts[places.pop()] %= 5`, `n %= 4`,
		`obj["stringData"]["result"] = str((counts, places, n))`)
	wantEqual(t, must(r.render(r.script(once, plugins.Options{}), twins))(t)[0].Text("stringData", "result"), "([7, 4], [0], 3)")
	wantEqual(t, must(r.render(r.script(transforming(`s = obj["data"]; key = "a"; s[key] %= "b"`), plugins.Options{}),
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: a%sc}}"))(t)[0].Text("data", "a"), "abc")
}

func TestWithTheGrantNoTextIsTakenForAToken(t *testing.T) {
	r := newRig(t)
	script := r.script(evaluating(`len("davit-secret-token-52390113")`), plugins.Options{Grants: []abi.Grant{abi.GrantSecrets}})
	wantEqual(t, must(r.render(script, twins))(t)[0].Text("stringData", "result"), "27")
}

func TestTokensInLookups(t *testing.T) {
	const manifest = "{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {kept: YQ==, new: Yg==}}"
	r := newRig(t)
	r.env.Namespace = "shop"
	r.env.Cluster = cluster{objects: parse(t, "{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: shop}, data: {kept: YQ==, new: Yw==}}")}
	run := func(expression string) ([]*pipeline.Object, error) {
		source := `plugin = {"lookups": [{"apiVersion": "v1", "kind": "Secret"}]}` + "\n" +
			transforming(`s = obj["data"]; obj["metadata"]["annotations"] = {"result": str(`+expression+`)}`)
		return r.render(r.script(source, plugins.Options{Grants: []abi.Grant{abi.GrantLookup}}), manifest)
	}
	wantEqual(t, result(must(run(`[key for key in s if s[key] != call.lookup("v1", "Secret", "db")["data"][key]]`))(t)), `["new"]`)
	for _, question := range []string{`call.lookup("v1", "Secret", base64.decode(s["new"]))`, `call.list("v1", "Secret", selector="a=" + s["new"])`} {
		_, err := run(question)
		wantError(t, err, "it asks the cluster for the token", "--plugin-grant house=secrets")
	}
}
