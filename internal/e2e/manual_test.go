package e2e_test

import (
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/internal/dev/localcluster"
	"davit.dev/davit/internal/dev/tools"
	"davit.dev/davit/internal/e2e"
	"davit.dev/davit/internal/e2e/manual"
)

var manualUpdate = flag.Bool("update-manual", false, "write the output of the manual's examples into its pages")

// manualPages runs a subtest for the README and for each page under docs.
func manualPages(t *testing.T, test func(t *testing.T, path string, page *manual.Page)) {
	paths, _ := filepath.Glob(e2e.Path(t, "docs/*.md"))
	readme, _ := filepath.Glob(e2e.Path(t, "README.md"))
	if len(paths) == 0 {
		t.Fatal("the manual has no pages")
	}
	for _, path := range append(readme, paths...) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			test(t, path, manualRead(t, path))
		})
	}
}

func manualRead(t *testing.T, path string) *manual.Page {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	page, err := manual.Parse(string(text))
	if err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return page
}

// TestManual runs each page's examples in order, in a folder and a namespace of their own.
func TestManual(t *testing.T) {
	t.Parallel()
	manualPages(t, func(t *testing.T, path string, page *manual.Page) {
		if len(page.Steps) == 0 {
			return
		}
		shell := manualNewShell(t, page)
		for i, step := range page.Steps {
			if step.File != "" {
				shell.write(step.File, step.Text)
				continue
			}
			output := shell.run(step.Text)
			showsStatus := i+1 < len(page.Steps) && page.Steps[i+1].Text == "echo $?"
			switch lines := manual.Lines(output); {
			case shell.status != 0 && (step.Hidden || !showsStatus && !strings.Contains(output, "Error:")):
				t.Fatalf("%s:%d: exit status %d\n$ %s\n%s", path, step.Number, shell.status, step.Text, output)
			case step.Hidden || manual.Shows(step.Output, lines):
			case *manualUpdate:
				step.Output = manual.Abridge(lines)
			default:
				t.Errorf("%s:%d: the page shows other output; -update-manual rewrites it\n$ %s\n%s", path, step.Number, step.Text, output)
			}
		}
		if *manualUpdate {
			if err := os.WriteFile(path, []byte(page.String()), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	})
}

// manualShell runs commands one by one, as if in one terminal.
type manualShell struct {
	t           *testing.T
	env         *e2e.Env
	environment []string
	// state is a script that restores the last command's folder and exports.
	state  string
	status int
	// asShown turns what is this run's own into what a reader would see.
	asShown *strings.Replacer
}

func manualNewShell(t *testing.T, page *manual.Page) *manualShell {
	env := e2e.New(t)
	// As long as "default", so that tables and wrapped lines come out the same.
	namespace := "d" + strings.ToLower(rand.Text()[:6])
	env.Apply("{apiVersion: v1, kind: Namespace, metadata: {name: " + namespace + "}}")
	t.Cleanup(func() {
		namespaces := env.Client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "namespaces"})
		_ = namespaces.Delete(context.Background(), namespace, metav1.DeleteOptions{}) // a leftover harms no other test
	})
	env.Eventually("the default service account exists", func() bool { return env.Exists(namespace + "/serviceaccount/default") })

	own := t.TempDir()
	config := env.Proxy.Config(env.Config.BearerToken)
	if err := localcluster.WriteKubeconfig(filepath.Join(own, "kubeconfig"), config, namespace); err != nil {
		t.Fatal(err)
	}
	path := []string{filepath.Dir(e2e.Binary(t))}
	for name, tool := range map[string]tools.Tool{"kubectl ": tools.Kubectl, "helm ": tools.Helm} {
		if slices.ContainsFunc(page.Steps, func(step *manual.Step) bool { return step.File == "" && strings.Contains(step.Text, name) }) {
			path = append(path, filepath.Dir(e2e.Need(t, tool)))
		}
	}
	environment := []string{
		"KUBECONFIG=" + filepath.Join(own, "kubeconfig"), "DAVIT_SOURCE=" + e2e.Path(t, ""),
		"PATH=" + strings.Join(append(path, os.Getenv("PATH")), string(filepath.ListSeparator)),
	}
	// Examples that build a plugin would otherwise start from empty caches.
	for _, name := range []string{"GOCACHE", "GOMODCACHE", "GOPROXY", "GOFLAGS"} {
		value, err := exec.Command("go", "env", name).Output()
		if err != nil {
			t.Fatal(err)
		}
		environment = append(environment, name+"="+strings.TrimSpace(string(value)))
	}
	return &manualShell{
		t: t, env: env, environment: environment, state: filepath.Join(own, "state"),
		asShown: strings.NewReplacer(namespace, "default", config.Host, "https://127.0.0.1:6443", env.Dir, "."),
	}
}

