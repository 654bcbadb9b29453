// Package chain loads the plugins of one command, from pipeline files and flags.
package chain

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"

	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/builtin/readymade"
	"davit.dev/davit/pipeline"
	"davit.dev/davit/plugins"
	"davit.dev/davit/sdk/abi"
)

// Request names the plugins of one command, in the spelling of its flags. The zero value names none.
type Request struct {
	// Files are pipeline files, whose steps run ahead of Refs.
	Files, Refs []string
	// Steps were read from a project file. They run between those of Files and Refs.
	Steps []Step
	// Configs are NAME.KEY=VALUE, ConfigFiles NAME.KEY=PATH, and Grants NAME=GRANT.
	Configs, ConfigFiles, Grants []string
	// Timeout and Memory, unless empty, replace the limits of every step.
	Timeout, Memory string
	// Project is what a project file says, or nil. Its steps run first. A pull request can edit that file,
	// so the rest of the request may change its steps, and it may change none of the rest.
	Project *Request
	// ProjectDir is set in a Project, to the folder of its file.
	ProjectDir string
}

// Chain is the plugins of one command, in order.
type Chain struct {
	Pipeline pipeline.Pipeline
	Plugins  []Plugin

	host *plugins.Host
}

// Plugin is a step of a loaded chain.
type Plugin struct {
	*plugins.Plugin
	// StepKeys are those of the Key constants that the step has, or that stand for its flags.
	StepKeys []string
	// Foreign are the values of its config that a project has read from the machine.
	Foreign []string
	// ownName is the module's, which the step may have replaced.
	ownName string
	// config is all that steers it, as JSON.
	config string
}

// HashConfig returns a salted hash of the step's config. like is an earlier one whose salt to use, or "".
func (p Plugin) HashConfig(like string) string {
	salt, _, _ := strings.Cut(cmp.Or(like, rand.Text()), ":")
	return fmt.Sprintf("%s:%x", salt, sha256.Sum256([]byte(salt+p.config)))
}

// HadConfig reports whether a hash is of a step with any config or matchers.
func HadConfig(hash string) bool {
	return hash != "" && Plugin{config: compact([]any{nil, nil})}.HashConfig(hash) != hash
}

// Close ends the plugins' processes. A nil Chain has none.
func (c *Chain) Close() {
	if c != nil && c.host != nil {
		c.host.Close()
	}
}

// CheckAsCreates runs the checks with no plan, as if each object were to be created. They object through env.
func (c *Chain) CheckAsCreates(ctx context.Context, env *pipeline.Env, objects []*pipeline.Object) error {
	plan := &pipeline.Plan{}
	for _, obj := range objects {
		plan.Changes = append(plan.Changes, &pipeline.Change{ID: obj.ID(), Op: pipeline.Create, Manifest: obj, Desired: obj})
	}
	for _, check := range c.Pipeline.Check {
		if err := check.Check(ctx, env, plan); err != nil {
			return err
		}
	}
	return nil
}

// NewHost returns a host that can run KRM functions too.
func NewHost(log hclog.Logger) *plugins.Host {
	return &plugins.Host{Log: log, DecodeYAML: manifest.Decode, Builtin: readymade.All()}
}

// step is a plugin on its way into a chain.
type step struct {
	Step
	module *plugins.Module
	// opened is the pin and the signature that module was held to.
	opened trust
	// overrides are the steps of later files whose config goes over this one's.
	overrides []Step
}

type trust struct {
	digest string
	verify *Verify
}

// open fetches the step's module, unless it has been held to the step's pin and signature already.
func (s *step) open(ctx context.Context, host *plugins.Host) error {
	wanted := trust{s.Digest, s.Verify}
	if s.module != nil && s.opened == wanted {
		return nil
	}
	ref, err := s.verified(ctx, host, s.Digest == "")
	if err != nil {
		return err
	}
	s.opened = wanted
	s.module, err = host.Open(ctx, ref, s.Digest)
	return err
}

// The keys of a step that an app remembers having had.
const (
	KeyRef      = "ref"
	KeyName     = "name"
	KeyDigest   = "digest"
	KeyVerify   = "verify"
	KeyConfig   = "config"
	KeyMatchers = "resourceMatchers"
)

