package handback

import (
	"context"
	"errors"
	"fmt"

	"davit.dev/davit/builtin/internal/config"
	"davit.dev/davit/builtin/internal/kappmarks"
	"davit.dev/davit/builtin/internal/mask"
	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

const hiddenHash = "<hash not shown>"

// A Check is kapp's hash of a live object, made again. It is fit to be shown.
type Check struct {
	Holds         bool
	Stored, Fresh string
	Text          string
}

// Recheck hashes live as kapp would. It returns nil if live lacks kapp's annotations.
func Recheck(ctx context.Context, rules *config.Config, live *pipeline.Object) (*Check, error) {
	original, _ := live.Annotation(marks.Original)
	stored, _ := live.Annotation(marks.OriginalHash)
	decoded, _ := pipeline.DecodeJSON([]byte(original))
	tree, isObject := decoded.(map[string]any)
	if !isObject || stored == "" {
		return nil, nil // kapp too takes what it cannot read for absent
	}
	m := newMarker(rules)
	manifest, live := m.compared(pipeline.NewObject(tree, pipeline.Source{}), live)
	rebased, err := m.rebased(ctx, manifest, live)
	if err != nil {
		return nil, err
	}
	masked := mask.New(rules.DiffMaskRules).Objects(live, rebased)
	fresh, hashErr := kappmarks.Hash(live.Tree(), rebased.Tree())
	text, textErr := kappmarks.HashedText(live.Tree(), rebased.Tree())
	shown, shownErr := kappmarks.HashedText(masked[0].Tree(), masked[1].Tree())
	if err := errors.Join(hashErr, textErr, shownErr); err != nil {
		return nil, fmt.Errorf("%s: %w", live.ID(), err)
	}
	check := &Check{Holds: fresh == stored, Stored: stored, Fresh: fresh, Text: shown}
	// Beside the masked text, a hash would confirm a guess of the values.
	if shown != text {
		check.Fresh = hiddenHash
	}
	if shown != text || !check.Holds && masked[0] != live {
		check.Stored = hiddenHash
	}
	return check, nil
}
