package project

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"davit.dev/davit/internal/settings"
)

// PlaceKeys say where an app is. A record and a plan tell that themselves.
var PlaceKeys = []string{"namespace", "app-namespace", "prev-app"}

// isStored reports whether a flag, which may be nil, is given by stored keys. It is asked again when they are read,
// since neither a plugin nor consent may come from a record or a plan file.
func isStored(flag *pflag.Flag) bool {
	return flag != nil && refusal(flag.Name, flag) == "" && !InGroup(flag, PluginGroup) && !slices.Contains(PlaceKeys, flag.Name)
}

// Stored returns the keys that apply and delete would take from the file, and those of them that are the app's own.
// Its needs are among the latter.
func (a *App) Stored() (all, own settings.Keys) {
	all, own = settings.Keys{}, settings.Keys{}
	quiet := a.scope.quiet()
	texts := func(k key) (texts []string) {
		for _, item := range quiet.list(k.entry) {
			texts = append(texts, item.Value)
		}
		return texts
	}
	for _, k := range a.keys {
		switch flag := a.project.later.Lookup(k.key); {
		case k.key == "needs":
			own[k.key] = append(own[k.key], texts(k)...)
		case isStored(flag):
			if !isList(flag) {
				delete(all, k.key)
			}
			all[k.key] = append(all[k.key], texts(k)...)
			if !k.isDefault {
				own[k.key] = texts(k)
			}
		}
	}
	return all, own
}

// Needs returns the names of the apps that an app needed, from its own stored keys.
func Needs(own settings.Keys) []string { return own["needs"] }

// Former returns an app that has left the file. It has today's defaults, and the keys of its own that were stored.
func (p *Project) Former(name string, own settings.Keys) *App {
	var entries []entry
	for _, key := range slices.Sorted(maps.Keys(own)) {
		flag := p.later.Lookup(key)
		if !isStored(flag) || len(own[key]) == 0 {
			continue
		}
		value := &yaml.Node{Kind: yaml.SequenceNode}
		for _, text := range own[key] {
			value.Content = append(value.Content, stringNode(strings.ReplaceAll(text, "${", "$${"), 0))
		}
		if !isList(flag) {
			value = value.Content[0]
		}
		entries = append(entries, entry{key: key, value: value})
	}
	return p.newApp(name, 0, entries)
}

// BindStored sets a command's flags from stored keys. A flag that is set already wins, and a list takes both.
func BindStored(flags *pflag.FlagSet, keys settings.Keys) error {
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		flag := flags.Lookup(key)
		if !isStored(flag) || flag.Changed && !isList(flag) {
			continue
		}
		for _, text := range keys[key] {
			if err := flags.Set(key, text); err != nil {
				return fmt.Errorf("the project's key %s: %w", key, err)
			}
		}
	}
	return nil
}
