package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// A module can be interpreted or compiled. For one made by Go, the interpreter starts seven times
// sooner and then runs fifteen times slower. So a module with no machine code in the cache is
// interpreted until that has cost about half of what compiling would, or a call's input shows that it will.
// Where the cache lasts, every interpreted command only puts the compile off, so the second one compiles.
// A CI job's cache mostly ends with the job, so there it is put off until it would have paid for itself.

const (
	codeFolder = "wazero"
	// usesFile has one byte for each command that has interpreted the module.
	usesFile = "uses"
	// maxUsesInCI commands cost no more interpreted than with a compile in the first.
	maxUsesInCI = 5
	// smallModule compiles in no time worth saving.
	smallModule = 256 << 10
	// budgetPerByte is how long a module may be interpreted, for each of its bytes.
	budgetPerByte = 300 * time.Nanosecond
	// costPerByte is about how long the interpreter takes over each byte of a call's input.
	costPerByte = 5 * time.Microsecond
)

// shouldInterpret decides how the next call of a module runs.
func (s *Sandbox) shouldInterpret(call Call) bool {
	switch {
	case !canExecute():
		return true
	case s.compiles, len(s.code.Bytes) < smallModule, call.Heavy:
		return false
	case !s.counted && (hasCode(s.codeDir()) || s.uses() >= maxUses()):
		return false
	}
	return time.Duration(len(call.Input))*costPerByte < s.budget()
}

// budget is how much longer the module may be interpreted.
func (s *Sandbox) budget() time.Duration {
	return time.Duration(len(s.code.Bytes))*budgetPerByte - s.interpreted
}

// mayBeTheInterpreters reports whether machine code might not have failed in this way. It is
// faster, and its stack is deeper.
func mayBeTheInterpreters(err error) bool {
	return errors.Is(err, ErrTimeout) || errors.Is(err, ErrMemory) || errors.Is(err, ErrCrash)
}

// maxUses is how many commands may interpret a module before the next compiles it.
func maxUses() int {
	if inCI := os.Getenv("CI"); inCI != "" && inCI != "false" {
		return maxUsesInCI
	}
	return 1
}

func (s *Sandbox) uses() int {
	if s.cacheDir == "" {
		return 0
	}
	uses, _ := os.ReadFile(filepath.Join(s.cacheDir, usesFile)) // at first there is none
	return len(uses)
}

// countUse may fail, and then the next command interprets too.
func (s *Sandbox) countUse() {
	if !s.counted && s.cacheDir != "" && os.MkdirAll(s.cacheDir, 0o700) == nil {
		_ = os.WriteFile(filepath.Join(s.cacheDir, usesFile), make([]byte, min(s.uses()+1, maxUsesInCI)), 0o600)
	}
	s.counted = true
}

func (s *Sandbox) codeDir() string {
	if s.cacheDir == "" {
		return ""
	}
	return filepath.Join(s.cacheDir, codeFolder)
}

func hasCode(dir string) bool {
	files, _ := fs.Glob(os.DirFS(dir), "*/*")
	return dir != "" && len(files) > 0
}

func (s *Sandbox) clearCache() {
	if s.cacheDir != "" {
		_ = os.RemoveAll(s.codeDir()) // at worst, the last attempt goes without it
	}
}
