package readymade

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"

	"davit.dev/davit/internal/marks"
	"davit.dev/davit/sdk"
)

// configName is a ConfigMap or a Secret.
type configName struct{ kind, namespace, name string }

func checksum() *sdk.Plugin {
	p := &sdk.Plugin{
		Name: "checksum", Version: version, Summary: "Restarts pods when a ConfigMap or Secret of the app that they use changes",
		Grants: []sdk.Grant{sdk.GrantSecrets}, Lookups: []sdk.Lookup{{APIVersion: "v1", Kind: "ConfigMap"}, {APIVersion: "v1", Kind: "Secret"}},
	}
	match := append(sdk.Kinds("apps", "Deployment", "StatefulSet", "DaemonSet"), sdk.Kinds("", "ConfigMap", "Secret")...)
	p.TransformAll(match, func(c *sdk.Call, objects []*sdk.Object) error {
		contents, anywhere := map[configName]string{}, map[configName]string{}
		for _, o := range objects {
			if o.Group() == "" {
				content := contentOf(o)
				contents[configName{o.Kind(), cmp.Or(o.Namespace(), c.Namespace()), o.Name()}] = content
				anywhere[configName{kind: o.Kind(), name: o.Name()}] += content
			}
		}
		for _, o := range objects {
			var used []string
			for _, name := range configsUsedBy(o, cmp.Or(o.Namespace(), c.Namespace())) {
				// --into-ns and --map-ns may yet bring together what the manifests put in different namespaces.
				if content, found := anywhere[configName{kind: name.kind, name: name.name}]; found && contents[name] == "" {
					contents[name] = content
				}
				// What a partial deploy leaves out is still the app's, and must count as before.
				if _, known := contents[name]; !known && c.Partial() {
					live, err := c.Lookup(sdk.Lookup{APIVersion: "v1", Kind: name.kind, Namespace: name.namespace, Name: name.name})
					if err != nil {
						return err
					}
					if contents[name] = ""; live.Annotation(marks.Identity).Exists() {
						contents[name] = contentOf(live)
					}
				}
				if contents[name] != "" {
					used = append(used, name.kind+"/"+name.name+contents[name])
				}
			}
			if slices.Sort(used); len(used) > 0 {
				sum := sha256.Sum256([]byte(strings.Join(slices.Compact(used), "\n")))
				o.PodTemplate().At("metadata", "annotations", "davit.dev/checksum").Set(hex.EncodeToString(sum[:8]))
			}
		}
		return nil
	})
	return p
}

// contentOf is the same for a manifest and its live object.
func contentOf(o *sdk.Object) string {
	values := map[string]string{}
	for _, section := range []string{"data", "binaryData", "stringData"} {
		for _, key := range o.At(section).Keys() {
			if values[key] = o.At(section, key).String(); section == "stringData" {
				values[key] = base64.StdEncoding.EncodeToString([]byte(values[key]))
			}
		}
	}
	text, _ := json.Marshal(values) // strings always marshal
	return string(text)
}

func configsUsedBy(o *sdk.Object, namespace string) (names []configName) {
	add := func(holder sdk.Field, configMap, secret, secretKey string) {
		for kind, field := range map[string]sdk.Field{"ConfigMap": holder.At(configMap, "name"), "Secret": holder.At(secret, secretKey)} {
			if field.String() != "" {
				names = append(names, configName{kind, namespace, field.String()})
			}
		}
	}
	for _, volume := range o.PodTemplate().At("spec", "volumes").Items() {
		add(volume, "configMap", "secret", "secretName")
		for _, source := range volume.At("projected", "sources").Items() {
			add(source, "configMap", "secret", "name")
		}
	}
	for _, container := range o.Containers() {
		for _, source := range container.At("envFrom").Items() {
			add(source, "configMapRef", "secretRef", "name")
		}
		for _, env := range container.At("env").Items() {
			add(env.At("valueFrom"), "configMapKeyRef", "secretKeyRef", "name")
		}
	}
	return names
}
