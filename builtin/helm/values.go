package helm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"

	"davit.dev/davit/builtin/internal/sops"
	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/internal/marks/warning"
	"davit.dev/davit/pipeline"
)

var looksSecret = regexp.MustCompile(`(?i)(password|passwd|passphrase|token|secret_?key|api_?key|private_?key|client_?secret|credentials?)$`)

// givenValues are the user's values files.
type givenValues struct {
	files []file
	// encrypted has the text that each decrypted file had on disk.
	encrypted map[int][]byte
}

func (p *Parser) readValues(ctx context.Context) (givenValues, error) {
	given := givenValues{encrypted: map[int][]byte{}}
	for i, name := range p.Values {
		f, err := manifest.Fetch(ctx, p.Stdin, name)
		switch {
		case err != nil:
		case sops.IsEncrypted(f.Data) && !p.SOPS:
			err = sops.Refusal(f.Name)
		case sops.IsEncrypted(f.Data):
			given.encrypted[i] = f.Data
			f.Data, err = sops.Decrypt(ctx, f.Name, f.Data)
		case len(bytes.TrimSpace(f.Data)) == 0 && !isRegular(name):
			err = fmt.Errorf("%s: it is empty, so the chart would go back to its defaults; did the command that writes it fail?", f.Name)
		}
		if err != nil {
			return given, err
		}
		given.files = append(given.files, file{f.Name, string(f.Data)})
	}
	return given, nil
}

func isRegular(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular() && name != "/dev/stdin"
}

// secrets returns the values that were encrypted.
func (g givenValues) secrets() (secrets []string) {
	for i, text := range g.encrypted {
		sealed, _ := loader.LoadValues(bytes.NewReader(text))
		plain, _ := loader.LoadValues(strings.NewReader(g.files[i].Text))
		eachLeaf(nil, plain, func(at pipeline.Path, value any) {
			was, _ := at.Get(sealed)
			if text, ok := secretText(value); ok && !pipeline.Equal(was, value) {
				secrets = append(secrets, text)
			}
		})
	}
	return secrets
}

// secretText returns a value that could be a secret as a template prints it.
func secretText(value any) (string, bool) {
	_, isBool := value.(bool)
	return fmt.Sprint(value), value != nil && !isBool
}

func (g givenValues) finding(t typo) pipeline.Finding {
	var path pipeline.Path
	for _, key := range t.Path {
		path = append(path, key)
	}
	name, line := "--set", 0
	if t.Source < len(g.files) {
		name, line = g.files[t.Source].Name, manifest.LineOf([]byte(g.files[t.Source].Text), path)
	}
	return warning.UnknownValue.In(name, line, "the chart knows no value %s: did you mean %q?", path, t.Suggestion)
}

// warnOfDropped names the values of a release that the command does not set. Helm would have reused them.
func warnOfDropped(env *pipeline.Env, old map[string]any, given []string) {
	var dropped []string
	eachLeaf(nil, old, func(at pipeline.Path, _ any) {
		if !slices.Contains(given, at.String()) {
			dropped = append(dropped, at.String())
		}
	})
	if slices.Sort(dropped); len(dropped) > 0 {
		env.Report(warning.HelmValues.New("the Helm release has values that this command lacks, so they go back to their defaults: %s; "+
			"save them with \"helm get values -o yaml\", and pass that file to --values", strings.Join(dropped, ", ")))
	}
}

func eachLeaf(at pipeline.Path, node any, visit func(pipeline.Path, any)) {
	switch node := node.(type) {
	case map[string]any:
		for key, value := range node {
			eachLeaf(at.Child(key), value, visit)
		}
	case []any:
		for i, item := range node {
			eachLeaf(at.Child(i), item, visit)
		}
	default:
		visit(at, node)
	}
}

var yamlLine = regexp.MustCompile(`line (\d+)`)

// mergeValues returns what each file gives, then what all flags give, and their sum by Helm's precedence. No error quotes a value.
func mergeValues(r request, decrypted func(...string)) (sources []map[string]any, merged map[string]any, err error) {
	merged = map[string]any{}
	for _, f := range r.Values {
		values, err := loader.LoadValues(strings.NewReader(f.Text))
		if err != nil {
			if _, err := manifest.Decode(f.Name, []byte(f.Text)); err != nil {
				return nil, nil, err
			}
			return nil, nil, fmt.Errorf("%s: values must be a YAML map; check %s", f.Name, cmp.Or(yamlLine.FindString(err.Error()), "its first line"))
		}
		again, _ := loader.LoadValues(strings.NewReader(f.Text)) // merging shares maps, which the flags then edit
		sources, merged = append(sources, again), loader.MergeMaps(merged, values)
	}
	flags := map[string]any{}
	for _, flag := range []struct {
		name      string
		arguments []string
		parse     func(string, map[string]any) error
	}{
		{"--set-json", r.Chart.SetJSON, parseJSON}, {"--set", r.Chart.Set, strvals.ParseInto}, {"--set-string", r.Chart.SetString, strvals.ParseIntoString},
		{"--set-file", r.Chart.SetFile, fileParser(r.Chart.SOPS, decrypted)}, {"--set-literal", r.Chart.SetLiteral, strvals.ParseLiteralInto},
	} {
		for i, argument := range flag.arguments {
			if err := cmp.Or(flag.parse(argument, merged), flag.parse(argument, flags)); errors.As(err, new(fileError)) {
				return nil, nil, fmt.Errorf("%s: %w", flag.name, err)
			} else if err != nil {
				return nil, nil, fmt.Errorf("%s number %d cannot be read: write KEY=VALUE, and a comma within a value as \\,", flag.name, i+1)
			}
		}
	}
	return append(sources, flags), merged, nil
}

func parseJSON(argument string, into map[string]any) error {
	if !strings.HasPrefix(strings.TrimSpace(argument), "{") {
		return strvals.ParseJSON(argument, into)
	}
	var whole map[string]any
	err := json.Unmarshal([]byte(argument), &whole)
	maps.Copy(into, loader.MergeMaps(into, whole))
	return err
}

// fileError is about a file of --set-file. Unlike the parser's errors, it quotes no value.
type fileError struct{ error }

func fileParser(decrypts bool, decrypted func(...string)) func(string, map[string]any) error {
	return func(argument string, into map[string]any) error {
		return strvals.ParseIntoFile(argument, into, func(path []rune) (any, error) {
			data, secrets, err := sops.ReadFile(string(path), os.ReadFile, decrypts)
			if decrypted(secrets...); err != nil {
				return nil, fileError{err}
			}
			return string(data), nil
		})
	}
}
