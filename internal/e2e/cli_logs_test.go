package e2e_test

import (
	"os"
	"testing"

	"davit.dev/davit/internal/dev/proxy"
	"davit.dev/davit/internal/e2e"
)

func TestCLILogs(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Deploy(e2e.Join(cliPod("web", "{}"), cliPod("db", "{}"))).Omits("logs |")
	logs := func(flags ...string) e2e.Result { return env.Run(append([]string{"logs", "-a", "app"}, flags...)...) }

	logs("--pod-name", "w*").OK().
		Matches(`\Aweb > setup \| from-setup\nweb > main \| first\nweb > main \| from-main\nweb > side \| from-side\n\z`)
	logs("-m", "db", "--container-name", "%ain", "--lines", "1", "--container-tag=false").Matches(`\Afrom-main\n\z`)
	logs("-c", "side", "--tty").Says("# starting tailing 'db > side' logs\ndb > side | from-side\n# ending tailing 'db > side' logs\n").Omits("main")
	logs("--lines", "-1").Exit(1).Says("--follow")
	logs("-a", "absent").Exit(1).Says("does not exist")

	following := env.Command("logs", "-a", "app", "--follow", "--lines", "-1").Start()
	following.AwaitOutput("web > main | first")
	env.Deploy(cliPod("late", "{}"), "--patch")
	following.AwaitOutput("late > side | from-side")
	following.Signal(os.Interrupt)
	following.Wait().OK()
}

func TestCLILogsDuringDeploy(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	// A Job ends its log, so none of it can be cut off by the end of the deploy.
	job := func(name, annotations string) string {
		return `apiVersion: batch/v1
kind: Job
metadata: {name: ` + name + `}
spec:
  template:
    metadata: {annotations: ` + annotations + `}
    spec:
      restartPolicy: Never
      containers:
      - {name: main, image: example.test/a:1, args: ["echo main-of-` + name + ` hidden-value;"]}
      - {name: side, image: example.test/a:1, args: ["echo side-of-` + name + `;"]}
`
	}
	app := e2e.Join(
		e2e.Secret("key", "{password: hidden-value}"),
		job("new", `{kapp.k14s.io/deploy-logs: "", kapp.k14s.io/deploy-logs-container-names: "ma*,other"}`),
		job("old", `{kapp.k14s.io/deploy-logs: for-existing}`),
		job("both", `{kapp.k14s.io/deploy-logs: for-new-or-existing}`),
		job("quiet", "{}"),
	)
	env.Deploy(app).Matches(`^logs \| new-\w+ > main \| main-of-new `).Says("side-of-both").
		Omits("side-of-new", "of-old", "of-quiet", "hidden-value")
	env.Deploy(e2e.Join(app, cliMaps("a", "one"))).Says("main-of-old", "main-of-both").Omits("of-new", "of-quiet")
	env.Deploy(e2e.Join(app, cliMaps("b", "one")), "--logs=false").Omits("logs |")
	env.Deploy(e2e.Join(app, cliMaps("c", "one")), "--logs-all").Says("main-of-quiet", "main-of-new")
}

func TestCLILogsOutliveADroppedStream(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.Deploy(cliPod("web", "{}"))
	isLog := func(r proxy.Request) bool { return r.Subresource == "log" }
	env.Proxy.Inject(func(r proxy.Request) proxy.Fault {
		if isLog(r) && !r.URL.Query().Has("sinceTime") {
			return proxy.CutWatch
		}
		return proxy.None
	})
	following := env.Command("logs", "-a", "app", "--follow", "-c", "main").Start()
	env.Eventually("the log is resumed", func() bool {
		return len(env.Proxy.Requests().Where(func(r proxy.Request) bool { return isLog(r) && r.Fault == proxy.None && r.Status == 200 })) > 0
	})
	env.Deploy(cliPod("late", "{}"), "--patch")
	following.AwaitOutput("late > main | from-main")
	following.Signal(os.Interrupt)
	following.Wait().OK().Matches(`\Aweb > main \| first\nweb > main \| from-main\nlate > main \| first\n`)
}
