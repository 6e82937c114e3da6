package schema

import (
	"math"
	"reflect"
	"strconv"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
)

// Sizes in OTLP of what has a fixed length.
const (
	// spanBytes is the IDs, kind, times and flags.
	spanBytes   = 18 + 10 + 2 + 9 + 9 + 6
	parentBytes = 10
	linkBytes   = 2 + 18 + 10 + 5
	// wideBytes is a time or a float, and shortBytes a boolean or a status code.
	wideBytes  = 9
	shortBytes = 2
)

// sizer follows the same plans as the writer, and adds up lengths where that formats. So it knows a new field
// or kind of evidence by its tags. Its methods return bytes of OTLP.
type sizer struct {
	// heap sums what the fields point at, and text the lengths of the strings and lines that a summary may quote.
	heap, text int
}

// framed is the size of a protobuf field that holds so many bytes.
func framed(bytes int) int { return 1 + protowire.SizeBytes(bytes) }

func attributeBytes(key string, value int) int { return framed(framed(len(key)) + framed(value)) }

func integerBytes(n int64) int { return 1 + protowire.SizeVarint(uint64(n)) }

func (s *sizer) podBytes(pod Pod) int {
	return s.fields(planOf(reflect.TypeFor[Pod]()), reflect.ValueOf(pod))
}

// span leaves out the pod's attributes.
func (s *sizer) span(o outline) int {
	size := spanBytes + framed(len(o.name)) + len(o.span.Links)*linkBytes + s.fields(planOf(o.body.Type()), o.body)
	s.heap += arrayBytes(o.span.Links)
	if o.parent != (SpanID{}) {
		size += parentBytes
	}
	if o.children > 0 {
		size += s.fields(planOf(reflect.TypeFor[children]()), reflect.ValueOf(children{Count: o.children}))
	}
	status := 0
	if o.failed {
		status = shortBytes + framed(clippedLength(o.message))
	}
	return size + framed(status)
}

func (s *sizer) fields(p plan, record reflect.Value) (size int) {
	for i := range p {
		step := &p[i]
		switch v := record.Field(step.field); {
		case step.shape == scalar:
			if step.always || !v.IsZero() {
				size += attributeBytes(step.key, s.scalar(v))
			}
		case step.shape == nested:
			if v = s.follow(v); !step.omits(v) {
				size += s.fields(step.plans[0], v)
			}
		case v.Len() > 0:
			size += s.slice(step, v)
		}
	}
	return size
}

// follow is reflect.Indirect, and counts what a pointer leads to.
func (s *sizer) follow(v reflect.Value) reflect.Value {
	if v.Kind() != reflect.Pointer {
		return v
	}
	if !v.IsNil() {
		s.heap += allocated(int(v.Type().Elem().Size()))
	}
	return v.Elem()
}

func (s *sizer) scalar(v reflect.Value) int {
	switch v.Kind() {
	case reflect.Int, reflect.Int32, reflect.Int64:
		return integerBytes(v.Int())
	case reflect.Float64:
		return wideBytes
	case reflect.Bool:
		return shortBytes
	}
	return s.string(formatScalar(v))
}

func (s *sizer) string(text string) int {
	length := clippedLength(text)
	s.heap += ownedBytes(text)
	s.text += length
	return framed(length)
}

// ownedBytes guesses how much of a string only the record keeps alive. Short ones are mostly constants, or names
// that the scheduler holds anyway, and sometimes amounts.
func ownedBytes(text string) int {
	if len(text) <= 64 {
		return min(len(text), 8)
	}
	return allocated(len(text))
}

func (s *sizer) slice(step *step, v reflect.Value) (size int) {
	if rows, ok := reflect.TypeAssert[[]Row](v); ok {
		return attributeBytes(step.key, framed(rowsBytes(rows))) // Ranking.heap has their memory.
	}
	s.heap += allocated(v.Cap() * int(v.Type().Elem().Size()))
	switch step.shape {
	case ranked:
		for rank := range min(v.Len(), MaxTop) {
			size += s.fields(step.plans[rank], v.Index(rank))
		}
	case events:
		if v.Type().Elem() == reflect.TypeFor[Event]() {
			defer func(before int) { s.text = before }(s.text) // No summary quotes an Event.
		}
		for index := range v.Len() {
			event := wideBytes + framed(len(step.key)) + s.fields(step.plans[0], v.Index(index))
			if index > 0 {
				event += attributeBytes(indexKey, integerBytes(int64(index)))
			}
			size += framed(event)
		}
	default:
		size = attributeBytes(step.key, framed(s.items(step, v)))
	}
	return size
}

func (s *sizer) items(step *step, v reflect.Value) (size int) {
	if texts, ok := reflect.TypeAssert[[]string](v); ok {
		for _, text := range texts {
			size += framed(s.string(text))
		}
		return size
	}
	for i := range v.Len() {
		var length int
		switch item := v.Index(i); {
		case item.Kind() == reflect.String:
			size += framed(s.string(item.String()))
			continue
		case step.pair:
			// The name is a plugin's, and so no memory of the record's.
			length = clippedLength(item.Field(0).String()) + len("=") + s.valueLength(item.Field(1))
		default:
			length = s.lineLength(item) - len(" ")
			s.text += length
		}
		size += framed(framed(min(length, MaxString)))
	}
	return size
}

func rowsBytes(rows []Row) (size int) {
	for i := range rows {
		row := &rows[i]
		length := min(len(row.Node), maxLineValue) + 1 + digits(row.Total)
		for _, score := range row.Scores {
			length += 1 + digits(score)
		}
		size += framed(framed(min(length, MaxString)))
	}
	return size
}

// lineLength mirrors appendLine.
func (s *sizer) lineLength(v reflect.Value) (length int) {
	for i, field := range lineFieldsOf(v.Type()) {
		value := v.Field(i)
		if field.optional && value.IsZero() {
			continue
		}
		length += len(field.name) + 1
		if value.Kind() == reflect.Pointer {
			return length + s.lineLength(s.follow(value))
		}
		length += s.valueLength(value) + 1
	}
	return length
}

// valueLength mirrors appendScalar, and runs it on all that is rare.
func (s *sizer) valueLength(v reflect.Value) int {
	switch v.Kind() {
	case reflect.Int, reflect.Int32, reflect.Int64:
		return digits(v.Int())
	case reflect.Float64:
		if f := v.Float(); f >= 0 && f < 1e9 && math.Round(f*1000)/1000 == f {
			return digits(int64(f)) + len(".001")
		}
	case reflect.String:
		text := v.String()
		s.heap += ownedBytes(text)
		if len(text) <= maxLineValue && needsNoEscape(text) {
			return len(text) + len(`""`)
		}
		s.text += clippedLength(text) // A summary has more of it than the line.
	}
	var scratch [64]byte
	return len(appendScalar(scratch[:0], v))
}

func needsNoEscape(text string) bool {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			return false
		}
	}
	return true
}

// clippedLength is at least the length of what Clip returns for MaxString.
func clippedLength(text string) int {
	if utf8.ValidString(text) {
		return min(len(text), MaxString)
	}
	return len(Clip(text, MaxString))
}

func digits(n int64) int {
	switch {
	case uint64(n) < 10:
		return 1
	case uint64(n) < 100:
		return 2
	case uint64(n) < 1000:
		return 3
	}
	return longDigits(n)
}

func longDigits(n int64) int {
	var scratch [20]byte
	return len(strconv.AppendInt(scratch[:0], n, 10))
}
