package plugins

import (
	"context"

	"davit.dev/davit/internal/cache"
	"davit.dev/davit/plugins/internal/wasm"
)

// A module may carry its reply to describe in this custom section, right after its header. Asking it instead
// means interpreting it before anyone knows whether its work is large enough to compile it for. The section
// deserves as much trust as the reply: both are the module's own word, under its digest.
const describeSection = "davit.describe"

// WithDescription returns a module that carries its description, and so need not be run to learn it.
// ref names the module in errors.
func (h *Host) WithDescription(ctx context.Context, ref string, code []byte) ([]byte, error) {
	h.setUp()
	m, err := h.open(ctx, ref, code, cache.Digest(code))
	if err != nil {
		return nil, err
	}
	if m.isKRM || wasm.Note(code, describeSection) != nil {
		return code, nil
	}
	return wasm.WithNote(code, describeSection, m.described), nil
}