// write puts a file where the next command runs.
func (s *manualShell) write(name, text string) {
	source := filepath.Join(filepath.Dir(s.state), "file")
	if err := os.WriteFile(source, []byte(text), 0o644); err != nil {
		s.t.Fatal(err)
	}
	if output := s.run(fmt.Sprintf("mkdir -p %q && cp %q %q", filepath.Dir(name), source, name)); s.status != 0 {
		s.t.Fatal(output)
	}
}

func (s *manualShell) run(command string) string {
	script := fmt.Sprintf(`exec 2>&1
[ -f %[1]q ] && . %[1]q
(exit %[2]d)
%[3]s
status=$?
{ export -p; echo 'cd "$PWD"'; } >%[1]q
exit $status
`, s.state, s.status, command)
	if err := os.WriteFile(s.state+".sh", []byte(script), 0o644); err != nil {
		s.t.Fatal(err)
	}
	result := s.env.Program("sh", s.state+".sh").Env(s.environment...).Run()
	s.status = result.Code
	return s.asShown.Replace(result.Output())
}

var manualCommand = regexp.MustCompile(`(?:^\s*|[|;&(]\s*|run: |then |if (?:! )?)davit ([^|;&#<>)]+)`)

// TestPagesNameRealCommandsAndFlags covers the commands that are shown, but not run.
func TestPagesNameRealCommandsAndFlags(t *testing.T) {
	t.Parallel()
	rootHelp := e2e.Offline(t).Run("--help").OK().Stdout
	manualPages(t, func(t *testing.T, path string, page *manual.Page) {
		for _, line := range page.Quoted {
			for _, match := range manualCommand.FindAllStringSubmatch(strings.ReplaceAll(line.Text, "\\\n", " "), -1) {
				words := strings.Fields(match[1])
				if len(words) == 0 {
					continue
				}
				result := e2e.Offline(t).Run(append(words, "--help")...)
				if result.Stdout == rootHelp && words[0][0] != '-' && words[0] != "help" || strings.Contains(result.Stderr, "unknown") {
					t.Errorf("%s:%d: no such command or flag: davit %s\n%s", path, line.Number, match[1], result.Stderr)
				}
			}
		}
	})
}

var (
	manualLink        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	manualCode        = regexp.MustCompile("`[^`]*`")
	manualPunctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestPagesLinkToWhatExists(t *testing.T) {
	t.Parallel()
	manualPages(t, func(t *testing.T, path string, page *manual.Page) {
		for _, line := range page.Prose {
			for _, link := range manualLink.FindAllStringSubmatch(manualCode.ReplaceAllString(line.Text, ""), -1) {
				target := path
				if link[1] != "" {
					target = filepath.Join(filepath.Dir(path), link[1])
				}
				if _, err := os.Stat(target); err != nil {
					t.Errorf("%s:%d: %v", path, line.Number, err)
				} else if link[2] != "" && !slices.ContainsFunc(manualRead(t, target).Prose, func(heading manual.Line) bool { return manualAnchor(heading.Text) == link[2] }) {
					t.Errorf("%s:%d: %s has no heading #%s", path, line.Number, filepath.Base(target), link[2])
				}
			}
		}
	})
}

// manualAnchor returns the name under which GitHub links to a heading, or "" for another line.
func manualAnchor(line string) string {
	if !strings.HasPrefix(line, "#") {
		return ""
	}
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(manualPunctuation.ReplaceAllString(line, ""))), " ", "-")
}
