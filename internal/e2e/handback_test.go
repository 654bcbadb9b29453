package e2e_test

import (
	"encoding/json"
	"strings"
	"testing"

	"davit.dev/davit/internal/dev/proxy"
	"davit.dev/davit/internal/e2e"
)

func handBack(env *e2e.Env, flags ...string) e2e.Result {
	return env.Run(append([]string{"hand-back", "-a", "app", "-y", "-f", "app.yaml"}, flags...)...)
}

func handBackWantMarks(t *testing.T, env *e2e.Env, want bool, refs ...string) {
	t.Helper()
	for _, ref := range refs {
		if _, marked := env.Get(ref).GetAnnotations()[takeoverOriginal]; marked != want {
			t.Errorf("%s has kapp's marks: %t, want %t", ref, marked, want)
		}
	}
}

func TestHandBackWritesOnlyAnnotations(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	app := e2e.Join(
		e2e.ConfigMap("plain", "{a: b}"), e2e.ConfigMap("annotated", "{a: b}", "own: annotation"), e2e.Secret("login", "{a: b}"),
		e2e.ConfigMap("fresh", "{}", `kapp.k14s.io/versioned: ""`, `kapp.k14s.io/nonce: ""`),
		e2e.Deployment("web", "example.test/web:1", explicitRef("fresh", "v1", "ConfigMap", "fresh")), e2e.Service("web", 80))
	env.Deploy(app)
	pods := strings.Join(env.Names("pods"), " ")

	handBack(env, "--diff-run").OK().NoWrites().Says("6 resources")
	env.Command("hand-back", "-a", "app", "-f", "app.yaml").Stdin("n\n").Run().Exit(1).NoWrites().Says("expose Secret values")
	env.Proxy.Inject(func(request proxy.Request) proxy.Fault {
		if request.Name == "plain" && request.Verb != "get" && !request.DryRun && env.Field("cm/plain", ".metadata.finalizers") == "" {
			env.Patch("cm/plain", "metadata: {finalizers: [example.test/rival]}")
		}
		var none proxy.Fault
		return none
	})
	env.Command("hand-back", "-a", "app", "-y", "-f", "-").Stdin(app).Run().OK()
	env.Proxy.Inject(nil)
	env.Patch("cm/plain", "metadata: {finalizers: null}")

	handBackWantMarks(t, env, true, "cm/fresh-ver-1", "deploy/web", "svc/web")
	if now := strings.Join(env.Names("pods"), " "); now != pods {
		t.Errorf("the pods are %s, want %s still", now, pods)
	}
	handBack(env).OK().NoWrites()
	env.Diff(app).Exit(3).Says("1 create, 0 delete, 1 update").Omits(takeoverOriginal)
}

// These hashes were observed with kapp v0.60, whose objects lack our fingerprint.
func TestHandBackWritesKappsHashes(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Deploy(e2e.Join(e2e.ConfigMap("plain", "{a: b}"), e2e.ConfigMap("annotated", "{a: b}", "own: annotation"), e2e.Secret("login", "{a: b}")))
	for _, ref := range []string{"cm/plain", "cm/annotated"} {
		env.PatchAs("kapp", ref, "metadata: {annotations: {davit.dev/fingerprint: null}}")
	}
	handBack(env).OK()
	for ref, want := range map[string]string{
		"cm/annotated": "58e0494c51d30eb3494f7c9198986bb9",
		"cm/plain":     "c6e94dc94aed3401b5d0f26ed6c0bff3",
		"secret/login": "6bd4078cbd23fc350ceb40f40ce48fce",
	} {
		env.Want(ref, `.metadata.annotations.kapp\.k14s\.io/original-diff-md5`, want)
	}
}

