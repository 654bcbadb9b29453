// Package wasm reads and edits the sections of a module, which it does not trust.
package wasm

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
)

const (
	// Magic starts every WASM file, and Header every module of version 1.
	Magic  = "\x00asm"
	Header = Magic + "\x01\x00\x00\x00"

	customSection = 0
)

// Note returns the content of the custom section that WithNote has added, or nil.
func Note(code []byte, name string) []byte {
	module := reader{rest: code}
	module.expect(Header)
	id, content := module.section()
	note := reader{rest: content}
	if string(note.bytes()) != name || id != customSection || module.failed {
		return nil
	}
	return bytes.Clone(note.rest)
}

// WithNote puts a custom section before all others. What is no module stays as it is.
func WithNote(code []byte, name string, note []byte) []byte {
	rest, isModule := bytes.CutPrefix(code, []byte(Header))
	if !isModule {
		return code
	}
	content := slices.Concat(binary.AppendUvarint(nil, uint64(len(name))), []byte(name), note)
	return slices.Concat([]byte(Header), sectionHead(customSection, len(content)), content, rest)
}

func sectionHead(id byte, size int) []byte { return binary.AppendUvarint([]byte{id}, uint64(size)) }

// reader takes the values of the binary format off the front of rest.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) section() (id byte, content []byte) {
	if r.failed = r.failed || len(r.rest) == 0; r.failed {
		return 0, nil
	}
	id, r.rest = r.rest[0], r.rest[1:]
	return id, r.bytes()
}

func (r *reader) number() int {
	value, size := binary.Uvarint(r.rest)
	if r.failed = r.failed || size <= 0 || size > binary.MaxVarintLen32 || value > math.MaxInt32; r.failed {
		return 0
	}
	r.rest = r.rest[size:]
	return int(value)
}

// address refuses a negative one, whose last byte has the sign.
func (r *reader) address() int {
	text := r.rest
	value := r.number()
	r.failed = r.failed || text[len(text)-len(r.rest)-1]&0x40 != 0
	return value
}

func (r *reader) bytes() (data []byte) {
	size := r.number()
	if r.failed = r.failed || size > len(r.rest); !r.failed {
		data, r.rest = r.rest[:size], r.rest[size:]
	}
	return data
}

func (r *reader) expect(text string) {
	rest, found := bytes.CutPrefix(r.rest, []byte(text))
	r.rest, r.failed = rest, r.failed || !found
}
