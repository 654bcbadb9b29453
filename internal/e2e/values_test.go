package e2e_test

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/internal/e2e"
	"davit.dev/davit/pipeline"
)

// valuesYttRule sends every object that exists through ytt, which is where kapp
// turned strings into numbers.
const valuesYttRule = `
apiVersion: kapp.k14s.io/v1alpha1
kind: Config
rebaseRules:
- resourceMatchers: [{allMatcher: {}}]
  ytt:
    overlayContractV1:
      overlay.yml: |
        #@ load("@ytt:data", "data")
        #@ load("@ytt:overlay", "overlay")
        #@overlay/match by=overlay.all
        ---
        metadata:
          labels:
            #@overlay/match missing_ok=True
            rebased: #@ data.values.new.metadata.name
`

var valuesLookAlikes = []string{
	"934881e3", "1e3", "1E3", "1.5e3", "12e03", "012", "089", "0x1F", "0o17", "1_000", "1.10", "42", "9007199254740993",
	"null", "true", "no", "on", "y", "2024-01-01",
}

func valuesText() *rapid.Generator[string] {
	syntax := []string{"", "~", ".inf", "12:30", "<<", "=", "-", "---", "#", "#@ x", "(@= x @)", "*a", "!a", "{}", "[", "'", `"`, `\`, ": ", " ", "\t", "\n", "\r\n", "\x00", "\u2028", "\u0085", "\ufeff", "<&>", "😀"}
	piece := rapid.OneOf(rapid.SampledFrom(valuesLookAlikes), rapid.SampledFrom(syntax), rapid.StringN(0, 4, -1))
	return rapid.Map(rapid.SliceOfN(piece, 1, 3), func(pieces []string) string { return strings.Join(pieces, "") })
}

func valuesTree(depth int) *rapid.Generator[any] {
	options := []*rapid.Generator[any]{
		valuesText().AsAny(), rapid.SampledFrom(valuesLookAlikes).AsAny(), rapid.Bool().AsAny(), rapid.Int64().AsAny(),
		rapid.SampledFrom([]any{nil, int64(9007199254740993), int64(math.MaxInt64), int64(math.MinInt64), 1e21, 1e-7}),
		rapid.Float64Range(-1e9, 1e9).Filter(func(f float64) bool { return f != math.Trunc(f) }).AsAny(),
	}
	if depth > 0 {
		inner := valuesTree(depth - 1)
		options = append(options, rapid.SliceOfN(inner, 0, 4).AsAny(), rapid.MapOfN(valuesText(), inner, 0, 4).AsAny())
	}
	return rapid.OneOf(options...)
}

// Random trees go through parse, a plugin, every built-in stage, ytt, the server,
// a stored revision and print.
func TestValuesArriveAsWritten(t *testing.T) {
	t.Parallel()
	const count = 30
	env := e2e.New(t)
	env.Apply(e2e.CRD("Widget"))
	plugin := "--plugin=" + e2e.Plugin(t, "internal/e2e/testdata/rewrite")
	specs := rapid.MapOfN(valuesText(), valuesTree(3), 8, 12)
	generation := func(firstSeed int) (text string, want map[string]any) {
		documents, want := []string{valuesYttRule}, map[string]any{}
		for i := range count {
			name, spec := fmt.Sprint("w", i), specs.Example(firstSeed+i)
			tree := map[string]any{"apiVersion": "$NS.example.test/v1", "kind": "Widget", "metadata": map[string]any{"name": name}, "spec": spec}
			data := manifest.YAML(tree)
			if i%2 == 0 {
				data, _ = json.Marshal(tree)
			}
			documents, want[name] = append(documents, string(data)), spec
		}
		return e2e.Join(documents...), want
	}
	check := func(where, printed string, want map[string]any) {
		t.Helper()
		objects, _, err := manifest.Parse(where, []byte(printed))
		got := map[string]any{}
		for _, obj := range objects {
			got[obj.ID().Name] = obj.Map("spec")
		}
		if err != nil || !pipeline.Equal(want, got) {
			t.Fatalf("%s: error %v, values differ (-written +got):\n%s", where, err, cmp.Diff(want, got))
		}
	}
	inCluster := func() string { return env.Kubectl("get", "widgets.$NS.example.test", "-o", "json").Stdout }
	flags := []string{plugin, "--wait=false"}

	first, firstSpecs := generation(0)
	file := env.File("first.yaml", first)
	check("render", env.Run("render", "-f", file, plugin).OK().Stdout, firstSpecs)
	check("render -o json", env.Run("render", "-f", file, plugin, "-o", "json").OK().Stdout, firstSpecs)
	env.Deploy(first, flags...)
	check("create", inCluster(), firstSpecs)

	second, secondSpecs := generation(count)
	env.Deploy(second, flags...)
	check("update", inCluster(), secondSpecs)
	check("inspect --raw", env.Run("inspect", "-a", "app", "--raw").OK().Stdout, secondSpecs)
	env.Want("widgets.$NS.example.test/w0", ".metadata.labels.rebased", "w0")
	env.Diff(second, flags...).Exit(2)

	env.Run(slices.Concat([]string{"rollback", "-a", "app", "-y"}, flags)...).OK()
	check("rollback", inCluster(), firstSpecs)
}

func TestValuesThatLookLikeNumbersStayStringsInANewLabel(t *testing.T) {
	t.Parallel()
	for name, rules := range map[string]string{"default rules": "", "a ytt rule": valuesYttRule} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := e2e.New(t)
			account := "apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: robot\n  labels:\n"
			env.Deploy(e2e.Join(rules, account))
			var shown []string
			for i, value := range valuesLookAlikes {
				shown = append(shown, fmt.Sprintf("l%d: %q", i, value))
				account += "    " + shown[i] + "\n"
			}
			app := e2e.Join(rules, account)
			env.Diff(app).Exit(3).Says(shown...)
			env.Diff(app, "-o", "json").Exit(3).Says(`"934881e3`).Omits("934881000")
			env.Deploy(app)
			for i, value := range valuesLookAlikes {
				env.Want("sa/robot", fmt.Sprint(".metadata.labels.l", i), value)
			}
			env.Deploy(app).NoWrites()
		})
	}
}

