package project

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"davit.dev/davit/internal/spelling"
)

// The keys that take a path, and those that take KEY=PATH.
var (
	pathKeys     = []string{"file", "kustomize", "values", "pipeline", "plugin", "ca-file"}
	pairPathKeys = []string{"set-file", "plugin-config-file"}
)

// helmEscapes keep Helm's parser from reading other files into a path than the one that was checked.
var helmEscapes = strings.NewReplacer(`\`, `\\`, ",", `\,`, "{", `\{`, "=", `\=`)

func (p *Project) dir() string { return filepath.Dir(p.file.path) }

// argument returns an expanded node as its flag takes it. It is not ok if that is wrong, or an
// optional path that is missing.
func (a *App) argument(key string, node *yaml.Node) (string, bool) {
	text, ok := a.scope.in.scalar(key, node)
	switch {
	case !ok:
		return "", false
	case key == "plugin" && strings.HasPrefix(text, "builtin:"):
		return text, true
	case key == "plugin" && strings.HasPrefix(text, "krm:"):
		path, ok := a.path(key, strings.TrimPrefix(text, "krm:"), node.Line)
		return "krm:" + path, ok
	case slices.Contains(pathKeys, key):
		return a.path(key, text, node.Line)
	case slices.Contains(pairPathKeys, key):
		name, path, isPair := strings.Cut(text, "=")
		if !isPair {
			a.scope.in.failf(node.Line, "%s takes KEY=PATH", key)
			return "", false
		}
		path, ok := a.path(key, path, node.Line)
		if key == "set-file" {
			path = helmEscapes.Replace(path)
		}
		return name + "=" + path, ok
	}
	return text, true
}

// path returns where a key's path leads from the working folder. A URL stays as it is.
func (a *App) path(key, text string, line int) (path string, ok bool) {
	file := a.scope.in
	if isURL(text) {
		file.checkNoPassword(line, text)
		a.hideOutside(key, text, line) // a path may look like one
		return text, true
	}
	text, optional := strings.CutSuffix(text, "?")
	if text == "" || text == "-" {
		file.failf(line, "%q is no path: name a file or a folder", text)
		return "", false
	}
	path = a.project.join(text)
	switch _, err := os.Stat(path); {
	case err == nil:
		a.hideOutside(key, path, line)
		return path, true
	case !errors.Is(err, fs.ErrNotExist):
		file.failf(line, "%v", err)
	case !optional:
		file.failf(line, "%s does not exist: mend the path, or end it in '?' if it may be missing", path)
	case !slices.Contains(a.Missing, path):
		a.Missing = append(a.Missing, path)
	}
	return "", false
}

func (p *Project) join(path string) string {
	if path = filepath.FromSlash(path); filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(p.dir(), path)
}

func isURL(text string) bool { return strings.Contains(text, "://") }

// userInfo finds a user, and so a token, or a password in a URL. It goes by the text, since a
// password may keep that from parsing.
var userInfo = regexp.MustCompile(`://([^/@]*|[^/:@]*:\D[^@]*)@`)

func (d *document) checkNoPassword(line int, address string) {
	if userInfo.MatchString(address) {
		d.failf(line, "a project file holds no user or password, and this URL has one: %s", CredentialsAdvice)
	}
}

// HasChart reports whether the app's keys name a chart, other than an optional one that is missing.
func (a *App) HasChart() bool {
	keys := a.named("chart")
	if len(keys) == 0 {
		return false
	}
	text, _ := a.scope.quiet().text(keys[len(keys)-1].entry)
	path, optional := strings.CutSuffix(text, "?")
	return !optional || exists(a.project.join(path))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// bindChart sets --chart and --repo, which depend on each other.
func (a *App) bindChart(flags *pflag.FlagSet) {
	charts := a.named("chart")
	if flags.Lookup("chart") == nil || len(charts) == 0 {
		return
	}
	chart := charts[len(charts)-1]
	ref, ok := a.scope.text(chart.entry)
	if !ok || flags.Changed("chart") {
		return
	}
	file := a.scope.in
	repo, isOwnRepo := a.repo()
	alias, name, hasSlash := strings.Cut(ref, "/")
	isPath := strings.HasPrefix(ref, ".") || filepath.IsAbs(ref) || strings.HasSuffix(ref, "?")
	switch {
	case isURL(ref):
		file.checkNoPassword(chart.line, ref)
		repo = ""
	case hasSlash && a.project.repos[alias] != "":
		repo = a.project.repos[alias]
		ref = name
	case !isPath && repo != "" && (isOwnRepo || !exists(a.project.join(ref))):
	case !isPath && hasSlash && !exists(a.project.join(alias)) && !exists(ref): // a repository that Helm knows
		if near := spelling.Nearest(alias, slices.Sorted(maps.Keys(a.project.repos))); near != "" {
			file.failf(chart.line, "there is no repository %q under 'repos': did you mean %q?", alias, near)
		}
	default:
		repo = ""
		if ref, ok = a.path("chart", ref, chart.line); !ok {
			return
		}
		// A version in the defaults is for the charts that are fetched.
		a.keys = slices.DeleteFunc(a.keys, func(k key) bool { return k.isDefault && k.key == "chart-version" })
	}
	if strings.HasPrefix(repo, "oci://") && !flags.Changed("repo") {
		ref = strings.TrimSuffix(repo, "/") + "/" + ref
		repo = ""
	}
	a.set(flags.Lookup("chart"), ref, chart.line)
	if repo != "" && !flags.Changed("repo") {
		a.set(flags.Lookup("repo"), repo, chart.line)
	}
}

// repo returns the URL of the key "repo", which may also name one of the file's repos.
func (a *App) repo() (address string, isOwn bool) {
	keys := a.named("repo")
	if len(keys) == 0 {
		return "", false
	}
	last := keys[len(keys)-1]
	text, ok := a.scope.text(last.entry)
	if address = a.project.repos[text]; ok && address == "" {
		address = a.project.readRepo(entry{text, last.line, stringNode(text, last.line)}, a.scope)
	}
	return address, !last.isDefault
}
