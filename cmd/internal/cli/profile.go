package cli

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"

	"github.com/spf13/pflag"
)

type profileFlags struct{ name, output string }

func (f *profileFlags) register(set *pflag.FlagSet) {
	f.name = "none"
	set.Var(oneOf(&f.name, "none", "cpu", "heap", "goroutine", "threadcreate", "block", "mutex"), "profile",
		"Capture a Go `profile`: cpu, heap, goroutine, threadcreate, block or mutex")
	set.StringVar(&f.output, "profile-output", "profile.pprof", "Write the profile to this `file`")
}

// start begins profiling, and returns the function that writes the profile.
func (f *profileFlags) start() (stop func() error, err error) {
	if f.name != "heap" {
		runtime.MemProfileRate = 0 // Linking pprof turns the sampling of allocations on.
	}
	if f.name == "none" {
		return func() error { return nil }, nil
	}
	file, err := os.Create(f.output)
	if err != nil {
		return nil, fmt.Errorf("--profile-output: %w", err)
	}
	switch f.name {
	case "cpu":
		if err := pprof.StartCPUProfile(file); err != nil {
			return nil, errors.Join(err, file.Close())
		}
		return func() error {
			pprof.StopCPUProfile()
			return file.Close()
		}, nil
	case "block":
		runtime.SetBlockProfileRate(1)
	case "mutex":
		runtime.SetMutexProfileFraction(1)
	}
	return func() error {
		runtime.GC() // the heap profile is as of the last collection
		return errors.Join(pprof.Lookup(f.name).WriteTo(file, 0), file.Close())
	}, nil
}
