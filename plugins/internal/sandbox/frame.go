package sandbox

import (
	"fmt"
	"time"

	"davit.dev/davit/internal/child"
)

// The frames of a sandbox. The guest's own streams travel inside them, so a guest cannot forge one.
const (
	// To the child.
	frameLoad  = 'L' // a loadSpec; a frameCode follows. It replaces what was loaded
	frameCode  = 'M'
	frameCall  = 'C' // a callSpec; a frameInput follows
	frameInput = 'I' // bytes for the guest's stdin; none means its end

	// To the parent.
	frameStdout  = 'o'
	frameStderr  = 'e'
	frameStarved = 's' // the guest has read all input; answered by a frameInput
	frameDone    = 'd' // an outcome, which ends a load or a call
)

type loadSpec struct {
	// Script is the name of a script's file, and empty for a module.
	Script string
	// HasTrail says that the child was passed a file for its trail.
	HasTrail  bool
	Interpret bool
	// CacheDir keeps machine code, unless it is empty.
	CacheDir string
}

type callSpec struct {
	Name          string
	Timeout       time.Duration
	Memory        uint64
	Clock, Random bool
	SlowFrom      time.Time
}

type outcome struct {
	Failure     string
	ExitCode    uint32
	OutOfMemory bool
	OutOfTime   bool
	UsedRandom  bool
	// Place is where a script ran into a limit.
	Place place
}

// place is a script's line, or 0, and the ID of the item that it was on, or nil.
type place struct {
	Line int
	Item *int
}

// blame puts the line before err.
func (p place) blame(script string, err error) error {
	if p.Line == 0 {
		return err
	}
	return fmt.Errorf("%s:%d: %w", script, p.Line, err)
}

func jsonFrame[T loadSpec | callSpec | outcome](kind byte, value T) child.Frame {
	f, _ := child.JSONFrame(kind, value) // these always encode
	return f
}
