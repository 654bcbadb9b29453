package chain

import (
	"context"
	"errors"

	"davit.dev/davit/plugins"
)

// Pin is what Lock found for one step.
type Pin struct {
	Ref, Digest string
	Changed     bool
}

// Lock adds a digest to each step of a pipeline file that has none, and checks the others or,
// with update, replaces them. The file is not touched if a step fails.
func Lock(ctx context.Context, host *plugins.Host, path string, update bool) ([]Pin, error) {
	file, err := ReadFile(path)
	if err != nil {
		return nil, err
	}
	var errs []error
	var pins []Pin
	digests := make([]string, len(file.Steps))
	for i, step := range file.Steps {
		want := step.Digest
		if update {
			want = ""
		}
		_, digests[i], err = host.Fetch(ctx, step.Ref, want)
		errs = append(errs, locate(step, err))
		pins = append(pins, Pin{Ref: step.Ref, Digest: digests[i], Changed: digests[i] != step.Digest})
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	if err := file.Pin(digests); err != nil {
		return nil, err
	}
	return pins, nil
}
