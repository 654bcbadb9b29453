package e2e_test

import (
	"slices"
	"strings"
	"testing"

	"davit.dev/davit/internal/dev/proxy"
	"davit.dev/davit/internal/e2e"
)

// pluginExample returns the flags that run an example with KEY=VALUE settings.
func pluginExample(t *testing.T, name string, settings ...string) []string {
	flags := []string{"--plugin", e2e.Plugin(t, "sdk/examples/"+name)}
	for _, setting := range settings {
		flags = append(flags, "--plugin-config", name+"."+setting)
	}
	return flags
}

// pluginGuest returns the flags that run the sandbox's test guest.
func pluginGuest(t *testing.T, mode string, more ...string) []string {
	return append([]string{"--plugin", e2e.Plugin(t, "plugins/testdata/guest"), "--plugin-config", "guest.mode=" + mode}, more...)
}

func pluginWidget(metadata, spec string) string {
	return "{apiVersion: $NS.example.test/v1, kind: Widget, metadata: {name: w, " + metadata + "}, spec: " + spec + "}"
}

func TestPluginTransformsChainInOrder(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	app := e2e.Deployment("web", "nginx:1.27")
	sidecar := pluginExample(t, "sidecar", "image=example.test/logs:1", "env.app.version=1.10", "args=--a,--b")
	mirror := pluginExample(t, "mirror", "registry=mirror.example.test")
	chain := slices.Concat(sidecar, mirror)

	env.Deploy(app, chain...)
	env.Want("deployment/web", ".spec.template.spec.containers[0].image", "mirror.example.test/docker.io/library/nginx:1.27")
	env.Want("deployment/web", ".spec.template.spec.initContainers[0].image", "mirror.example.test/example.test/logs:1")
	env.Want("deployment/web", `.spec.template.spec.initContainers[0].env[?(@.name=="app.version")].value`, "1.10")
	env.Want("deployment/web", ".spec.template.spec.initContainers[0].args[1]", "--b")
	env.Deploy(app, chain...).NoWrites()
	env.Diff(app, slices.Concat(mirror, sidecar)...).Exit(3).Says("image: example.test/logs:1", "plugin sidecar")
}

func TestPluginRefsGetVersionedNames(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	app := func(colour string) string {
		return e2e.Join(e2e.CRD("Widget"), pluginWidget("", "{sources: [{configMapRef: {name: settings}}]}"),
			e2e.ConfigMap("settings", "{colour: "+colour+"}", `kapp.k14s.io/versioned: ""`))
	}
	flags := pluginExample(t, "crd-refs")
	env.Deploy(app("blue"), flags...)
	env.Want("widgets.$NS.example.test/w", ".spec.sources[0].configMapRef.name", "settings-ver-1")
	env.Deploy(app("red"), flags...)
	env.Want("widgets.$NS.example.test/w", ".spec.sources[0].configMapRef.name", "settings-ver-2")
	env.Deploy(app("red"), flags...).NoWrites()
}

func TestPluginRebaseKeepsAnOperatorsFields(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	flags := pluginExample(t, "keep-fields", "prefixes=operator.example.test/", "fields=data.issued")
	env.Deploy(e2e.ConfigMap("settings", "{colour: blue}"), flags...)
	env.Patch("cm/settings", `{metadata: {annotations: {operator.example.test/seen: "934881e3"}}, data: {issued: today}}`)
	env.Deploy(e2e.ConfigMap("settings", "{colour: blue}"), flags...).NoWrites()
	env.Diff(e2e.ConfigMap("settings", "{colour: blue}")).Exit(3)

	env.Deploy(e2e.ConfigMap("settings", "{colour: red}"), flags...)
	env.Want("cm/settings", ".data.colour", "red")
	env.Want("cm/settings", ".data.issued", "today")
	env.Want("cm/settings", `.metadata.annotations.operator\.example\.test/seen`, "934881e3")
}

func TestPluginCheckStopsADeployBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	const claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
	flags, web := pluginExample(t, "guard"), e2e.Deployment("web", "example.test/web:1")
	env.TryDeploy(e2e.Deployment("web", "nginx:latest"), flags...).Exit(1).NoWrites().Says("app.yaml:12", "image nginx:latest can change", "plugin guard")
	env.WantEmpty()

	env.Deploy(e2e.Join(web, claim), flags...)
	env.TryDeploy(web, flags...).Exit(1).NoWrites().Says("PersistentVolumeClaim/$NS/data", "this would delete its data")
	env.Run(append([]string{"delete", "-a", "app", "-y"}, flags...)...).Exit(1).NoWrites().Says("this would delete its data")
	env.Run("delete", "-a", "app", "-y").Exit(1).NoWrites().Says("guard", "--without-plugins")
	env.WantPresent("pvc/data")
}

func TestPluginOrderHoldsBackWorkloads(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	app := func(command string) string {
		job := e2e.Job("migrate", command, "kapp.k14s.io/update-strategy: always-replace")
		return e2e.Join(e2e.Deployment("web", "example.test/web:1"),
			strings.Replace(job, "name: migrate\n", "name: migrate\n  labels: {app.kubernetes.io/component: migration}\n", 1))
	}
	flags := pluginExample(t, "migrate-first")
	env.TryDeploy(app("exit 1"), flags...).Exit(1)
	env.WantAbsent("deployment/web")
	env.Deploy(app("true"), flags...)
	env.WantPresent("deployment/web")
}

func TestPluginReadyDecidesTheWait(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Apply(e2e.CRD("Widget"))
	const ref = "widgets.$NS.example.test/w"
	start := func(spec string) *e2e.Command {
		app := pluginWidget("annotations: {phase.example.com/ready: Running}", spec)
		return env.Command(env.DeployArgs(app, pluginExample(t, "phase-ready")...)...).Start()
	}
	deploy := start("{size: 1}")
	deploy.AwaitOutput("its operator has not seen it yet")
	env.Patch(ref, "{status: {phase: Provisioning, observedGeneration: 1}}", "status")
	deploy.AwaitOutput("phase Provisioning, not yet Running")
	env.Patch(ref, "{status: {phase: Running}}", "status")
	deploy.Wait().OK()

	deploy = start("{size: 2}")
	env.Await(ref, ".spec.size", "2")
	env.Patch(ref, "{status: {phase: Failed, message: disk full, observedGeneration: 2}}", "status")
	deploy.Wait().Exit(1).Says("phase Failed: disk full")
}

func TestPluginFailureInAnyHookIsFollowedByNoWrite(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Deploy(e2e.ConfigMap("settings", "{colour: blue}"))
	changed := e2e.ConfigMap("settings", "{colour: red}")
	for _, hook := range []string{"transform", "refs", "rebase", "check", "order", "ready"} {
		flags := pluginGuest(t, "crash", "--plugin-config", "guest.hook="+hook)
		env.TryDeploy(changed, flags...).Exit(1).NoWrites().Says("settings: plugin guest: " + hook + ": exited with status 2: panic: boom")
	}
	env.TryDeploy(changed, pluginGuest(t, "loop", "--plugin-timeout", "200ms")...).Exit(1).NoWrites().Says("plugin guest: transform: ran out of time after 200ms")
	env.TryDeploy(changed, pluginGuest(t, "hoard", "--plugin-memory", "32Mi")...).Exit(1).NoWrites().Says("ran out of memory at 32 MiB")
	env.TryDeploy(changed, pluginGuest(t, "change-identity", "--plugin-config", "guest.text=name")...).Exit(1).NoWrites().Says("a rebase must keep an object's identity")
	env.TryDeploy(changed, pluginGuest(t, "none", "--plugin-config", "guest.mdoe=x")...).Exit(1).Says(`unknown key ["mdoe"]`).NoWrites()
}

