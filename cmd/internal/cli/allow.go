package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"davit.dev/davit/engine"
)

// allowFlags confine a deploy to some namespaces.
type allowFlags struct {
	check, anyNamespace, cluster bool
	namespaces                   []string
}

func (f *allowFlags) register(cmd *cobra.Command) {
	addFlags(cmd, "Check", func(set *pflag.FlagSet) {
		set.BoolVar(&f.check, "allow-check", false, "Refuse manifests outside the namespaces of -n, --into-ns, --map-ns and --allow-ns")
		set.StringSliceVar(&f.namespaces, "allow-ns", nil, "With --allow-check, allow this `namespace` too (repeats)")
		set.BoolVar(&f.anyNamespace, "allow-all-ns", false, "With --allow-check and no --allow-ns, allow every namespace")
		set.BoolVar(&f.cluster, "allow-cluster", false, "With --allow-check, allow cluster-scoped manifests")
	})
}

// refusal names the manifests of a plan that are where the flags do not allow them.
func (f *allowFlags) refusal(request engine.Deploy, plan *engine.Plan) error {
	if !f.check {
		return nil
	}
	allowed := slices.Concat(f.namespaces, []string{request.Namespace, request.IntoNamespace}, slices.Collect(maps.Values(request.MapNamespaces)))
	anywhere := f.anyNamespace && len(f.namespaces) == 0
	var lines []string
	for _, change := range plan.Changes {
		switch manifest, namespace := change.Manifest, change.ID.Namespace; {
		case manifest == nil:
		case namespace == "" && !f.cluster:
			lines = append(lines, fmt.Sprintf("- Cluster level resource '%s' is not allowed (%s)", manifest, manifest.Source()))
		case namespace != "" && !anywhere && !slices.Contains(allowed, namespace):
			lines = append(lines, fmt.Sprintf("- Resource '%s' is outside of allowed namespaces (%s)", manifest, manifest.Source()))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return errors.New("Validation errors:\n" + strings.Join(lines, "\n"))
}
