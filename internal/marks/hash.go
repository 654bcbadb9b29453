package marks

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
)

// Hash returns the value of the Fingerprint annotation for a tree.
func Hash(tree map[string]any) string {
	buffer, _ := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	*buffer = appendTree((*buffer)[:0], tree)
	sum := sha256.Sum256(*buffer)
	return hex.EncodeToString(sum[:16])
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

func appendTree(text []byte, node any) []byte {
	switch node := node.(type) {
	case map[string]any:
		text = appendHeader(text, '{', len(node))
		keys := slices.AppendSeq(make([]string, 0, 8), maps.Keys(node))
		slices.Sort(keys)
		for _, key := range keys {
			text = appendTree(append(appendHeader(text, '"', len(key)), key...), node[key])
		}
		return text
	case []any:
		text = appendHeader(text, '[', len(node))
		for _, item := range node {
			text = appendTree(text, item)
		}
		return text
	case string:
		return append(appendHeader(text, '"', len(node)), node...)
	}
	return fmt.Appendf(text, "=%v;", node)
}

func appendHeader(text []byte, tag byte, length int) []byte {
	return append(strconv.AppendInt(append(text, tag), int64(length), 10), ':')
}
