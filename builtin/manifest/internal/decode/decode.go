// Package decode turns YAML and JSON text into JSON trees.
//
// Text is cut into documents, each is parsed to yaml.Nodes, and a walk over the
// nodes builds the tree. The nodes are then dropped, as they weigh several times
// more than the tree; finding a field's line parses its document again.
//
// No message of this package quotes a value, since it may be a Secret's.
package decode

import (
	"errors"
	"fmt"
	"sync/atomic"

	"go.yaml.in/yaml/v3"

	"davit.dev/davit/internal/marks/warning"
	"davit.dev/davit/internal/textfile"
	"davit.dev/davit/pipeline/parallel"
)

// A Problem is an error or a warning about a line of the text.
type Problem struct {
	Line    int
	Message string
	// Code is that of a warning.
	Code warning.Code
}

func problemf(line int, format string, args ...any) *Problem {
	return &Problem{Line: line, Message: fmt.Sprintf(format, args...)}
}

// A Document is one value of the text.
type Document struct {
	Tree     any
	Line     int
	Warnings []Problem
	// Locate returns the line of the field at a path of keys and indexes, or of
	// its nearest ancestor that was written. It is safe for concurrent use.
	Locate func(path []any) int
}

// A Decoder holds the limits that the texts of one run share.
type Decoder struct {
	// UnwrapLists replaces each list of objects with its items.
	UnwrapLists bool
	// LastKeyWins makes a key with two values a warning.
	LastKeyWins bool

	aliasBytes atomic.Int64
	lastParsed parseCache
}

// Decode returns the documents of data that are neither empty nor faulty, and
// all errors.
func (d *Decoder) Decode(data []byte) (docs []Document, errs []Problem) {
	data, err := textfile.Decode("", data)
	if notText, ok := errors.AsType[*textfile.Error](err); ok {
		return nil, []Problem{{Line: notText.Line, Message: notText.Cause}}
	}
	text := withNewlines(string(data))
	chunks := split(text)
	if len(chunks) > maxDocuments {
		return nil, []Problem{*tooManyDocuments(chunks[maxDocuments].offset + 1)}
	}
	for _, result := range parallel.Map(batches(chunks), d.decodeBatch) {
		docs = append(docs, result.docs...)
		errs = append(errs, result.errs...)
	}
	return docs, errs
}

type decoded struct {
	docs []Document
	errs []Problem
}

func (d *Decoder) decodeBatch(batch []chunk) (all decoded) {
	shared := parseBatch(batch)
	for i := range batch {
		var roots []*yaml.Node
		var err *Problem
		if shared != nil {
			roots = shared[i : i+1]
		} else {
			roots, err = batch[i].parse()
		}
		if err == nil {
			err = d.checkShape(roots)
		}
		if err != nil {
			all.errs = append(all.errs, *err)
			continue
		}
		docs, errs := d.build(&batch[i], roots)
		all.docs, all.errs = append(all.docs, docs...), append(all.errs, errs...)
	}
	return all
}

func (d *Decoder) build(c *chunk, roots []*yaml.Node) (docs []Document, errs []Problem) {
	values, errs := d.values(roots)
	for i, v := range values {
		b := builder{yaml12: c.yaml12, lastKeyWins: d.LastKeyWins}
		tree := b.document(v)
		if errs = append(errs, b.errs...); len(b.errs) > 0 || tree == nil {
			continue
		}
		docs = append(docs, Document{
			Tree: tree, Line: v.node.Line, Warnings: b.warnings,
			Locate: func(path []any) int { return locate(d.reparse(c)[i].node, path) },
		})
	}
	return docs, errs
}

func (d *Decoder) values(roots []*yaml.Node) ([]value, []Problem) {
	var u unwrapper
	for _, root := range roots {
		if d.UnwrapLists {
			u.add(value{node: root})
		} else {
			u.values = append(u.values, value{node: root})
		}
	}
	return u.values, u.errs
}
