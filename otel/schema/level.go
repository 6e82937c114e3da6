package schema

import (
	"slices"
	"strings"
)

// Level is how much of a cycle is recorded.
type Level string

// The levels, in rising order.
const (
	Off    Level = "off"
	Top    Level = "top"
	Detail Level = "detail"
	Full   Level = "full"
)

var levels = []Level{Off, Top, Detail, Full}

// ParseLevel ignores letter case and surrounding spaces.
func ParseLevel(text string) (Level, bool) {
	text = strings.TrimSpace(text)
	for _, level := range levels {
		if strings.EqualFold(text, string(level)) {
			return level, true
		}
	}
	return "", false
}

// AtLeast reports whether l records all that other does.
func (l Level) AtLeast(other Level) bool {
	return slices.Index(levels, l) >= slices.Index(levels, other)
}
