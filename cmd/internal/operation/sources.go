package operation

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"davit.dev/davit/builtin/helm"
	"davit.dev/davit/cmd/internal/outside"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// Sources name the manifests of an app. They add up.
type Sources struct {
	// Files are files, folders and URLs, or "-" for stdin.
	Files          []string
	Kustomizations []string
	// LoadRestrictor is as in [kustomize.Parser].
	LoadRestrictor string
	// Chart has no Ref if there is none. HasSecondChart is a fault of the command line.
	Chart          helm.Chart
	HasSecondChart bool
	// Charts is shared by the apps of a run.
	Charts *helm.Loader
	// KubeVersion and APIVersions stand in for a cluster's, where there is none.
	KubeVersion string
	APIVersions []string
	// SOPS decrypts files and values with the user's sops program.
	SOPS bool
	// Outside is what a project has named among these that is not its own.
	Outside outside.Secrets
}

// ErrNoSources means that nothing was named to read.
var ErrNoSources = errors.New("Expected at least one --file (-f) specified with a file or directory path, or --chart, or -k")

// Rendered reports whether another tool's format is among the sources.
func (s Sources) Rendered() bool { return s.Chart.Ref != "" || len(s.Kustomizations) > 0 }

func (s Sources) check() error {
	c := s.Chart
	onStdin := c.ReadsStdin()
	if slices.Contains(s.Files, "-") || slices.Contains(s.Files, "/dev/stdin") {
		onStdin = append(onStdin, "--file")
	}
	switch {
	case s.HasSecondChart:
		return errors.New("Expected one chart: deploy each as an app of its own, or make them the dependencies of one chart")
	case len(onStdin) > 1:
		return fmt.Errorf("Expected only one of %s to read stdin", strings.Join(onStdin, " and "))
	case c.Ref == "" && (c.Username != "" || c.PasswordStdin || c.CAFile != ""):
		return errors.New("Expected --chart: --username, --password-stdin and --ca-file are for downloading one, not for the cluster")
	case len(s.Kustomizations) == 0 && s.LoadRestrictor != "":
		return errors.New("Expected -k: --load-restrictor is about a kustomization")
	case c.Ref == "" && (c.Repo+c.Version != "" || len(slices.Concat(c.Values, c.Set, c.SetJSON, c.SetString, c.SetFile, c.SetLiteral)) > 0):
		return errors.New("Expected --chart: --values, --set, --repo and --chart-version are about one")
	case c.Ref == "" && (len(c.Regenerate) > 0 || c.ResetValues || c.SkipCRDs):
		return errors.New("Expected --chart: --regenerate, --reset-values and --skip-crds are about one")
	case c.Ref == "" && (s.KubeVersion != "" || len(s.APIVersions) > 0):
		return errors.New("Expected --chart: --kube-version and --api-versions are about one")
	}
	return nil
}

// withoutLocalConfig is the last transform, since a plugin may take such an object as its input.
var withoutLocalConfig = pipeline.TransformFunc("the annotation "+marks.LocalConfig, func(obj *pipeline.Object) (*pipeline.Object, error) {
	if value, ok := obj.Annotation(marks.LocalConfig); ok && value != "false" {
		return nil, nil
	}
	return obj, nil
})
