package plugins

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"davit.dev/davit/pipeline"
)

// encodeConfig checks a config against the module's schema.
func (m *Module) encodeConfig(config map[string]any) (json.RawMessage, error) {
	if config == nil {
		config = map[string]any{}
	}
	var err error
	switch {
	case m.isKRM:
		config, err = m.functionConfig(config)
	case m.Description.Config != nil:
		err = validate(m.Description.Config, config)
	case len(config) > 0:
		err = errors.New("it takes no config")
	}
	if err != nil {
		return nil, err
	}
	return pipeline.AppendJSON(nil, config)
}

func validate(schemaText json.RawMessage, config map[string]any) error {
	var schema jsonschema.Schema
	err := json.Unmarshal(schemaText, &schema)
	var resolved *jsonschema.Resolved
	if err == nil {
		// The validator would follow, without a bound, any reference that inlineRefs has left.
		if schemaReference.Match(mustJSON(&schema)) {
			return errors.New(`its config schema has a kind of reference that is not supported; use a $ref like "#/$defs/Name"`)
		}
		resolved, err = schema.Resolve(nil)
	}
	if err != nil {
		return fmt.Errorf("its config schema is not valid: %w", err)
	}
	if err := resolved.Validate(config); err != nil {
		key, fault := reword(err)
		if key == "" && len(schema.Properties) > 0 {
			fault += "; its keys are " + strings.Join(slices.Sorted(maps.Keys(schema.Properties)), ", ")
		}
		return fmt.Errorf("config%s: %s (see \"davit plugin describe\")", key, fault)
	}
	return nil
}

var (
	schemaReference = regexp.MustCompile(`[{,]"\$(ref|dynamicRef)":"`)
	alternativeStep = regexp.MustCompile(`/(allOf|anyOf|oneOf)/\d+`)
	anyOfFailure    = regexp.MustCompile(`anyOf: did not validate against any of .*:\n`)
	oneOfFailure    = regexp.MustCompile(`oneOf: did not validate against any of .*`)
	typedValue      = regexp.MustCompile(`(?s)\btype: .* has type`)
	validatingStep  = regexp.MustCompile(`validating (\S+): `)
)

func mustJSON(v any) []byte {
	data, _ := json.Marshal(v) // it was decoded from JSON
	return data
}

// reword turns the validator's trail of schema locations into the key that is wrong.
func reword(err error) (key, fault string) {
	// Of the alternatives that all failed, the first is explained. The others are mostly "or null".
	text, _, _ := strings.Cut(anyOfFailure.ReplaceAllString(err.Error(), ""), "\nvalidating ")
	text = oneOfFailure.ReplaceAllString(text, "it fits none of the allowed forms")
	text = typedValue.ReplaceAllString(text, "it has type") // the value may be a credential
	if steps := validatingStep.FindAllStringSubmatch(text, -1); len(steps) > 0 {
		key = strings.TrimPrefix(steps[len(steps)-1][1], "root")
	}
	key = strings.NewReplacer("/properties/", ".", "/items", "[]", "/additionalProperties", ".*").Replace(alternativeStep.ReplaceAllString(key, ""))
	return key, strings.NewReplacer(
		"required: missing properties:", "missing", "unexpected additional properties", "unknown key", "type: ", "", "enum: ", "",
	).Replace(validatingStep.ReplaceAllString(text, ""))
}

// writeOnlyValues returns the texts of a config that its schema marks as secret.
func writeOnlyValues(schemaText json.RawMessage, config map[string]any) (values []string) {
	root, _ := pipeline.DecodeJSON(schemaText) // a plugin may have none
	var walk func(node, value any, secret bool)
	walk = func(node, value any, secret bool) {
		rules, _ := node.(map[string]any)
		secret = secret || rules["writeOnly"] == true
		switch value := value.(type) {
		case map[string]any:
			for key, field := range value {
				property, named := pipeline.Path{"properties", key}.Get(node)
				if !named {
					property = rules["additionalProperties"]
				}
				walk(property, field, secret)
			}
		case []any:
			for _, item := range value {
				walk(rules["items"], item, secret)
			}
		default:
			if secret && value != nil {
				values = append(values, fmt.Sprint(value))
			}
		}
	}
	walk(root, config, false)
	return values
}
