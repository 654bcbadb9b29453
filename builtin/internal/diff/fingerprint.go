package diff

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"davit.dev/davit/internal/marks"
	"davit.dev/davit/pipeline"
)

// fingerprint hashes a prepared manifest. It only ever saves a dry-run, so a
// change to this function costs requests, but never makes a diff untrue.
func fingerprint(manifest *pipeline.Object) string {
	hash := sha256.New()
	buffered := bufio.NewWriterSize(hash, 512)
	writeTree(buffered, manifest.Tree())
	_ = buffered.Flush() // A hash never fails.
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

func writeTree(w *bufio.Writer, node any) {
	switch node := node.(type) {
	case map[string]any:
		writeHeader(w, '{', len(node))
		keys := slices.AppendSeq(make([]string, 0, 8), maps.Keys(node))
		slices.Sort(keys)
		for _, key := range keys {
			writeText(w, key)
			writeTree(w, node[key])
		}
	case []any:
		writeHeader(w, '[', len(node))
		for _, item := range node {
			writeTree(w, item)
		}
	case string:
		writeText(w, node)
	default:
		_, _ = fmt.Fprintf(w, "=%v;", node)
	}
}

func writeText(w *bufio.Writer, text string) {
	writeHeader(w, '"', len(text))
	_, _ = w.WriteString(text)
}

func writeHeader(w *bufio.Writer, tag byte, length int) {
	_, _ = w.Write(append(strconv.AppendInt(append(w.AvailableBuffer(), tag), int64(length), 10), ':'))
}

// provenance is what a live object's marks say about the manifest that made it.
type provenance int

const (
	unknownManifest provenance = iota
	sameManifest
	otherManifest
)

func (r *run) provenance(change *pipeline.Change, sent *pipeline.Object) provenance {
	var same bool
	if stored, ok := change.Live.Annotation(marks.Fingerprint); ok {
		current, ok := sent.Annotation(marks.Fingerprint)
		same = ok && current == stored || !ok && stored == fingerprint(r.withoutUnsent(change.Manifest))
	} else if original := kappOriginal(change.Live); original != nil {
		same = pipeline.Equal(visible(original).Tree(), visible(r.withoutUnsent(change.Manifest)).Tree())
	} else {
		return unknownManifest
	}
	if same {
		return sameManifest
	}
	return otherManifest
}

// kappOriginal returns the manifest that kapp last applied to live, or nil.
func kappOriginal(live *pipeline.Object) *pipeline.Object {
	text, ok := live.Annotation(marks.Original)
	original := new(pipeline.Object)
	if !ok || original.UnmarshalJSON([]byte(text)) != nil {
		return nil
	}
	return original
}
