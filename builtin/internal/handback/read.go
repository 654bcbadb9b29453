package handback

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"davit.dev/davit/builtin/internal/config"
	"davit.dev/davit/pipeline"
)

// readAsKapp reads the files of objects once more, with the library that kapp
// uses. inputs are the -f arguments. It also says what kapp would stumble over.
func readAsKapp(objects []*pipeline.Object, inputs []string) (read []*pipeline.Object, obstacles []Obstacle) {
	seenFiles, seenObjects := map[string]bool{}, map[pipeline.ID]bool{}
	for _, obj := range objects {
		source := obj.Source()
		switch {
		case source.Content == nil:
			read = append(read, obj)
			continue
		case seenFiles[source.File], isOverlooked(source.File, inputs):
			continue
		}
		seenFiles[source.File] = true
		trees, ok := parseAsKapp(source.Content())
		if !ok {
			obstacles = append(obstacles, Obstacle{
				Subject: source.File, Problem: "kapp cannot read this file",
				Remedy: `give kapp the output of "davit render" instead`,
			})
		}
		for _, tree := range trees {
			obj := pipeline.NewObject(tree, pipeline.Source{File: source.File})
			if obj.APIVersion() != config.APIVersion && !seenObjects[obj.ID()] {
				read, seenObjects[obj.ID()] = append(read, obj), true
			}
		}
	}
	return read, obstacles
}

// isOverlooked reports whether a file was found in a folder under an extension
// that only davit takes, such as ".YAML".
func isOverlooked(file string, inputs []string) bool {
	extension := filepath.Ext(file)
	isManifest := func(known string) bool { return extension != known && strings.EqualFold(extension, known) }
	return !slices.Contains(inputs, file) && slices.ContainsFunc([]string{".yaml", ".yml", ".json"}, isManifest)
}

func parseAsKapp(data []byte) (trees []map[string]any, ok bool) {
	documents := kubeyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(data)))
	for {
		document, err := documents.Read()
		if err != nil {
			return trees, errors.Is(err, io.EOF)
		}
		tree, err := decodeAsKapp(document)
		if err != nil {
			return nil, false
		}
		items, isList := tree["items"].([]any)
		if !isList && len(tree) > 0 {
			items = []any{tree}
		}
		for _, item := range items {
			tree, _ := item.(map[string]any)
			obj := pipeline.NewObject(tree, pipeline.Source{})
			if id := obj.ID(); obj.APIVersion() == "" || id.Kind == "" || id.Name == "" && obj.APIVersion() != config.APIVersion {
				return nil, false
			}
			trees = append(trees, tree)
		}
	}
}

// decodeAsKapp passes numbers through floats, which rounds the largest.
func decodeAsKapp(document []byte) (map[string]any, error) {
	var withFloats map[string]any
	if err := yaml.Unmarshal(document, &withFloats); err != nil {
		return nil, err
	}
	data, err := json.Marshal(withFloats)
	if err != nil {
		return nil, err
	}
	decoded, err := pipeline.DecodeJSON(data)
	tree, _ := decoded.(map[string]any)
	return tree, err
}
