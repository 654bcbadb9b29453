package child

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

var (
	pooled = Job[string, string, string, string]{Name: "test", Work: work}
	fresh  = Job[string, string, string, string]{Name: "test-fresh", Work: work, Fresh: true}
)

func init() {
	pooled.ServeIfChild()
	fresh.ServeIfChild()
}

func work(task string, ask func(string) string) (string, error) {
	switch task {
	case "ask":
		return ask("a") + ask("b"), nil
	case "fail":
		return "", errors.New("no luck")
	case "env":
		return os.Getenv("COLOUR"), nil
	case "loop":
		for ask("looping"); ; {
			runtime.Gosched()
		}
	case "recurse":
		result, err := work(task, ask)
		return result + ".", err
	case "hoard":
		for hoard := [][]byte{}; ; time.Sleep(time.Millisecond) {
			hoard = append(hoard, make([]byte, 64<<20))
		}
	case "exit":
		fmt.Println("last words")
		os.Exit(3)
	}
	fmt.Println("printed")
	return fmt.Sprint(os.Getpid()), nil
}

func upper(question string) (string, error) { return strings.ToUpper(question), nil }

func run(t *testing.T, task string) string {
	t.Helper()
	result, _, err := pooled.Run(t.Context(), time.Minute, task, upper)
	if err != nil {
		t.Errorf("%s: %v", task, err)
	}
	return result
}

func TestManyRunsShareAFewChildren(t *testing.T) {
	StopIdle()
	var pids sync.Map
	var runs sync.WaitGroup
	for range 200 {
		runs.Go(func() { pids.Store(run(t, "pid"), true) })
	}
	runs.Wait()
	count := 0
	for range pids.Range {
		count++
	}
	if count > runtime.GOMAXPROCS(0) {
		t.Errorf("%d processes served", count)
	}
	if got := run(t, "ask"); got != "AB" {
		t.Errorf("the answers were %q", got)
	}
	t.Setenv("COLOUR", "red")
	if got := run(t, "env"); got != "red" {
		t.Errorf("a child saw %q, from an older environment", got)
	}
}

func TestAPrestartedChildDoesTheNextRun(t *testing.T) {
	StopIdle()
	pooled.Prestart(t.Context())
	pooled.Prestart(t.Context())
	waiting := slices.Clone(poolOf(pooled.Name).idle)
	run(t, "pid")
	if after := poolOf(pooled.Name).idle; len(waiting) != 1 || !slices.Equal(after, waiting) {
		t.Errorf("%d children waited, and the run left %d, or another one", len(waiting), len(after))
	}
}

func TestAFreshJobHasItsOwnProcessAndLog(t *testing.T) {
	first, log, err := fresh.Run(t.Context(), time.Minute, "pid", nil)
	second, _, _ := fresh.Run(t.Context(), time.Minute, "pid", nil)
	if err != nil || first == second || log != "printed\n" {
		t.Errorf("got processes %s and %s, the log %q and %v", first, second, log, err)
	}
}

func TestAFailureIsOneErrorAndTheNextRunWorks(t *testing.T) {
	for task, want := range map[string]string{
		"fail":    "no luck",
		"loop":    "it ran out of time",
		"recurse": "it ran out of memory, in calls nested too deep",
		"hoard":   "it ran out of memory at 1024 MiB",
		"exit":    "its process died (exit status 3): last words",
	} {
		StopIdle()
		timeout := time.Minute
		if task == "loop" {
			timeout = 100 * time.Millisecond
		}
		if _, _, err := pooled.Run(t.Context(), timeout, task, upper); err == nil || err.Error() != want {
			t.Errorf("%s: got %v, want %s", task, err, want)
		}
		run(t, "pid")
	}
}

func TestARefusedQuestionOrACancelEndsTheJob(t *testing.T) {
	refusal := errors.New("refused")
	_, _, err := pooled.Run(t.Context(), time.Hour, "loop", func(string) (string, error) { return "", refusal })
	if !errors.Is(err, refusal) {
		t.Errorf("got %v, want the refusal", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	_, _, err = pooled.Run(ctx, time.Hour, "loop", func(string) (string, error) { cancel(); return "", nil })
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
}
