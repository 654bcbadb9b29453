package keep

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"davit.dev/davit/builtin/internal/defaults"
	"davit.dev/davit/builtin/internal/owners"
	"davit.dev/davit/internal/kinds"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/internal/redact"
	"davit.dev/davit/pipeline"
	"davit.dev/davit/pipeline/parallel"
)

// byOwner keeps the live fields on which a manifest is silent, by who owns them.
type byOwner struct {
	pipeline.Origin
	table table
}

func (s byOwner) Rebase(ctx context.Context, env *pipeline.Env, pairs []pipeline.Pair) ([]*pipeline.Object, error) {
	return parallel.Map(pairs, func(pair pipeline.Pair) *pipeline.Object { return s.merge(ctx, env, pair) }), ctx.Err()
}

func (s byOwner) merge(ctx context.Context, env *pipeline.Env, pair pipeline.Pair) *pipeline.Object {
	if s.table.rule >= 0 && !s.table.rules[s.table.rule].Matches(pair.Desired) {
		return pair.Desired
	}
	root := owners.Of(pair.Live)
	m := &merger{table: s.table, Pair: pair, unowned: s.table.keepsUnowned(pair.Live, root), app: env.App}
	m.past = sync.OnceValue(func() past { return pastOf(ctx, env, pair) })
	if tree, changed := m.fields(make(pipeline.Path, 0, 12), m.start(env), pair.Live.Tree(), place{owners: root}); changed || !pipeline.Equal(tree, pair.Desired.Tree()) {
		return pair.Desired.WithTree(tree)
	}
	return pair.Desired
}

// merger walks one live object, with its owners, alongside what is to be written.
// The paths of a walk share one array, so none may be kept.
type merger struct {
	table table
	pipeline.Pair
	unowned bool
	app     pipeline.App
	// hasStatus is set if status is written with the rest of the object.
	hasStatus bool
	past      func() past
}

// place is what is known about a live node besides its value.
type place struct {
	owners owners.Set
	// lasting is set where a hand edit stays too.
	lasting bool
	// inWhole is set inside a value that the server tracks as a whole, and that we wrote.
	inWhole bool
	// theirs is set there too if an operator has edited it since, and so owns all of it.
	theirs bool
	// secretKey is set in the data of a Secret.
	secretKey bool
}

// start returns the tree to merge into. The default rules copy the lists of metadata from the cluster; here they are sets like any other.
func (m *merger) start(env *pipeline.Env) map[string]any {
	desired := m.Desired
	if m.table.rule >= 0 {
		return desired.Tree()
	}
	for _, key := range []string{"finalizers", "ownerReferences"} {
		if written := m.Manifest.List("metadata", key); written != nil {
			desired = desired.With(pipeline.Path{"metadata", key}, written)
		} else {
			desired = desired.Without(pipeline.Path{"metadata", key})
		}
	}
	if env.Cluster != nil && desired.ID().IsCustom() {
		kind, served := env.Cluster.Kind(desired.APIVersion(), desired.ID().Kind)
		m.hasStatus = served && !kind.SeparateStatus
	}
	for key, value := range desired.Map(redact.StringData) {
		filled := owners.Of(m.Live).Field(redact.Data).Field(key)
		if value == "" && m.Live.Text(redact.Data, key) != "" && m.keeps(place{owners: filled, secretKey: true}) {
			desired = desired.Without(pipeline.Path{redact.StringData, key}).With(pipeline.Path{redact.Data, key}, "")
		}
	}
	return desired.Tree()
}

// lasts tells the fields that are kept whoever wrote them, but for a deployer.
func lasts(path pipeline.Path) bool {
	key := path[len(path)-1]
	return key == "caBundle" || len(path) == 1 && key == "status" || len(path) == 2 && path[0] == "metadata" && (key == "finalizers" || key == "ownerReferences")
}

func (m *merger) skips(path pipeline.Path) bool {
	switch {
	case len(path) == 1:
		return path[0] == "status" && !m.hasStatus
	case len(path) == 2 && path[0] == "metadata":
		return !slices.Contains([]any{"labels", "annotations", "finalizers", "ownerReferences"}, path[1])
	case len(path) == 2 && path[1] == "clusterIPs" && m.Live.ID().Is("", "Service"):
		ip := m.Manifest.Text("spec", "clusterIP") // which the list must start with
		return ip != "" && ip != m.Live.Text("spec", "clusterIP")
	case len(path) == 2 && path[0] == redact.Data:
		_, written := m.Desired.Get(redact.StringData, path[1])
		return written && m.Desired.Text(redact.StringData, path[1]) != ""
	}
	key, _ := path[len(path)-1].(string)
	isOurLabel := key == m.app.LabelKey || key == marks.App || key == marks.Association
	return isOurLabel || key == marks.LastApplied || slices.Contains(marks.Bookkeeping, key)
}

