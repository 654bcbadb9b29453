package version

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// Renewal is the stage for the two annotations that force an update or a new
// version: the nonce on every deploy, and renew-duration once it has passed.
type Renewal struct{}

// Stage names the origin of the values that it sets.
func (Renewal) Stage() pipeline.Origin {
	return pipeline.Origin{Kind: pipeline.FromBuiltin, Name: "nonce and renewal"}
}

// Transform implements pipeline.Transformer.
func (Renewal) Transform(_ context.Context, env *pipeline.Env, objects []*pipeline.Object) ([]*pipeline.Object, error) {
	live := NewIndex(env)
	var errs []error
	for i, obj := range objects {
		if nonce, ok := obj.Annotation(marks.Nonce); ok && nonce != "" {
			errs = append(errs, obj.Finding(pipeline.Error, marks.Annotation(marks.Nonce), "the annotation "+marks.Nonce+` must have the value ""`))
		} else if ok {
			objects[i] = obj.With(marks.Annotation(marks.Nonce), strconv.FormatInt(env.Now.UnixNano(), 10))
		}
		text, ok := obj.Annotation(marks.RenewDuration)
		if !ok {
			continue
		}
		duration, err := time.ParseDuration(text)
		if err != nil {
			errs = append(errs, obj.Finding(pipeline.Error, marks.Annotation(marks.RenewDuration),
				fmt.Sprintf("the annotation %s must be a duration such as 24h, not %q", marks.RenewDuration, text)))
		} else if current := live.Current(obj); current != nil {
			objects[i] = renewed(objects[i], current, duration, env.Now)
		}
	}
	return objects, errors.Join(errs...)
}

func renewed(obj, live *pipeline.Object, duration time.Duration, now time.Time) *pipeline.Object {
	since, _ := time.Parse(time.RFC3339, live.Text("metadata", "creationTimestamp"))
	stamp, stamped := live.Annotation(marks.LastRenewed)
	if last, err := time.Parse(time.RFC3339, stamp); err == nil && last.After(since) {
		since = last
	}
	if now.Sub(since) > duration {
		stamp, stamped = now.UTC().Format(time.RFC3339), true
	}
	if !stamped {
		return obj
	}
	return obj.With(marks.Annotation(marks.LastRenewed), stamp)
}
