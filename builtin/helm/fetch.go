package helm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/registry"
	"sigs.k8s.io/yaml"

	"davit.dev/davit/internal/registries"
)

const (
	layerType       = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	maxDownload     = 100 << 20
	downloadTimeout = 5 * time.Minute
)

// shown leaves the credentials out of an address.
func shown(ref string) string {
	if address, err := url.Parse(ref); err == nil && address.Host != "" {
		return (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}).String()
	}
	return ref
}

// locate returns the path of a chart, which it downloads into the cache if need be.
func locate(ctx context.Context, c Chart) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	if strings.HasPrefix(c.Repo, "oci://") {
		c.Ref, c.Repo = strings.TrimSuffix(c.Repo, "/")+"/"+c.Ref, ""
	}
	switch {
	case c.Repo != "":
		return fromRepository(ctx, c)
	case strings.HasPrefix(c.Ref, "oci://"):
		return fromRegistry(ctx, c)
	case c.Version != "":
		return "", errors.New("--chart-version chooses among the charts of a registry or of --repo, and this is a single chart")
	case strings.HasPrefix(c.Ref, "http://"), strings.HasPrefix(c.Ref, "https://"):
		data, err := download(ctx, c.Ref)
		if err != nil {
			return "", err
		}
		return store(digestOf(data), data)
	}
	if _, err := os.Stat(c.Ref); err != nil {
		return "", errors.New("there is no such folder or archive; for a chart of a repository, give its name and --repo URL")
	}
	return c.Ref, nil
}

func digestOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// cached returns where the cache keeps a key, and whether it has that.
func cached(key string) (path string, ok bool) {
	dir := os.Getenv("DAVIT_CACHE_DIR")
	if dir == "" {
		user, err := os.UserCacheDir()
		if err != nil {
			return "", false
		}
		dir = filepath.Join(user, "davit")
	}
	path = filepath.Join(dir, "charts", digestOf([]byte(key))+".tgz")
	return path, isRegular(path)
}

// store puts an archive into the cache, whole or not at all.
func store(key string, data []byte) (string, error) {
	path, _ := cached(key)
	if path == "" {
		return "", errors.New("there is no folder for downloaded charts: set DAVIT_CACHE_DIR")
	}
	partial := fmt.Sprintf("%s.%d.partial", path, os.Getpid())
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(partial, data, 0o600), os.Rename(partial, path)); err != nil {
		return "", fmt.Errorf("%w; set DAVIT_CACHE_DIR to a folder that you may write to", err)
	}
	return path, nil
}

func download(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, errors.New("its address is malformed")
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", shown(address), errors.Unwrap(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: the server answered %d %s", shown(address), response.StatusCode, http.StatusText(response.StatusCode))
	}
	return io.ReadAll(http.MaxBytesReader(nil, response.Body, maxDownload))
}

// newest picks a version by --chart-version. Without one, pre-releases do not count.
func newest(versions []string, wanted string) (string, error) {
	if slices.Contains(versions, wanted) {
		return wanted, nil
	}
	constraint, err := semver.NewConstraint(cmp.Or(wanted, "*"))
	if err != nil {
		return "", fmt.Errorf("--chart-version %q is neither a version nor a range", wanted)
	}
	var best *semver.Version
	for _, text := range versions {
		if version, err := semver.NewVersion(text); err == nil && constraint.Check(version) && (best == nil || version.GreaterThan(best)) {
			best = version
		}
	}
	if best == nil {
		return "", fmt.Errorf("none of its %d versions is %s: check the name and --chart-version", len(versions), cmp.Or(wanted, "a release"))
	}
	return best.Original(), nil
}

