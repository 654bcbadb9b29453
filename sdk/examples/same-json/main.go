// Command same-json is a plugin for which JSON in a ConfigMap changes only if its meaning does.
package main

import (
	"encoding/json"
	"reflect"
	"strings"

	"davit.dev/davit/sdk"
)

func main() { plugin().Main() }

func plugin() *sdk.Plugin {
	p := &sdk.Plugin{Name: "same-json", Version: "1.0.0", Summary: "Ignores the layout of JSON in ConfigMaps"}
	p.Diff(sdk.Kinds("", "ConfigMap"), func(_ *sdk.Call, desired, live *sdk.Object) (same []sdk.Field, err error) {
		for _, key := range desired.At("data").Keys() {
			wanted, isJSON := decode(desired.At("data", key).String())
			if stored, wasJSON := decode(live.At("data", key).String()); isJSON && wasJSON && reflect.DeepEqual(wanted, stored) {
				same = append(same, desired.At("data", key))
			}
		}
		return same, nil
	})
	return p
}

func decode(text string) (value any, ok bool) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber() // so that long numbers keep every digit
	ok = json.Valid([]byte(text)) && decoder.Decode(&value) == nil
	return value, ok
}