func (s *step) keys() []string {
	isBuiltin := strings.HasPrefix(s.Ref, "builtin:")
	has := map[string]bool{
		KeyRef:      true,
		KeyName:     s.Options.Name != s.module.Description.Name,
		KeyDigest:   !isBuiltin && s.Digest != "" || strings.Contains(s.Ref, "@sha256:"),
		KeyVerify:   s.Verify != nil,
		KeyConfig:   len(s.Options.Config) > 0,
		KeyMatchers: s.Options.Match != nil,
	}
	maps.DeleteFunc(has, func(_ string, has bool) bool { return !has })
	return slices.Sorted(maps.Keys(has))
}

// locate adds where in a pipeline file the step is written.
func locate(s Step, err error) error {
	if err == nil || s.Source.File == "" {
		return err
	}
	return fmt.Errorf("%s: %w", s.Source, err)
}

// Load fetches the plugins and checks their config and grants. No hook runs yet. objects is as in [plugins.Host].
func (r Request) Load(ctx context.Context, log hclog.Logger, objects int) (*Chain, error) {
	chain := &Chain{host: NewHost(log)}
	chain.host.Objects = objects
	if err := r.load(ctx, chain); err != nil {
		chain.Close()
		return nil, err
	}
	return chain, nil
}

func (r Request) load(ctx context.Context, chain *Chain) error {
	if len(r.Files) == 0 {
		r.Files = filepath.SplitList(os.Getenv("DAVIT_PIPELINE"))
	}
	given, overrides, err := r.open(ctx, chain.host, nil)
	if err != nil {
		return err
	}
	project := *cmp.Or(r.Project, &Request{})
	project.Timeout, project.Memory = cmp.Or(r.Timeout, project.Timeout), cmp.Or(r.Memory, project.Memory)
	own, ownOverrides, err := project.open(ctx, chain.host, given)
	if err != nil {
		return err
	}
	steps := slices.Concat(own, given)
	if err := cmp.Or(applyOverrides(ownOverrides, own, given), applyOverrides(overrides, steps, nil)); err != nil {
		return err
	}
	var errs []error
	steps = slices.DeleteFunc(steps, func(s *step) bool { return s.Disabled() })
	for _, s := range steps {
		if err := s.open(ctx, chain.host); err != nil { // an override may have changed what it trusts
			return locate(s.Step, err)
		}
		errs = append(errs, locate(s.Step, s.readConfig(slices.Concat(project.ConfigFiles, project.Configs, r.ConfigFiles, r.Configs))))
	}
	if err := errors.Join(append(errs, project.override(own, given), r.override(steps, nil))...); err != nil {
		return err
	}
	for _, s := range steps {
		if len(s.Options.Config) == 0 {
			s.Options.Config = nil
		}
		plugin, err := s.module.Configure(s.Options)
		if err != nil {
			errs = append(errs, locate(s.Step, err))
			continue
		}
		chain.Pipeline = chain.Pipeline.Then(plugin.Pipeline)
		chain.Plugins = append(chain.Plugins, Plugin{
			Plugin: plugin, StepKeys: s.keys(), Foreign: s.Options.Secrets, ownName: s.module.Description.Name,
			config: compact([]any{s.Options.Config, s.Options.Match}),
		})
	}
	return errors.Join(errs...)
}

// open fetches and names the request's own steps, and returns apart those that override one. The steps of
// above keep their names, and take the place of any that is given one of those.
func (r Request) open(ctx context.Context, host *plugins.Host, above []*step) (steps, overrides []*step, err error) {
	if steps, err = r.steps(); err != nil {
		return nil, nil, err
	}
	steps, overrides = separateOverrides(steps)
	steps = slices.DeleteFunc(steps, func(s *step) bool { return named(above, s.Options.Name) != nil })
	var errs []error
	for _, s := range steps {
		errs = append(errs, locate(s.Step, s.open(ctx, host)))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, nil, err
	}
	return steps, overrides, assignNames(slices.Concat(above, steps))
}

