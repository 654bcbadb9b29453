package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"

	"davit.dev/davit/cmd/internal/ui"
	"davit.dev/davit/pipeline"
)

// APIVersion is the version of every document of -o json. Within it, fields and
// kinds are added, and none is renamed, removed or given another meaning.
const APIVersion = "davit.dev/v1"

// Envelope starts every document. Embed it.
type Envelope struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// Error is set if the command failed.
	Error string `json:"error,omitempty"`
}

// NewEnvelope starts a document of a kind.
func NewEnvelope(kind string) Envelope { return Envelope{APIVersion: APIVersion, Kind: kind} }

// FailureDocument is the output of a command that failed before it had a report, with
// the findings that stopped a plan, if any did.
func (v View) FailureDocument(message string, findings []pipeline.Finding) any {
	return struct {
		Envelope
		Findings []FindingEntry `json:"findings,omitempty"`
	}{Envelope{APIVersion: APIVersion, Kind: "Error", Error: message}, v.findingEntries(findings)}
}

// ObjectRef names an object in a document.
type ObjectRef struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

// Ref names obj.
func Ref(obj *pipeline.Object) ObjectRef {
	id := obj.ID()
	return ObjectRef{APIVersion: obj.APIVersion(), Kind: id.Kind, Namespace: id.Namespace, Name: id.Name}
}

// WriteJSON writes a document, indented and safe for a terminal.
func WriteJSON(w io.Writer, document any) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(document); err != nil {
		return fmt.Errorf("write JSON: %w", err)
	}
	_, err := io.WriteString(w, ui.SafeJSON(encoded.String()))
	return err
}
