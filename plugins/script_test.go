package plugins_test

import (
	"fmt"
	"strings"
	"testing"

	"davit.dev/davit/pipeline"
	"davit.dev/davit/plugins"
	"davit.dev/davit/sdk/abi"
)

func (r *rig) script(source string, options plugins.Options) pipeline.Pipeline {
	r.t.Helper()
	return r.load(write(r.t, "house.star", []byte(source)), options)
}

// transforming is a script whose transform has the given lines, from line 2 on.
func transforming(lines ...string) string {
	return "def transform(call, obj):\n    " + strings.Join(lines, "\n    ") + "\n"
}

const pod = `apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
  - name: web
    image: web:latest
    envFrom: [{configMapRef: {name: settings}}]
`

func TestAScriptLeavesWhatItDoesNotTouch(t *testing.T) {
	const values = `long: 123456789012345678901234567890, odd: 9007199254740993, half: 0.5, text: "934881e3", none: null, empty: {}, é: [[]]`
	const head = "{apiVersion: x.test/v1, kind: X, metadata: {name: x}, "
	r := newRig(t)
	p := r.script(transforming(
		`spec = obj["spec"]`, `spec["next"] = spec["long"] + 1`, `spec["null"] = None`, `spec.pop("old")`,
		`spec["list"].append((1, "1.10"))`, `obj["copy"] = copy(obj["kept"])`,
	), plugins.Options{})
	wantObjects(t, must(r.render(p, head+"kept: {"+values+"}, spec: {long: 123456789012345678901234567890, old: 1, list: [a]}}"))(t),
		head+"kept: {"+values+"}, copy: {"+values+`}, spec: {long: 123456789012345678901234567890, next: 123456789012345678901234567891,
		"null": null, list: [a, [1, "1.10"]]}}`)

	many := r.script(transforming(`for i in range(200): obj["data"]["k%d" % i] = "v"`), plugins.Options{})
	wantEqual(t, len(must(r.render(many, settings))(t)[0].Map("data")), 201)
}

func TestAScriptAddsAndDrops(t *testing.T) {
	r := newRig(t)
	p := r.script(`
def transform(call, obj):
    if obj["metadata"]["name"] == "b":
        call.drop()
        call.add({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": call.config["name"]}})
`, plugins.Options{Config: map[string]any{"name": "made"}})
	got := must(r.render(p, configMap("a")+configMap("b")))(t)
	wantObjects(t, got, configMap("a")+configMap("made"))
	wantEqual(t, got[1].Source().Line, 4)

	all := r.script(`
def transform_all(call, objects):
    call.add({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "count-%d" % len(objects)}})
    for obj in objects[1:]:
        call.drop(obj)
`, plugins.Options{})
	wantObjects(t, must(r.render(all, configMap("a")+configMap("b")))(t), configMap("a")+configMap("count-2"))
	wantObjects(t, must(all.Render(t.Context(), r.env, nil))(t), configMap("count-0"))
}

func TestAScriptMayHaveBothFormsOfAHook(t *testing.T) {
	r := newRig(t)
	p := r.script(`
def transform(call, obj):
    if obj["metadata"]["name"] == "b":
        call.drop()
    obj["metadata"]["name"] += "-each"
def transform_all(call, objects):
    objects[0]["metadata"]["name"] += "-of-%d" % len(objects)
def check(call, change):
    call.warn("each")
def check_all(call, changes):
    call.warn("all", changes[0])
`, plugins.Options{})
	wantObjects(t, must(r.render(p, configMap("a")+configMap("b")))(t), configMap("a-each-of-1"))
	must(0, r.call(p, abi.Check, parse(t, settings)))(t)
	wantEqual(t, len(r.findings), 2)
}

func TestAChangeToTheListOfObjectsIsNotLost(t *testing.T) {
	r := newRig(t)
	for _, line := range []string{`objects.pop()`, `objects[0] = objects[0] | {"data": {}}`, `objects[0] = ()`} {
		_, err := r.render(r.script("def transform_all(call, objects):\n    "+line, plugins.Options{}), settings)
		wantError(t, err, "house.star:1: it changed the list of objects")
	}
}

