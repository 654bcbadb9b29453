package revision

import (
	"maps"
	"slices"
	"strings"

	"davit.dev/davit/pipeline"
)

const versionedAnnotation = "kapp.k14s.io/versioned"

// ForeignSecret reports whether id is a Secret outside the namespace that holds
// the revisions. Storing it would show it to whoever may read Secrets there.
func ForeignSecret(id pipeline.ID, namespace string) bool {
	return id.Is("", "Secret") && id.Namespace != namespace
}

// Withhold returns the content without the Secrets of other namespaces.
func (c Content) Withhold(namespace string) *Content {
	objects := c.Objects
	c.Objects, c.Withheld, c.AllSecrets = make([]*pipeline.Object, 0, len(objects)), slices.Clone(c.Withheld), false
	for _, obj := range objects {
		if ForeignSecret(obj.ID(), namespace) {
			c.Withheld = append(c.Withheld, obj.ID())
		} else {
			c.Objects = append(c.Objects, obj)
		}
	}
	return &c
}

// Spares returns a test for the live objects that deploying the content must
// leave alone: the Secrets that it did not store, or would not have.
func (c *Content) Spares(namespace string) func(*pipeline.Object) bool {
	withheld := map[pipeline.ID]bool{}
	for _, id := range c.Withheld {
		withheld[id] = true
	}
	return func(obj *pipeline.Object) bool {
		return withheld[obj.ID()] || withheld[ManifestID(obj)] || !c.AllSecrets && ForeignSecret(obj.ID(), namespace)
	}
}

// ManifestID returns the ID that an object has in the manifests: that of a
// version lacks the suffix.
func ManifestID(obj *pipeline.Object) pipeline.ID {
	id := obj.ID()
	if at := strings.LastIndex(id.Name, "-ver-"); at >= 0 && obj.HasAnnotation(versionedAnnotation) {
		if number := id.Name[at+len("-ver-"):]; number != "" && strings.Trim(number, "0123456789") == "" {
			id.Name = id.Name[:at]
		}
	}
	return id
}

// Merge returns what the app consists of once changes, which deploy a part of
// next, have been applied over base. Next must withhold nothing.
func Merge(base, next *Content, changes []*pipeline.Change) *Content {
	deployed, deleted := map[pipeline.ID]bool{}, map[pipeline.ID]bool{}
	for _, change := range changes {
		if change.Op == pipeline.Delete {
			deleted[change.ID], deleted[ManifestID(change.Live)] = true, true
		} else if change.Manifest != nil { // else it only waits for what the cluster removes
			deployed[change.ID], deployed[ManifestID(change.Manifest)] = true, true
		}
	}
	// Deleting a surplus version does not delete the manifest that it came from.
	outdated := deleted
	for _, obj := range next.Objects {
		outdated[obj.ID()] = deployed[obj.ID()]
	}
	objects := slices.Concat(
		slices.DeleteFunc(slices.Clone(base.Objects), func(obj *pipeline.Object) bool { return outdated[obj.ID()] }),
		slices.DeleteFunc(slices.Clone(next.Objects), func(obj *pipeline.Object) bool { return !deployed[obj.ID()] }),
	)
	settings := map[string]string{}
	maps.Copy(settings, base.Settings)
	maps.Copy(settings, next.Settings)
	return &Content{
		Objects: objects, Withheld: slices.DeleteFunc(slices.Clone(base.Withheld), func(id pipeline.ID) bool { return outdated[id] }),
		AllSecrets: next.AllSecrets, Rules: mergeRules(base.Rules, next.Rules), Settings: settings,
	}
}

// mergeRules keeps the old rules, since the objects that were left out may need them.
func mergeRules(old, fresh []*pipeline.Object) []*pipeline.Object {
	old = slices.DeleteFunc(slices.Clone(old), func(rule *pipeline.Object) bool {
		return slices.ContainsFunc(fresh, func(other *pipeline.Object) bool { return pipeline.Equal(rule.Tree(), other.Tree()) })
	})
	return append(old, fresh...)
}

// MergePlugins returns the plugins of a partial deploy, and those of the one before that it did not use.
func MergePlugins(old, fresh []Plugin) []Plugin {
	old = slices.DeleteFunc(slices.Clone(old), func(plugin Plugin) bool {
		return slices.ContainsFunc(fresh, func(other Plugin) bool { return other.Name == plugin.Name })
	})
	return append(old, fresh...)
}
