package ready

import (
	"context"

	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

const childrenAnnotation = "kapp.k14s.io/disable-associated-resources-wait"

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
		if text, _ := obj.Annotation(childrenAnnotation); text != "" {
			refuse(childrenAnnotation, "the annotation "+childrenAnnotation+` must have the value ""`)
		}
		if text, ok := obj.Annotation(minimumAnnotation); ok && change.ID.Is("apps", "Deployment") {
			if _, err := minimumOf(text, 1); err != nil {
				refuse(minimumAnnotation, err.Error())
			}
		}
	}
	return nil
}
