// Package podlogs prints the logs of pods' containers, line by line.
package podlogs

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"davit.dev/davit/cmd/internal/filter"
	"davit.dev/davit/pipeline"
)

// Printer prints logs. Its fields must be set before use; it is then safe for
// concurrent use.
type Printer struct {
	// Open returns a container's log.
	Open func(ctx context.Context, pod pipeline.ID, container string) (io.ReadCloser, error)
	// Containers says whether a pod is wanted, and which of its containers.
	Containers func(pod *pipeline.Object) (names filter.Globs, wanted bool)
	// Tag starts each line with "pod > container | ".
	Tag bool
	// Line gets each line of a log, Note each remark about one, and Fail each error.
	Line, Note func(text string)
	Fail       func(err error)

	streams sync.WaitGroup
	seen    sync.Map // of run
}

// run is one run of a container; each restart has a log of its own.
type run struct {
	pod            pipeline.ID
	uid, container string
	restarts       int64
	started        bool
}

func (r run) tag() string { return r.pod.Name + " > " + r.container }

// Print prints the logs of a pod's containers, one after the other.
func (p *Printer) Print(ctx context.Context, pod *pipeline.Object) {
	for _, run := range p.newRuns(pod) {
		p.print(ctx, run)
	}
}

// Follow starts printing the logs of the containers that have started since it
// last saw the pod.
func (p *Printer) Follow(ctx context.Context, pod *pipeline.Object) {
	for _, run := range p.newRuns(pod) {
		p.streams.Go(func() { p.print(ctx, run) })
	}
}

// Wait returns once all that Follow started has ended.
func (p *Printer) Wait() { p.streams.Wait() }

// Running reports whether a pod is wanted, and may still add to its logs.
func (p *Printer) Running(pod *pipeline.Object) bool {
	_, wanted := p.Containers(pod)
	phase := pod.Text("status", "phase")
	return wanted && phase != "Succeeded" && phase != "Failed"
}

func (p *Printer) newRuns(pod *pipeline.Object) []run {
	names, wanted := p.Containers(pod)
	if !wanted {
		return nil
	}
	var runs []run
	statuses := slices.Concat(pod.List("status", "initContainerStatuses"), pod.List("status", "containerStatuses"))
	for _, container := range slices.Concat(pod.List("spec", "initContainers"), pod.List("spec", "containers")) {
		next := run{pod: pod.ID(), uid: pod.Text("metadata", "uid"), container: field[string](container, "name")}
		for _, status := range statuses {
			if field[string](status, "name") == next.container {
				next.restarts = field[int64](status, "restartCount")
				next.started = field[any](status, "state", "running") != nil ||
					field[any](status, "state", "terminated") != nil || field[any](status, "lastState", "terminated") != nil
			}
		}
		if _, seen := p.seen.LoadOrStore(next, true); !seen && names.Match(next.container) {
			runs = append(runs, next)
		}
	}
	return runs
}

func field[T any](tree any, path ...any) T {
	value, _ := pipeline.Path(path).Get(tree)
	typed, _ := value.(T)
	return typed
}

func (p *Printer) print(ctx context.Context, run run) {
	if !run.started {
		p.Note(fmt.Sprintf("# waiting for '%s' logs to become available...", run.tag()))
		return
	}
	if err := p.copy(ctx, run); err != nil && ctx.Err() == nil {
		p.Fail(fmt.Errorf("Reading logs of '%s': %w", run.tag(), err))
	}
}

func (p *Printer) copy(ctx context.Context, run run) error {
	stream, err := p.Open(ctx, run.pod, run.container)
	if err != nil {
		return err
	}
	defer stream.Close()
	p.Note(fmt.Sprintf("# starting tailing '%s' logs", run.tag()))
	prefix := ""
	if p.Tag {
		prefix = run.tag() + " | "
	}
	for reader := bufio.NewReader(stream); ; {
		line, err := reader.ReadString('\n')
		if line != "" {
			p.Line(prefix + strings.TrimRight(line, "\r\n"))
		}
		if errors.Is(err, io.EOF) {
			p.Note(fmt.Sprintf("# ending tailing '%s' logs", run.tag()))
			return nil
		}
		if err != nil {
			return err
		}
	}
}
