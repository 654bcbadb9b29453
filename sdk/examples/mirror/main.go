// Command mirror is a transform that pulls every image through one registry:
// nginx:1.27 becomes REGISTRY/docker.io/library/nginx:1.27.
package main

import (
	"strings"

	"davit.dev/davit/sdk"
)

func main() { plugin().Main() }

func plugin() *sdk.Plugin {
	var config struct {
		Registry string `json:"registry" required:"true" doc:"The mirror, such as mirror.example.com/cache"`
	}
	p := &sdk.Plugin{Name: "mirror", Version: "1.0.0", Summary: "Moves images to a mirror registry", Config: &config}
	p.Transform(sdk.Workloads(), func(_ *sdk.Call, o *sdk.Object) error {
		prefix := strings.TrimSuffix(config.Registry, "/") + "/"
		for _, container := range o.Containers() {
			image := container.At("image")
			if name := image.String(); name != "" && !strings.HasPrefix(name, prefix) {
				image.Set(prefix + fullName(name))
			}
		}
		return nil
	})
	return p
}

// fullName spells out the parts that Docker implies. A port's colon, which a repository's
// path cannot hold, becomes a hyphen.
func fullName(image string) string {
	host, path, hasSlash := strings.Cut(image, "/")
	if !hasSlash || !strings.ContainsAny(host, ".:") && host != "localhost" {
		host, path = "docker.io", image
	}
	if host == "docker.io" && !strings.Contains(path, "/") {
		path = "library/" + path
	}
	return strings.ReplaceAll(host, ":", "-") + "/" + path
}
