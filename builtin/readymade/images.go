package readymade

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"davit.dev/davit/sdk"
)

type imagesConfig struct {
	Mirror         string            `doc:"The registry, with or without a path, that takes the place of each image's own"`
	Tags           map[string]string `doc:"The tag for each image, by its name"`
	Digests        map[string]string `doc:"The digest for each image, by NAME:TAG; give a lock file with --plugin-config-file"`
	RequireDigests bool              `doc:"Refuse an image that ends up without a digest"`
}

func images() *sdk.Plugin {
	var config imagesConfig
	p := &sdk.Plugin{Name: "images", Version: version, Summary: "Moves images to a mirror, sets tags, and pins digests from a lock file", Config: &config}
	p.TransformAll(sdk.All(), func(c *sdk.Call, objects []*sdk.Object) error {
		tags, digests := map[string]string{}, map[string]string{}
		for name, tag := range config.Tags {
			tags[parseImage(name).fullName()] = tag
		}
		for ref, digest := range config.Digests {
			digest = digest[strings.LastIndex(digest, "@")+1:] // a lock file may repeat the name
			if !validDigest.MatchString(digest) {
				return fmt.Errorf("the digest of %s must be like sha256: and 64 hex digits", ref)
			}
			digests[parseImage(ref).key()] = digest
		}
		for _, o := range objects {
			for _, container := range o.Containers() {
				field := container.At("image")
				if field.String() == "" {
					continue
				}
				image := parseImage(field.String())
				if tag, ok := tags[image.fullName()]; ok && tag != image.tag {
					image.tag, image.digest = tag, ""
				}
				image.digest = cmp.Or(image.digest, digests[image.key()])
				if image = image.at(strings.TrimSuffix(config.Mirror, "/")); image.digest == "" {
					image.digest = digests[image.key()]
				}
				if image.digest == "" && config.RequireDigests {
					c.Refuse(field, "the image %s has no digest: add it to the lock file", image)
				}
				if image.String() != field.String() {
					field.Set(image.String())
				}
			}
		}
		return nil
	})
	return p
}

var validDigest = regexp.MustCompile(`^sha(256:[0-9a-f]{64}|512:[0-9a-f]{128})$`)

type image struct{ name, tag, digest string }

func parseImage(text string) (i image) {
	i.name, i.digest, _ = strings.Cut(text, "@")
	if colon := strings.LastIndex(i.name, ":"); colon > strings.LastIndex(i.name, "/") {
		i.name, i.tag = i.name[:colon], i.name[colon+1:]
	}
	return i
}

func (i image) String() string {
	return strings.TrimSuffix(strings.TrimSuffix(i.name+":"+i.tag, ":")+"@"+i.digest, "@")
}

// split fills in what Docker Hub's short names leave out.
func (i image) split() (host, path string) {
	host, path, ok := strings.Cut(i.name, "/")
	if !ok || !strings.ContainsAny(host, ".:") && host != "localhost" {
		host, path = "docker.io", i.name
	}
	if host == "docker.io" && !strings.Contains(path, "/") {
		path = "library/" + path
	}
	return host, path
}

func (i image) fullName() string {
	host, path := i.split()
	return host + "/" + path
}

func (i image) key() string { return i.fullName() + ":" + cmp.Or(i.tag, "latest") }

// at moves the image to a mirror, unless it is there.
func (i image) at(mirror string) image {
	if _, path := i.split(); mirror != "" && !strings.HasPrefix(i.name, mirror+"/") {
		i.name = mirror + "/" + path
	}
	return i
}
