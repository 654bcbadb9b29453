package plugins_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"davit.dev/davit/pipeline"
	"davit.dev/davit/plugins"
	"davit.dev/davit/sdk/abi"
)

const end = `{"end":true}` + "\n"

func TestRunawayGuestEndsInOneError(t *testing.T) {
	for mode, want := range map[string]string{
		"loop":         "ran out of time after 300ms; if it is only slow, raise --plugin-timeout",
		"sleep":        "ran out of time after 300ms; if it is only slow, raise --plugin-timeout",
		"recurse":      "ran out of memory at 256 MiB; if it really needs more, raise --plugin-memory",
		"hoard":        "ran out of memory at 256 MiB; if it really needs more, raise --plugin-memory",
		"flood-stdout": "wrote more than 64 MiB to stdout",
		"flood-stderr": "wrote more than 8 MiB to stderr",
		"crash":        "exited with status 2: panic: boom ",
		"exit-1":       "exited with status 1",
	} {
		t.Run(mode, func(t *testing.T) {
			r := newRig(t)
			options := plugins.Options{Config: map[string]any{"mode": mode}, Timeout: 5 * time.Minute}
			if strings.Contains(want, "time") {
				options.Timeout = 300 * time.Millisecond
			}
			_, err := r.render(r.load(build(t, "testdata/guest"), options), settings)
			if want = "app.yaml:1: ConfigMap/shop/settings: plugin guest: transform: " + want; err == nil || err.Error() != want {
				t.Errorf("got  %v\nwant %s", err, want)
			}
			if r.log.Len() > 64<<10 {
				t.Errorf("logged %d bytes", r.log.Len())
			}
			if got := result(must(r.render(r.guest("append", "works"), settings))(t)); got != "works" {
				t.Errorf("the next call gave %q", got)
			}
		})
	}
}

func TestRunawayGuestEndsInParseDiffAndGateToo(t *testing.T) {
	r := newRig(t)
	for mode, want := range map[string]string{
		"loop": "ran out of time", "sleep": "ran out of time", "recurse": "ran out of memory", "hoard": "ran out of memory",
		"flood-stdout": "to stdout", "flood-stderr": "to stderr", "crash": "panic: boom", "exit-1": "exited with status 1",
	} {
		options := plugins.Options{Config: map[string]any{"mode": mode}, Timeout: 5 * time.Minute, Memory: 64 << 20}
		if strings.Contains(want, "time") {
			options.Timeout = 300 * time.Millisecond
		}
		p := r.load(build(t, "testdata/guest"), options)
		for _, hook := range []string{abi.Parse, abi.Diff, abi.Gate} {
			wantError(t, r.call(p, hook, parse(t, settings)), "plugin guest: "+hook+": ", want)
		}
	}
}

func TestEveryHookNamesItselfInAFailure(t *testing.T) {
	r := newRig(t)
	p := r.guest("crash", "")
	for _, hook := range []string{abi.Transform, abi.Refs, abi.Rebase, abi.Diff, abi.Check, abi.Order, abi.Gate, abi.Ready} {
		wantError(t, r.call(p, hook, parse(t, settings)), "ConfigMap/shop/settings: plugin guest: "+hook+": ")
	}
}

func TestPanicNamesItsObject(t *testing.T) {
	r := newRig(t)
	_, err := r.render(r.guest("panic-on", "b"), configMap("a")+configMap("b")+configMap("c"))
	wantError(t, err, "app.yaml:4: ConfigMap/b: plugin guest: transform: panic at main.go:", ": cannot bear it")
}