// fromRepository needs no network for an exact version that it has seen.
func fromRepository(ctx context.Context, c Chart) (string, error) {
	key := func(version string) string { return shown(c.Repo) + " " + c.Ref + " " + version }
	if path, ok := cached(key(c.Version)); ok {
		return path, nil
	}
	base, err := url.Parse(strings.TrimSuffix(c.Repo, "/") + "/")
	if err != nil {
		return "", errors.New("--repo is no URL")
	}
	text, err := download(ctx, base.JoinPath("index.yaml").String())
	if err != nil {
		return "", err
	}
	var index struct {
		Entries map[string][]struct {
			Version, Digest string
			URLs            []string
		}
	}
	if err := yaml.Unmarshal(text, &index); err != nil || index.Entries == nil {
		return "", fmt.Errorf("%s has no index of charts: check --repo", shown(c.Repo))
	}
	if len(index.Entries[c.Ref]) == 0 {
		return "", errors.New("the repository has no chart of that name: check it, and --repo")
	}
	var versions []string
	for _, entry := range index.Entries[c.Ref] {
		versions = append(versions, entry.Version)
	}
	version, err := newest(versions, c.Version)
	if err != nil {
		return "", err
	}
	if path, ok := cached(key(version)); ok {
		return path, nil
	}
	entry := index.Entries[c.Ref][slices.Index(versions, version)]
	address, err := base.Parse(append(entry.URLs, "")[0])
	if err != nil || len(entry.URLs) == 0 {
		return "", errors.New("the index has no address for it")
	}
	if address.Scheme == "oci" {
		return fromRegistry(ctx, Chart{Ref: address.String(), Version: version})
	}
	if address.Scheme == base.Scheme && address.Host == base.Host {
		address.User = base.User
	}
	data, err := download(ctx, address.String())
	if err != nil {
		return "", err
	}
	if want := strings.TrimPrefix(entry.Digest, "sha256:"); want != "" && want != digestOf(data) {
		return "", errors.New("the download does not have the digest that the index states")
	}
	return store(key(version), data)
}

// fromRegistry asks what a tag means now, and takes what it last meant only if the registry cannot be reached.
func fromRegistry(ctx context.Context, c Chart) (path string, err error) {
	reference, err := registry.ParseReference(strings.TrimPrefix(c.Ref, "oci://"))
	if err != nil {
		return "", fmt.Errorf("%w; write oci://HOST/NAME, with :TAG or --chart-version", err)
	}
	repository, tag := registries.Open(reference), reference.Reference
	if _, err := semver.StrictNewVersion(strings.TrimPrefix(c.Version, "v")); tag == "" && err == nil {
		tag = c.Version
	}
	lastMeant := func() string { return reference.Registry + "/" + reference.Repository + " " + tag }
	err = registries.Do(ctx, repository, downloadTimeout, func(ctx context.Context) error {
		if tag == "" {
			tags, err := registry.Tags(ctx, repository)
			for i := range tags { // a tag cannot hold a plus
				tags[i] = strings.ReplaceAll(tags[i], "_", "+")
			}
			if err == nil {
				tag, err = newest(tags, c.Version)
			}
			if err != nil {
				return err
			}
		}
		_, text, err := oras.FetchBytes(ctx, repository, strings.ReplaceAll(tag, "+", "_"), oras.DefaultFetchBytesOptions)
		if err != nil {
			return err
		}
		var artifact ocispec.Manifest
		_ = json.Unmarshal(text, &artifact) // then it has no layer
		i := slices.IndexFunc(artifact.Layers, func(layer ocispec.Descriptor) bool { return layer.MediaType == layerType && layer.Size <= maxDownload })
		if i < 0 {
			return errors.New("it is no Helm chart of at most 100 MiB")
		}
		path, _ = cached(lastMeant())
		if data, err := os.ReadFile(path); err == nil && "sha256:"+digestOf(data) == artifact.Layers[i].Digest.String() {
			return nil
		}
		data, err := content.FetchAll(ctx, repository, artifact.Layers[i])
		if err == nil {
			path, err = store(lastMeant(), data)
		}
		return err
	})
	if last, ok := cached(lastMeant()); ok && registries.Unreachable(err) && ctx.Err() == nil {
		return last, nil
	}
	return path, err
}
