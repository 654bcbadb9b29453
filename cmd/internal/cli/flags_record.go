package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"davit.dev/davit/engine"
)

// recordFlags are about what a deploy leaves on record.
type recordFlags struct {
	keepChanges int
	specFile    string
}

func (f *recordFlags) register(cmd *cobra.Command) {
	addFlags(cmd, "App", func(set *pflag.FlagSet) {
		set.Var(atLeast(0, &f.keepChanges, 200), "app-changes-max-to-keep", "Keep this `number` of app changes; 0 writes none")
		set.StringVar(&f.specFile, "app-metadata-file-output", "", "Write the app's record to this `file`, as JSON")
	})
}

// withHistory returns options with the length of the app's history, where zero is the engine's default.
func (f *recordFlags) withHistory(options engine.ApplyOptions) engine.ApplyOptions {
	if options.KeepChanges = f.keepChanges; f.keepChanges <= 0 {
		options.KeepChanges = -1
	}
	return options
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
