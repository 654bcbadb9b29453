package sandbox

import "github.com/tetratelabs/wazero/experimental"

// guestMemory is a linear memory that reserves its limit up front and commits pages as the
// guest grows. wazero's own copies on every growth, which triples the host's footprint.
type guestMemory struct {
	limit     uint64
	reserved  []byte
	committed uint64
	refused   bool
}

// Allocate implements experimental.MemoryAllocator. A module has one memory at most.
func (m *guestMemory) Allocate(_, _ uint64) experimental.LinearMemory { return m }

// Reallocate implements experimental.LinearMemory. Nil makes the guest's growth fail.
func (m *guestMemory) Reallocate(size uint64) []byte {
	var err error
	if m.reserved == nil {
		m.reserved, err = reserve(m.limit)
	}
	if err == nil && size > m.committed && size <= m.limit {
		if err = commit(m.reserved[m.committed:size]); err == nil {
			m.committed = size
		}
	}
	if err != nil || size > m.limit {
		m.refused = true
		return nil
	}
	return m.reserved[:size:size]
}

// Free implements experimental.LinearMemory.
func (m *guestMemory) Free() {
	if m.reserved != nil {
		release(m.reserved)
		m.reserved, m.committed = nil, 0
	}
}
