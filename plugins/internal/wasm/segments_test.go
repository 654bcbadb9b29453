package wasm

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/tetratelabs/wazero"
	"pgregory.net/rapid"
)

func section(id byte, parts ...[]byte) []byte {
	content := slices.Concat(parts...)
	return append(sectionHead(id, len(content)), content...)
}

// moduleOf returns a module with one page of memory, and these addresses and data.
func moduleOf(segments [][2][]byte, sections ...[]byte) []byte {
	data := []byte{byte(len(segments))}
	for _, each := range segments {
		data = slices.Concat(data, []byte(beforeAddress), each[0], []byte(afterAddress), []byte{byte(len(each[1]))}, each[1])
	}
	return slices.Concat([]byte(Header), section(5, []byte{1, 0, 1}), slices.Concat(sections...),
		section(dataSection, data), section(0, []byte("\x04note")))
}

func TestJoinedSegmentsFillMemoryAlike(t *testing.T) {
	runtime := wazero.NewRuntimeWithConfig(t.Context(), wazero.NewRuntimeConfigInterpreter())
	defer runtime.Close(t.Context())
	memoryOf := func(code []byte) []byte {
		instance, err := runtime.InstantiateWithConfig(t.Context(), code, wazero.NewModuleConfig().WithName(""))
		if err != nil {
			return nil
		}
		defer instance.Close(t.Context())
		memory, _ := instance.Memory().Read(0, instance.Memory().Size())
		return bytes.Clone(memory)
	}
	generator := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) [2][]byte {
		address := rapid.OneOf(rapid.Uint64Range(0, 63), rapid.Uint64Range(128, 200), rapid.Uint64Range(0, 70_000)).Draw(t, "address")
		return [2][]byte{binary.AppendUvarint(nil, address), rapid.SliceOfN(rapid.Byte(), 0, 100).Draw(t, "data")}
	}), 0, 5)
	joined := 0
	for seed := range 300 {
		segments := generator.Example(seed)
		code := moduleOf(segments)
		code = code[:len(code)-[]int{0, 0, 0, 3, 9, len(code) - 4}[seed%6]]
		result := WithOneSegment(code)
		if !bytes.Equal(memoryOf(result), memoryOf(code)) {
			t.Fatalf("%x became %x", code, result)
		}
		if len(segments) > 1 && !bytes.Equal(result, code) {
			joined++
		}
	}
	if joined == 0 {
		t.Error("no module had its segments joined")
	}
}

func TestSegmentsThatCodeMayNameStayApart(t *testing.T) {
	code := moduleOf([][2][]byte{{{0}, []byte("a")}, {{2}, []byte("b")}}, section(dataCountSection, []byte{2}))
	if got := WithOneSegment(code); !bytes.Equal(got, code) {
		t.Errorf("%x became %x", code, got)
	}
}
