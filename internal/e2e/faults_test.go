package e2e_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"davit.dev/davit/internal/dev/proxy"
	"davit.dev/davit/internal/e2e"
)

// faultsApp is an app with every sort of change between its releases: create, update, new version, replace, prune and orphan.
func faultsApp(release int) string {
	parts := []string{
		e2e.ConfigMap("settings", fmt.Sprintf("{release: %q}", fmt.Sprint(release)), `kapp.k14s.io/versioned: ""`, `kapp.k14s.io/num-versions: "1"`),
		e2e.Secret(fmt.Sprintf("login-%d", release), "{pin: sesame}"),
		e2e.Deployment("web", fmt.Sprintf("example.test/web:%d", release)),
		e2e.Service("web", 8000+release),
		e2e.Job("migrate", fmt.Sprintf("echo %d;", release), "kapp.k14s.io/update-strategy: always-replace"),
	}
	if release == 1 {
		parts = append(parts, e2e.ConfigMap("keepsake", "{}", "kapp.k14s.io/delete-strategy: orphan"))
	}
	return e2e.Join(parts...)
}

// faultsOwned lists what was deployed, leaving out what controllers derive from it.
func faultsOwned(env *e2e.Env) []string {
	return slices.DeleteFunc(env.Contents("kapp.k14s.io/app"), func(name string) bool {
		kind, _, _ := strings.Cut(name, "/")
		return slices.Contains([]string{"Pod", "ReplicaSet", "Endpoints", "EndpointSlice"}, kind)
	})
}

func TestFaultsOnEveryThirdRequest(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		faults []proxy.Fault
		http1  bool
	}{
		"all in turn":       {faults: proxy.Transient},
		"all over HTTP 1":   {faults: proxy.Transient, http1: true},
		"lost replies":      {faults: []proxy.Fault{proxy.LoseReply, proxy.ExpireWatch}},
		"unavailable":       {faults: []proxy.Fault{proxy.Unavailable}},
		"broken off":        {faults: []proxy.Fault{proxy.CutWatch, proxy.Reset}},
		"connection resets": {faults: []proxy.Fault{proxy.Disconnect}, http1: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := e2e.New(t)
			if c.http1 {
				env.Proxy.UseHTTP1()
			}
			env.Proxy.Inject(proxy.EveryNth(3, c.faults...))
			env.Deploy(faultsApp(1))
			env.Want("deploy/web", ".status.readyReplicas", "1")
			env.Deploy(faultsApp(2))
			want := []string{"ConfigMap/settings-ver-2", "Deployment/web", "Job/migrate", "Secret/login-2", "Service/web"}
			if got := faultsOwned(env); !slices.Equal(got, want) {
				t.Errorf("the app is %q, want %q", got, want)
			}
			env.Want("job/migrate", ".status.succeeded", "1")
			env.Want("cm/app", lockField, "")
			if changes := env.Names("cm", "kapp.k14s.io/is-app-change"); len(changes) != 2 {
				t.Errorf("two deploys left the history %q", changes)
			}
			env.Diff(faultsApp(2)).Exit(2)
			env.Delete()
			env.WantPresent("cm/keepsake")
			env.Remove("cm/keepsake")
			env.WantEmpty()
		})
	}
}

// faultsEachWrite runs try for the first write, the second and so on, until it
// reports that there was no such write. Each try leaves the cluster as it found it.
func faultsEachWrite(t *testing.T, atLeast int, try func(n int) (cut bool)) {
	t.Helper()
	for n := 1; ; n++ {
		t.Logf("cutting off after write %d", n)
		cut := try(n)
		switch {
		case t.Failed(), !cut && n > atLeast:
			return
		case !cut:
			t.Fatalf("the run made only %d writes", n-1)
		}
	}
}

// Each release has a kind of its own, and the one that is cut off a namespace too, so that only the record leads to them.
var (
	faultsOld   = e2e.Join(e2e.Secret("old", "{}"), e2e.ConfigMap("shared", "{by: old}"), e2e.Service("front", 80))
	faultsOther = e2e.Join("apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: other}", e2e.ConfigMap("shared", "{by: other}"))
)

func faultsCut(far *e2e.Env) string {
	return e2e.Join(
		e2e.ConfigMap("shared", "{by: cut}"),
		e2e.ConfigMap("settings", "{}", `kapp.k14s.io/versioned: ""`),
		e2e.Service("front", 81, "kapp.k14s.io/update-strategy: always-replace"),
		"apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata: {name: cut, namespace: "+far.NS+"}",
	)
}

