package cli

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"davit.dev/davit/cmd/internal/operation"
	"davit.dev/davit/cmd/internal/podlogs"
	"davit.dev/davit/cmd/internal/ui"
	"davit.dev/davit/engine"
	"davit.dev/davit/pipeline"
)

// logGrace is how long a deploy that is done goes on reading open logs.
const logGrace = time.Second

type deployLogFlags struct{ annotated, all bool }

func (f *deployLogFlags) register(cmd *cobra.Command) {
	addFlags(cmd, "Wait", func(set *pflag.FlagSet) {
		set.BoolVar(&f.annotated, "logs", true, "Show the logs of pods annotated kapp.k14s.io/deploy-logs")
		set.BoolVar(&f.all, "logs-all", false, "Show the logs of all the app's pods")
	})
}

// logStream shows pods' logs between start and stop. A nil one shows none.
type logStream struct {
	client  *engine.Client
	target  engine.Target
	printer *podlogs.Printer

	watch                     sync.WaitGroup
	stopWatching, stopReading context.CancelFunc
	reading                   context.Context
}

// open notes which pods exist already. It returns nil if no pod can have logs to
// show, so that an ordinary deploy spends no request on them.
func (f *deployLogFlags) open(ctx context.Context, out *output, client *engine.Client, run *operation.Run) *logStream {
	plan := run.Plan
	requested := func(change *pipeline.Change) bool { return podlogs.Requested(change.Object()) }
	if !f.annotated || run.Automatic || run.Kind == operation.KindDelete || len(plan.Pending()) == 0 {
		return nil
	}
	out.dialect.BeforeLogs(ctx, client, run.Target, plan)
	if !f.all && !slices.ContainsFunc(plan.Changes, requested) {
		return nil
	}
	existing, err := client.Pods(ctx, run.Target)
	if missing := (*engine.NotFoundError)(nil); err != nil && !errors.As(err, &missing) {
		out.Warn("Showing no logs: " + err.Error())
		return nil
	}
	text := func(line string) string { return "logs | " + ui.SafeLines(line) }
	printer := &podlogs.Printer{
		Open:       client.Logs,
		Containers: podlogs.DuringDeploy(existing, f.all),
		Tag:        true,
		Line:       func(line string) { out.Block(text(line) + "\n") },
		Note:       func(note string) { out.Progress(text(out.scrub(note))) },
		Fail:       func(err error) { out.Warn(out.scrub(err.Error())) },
	}
	hidePodSecrets(ctx, out, client, printer)
	return &logStream{client: client, target: run.Target, printer: printer}
}

// start follows the pods. The app's record must exist by now.
func (l *logStream) start(ctx context.Context) {
	if l == nil {
		return
	}
	l.reading, l.stopReading = context.WithCancel(ctx)
	ctx, l.stopWatching = context.WithCancel(l.reading)
	l.watch.Go(func() {
		if err := followPods(ctx, l.reading, l.client, l.target, l.printer); err != nil && ctx.Err() == nil {
			l.printer.Fail(err)
		}
	})
}

func (l *logStream) stop() {
	if l == nil || l.reading == nil {
		return
	}
	defer l.stopReading()
	l.stopWatching()
	l.watch.Wait()
	// A short Job may be over before the watch has told of its pod.
	pods, _ := l.client.Pods(l.reading, l.target) // the watch has reported any failure
	for _, pod := range pods {
		l.printer.Follow(l.reading, pod)
	}
	// A log that has ended is read to its end; one that goes on is cut short.
	grace := logGrace
	if !slices.ContainsFunc(pods, l.printer.Running) {
		grace = 10 * logGrace
	}
	defer time.AfterFunc(grace, l.stopReading).Stop()
	l.printer.Wait()
}