func TestPluginGrantsInADeploy(t *testing.T) {
	t.Parallel()
	const canary, encoded = "canary-7f3a", "Y2FuYXJ5LTdmM2E="
	secret := "{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {password: " + encoded + "}}"
	grant := func(name string) []string { return []string{"--plugin-grant", "guest=" + name, "-c", "--debug"} }

	t.Run("secrets", func(t *testing.T) {
		t.Parallel()
		env := e2e.New(t)
		env.Deploy(secret, pluginGuest(t, "copy")...)
		env.Want("secret/db-copy", ".data.password", encoded)
		env.Deploy(secret, pluginGuest(t, "rename")...)
		env.Want("secret/db-renamed", ".data.password", encoded)
		env.TryDeploy(secret, pluginGuest(t, "leak")...).Exit(1).NoWrites().Says("without the secrets grant").Omits(canary, encoded)
		env.TryDeploy(secret, pluginGuest(t, "measure")...).Exit(1).NoWrites().Says("--plugin-grant guest=secrets")
		env.Deploy(secret, pluginGuest(t, "measure", grant("secrets")...)...)
		env.Want("secret/db", ".metadata.annotations.result", "11")
		env.Deploy(secret, pluginGuest(t, "blab", grant("secrets")...)...).Says("guest: log <value not shown>").Omits(canary, encoded)
	})
	t.Run("clock", func(t *testing.T) {
		t.Parallel()
		env := e2e.New(t)
		env.Deploy(secret, pluginGuest(t, "clock")...)
		env.Want("secret/db", ".metadata.annotations.result", "2020-01-01T01:00:00Z")
		env.Deploy(secret, pluginGuest(t, "clock", grant("clock")...)...)
		if stamp, created := env.Field("secret/db", ".metadata.annotations.result"), env.Field("secret/db", ".metadata.creationTimestamp"); stamp < created {
			t.Errorf("the plugin saw %s, before the Secret's creation at %s", stamp, created)
		}
	})
	t.Run("random", func(t *testing.T) {
		t.Parallel()
		env := e2e.New(t)
		env.TryDeploy(secret, pluginGuest(t, "password")...).Exit(1).NoWrites().Says("--plugin-grant guest=random")
		env.Deploy(secret, pluginGuest(t, "random")...)
		env.Deploy(secret, pluginGuest(t, "random")...).NoWrites()
		env.Deploy(secret, pluginGuest(t, "password", grant("random")...)...)
		env.Diff(secret, pluginGuest(t, "password", grant("random")...)...).Exit(3)
	})
	t.Run("lookup", func(t *testing.T) {
		t.Parallel()
		env := e2e.New(t)
		env.Apply(secret)
		app := e2e.ConfigMap("settings", "{}")
		flags := pluginGuest(t, "fetch", "--plugin-config", "guest.text=db")
		env.TryDeploy(app, flags...).Exit(1).NoWrites().Says("without the lookup grant")
		flags = append(flags, "--plugin-grant", "guest=lookup")
		env.Run(append([]string{"render", "-f", "app.yaml"}, flags...)...).Exit(1).Says("this command has no cluster")

		env.Proxy.Inject(proxy.Once(proxy.Forbid, func(r proxy.Request) bool { return r.Verb == "get" && r.Name == "db" }))
		env.TryDeploy(app, flags...).Exit(1).NoWrites().Says("plugin guest: transform: look up Secret/$NS/db")
		env.Deploy(app, flags...).Omits(canary, encoded)
		env.Want("secret/fetched", ".data.password", encoded)
	})
}

func TestPluginKRMFunctionInADeploy(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	app := e2e.ConfigMap("settings", `{colour: blue, id: "934881e3"}`)
	flags := []string{"--plugin", "krm:" + e2e.Plugin(t, "plugins/testdata/guest"), "--plugin-config", "guest.old=blue", "--plugin-config", "guest.new=1.10"}
	env.Deploy(app, flags...)
	env.Want("cm/settings", ".data.colour", "1.10")
	env.Want("cm/settings", ".data.id", "934881e3")
	env.Deploy(app, flags...).NoWrites()
}

