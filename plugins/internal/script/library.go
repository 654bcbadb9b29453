package script

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"go.starlark.net/lib/json"
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"davit.dev/davit/sdk"
)

// predeclared is what a script has besides the language's own functions.
var predeclared = sync.OnceValue(func() starlark.StringDict {
	starlark.CompareLimit = maxDepth // Its default is less than the depth of a Deployment.
	all := starlark.StringDict{
		"containers":   builtin("containers", containers),
		"pod_template": builtin("pod_template", podTemplate),
		"get":          builtin("get", get),
		"copy":         builtin("copy", deepCopy),
		"timestamp":    refusing(readsAToken, textFunction("timestamp", timestamp)),
		"sha256":       refusing(readsAToken, textFunction("sha256", hash)),
		"json":         jsonLibrary(),
		"yaml": library("yaml",
			refusing(readsAToken, textFunction("yaml.decode", decodeYAML)),
			refusing(readsAToken, textFunction("yaml.decode_all", decodeAllYAML)),
			builtin("yaml.encode", encodeYAML),
		),
		"base64": library("base64",
			textFunction("base64.encode", encodeBase64),
			textFunction("base64.decode", decodeBase64),
		),
		"re":     regexpLibrary(),
		markName: mark,
	}
	maps.Copy(all, guards())
	return all
})

func jsonLibrary() *starlarkstruct.Module {
	members := maps.Clone(json.Module.Members)
	for _, name := range []string{"decode", "indent"} {
		members[name] = refusing(readsAToken, members[name])
	}
	return &starlarkstruct.Module{Name: json.Module.Name, Members: members}
}

func library(name string, functions ...*starlark.Builtin) *starlarkstruct.Module {
	members := starlark.StringDict{}
	for _, function := range functions {
		members[strings.TrimPrefix(function.Name(), name+".")] = function
	}
	return &starlarkstruct.Module{Name: name, Members: members}
}

// textFunction makes a builtin of a function of one string.
func textFunction(name string, function func(string) (starlark.Value, error)) *starlark.Builtin {
	return builtin(name, func(a arguments) (starlark.Value, error) {
		var text string
		if err := a.unpack("text", &text); err != nil {
			return nil, err
		}
		value, err := function(text)
		if err != nil {
			return nil, a.errorf("%w", err)
		}
		return value, nil
	})
}

// podTemplate returns None for an object that has none, and for None.
func podTemplate(a arguments) (starlark.Value, error) {
	var object starlark.Value
	if err := a.unpack("obj", &object); err != nil {
		return nil, err
	}
	group, _, hasGroup := strings.Cut(textAt(object, "apiVersion"), "/")
	if !hasGroup {
		group = ""
	}
	if template, ok := follow(object, sdk.PodTemplatePath(group, textAt(object, "kind"))).(*starlark.Dict); ok {
		return template, nil
	}
	return nil, nil
}

func containers(a arguments) (starlark.Value, error) {
	template, err := podTemplate(a)
	var all []starlark.Value
	for _, key := range []string{"initContainers", "containers", "ephemeralContainers"} {
		if list, ok := follow(template, []any{"spec", key}).(*starlark.List); ok {
			for container := range list.Elements() {
				all = append(all, container)
			}
		}
	}
	return starlark.NewList(all), err
}

// get is get(value, *path, default=None). A null counts as missing.
func get(a arguments) (starlark.Value, error) {
	if len(a.positional) == 0 {
		return nil, a.errorf(`give a value and a path, as in get(obj, "metadata", "name")`)
	}
	if readsAToken(a.positional[1:]) {
		return nil, a.errorf("%w", errToken)
	}
	path, err := toPath(a.positional[1:])
	if err != nil {
		return nil, a.errorf("%w", err)
	}
	found := follow(a.positional[0], path)
	var fallback starlark.Value
	a.positional = nil
	if err := a.unpack("default?", &fallback); err != nil || found == nil || found == starlark.None {
		return fallback, err
	}
	return found, nil
}

func deepCopy(a arguments) (starlark.Value, error) {
	var value starlark.Value
	if err := a.unpack("value", &value); err != nil {
		return nil, err
	}
	tree, err := toTree(value, 0)
	if err != nil {
		return nil, a.errorf("%w", err)
	}
	return toValue(tree), nil
}

func timestamp(text string) (starlark.Value, error) {
	at, err := time.ParseInLocation(time.RFC3339, text, time.UTC)
	return starlark.MakeInt64(at.Unix()), err
}

func hash(text string) (starlark.Value, error) {
	return starlark.String(fmt.Sprintf("%x", sha256.Sum256([]byte(text)))), nil
}

func encodeBase64(text string) (starlark.Value, error) {
	encoded := base64.StdEncoding.EncodeToString([]byte(text))
	if hasToken(text) && !hasToken(encoded) { // It is too deep to be found again.
		return nil, errToken
	}
	return starlark.String(encoded), nil
}

func decodeBase64(text string) (starlark.Value, error) {
	data, err := base64.StdEncoding.DecodeString(text)
	if hasToken(text) && (err != nil || !hasToken(string(data))) {
		return nil, errToken
	}
	return starlark.String(data), err
}