// fields merges a live map into the desired one, which may be nil.
func (m *merger) fields(path pipeline.Path, desired, live map[string]any, at place) (merged map[string]any, changed bool) {
	merged = desired
	for key, stored := range live {
		written := desired[key]
		if pipeline.Equal(written, stored) {
			continue
		}
		child := append(path, key)
		if m.skips(child) {
			continue
		}
		below := at
		below.owners = at.owners.Field(key)
		below.lasting = at.lasting || lasts(child) && m.table.rule < 0
		below.secretKey = len(child) == 2 && child[0] == redact.Data && kinds.IsSecret(m.Live.ID())
		var value any
		var keep bool
		if written == nil || written == "" {
			value, keep = m.silent(child, stored, live, below)
		} else {
			value, keep = m.written(child, written, stored, below)
		}
		if !keep {
			continue
		}
		if !changed {
			merged, changed = make(map[string]any, len(desired)+1), true
			maps.Copy(merged, desired)
		}
		merged[key] = value
	}
	return merged, changed
}

// written merges into a value that the manifest sets, and reports whether that added anything.
func (m *merger) written(path pipeline.Path, desired, live any, at place) (any, bool) {
	if !m.Live.ID().IsCustom() && (len(at.owners) == 0 || at.owners.OnlyOurs()) && defaults.IsDerived(path, live, nil) {
		return nil, false
	}
	if at.owners.Whole() && !m.isOpenStruct(path) {
		// Once we have written back what a rule kept, the value is ours again, and no fingerprint vouches for it.
		at.theirs = !at.lasting && (m.keeps(at) || m.table.rule >= 0 && at.owners.OnlyOurs() && !m.Live.HasAnnotation(marks.Fingerprint))
		if at.inWhole = at.theirs || m.mayHoldAdditions(path, at); !at.inWhole {
			return nil, false
		}
		at.owners = nil
	}
	switch desired := desired.(type) {
	case map[string]any:
		fields, _ := live.(map[string]any)
		return m.fields(path, desired, fields, at)
	case []any:
		items, _ := live.([]any)
		return m.items(path, desired, items, at)
	}
	return nil, false
}

// isOpenStruct tells the structs that whoever creates an object owns even if empty, but not what is put into them.
func (m *merger) isOpenStruct(path pipeline.Path) bool {
	key := path[len(path)-1]
	return !m.Live.ID().IsCustom() && (key == "securityContext" || key == "metadata" || key == "resources" && !slices.Contains(path, "rules"))
}

// mayHoldAdditions reports whether admission may have added to a value that is owned as a whole. It acts after the
// owners are noted, so its part is all that the last manifest lacked.
func (m *merger) mayHoldAdditions(path pipeline.Path, at place) bool {
	return m.unowned && at.owners.OnlyOurs() || m.isPodTolerations(path)
}

// isPodTolerations tells a list from which the server lets nothing be removed.
func (m *merger) isPodTolerations(path pipeline.Path) bool {
	return m.table.rule < 0 && len(path) == 2 && path[1] == "tolerations" && m.Live.ID().Is("", "Pod")
}

// silent returns the part of a live value that stays although the manifest lacks it, and whether there is any.
func (m *merger) silent(path pipeline.Path, live any, siblings map[string]any, at place) (any, bool) {
	fields, isMap := live.(map[string]any)
	items, isList := live.([]any)
	whole := at.owners.Whole() && !m.isOpenStruct(path)
	if whole && (isMap || isList) && m.mayHoldAdditions(path, at) {
		at, whole = place{inWhole: true, lasting: at.lasting}, false
	}
	switch {
	case len(at.owners) == 0 && !m.Live.ID().IsCustom() && (defaults.Is(path, live) || defaults.IsDerived(path, live, siblings)):
		return nil, false // The server adds it again, if it still applies.
	case len(fields) > 0 && !whole:
		return m.fields(path, nil, fields, at)
	case len(items) > 0 && !whole:
		return m.items(path, nil, items, at)
	}
	return live, m.keeps(at) && !m.wasDeployed(path, at)
}