func TestAScriptHasEveryHook(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	p := r.script(`
plugin = {"hooks": {"parse": [{"file": "*.txt"}], "refs": [{"kind": "Pod"}]}}
def parse(call, file):
    call.add({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": file.text}}, line=7)
def refs(call, obj):
    call.ref(containers(obj)[0]["envFrom"][0], "configMapRef", "name", kind="ConfigMap")
    call.ref("spec", "missing", kind="Secret")
def rebase(call, obj, live):
    obj["metadata"]["labels"] = {"was": live["kind"]}
def diff(call, obj, live):
    call.same("data", "colour")
def check(call, change):
    for c in containers(change.object):
        call.refuse(change.op + " of " + c["image"], c, "image")
def order(call, changes):
    return [(changes[1], changes[0])]
def gate(call, change):
    return "waiting", call.plan_digest
def ready(call, live):
    return "failed" if live["kind"] == "Pod" else None
`, plugins.Options{})
	objects := parse(t, pod+"---\n"+settings)
	pairs := []pipeline.Pair{{Manifest: objects[1], Desired: objects[1], Live: objects[1]}}
	plan := &pipeline.Plan{Changes: []*pipeline.Change{
		{ID: objects[0].ID(), Op: pipeline.Create, Desired: objects[0]},
		{ID: objects[1].ID(), Op: pipeline.Delete, Live: objects[1]},
	}}
	r.env.PlanDigest = "sha256:abc"

	parsed := must(p.Parse[0].Parse(ctx, r.env, []pipeline.File{{Name: "a.txt", Data: []byte("a")}}))(t).Objects
	wantEqual(t, fmt.Sprint(parsed[0].ID(), " ", parsed[0].Source()), "ConfigMap/a a.txt:7")
	refs := must(p.Refs[0].Refs(ctx, r.env, objects))(t)
	wantEqual(t, fmt.Sprint(len(refs), " ", refs[0].To, " ", refs[0].Path), "1 ConfigMap/settings spec.containers[0].envFrom[0].configMapRef.name")
	wantEqual(t, must(p.Rebase[0].Rebase(ctx, r.env, pairs))(t)[0].Text("metadata", "labels", "was"), "ConfigMap")
	wantEqual(t, must(p.Equate[0].Equate(ctx, r.env, pairs))(t)[0][0].String(), "data.colour")
	must(0, p.Check[0].Check(ctx, r.env, plan))(t)
	wantEqual(t, r.findings, []string{"error: app.yaml:7: Pod/web: create of web:latest"})
	wantEqual(t, must(p.Order[0].Order(ctx, r.env, plan))(t).Edges[0].First.ID, objects[1].ID())
	wantEqual(t, must(p.Gate[0].Gate(ctx, r.env, plan.Changes))(t)[0], pipeline.Readiness{State: pipeline.Waiting, Message: "sha256:abc"})
	wantEqual(t, must(p.Ready[0].Ready(ctx, r.env, objects))(t), []pipeline.Readiness{{State: pipeline.Failed}, {}})
}

func TestWhatAScriptIsGiven(t *testing.T) {
	r := newRig(t)
	r.env.App, r.env.Namespace = pipeline.App{Name: "shop", Version: "1.10"}, "sales"
	for expression, want := range map[string]string{
		`call.app.name, call.app.version, call.namespace, call.operation, call.partial`:   `("shop", "1.10", "sales", "render", False)`,
		`get(obj, "data", "colour"), get(obj, "spec", 0, "x", default=1), get(None, "a")`: `("blue", 1, None)`,
		`containers(obj), containers(None), pod_template(obj)`:                            `([], [], None)`,
		`json.decode('{"a": 123456789012345678901234567890}')`:                            `{"a": 123456789012345678901234567890}`,
		`yaml.decode("z: &x {n: 123456789012345678901234567890}\na: {<<: *x, d: 2020-01-01}")`: `{"z": {"n": 123456789012345678901234567890}, ` +
			`"a": {"n": 123456789012345678901234567890, "d": "2020-01-01"}}`,
		`yaml.decode_all("a\n---\n---\n1.5")`:                                       `["a", 1.5]`,
		`yaml.encode({"z": "yes", "a": ["1e3", 10000000000000000000000, None]})`:    "z: \"yes\"\na:\n  - \"1e3\"\n  - 10000000000000000000000\n  - null\n",
		`base64.encode("é"), base64.decode("w6k=")`:                                 `("w6k=", "é")`,
		`sha256("")[:8], timestamp("2020-01-01T01:00:00+01:00") == call.now()`:      `("e3b0c442", True)`,
		`re.match("b", "ab"), re.search(r"(?P<n>\d+)(x)?", "a12").groups()`:         `(None, ("12", None))`,
		`re.sub("(a)", r"\1\n\t\\n\.", "a"), re.split("(,)|;", "a,b;c")`:            `("a\n\t\\n\\.", ["a", ",", "b", None, "c"])`,
		`re.sub("a", "b", "aaa", count=1), re.sub("a", "b", "aa", -1)`:              `("baa", "aa")`,
		`re.split(",", "a,b,c", maxsplit=1), re.split(",", "a,b", 0)`:               `(["a", "b,c"], ["a", "b"])`,
		`re.split(",", ""), re.split(",", ",a,"), re.split("", "ab")`:               `([""], ["", "a", ""], ["", "a", "b", ""])`,
		`yaml.encode(yaml.decode("[1.0, 1.5, 1e+30, 2]"))`:                          "- 1.0\n- 1.5\n- 1.0e+30\n- 2\n",
		`re.fullmatch("a|ab", "ab").group(), re.findall(r"(\w)=", "a=1 b=2")`:       `("ab", ["a", "b"])`,
		`re.sub(r"(\w+)/(?P<n>\w+)", r"\g<n>x$1\1", "a/b"), re.split(",+", "a,,b")`: `("bx$1a", ["a", "b"])`,
	} {
		p := r.script(transforming(`obj["metadata"]["annotations"] = {"result": str((`+expression+`))}`), plugins.Options{})
		if got := result(must(r.render(p, settings))(t)); got != want {
			t.Errorf("%s\ngot  %s\nwant %s", expression, got, want)
		}
	}
}

