package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// A sample is the cost of one run. Memory is in bytes.
type sample struct {
	Wall, CPU        time.Duration
	Memory           int64
	Requests, Writes int
}

// medianOf takes the median of each figure on its own.
func medianOf(samples []sample) sample {
	return sample{
		Wall:     median(samples, func(s sample) time.Duration { return s.Wall }),
		CPU:      median(samples, func(s sample) time.Duration { return s.CPU }),
		Memory:   median(samples, func(s sample) int64 { return s.Memory }),
		Requests: median(samples, func(s sample) int { return s.Requests }),
		Writes:   median(samples, func(s sample) int { return s.Writes }),
	}
}

// median returns the higher of the middle two if their number is even.
func median[T cmp.Ordered](samples []sample, figure func(sample) T) T {
	values := make([]T, len(samples))
	for i, s := range samples {
		values[i] = figure(s)
	}
	slices.Sort(values)
	return values[len(values)/2]
}

// repeat returns the median of n runs.
func repeat(n int, run func() (sample, error)) (sample, error) {
	samples := make([]sample, n)
	for i := range samples {
		var err error
		if samples[i], err = run(); err != nil {
			return sample{}, err
		}
	}
	return medianOf(samples), nil
}

var sampleColumns = []string{"Wall", "CPU", "Peak memory", "Requests", "Writes"}

func (s sample) cells() []string {
	return []string{seconds(s.Wall), seconds(s.CPU), megabytes(s.Memory), fmt.Sprint(s.Requests), fmt.Sprint(s.Writes)}
}

func seconds(d time.Duration) string {
	switch {
	case d == 0:
		return "-"
	case d < time.Second:
		return fmt.Sprintf("%.0f ms", d.Seconds()*1000)
	default:
		return fmt.Sprintf("%.1f s", d.Seconds())
	}
}

func megabytes(bytes int64) string {
	if bytes == 0 {
		return "-"
	}
	return fmt.Sprintf("%.0f MB", float64(bytes)/1e6)
}

func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }

// A table's first row is its header.
type table [][]string

func (t *table) add(cells ...[]string) { *t = append(*t, slices.Concat(cells...)) }

func (b *bench) print(title string, t table) {
	fmt.Fprintf(b.out, "\n### %s\n\n", title)
	for i, row := range t {
		fmt.Fprintf(b.out, "| %s |\n", strings.Join(row, " | "))
		if i == 0 {
			fmt.Fprintf(b.out, "|%s\n", strings.Repeat("---|", len(row)))
		}
	}
}

// judge adds a row to the table of targets.
func (b *bench) judge(work, target, measured string, met bool) {
	verdict := "**no**"
	if met {
		verdict = "yes"
	}
	b.verdicts.add([]string{work, target, measured, verdict})
}

// pass adds a target that this run cannot judge.
func (b *bench) pass(work, target, why string) {
	b.verdicts.add([]string{work, target, "not measured: " + why, "-"})
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
