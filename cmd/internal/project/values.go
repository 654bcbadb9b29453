package project

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"davit.dev/davit/builtin/helm"
)

// varsSuffix ends the name of a values file whose variables are replaced.
const varsSuffix = ".vars.yaml"

// bindValues makes layers of the app's values, and then of the files on the command line.
func (a *App) bindValues(flag ValuesFlag) {
	file := a.scope.in
	var layers []helm.ValuesFile
	for _, k := range a.named("values") {
		for _, item := range a.scope.list(k.entry) {
			if item.Kind == yaml.MappingNode {
				layers = append(layers, helm.ValuesFile{Name: file.path, Line: item.Line, Data: flowText(item, item.Line)})
			} else if path, ok := a.argument(k.key, item); ok {
				layers = append(layers, a.valuesFile(path, item.Line))
			}
		}
	}
	given := flag.Value.(pflag.SliceValue)
	for _, path := range given.GetSlice() {
		layers = append(layers, a.valuesFile(path, a.Source.Line))
	}
	_ = given.Replace(nil) // a list of strings takes any
	*flag.Layers = layers
}

// valuesFile leaves it to the chart's loader to read a file, unless it has variables. line is where it is named.
func (a *App) valuesFile(path string, line int) helm.ValuesFile {
	layer := helm.ValuesFile{Name: path}
	if !strings.HasSuffix(path, varsSuffix) {
		return layer
	}
	if isURL(path) {
		a.scope.in.failf(line, "variables are replaced only in local files: store the %s file beside the project", varsSuffix)
		return layer
	}
	in := a.scope
	in.in = &document{path: path, problems: a.scope.in.problems}
	roots, err := in.in.read()
	if err != nil {
		a.scope.in.failf(line, "%v", err)
	}
	var text flowWriter
	text.line = 1
	for i, root := range roots {
		if root.Kind == yaml.MappingNode && slices.ContainsFunc(in.in.entries(root, ""), isSOPSMetadata) {
			in.in.failf(root.Line, "variables cannot be replaced in an encrypted file: take %q out of its name", ".vars")
		}
		if i > 0 {
			text.WriteString("\n--- ")
			text.line++
		}
		if expanded := in.expand(root); expanded != nil {
			text.write(expanded)
		}
	}
	layer.Data = text.Bytes()
	return layer
}

func isSOPSMetadata(e entry) bool {
	return e.key == "sops" && slices.ContainsFunc(e.value.Content, func(key *yaml.Node) bool { return key.Value == "mac" })
}

// flowText returns a tree as YAML that starts on the given line.
func flowText(node *yaml.Node, line int) []byte {
	text := flowWriter{line: line}
	text.write(node)
	return text.Bytes()
}

// flowWriter writes YAML with each value on the line where the user wrote it, so that
// the next reader's errors point there. The library's encoder would lay it out anew.
type flowWriter struct {
	bytes.Buffer
	line int
}

// plainWord is what may be read as something other than a string, and is safe without quotes.
var plainWord = regexp.MustCompile(`^[-+]?[\w.][\w.+-]*$`)

func (w *flowWriter) write(node *yaml.Node) {
	if node.Line > w.line {
		w.WriteString(strings.Repeat("\n", node.Line-w.line) + " ")
		w.line = node.Line
	}
	switch {
	case node.Kind == yaml.MappingNode:
		w.WriteString("{")
		for pair := range slices.Chunk(node.Content, 2) {
			w.write(pair[0])
			w.WriteString(": ")
			w.write(pair[1])
			w.WriteString(", ")
		}
		w.WriteString("}")
	case node.Kind == yaml.SequenceNode:
		w.WriteString("[")
		for _, item := range node.Content {
			w.write(item)
			w.WriteString(", ")
		}
		w.WriteString("]")
	case isNull(node):
		w.WriteString("null")
	case node.Style == 0 && plainWord.MatchString(node.Value):
		w.WriteString(node.Value)
	case node.Style&yaml.TaggedStyle != 0:
		w.WriteString(node.Tag + " " + strconv.Quote(node.Value))
	default:
		w.WriteString(strconv.Quote(node.Value)) // YAML knows all of Go's escapes
	}
}
