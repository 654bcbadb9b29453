package marks

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// Hash returns the value of the Fingerprint annotation for a tree.
func Hash(tree map[string]any) string {
	hash := sha256.New()
	buffered := bufio.NewWriterSize(hash, 512)
	writeTree(buffered, tree)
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
