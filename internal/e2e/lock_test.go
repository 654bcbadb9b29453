package e2e_test

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"davit.dev/davit/internal/dev/proxy"
	"davit.dev/davit/internal/e2e"
)

const lockField = `.metadata.annotations.davit\.dev/lock`

// lockHolder starts a deploy that creates "started", holds the lock until ConfigMap "gate" exists, and then creates "after".
func lockHolder(t *testing.T, env *e2e.Env) *e2e.Command {
	t.Helper()
	own := env.Sibling(t) // its renewals must not count as the writes of other commands
	file := own.File("holder.yaml", e2e.Join(
		e2e.ConfigMap("started", "{}"),
		e2e.ConfigMap("gate", "{}", `kapp.k14s.io/exists: ""`, "kapp.k14s.io/change-group: gate"),
		e2e.ConfigMap("after", "{}", "kapp.k14s.io/change-rule: upsert after upserting gate"),
	))
	holder := own.Command("deploy", "-a", "app", "-n", env.NS, "-y", "-f", file).Start()
	env.Eventually("the first deploy is under way", func() bool { return env.Exists("cm/started") || holder.Ended() })
	if holder.Ended() {
		holder.Wait().OK()
	}
	return holder
}

func lockOpenGate(env *e2e.Env) { env.Apply(e2e.ConfigMap("gate", "{}")) }

// lockShorten makes the lock of a killed run expire quickly, if it left one.
func lockShorten(env *e2e.Env, name string) {
	if env.Exists("cm/"+name) && env.Field("cm/"+name, lockField) != "" {
		env.Patch("cm/"+name, `{metadata: {annotations: {davit.dev/lock: '{"holder": "a killed run", "leaseSeconds": 0.1}'}}}`)
	}
}

func lockSpec(t *testing.T, env *e2e.Env, name string) (spec struct {
	LabelValue, LastChangeName string
	LastChange                 struct {
		Successful  *bool
		Description string
		Namespaces  []string
	}
	UsedGKs []struct{ Group, Kind string }
},
) {
	t.Helper()
	if err := json.Unmarshal([]byte(env.Field("cm/"+name, ".data.spec")), &spec); err != nil {
		t.Fatal(err)
	}
	return spec
}

func TestLockMakesASecondDeployWaitAndPlanAfresh(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	holder := lockHolder(t, env)
	host, _ := os.Hostname()

	mine := e2e.ConfigMap("mine", "{}")
	env.Diff(mine).Exit(3) // a diff does not wait
	env.TryDeploy(mine, "--lock-timeout", "500ms").Exit(1).Says("is being changed by", "@"+host).NoWrites()
	env.Run("delete", "-a", "app", "-y", "--lock-timeout", "500ms").Exit(1).Says("is being changed by").NoWrites()

	second := env.Command(env.DeployArgs(mine)...).Start()
	second.AwaitOutput("@" + host)
	env.WantAbsent("cm/mine")
	lockOpenGate(env)
	holder.Wait().OK()
	second.Wait().OK().Says("1 create, 2 delete")
	env.WantAbsent("cm/started", "cm/after")
	env.Want("cm/app", lockField, "")
}

func TestLockAsksAgainIfTheAppMovedAtThePrompt(t *testing.T) {
	t.Parallel()
	for answer, pruned := range map[string]bool{"y": true, "n": false} {
		t.Run(answer, func(t *testing.T) {
			t.Parallel()
			env := e2e.New(t)
			base := e2e.ConfigMap("base", "{}")
			env.Deploy(base)
			slow := env.Command("deploy", "-a", "app", "-f", env.File("slow.yaml", e2e.Join(base, e2e.ConfigMap("slow", "{}"))))
			say := slow.Prompt()
			slow.Start().AwaitOutput("Continue?")

			env.Deploy(e2e.Join(base, e2e.Secret("quick", "{}")))
			say("y")
			slow.AwaitOutput("1 create, 1 delete")
			say(answer)
			if result := slow.Wait(); (result.Code == 0) != pruned || env.Exists("secret/quick") == pruned || env.Exists("cm/slow") != pruned {
				t.Errorf("the namespace holds %q after\n%s", env.Contents(), result)
			}
			env.Want("cm/app", lockField, "")
		})
	}
}

