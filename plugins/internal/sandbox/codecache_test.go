package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// speaker is spinner with no-ops in place of its loop.
var speaker = strings.Replace(spinner, "\x03\x40\x0c\x00\x0b", "\x01\x01\x01\x01\x01", 1)

// speak runs speaker with a cache, and reports whether it was compiled.
func speak(t *testing.T, cacheDir string) (compiled bool) {
	t.Helper()
	s := New([]byte(speaker), cacheDir, func() { compiled = true })
	defer s.Close()
	result, err := s.Run(t.Context(), Call{Name: "x", Timeout: time.Minute, Memory: 1 << 20})
	if err != nil || len(result.Stderr) != 1 {
		t.Errorf("got %q and %v, want the guest's byte", result.Stderr, err)
	}
	return compiled
}

func TestAnOutlineOnlyTraps(t *testing.T) {
	s := New(outline([]byte(speaker)), "", nil)
	defer s.Close()
	if result, err := s.Run(t.Context(), Call{Name: "x", Timeout: time.Minute, Memory: 1 << 20}); !errors.Is(err, ErrCrash) || len(result.Stderr) > 0 {
		t.Errorf("got %q and %v, want a crash and no output", result.Stderr, err)
	}
	for end := range len(speaker) {
		if cut := speaker[:end]; len(outline([]byte(cut))) > len(cut) {
			t.Errorf("the outline of the first %d bytes is longer than they are", end)
		}
	}
}

func TestAnOutlineNeverRunsInPlaceOfItsModule(t *testing.T) {
	for name, upset := range map[string]func(dir, code string) error{
		"the code is gone": func(_, code string) error { return os.Remove(code) },
		"another version of wazero made it": func(dir, code string) error {
			return os.Rename(filepath.Dir(code), filepath.Join(dir, "wazero-v0"))
		},
		"another CPU made it": func(dir, code string) error {
			other := filepath.Join(filepath.Dir(code), "0123")
			err := os.Rename(code, other)
			_, info := codeIn(dir)
			return errors.Join(err, os.WriteFile(filepath.Join(dir, receiptFile), []byte(receiptFor(info)), 0o600))
		},
		"a run was killed after it had compiled the outline": func(dir, code string) error {
			removed := os.Remove(code)
			_, err := compile(t.Context(), dir, outline([]byte(speaker)))
			return errors.Join(removed, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			cacheDir := filepath.Join(t.TempDir(), "[not a pattern]")
			if !speak(t, cacheDir) || speak(t, cacheDir) {
				t.Fatal("want one compile, and then none")
			}
			dir := filepath.Join(cacheDir, codeFolder)
			code, _ := codeIn(dir)
			if err := upset(dir, code); err != nil {
				t.Fatal(err)
			}
			if !speak(t, cacheDir) || speak(t, cacheDir) {
				t.Error("want one more compile, and then none")
			}
		})
	}
}

func TestProcessesShareACache(t *testing.T) {
	cacheDir := t.TempDir()
	var runs sync.WaitGroup
	for range 8 {
		runs.Go(func() {
			for range 3 {
				speak(t, cacheDir)
				_ = os.RemoveAll(filepath.Join(cacheDir, codeFolder)) // as eviction does
			}
		})
	}
	runs.Wait()
}
