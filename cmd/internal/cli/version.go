package cli

import (
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"davit.dev/davit/cmd/internal/report"
)

// kappVersion is the release of kapp that davit stands in for.
const kappVersion = "0.64.0"

type buildInfo struct {
	report.Envelope
	Version     string `json:"version"`
	Commit      string `json:"commit,omitempty"`
	KappVersion string `json:"kappVersion"`
	Go          string `json:"go"`
	Platform    string `json:"platform"`
}

func thisBuild() buildInfo {
	build := buildInfo{Envelope: report.NewEnvelope("Version"), KappVersion: kappVersion, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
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
	if build.Version = strings.TrimPrefix(build.Version, "v"); build.Version == "" {
		build.Version = "0.0.0-devel"
	}
	return build
}

func newVersionCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  davit version",
		RunE:    func(*cobra.Command, []string) error { return s.printVersion() },
	}
	s.addOutputFlag(cmd, "json")
	return cmd
}

func (s *session) printVersion() error {
	build := thisBuild()
	if s.output != "" {
		s.printJSON(build)
		return nil
	}
	if s.kapp() {
		s.ui.Block("kapp version " + kappVersion + "\n")
		return nil
	}
	text := "davit version " + build.Version + "\n"
	if build.Commit != "" {
		text += "commit " + build.Commit + "\n"
	}
	s.ui.Block(text + "compatible with kapp version " + kappVersion + "\n")
	return nil
}