func TestLockDoesNotAskAgainForTheSameDiff(t *testing.T) {
	t.Parallel()
	const keepOther = `apiVersion: kapp.k14s.io/v1alpha1
kind: Config
rebaseRules:
- {path: [data, other], type: copy, sources: [existing], resourceMatchers: [{allMatcher: {}}]}
`
	for name, test := range map[string]struct {
		meanwhile []string
		other     string
	}{
		"changed and changed back": {[]string{"{key: between}", "{key: old}"}, ""},
		"a field that is kept":     {[]string{"{key: old, other: theirs}"}, "theirs"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := e2e.New(t)
			env.Deploy(e2e.ConfigMap("one", "{key: old}"))
			slow := env.Command("deploy", "-a", "app", "-f", env.File("slow.yaml", e2e.Join(e2e.ConfigMap("one", "{key: new}"), keepOther)))
			say := slow.Prompt()
			slow.Start().AwaitOutput("Continue?")

			for _, data := range test.meanwhile {
				env.Deploy(e2e.ConfigMap("one", data))
			}
			say("y\nn") // A second question would be declined.
			slow.Wait().OK().Omits("planned again")
			env.Want("cm/one", ".data.key", "new")
			env.Want("cm/one", ".data.other", test.other)
		})
	}
}

func TestLockIsReleasedOnASignal(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			env := e2e.New(t)
			holder := lockHolder(t, env)
			holder.Signal(signal)
			if result := holder.Wait(); result.Code == 0 {
				t.Fatalf("an interrupted deploy succeeded:\n%s", result)
			}
			env.Want("cm/app", lockField, "")
			if last := lockSpec(t, env, "app").LastChange; last.Successful == nil || *last.Successful {
				t.Errorf("the last change is %+v, want it recorded as failed", last)
			}
			env.Deploy(e2e.Secret("next", "{}"), "--lock-timeout", "1ms")
			env.WantAbsent("cm/started")
		})
	}
}

func TestASignalEndsADeployWhoseHistoryWriteHangs(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Deploy(e2e.Secret("login", "{a: b}"))
	var hangs atomic.Bool
	env.Proxy.Inject(func(r proxy.Request) proxy.Fault {
		if r.Verb != "create" || r.Resource != "configmaps" {
			return proxy.None
		}
		hangs.Store(true)
		<-t.Context().Done()
		return proxy.Reset
	})
	deploy := env.Command(env.DeployArgs(e2e.Secret("login", "{a: c}"))...).Start()
	env.Eventually("the history is being written", hangs.Load)
	env.Await("secret/login", ".data.a", "Yw==")
	deploy.Signal(os.Interrupt)
	deploy.Wait().Says("history is not up to date")
	env.Want("cm/app", lockField, "")
	env.Proxy.Inject(nil)
	env.Deploy(e2e.Secret("login", "{a: d}"), "--lock-timeout", "1ms")
}

func TestLockExpiresAfterAKill(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	holder := lockHolder(t, env)
	holder.Signal(os.Kill)
	holder.Wait()
	// The dead run's clock was years ahead, which must not matter.
	lock := strings.Replace(env.Field("cm/app", lockField), `"since":"20`, `"since":"29`, 1)
	env.Patch("cm/app", fmt.Sprintf("{metadata: {annotations: {davit.dev/lock: '%s'}}}", lock))

	env.Deploy(e2e.Secret("next", "{}"), "--lock-timeout", "20s")
	env.WantAbsent("cm/started")
	env.Want("cm/app", lockField, "")
}

func TestLockOutlivesItsLeaseWhileRenewed(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	holder := lockHolder(t, env)
	env.TryDeploy(e2e.Secret("next", "{}"), "--lock-timeout", "15s").Exit(1).Says("is being changed by")
	lockOpenGate(env)
	holder.Wait().OK()
}

func TestLockOfADeadRunIsClearedByAnUnchangedDeploy(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	app := e2e.ConfigMap("settings", "{}")
	env.Deploy(app)
	env.Patch("cm/app", `{metadata: {annotations: {davit.dev/lock: '{"leaseSeconds": 0.1}'}}}`)
	env.Deploy(app)
	env.Want("cm/app", lockField, "")
	env.Deploy(app).NoWrites()
}

func TestLockLossStopsWrites(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		disturb func(*e2e.Env)
		says    string
		lock    string
	}{
		"a rival takes it": {
			func(env *e2e.Env) {
				env.Patch("cm/app", `{metadata: {annotations: {davit.dev/lock: '{"holder":"rival"}'}}}`)
			},
			"its lock went to rival", `{"holder":"rival"}`,
		},
		"kapp begins a change": {
			func(env *e2e.Env) {
				spec := strings.Replace(env.Field("cm/app", ".data.spec"), `"lastChangeName":"app-`, `"lastChangeName":"kapps-`, 1)
				env.Patch("cm/app", fmt.Sprintf("{data: {spec: '%s'}}", spec))
			},
			"another tool", "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := e2e.New(t)
			holder := lockHolder(t, env)
			c.disturb(env)
			theirs := env.Field("cm/app", ".data.spec")
			holder.Wait().Exit(1).Says(c.says)
			env.WantAbsent("cm/after")
			env.Want("cm/app", ".data.spec", theirs)
			env.Want("cm/app", lockField, c.lock)
		})
	}
}

