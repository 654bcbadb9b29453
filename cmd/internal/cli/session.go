package cli

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"davit.dev/davit/cmd/internal/plugincmd"
	"davit.dev/davit/cmd/internal/report"
	"davit.dev/davit/cmd/internal/ui"
	"davit.dev/davit/engine"
)

// session is what the commands of one run share. Its ui and log are ready once
// the flags are parsed.
type session struct {
	program        string
	stdin          io.Reader
	stdout, stderr io.Writer

	global globalFlags
	// output is the value of -o, or "" for kapp's output.
	output string

	ui   *ui.UI
	log  hclog.Logger
	view report.View

	// client and plugins are made on first use.
	client  *engine.Client
	plugins *plugincmd.Chain
	// applying, if set, takes the engine's events.
	applying atomic.Pointer[func(engine.Event)]
	// warned has the messages of the findings that were shown.
	warned sync.Map
	// group, if set, takes the documents of -o json.
	group *groupRun

	dataOnly bool // the command has that trait
	quiet    bool // leave out "Succeeded"
	printed  bool // -o json has its document
	// cleanups run last to first when the command ends.
	cleanups []func() error
}

func newSession(program string, stdin io.Reader, stdout, stderr io.Writer) *session {
	return &session{program: program, stdin: stdin, stdout: stdout, stderr: stderr, log: hclog.NewNullLogger()}
}

// kapp reports whether the program runs under the name kapp, and so prints only
// what kapp would.
func (s *session) kapp() bool { return s.program == asKapp }

type globalFlags struct {
	cluster clusterFlags
	profile profileFlags
	ui      ui.Options
	debug   bool
}

func (f *globalFlags) register(root *cobra.Command) {
	addFlagsTo(root.PersistentFlags(), "Cluster", f.cluster.register)
	addFlagsTo(root.PersistentFlags(), "Global", func(set *pflag.FlagSet) {
		set.BoolVarP(&f.ui.Yes, "yes", "y", false, "Answer every prompt with yes")
		set.BoolVar(&f.ui.JSON, "json", false, "Print tables and lines as one JSON object, in kapp's shape")
		set.StringSliceVar(&f.ui.Columns, "column", nil, "Show only these `columns` of a table, hidden ones too")
		set.BoolVar(&f.ui.Color, "color", true, "Use colour on a terminal ($NO_COLOR and $FORCE_COLOR count too)")
		set.BoolVar(&f.debug, "debug", false, "Log each request and its time to stderr")
		f.profile.register(set)
	})
}

// start acts on the global flags, just before a command runs.
func (s *session) start(cmd *cobra.Command) error {
	options := s.global.ui
	options.TTY, _ = cmd.Flags().GetBool("tty") // groups have no such flag
	options.Data = s.output != ""
	s.dataOnly = printsDataOnly(cmd)
	s.quiet = options.Data || s.dataOnly
	if options.JSON && options.Data {
		s.global.ui.JSON, s.output = false, ""
		return errors.New("--json and --output exclude each other: --json has kapp's shape, -o json is typed")
	}
	s.ui = ui.New(s.stdin, s.stdout, s.stderr, options)
	s.view = report.View{Color: s.ui.Enabled, Kapp: s.kapp(), Secrets: report.NewSecrets(nil)}
	if s.ui.Live() {
		s.view.Width, _ = s.ui.Size()
	}

	level := hclog.Info
	if s.global.debug {
		level = hclog.Debug
	}
	s.log = hclog.New(&hclog.LoggerOptions{
		Level:       level,
		Output:      ui.Lines(func(line string) { s.ui.Notice(ui.Safe(line)) }),
		DisableTime: !s.global.debug,
	})

	stop, err := s.global.profile.start()
	if err != nil {
		return err
	}
	s.atExit(stop)
	return nil
}

func (s *session) atExit(cleanup func() error) { s.cleanups = append(s.cleanups, cleanup) }
