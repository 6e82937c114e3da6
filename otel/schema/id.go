package schema

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"uuid"
)

// TraceID identifies a pod's trace.
type TraceID [16]byte

// SpanID identifies a span in a trace.
type SpanID [8]byte

// TraceIDOf returns a pod's UID as a trace ID. A UID that is no UUID is hashed.
func TraceIDOf(uid string) TraceID {
	if id, err := uuid.Parse(uid); err == nil && id != uuid.Nil() {
		return TraceID(id)
	}
	sum := sha256.Sum256([]byte(uid))
	return TraceID(sum[:16])
}

// NewSpanID returns a random ID that is never zero.
func NewSpanID() (id SpanID) {
	binary.BigEndian.PutUint64(id[:], rand.Uint64()|1)
	return id
}

func (id TraceID) String() string { return hex.EncodeToString(id[:]) }
func (id SpanID) String() string  { return hex.EncodeToString(id[:]) }

// MarshalText gives hex.
func (id TraceID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// MarshalText gives hex.
func (id SpanID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// Link points at a span of another trace.
type Link struct {
	TraceID TraceID `json:"traceID"`
	SpanID  SpanID  `json:"spanID"`
}