func TestPluginPipelineFile(t *testing.T) {
	t.Parallel()
	env := e2e.Offline(t)
	pluginCopy(t, env, "deploy/mirror.wasm", "")
	const file = `format: 1
plugins:
# Only the database goes through the vault.
- ref: mirror.wasm
  name: vault
  config: {registry: vault.example.test}
  resourceMatchers: [{kindNamespaceNameMatcher: {kind: Deployment, name: db}}]
- ref: mirror.wasm
  config: {registry: overridden.example.test}
  timeout: 2m
  memory: 64Mi
`
	env.File("deploy/pipeline.yaml", file)
	env.File("app.yaml", e2e.Join(e2e.Deployment("web", "quay.io/web:1"), e2e.Deployment("db", "quay.io/db:1")))
	render := []string{"render", "-f", "app.yaml", "--pipeline", "deploy/pipeline.yaml", "--plugin-config", "mirror.registry=m.example.test"}
	env.Run(render...).OK().Says("m.example.test/quay.io/web:1", "m.example.test/vault.example.test/quay.io/db:1")

	env.Run("plugin", "lock", "deploy/pipeline.yaml").OK()
	if locked := env.ReadFile("deploy/pipeline.yaml"); strings.Count(locked, "  digest: sha256:") != 2 || !strings.Contains(locked, "# Only the database") {
		t.Errorf("locked as:\n%s", locked)
	}
	env.Run(render...).OK()
	pluginCopy(t, env, "deploy/mirror.wasm", pluginExtraSection)
	env.Run(render...).Exit(1).Says("pipeline.yaml:4: ", "is pinned", "plugin lock --update")
	env.Run("plugin", "lock", "deploy/pipeline.yaml").Exit(1).Says("is pinned")
	env.Run("plugin", "lock", "deploy/pipeline.yaml", "--update").OK()
	env.Run("plugin", "lock", "--pipeline", "deploy/pipeline.yaml").OK().Says("unchanged")

	// A pipeline file among the manifests names no plugin.
	env.Run("render", "-f", "app.yaml", "-f", "deploy/pipeline.yaml").Exit(1).Omits("vault.example.test/")
}

func TestPluginFlagMistakes(t *testing.T) {
	t.Parallel()
	env := e2e.Offline(t)
	render := []string{"render", "-f", env.File("app.yaml", e2e.Deployment("web", "quay.io/web:1"))}
	mirror := pluginExample(t, "mirror", "registry=a.example.test")
	for want, flags := range map[string][]string{
		`config: missing ["registry"]`:                  pluginExample(t, "mirror"),
		"plugin absent.wasm: no such file":              {"--plugin", "absent.wasm"},
		"it is a folder":                                {"--plugin", "."},
		"it is not a WASM module":                       {"--plugin", "app.yaml"},
		"no plugin is loaded":                           {"--plugin-config", "a.b=c"},
		"oci://HOST/NAME:TAG":                           {"--plugin", "oci://mirror"},
		`no plugin is named "miror"; there are: mirror`: slices.Concat(mirror, []string{"--plugin-grant", "miror=clock"}),
		`there is no grant "files"`:                     slices.Concat(mirror, []string{"--plugin-grant", "mirror=files"}),
		"write it as NAME.KEY=VALUE":                    slices.Concat(mirror, []string{"--plugin-config", "registry=x"}),
		`--plugin-memory: "256" is not a size`:          slices.Concat(mirror, []string{"--plugin-memory", "256"}),
		`plugin mirror-2: config: missing`:              slices.Concat(mirror, mirror),
		`are both named "mirror"`: slices.Concat(mirror,
			[]string{"--plugin", "krm:" + env.File("mirror.wasm", "\x00asm\x01\x00\x00\x00")}),
	} {
		env.Run(slices.Concat(render, flags)...).Exit(1).Says(want)
	}
}
