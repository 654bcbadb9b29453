package decode

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	yamlv2 "gopkg.in/yaml.v2"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"davit.dev/davit/builtin/manifest/internal/emit"
	"davit.dev/davit/internal/textfile"
	"davit.dev/davit/pipeline"
)

var (
	// What kubectl reads, in one of two possible ways, and we refuse.
	refusedOnPurpose = regexp.MustCompile(`duplicate key|YAML tag|its tag|an anchor has no value|no-break space|` +
		`invalid JSON|limit of|more text follows|YAML 1\.2`)
	// What we read and kubectl refuses, drops or takes for data.
	readOnPurpose = regexp.MustCompile(strings.Join([]string{
		`(?m)^(\.\.\.|---.|%YAML|Pulled: |Digest: )`,
		`\t *#|^ *\t[ \t]*([\[{]|$)`,               // harmless tabs
		`\x{feff}`,                                 // byte-order marks
		`0_*b_*[-+]`,                               // kubectl takes 0b+1 for a number
		`!!int\s+\S*[.eE]|!!int\s+\S*0[0-9_]*[89]`, // a whole float
	}, "|"))
)

// FuzzAgainstKubectl compares the decoder with kubectl's: they agree, except as
// docs/sources.md says. Whatever is read must also survive being printed.
func FuzzAgainstKubectl(f *testing.F) {
	paths, _ := filepath.Glob("../../testdata/*/*.*")
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	for _, seed := range []string{
		"a: [yes, No, ~, 0644, 0x1F, 0o17, 0b11, 1_000, 089, 1e3, 1.50, -.5, 1:30, 2024-01-01, 18446744073709551615]",
		"base: &b {x: 1, z: [2]}\nuse:\n  <<: [*b, {w: 3}]\n  x: 4\n",
		"a: |+\n  one\n\nb: >-\n  two\n  three\nc: 'it''s'\nd: \"\\t\\u00e9\\\n  e\"\n",
		"- !!str 1\n- !!int '2'\n- !!binary aGk=\n- ? k\n  : v\n- - x # note\n",
		`{"a": [1.5e3, "\ud83d\ude00", null, true], "b": {}}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		docs, problems := new(Decoder).Decode(data)
		for _, doc := range docs {
			checkPrinted(t, doc)
		}
		// kubectl knows fewer encodings, so it gets the converted text.
		decoded, err := textfile.Decode("", data)
		if text := withNewlines(string(decoded)); err == nil && !readOnPurpose.MatchString(text) {
			compareWithKubectl(t, text, docs, problems)
		}
	})
}

func checkPrinted(t *testing.T, doc Document) {
	var text strings.Builder
	emit.YAML(map[string]any{"v": doc.Tree}, func(line []byte, path []any) {
		text.WriteString(string(line) + "\n")
		if doc.Locate(path[1:]) < 1 {
			t.Errorf("%v has no line", path[1:])
		}
	})
	again, problems := new(Decoder).Decode([]byte(text.String()))
	if len(problems) > 0 && !strings.Contains(problems[0].Message, "limit of") ||
		len(problems) == 0 && !pipeline.Equal(again[0].Tree, map[string]any{"v": doc.Tree}) {
		t.Errorf("%#v printed as\n%s\nwhich reads as %v, %v", doc.Tree, &text, again, problems)
	}
}

func compareWithKubectl(t *testing.T, text string, docs []Document, problems []Problem) {
	for _, problem := range problems {
		if refusedOnPurpose.MatchString(problem.Message) {
			return
		}
	}
	want, err := readAsKubectl(text)
	switch {
	case errors.Is(err, errNotComparable):
	case err != nil && strings.Contains(err.Error(), "control characters") && strings.ContainsAny(text, "#{["):
		// JSON allows some, and comments between documents are not parsed.
	case err != nil && len(problems) == 0:
		t.Errorf("read %v, but kubectl refuses it: %v", docs, err)
	case err != nil:
	case len(problems) > 0:
		t.Errorf("refused with %v, but kubectl reads %#v", problems, want)
	case len(docs) != len(want):
		t.Errorf("read %d documents, but kubectl %d", len(docs), len(want))
	default:
		for i, doc := range docs {
			if len(doc.Warnings) == 0 && !alike(doc.Tree, want[i]) {
				t.Errorf("read %#v, but kubectl %#v", doc.Tree, want[i])
			}
		}
	}
}

var errNotComparable = errors.New("kubectl would respell a key or drop a part of the text")

func readAsKubectl(text string) (trees []any, err error) {
	reader := kubeyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text)))
	for {
		data, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return trees, nil
		} else if err != nil {
			return nil, err
		}
		if body := skipBlank(strings.TrimPrefix(string(data), "---\n")); json.Valid([]byte(body)) && strings.ContainsAny(strings.TrimSpace(body)[:1], "{[") {
			data = []byte(body)
		} else if !isComparable(data) {
			return nil, errNotComparable
		} else if data, err = yaml.YAMLToJSON(data); err != nil {
			return nil, err
		}
		tree, err := pipeline.DecodeJSON(data)
		if err != nil {
			return nil, err
		}
		if tree != nil {
			trees = append(trees, tree)
		}
	}
}

func isComparable(data []byte) bool {
	var first, second any
	dec := yamlv2.NewDecoder(strings.NewReader(string(data)))
	if dec.Decode(&first) != nil {
		return true
	}
	return hasTextKeys(first) && errors.Is(dec.Decode(&second), io.EOF)
}

func hasTextKeys(tree any) bool {
	switch tree := tree.(type) {
	case map[any]any:
		for key, child := range tree {
			if _, ok := key.(string); !ok || !hasTextKeys(child) {
				return false
			}
		}
	case []any:
		for _, child := range tree {
			if !hasTextKeys(child) {
				return false
			}
		}
	}
	return true
}

// alike allows for the digits that kubectl loses, and for the "" that the
// server makes of an empty label.
func alike(ours, theirs any) bool {
	for _, d := range pipeline.Differences(ours, theirs) {
		if d.Added || d.Removed {
			return false
		}
		if d.Before == "" && d.After == nil && len(d.Path) > 1 {
			continue
		}
		a, _ := json.Marshal(d.Before)
		b, _ := json.Marshal(d.After)
		var x, y float64
		if json.Unmarshal(a, &x) != nil || json.Unmarshal(b, &y) != nil || x != y || max(x, -x) < 1<<53 {
			return false
		}
	}
	return true
}