const valuesAutoscaler = `apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: web
  annotations:
    success-codes: {{ .Values.codes | %[1]s }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  maxReplicas: 3
  metrics:
  - type: External
    external:
      target: {type: Value, value: 10}
      metric:
        name: queue
        selector:
          matchLabels:
            job_id: {{ .Values.job | %[1]s }}
`

func TestValuesStayStringsWhenHelmOutputAdoptsObjects(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	env.File("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
	env.File("chart/values.yaml", "{job: 42, codes: 200}")
	render := func(filter string) string {
		env.File("chart/templates/scale.yaml", fmt.Sprintf(valuesAutoscaler, filter))
		return env.Helm("template", "shop", "chart").Stdout
	}
	deploy := func(text string, flags ...string) e2e.Result {
		return env.Command(append([]string{"deploy", "-a", "app", "-y", "-c", "--diff-context=-1", "-f", "-"}, flags...)...).Stdin(text).Run()
	}
	quoted, unquoted := render("quote"), render("toString")
	env.Apply(quoted)

	deploy(unquoted, "--strict").Exit(1).NoWrites().Says("stdin:8", "stdin:20")
	deploy(quoted).OK().Says(`job_id: "42"`, `success-codes: "200"`, "1 update").Omits("Warning")
	env.Want("hpa/web", ".metadata.annotations.success-codes", "200")
	env.Want("hpa/web", ".spec.metrics[0].external.metric.selector.matchLabels.job_id", "42")
	deploy(unquoted).OK().NoWrites().Matches(`stdin:8: .*success-codes must be a string`, `stdin:20: .*job_id must be a string`)
}

func TestValuesWithoutQuotesAreTakenAsTyped(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	app := e2e.Join(
		e2e.ConfigMap("settings", "{on: 0644, version: 1.10}", "kapp.k14s.io/versioned:", "kapp.k14s.io/num-versions: 2"),
		e2e.Secret("login", "{pin: 0071e3}"),
		e2e.Deployment("web", "example.test/web:1")+"        env: [{name: COUNTRY, value: no}]\n")
	env.Deploy(app, "-c").Says(`"on": "0644"`, `version: "1.10"`, `value: "no"`, "app.yaml:8").Omits("0071e3", "71000")
	env.Want("cm/settings-ver-1", ".data", `{"on":"0644","version":"1.10"}`)
	env.Want("secret/login", ".data.pin", "MDA3MWUz")
	env.Want("deploy/web", ".spec.template.spec.containers[0].env[0].value", "no")
	env.Deploy(app).NoWrites()
}

func TestValuesAFaultyFilePrunesNothing(t *testing.T) {
	t.Parallel()
	env := e2e.New(t)
	first, second := e2e.ConfigMap("first", "{}"), e2e.ConfigMap("second", "{}")
	env.Deploy(e2e.Join(first, second))
	env.TryDeploy(first+second, "-f", env.File("other.yaml", "a:\n\tb: c\n")).Exit(1).NoWrites().Says("app.yaml:6", "other.yaml:2")
}
