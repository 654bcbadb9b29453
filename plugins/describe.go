package plugins

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"davit.dev/davit/internal/cache"
	"davit.dev/davit/plugins/internal/oci"
	"davit.dev/davit/plugins/internal/sandbox"
	"davit.dev/davit/plugins/internal/wasm"
	"davit.dev/davit/sdk/abi"
)

const (
	maxDescription = 1 << 20
	// largeApp has so many objects that a module would most likely be compiled for them.
	largeApp = 200
)

var (
	// allHooks is in the order in which a deploy calls them.
	allHooks = []string{abi.Parse, abi.Transform, abi.Refs, abi.Rebase, abi.Diff, abi.Check, abi.Order, abi.Gate, abi.Ready}
	// features are the keys of the ABI that a plugin may require, besides the hooks.
	features  = []string{"app", "operation", "partial", "namespace", "grants", "source", "from", "unchanged", "requires", "writeOnly", "lookup", "list", "edits", "planDigest"}
	allGrants = []abi.Grant{abi.GrantSecrets, abi.GrantLookup, abi.GrantClock, abi.GrantRandom}
	validName = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`)
)

// describe gives a module no config and no grants, so its answer depends on its bytes alone
// and can be cached. What is cached is the reply itself, which a later release reads its own way.
// A script is asked every time, since this release's runner has a part in its answer.
func (m *Module) describe(ctx context.Context) (abi.Description, error) {
	m.described = m.host.cache.Get(cache.Descriptions, m.Digest)
	if d, err := readDescription(m.described, ""); err == nil && m.script == "" {
		return d, nil
	}
	m.described = wasm.Note(m.code, describeSection)
	if d, err := readDescription(m.described, ""); err == nil {
		m.host.store(cache.Descriptions, m.Digest, m.described)
		return d, nil
	}
	return m.askDescription(ctx)
}

// Describe returns what the plugin with a digest said of itself, although ref may hold another by now.
// It looks in the cache and then in ref's repository, and reports whether it was found.
func (h *Host) Describe(ctx context.Context, ref, digest string) (abi.Description, bool) {
	h.setUp()
	if d, err := readDescription(h.cache.Get(cache.Descriptions, digest), nameFromRef(ref)); err == nil {
		return d, true
	}
	code := h.cache.Download(digest)
	if repository, err := oci.Open(ref); code == nil && err == nil {
		code, _ = repository.FetchByDigest(ctx, digest, maxModuleSize) // a registry may drop what no tag names
	}
	if code == nil {
		return abi.Description{}, false
	}
	m, err := h.open(ctx, ref, code, digest)
	if err != nil {
		return abi.Description{}, false
	}
	return m.Description, true
}

func (m *Module) askDescription(ctx context.Context) (abi.Description, error) {
	limits := Options{Timeout: DefaultTimeout, Memory: DefaultMemory}
	input := fmt.Appendf(nil, `{"abi":%d,"hook":%q}`+"\n"+closingLine, abi.Version, abi.Describe)
	result, err := m.sandbox.Run(ctx, sandbox.Call{
		Name: "plugin", Input: input, Describes: true, Heavy: m.host.Objects >= largeApp,
		Timeout: limits.Timeout, Memory: uint64(limits.Memory),
	})
	if err != nil {
		if bytes.Contains(result.Stderr, []byte("ResourceList")) || bytes.Contains(result.Stdout, []byte("ResourceList")) {
			return abi.Description{}, errLooksLikeKRM
		}
		if errors.Is(err, sandbox.ErrTimeout) || errors.Is(err, sandbox.ErrMemory) {
			return abi.Description{}, fmt.Errorf("%w as it started, which may take %s and %d MiB whatever the flags say; move that work into a hook",
				err, limits.Timeout, limits.Memory>>20)
		}
		return abi.Description{}, explainFailure(err, string(result.Stderr), limits)
	}
	m.described = result.Stdout
	var defaultName string
	if m.script != "" {
		defaultName = nameFromRef(m.Ref)
	}
	d, err := readDescription(result.Stdout, defaultName)
	if err == nil && !m.isBuiltin() && !bytes.Equal(result.Stdout, m.host.cache.Get(cache.Descriptions, m.Digest)) {
		m.host.store(cache.Descriptions, m.Digest, result.Stdout)
	} else if err != nil && bytes.Contains(result.Stdout, []byte("ResourceList")) {
		err = errLooksLikeKRM
	}
	return d, err
}

var errLooksLikeKRM = errors.New(`it looks like a KRM function; write "krm:" before its reference`)

func readDescription(stdout []byte, defaultName string) (d abi.Description, err error) {
	if len(stdout) > maxDescription {
		return d, fmt.Errorf("its description is longer than %d MiB", maxDescription>>20)
	}
	// Another ABI may describe itself in another shape, so its number is read first and alone.
	var first struct{ Describe struct{ ABI *int } }
	line, _, _ := bytes.Cut(stdout, []byte("\n"))
	if json.Unmarshal(line, &first) == nil && first.Describe.ABI != nil && *first.Describe.ABI != abi.Version {
		return d, fmt.Errorf("it is built for ABI %d, but this davit runs ABI %d; use a davit or a build of the plugin that matches", *first.Describe.ABI, abi.Version)
	}
	replies, err := parseReplies(stdout, 0)
	switch {
	case err != nil:
		return d, fmt.Errorf(`%w (if it is a KRM function, write "krm:" before its reference)`, err)
	case len(replies) > 0 && replies[0].Error != "":
		return d, errors.New(replies[0].Error)
	case len(replies) != 1 || replies[0].Describe == nil:
		return d, errors.New(`its reply must be one "describe" line and the closing line`)
	}
	d = *replies[0].Describe
	d.Name = cmp.Or(d.Name, defaultName)
	d.Version, d.Summary = printable(d.Version), printable(d.Summary)
	if d.Config == nil || string(d.Config) == "null" {
		d.Config = nil
	} else if d.Config, err = inlineRefs(d.Config); err != nil {
		return d, fmt.Errorf("its config schema is not valid: %w", err)
	}
	return d, checkDescription(d)
}

func checkDescription(d abi.Description) error {
	if d.ABI != abi.Version {
		return fmt.Errorf(`its description must say "abi": %d`, abi.Version)
	}
	if err := checkName(d.Name); err != nil {
		return err
	}
	if len(d.Hooks) == 0 {
		return errors.New("it offers no hook")
	}
	for hook, matchers := range d.Hooks {
		if !slices.Contains(allHooks, hook) {
			return fmt.Errorf("it offers a hook %q, but this davit knows only %s", hook, strings.Join(allHooks, ", "))
		}
		for _, m := range matchers {
			if _, err := path.Match(m.File, ""); err != nil || (m.File != "") != (hook == abi.Parse) {
				return fmt.Errorf(`its %s hook has a matcher that does not fit: those of parse, and no others, are like {"file": "*.env"}`, hook)
			}
			// It would match nothing, and so silently turn the hook off.
			if m.Group == "v1" || strings.Contains(m.Group, "/") {
				return fmt.Errorf(`its %s hook matches the group %q, which is an apiVersion; a group is like "apps", or "core" for Pods`, hook, m.Group)
			}
		}
	}
	for _, feature := range d.Requires {
		if !slices.Contains(features, feature) && !slices.Contains(allHooks, feature) {
			return fmt.Errorf("it requires the feature %q, which this davit lacks; upgrade davit", feature)
		}
	}
	for _, lookup := range d.Lookups {
		if lookup.APIVersion == "" || lookup.Kind == "" {
			return errors.New("each of its lookups must name an apiVersion and a kind")
		}
	}
	return checkGrants(d.Grants)
}

func checkName(name string) error {
	if len(name) > 63 || !validName.MatchString(name) {
		return fmt.Errorf("the name %q must be up to 63 lower-case letters, digits and inner hyphens", name)
	}
	return nil
}

func checkGrants(grants []abi.Grant) error {
	for _, grant := range grants {
		if !slices.Contains(allGrants, grant) {
			return fmt.Errorf("there is no grant %q; the grants are secrets, lookup, clock and random", grant)
		}
	}
	return nil
}