// faultsWant checks which objects match a selector, of the kinds that these releases and their state consist of.
func faultsWant(t *testing.T, env *e2e.Env, selector string, want ...string) {
	t.Helper()
	var got []string
	for _, kind := range []string{"cm", "sa", "secret", "svc"} {
		for _, name := range env.Names(kind, cmp.Or(selector, "!absent")) {
			if name != "default" && name != "kube-root-ca.crt" {
				got = append(got, kind+"/"+name)
			}
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("the namespace holds %q, want %q", got, want)
	}
}

func TestFaultsDeployCutOffAtEachWrite(t *testing.T) {
	t.Parallel()
	for _, start := range []string{"first deploy", "update"} {
		for _, next := range []string{"deploy", "delete"} {
			t.Run(start+" then "+next, func(t *testing.T) {
				t.Parallel()
				env := e2e.New(t)
				far := env.Sibling(t)
				faultsEachWrite(t, 8, func(n int) bool {
					if start == "update" {
						env.Deploy(faultsOld)
					}
					_, cut := env.CutOff(n, env.DeployArgs(faultsCut(far))...)
					lockShorten(env, "app")
					if next == "deploy" {
						env.Deploy(faultsOther)
						faultsWant(t, env, "kapp.k14s.io/app", "cm/shared", "sa/other")
						env.Want("cm/shared", ".data.by", "other")
						far.WantAbsent("role/cut")
					}
					env.Delete()
					faultsWant(t, env, "")
					far.WantAbsent("role/cut")
					return cut
				})
			})
		}
	}
}

func TestFaultsDeleteCutOffAtEachWrite(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	faultsEachWrite(t, 6, func(n int) bool {
		env.Deploy(faultsOld)
		_, cut := env.CutOff(n, "delete", "-a", "app", "-y")
		lockShorten(env, "app")
		env.Delete()
		faultsWant(t, env, "")
		return cut
	})
}

func TestFaultsRenameCutOffAtEachWrite(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	far := env.Sibling(t)
	faultsEachWrite(t, 4, func(n int) bool {
		env.Deploy(faultsOld)
		rename := []string{"rename", "-a", "app", "-y", "--new-name", "moved", "--new-namespace", far.NS}
		_, cut := env.CutOff(n, rename...)
		lockShorten(env, "app")
		lockShorten(far, "moved")
		if env.Exists("cm/app") {
			env.Run(rename...).OK()
		}
		if changes := far.Names("cm", "kapp.k14s.io/is-app-change"); len(changes) != 1 {
			t.Errorf("the moved history is %q, want one change", changes)
		}
		env.Delete("-a", "moved", "--app-namespace", far.NS)
		faultsWant(t, env, "")
		faultsWant(t, far, "")
		return cut
	})
}

// faultsBefore runs act once, just before the first real write to the named object reaches the server.
func faultsBefore(env *e2e.Env, name string, act func()) {
	var done atomic.Bool
	env.Proxy.Inject(func(r proxy.Request) proxy.Fault {
		if r.IsWrite() && r.Name == name && done.CompareAndSwap(false, true) {
			act()
		}
		return proxy.None
	})
}

func TestFaultsObjectChangesBeforeItsPrune(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		act   func(*e2e.Env)
		stays bool
	}{
		"edited":     {func(env *e2e.Env) { env.Patch("cm/doomed", "{data: {a: b}}") }, false},
		"deleted":    {func(env *e2e.Env) { env.Remove("cm/doomed") }, false},
		"taken over": {func(env *e2e.Env) { env.Patch("cm/doomed", `{metadata: {labels: {kapp.k14s.io/app: "7"}}}`) }, true},
		"made orphan": {func(env *e2e.Env) {
			env.Patch("cm/doomed", "{metadata: {annotations: {kapp.k14s.io/delete-strategy: orphan}}}")
		}, true},
		"made another": {func(env *e2e.Env) { env.Remove("cm/doomed"); env.Apply(e2e.ConfigMap("doomed", "{}")) }, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := e2e.New(t)
			base := e2e.Secret("base", "{}")
			env.Deploy(e2e.Join(base, e2e.ConfigMap("doomed", "{}")))
			faultsBefore(env, "doomed", func() { c.act(env) })
			env.Deploy(base)
			if env.Exists("cm/doomed") != c.stays {
				t.Errorf("the namespace holds %q", env.Contents())
			}
			env.Diff(base).Exit(2)
		})
	}
}

func TestFaultsObjectChangesBeforeItsUpdate(t *testing.T) {
	t.Parallel()
	for _, strategy := range []string{`""`, "always-replace"} {
		for name, c := range map[string]struct {
			act        func(*e2e.Env)
			says, step string
		}{
			"deleted":     {func(env *e2e.Env) { env.Remove("cm/target") }, "Succeeded", "two"},
			"overlapping": {func(env *e2e.Env) { env.Patch("cm/target", "{data: {step: theirs}}") }, "approved diff no longer matches", "theirs"},
			"taken over": {
				func(env *e2e.Env) { env.Patch("cm/target", `{metadata: {labels: {kapp.k14s.io/app: "7"}}}`) }, "already associated with a different", "one",
			},
		} {
			t.Run(name+" "+strategy, func(t *testing.T) {
				t.Parallel()
				env := e2e.New(t)
				annotation := "kapp.k14s.io/update-strategy: " + strategy
				env.Deploy(e2e.ConfigMap("target", "{step: one}", annotation))
				faultsBefore(env, "target", func() { c.act(env) })
				env.TryDeploy(e2e.ConfigMap("target", "{step: two}", annotation)).Says(c.says)
				env.Want("cm/target", ".data.step", c.step)
			})
		}
	}
}

func TestFaultsKindStaysRecordedUntilItsObjectsAreGone(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	base := e2e.ConfigMap("base", "{}")
	env.Deploy(e2e.Join(base, e2e.Secret("held", "{}")))
	env.Patch("secret/held", "{metadata: {finalizers: [example.test/hold]}}")

	env.Deploy(base, "--wait=false")
	env.TryDeploy(base, "--wait-timeout", "1s").Exit(1).Says("Timed out waiting after 1s", "secret/held")
	env.Run("delete", "-a", "app", "-y", "--wait=false").Exit(1).Says("Expected all resources to be gone, but found:", "secret/held")
	if last := lockSpec(t, env, "app").LastChange; last.Description != "delete" || !slices.Equal(last.Namespaces, []string{env.NS}) {
		t.Errorf("after a failed delete the last change is %+v, want it to keep the namespace", last)
	}
	env.Patch("secret/held", "{metadata: {finalizers: null}}")
	env.Delete()
	env.WantEmpty()
}
