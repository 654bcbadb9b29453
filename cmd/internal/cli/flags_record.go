package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// recordFlags are about what a deploy leaves on record.
type recordFlags struct {
	keepChanges, keepRevisions int
	specFile                   string
	registered                 bool
}

func (f *recordFlags) register(cmd *cobra.Command) {
	f.registered = true
	addFlags(cmd, "App", func(set *pflag.FlagSet) {
		set.Var(atLeast(0, &f.keepChanges, 200), "app-changes-max-to-keep", "Keep this `number` of app changes; 0 writes none")
		set.Var(atLeast(1, &f.keepRevisions, 10), "revisions-max-to-keep", "Keep this `number` of revisions, and always the last successful one")
		set.StringVar(&f.specFile, "app-metadata-file-output", "", "Write the app's record to this `file`, as JSON")
	})
}

// changesToKeep turns the flag into the engine's option, where zero is the default.
// A command without the flag keeps that.
func (f *recordFlags) changesToKeep() int {
	if f.registered && f.keepChanges == 0 {
		return -1
	}
	return f.keepChanges
}

func (f *recordFlags) writeSpec(spec []byte) error {
	if f.specFile == "" {
		return nil
	}
	if err := os.WriteFile(f.specFile, spec, 0o666); err != nil {
		return fmt.Errorf("--app-metadata-file-output: %w", err)
	}
	return nil
}
