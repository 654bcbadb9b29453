package e2e_test

import (
	"slices"
	"testing"

	"davit.dev/davit/internal/e2e"
)

const versionsMark = `kapp.k14s.io/versioned: ""`

func versionsRef(kind, name string) string {
	return "kapp.k14s.io/versioned-explicit-ref." + name + `: '{"apiVersion": "v1", "kind": "` + kind + `", "name": "` + name + `"}'`
}

func versionsConsumer(name string) string {
	return e2e.Deployment("web", "example.test/web:1") + "        envFrom: [{configMapRef: {name: " + name + "}}]\n"
}

func TestVersionsThatReferToEachOtherSettle(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	app := func(value string) string {
		return e2e.Join(
			e2e.ConfigMap("a", "{value: "+value+"}", versionsMark, versionsRef("ConfigMap", "b"), versionsRef("ConfigMap", "a")),
			e2e.ConfigMap("b", "{}", versionsMark, versionsRef("ConfigMap", "a")),
			e2e.ConfigMap("c", "{}", versionsMark))
	}
	env.Deploy(app("one"))
	env.Diff(app("one")).Exit(2)
	env.Deploy(app("two"))
	env.Diff(app("two")).Exit(2)
	if got, want := env.Names("cm", "kapp.k14s.io/app"), []string{"a-ver-1", "a-ver-2", "b-ver-1", "b-ver-2", "c-ver-1"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAnImmutableVersionGetsASuccessor(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	app := func(value string) string {
		return e2e.ConfigMap("settings", "{value: "+value+"}", versionsMark) + "immutable: true\n"
	}
	env.Deploy(app("one"))
	env.Deploy(app("two"), "-c").Matches(`-\s+value: one`, `\+\s+value: two`)
	env.Want("cm/settings-ver-2", ".data.value", "two")
}

func TestAPartialDeployRefersToTheLiveVersion(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	const reference = ".spec.template.spec.containers[0].envFrom[0].configMapRef.name"
	settings := func(value string) string { return e2e.ConfigMap("settings", "{value: "+value+"}", versionsMark) }
	env.Deploy(e2e.Join(settings("one"), versionsConsumer("settings")))
	env.Deploy(settings("two"), "--patch")
	env.Deploy(versionsConsumer("settings"), "--patch")
	env.Want("deploy/web", reference, "settings-ver-2")
	env.Diff(e2e.Join(settings("three"), versionsConsumer("settings")), "--filter-kind", "Deployment").Exit(2)

	// Once the versioned object leaves the app, the name means someone else's.
	env.Deploy(versionsConsumer("settings"))
	env.Want("deploy/web", reference, "settings")
	env.WantAbsent("cm/settings-ver-1", "cm/settings-ver-2")
}

func TestAnOrphanedVersionIsAdopted(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	app := e2e.ConfigMap("settings", "{value: one}", versionsMark, "kapp.k14s.io/delete-strategy: orphan")
	env.Deploy(app)
	uid := env.Field("cm/settings-ver-1", ".metadata.uid")
	env.Delete()
	env.Deploy(app).Says("0 create")
	env.Want("cm/settings-ver-1", ".metadata.uid", uid)
	env.Diff(app).Exit(2)
}