// Each obstacle's remedy is followed, and must then work.
func TestHandBackListsWhatKappWouldBuildDifferently(t *testing.T) {
	t.Parallel()
	const versioned = `kapp.k14s.io/versioned: ""`
	const unscoped, unlabelled = `kapp.k14s.io/disable-default-label-scoping-rules: ""`, `kapp.k14s.io/disable-default-ownership-label-rules: ""`
	const ingress = "apiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {name: web}\n" +
		"spec: {tls: [{secretName: tls}], defaultBackend: {service: {name: web, port: {number: 80}}}}\n"
	for name, c := range map[string]struct {
		existing, app, object, says, remedied string
	}{
		"an unscoped Service": {
			app: e2e.Service("web", 80), object: "svc/web", says: unscoped, remedied: e2e.Service("web", 80, unscoped),
		},
		"an adopted Deployment": {
			existing: e2e.Deployment("web", "example.test/web:1"), app: e2e.Deployment("web", "example.test/web:1"),
			object: "deploy/web", says: unscoped, remedied: e2e.Deployment("web", "example.test/web:1", unscoped),
		},
		"an adopted Job": {
			existing: e2e.Job("once", "true"), app: e2e.Job("once", "true"),
			object: "job/once", says: unlabelled, remedied: e2e.Job("once", "true", unlabelled),
		},
		"a key that YAML 1.1 respells": {
			app: e2e.ConfigMap("flags", "{on: air}"), object: "cm/flags", says: "data.on", remedied: e2e.ConfigMap("flags", `{"on": air}`),
		},
		"a reference that kapp does not know": {
			app: e2e.Join(e2e.Secret("tls", "{}", versioned), ingress), object: "ingress/web", says: "spec.tls[0].secretName",
		},
		"an explicit reference to a Job": {
			app:    e2e.Join(e2e.Job("once", "true", versioned), e2e.ConfigMap("after", "{}", explicitRef("job", "batch/v1", "Job", "once"))),
			object: "cm/after", says: "templateRules",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := e2e.New(t)
			env.Apply(c.existing)
			bystander := e2e.ConfigMap("bystander", "{}")
			env.Deploy(e2e.Join(c.app, bystander))
			handBack(env).Exit(1).Says(c.says)
			handBackWantMarks(t, env, false, c.object)
			handBackWantMarks(t, env, true, "cm/bystander")

			var report struct{ Obstacles []struct{ Remedy string } }
			handBack(env, "-o", "json").Exit(1).NoWrites().JSON(&report)
			if rule, ok := strings.CutPrefix(report.Obstacles[0].Remedy, "add to a Config's templateRules: "); ok && json.Valid([]byte(rule)) {
				c.remedied = e2e.Join(c.app, "apiVersion: kapp.k14s.io/v1alpha1\nkind: Config\ntemplateRules: ["+rule+"]")
			}
			env.Deploy(e2e.Join(c.remedied, bystander)).Says("0 create, 0 delete")
			handBack(env).OK()
			handBackWantMarks(t, env, true, c.object)
		})
	}
}

func TestHandBackOfAPluginsEdit(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	plugin := []string{"--plugin", e2e.Plugin(t, "sdk/examples/mirror"), "--plugin-config", "mirror.registry=mirror.example.test"}
	env.Deploy(e2e.Deployment("web", "example.test/web:1"), plugin...)
	handBack(env).Exit(1).NoWrites().Says("a deploy would update it")
	handBack(env, plugin...).Exit(1).NoWrites().Says("plugin mirror", "spec.template.spec.containers[0].image", "davit render")

	env.File("app.yaml", env.Run(append([]string{"render", "-f", "app.yaml"}, plugin...)...).OK().Stdout)
	handBack(env).OK()
	handBackWantMarks(t, env, true, "deploy/web")
}

func TestHandBackSaysWhatKappWouldNotRead(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	asJSON := func(name string) string {
		return `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "` + name + `"}}` + "\n"
	}
	env.File("config/both.json", asJSON("first")+asJSON("second"))
	env.File("config/THIRD.JSON", asJSON("third"))
	env.Deploy("", "-f", "config")
	handBack(env, "-f", "config").Exit(1).Matches(`configmap/second .*\n.*would delete it.*both.json:2`, `configmap/third .*\n.*would delete it`)

	env.File("app.yaml", "Pulled: example.test/shop:1\nDigest: sha256:abab\n---\n"+asJSON("first"))
	handBack(env, "-f", "config/both.json").Exit(1).Says("kapp cannot read this file")
	handBack(env, "-a", "absent").Exit(1).NoWrites().Says("absent")
}

const showHashes = "KAPP_DEBUG_RESOURCE_WITH_HISTORY=true"

func TestTheTextBehindKappsHashIsShownWithoutSecrets(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	app := e2e.Join(e2e.ConfigMap("plain", "{a: b}"), e2e.Secret("login", "{a: hidden-value}"))
	env.Deploy(app)
	env.PatchAs("kapp", "cm/plain", "metadata: {annotations: {davit.dev/fingerprint: null}}")
	const (
		hash = "c6e94dc94aed3401b5d0f26ed6c0bff3"
		text = "- type: test\n  path: /metadata/annotations\n  value: {}\n- type: remove\n  path: /metadata/annotations\n\n"
	)
	run := func(args ...string) e2e.Result {
		result := env.Command(append(args, "-a", "app", "-f", "app.yaml", "-y")...).Env(showHashes).Run().OK()
		return result.Omits("hidden-value", "aGlkZGVu", "ZWRpdGVk")
	}
	run("deploy").Omits("md5")
	marking := run("hand-back").Says("configmap/plain (v1) namespace: $NS: recording md5 "+hash+"\n---> \n"+text,
		"secret/login (v1) namespace: $NS: recording md5 <hash not shown>", "path: /stringData?\n  value:\n    a: <-- value not shown")
	secretHash := env.Field("secret/login", `.metadata.annotations.kapp\.k14s\.io/original-diff-md5`)
	marking.Omits(secretHash)
	run("deploy").Omits(secretHash).
		Says("configmap/plain (v1) namespace: $NS: md5 matches (true) prev " + hash + " recalc " + hash + "\n----> pref diff\n\n----> recalc diff\n" + text)

	env.Patch("cm/plain", "data: {a: drifted}")
	env.Patch("secret/login", "data: {a: ZWRpdGVk}")
	run("plan", "--out", "app.plan").Omits(secretHash, "(true)").Says("md5 matches (false) prev "+hash, "  path: /data/a\n  value: drifted\n")
}
