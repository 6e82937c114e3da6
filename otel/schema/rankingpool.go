package schema

import (
	"slices"
	"sync"
)

// TableMemory backs a long ranking. It is reused, since new tables would add a sixth to all that the scheduler
// allocates at level full.
type TableMemory struct {
	rows []Row
	// Cells are zeroed scores, row after row.
	Cells []int64
}

var tablePool = sync.Pool{New: func() any { return &TableMemory{} }}

// Grow makes room for so many rows in all. The memory belongs in the Record of the ranking.
func (r *Ranking) Grow(rows int) *TableMemory {
	memory := tablePool.Get().(*TableMemory)
	memory.rows = slices.Grow(memory.rows[:0], rows)
	memory.Cells = append(memory.Cells[:0], make([]int64, rows*len(r.Plugins))...)
	r.Rows = append(memory.rows, r.Rows...)
	return memory
}

// Recycle lets a later record reuse this one's memory. Its last user may call it, and need not.
func (r *Record) Recycle() {
	if r.Table != nil {
		tablePool.Put(r.Table)
		r.Table = nil
		r.Cycle.Ranking = nil
	}
}
