package report

import "davit.dev/davit/pipeline"

// markAnnotations are those that only davit and kapp read. A test holds the list
// to the one that the differ hides.
var markAnnotations = []string{
	"kapp.k14s.io/identity", "davit.dev/fingerprint", "davit.dev/app-version-annotation",
	"kapp.k14s.io/original", "kapp.k14s.io/original-diff", "kapp.k14s.io/original-diff-full", "kapp.k14s.io/original-diff-md5",
}

// WithoutMarks removes the annotations that only davit and kapp read.
func WithoutMarks(obj *pipeline.Object) *pipeline.Object {
	annotations := pipeline.Path{"metadata", "annotations"}
	for _, key := range markAnnotations {
		obj = obj.Without(annotations.Child(key))
	}
	if len(obj.Map(annotations...)) == 0 {
		return obj.Without(annotations)
	}
	return obj
}

// withoutBookkeeping leaves out what says nothing about how an object is configured.
func withoutBookkeeping(obj *pipeline.Object) *pipeline.Object {
	obj = obj.Without(pipeline.Path{"status"})
	for _, key := range []string{"managedFields", "uid", "resourceVersion", "generation", "creationTimestamp", "selfLink"} {
		obj = obj.Without(pipeline.Path{"metadata", key})
	}
	return WithoutMarks(obj)
}
