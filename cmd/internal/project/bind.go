package project

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"davit.dev/davit/builtin/helm"
	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/cmd/internal/operation/chain"
	"davit.dev/davit/cmd/internal/outside"
)

// ValuesFlag is the value of --values, which takes more from a project than a command line could say.
type ValuesFlag struct {
	pflag.Value
	Layers *[]helm.ValuesFile
	// Outside gets what any of the keys reads from outside the project.
	Outside *outside.Secrets
}

// Unwrap returns the flag's usual value.
func (v ValuesFlag) Unwrap() pflag.Value { return v.Value }

// PipelineFlag is the value of --pipeline. It leads to where a project's plugins go, apart from the command line's.
type PipelineFlag struct {
	pflag.Value
	Request *chain.Request
	// AddFlags defines the flags that fill in a request.
	AddFlags func(*pflag.FlagSet, *chain.Request)
}

// Unwrap returns the flag's usual value.
func (p PipelineFlag) Unwrap() pflag.Value { return p.Value }

// valueAs finds a T among the wrappers of a flag's value. flag may be nil.
func valueAs[T any](flag *pflag.Flag) (found T, ok bool) {
	if flag == nil {
		return found, false
	}
	for value := flag.Value; ; {
		found, ok = value.(T)
		wrapper, wraps := value.(interface{ Unwrap() pflag.Value })
		if ok || !wraps {
			return found, ok
		}
		value = wrapper.Unwrap()
	}
}

// Bind sets a command's flags from the app's keys, but for those to skip: each is a KEY, or a list's KEY=ITEM.
// What the command line has set wins, and its lists come last. A key that the command has no flag for is not
// even read: so a delete needs neither the app's files nor the variables of its values.
func (a *App) Bind(flags *pflag.FlagSet, skip ...string) {
	faults := a.scope.in.problems.count
	a.keys = slices.DeleteFunc(a.keys, func(k key) bool { return slices.Contains(skip, k.key) })
	if !a.HasChart() && !flags.Changed("chart") {
		a.dropChartKeys(flags)
	}
	a.outside = outside.Secrets{}
	a.bindChart(flags)
	values, readsSources := valueAs[ValuesFlag](flags.Lookup("values"))
	if readsSources {
		a.bindValues(values)
	}
	pluginFlags := pflag.NewFlagSet("", pflag.ContinueOnError)
	if pipeline, ok := valueAs[PipelineFlag](flags.Lookup("pipeline")); ok {
		pipeline.Request.Project = &chain.Request{Steps: a.steps(), ProjectDir: a.project.dir()}
		pipeline.AddFlags(pluginFlags, pipeline.Request.Project)
	}
	if flag := flags.Lookup("labels"); flag != nil {
		labels := a.pairs("labels")
		maps.Copy(labels, a.project.labels())
		bindMap(flag, labels)
	}
	bound := map[string]bool{"chart": true, "repo": true, "values": true, "labels": true}
	for _, k := range slices.Backward(a.keys) { // an app's own key wins over the default
		flag := cmp.Or(pluginFlags.Lookup(k.key), flags.Lookup(k.key))
		if flag == nil || bound[k.key] {
			continue
		}
		bound[k.key] = true
		switch {
		case slices.Contains(mapKeys, k.key):
			bindMap(flag, a.pairs(k.key))
		case isList(flag):
			a.bindList(flag, skip)
		case !flag.Changed:
			if text, ok := a.argument(k.key, a.scope.expand(k.value)); ok {
				a.set(flag, text, k.line)
			}
		}
	}
	if readsSources {
		*values.Outside = a.outside
	}
	// A source that is misspelt or missing has its own error.
	if !a.hasBadKeys && faults == a.scope.in.problems.count && a.lacksSource(flags) {
		a.scope.in.failf(a.Source.Line,
			"app %s has nothing to deploy: give it a 'chart', 'kustomize' or 'file' that exists", a.Name)
	}
}

// HasKustomization reports whether the app's keys name one, other than an optional one that is missing.
func (a *App) HasKustomization() bool {
	in := a.scope.quiet()
	return slices.ContainsFunc(a.named("kustomize"), func(k key) bool {
		return slices.ContainsFunc(in.list(k.entry), func(item *yaml.Node) bool {
			path, optional := strings.CutSuffix(item.Value, "?")
			return !optional || exists(a.project.join(path))
		})
	})
}

