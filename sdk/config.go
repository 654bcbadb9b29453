package sdk

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// schema is the part of JSON Schema that a Go type can express.
type schema struct {
	Type                 string             `json:"type,omitempty"`
	Description          string             `json:"description,omitempty"`
	WriteOnly            bool               `json:"writeOnly,omitempty"`
	Default              any                `json:"default,omitempty"`
	Enum                 []any              `json:"enum,omitempty"`
	Items                *schema            `json:"items,omitempty"`
	Properties           map[string]*schema `json:"properties,omitempty"`
	Required             []string           `json:"required,omitempty"`
	AdditionalProperties any                `json:"additionalProperties,omitempty"`
}

func (p *Plugin) configStruct() (reflect.Value, error) {
	pointer := reflect.ValueOf(p.Config)
	if pointer.Kind() != reflect.Pointer || pointer.Elem().Kind() != reflect.Struct {
		return pointer, errors.New("the plugin's Config must point to a struct")
	}
	return pointer.Elem(), nil
}

// configure fills p.Config. A test may serve many calls from one Plugin, so each starts
// from the defaults again.
func (p *Plugin) configure(config Field) error {
	if p.Config == nil {
		return nil
	}
	target, err := p.configStruct()
	if err != nil {
		return err
	}
	if p.defaults == nil {
		p.defaults, err = json.Marshal(p.Config)
	} else {
		target.SetZero()
		err = decode(string(p.defaults), p.Config)
	}
	if err != nil {
		return fmt.Errorf("config defaults: %w", err)
	}
	// encoding/json would decode a list's elements on top of the default list's.
	clearLists(target, config)
	return config.Decode(p.Config)
}

func clearLists(value reflect.Value, config Field) {
	switch {
	case !config.Exists():
	case value.Kind() == reflect.Slice:
		value.SetZero()
	case value.Kind() == reflect.Struct:
		eachField(value, func(name string, _ reflect.StructField, field reflect.Value) {
			clearLists(field, config.At(name))
		})
	}
}

func (p *Plugin) configSchema() (json.RawMessage, error) {
	if p.Config == nil {
		return nil, nil
	}
	if err := p.configure(Field{}); err != nil {
		return nil, err
	}
	return json.Marshal(schemaOf(reflect.ValueOf(p.Config), nil))
}

// schemaOf describes value's type. outer holds the enclosing types, to end a recursive one.
func schemaOf(value reflect.Value, outer []reflect.Type) *schema {
	t := value.Type()
	switch pointer := reflect.PointerTo(t); {
	case t == reflect.TypeFor[json.Number]():
		return &schema{Type: "number"}
	case slices.Contains(outer, t), pointer.Implements(reflect.TypeFor[json.Unmarshaler]()):
		return &schema{}
	case pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return &schema{Type: "string"}
	}
	outer = append(outer, t)
	switch kind := t.Kind(); {
	case kind == reflect.Pointer && !value.IsNil():
		return schemaOf(value.Elem(), outer)
	case kind == reflect.Pointer:
		return schemaOf(reflect.Zero(t.Elem()), outer)
	case kind == reflect.String, kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return &schema{Type: "string"}
	case kind == reflect.Bool:
		return &schema{Type: "boolean"}
	case value.CanInt(), value.CanUint():
		return &schema{Type: "integer"}
	case value.CanFloat():
		return &schema{Type: "number"}
	case kind == reflect.Slice, kind == reflect.Array:
		return &schema{Type: "array", Items: schemaOf(reflect.Zero(t.Elem()), outer)}
	case kind == reflect.Map:
		return &schema{Type: "object", AdditionalProperties: schemaOf(reflect.Zero(t.Elem()), outer)}
	case kind == reflect.Struct:
		return structSchema(value, outer)
	}
	return &schema{}
}

func structSchema(value reflect.Value, outer []reflect.Type) *schema {
	s := &schema{Type: "object", Properties: map[string]*schema{}, AdditionalProperties: false}
	eachField(value, func(name string, field reflect.StructField, value reflect.Value) {
		property := schemaOf(value, outer)
		property.Description = field.Tag.Get("doc")
		property.WriteOnly = field.Tag.Get("writeOnly") == "true"
		if !value.IsZero() && property.Properties == nil {
			property.Default = value.Interface()
		}
		if enum := field.Tag.Get("enum"); enum != "" {
			property.allowOnly(strings.Split(enum, ","))
		}
		// A struct that is left out would lack its required fields. A pointer makes it optional.
		if field.Tag.Get("required") == "true" || len(property.Required) > 0 && value.Kind() == reflect.Struct {
			s.Required = append(s.Required, name)
		}
		s.Properties[name] = property
	})
	return s
}

// allowOnly limits a value, or each element of a list.
func (s *schema) allowOnly(choices []string) {
	if s.Items != nil {
		s.Items.allowOnly(choices)
		return
	}
	for _, choice := range choices {
		if s.Type == "integer" || s.Type == "number" {
			s.Enum = append(s.Enum, json.Number(choice))
		} else {
			s.Enum = append(s.Enum, choice)
		}
	}
}

// eachField visits a struct's fields by their JSON names. An untagged field is named in lowerCamelCase.
func eachField(value reflect.Value, visit func(string, reflect.StructField, reflect.Value)) {
	for i := range value.NumField() {
		field := value.Type().Field(i)
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Anonymous && name == "" && field.Type.Kind() == reflect.Struct:
			eachField(value.Field(i), visit)
		case !field.IsExported() || name == "-":
		case name == "":
			visit(lowerCamel(field.Name), field, value.Field(i))
		default:
			visit(name, field, value.Field(i))
		}
	}
}

// lowerCamel makes "image" of Image, "url" of URL and "tlsPort" of TLSPort.
func lowerCamel(name string) string {
	end := len(name) - len(strings.TrimLeft(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"))
	if end > 1 && end < len(name) && name[end:] != "s" {
		end-- // the last capital starts the next word
	}
	return strings.ToLower(name[:end]) + name[end:]
}