func TestAScriptsErrorNamesItsLineAndTheObjects(t *testing.T) {
	r := newRig(t)
	for line, want := range map[string]string{
		`obj["spec"]["x"] = 1`:                 `house.star:3: key "spec" not in dict`,
		`fail("no luck")`:                      "house.star:3: no luck",
		`call.refus("x")`:                      "house.star:3: call has no .refus field or method (did you mean .refuse?)",
		`call.same("data")`:                    "house.star:3: call.same is only for diff",
		`call.add({"kind": len})`:              "house.star:3: kind is a builtin_function_or_method, which a manifest cannot hold",
		`obj["a"] = {"b": [{1: 2}]}`:           "house.star:1: a.b[0] has a key of type int",
		`obj["a"] = base64.decode("/w==")`:     "house.star:1: a is not UTF-8 text",
		`obj["a"] = float("nan")`:              "house.star:1: a is not a finite number",
		`obj["a"] = obj`:                       "house.star:1: a value holds itself",
		`yaml.decode("&a [*a]")`:               "house.star:3: yaml.decode: a value holds itself",
		`re.sub("(a)", r"\2", "a")`:            "house.star:3: re.sub: the pattern has no group 2",
		`re.sub("a", r"\g<n>", "a")`:           "house.star:3: re.sub: the pattern has no group n",
		`return True`:                          "house.star:1: it must edit its object in place or return another, not a bool",
		`call.lookup("v1", "Secret", "login")`: "without the lookup grant",
	} {
		p := r.script(transforming(`if obj["metadata"]["name"] == "b":`, "    "+line), plugins.Options{})
		_, err := r.render(p, configMap("a")+configMap("b")+configMap("c"))
		if wantError(t, err, "plugin house: transform: ", want); strings.HasPrefix(want, "house.star") {
			wantError(t, err, "app.yaml:4: ConfigMap/b: ")
		}
	}
	edits := r.script("def check(call, change):\n    change.object['a'] = 1\n", plugins.Options{})
	wantError(t, r.call(edits, abi.Check, parse(t, settings)), "house.star:2: ", "frozen")
	verdict := r.script("def ready(call, live):\n    return True\n", plugins.Options{})
	wantError(t, r.call(verdict, abi.Ready, parse(t, settings)), `house.star:1: it must return "ready"`)
}

