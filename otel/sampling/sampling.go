// Package sampling chooses the pods that are traced, and their levels.
package sampling

import (
	"encoding/binary"

	"github.com/schedtrace/schedtrace/otel/schema"
)

// Policy gives each pod a level.
type Policy struct {
	Level        schema.Level
	Shares       Shares
	Sampler      Sampler
	KeepFailures bool
}

// All traces every pod at one level.
func All(level schema.Level) Policy { return Policy{Level: level, Sampler: Sampler{Ratio: 1}} }

// Shares are disjoint fractions of all pods.
type Shares struct{ Top, Detail, Full float64 }

// Sampler is OTEL_TRACES_SAMPLER and its argument.
type Sampler struct {
	Ratio float64
	// ByRatio is false for always_on and always_off.
	ByRatio bool
}

// LevelOf returns a pod's level, or Off if it is not sampled. It depends on nothing but the ID, so every
// attempt and every replica agree.
func (p Policy) LevelOf(id schema.TraceID) schema.Level {
	// A UUID fixes the top bits of byte 8, which would skew the SDK's sampler. Bytes 9 to 15 are random.
	draw := float64(binary.BigEndian.Uint64(id[8:])<<8>>11) / (1 << 53)
	switch {
	case draw < p.Shares.Full:
		return schema.Full
	case draw < p.Shares.Full+p.Shares.Detail && p.Level == schema.Top:
		return schema.Detail
	case draw < max(p.Sampler.Ratio, p.Shares.Full+p.Shares.Detail+p.Shares.Top):
		return p.Level
	}
	return schema.Off
}

// KeepsFailures reports whether a pod that is not sampled is traced from its first failure on.
func (p Policy) KeepsFailures() bool { return p.KeepFailures && p.Sampler.ByRatio }
