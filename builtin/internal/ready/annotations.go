package ready

import (
	"context"

	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// Annotations returns the stage that refuses a bad value in an annotation about
// waiting, which would otherwise come to light only after the write.
func Annotations() pipeline.Checker {
	return annotations{pipeline.Origin{Kind: pipeline.FromBuiltin, Name: "wait annotations"}}
}

type annotations struct{ pipeline.Origin }

func (annotations) Check(_ context.Context, env *pipeline.Env, plan *pipeline.Plan) error {
	for _, change := range plan.Changes {
		obj := change.Desired
		refuse := func(key, message string) {
			env.Report(obj.Finding(pipeline.Error, marks.Annotation(key), message))
		}
		if text, _ := obj.Annotation(marks.DisableAssociatedWait); text != "" {
			refuse(marks.DisableAssociatedWait, "the annotation "+marks.DisableAssociatedWait+` must have the value ""`)
		}
		if text, ok := obj.Annotation(marks.MinimumAvailable); ok && change.ID.Is("apps", "Deployment") {
			if _, err := minimumOf(text, 1); err != nil {
				refuse(marks.MinimumAvailable, err.Error())
			}
		}
	}
	return nil
}