// dropChartKeys passes over the defaults that are for charts, and refuses such keys of the app's own.
func (a *App) dropChartKeys(flags *pflag.FlagSet) {
	mayHaveChart := a.hasBadKeys || len(a.named("chart")) > 0
	a.keys = slices.DeleteFunc(a.keys, func(k key) bool {
		flag := flags.Lookup(k.key)
		namesRelease := k.key == "release-name" && !k.isDefault // any source can take one over
		if flag == nil || !InGroup(flag, ChartGroup) || k.key == "chart" || namesRelease {
			return false
		}
		if !k.isDefault && !mayHaveChart {
			a.scope.in.failf(k.line, "%s is about a chart, and app %s has no 'chart'", k.key, a.Name)
		}
		return true
	})
}

// lacksSource is false for a command that reads none. A plugin may be one, by generating objects.
func (a *App) lacksSource(flags *pflag.FlagSet) bool {
	files, readsSources := valueAs[pflag.SliceValue](flags.Lookup("file"))
	if !readsSources {
		return false
	}
	folders, _ := valueAs[pflag.SliceValue](flags.Lookup("kustomize"))
	hasOwnPlugins := slices.ContainsFunc(a.keys, func(k key) bool {
		return !k.isDefault && slices.Contains([]string{"plugins", "plugin", "pipeline"}, k.key)
	})
	return len(files.GetSlice())+len(folders.GetSlice()) == 0 && !flags.Changed("chart") && !hasOwnPlugins
}

func isList(flag *pflag.Flag) bool {
	kind := flag.Value.Type()
	return strings.HasSuffix(kind, "Slice") || strings.HasSuffix(kind, "Array")
}

func (a *App) set(flag *pflag.Flag, text string, line int) {
	flag.Changed = true
	err := flag.Value.Set(text)
	if err == nil {
		return
	}
	why := err.Error()
	switch flag.Value.Type() { // pflag passes on the words of strconv
	case "bool":
		why = "expected true or false"
	case "duration":
		why = "expected a number with its unit, such as 90s or 5m"
	}
	a.scope.in.failf(line, "%s cannot be %q: %s", flag.Name, text, why)
}

func (a *App) bindList(flag *pflag.Flag, skip []string) {
	list, isPlain := valueAs[pflag.SliceValue](flag)
	var texts []string
	for _, k := range a.named(flag.Name) {
		for _, item := range a.scope.list(k.entry) {
			if item.Kind == yaml.MappingNode && strings.HasPrefix(k.key, "set") {
				a.scope.in.failf(item.Line, "%s takes a list of KEY=VALUE; to write values as a map, put it under 'values'", k.key)
			} else if text, ok := a.argument(k.key, item); ok && isPlain {
				texts = append(texts, text)
			} else if ok {
				a.set(flag, text, item.Line)
			}
		}
	}
	if isPlain && len(a.named(flag.Name)) > 0 {
		prepend(flag, list, slices.DeleteFunc(texts, func(text string) bool { return slices.Contains(skip, flag.Name+"="+text) }))
	}
}

// prepend goes round Set, which would split a path at its commas.
func prepend(flag *pflag.Flag, list pflag.SliceValue, texts []string) {
	_ = list.Replace(append(append([]string{}, texts...), list.GetSlice()...)) // a list of strings takes any
	flag.Changed = true
}

func bindMap(flag *pflag.Flag, pairs map[string]string) {
	list, _ := valueAs[pflag.SliceValue](flag)
	for _, given := range list.GetSlice() {
		key, _, _ := strings.Cut(given, "=")
		delete(pairs, key)
	}
	var texts []string
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		texts = append(texts, key+"="+pairs[key])
	}
	prepend(flag, list, texts)
}

func (a *App) steps() (steps []chain.Step) {
	file := a.scope.in
	for _, k := range a.named("plugins") {
		for _, item := range a.scope.list(k.entry) {
			tree, err := manifest.Decode("the step", flowText(item, item.Line))
			var step chain.Step
			if err == nil {
				step, err = chain.ReadStep(tree, a.project.dir())
			}
			if err != nil {
				file.failf(item.Line, "plugins: %v", err)
				continue
			}
			file.checkNoPassword(item.Line, step.Ref)
			a.hideOutside("plugin", strings.TrimPrefix(step.Ref, "krm:"), item.Line)
			step.Source.File = file.path
			step.Source.Line = item.Line
			steps = append(steps, step)
		}
	}
	return steps
}
