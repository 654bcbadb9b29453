package cli

import (
	"cmp"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"davit.dev/davit/cmd/internal/kapp"
	"davit.dev/davit/cmd/internal/report"
)

type buildInfo struct {
	report.Envelope
	Version     string `json:"version"`
	Commit      string `json:"commit,omitempty"`
	KappVersion string `json:"kappVersion"`
	Go          string `json:"go"`
	Platform    string `json:"platform"`
}

func thisBuild() buildInfo {
	build := buildInfo{Envelope: report.NewEnvelope("Version"), KappVersion: kapp.Version, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if info, ok := debug.ReadBuildInfo(); ok {
		if info.Main.Version != "(devel)" {
			build.Version = info.Main.Version
		}
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				build.Commit = setting.Value
			}
		}
	}
	build.Version = cmp.Or(strings.TrimPrefix(build.Version, "v"), "0.0.0-devel")
	return build
}

func newVersionCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  davit version",
		RunE:    func(*cobra.Command, []string) error { return printVersion(e) },
	}
	e.out.addFlag(cmd, "json")
	return cmd
}

func printVersion(e *env) error {
	build := thisBuild()
	if e.out.format != "" {
		e.out.printJSON(build)
		return nil
	}
	e.out.Block(e.out.dialect.Version(build.Version, build.Commit))
	return nil
}
