package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"davit.dev/davit/internal/dev/tools"
)

// realChart installs -chart with each tool, and measures deploying it again.
// Both run with their default flags, hooks included.
func (b *bench) realChart(ctx context.Context) error {
	const lead, limits = "5 times faster than Helm", "No write, under 250 MB"
	if b.chart == "" {
		b.pass("kube-prometheus-stack, unchanged", lead, "no `-chart`")
		return nil
	}
	chart, err := filepath.Abs(b.chart)
	if err != nil {
		return err
	}
	helm, err := tools.Helm.Path(ctx, os.Stderr)
	if err != nil {
		return err
	}

	s := standings{of: map[string]sample{}}
	var t table
	t.add([]string{"Tool", "Runs"}, sampleColumns)
	for _, c := range []struct {
		name    string
		runs    int
		command []string
	}{
		{davitName, b.runs, []string{b.davit, "deploy", "-a", "app", "--chart", chart, "-y"}},
		{helmName, cmp.Or(b.peerRuns, b.runs), []string{helm, "upgrade", "--install", "app", chart}},
	} {
		err := b.withRig(ctx, b.delay, func(r *rig) error {
			deploy := func() (sample, error) { return r.command(ctx, c.command[0], c.command[1:]...) }
			_, err := deploy()
			if err == nil {
				s.of[c.name], err = repeat(c.runs, deploy)
			}
			return err
		})
		if err != nil {
			return err
		}
		t.add([]string{c.name, fmt.Sprint(c.runs)}, s.of[c.name].cells())
	}

	work, ours := filepath.Base(chart)+", unchanged", s.of[davitName]
	b.print(fmt.Sprintf("%s, %d ms round trip", work, b.delay.Milliseconds()), t)
	b.judgeLead(work, lead, s, helmName, 5)
	b.judge(work, limits, fmt.Sprintf("%d writes, %s", ours.Writes, megabytes(ours.Memory)), ours.Writes == 0 && ours.Memory < 250e6)
	return nil
}