func TestBadReplyIsRefused(t *testing.T) {
	object := func(metadata string) string {
		return `"object":{"apiVersion":"v1","kind":"ConfigMap","metadata":` + metadata + "}}\n"
	}
	a := `{"id":0,` + object(`{"name":"a"}`)
	r := newRig(t)
	for _, test := range []struct{ hook, reply, want string }{
		{abi.Transform, "", "without the closing line"},
		{abi.Check, "", "without the closing line"},
		{abi.Transform, a, "without the closing line"},
		{abi.Transform, a[:30], "breaks off in line 1"},
		{abi.Transform, "hello\n" + end, "line 1 of its reply is not a JSON object"},
		{abi.Transform, "[1]\n" + end, "is not a JSON object"},
		{abi.Transform, strings.Repeat("[", 100_000) + "\n", "is not a JSON object"},
		{abi.Transform, end + a, "goes on after the closing line"},
		{abi.Transform, `{"id":0}` + "\n" + end, "must have exactly one of"},
		{abi.Transform, `{"id":0,"drop":true,"end":true}` + "\n", "must have exactly one of"},
		{abi.Transform, `{"id":"0","drop":true}` + "\n" + end, `wrong type of value in "id"`},
		{abi.Transform, `{"id":0,"object":[]}` + "\n" + end, `"object" that is not a JSON object`},
		{abi.Transform, `{"id":2,"drop":true}` + "\n" + end, "id 2, which it was not given"},
		{abi.Transform, `{"id":-1,"drop":true}` + "\n" + end, "id -1, which it was not given"},
		{abi.Transform, `{"drop":true}` + "\n" + end, `"drop" line has no id`},
		{abi.Transform, a + a + end, "ConfigMap/a: plugin guest: transform: it answered twice"},
		{abi.Transform, strings.Repeat(`{"id":0,"edits":[]}`+"\n", 2) + end, "answered twice"},
		{abi.Transform, `{"edits":[]}` + "\n" + end, `"edits" line has no id`},
		{abi.Transform, `{"id":0,"edits":[],"object":{}}` + "\n" + end, "must have exactly one of"},
		{abi.Transform, `{"id":0,"edits":[{"path":["a"]}]}` + "\n" + end, "an edit needs a path, and either"},
		{abi.Transform, `{"id":0,"edits":[{"path":["kind",0],"value":1}]}` + "\n" + end, "set kind[0], which the object has no place for"},
		{abi.Transform, `{"id":0,"edits":[{"path":["kind"],"delete":true}]}` + "\n" + end, "lacks apiVersion, kind"},
		{abi.Transform, `{"id":0,"edits":[` + strings.Repeat("1,", 100) + "1]}\n" + end, "more than 100 edits"},
		{abi.Transform, `{"id":0,"edits":[{"path":[` + strings.Repeat("1,", 1000) + "1]}]}\n" + end, "1000 steps at most"},
		{abi.Ready, `{"id":0,"edits":[]}` + "\n" + end, `cannot answer with "edits"`},
		{abi.Transform, `{"id":0,"object":{}}` + "\n" + end, "lacks apiVersion, kind or metadata.name"},
		{abi.Transform, "{" + object(`{"name":"b"}`) + end, "the name of another"},
		{abi.Transform, `{"id":0,` + object(`{"name":"b"}`) + end, "the name of another"},
		{abi.Transform, "{" + object(`{"name":"\u001b[2J"}`) + end, "control characters"},
		{abi.Transform, "{" + object(`{"name":"c","namespace":{}}`) + end, "metadata.namespace to something other than a string"},
		{abi.Transform, "{" + object(`{"name":"c","labels":{"n":1}}`) + end, "metadata.labels.n to something other than a string"},
		{abi.Transform, "{" + object(`{"name":"c","annotations":[]}`) + end, "other than a map"},
		{abi.Transform, `{"id":1,"error":"no"}` + "\n", "ConfigMap/b: plugin guest: transform: no"},
		{abi.Transform, `{"id":1,"finding":{"severity":"error","message":"no"}}` + "\n" + end, "app.yaml:4: ConfigMap/b: plugin guest: transform: no"},
		{abi.Transform, `{"lookup":{"apiVersion":"v1","kind":"Secret","name":"x"}}` + "\n" + end, "without the lookup grant; if you trust it, add --plugin-grant guest=lookup"},
		{abi.Rebase, `{"id":0,"drop":true}` + "\n" + end, `cannot answer with "drop"`},
		{abi.Rebase, "{" + object(`{"name":"c"}`) + end, `"object" line has no id`},
		{abi.Rebase, `{"id":0,` + object(`{"name":"c"}`) + end, `changed metadata.name from "a" to "c"`},
		{abi.Rebase, `{"id":0,` + object(`{"name":"a","namespace":"x"}`) + end, "changed metadata.namespace"},
		{abi.Rebase, `{"id":0,` + object(`{"name":"a","uid":"x"}`) + end, "changed metadata.uid"},
		{abi.Rebase, strings.Replace(a, "ConfigMap", "Secret", 1) + end, "changed kind"},
		{abi.Parse, `{"id":0,"drop":true}` + "\n" + end, `cannot answer with "drop"`},
		{abi.Parse, `{"id":0,"object":{}}` + "\n" + end, "lacks apiVersion, kind"},
		{abi.Parse, "{" + object(`{"name":"c"}`) + end, `"object" line has no id`},
		{abi.Diff, a + end, `cannot answer with "object"`},
		{abi.Diff, `{"id":0,"same":{"path":[]}}` + "\n" + end, "needs the path of a field"},
		{abi.Gate, a + end, `cannot answer with "object"`},
		{abi.Gate, `{"id":0,"edits":[]}` + "\n" + end, `cannot answer with "edits"`},
		{abi.Gate, `{"id":0,"status":{"state":"fine"}}` + "\n" + end, "must be ready, waiting or failed"},
		{abi.Transform, strings.Repeat("{"+object(`{"name":"c"}`), 50_003) + end, "50000"},
		{abi.Check, a + end, `cannot answer with "object"`},
		{abi.Check, `{"finding":{"severity":"fatal","message":"x"}}` + "\n" + end, "must be warning or error"},
		{abi.Refs, `{"id":0,"ref":{"path":["data"],"kind":"Secret"}}` + "\n" + end, "does not lead to a string"},
		{abi.Refs, `{"id":0,"ref":{"path":[],"kind":"Secret"}}` + "\n" + end, "does not lead to a string"},
		{abi.Refs, `{"id":0,"ref":{"path":[{}],"kind":"Secret"}}` + "\n" + end, "only keys and list indexes"},
		{abi.Refs, `{"id":0,"ref":{"path":["metadata","name"],"kind":"Secret"}}` + "\n" + end, "metadata.name cannot be a reference"},
		{abi.Order, `{"edge":{"first":0,"then":2}}` + "\n" + end, "does not join two of the changes"},
		{abi.Order, `{"edge":{}}` + "\n" + end, "does not join two of the changes"},
		{abi.Ready, `{"id":0,"status":{"state":"fine"}}` + "\n" + end, "must be ready, waiting or failed"},
	} {
		err := r.call(r.guest("say", test.reply), test.hook, parse(t, configMap("a")+configMap("b")))
		wantError(t, err, "plugin guest: "+test.hook+": ", test.want)
	}
}

