package manifest_test

import (
	"math"
	"strings"
	"testing"

	yamlv3 "go.yaml.in/yaml/v3"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/pipeline"
)

func awkwardText() *rapid.Generator[string] {
	pieces := append(strings.Fields(`0 1 9 e E x o b _ . , + - : y no null ~ .inf 2024-01-01 T << = --- ... ? # & * ! | > ' " \ % @ [ ] { } é 😀`),
		" ", "  ", "\n", "\n\n", "\t", "\r", "\x00", "\x7f", "\u0085", "\u00a0", "\u2028", "\ufeff", "\ufffd", strings.Repeat("k", 1100))
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 6), func(parts []string) string { return strings.Join(parts, "") })
}

func awkwardTree(depth int) *rapid.Generator[any] {
	options := []*rapid.Generator[any]{
		awkwardText().AsAny(), awkwardText().AsAny(), rapid.String().AsAny(), rapid.Int64().AsAny(),
		rapid.Float64().Filter(func(f float64) bool { return f != math.Trunc(f) || math.Abs(f) >= 1e21 }).AsAny(),
		rapid.SampledFrom([]any{nil, true, false}),
	}
	if depth > 0 {
		inner := awkwardTree(depth - 1)
		options = append(options, rapid.SliceOfN(inner, 0, 3).AsAny(), rapid.MapOfN(awkwardText(), inner, 0, 3).AsAny())
	}
	return rapid.OneOf(options...)
}

func TestPrintedTreesReadTheSameEverywhere(t *testing.T) {
	viaJSON := func(data []byte, err error) (any, error) {
		if err != nil {
			return nil, err
		}
		return pipeline.DecodeJSON(data)
	}
	readers := map[string]func(text []byte) (any, error){
		"davit":   func(text []byte) (any, error) { return manifest.Decode("x", text) },
		"kubectl": func(text []byte) (any, error) { return viaJSON(yaml.YAMLToJSON(text)) },
		"YAML 1.2": func(text []byte) (tree any, err error) {
			if err := yamlv3.Unmarshal(text, &tree); err != nil {
				return nil, err
			}
			return viaJSON(manifest.JSON(tree))
		},
	}
	generator := rapid.MapOfN(awkwardText(), awkwardTree(3), 1, 4)
	for seed := range 1500 {
		tree := generator.Example(seed)
		text := manifest.YAML(tree)
		for name, read := range readers {
			if got, err := read(text); err != nil || !pipeline.Equal(tree, got) {
				t.Fatalf("seed %d: %#v printed as\n%s\nwhich %s reads as %#v, %v", seed, tree, text, name, got, err)
			}
		}
		text, _ = manifest.JSON(tree)
		if got, err := manifest.Decode("x", text); err != nil || !pipeline.Equal(tree, got) {
			t.Fatalf("seed %d: %s reads as %#v, %v", seed, text, got, err)
		}
	}
}
