package sandbox

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
)

// Parent and child talk in frames on the child's stdin and stdout. The guest's own streams
// travel inside them, so a guest cannot forge one.
type frameKind byte

const (
	// To the child.
	frameLoad   frameKind = 'L' // the cache folder; a frameModule follows
	frameModule frameKind = 'M'
	frameCall   frameKind = 'C' // a callSpec; a frameInput follows
	frameInput  frameKind = 'I' // bytes for the guest's stdin; none means its end

	// To the parent.
	frameCompiling frameKind = 'c'
	frameStdout    frameKind = 'o'
	frameStderr    frameKind = 'e'
	frameStarved   frameKind = 's' // the guest has read all input; answered by a frameInput
	frameDone      frameKind = 'd' // an outcome, which ends a load or a call
)

type frame struct {
	kind frameKind
	data []byte
}

type callSpec struct {
	Name          string
	Memory        uint64
	Clock, Random bool
}

type outcome struct {
	Failure     string
	ExitCode    uint32
	OutOfMemory bool
	UsedRandom  bool
}

func jsonFrame(kind frameKind, v any) frame {
	data, _ := json.Marshal(v) // plain structs always encode
	return frame{kind, data}
}

func writeFrames(w io.Writer, frames ...frame) error {
	for _, f := range frames {
		header := binary.BigEndian.AppendUint32([]byte{byte(f.kind)}, uint32(len(f.data)))
		if _, err := w.Write(header); err != nil {
			return err
		}
		if len(f.data) > 0 {
			if _, err := w.Write(f.data); err != nil {
				return err
			}
		}
	}
	return nil
}

func readFrame(r io.Reader, limit uint32) (frame, error) {
	var header [5]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return frame{}, err
	}
	size := binary.BigEndian.Uint32(header[1:])
	if size > limit {
		return frame{}, fmt.Errorf("a frame of %d bytes is too large", size)
	}
	f := frame{frameKind(header[0]), make([]byte, size)}
	_, err := io.ReadFull(r, f.data)
	return f, err
}
