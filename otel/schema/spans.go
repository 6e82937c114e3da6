package schema

import (
	"encoding/binary"
	"reflect"
)

// outline is one span of a record, before its fields are encoded or measured.
type outline struct {
	name   string
	span   Span
	parent SpanID
	// body is the tagged struct that gives the attributes and events.
	body     reflect.Value
	children int
	// failed sets the span's status, with message.
	failed  bool
	message string
}

func bodyOf[T any](tagged *T) reflect.Value { return reflect.ValueOf(tagged).Elem() }

// outline describes the span with an index below Spans. The first is the record's own, and the rest are its details.
func (r *Record) outline(index int) outline {
	switch {
	case index > r.children():
		return r.backdated()
	case index > 0 && r.Cycle != nil:
		return r.Cycle.detail(index - 1)
	case index > 0:
		return r.Binding.Phases[index-1].outline(r.Binding.ID)
	}
	own := outline{children: r.children() + r.DetailsShed}
	switch {
	case r.Cycle != nil:
		own.name = r.Cycle.spanName()
		own.span = r.Cycle.Span
		own.body = bodyOf(r.Cycle)
		own.failed = r.Cycle.Result == Error
		own.message = r.Cycle.Message
	case r.Binding != nil:
		own.name = r.Binding.spanName()
		own.span = r.Binding.Span
		own.parent = r.Reserved.Cycle
		own.body = bodyOf(r.Binding)
		own.failed = r.Binding.Result == Error
		own.message = r.Binding.Message
	case r.Hold != nil:
		own.name = r.Hold.spanName()
		own.span = r.Hold.Span
		own.body = bodyOf(r.Hold)
	default:
		own.name = r.Eviction.spanName()
		own.span = r.Eviction.Span
		own.body = bodyOf(r.Eviction)
		own.failed = r.Eviction.Result == EvictionFailed
		own.message = r.Eviction.Message
	}
	return own
}

func (p *Phase) outline(parent SpanID) outline {
	return outline{name: string(p.Name), span: p.Span, parent: parent, body: bodyOf(p), failed: p.Result == Error, message: p.Message}
}

// detail counts through the phases, the chunks of the ranking, and those of the rejected nodes.
func (c *Cycle) detail(index int) outline {
	if index < len(c.Phases) {
		return c.Phases[index].outline(c.ID)
	}
	chunk := index - len(c.Phases)
	list := outline{span: Span{ID: c.chunkID(chunk), Start: c.End, End: c.End}, parent: c.ID}
	if table := c.Ranking; table != nil {
		scores := len(table.Plugins)
		if chunk < chunkCount(len(table.Rows), scores) {
			rows, first := nthChunk(table.Rows, chunkRows(scores), chunk)
			list.name = RankingSpan
			list.body = bodyOf(&rankingChunk{FirstRank: first + 1, Plugins: table.Plugins, Rows: rows})
			return list
		}
		chunk -= chunkCount(len(table.Rows), scores)
	}
	group := 0
	for chunk >= chunkCount(len(c.AllRejected[group].Nodes), 0) {
		chunk -= chunkCount(len(c.AllRejected[group].Nodes), 0)
		group++
	}
	rejected := &rejectedChunk{Group: group + 1, RejectedGroup: c.AllRejected[group]}
	rejected.Nodes, rejected.First = nthChunk(rejected.Nodes, chunkRows(0), chunk)
	list.name = RejectedSpan
	list.body = bodyOf(rejected)
	return list
}

func nthChunk[T any](all []T, size, n int) (chunk []T, first int) {
	first = n * size
	end := min(first+size, len(all))
	return all[first:end:end], first
}

// chunkID follows from the cycle's ID, so that a reader knows a chunk that a retry stored twice.
// It leaves alone the lowest bit, which keeps an ID from being zero.
func (c *Cycle) chunkID(chunk int) (id SpanID) {
	binary.BigEndian.PutUint64(id[:], binary.BigEndian.Uint64(c.ID[:])^uint64(chunk+1)<<1)
	return id
}
