package builtin

import (
	"davit.dev/davit/builtin/internal/mask"
	"davit.dev/davit/pipeline"
)

// Masker hides Secret values, and what diffMaskRules name, in objects that are to
// be shown. Equal values get the same placeholder from one Masker, so a diff still
// shows what changed. It is safe for concurrent use.
type Masker struct {
	masker *mask.Masker
}

// Masker returns a new Masker.
func (r *Rules) Masker() *Masker { return &Masker{mask.New(r.config.DiffMaskRules)} }

// Mask masks one object.
func (m *Masker) Mask(obj *pipeline.Object) *pipeline.Object { return m.masker.Object(obj) }

// MaskAll masks several states of one object, such as the two sides of a diff. A
// rule that matches any of them is applied to all. A nil object stays nil.
func (m *Masker) MaskAll(states ...*pipeline.Object) []*pipeline.Object {
	return m.masker.Objects(states...)
}
