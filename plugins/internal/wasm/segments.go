package wasm

import "encoding/binary"

const (
	dataSection      = 11
	dataCountSection = 12
	// A segment that is copied to a fixed address has that between these.
	beforeAddress, afterAddress = "\x00\x41", "\x0b"
	// maxSpread bounds the one segment, as a multiple of the section that it replaces.
	maxSpread = 4
)

// WithOneSegment joins a module's data into one segment. Go's linker starts a new one after every few zeros, and wazero
// goes through those tens of thousands at each load and each call. A module that is not so simple stays as it is.
func WithOneSegment(code []byte) []byte {
	module := reader{rest: code}
	for module.expect(Header); len(module.rest) > 0; {
		before := code[:len(code)-len(module.rest)]
		id, content := module.section()
		if module.failed || id == dataCountSection { // which means that the code names segments by their number
			break
		}
		if id != dataSection {
			continue
		}
		size := imageSize(content)
		if size == 0 || size > maxSpread*len(content) {
			break
		}
		head := binary.AppendUvarint([]byte("\x01"+beforeAddress+"\x00"+afterAddress), uint64(size))
		head = append(sectionHead(dataSection, len(head)+size), head...)
		joined := append(append(make([]byte, 0, len(before)+len(head)+size+len(module.rest)), before...), head...)
		image := joined[len(joined):][:size]
		eachSegment(content, func(address int, data []byte) { copy(image[address:], data) })
		return append(joined[:len(joined)+size], module.rest...)
	}
	return code
}

// imageSize returns where the data of a section ends in memory, or 0 if that is not known.
func imageSize(section []byte) (size int) {
	if !eachSegment(section, func(address int, data []byte) { size = max(size, address+len(data)) }) {
		return 0
	}
	return size
}

// eachSegment reports whether the section holds only segments with a fixed address.
func eachSegment(section []byte, visit func(address int, data []byte)) bool {
	r := reader{rest: section}
	for count := r.number(); count > 0 && !r.failed; count-- {
		r.expect(beforeAddress)
		address := r.address()
		r.expect(afterAddress)
		visit(address, r.bytes())
	}
	return !r.failed && len(r.rest) == 0
}
