// Package builtin has the stages that ship with davit, and the rules of kapp's
// Config documents that steer them.
//
// [Load] takes the Config documents out of a deploy's input, and [Rules.Pipeline]
// makes the stages. Further stages join through [pipeline.Pipeline.Then].
package builtin

import (
	"davit.dev/davit/builtin/internal/config"
	"davit.dev/davit/pipeline"
)

// Rules are the default rules, followed by those of the user's Config documents.
type Rules struct {
	config *config.Config
}

// Load returns the rules in objects, and the manifests that are left to deploy.
// A ConfigMap that holds a Config is among those. With no objects, the rules are
// the defaults. All errors come at once.
func Load(objects []*pipeline.Object) (rules *Rules, manifests []*pipeline.Object, warnings []pipeline.Finding, err error) {
	loaded, manifests, warnings, err := config.Load(objects)
	if err != nil {
		return nil, nil, warnings, err
	}
	return &Rules{loaded}, manifests, warnings, nil
}

// Documents returns the user's Config documents. Loading them gives r again.
func (r *Rules) Documents() []*pipeline.Object { return r.config.Documents }

// AppVersion returns the Config's appVersion: the version, and the annotation
// that stamps it on objects. Either may be empty.
func (r *Rules) AppVersion() (value, annotation string) {
	return r.config.AppVersion.Value, r.config.AppVersion.Annotation
}

// DefaultConfig returns the default rules as a YAML document.
func DefaultConfig() string {
	text, _ := config.DefaultYAML() // It depends on no input, and has a test.
	return string(text)
}
