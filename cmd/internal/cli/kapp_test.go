package cli

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func testRoot() *cobra.Command {
	return newRoot(newSession(asDavit, strings.NewReader(""), io.Discard, io.Discard))
}

// kappFlag is a flag as testdata/kapp.txt has it.
type kappFlag struct {
	// base is the name without the prefix that its set was given.
	name, base, short string
	value             *string
}

// kappCommands returns the flags of each command of testdata/kapp.txt.
func kappCommands(t *testing.T) map[string][]kappFlag {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", "kapp.txt"))
	if err != nil {
		t.Fatal(err)
	}
	sets, commands := map[string][]kappFlag{}, map[string][]kappFlag{}
	for line := range strings.Lines(strings.ReplaceAll(string(text), "\n  ", " ")) {
		title, words, ok := strings.Cut(line, ": ")
		if !ok || strings.HasPrefix(line, "#") {
			continue
		}
		var flags []kappFlag
		for word := range strings.FieldsSeq(words) {
			if set, prefix, _ := strings.Cut(word, ":"); word[0] == '@' {
				for _, flag := range sets[set] {
					flag.name = prefix + flag.name
					flags = append(flags, flag)
				}
				continue
			}
			short, long, _ := strings.Cut(word, "--")
			name, value, hasValue := strings.Cut(long, "=")
			flag := kappFlag{name: name, base: name, short: strings.Trim(short, "-/")}
			if hasValue {
				flag.value = &value
			}
			flags = append(flags, flag)
		}
		if title[0] == '@' {
			sets[title] = flags
		} else {
			commands[title] = append(flags, sets["@global"]...)
		}
	}
	return commands
}

func TestHasKappsCommandsAndFlags(t *testing.T) {
	for title, flags := range kappCommands(t) {
		t.Run(title, func(t *testing.T) {
			cmd := testRoot()
			for names := range strings.FieldsSeq(title) {
				want, _, _ := strings.Cut(names, "|")
				parent := cmd
				for alias := range strings.SplitSeq(names, "|") {
					if cmd, _, _ = parent.Find([]string{alias}); cmd.Name() != want {
						t.Fatalf("%q leads to %q, want %q", alias, cmd.Name(), want)
					}
				}
			}
			for _, want := range flags {
				switch got := cmd.Flag(want.name); {
				case got == nil:
					t.Errorf("--%s is missing", want.name)
				case got.Shorthand != want.short:
					t.Errorf("--%s is short %q, want %q", want.name, got.Shorthand, want.short)
				case want.value != nil && got.DefValue != *want.value:
					t.Errorf("--%s defaults to %q, want %q", want.name, got.DefValue, *want.value)
				}
			}
			if cmd.ValidateArgs([]string{"extra"}) == nil {
				t.Error("it accepts a positional argument")
			}
		})
	}
}

// A flag that parses and does nothing would pass the test above.
func TestKappsCommandsAndFlagsHaveBehaviourTests(t *testing.T) {
	var tests strings.Builder
	for _, pattern := range []string{"testdata/script/*.txtar", "../e2e/cli_*_test.go"} {
		files, _ := filepath.Glob(pattern)
		for _, file := range files {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			tests.Write(text)
		}
	}
	used := map[string]bool{}
	for _, word := range regexp.MustCompile(`[\w-]+`).FindAllString(tests.String(), -1) {
		used[word] = true
	}
	for title, flags := range kappCommands(t) {
		for names := range strings.FieldsSeq(title) {
			if name, _, _ := strings.Cut(names, "|"); !used[name] {
				t.Errorf("no test runs %q", name)
			}
		}
		for _, flag := range flags {
			// A set of flags is one piece of code under any prefix.
			if base := strings.TrimPrefix(flag.base, "delete-"); !used["--"+flag.name] && !used["--"+base] && !used["--diff-"+base] {
				t.Errorf("no test uses --%s of %s", flag.name, title)
			}
		}
	}
	for _, variable := range strings.Fields(`KAPP_KUBECONFIG KAPP_KUBECONFIG_CONTEXT KAPP_KUBECONFIG_YAML KAPP_NAMESPACE
		KAPP_FQ_CONFIGMAP_NAMES KAPP_KUBERNETES_SERVICE_HOST_PORT FORCE_COLOR`) {
		if !used[variable] {
			t.Errorf("no test sets $%s", variable)
		}
	}
}