// steps lists what to open. A limit on the command line beats a step's own.
func (r Request) steps() (steps []*step, err error) {
	var limits plugins.Options
	if r.Timeout != "" {
		if limits.Timeout, err = parseTimeout(r.Timeout); err != nil {
			return nil, fmt.Errorf("--plugin-timeout: %w", err)
		}
	}
	if r.Memory != "" {
		if limits.Memory, err = parseMemory(r.Memory); err != nil {
			return nil, fmt.Errorf("--plugin-memory: %w", err)
		}
	}
	var written []Step
	for _, path := range r.Files {
		file, err := ReadFile(path)
		if err != nil {
			return nil, err
		}
		written = append(written, file.Steps...)
	}
	for _, s := range append(written, r.Steps...) {
		s.ProjectDir = r.ProjectDir
		s.Options.Timeout = cmp.Or(limits.Timeout, s.Options.Timeout)
		s.Options.Memory = cmp.Or(limits.Memory, s.Options.Memory)
		s.Options.Grants = slices.Clip(s.Options.Grants) // flags add to them, and the caller may use its steps again
		steps = append(steps, &step{Step: s})
	}
	for _, ref := range r.Refs {
		if ref == "" {
			return nil, errors.New("--plugin is empty; give the path of a .star or .wasm file, oci://HOST/NAME:TAG or builtin:NAME")
		}
		steps = append(steps, &step{Step: Step{Ref: ref, Options: limits}})
	}
	return steps, nil
}

// assignNames calls a second use of a module NAME-2. Two different modules may not share a
// name that they chose themselves, or one could take the grants meant for the other.
func assignNames(steps []*step) error {
	taken := map[string]*step{}
	for _, s := range steps {
		if name := s.Options.Name; name != "" && taken[name] != nil {
			return locate(s.Step, fmt.Errorf("two steps are named %q", name))
		} else if name != "" {
			taken[name] = s
		}
	}
	for _, s := range steps {
		if s.Options.Name != "" {
			continue
		}
		name := s.module.Description.Name
		for n := 2; taken[name] != nil; n++ {
			if taken[name].module.Digest != s.module.Digest {
				return fmt.Errorf(`plugins %s and %s are both named %q; give each a "name" in a --pipeline file`, taken[name].Ref, s.Ref, name)
			}
			name = fmt.Sprintf("%s-%d", s.module.Description.Name, n)
		}
		s.Options.Name, taken[name] = name, s
	}
	return nil
}

// override applies --plugin-config-file, --plugin-config and --plugin-grant.
func (r Request) override(steps, above []*step) error {
	var errs []error
	for i, setting := range slices.Concat(r.ConfigFiles, r.Configs) {
		flag := "--plugin-config"
		if i < len(r.ConfigFiles) {
			flag += "-file"
		}
		// The value stays out of messages, since it may be a credential.
		address, value, hasValue := strings.Cut(setting, "=")
		name, key, _ := strings.Cut(address, ".")
		s, err := find(steps, above, name)
		if !hasValue || key == "" {
			err = errors.New("write it as NAME.KEY=VALUE")
		} else if err == nil && i < len(r.ConfigFiles) {
			err = s.setFromFile(key, value, r.ProjectDir)
		} else if err == nil {
			s.Options.Config, err = setConfig(s.Options.Config, s.module.Description.Config, key, value)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s %s: %w", flag, address, err))
		}
	}
	for _, setting := range r.Grants {
		name, grants, _ := strings.Cut(setting, "=")
		s, err := find(steps, above, name)
		if grants == "" {
			err = errors.New("write it as NAME=GRANT")
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("--plugin-grant %s: %w", setting, err))
			continue
		}
		for grant := range strings.SplitSeq(grants, ",") {
			s.Options.Grants = append(s.Options.Grants, abi.Grant(grant))
		}
	}
	return errors.Join(errs...)
}

// named returns nil if there is no such step.
func named(steps []*step, name string) *step {
	if i := slices.IndexFunc(steps, func(s *step) bool { return s.Options.Name == name }); i >= 0 {
		return steps[i]
	}
	return nil
}

// find returns a step that is to be changed. Those of above may not be.
func find(steps, above []*step, name string) (*step, error) {
	if s := named(steps, name); s != nil {
		return s, nil
	}
	if named(above, name) != nil {
		return nil, fmt.Errorf("plugin %s is from the command line or $DAVIT_PIPELINE, so a project file cannot change it", name)
	}
	var names []string
	for _, s := range steps {
		names = append(names, s.Options.Name)
	}
	if len(steps) == 0 {
		return nil, errors.New("no plugin is loaded; add --plugin or --pipeline")
	}
	return nil, fmt.Errorf("no plugin is named %q; there are: %s", name, strings.Join(names, ", "))
}
