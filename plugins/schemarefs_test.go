package plugins_test

import (
	"fmt"
	"strings"
	"testing"

	"davit.dev/davit/pipeline"
	"davit.dev/davit/plugins"
)

func openWithSchema(t *testing.T, schema string) (*plugins.Module, error) {
	return newRig(t).Open(t.Context(), describing(`"hooks":{"check":[]},"config":`+strings.Join(strings.Fields(schema), " ")).file(t), "")
}

func TestSchemaMayReferToItsOwnParts(t *testing.T) {
	module := must(openWithSchema(t, `{"$schema": "https://json-schema.org/draft/2020-12/schema", "$id": "https://example.test/c", "$ref": "#/$defs/Config",
		"definitions": {"a/b c": {"type": "integer"}},
		"$defs": {
			"Config": {"type": "object", "properties": {
				"tls": {"anyOf": [{"$ref": "#/$defs/TLS"}, {"type": "null"}]},
				"mode": {"allOf": [{"$ref": "#/$defs/Mode"}], "default": "a"},
				"count": {"$ref": "#/definitions/a~1b%20c", "maximum": 3},
				"$ref": {"type": "string"},
				"next": {"$ref": "#/$defs/Config"}}},
			"TLS": {"properties": {"port": {"$ref": "#/definitions/a~1b%20c", "description": "The port"}}},
			"Mode": {"oneOf": [{"const": "a"}, {"const": "b"}]}}}`))(t)
	for config, want := range map[string]string{
		`{"tls":{"port":443},"mode":"b","count":3,"$ref":"x","next":{"next":{}}}`: "",
		`{"tls":null}`:         "",
		`{"tls":{"port":"x"}}`: `config.tls.port: it has type "string", want "integer"`,
		`{"mode":"c"}`:         "config.mode: it fits none of the allowed forms (",
		`{"count":4}`:          "config.count: maximum",
		`{"count":"x"}`:        `config.count: it has type "string"`,
		`{"$ref":1}`:           "config.$ref: ",
	} {
		_, err := module.Configure(plugins.Options{Config: must(pipeline.DecodeJSON([]byte(config)))(t).(map[string]any)})
		if want != "" {
			wantError(t, err, want)
		} else if err != nil {
			t.Errorf("%s: %v", config, err)
		}
	}
}

func TestSchemaReferencesAreBounded(t *testing.T) {
	doubling := `"d40":{}`
	for i := range 40 {
		doubling += fmt.Sprintf(`,"d%d":{"allOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]}`, i, i+1)
	}
	for schema, want := range map[string]string{
		`{"$ref":"other.json"}`:                                          "must name a part of the schema itself",
		`{"$ref":"#/$defs/Absent"}`:                                      "must name a part of the schema itself",
		`{"$ref":"#/$defs/d0","$defs":{` + doubling + `}}`:               "too large or too deep",
		strings.Repeat(`{"not":`, 200) + `{}` + strings.Repeat(`}`, 200): "too large or too deep",
	} {
		_, err := openWithSchema(t, schema)
		wantError(t, err, "describe: its config schema is not valid", want)
	}
	must(must(openWithSchema(t, `{"allOf":[{"$ref":"#"}]}`))(t).Configure(plugins.Options{}))(t)
}
