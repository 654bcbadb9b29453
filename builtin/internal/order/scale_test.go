package order_test

import (
	"errors"
	"fmt"
	"runtime"
	"testing"

	"davit.dev/davit/builtin/internal/config/configtest"
	"davit.dev/davit/builtin/internal/order"
	"davit.dev/davit/pipeline"
)

const podRelated = " upserting change-groups.kapp.k14s.io/pod-related"

// crowds returns plans in which a rule for each object names a large group.
func crowds(size int) map[string]scenario {
	each := func(rules string, step func(i int) string) scenario {
		s := scenario{rules: rules}
		for i := range size {
			s.steps = append(s.steps, step(i))
		}
		return s
	}
	bindAll := func(rule string) string {
		return "changeRuleBindings: [{rules: [" + rule + "], ignoreIfCyclical: true, resourceMatchers: [{allMatcher: {}}]}]"
	}
	configMap := func(i int) string { return fmt.Sprint("create v1 ConfigMap c", i) }
	return map[string]scenario{
		"no cycle": each("", func(i int) string {
			return []string{
				configMap(i), fmt.Sprint("create ", pod, "a", i, marked("group: a")),
				fmt.Sprint("create ", pod, "b", i, marked("rule: upsert after upserting a")), fmt.Sprint("delete ", pod, "d", i),
			}[i%4]
		}),
		"after their own group":  each(bindAll("upsert after"+podRelated), configMap),
		"before their own group": each(bindAll("upsert before"+podRelated), configMap),
		"a chain against the default rules": each("", func(i int) string {
			kind := []string{"ConfigMap", "ConfigMap", "ConfigMap", "Endpoints"}[i%4]
			return fmt.Sprint("create v1 ", kind, " c", i, marked(fmt.Sprintf("group: g%d, rule: upsert after upserting g%d", i+1, i)))
		}),
	}
}

func TestEdgesAreLinearInTheObjects(t *testing.T) {
	const size = 1000
	for name, s := range crowds(size) {
		plan, err := s.review(t, &pipeline.Env{})
		if err != nil {
			t.Fatal(err)
		}
		edges := 0
		for _, step := range plan.Graph {
			edges += len(step.After)
		}
		if edges > 4*size || name == "no cycle" && edges > 3*size {
			t.Errorf("%s: %d objects have %d edges", name, size, edges)
		}
	}
}

func TestACycleOfManyIsFoundWithLittleMemory(t *testing.T) {
	var s scenario
	for i := range 2000 {
		s.steps = append(s.steps, fmt.Sprint("create ", pod, "p", i, marked("group: g, rule: upsert after upserting g")))
	}
	plan, _ := s.review(t, &pipeline.Env{})
	stages := pipeline.Pipeline{Order: order.Stages(configtest.Rules(t, ""), false, true)}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := stages.Review(t.Context(), &pipeline.Env{}, plan)
	runtime.ReadMemStats(&after)
	if used := (after.TotalAlloc - before.TotalAlloc) >> 20; !errors.As(err, new(*pipeline.CycleError)) || used > 50 {
		t.Errorf("allocated %d MiB and got %v, want a cycle", used, err)
	}
}

func BenchmarkOrder(b *testing.B) {
	for _, size := range []int{1000, 10000} {
		for name, s := range crowds(size) {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				plan, err := s.review(b, &pipeline.Env{})
				stages := pipeline.Pipeline{Order: order.Stages(configtest.Rules(b, s.rules), false, true)}
				for err == nil && b.Loop() {
					err = stages.Review(b.Context(), &pipeline.Env{}, plan)
				}
				if err != nil {
					b.Fatal(err)
				}
			})
		}
	}
}
