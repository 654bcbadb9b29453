package pipeline

import "davit.dev/davit/pipeline/internal/jsontree"

// DecodeJSON reads one JSON value as a tree. Integers keep every digit. The tree
// does not refer to data. Its fieldsV1 maps may be shared, and must not be modified.
func DecodeJSON(data []byte) (any, error) { return jsontree.Decode(data) }

// AppendJSON appends a tree as one line of JSON, with sorted keys.
func AppendJSON(out []byte, tree any) ([]byte, error) { return jsontree.Append(out, tree) }
