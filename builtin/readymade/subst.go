package readymade

import (
	"bytes"
	"regexp"
	"strings"

	"davit.dev/davit/internal/marks"
	"davit.dev/davit/sdk"
)

var variable = regexp.MustCompile(`\$?\$\{[A-Za-z_][A-Za-z0-9_]*\}`)

func subst() *sdk.Plugin {
	var config struct {
		Vars map[string]string `doc:"The value of each name"`
	}
	p := &sdk.Plugin{
		Name: "subst", Version: version, Summary: "Replaces ${NAME} in strings; $${NAME} stands for that text itself",
		Config: &config, Grants: []sdk.Grant{sdk.GrantSecrets},
	}
	p.Transform(sdk.All(), func(c *sdk.Call, o *sdk.Object) error {
		if o.Annotation(marks.Subst).String() == "false" {
			return nil
		}
		var walk func(sdk.Field)
		walk = func(field sdk.Field) {
			text, _ := field.MarshalJSON()
			if !bytes.Contains(text, []byte("${")) {
				return
			}
			for _, key := range field.Keys() {
				walk(field.At(key))
			}
			for _, item := range field.Items() {
				walk(item)
			}
			if text[0] != '"' {
				return
			}
			field.Set(variable.ReplaceAllStringFunc(field.String(), func(match string) string {
				if strings.HasPrefix(match, "$$") {
					return match[1:]
				}
				name := match[len("${") : len(match)-1]
				value, ok := config.Vars[name]
				switch {
				case ok:
				case o.Kind() != "Secret":
					c.Refuse(field, "%s is not set: add --plugin-config subst.vars.%s=VALUE, or write $%[1]s for that text itself", match, name)
				case name == strings.ToUpper(name): // davit would strike the whole match, as the Secret's value
					c.Refuse(field, "%s is not set: add --plugin-config subst.vars.%[1]s=VALUE, or double its $ for that text itself", name)
				default: // it may be a piece of a password
					c.Refuse(field, "a variable in this value is not set: add it to subst.vars, or double its $ for that text itself")
				}
				return value
			}))
		}
		walk(o.At())
		return nil
	})
	return p
}
