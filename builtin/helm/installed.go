package helm

import (
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/builtin/manifest"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/internal/redact"
	"davit.dev/davit/pipeline"
)

// Installed is a release that Helm has made.
type Installed struct {
	Revision   int
	AppVersion string
	Values     map[string]any
	// Manifests are the objects and hooks of its last good revision, if it has one, and Failed those of the revisions after it.
	Manifests, Failed []*pipeline.Object
	// Records are the Secrets in which Helm keeps it.
	Records []pipeline.ID

	source string
}

// sourceHash covers what Helm stores of a release's input, which is all but the templates of subcharts.
func sourceHash(version string, templates []*common.File, defaults, values map[string]any) string {
	parts := map[string]any{"": []any{version, maps.Collect(maps.All(defaults)), maps.Collect(maps.All(values))}} // no map is nil
	for _, t := range templates {
		parts[t.Name] = string(t.Data)
	}
	return hash(parts)
}

// record is the part of Helm's stored release that a takeover needs.
type record struct {
	Version int
	Info    struct{ Status string }
	Chart   struct {
		Metadata  struct{ Version, AppVersion string }
		Templates []*common.File
		Values    map[string]any
	}
	Config   map[string]any
	Manifest string
	Hooks    []struct{ Manifest string }
}

// FindInstalled returns the release of that name, or nil if there is none or the user may not list Secrets.
func FindInstalled(ctx context.Context, cluster pipeline.Cluster, name, namespace string) (*Installed, error) {
	secrets, err := cluster.List(ctx, "v1", "Secret", namespace, marks.HelmRecords(name))
	if err != nil && !apierrors.IsForbidden(err) && !apierrors.IsBadRequest(err) {
		return nil, fmt.Errorf("look for the Helm release '%s': %w", name, err)
	}
	var found Installed
	var records []record
	for _, secret := range secrets {
		r, err := decodeRecord(secret)
		if err != nil {
			return nil, fmt.Errorf("%s: Helm's record cannot be read, so the release cannot be taken over: %w", secret.ID(), err)
		}
		records, found.Records = append(records, r), append(found.Records, secret.ID())
	}
	slices.SortFunc(records, func(a, b record) int { return b.Version - a.Version })
	if len(records) == 0 || records[0].Info.Status == "uninstalled" {
		return nil, nil
	}
	if status := records[0].Info.Status; status != "deployed" && status != "failed" && status != "superseded" {
		return nil, fmt.Errorf("the Helm release '%s' (namespace: %s) is %s: let Helm finish, or end that with \"helm rollback\", and deploy again", name, namespace, status)
	}
	found.Revision, found.Values = records[0].Version, records[0].Config
	for _, r := range records {
		objects, err := r.objects(ctx, cluster, namespace)
		if r.Info.Status != "failed" {
			found.Manifests, found.Values, found.AppVersion = objects, r.Config, r.Chart.Metadata.AppVersion
			found.source = sourceHash(r.Chart.Metadata.Version, r.Chart.Templates, r.Chart.Values, r.Config)
			return &found, err
		}
		found.Failed = append(found.Failed, objects...) // what could not be read was not deployed either
	}
	return &found, nil
}

func decodeRecord(secret *pipeline.Object) (r record, err error) {
	packed := redact.Plain(secret, pipeline.Path{redact.Data}, secret.Text(redact.Data, "release"))
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(packed)))
	if err == nil && json.NewDecoder(io.LimitReader(unzipped, maxDownload)).Decode(&r) != nil {
		err = errors.New("it is no release")
	}
	return r, err
}

func (r record) objects(ctx context.Context, cluster pipeline.Cluster, namespace string) ([]*pipeline.Object, error) {
	text := r.Manifest
	for _, hook := range r.Hooks {
		text += "\n---\n" + hook.Manifest
	}
	parsed, err := manifest.Parser{LastKeyWins: true}.Parse(ctx, &pipeline.Env{}, []pipeline.File{{Name: fmt.Sprint("Helm revision ", r.Version), Data: []byte(text)}})
	objects := []*pipeline.Object{}
	for _, obj := range parsed.Objects {
		switch kind, served := cluster.Kind(obj.APIVersion(), obj.ID().Kind); {
		case !served:
		case kind.Namespaced:
			objects = append(objects, obj.With(pipeline.Path{"metadata", "namespace"}, cmp.Or(obj.ID().Namespace, namespace)))
		default:
			objects = append(objects, obj.Without(pipeline.Path{"metadata", "namespace"}))
		}
	}
	return objects, err
}
