// Package project reads a project file, davit.yaml, for one of its environments.
//
// An app's keys are the flags of deploy. So all that this package does with an app is to set a command's flags
// as a script would have: see [App.Bind]. It reads no cluster, and no variable of the process's environment.
package project

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation"

	"davit.dev/davit/internal/redact"
)

// DefaultFile is the project file, unless the user names another.
const DefaultFile = "davit.yaml"

// The labels by which an app's record names its project and environment.
const (
	Label    = "davit.dev/project"
	EnvLabel = "davit.dev/environment"
)

// Request says what to read.
type Request struct {
	File, Env string
	// Vars override the file's variables.
	Vars map[string]string
	// Deploy has the flags of the deploy command, the global ones included. None is changed.
	Deploy *pflag.FlagSet
	// Later has those of apply and delete, whose keys are stored. None is changed.
	Later *pflag.FlagSet
	// Secrets is told what the apps read from outside the project.
	Secrets *redact.Redactor
}

// Project is one environment of a project file.
type Project struct {
	Name, Env string
	// Context and ClusterID are empty unless the file gives them.
	Context, ClusterID string
	// Apps are those of the environment, each after all that it needs.
	Apps []*App
	// Listed has their names, even once some were picked.
	Listed []string
	// Unpicked are those that [Project.Pick] has taken out of Apps.
	Unpicked []*App

	defaults []entry
	file     *document
	repos    map[string]string
	vars     *variables
	later    *pflag.FlagSet
	secrets  *redact.Redactor
}

// Open reads a project. Its error is for a file that cannot be read on. What else is wrong, and what
// [App.Bind] finds, is left for [Project.Err], so that the user gets all of it at once.
func Open(request Request) (*Project, error) {
	file, top, err := readTop(request.File)
	if err != nil {
		return nil, err
	}
	p := &Project{Env: request.Env, file: file, repos: map[string]string{}, later: request.Later, secrets: request.Secrets}
	env, found := p.findEnv(top["envs"])
	if !found {
		return nil, p.Err()
	}
	p.vars = newVariables(file, request, top["vars"].value, env["vars"].value)
	p.vars.mention(top)
	outside := p.vars.scope("")
	p.Name = p.readName(top["name"], outside)
	for _, repo := range file.entries(top["repos"].value, "repos") {
		p.repos[repo.key] = p.readRepo(repo, outside)
	}
	p.defaults = file.appKeys(top["defaults"].value, "defaults", request.Deploy)
	context := env["context"]
	if i := slices.IndexFunc(p.defaults, isContext); i >= 0 && context.value == nil {
		context = p.defaults[i]
	}
	p.defaults = slices.DeleteFunc(p.defaults, isContext)
	p.Context, _ = outside.text(context)
	p.ClusterID, _ = outside.text(env["cluster-id"])
	p.readApps(top, request.Deploy)
	p.Listed = Names(p.Apps)
	return p, nil
}

func isContext(e entry) bool { return e.key == "context" }

// Err returns all that has been found wrong so far, a line for each fault.
func (p *Project) Err() error { return p.file.problems.err() }

// labels returns those that the record of each of the project's apps has.
func (p *Project) labels() map[string]string {
	return map[string]string{Label: p.Name, EnvLabel: p.Env}
}

// Environments returns the names of a file's environments.
func Environments(path string) ([]string, error) {
	file, top, err := readTop(path)
	if err != nil {
		return nil, err
	}
	return keysOf(file.entries(top["envs"].value, "envs")), nil
}

// findEnv checks every environment, and returns the keys of the chosen one.
func (p *Project) findEnv(envs entry) (chosen map[string]entry, found bool) {
	all := p.file.entries(envs.value, "envs")
	for _, env := range all {
		fields := p.file.fields(env.value, "environment "+env.key, "context", "cluster-id", "vars")
		p.checkLabelValue(env.line, "an environment's name", env.key)
		if env.key == p.Env {
			chosen, found = fields, true
		}
	}
	switch {
	case len(all) == 0:
		p.file.failf(envs.line, "there is no environment: add one, as in 'envs: {%s: {}}'", p.Env)
	case !found:
		p.file.failf(envs.line, "there is no environment %q: choose from %s", p.Env, strings.Join(keysOf(all), ", "))
	}
	return chosen, found
}

func (p *Project) readName(name entry, in scope) string {
	if name.value == nil {
		p.file.failf(1, "the project needs a 'name', by which the records of its apps are found")
	}
	text, ok := in.text(name)
	if ok {
		p.checkLabelValue(name.line, "the project's name", text)
	}
	return text
}

func (p *Project) checkLabelValue(line int, what, text string) {
	if text == "" || len(validation.IsValidLabelValue(text)) > 0 {
		p.file.failf(line, "%s goes into a label, which %q cannot: use up to 63 letters, digits, '-', '_' and '.'", what,
			text)
	}
}

func (p *Project) readRepo(repo entry, in scope) string {
	address, ok := in.text(repo)
	switch {
	case !ok:
	case !isURL(address):
		p.file.failf(repo.line, "repository %s needs a URL, such as https://charts.example.com or oci://example.com/charts",
			repo.key)
	default:
		p.file.checkNoPassword(repo.line, address)
	}
	return address
}

// format is the newest format that this release reads.
const format = 1

// readTop returns the top-level keys of a project file.
func readTop(path string) (*document, map[string]entry, error) {
	file := &document{path: path, problems: &problems{}}
	roots, err := file.read()
	if errors.As(err, new(*fs.PathError)) {
		err = fmt.Errorf("read the project file: %w", err)
	}
	if err != nil {
		return nil, nil, err
	}
	if len(roots) > 1 {
		file.failf(roots[1].Line, "a project file is one YAML document, and here starts a second")
		return nil, nil, file.problems.err()
	}
	var root *yaml.Node
	if len(roots) == 1 && roots[0].Kind == yaml.MappingNode {
		root = roots[0]
	}
	if err := checkFormat(path, file.entries(root, "the file")); err != nil {
		return nil, nil, err
	}
	return file, file.fields(root, "the file", "format", "name", "repos", "vars", "envs", "defaults", "apps"), nil
}

func checkFormat(path string, top []entry) error {
	number, line := 0, 1
	if i := slices.Index(keysOf(top), "format"); i >= 0 && top[i].value.Decode(&number) == nil {
		line = top[i].line
	}
	switch {
	case number > format:
		return fmt.Errorf("%s:%d: the file has format %d, and this davit reads formats up to %d: upgrade davit", path, line,
			number, format)
	case number < 1:
		return fmt.Errorf("%s:%d: a project file starts with 'format: %d'", path, line, format)
	}
	return nil
}
