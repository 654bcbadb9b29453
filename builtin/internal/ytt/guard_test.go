package ytt

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"testing"
)

func TestOnlyEndlessRecursionIsAnError(t *testing.T) {
	const script = `
def down(n):
  return True if n == 0 else down(n - 1)
end
def is_done(resource):
  return {"done": down(resource.depth)}
end`
	_, err := IsDone(context.Background(), script, map[string]any{"depth": int64(-1)})
	if err == nil || !strings.Contains(err.Error(), "calls itself without end") {
		t.Errorf("got %.200v, want an error about recursion", err)
	}
	if verdict, err := IsDone(context.Background(), script, map[string]any{"depth": int64(200)}); err != nil || !verdict.Done {
		t.Errorf("got %v, %.200v; want done", verdict, err)
	}
}

func TestWhatTakesTooMuchMemoryIsAbandoned(t *testing.T) {
	defer func(limit uint64) { maxHeapGrowth = limit }(maxHeapGrowth)
	maxHeapGrowth = 16 << 20
	runtime.GC() // or freeing the garbage of other tests could hide the growth
	release := make(chan struct{})
	_, err := guarded(t.Context(), func() (int, error) {
		hoard := make([]byte, 64<<20)
		<-release
		runtime.KeepAlive(hoard)
		return 0, nil
	})
	if !errors.Is(err, ErrRunaway) || !strings.Contains(err.Error(), "more than 16 MiB") {
		t.Fatalf("got %v, want an error about memory", err)
	}

	const script = "def is_done(resource):\n  return {}\nend"
	if err := CheckScript(script); !errors.Is(err, ErrRunaway) {
		t.Errorf("beside the runaway, got %v; want its error", err)
	}
	close(release)
	<-abandoned.ended
	if err := CheckScript(script); err != nil {
		t.Errorf("after the runaway has ended: %v", err)
	}
}
