// Package jsontree reads and writes manifest trees as JSON.
//
// It stands in for encoding/json, which scans its input twice, allocates every map key anew,
// and writes maps through reflection. A fuzz test holds the two to the same results.
package jsontree

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"strconv"
	"sync"
	"unicode/utf8"
)

const (
	maxDepth = 10000 // as encoding/json
	// Strings up to this length are shared: keys, and values such as "string".
	maxShared = 40
)

type decoder struct {
	data []byte
	at   int
	// failed ends the decoding; at is then the offset of the fault.
	failed bool
	// Members wait here until their number is known.
	keys   []string
	values []any
	seed   maphash.Seed
	shared [2048]any
	// fieldSets has the managedFields that were decoded, by their text.
	fieldSets map[string]any
}

var decoders = sync.Pool{New: func() any { return &decoder{seed: maphash.MakeSeed()} }}

// Decode reads one JSON value. Integers become int64, or json.Number if they do
// not fit; other numbers become float64.
func Decode(data []byte) (any, error) {
	d, _ := decoders.Get().(*decoder)
	d.data, d.at, d.failed = data, 0, false
	defer func() {
		clear(d.values[:cap(d.values)])
		d.data, d.keys, d.values = nil, d.keys[:0], d.values[:0]
		decoders.Put(d)
	}()
	tree := d.value(0)
	if d.next(); d.failed || d.at < len(data) {
		// The text itself stays out of the error, since it may be a Secret's.
		return nil, fmt.Errorf("invalid JSON at byte %d", d.at)
	}
	return tree, nil
}

// next skips white space and returns the byte after it, or 0 at the end.
func (d *decoder) next() byte {
	for ; d.at < len(d.data); d.at++ {
		if c := d.data[d.at]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (d *decoder) accept(c byte) bool {
	if d.failed || d.next() != c {
		return false
	}
	d.at++
	return true
}

func (d *decoder) expect(c byte) { d.failed = !d.accept(c) }

func (d *decoder) value(depth int) any {
	if d.failed {
		return nil
	}
	switch c := d.next(); {
	case c == '"':
		return d.text()
	case c == '{' && depth < maxDepth:
		return d.fields(depth + 1)
	case c == '[' && depth < maxDepth:
		return d.items(depth + 1)
	case c == 't':
		return d.literal("true", true)
	case c == 'f':
		return d.literal("false", false)
	case c == 'n':
		return d.literal("null", nil)
	}
	return d.number()
}

func (d *decoder) fields(depth int) any {
	if d.at++; d.accept('}') {
		return map[string]any{}
	}
	firstKey, firstValue := len(d.keys), len(d.values)
	for more := true; more; more = d.accept(',') {
		if d.failed = d.next() != '"'; d.failed {
			return nil
		}
		key, _ := d.text().(string)
		d.expect(':')
		var value any
		if key == "fieldsV1" {
			value = d.fieldSet(depth)
		} else {
			value = d.value(depth)
		}
		d.keys, d.values = append(d.keys, key), append(d.values, value)
	}
	if d.expect('}'); d.failed {
		return nil
	}
	fields := make(map[string]any, len(d.keys)-firstKey)
	for i, key := range d.keys[firstKey:] {
		fields[key] = d.values[firstValue+i]
	}
	d.keys, d.values = d.keys[:firstKey], d.values[:firstValue]
	return fields
}

func (d *decoder) items(depth int) any {
	if d.at++; d.accept(']') {
		return []any{}
	}
	first := len(d.values)
	for more := true; more; more = d.accept(',') {
		value := d.value(depth)
		d.values = append(d.values, value)
	}
	d.expect(']')
	items := make([]any, len(d.values)-first)
	copy(items, d.values[first:])
	d.values = d.values[:first]
	return items
}

func (d *decoder) literal(word string, value any) any {
	if d.failed = !bytes.HasPrefix(d.data[d.at:], []byte(word)); !d.failed {
		d.at += len(word)
	}
	return value
}

func (d *decoder) text() any {
	start, escaped, bits := d.at, false, byte(0)
	for i := start + 1; i < len(d.data) && d.data[i] >= ' '; i++ {
		switch c := d.data[i]; c {
		case '\\':
			escaped = true
			i++
		case '"':
			d.at = i + 1
			if raw := d.data[start+1 : i]; !escaped && (bits < utf8.RuneSelf || utf8.Valid(raw)) {
				return d.share(raw)
			}
			return d.unescape(d.data[start:d.at])
		default:
			bits |= c
		}
	}
	d.failed = true
	return nil
}

// unescape reads the common escapes itself, and leaves the rest to encoding/json.
func (d *decoder) unescape(quoted []byte) any {
	raw := quoted[1 : len(quoted)-1]
	text := make([]byte, 0, len(raw))
	for {
		plain, rest, found := bytes.Cut(raw, []byte{'\\'})
		if text = append(text, plain...); !found && utf8.Valid(text) {
			return d.share(text)
		}
		if !found {
			break
		}
		escape := bytes.IndexByte([]byte(`"\/nt`), rest[0])
		if escape < 0 {
			break
		}
		text, raw = append(text, "\"\\/\n\t"[escape]), rest[1:]
	}
	var value string
	d.failed = json.Unmarshal(quoted, &value) != nil
	return value
}

func (d *decoder) share(text []byte) any {
	if len(text) > maxShared {
		return string(text)
	}
	slot := &d.shared[maphash.Bytes(d.seed, text)%uint64(len(d.shared))]
	if known, ok := (*slot).(string); !ok || known != string(text) {
		*slot = string(text)
	}
	return *slot
}

func (d *decoder) number() any {
	start := d.at
	for d.at < len(d.data) && bytes.IndexByte([]byte("0123456789-+.eE"), d.data[d.at]) >= 0 {
		d.at++
	}
	raw := d.data[start:d.at]
	if d.failed = !json.Valid(raw); d.failed {
		return nil
	}
	if !bytes.ContainsAny(raw, ".eE") {
		if whole, err := strconv.ParseInt(string(raw), 10, 64); err == nil {
			return whole
		}
	} else if number, err := strconv.ParseFloat(string(raw), 64); err == nil {
		return number
	}
	return json.Number(raw)
}
