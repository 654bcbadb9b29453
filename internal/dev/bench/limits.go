package main

import (
	"context"
	"fmt"
	"path/filepath"
	"time"
)

// The scenarios of this file measure davit alone, with no delay.

func (b *bench) realApp(ctx context.Context) error {
	const target = "At most 1.2 s of CPU and 150 MB"
	if b.manifests == "" {
		b.pass("kube-prometheus, unchanged", target, "no `-manifests`")
		return nil
	}
	path, err := filepath.Abs(b.manifests)
	if err != nil {
		return err
	}
	return b.withRig(ctx, 0, func(r *rig) error {
		deploy := func() (sample, error) { return r.command(ctx, b.davit, "deploy", "-a", "app", "-f", path, "-y") }
		if _, err := deploy(); err != nil {
			return err
		}
		s, err := repeat(b.runs, deploy)
		if err == nil {
			b.judge(filepath.Base(path)+", unchanged", target, cpuAndMemory(s), s.CPU <= 1200*time.Millisecond && s.Memory <= 150e6)
		}
		return err
	})
}

func (b *bench) scale(ctx context.Context) error {
	sizes, steps := []int{b.size, 10 * b.size}, []work{create, unchanged}
	samples := map[int]map[work][]sample{sizes[0]: {}, sizes[1]: {}}
	for run := range b.runs {
		for _, size := range sizes {
			manifest := stream(appShape{size: size, ordered: true}.objects())
			err := b.withRig(ctx, 0, func(r *rig) error {
				for _, w := range steps {
					s, err := r.deploy(ctx, "app", manifest)
					if err != nil {
						return err
					}
					progress("%d objects, run %d: %s: %s", size, run+1, w, cpuAndMemory(s))
					samples[size][w] = append(samples[size][w], s)
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
	}

	var t table
	t.add([]string{"Work", "Objects"}, sampleColumns)
	for _, w := range steps {
		for _, size := range sizes {
			t.add([]string{string(w), fmt.Sprint(size)}, medianOf(samples[size][w]).cells())
		}
		small, large := medianOf(samples[sizes[0]][w]), medianOf(samples[sizes[1]][w])
		growth := ratio(large.CPU, small.CPU)
		b.judge(fmt.Sprintf("%s, %d objects", w, sizes[1]), fmt.Sprintf("At most 12 times the CPU of %d, under 400 MB", sizes[0]),
			fmt.Sprintf("%.1f times, %s", growth, megabytes(large.Memory)), growth <= 12 && large.Memory < 400e6)
	}
	b.print("A tenth versioned, in ten change groups", t)
	return nil
}

func (b *bench) hardOrder(ctx context.Context) error {
	size := 10 * b.size
	for _, input := range []struct{ name, manifest string }{
		{"each optionally after all others", optionalCycles(size)},
		{"in one chain, every fourth an Endpoints", mixedChain(size)},
	} {
		// One run, as it takes minutes.
		err := b.withRig(ctx, 0, func(r *rig) error {
			s, err := r.deploy(ctx, "app", input.manifest)
			if err == nil {
				b.judge(fmt.Sprintf("Create, %d objects %s", size, input.name), "At most 10 s of CPU and 400 MB",
					cpuAndMemory(s), s.CPU <= 10*time.Second && s.Memory <= 400e6)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) bigDiff(ctx context.Context) error {
	return b.withRig(ctx, 0, func(r *rig) error {
		if _, err := r.deploy(ctx, "app", bigConfigMap(0)); err != nil {
			return err
		}
		s, err := repeat(b.runs, func() (sample, error) {
			return r.deploy(ctx, "app", bigConfigMap(1), "--diff-run", "--diff-changes")
		})
		if err == nil {
			b.judge("Diff of a 900 KB ConfigMap, a tenth of its lines changed", "Under 0.5 s and 100 MB",
				seconds(s.Wall)+", "+megabytes(s.Memory), s.Wall < 500*time.Millisecond && s.Memory < 100e6)
		}
		return err
	})
}

func (b *bench) startUp(ctx context.Context) error {
	for _, arg := range []string{"version", "--help"} {
		// These runs are short, so noise needs more of them.
		s, err := repeat(7*b.runs, func() (sample, error) { return b.measure(ctx, b.dir, b.davit, arg) })
		if err != nil {
			return err
		}
		b.judge("`davit "+arg+"`", "Under 50 ms", seconds(s.Wall), s.Wall < 50*time.Millisecond)
	}
	return nil
}

func (b *bench) crowded(ctx context.Context) error {
	crds, foreign := b.size/5, 10*b.size
	crowd, err := creates(strangers(crds, foreign))
	if err != nil {
		return err
	}
	var requests []int
	for _, calls := range [][]call{nil, crowd} {
		err := b.withRig(ctx, 0, func(r *rig) error {
			if err := send(ctx, r.cluster.Config, calls); err != nil {
				return err
			}
			s, err := r.deploy(ctx, "app", stream(appShape{size: 5}.objects()))
			requests = append(requests, s.Requests)
			return err
		})
		if err != nil {
			return err
		}
	}
	b.judge(fmt.Sprintf("5 objects among %d CRDs and %d foreign objects", crds, foreign), "As many requests as in an empty cluster",
		fmt.Sprintf("%d and %d", requests[1], requests[0]), requests[1] <= requests[0])
	return nil
}

func cpuAndMemory(s sample) string { return seconds(s.CPU) + " of CPU, " + megabytes(s.Memory) }