func TestLockWhoseReplyIsLostPlansAgainIfKappHasDeployed(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Deploy(e2e.ConfigMap("a", "{v: one}"))
	var writes atomic.Int32
	env.Proxy.Inject(func(r proxy.Request) proxy.Fault {
		if r.IsWrite() && r.Name == "app" {
			switch writes.Add(1) {
			case 1:
				return proxy.LoseReply
			case 2:
				spec := regexp.MustCompile(`"startedAt":"\d+`).ReplaceAllString(env.Field("cm/app", ".data.spec"), `"startedAt":"2020`)
				env.Patch("cm/app", fmt.Sprintf("{data: {spec: '%s'}}", spec))
			}
		}
		return proxy.None
	})
	env.Deploy(e2e.ConfigMap("a", "{v: two}"))
	env.Run("drift", "-a", "app").OK()
}

func TestLockIsTakenWithTheRecordsLabels(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Deploy(e2e.ConfigMap("a", "{v: one}"))
	if _, cut := env.CutOff(1, env.DeployArgs(e2e.ConfigMap("a", "{v: two}"), "--labels", "team=sales")...); !cut {
		t.Fatal("the deploy wrote nothing")
	}
	env.Want("cm/app", ".metadata.labels.team", "sales")
	env.Want("cm/a", ".data.v", "one")
}

func TestLockSurvivesHarmlessEditsOfTheRecord(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	holder := lockHolder(t, env)
	env.Patch("cm/app", `{metadata: {labels: {team: shop}, annotations: {note: hello}}}`)
	lockOpenGate(env)
	holder.Wait().OK()
	env.Want("cm/app", ".metadata.labels.team", "shop")
	env.Want("cm/app", ".metadata.annotations.note", "hello")
}

func TestLockKeepsRivalDeploysApart(t *testing.T) {
	t.Parallel()
	side := func(name string, more ...string) (manifests string, contents []string) {
		for i := range 6 {
			more = append(more, e2e.ConfigMap(fmt.Sprintf("%s-%d", name, i), "{}"))
			contents = append(contents, fmt.Sprintf("ConfigMap/%s-%d", name, i))
		}
		return e2e.Join(append(more, e2e.ConfigMap("shared", "{by: "+name+"}"))...), append(contents, "ConfigMap/shared")
	}
	for _, name := range []string{"first deploy", "update", "two names for the record"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := e2e.New(t)
			if name == "update" {
				old, _ := side("old")
				env.Deploy(old)
			}
			// Hold each side's first write until both have planned.
			arrived, bothPlanned := make(chan struct{}, 100), make(chan struct{})
			env.Proxy.Inject(func(r proxy.Request) proxy.Fault {
				if r.IsWrite() {
					select {
					case arrived <- struct{}{}:
					default:
					}
					<-bothPlanned
				}
				return proxy.None
			})
			want := map[string][]string{}
			var rivals []*e2e.Command
			for _, rival := range []string{"left", "right"} {
				var manifests string
				manifests, want[rival] = side(rival)
				command := env.Command("deploy", "-a", "app", "-y", "-f", env.File(rival+".yaml", manifests))
				if rival == "right" && name == "two names for the record" {
					command.Env("KAPP_FQ_CONFIGMAP_NAMES=true")
				}
				rivals = append(rivals, command.Start())
			}
			env.Eventually("both have planned", func() bool { return len(arrived) >= 2 || rivals[0].Ended() || rivals[1].Ended() })
			close(bothPlanned)
			for _, rival := range rivals {
				rival.Wait().OK()
			}
			if got, winner := env.Contents("kapp.k14s.io/app"), env.Field("cm/shared", ".data.by"); !slices.Equal(got, want[winner]) {
				t.Errorf("the app is %q, want all of %s's and nothing else", got, winner)
			}
			env.Delete()
			env.WantEmpty()
		})
	}
}

func TestLockRivalThatStartsDuringPlanningIsNoOtherApp(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	rival := env.Sibling(t)
	env.Proxy.Inject(proxy.Once(proxy.None, func(r proxy.Request) bool {
		if r.Name == "shared" && !env.Exists("cm/app") {
			rival.TryDeploy(e2e.ConfigMap("shared", "{by: rival}"), "-n", env.NS)
		}
		return false
	}))
	env.Deploy(e2e.ConfigMap("shared", "{by: us}")).Says("1 update")
	env.Want("cm/shared", ".data.by", "us")
}
