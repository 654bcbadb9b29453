package readymade

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"strings"

	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
	"davit.dev/davit/sdk"
)

// generate works in transform, so that revisions and plans hold the real value and need no plugin.
func generate() *sdk.Plugin {
	config := struct {
		Length int `doc:"The number of letters and digits in a new value"`
	}{32}
	p := &sdk.Plugin{
		Name: "generate", Version: version, Summary: "Fills the keys that a Secret names in " + marks.Generate + " with random values, once",
		Config: &config, Grants: []sdk.Grant{sdk.GrantSecrets, sdk.GrantRandom}, Lookups: []sdk.Lookup{{APIVersion: "v1", Kind: "Secret"}},
	}
	p.Transform(sdk.Match{{Group: "core", Kind: "Secret", Annotations: map[string]string{marks.Generate: "*"}}}, func(c *sdk.Call, o *sdk.Object) error {
		if config.Length < 8 || config.Length > 4096 {
			return errors.New("length must be between 8 and 4096")
		}
		live, err := liveSecret(c, o)
		if err != nil {
			return err
		}
		for _, key := range marks.GeneratedKeys(o.Annotation(marks.Generate).String()) {
			if o.At("data", key).String() != "" || o.At("stringData", key).String() != "" {
				continue
			}
			value := live.At("data", key).String()
			if value == "" {
				var text string
				for len(text) < config.Length {
					text += rand.Text()
				}
				value = base64.StdEncoding.EncodeToString([]byte(text[:config.Length]))
			}
			if o.At("stringData", key).Exists() {
				o.At("stringData", key).Delete()
			}
			o.At("data", key).Set(value)
		}
		return nil
	})
	return p
}

// liveSecret returns the Secret in the cluster, or its newest version, or nil.
func liveSecret(c *sdk.Call, o *sdk.Object) (*sdk.Object, error) {
	if c.Operation() == sdk.OperationRender {
		return nil, nil
	}
	live, err := c.Lookup(sdk.Lookup{APIVersion: "v1", Kind: "Secret", Namespace: o.Namespace(), Name: o.Name()})
	if err != nil || live != nil || !o.Annotation(marks.Versioned).Exists() {
		return live, err
	}
	versions, err := c.List(sdk.List{APIVersion: "v1", Kind: "Secret", Namespace: o.Namespace(), LabelSelector: marks.Association + "=" + marks.AssociationOf(pipeline.ID{Kind: "Secret", Namespace: cmp.Or(o.Namespace(), c.Namespace()), Name: o.Name()})})
	for _, version := range versions {
		if live == nil || cmp.Or(len(version.Name())-len(live.Name()), strings.Compare(version.Name(), live.Name())) > 0 {
			live = version
		}
	}
	return live, err
}