func TestABadScriptIsRefused(t *testing.T) {
	const check = "\ndef check(call, change): pass\n"
	for source, want := range map[string]string{
		"":                                         "it defines none of the hooks",
		"def check(call, change)\n":                "house.star:2:1: got newline, want ':'",
		"x = y" + check:                            "house.star:1:5: undefined: y",
		"x = 1 // 0" + check:                       "house.star:1: floored division by zero",
		"def chek(call, change): pass" + check:     "house.star:1:5: nothing calls chek, and it is none of the hooks",
		"def rebase(call, obj): pass":              "rebase must be written as def rebase(call, obj, live)",
		"def parse(call, file): pass":              "parse must say which files it reads",
		`plugin = {"grant": []}` + check:           `unknown key "grant"`,
		`plugin = {"version": 1}` + check:          `"version" cannot be of type number`,
		`plugin = {"hooks": {"gate": []}}` + check: `has "gate", which is not a hook that the script defines`,
		`plugin = {"grants": ["files"]}` + check:   `there is no grant "files"`,
		"# caf\xe9" + check:                        "house.star:1: the text is not UTF-8",
	} {
		_, err := newRig(t).Open(t.Context(), write(t, "house.star", []byte(source)), "")
		wantError(t, err, want)
	}
	saved := write(t, "House Rules.star", []byte("\ufeffdef check(call, change):\r\n    pass\r\n"))
	wantEqual(t, must(newRig(t).Open(t.Context(), saved, ""))(t).Description.Name, "house-rules")
}

func TestAScriptEncodesASecretsValueThatItCannotSee(t *testing.T) {
	const secret = `{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {pw: '#a"b\t'}}`
	r := newRig(t)
	encoding := r.script(transforming(
		`data = obj["stringData"]`, `data.update(json=json.encode(data), yaml=yaml.encode(data))`,
	), plugins.Options{})
	got := must(r.render(encoding, secret))(t)[0]
	wantEqual(t, got.Text("stringData", "json"), `{"pw":"#a\"b\\t"}`)
	wantEqual(t, got.Text("stringData", "yaml"), `pw: "#a\"b\\t"`+"\n")

	for line, want := range map[string]string{
		`obj["stringData"]["x"] = obj["stringData"]["pw"].upper()`:  "needs the secrets grant",
		`obj["stringData"]["x"] = "pw: " + obj["stringData"]["pw"]`: "needs the secrets grant",
		`obj["stringData"]["x"] = sha256(json.encode(obj))`:         "house.star:2",
	} {
		_, err := r.render(r.script(transforming(line), plugins.Options{}), secret)
		wantError(t, err, want)
	}
}

func TestAnObjectWithNoNameIsBlamedOnTheLineThatAddsIt(t *testing.T) {
	r := newRig(t)
	_, err := r.render(r.script(transforming(`pass`, `call.add({"kind": "X"})`), plugins.Options{}), pod)
	wantError(t, err, "house.star:3: the object to add lacks")
}

func TestAScriptHasTheSameGrants(t *testing.T) {
	const login = "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: hunter2-long}}"
	r := newRig(t)
	r.env.Cluster = cluster{objects: parse(t, settings)}
	run := func(line string, grants ...abi.Grant) ([]*pipeline.Object, error) {
		declared := "\n"
		if strings.Contains(line, "lookup") {
			declared = `plugin = {"lookups": [{"apiVersion": "v1", "kind": "ConfigMap"}]}` + "\n"
		}
		return r.render(r.script(declared+transforming(line), plugins.Options{Grants: grants}), login)
	}
	note := func(expression string, grants ...abi.Grant) string {
		return result(must(run(`obj["metadata"]["annotations"] = {"result": str(`+expression+`)}`, grants...))(t))
	}
	wantEqual(t, note(`obj["stringData"]["password"].startswith("davit-secret-token")`), "True")
	wantEqual(t, note(`len(obj["stringData"]["password"])`, abi.GrantSecrets), "12")
	wantEqual(t, note(`call.now()`), "1577836800")
	wantEqual(t, note(`call.now() > 1700000000`, abi.GrantClock), "True")
	wantEqual(t, note(`call.random(9)`), note(`call.random(9)`))
	first, second := note(`call.random(20)`, abi.GrantRandom), note(`call.random(20)`, abi.GrantRandom)
	wantEqual(t, first == second, false)
	wantEqual(t, note(`[call.lookup("v1", "ConfigMap", name, "shop") != None for name in ["settings", "other"]]`, abi.GrantLookup), "[True, False]")

	_, err := run(`obj["metadata"]["name"] += "-%d" % hash(json.encode(obj))`)
	wantError(t, err, "this is the token")
	_, err = run(`obj["stringData"]["new"] = call.random(20)`)
	wantError(t, err, "--plugin-grant house=random")
	_, err = run(`obj["stringData"]["new"] = "fresh-value"; print(obj); fail(obj)`, abi.GrantSecrets)
	if text := err.Error() + r.log.String(); strings.Contains(text, "hunter2") || strings.Contains(text, "fresh-value") {
		t.Errorf("a value is in %s", text)
	}
}
