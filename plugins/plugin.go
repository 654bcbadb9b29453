package plugins

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"

	"davit.dev/davit/pipeline"
	"davit.dev/davit/sdk/abi"
)

// The limits of one call, unless [Options] sets others.
const (
	DefaultTimeout = 30 * time.Second
	DefaultMemory  = 256 << 20
)

const (
	minMemory = 1 << 20
	maxMemory = 4 << 30 // all that a WASM module can address
)

// Options are one use of a module.
type Options struct {
	// Name replaces the module's own, to tell two uses apart.
	Name string
	// Config is a JSON tree. For a KRM function it is the functionConfig if it has a kind,
	// and otherwise the data of a ConfigMap that is.
	Config map[string]any
	// Secrets are texts of Config to treat as writeOnly, whatever the schema says.
	Secrets []string
	// Match, unless nil, narrows what the module's hooks ask for.
	Match  pipeline.Matchers
	Grants []abi.Grant
	// Timeout bounds a single call, not compilation. Zero selects DefaultTimeout.
	Timeout time.Duration
	// Memory is in bytes. Zero selects DefaultMemory.
	Memory int64
}

// Info identifies a plugin in a deploy.
type Info struct {
	Name    string   `json:"name"`
	Version string   `json:"version,omitempty"`
	Ref     string   `json:"ref"`
	Digest  string   `json:"digest"`
	Hooks   []string `json:"hooks"`
}

// Plugin is a configured module.
type Plugin struct {
	Info
	// Pipeline has a stage for each hook. They work until the host is closed.
	Pipeline pipeline.Pipeline
	// Grants are those that it runs with, and Secrets the values of its config that are to be hidden.
	Grants  []abi.Grant
	Secrets []string
}

// Hooks lists the hooks that the module offers, in the order in which a deploy calls them.
func (m *Module) Hooks() []string {
	return slices.DeleteFunc(slices.Clone(allHooks), func(hook string) bool {
		_, offered := m.Description.Hooks[hook]
		return !offered
	})
}

// Configure checks the options against the module's description, and returns its stages.
// It runs nothing, and may be called more than once.
func (m *Module) Configure(options Options) (*Plugin, error) {
	options.Name = cmp.Or(options.Name, m.Description.Name)
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	options.Memory = cmp.Or(options.Memory, DefaultMemory)
	if m.isBuiltin() {
		options.Grants = m.Description.Grants
	}
	secrets := append(writeOnlyValues(m.Description.Config, options.Config), options.Secrets...)
	config, configErr := m.encodeConfig(options.Config)
	if configErr != nil && len(secrets) > 0 {
		scrubber := &pipeline.Scrubber{MidWord: true}
		for _, value := range secrets {
			scrubber.Add(value)
		}
		configErr = errors.New(scrubber.Scrub(configErr.Error()))
	}
	var errs []error
	for _, err := range []error{checkName(options.Name), checkLimits(options), m.checkGranted(options), configErr} {
		if err != nil {
			errs = append(errs, &Error{Plugin: options.Name, Err: err})
		}
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	s := &stage{
		Origin: pipeline.Origin{Kind: pipeline.FromPlugin, Name: "plugin " + options.Name},
		module: m, options: options, config: config, secrets: secrets, log: m.host.log.Named(options.Name),
	}
	info := Info{Name: options.Name, Version: m.Description.Version, Ref: m.Ref, Digest: m.Digest, Hooks: m.Hooks()}
	return &Plugin{info, s.pipeline(), options.Grants, secrets}, nil
}

func checkLimits(options Options) error {
	if options.Timeout < 0 {
		return errors.New("the timeout must be positive")
	}
	if options.Memory < minMemory || options.Memory > maxMemory {
		return errors.New("the memory limit must be between 1Mi and 4Gi")
	}
	return nil
}

func (m *Module) checkGranted(options Options) error {
	if err := checkGrants(options.Grants); err != nil {
		return err
	}
	var flags string
	for _, grant := range m.Description.Grants {
		if !slices.Contains(options.Grants, grant) {
			flags += fmt.Sprintf(" --plugin-grant %s=%s", options.Name, grant)
		}
	}
	if flags != "" {
		return errors.New("it needs a grant that it was not given; if you trust it, add" + flags)
	}
	return nil
}

// stage is a configured module. It implements every stage interface, and is listed in a
// pipeline only under the hooks that the module offers.
type stage struct {
	pipeline.Origin
	module  *Module
	options Options
	config  json.RawMessage
	secrets []string
	log     hclog.Logger
}

func (s *stage) pipeline() (p pipeline.Pipeline) {
	for _, hook := range s.module.Hooks() {
		switch hook {
		case abi.Parse:
			p.Parse = append(p.Parse, s)
		case abi.Diff:
			p.Equate = append(p.Equate, s)
		case abi.Gate:
			p.Gate = append(p.Gate, s)
		case abi.Transform:
			p.Transform = append(p.Transform, s)
		case abi.Refs:
			p.Refs = append(p.Refs, s)
		case abi.Rebase:
			p.Rebase = append(p.Rebase, s)
		case abi.Check:
			p.Check = append(p.Check, s)
		case abi.Order:
			p.Order = append(p.Order, s)
		case abi.Ready:
			p.Ready = append(p.Ready, s)
		}
	}
	return p
}

func (s *stage) granted(grant abi.Grant) bool { return slices.Contains(s.options.Grants, grant) }

// wants reports whether both the module and its user want obj sent to a hook.
func (s *stage) wants(hook string, obj *pipeline.Object) bool {
	if obj == nil || s.options.Match != nil && !s.options.Match.Matches(obj) {
		return false
	}
	id := obj.ID()
	return abi.Matches(s.module.Description.Hooks[hook], abi.Candidate{
		Group: id.Group, Kind: id.Kind, Namespace: id.Namespace, Name: id.Name,
		Metadata: func(section, key string) (string, bool) {
			text, ok := obj.Map("metadata", section)[key].(string)
			return text, ok
		},
	})
}
