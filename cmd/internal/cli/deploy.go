package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"davit.dev/davit/engine"
)

func newDeployCommand(s *session) *cobra.Command {
	var flags deployFlags
	cmd := &cobra.Command{
		Use:     "deploy",
		Aliases: []string{"d", "dep"},
		Short:   "Make the cluster match the manifests of an app",
		Long: `Make the cluster match the manifests of an app.

It reads the manifests, asks the server what they would change, shows that and asks you.
Then it applies the changes in order, waits until they are ready, and prunes what has
left the manifests. Nothing is written before you agree.`,
		Example: `  # Deploy a folder, and see the text diff before agreeing
  davit deploy -a shop -f config/ --diff-changes

  # Deploy what another tool prints; stdin is taken, so agree beforehand
  cat config/*.yaml | davit deploy -a shop -f - --yes

  # Only tell whether anything would change: exit 2 if not, 3 if so
  davit deploy -a shop -f config/ --diff-run --diff-exit-status

  # Update the ConfigMaps, and leave all else alone
  davit deploy -a shop -f config/ --filter-kind ConfigMap`,
		Annotations: trait(decorated),
		RunE: func(cmd *cobra.Command, _ []string) error {
			// Connecting first lets the handshake run while the files are read.
			if _, _, err := s.connectTo(cmd.Context(), &flags.app); err != nil {
				return err
			}
			prepared, err := s.prepareDeploy(cmd.Context(), &flags)
			if err != nil {
				return err
			}
			return s.deploy(cmd.Context(), &flags, prepared)
		},
	}
	flags.register(cmd)
	s.addOutputFlag(cmd, planFormats...)
	return cmd
}

func (s *session) deploy(ctx context.Context, f *deployFlags, prepared *deployment) error {
	client, err := s.connect(ctx)
	if err != nil {
		return err
	}
	request := prepared.request
	s.useMasks(prepared.rules, f.diff.mask)
	plan, err := client.Plan(ctx, request)
	if err != nil {
		return err
	}
	s.showStoredHashes(ctx, prepared.rules, plan.Changes)
	// Writing the file now finds a bad path before the cluster is changed.
	if err := f.record.writeSpec(plan.RecordSpec()); err != nil {
		return err
	}
	deploy := &flow{
		session: s, client: client, kind: "Deploy", diff: &f.diff, apply: &f.apply, options: f.record.withHistory(f.apply.options()),
		refusal: func(plan *engine.Plan) error { return f.allow.refusal(request, plan) },
		logs:    f.logs.during(request.Target),
	}
	if f.rollbackOnFailure {
		deploy.recovery = s.rollbackOnFailure(deploy, f, prepared)
	}
	result, err := deploy.run(ctx, plan)
	if result != nil && len(result.RecordSpec) > 0 {
		if failed := f.record.writeSpec(result.RecordSpec); failed != nil {
			return errors.Join(failureOf(err), failed)
		}
	}
	return err
}
