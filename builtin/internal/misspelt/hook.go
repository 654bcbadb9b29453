package misspelt

import (
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/internal/spelling"
	"davit.dev/davit/pipeline"
)

// checkNoHook finds an object that was meant to be a hook. As an ordinary one, an uninstall Job would run in the install.
func (c checker) checkNoHook(obj *pipeline.Object) {
	for _, hook := range []string{marks.HelmHook, marks.ArgoHook} {
		if value, isLabel := obj.Label(hook); isLabel && namesEvents(hook, value) {
			c.reportLabel(obj, hook, unhooked)
		}
		for key := range obj.Map("metadata", "annotations") {
			value, _ := obj.Annotation(key)
			if (isNear(key, hook, 2) || spelling.Distance(key, hook) <= 2) && namesEvents(hook, value) {
				c.report(obj, marks.Annotation(key), unknown(key, hook), unhooked)
				return
			}
		}
	}
}

// namesEvents tells a slip from another key, which a name as short as "hook" cannot do alone.
func namesEvents(key, value string) bool {
	hook := marks.HookOf(annotatedWith(key, value))
	return hook.Unknown == "" || hook.Meant != ""
}
