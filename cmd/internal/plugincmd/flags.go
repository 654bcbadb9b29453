// Package plugincmd is the command line's side of plugins: the flags that name a chain of
// them, and the "plugin" commands that write and ship one.
package plugincmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/pflag"

	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/cmd/internal/plugincmd/internal/chainfile"
	"davit.dev/davit/pipeline"
	"davit.dev/davit/plugins"
	"davit.dev/davit/sdk/abi"
)

// Flags are the flags that name plugins. The zero value names none.
type Flags struct {
	refs, configs, grants, files []string
	timeout, memory              string
}

// Register adds the flags to a set.
func (f *Flags) Register(set *pflag.FlagSet) {
	set.StringArrayVar(&f.refs, "plugin", nil, "Run the plugin at `REF`: a path or oci://…, after krm: for a KRM function (repeats, in order)")
	set.StringArrayVar(&f.configs, "plugin-config", nil, "Configure a plugin, as `NAME.KEY=VALUE` (repeats)")
	set.StringArrayVar(&f.grants, "plugin-grant", nil, "Grant a plugin secrets, lookup, clock or random, as `NAME=GRANT` (repeats)")
	set.StringVar(&f.timeout, "plugin-timeout", "", fmt.Sprintf("Limit each plugin call to this `duration` (default %s)", plugins.DefaultTimeout))
	set.StringVar(&f.memory, "plugin-memory", "", fmt.Sprintf("Limit each plugin's memory to this `size` (default %dMi)", plugins.DefaultMemory>>20))
	set.StringArrayVar(&f.files, "pipeline", nil, "Run the plugins that `FILE` lists, ahead of those of --plugin")
}

// Chain is the plugins of one command, in order.
type Chain struct {
	Pipeline pipeline.Pipeline
	Plugins  []plugins.Info

	host *plugins.Host
}

// Close ends the plugins' processes. A nil Chain has none.
func (c *Chain) Close() {
	if c != nil && c.host != nil {
		c.host.Close()
	}
}

func newHost(log hclog.Logger) *plugins.Host {
	return &plugins.Host{Log: log, DecodeYAML: manifest.Decode}
}

// step is a plugin on its way into a chain.
type step struct {
	chainfile.Step
	module *plugins.Module
}

// locate adds where in a pipeline file the step is written.
func locate(s chainfile.Step, err error) error {
	if err == nil || s.Source.File == "" {
		return err
	}
	return fmt.Errorf("%s: %w", s.Source, err)
}

// Load fetches the plugins and checks their config and grants. No hook runs yet.
func (f *Flags) Load(ctx context.Context, log hclog.Logger) (*Chain, error) {
	chain := &Chain{host: newHost(log)}
	if err := f.load(ctx, chain); err != nil {
		chain.Close()
		return nil, err
	}
	return chain, nil
}

func (f *Flags) load(ctx context.Context, chain *Chain) error {
	steps, err := f.steps()
	if err != nil {
		return err
	}
	var errs []error
	for _, s := range steps {
		s.module, err = chain.host.Open(ctx, s.Ref, s.Digest)
		errs = append(errs, locate(s.Step, err))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	if err := errors.Join(assignNames(steps), f.override(steps)); err != nil {
		return err
	}
	for _, s := range steps {
		plugin, err := s.module.Configure(s.Options)
		if err != nil {
			errs = append(errs, locate(s.Step, err))
			continue
		}
		chain.Pipeline, chain.Plugins = chain.Pipeline.Then(plugin.Pipeline), append(chain.Plugins, plugin.Info)
	}
	return errors.Join(errs...)
}

// steps lists what to open. A limit on the command line beats a step's own.
func (f *Flags) steps() (steps []*step, err error) {
	var limits plugins.Options
	if f.timeout != "" {
		if limits.Timeout, err = chainfile.ParseTimeout(f.timeout); err != nil {
			return nil, fmt.Errorf("--plugin-timeout: %w", err)
		}
	}
	if f.memory != "" {
		if limits.Memory, err = chainfile.ParseMemory(f.memory); err != nil {
			return nil, fmt.Errorf("--plugin-memory: %w", err)
		}
	}
	for _, path := range f.files {
		file, err := chainfile.Read(path)
		if err != nil {
			return nil, err
		}
		for _, s := range file.Steps {
			s.Options.Timeout, s.Options.Memory = cmp.Or(limits.Timeout, s.Options.Timeout), cmp.Or(limits.Memory, s.Options.Memory)
			steps = append(steps, &step{Step: s})
		}
	}
	for _, ref := range f.refs {
		if ref == "" {
			return nil, errors.New("--plugin is empty; give the path of a .wasm file, or oci://HOST/NAME:TAG")
		}
		steps = append(steps, &step{Step: chainfile.Step{Ref: ref, Options: limits}})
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

// override applies --plugin-config and --plugin-grant.
func (f *Flags) override(steps []*step) error {
	var errs []error
	for _, setting := range f.configs {
		// The value stays out of messages, since it may be a credential.
		address, value, hasValue := strings.Cut(setting, "=")
		name, key, _ := strings.Cut(address, ".")
		s, err := find(steps, name)
		if !hasValue || key == "" {
			err = errors.New("write it as NAME.KEY=VALUE")
		} else if err == nil {
			s.Options.Config, err = setConfig(s.Options.Config, s.module.Description.Config, key, value)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("--plugin-config %s: %w", address, err))
		}
	}
	for _, setting := range f.grants {
		name, grants, _ := strings.Cut(setting, "=")
		s, err := find(steps, name)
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

func find(steps []*step, name string) (*step, error) {
	var names []string
	for _, s := range steps {
		names = append(names, s.Options.Name)
	}
	if i := slices.Index(names, name); i >= 0 {
		return steps[i], nil
	}
	if len(steps) == 0 {
		return nil, errors.New("no plugin is loaded; add --plugin or --pipeline")
	}
	return nil, fmt.Errorf("no plugin is named %q; there are: %s", name, strings.Join(names, ", "))
}