// keeps is the table for one value: it stays unless a deployer or a hand edit owns it.
func (m *merger) keeps(at place) bool {
	kept := func(o owners.Owner) bool {
		return m.table.keeps(o, m.Desired) || at.secretKey && m.table.keepsSecretKey(o, m.Desired, m.app.Labels(m.Live))
	}
	switch {
	case at.theirs:
		return true
	case m.table.rule >= 0:
		return slices.ContainsFunc(at.owners, kept)
	case at.lasting:
		return !slices.ContainsFunc(at.owners, m.isDeployer)
	case len(at.owners) == 0:
		return m.unowned || at.secretKey && m.keepsUntrackedKey()
	}
	return !slices.ContainsFunc(at.owners, func(o owners.Owner) bool { return !kept(o) })
}

// keepsUntrackedKey is for a Secret without managedFields, as one that was created empty is for good.
// There the last manifest alone tells our keys from those of others.
func (m *merger) keepsUntrackedKey() bool {
	return !m.table.revertsUnowned(m.Desired) && (!m.app.Labels(m.Live) || len(m.past().manifests) > 0)
}

func (m *merger) isDeployer(o owners.Owner) bool { return roleOf(o, m.Live.ID()) == deployer }

// wasDeployed reports whether a value came from the last manifest, or may have. A rule and scaling outrank that.
func (m *merger) wasDeployed(path pipeline.Path, at place) bool {
	if at.theirs {
		return m.past().mayHaveHad(m.Live, path)
	}
	if m.table.rule >= 0 || slices.ContainsFunc(at.owners, func(o owners.Owner) bool { return o.Subresource == "scale" }) {
		return false
	}
	last := m.past()
	return at.inWhole && !last.certain && !m.isPodTolerations(path[:min(2, len(path))]) || last.had(m.Live, path)
}

// items merges a live list into the desired one. Items pair by their key, never by position.
func (m *merger) items(path pipeline.Path, desired, live []any, at place) (merged []any, changed bool) {
	merged = slices.Clone(desired)
	owned := at.owners.Items()
	for j, item := range live {
		child, below := append(path, j), at
		list := listKind{name: path[len(path)-1]}
		below.owners, list.keys = owned.Of(item)
		if i := list.find(merged, item); i >= 0 {
			written, _ := merged[i].(map[string]any)
			stored, _ := item.(map[string]any)
			if m.isPodTolerations(path) && onlyLacksLimit(written, stored) && !m.past().had(m.Live, child) {
				continue // It takes the place of admission's, whose time limit it is there to lift.
			}
			if value, added := m.fields(child, written, stored, below); added {
				merged[i], changed = value, true
			}
		} else if value, keep := m.extraItem(child, item, len(live), below); keep {
			merged, changed = insertAt(merged, value, live, j, list), true
		}
	}
	return merged, changed
}

// onlyLacksLimit reports whether a toleration is the stored one, but for good.
func onlyLacksLimit(written, stored map[string]any) bool {
	return written["tolerationSeconds"] == nil && stored["tolerationSeconds"] != nil
}

// extraItem returns what stays of a list item that the manifest lacks. One that it dropped never comes back.
func (m *merger) extraItem(path pipeline.Path, item any, length int, at place) (any, bool) {
	makers := at
	makers.owners = slices.DeleteFunc(slices.Clone(at.owners), func(o owners.Owner) bool { return !o.Made() && !m.isDeployer(o) })
	if name, _ := item.(string); at.lasting && isControllersFinalizer(name) {
		makers.owners = nil
	}
	switch {
	case !m.keeps(makers), m.wasDeployed(path, at), m.table.rule >= 0 && slices.ContainsFunc(at.owners, owners.Owner.IsOurs):
		return nil, false
	case at.inWhole && !m.isPodTolerations(path[:len(path)-1]) && !m.past().onlyGrew(m.Live, path[:len(path)-1], length):
		return nil, false // It may be one of ours, under the name of a version or as the server rewrote it.
	}
	fields, isMap := item.(map[string]any)
	if !isMap || at.lasting || len(makers.owners) == len(at.owners) {
		return item, true
	}
	kept, _ := m.fields(path, nil, fields, at) // less what was edited by hand
	return kept, kept != nil
}

// isControllersFinalizer tells those that a deployer may own without a manifest's having them: its own, and those in a backup.
func isControllersFinalizer(name string) bool {
	domain, _, _ := strings.Cut(name, "/")
	return domain == "foregroundDeletion" || domain == "orphan" || slices.ContainsFunc([]string{"kubernetes.io", "argoproj.io", "fluxcd.io"}, func(suffix string) bool { return strings.HasSuffix(domain, suffix) })
}