func TestRebaseCannotTakeAnObjectOutOfItsApp(t *testing.T) {
	r := newRig(t)
	r.env.App.LabelKey = "app"
	reply := `{"id":0,"object":{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"}}}` + "\n" + end
	wantError(t, r.call(r.guest("say", reply), abi.Rebase, parse(t, configMap(`a, labels: {app: "7"}`))), `metadata.labels.app from "7" to ""`)
}

func TestBadModuleIsRefused(t *testing.T) {
	const hooks = `"hooks":{"check":[]}`
	growTable := []byte{0x03, 0x40, 0xd0, 0x70, 0x41, 0x80, 0x80, 0x80, 0x04, 0xfc, 0x0f, 0, 0x1a, 0x0c, 0, 0x0b}
	for want, module := range map[string][]byte{
		"it is not a WASM module":    []byte("#!/bin/sh"),
		"it is a WASM component":     []byte("\x00asm\x0d\x00\x01\x00"),
		"is not a valid WASM module": describing(hooks).bytes()[:40],
		"exports no _start":          []byte("\x00asm\x01\x00\x00\x00"),
		"imports env.fd_write":       tiny{imported: "env"}.bytes(),
		"crashed: unreachable":       tiny{code: []byte{0}}.bytes(),
		"crashed: stack overflow":    tiny{code: []byte{0x10, 1}}.bytes(),
		"ran out of memory as it started, which may take 30s and 256 MiB": tiny{pages: 60000}.bytes(),
		"describe: ran out of memory":                                     tiny{code: growTable}.bytes(),
		"without the closing line":                                        tiny{}.bytes(),
		`write "krm:" before`:                                             printing("kind: ResourceList\n").bytes(),
		`must be one "describe" line`:                                     printing(end).bytes(),
		`must say "abi": 1`:                                               printing(`{"describe":{}}` + "\n" + end).bytes(),
		"offers no hook":                                                  describing(`"hooks":{}`).bytes(),
		`offers a hook "mutate"`:                                          describing(`"hooks":{"mutate":[]}`).bytes(),
		`"apps/v1", which is an apiVersion`:                               describing(`"hooks":{"check":[{"group":"apps/v1"}]}`).bytes(),
		`there is no grant "network"`:                                     describing(hooks + `,"grants":["network"]`).bytes(),
		`the name "\x1b[2J" must be`:                                      describing(hooks + `,"name":"\u001b[2J"`).bytes(),
		`requires the feature "time-travel"`:                              describing(hooks + `,"requires":["list","time-travel"]`).bytes(),
		"an apiVersion and a kind":                                        describing(hooks + `,"lookups":[{}]`).bytes(),
		"built for ABI 2, but this davit runs ABI 1":                      printing(`{"describe":{"abi":2,"hooks":["another shape"]}}` + "\n").bytes(),
	} {
		t.Run(want, func(t *testing.T) {
			path := write(t, "bad.wasm", module)
			_, err := newRig(t).Open(t.Context(), path, "")
			wantError(t, err, "plugin "+path+": ", want)
		})
	}
}

