package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

type renameFlags struct {
	app             appFlags
	name, namespace string
	lockTimeout     time.Duration
}

func newRenameCommand(s *session) *cobra.Command {
	var flags renameFlags
	cmd := &cobra.Command{
		Use:   "rename",
		Short: "Give an app another name, or move its record",
		Long: `Give an app another name, or move its record to another namespace.

Its objects stay as and where they are, and it keeps its history.`,
		Example: "  davit rename -a shop --new-name store",
		RunE:    func(cmd *cobra.Command, _ []string) error { return s.rename(cmd.Context(), &flags) },
	}
	flags.app.register(cmd)
	addFlags(cmd, "Rename", func(set *pflag.FlagSet) {
		set.StringVar(&flags.name, "new-name", "", "The app's new `name`")
		set.StringVar(&flags.namespace, "new-namespace", "", "The new `namespace` of its record")
		addLockTimeoutFlag(set, "", &flags.lockTimeout)
	})
	return cmd
}

func (s *session) rename(ctx context.Context, f *renameFlags) error {
	if f.name == "" && f.namespace == "" {
		return errors.New("Expected either --new-name or/and --new-namespace to be supplied")
	}
	if strings.HasPrefix(f.app.name, labelAppPrefix) {
		return fmt.Errorf("App '%s' is only a label, and has no record to rename", f.app.name)
	}
	client, target, err := s.connectTo(ctx, &f.app)
	if err != nil {
		return err
	}
	app, err := client.App(ctx, target)
	if err != nil {
		return err
	}
	name, namespace := cmp.Or(f.name, app.Name), cmp.Or(f.namespace, app.Namespace)
	s.ui.Linef("Renaming '%s' (namespace: %s) to '%s' (namespace: %s) (app changes will not be renamed)", app.Name, app.Namespace, name, namespace)
	if err := s.ui.Confirm(ctx); err != nil {
		return err
	}
	return client.Rename(ctx, target, name, namespace, lockTimeout(f.lockTimeout))
}
