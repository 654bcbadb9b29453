package fields_test

import (
	"testing"

	"davit.dev/davit/builtin/internal/fields"
	"davit.dev/davit/pipeline"
)

func TestSuggest(t *testing.T) {
	const container = "spec.template.spec.containers[0]."
	for _, c := range [][3]string{
		{"Deployment", "spec.replica", "replicas"},
		{"Deployment", container + "image_pull_policy", "imagePullPolicy"},
		{"Deployment", container + "evn", "env"},
		{"Deployment", container + "resources.limit", "limits"},
		{"Deployment", container + "colour", ""},
		{"Deployment", container + "image", ""},
		{"Deployment", "metadata.labels.nme", ""},
		{"Widget", "metadata.lables", "labels"},
		{"Widget", "spec.sise", ""},
	} {
		path, _ := pipeline.ParsePath(c[1])
		if got := fields.Suggest("apps/v1", c[0], path); got != c[2] {
			t.Errorf("%s %s: suggests %q, want %q", c[0], c[1], got, c[2])
		}
	}
}
