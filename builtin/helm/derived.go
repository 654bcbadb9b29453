package helm

import (
	"reflect"
	"text/template"
)

// deriving are the functions by which charts make a password of a random text, which is their last argument.
var deriving = []string{"lower", "upper", "trunc", "substr", "replace", "nospace", "b64enc", "b32enc", "sha1sum", "sha256sum", "sha512sum"}

// minDerived keeps a text that may stand in a field by chance from being looked for.
const minDerived = 5

// note records that a text comes of the result root.
func (g *generator) note(text, root string) {
	if g.derived != nil && len(text) >= minDerived {
		g.derived[text] = root
	}
}

// traceDeriving makes those functions note what they make of generated texts, and return the release's text where
// Swaps has one. All that the chart goes on to make of it thus agrees with it.
func (g *generator) traceDeriving(functions, sprig template.FuncMap) {
	for _, name := range deriving {
		original := reflect.ValueOf(sprig[name])
		functions[name] = reflect.MakeFunc(original.Type(), func(args []reflect.Value) []reflect.Value {
			text := original.Call(args)[0].String()
			if root, ok := g.derived[args[len(args)-1].String()]; ok {
				if swapped, ok := g.Swaps[text]; ok {
					text = swapped
				}
				if _, known := g.derived[text]; !known {
					g.note(text, root)
				}
			}
			return []reflect.Value{reflect.ValueOf(text)}
		}).Interface()
	}
}
