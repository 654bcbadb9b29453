package readymade

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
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
		tags, digests, err := config.byFullName()
		if err != nil {
			return err
		}
		tagged := false
		for _, o := range objects {
			for _, field := range imageFields(o) {
				image := parseImage(field.String())
				tag, ok := tags[image.fullName()]
				if tagged = tagged || ok; ok && tag != image.tag {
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
		if len(tags) > 0 && !tagged && !c.Partial() {
			c.Warn(nil, "tags names no image of the app: check its names")
		}
		return nil
	})
	return p
}

func (c imagesConfig) byFullName() (tags, digests map[string]string, err error) {
	if !validMirror.MatchString(c.Mirror) {
		return nil, nil, errors.New("mirror must be a host, with or without a port and a path, such as mirror.example.com/images")
	}
	tags, digests = map[string]string{}, map[string]string{}
	for name, tag := range c.Tags {
		if !validTag.MatchString(tag) {
			return nil, nil, fmt.Errorf("the tag of %s must be letters, digits, dots, dashes and underscores, not %q", name, tag)
		}
		tags[parseImage(name).fullName()] = tag
	}
	for ref, digest := range c.Digests {
		digest = digest[strings.LastIndex(digest, "@")+1:] // a lock file may repeat the name
		if !validDigest.MatchString(digest) {
			return nil, nil, fmt.Errorf("the digest of %s must be like sha256: and 64 hex digits", ref)
		}
		digests[parseImage(ref).key()] = digest
	}
	return tags, digests, nil
}

func imageFields(o *sdk.Object) (fields []sdk.Field) {
	for _, container := range o.Containers() {
		fields = append(fields, container.At("image"))
	}
	for _, volume := range o.PodTemplate().At("spec", "volumes").Items() {
		fields = append(fields, volume.At("image", "reference"))
	}
	return slices.DeleteFunc(fields, func(field sdk.Field) bool { return field.String() == "" })
}

var (
	validMirror = regexp.MustCompile(`^([\w.:\[\]-]+(/[\w.-]+)*/?)?$`)
	validTag    = regexp.MustCompile(`^\w[\w.-]*$`)
	validDigest = regexp.MustCompile(`^sha(256:[0-9a-f]{64}|512:[0-9a-f]{128})$`)
)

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
	} else if host == "index.docker.io" {
		host = "docker.io"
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