func TestGuestFindsNoFilesOrEnvironment(t *testing.T) {
	t.Setenv("CANARY", "chirp")
	r, file := newRig(t), write(t, "canary", []byte("chirp"))
	everything := []abi.Grant{abi.GrantSecrets, abi.GrantLookup, abi.GrantClock, abi.GrantRandom}
	if got := result(must(r.render(r.guest("snoop", file, everything...), settings))(t)); got != "[]" {
		t.Errorf("it found %s", got)
	}
	if _, err := os.Stat(file + ".written"); err == nil {
		t.Error("it wrote a file")
	}
}

func TestGuestTextCannotSteerATerminal(t *testing.T) {
	const raw, quoted, shown = "\x1b[2J\r\u009b\u202e\a.", `\u001b[2J\r\u009b\u202e\u0007.`, `\x1b[2J\r\u009b\u202e\a.`
	r, objects := newRig(t), parse(t, settings)
	wantError(t, r.call(r.guest("crash", raw), abi.Check, objects), shown)
	wantError(t, r.call(r.guest("say", `{"error":"`+quoted+`"}`), abi.Check, objects), shown)
	must(0, r.call(r.guest("log", raw), abi.Check, objects))(t)
	must(0, r.call(r.guest("say", `{"finding":{"severity":"warning","message":"`+quoted+`"}}`+"\n"+end), abi.Check, objects))(t)
	verdicts := must(r.guest("say", `{"id":0,"status":{"state":"waiting","message":"`+quoted+`"}}`+"\n"+end).Readiness(t.Context(), r.env, objects))(t)
	described := must(r.Open(t.Context(), describing(`"hooks":{"check":[]},"version":"`+quoted+`"`).file(t), ""))(t)
	for _, text := range []string{r.log.String(), r.findings[0], verdicts[0].Message, described.Description.Version} {
		if wantText(t, text, shown); strings.ContainsAny(text, "\x1b\r\u009b\u202e\a") {
			t.Errorf("control codes in %q", text)
		}
	}
}

func TestCancelAndCloseEndARunningCall(t *testing.T) {
	r := newRig(t)
	p := r.load(build(t, "testdata/guest"), plugins.Options{Config: map[string]any{"mode": "loop"}, Timeout: time.Hour})
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(200*time.Millisecond, cancel)
	if _, err := p.Render(ctx, &pipeline.Env{}, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
	time.AfterFunc(200*time.Millisecond, r.Close)
	_, err := p.Render(t.Context(), &pipeline.Env{}, nil)
	wantError(t, err, "the plugin is closed")
}
