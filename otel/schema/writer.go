package schema

import (
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.opentelemetry.io/otel/attribute"
)

// writer turns tagged structs into attributes and span events. The sizer mirrors it.
type writer struct {
	events []EncodedEvent
	// eventAttributes backs the attributes of all events.
	eventAttributes []attribute.KeyValue

	// These are scratch space for one list.
	text  []byte
	ends  []int
	names []string
	items []string
}

func (w *writer) reset() {
	w.events = w.events[:0]
	w.eventAttributes = w.eventAttributes[:0]
}

func (w *writer) appendStruct(attributes []attribute.KeyValue, record reflect.Value) []attribute.KeyValue {
	return w.appendFields(attributes, planOf(record.Type()), record)
}

func (w *writer) appendFields(attributes []attribute.KeyValue, p plan, record reflect.Value) []attribute.KeyValue {
	for i := range p {
		s := &p[i]
		switch v := record.Field(s.field); s.shape {
		case scalar:
			if s.always || !v.IsZero() {
				attributes = append(attributes, scalarAttribute(s.key, v))
			}
		case list:
			if v.Len() > 0 {
				attributes = append(attributes, attribute.StringSlice(s.key, w.list(s, v)))
			}
		case nested:
			if v = reflect.Indirect(v); !s.omits(v) {
				attributes = w.appendFields(attributes, s.plans[0], v)
			}
		case ranked:
			for rank := range min(v.Len(), MaxTop) {
				attributes = w.appendFields(attributes, s.plans[rank], v.Index(rank))
			}
		case events:
			for index := range v.Len() {
				w.event(s, index, v.Index(index))
			}
		}
	}
	return attributes
}

func (w *writer) event(s *step, index int, record reflect.Value) {
	first := len(w.eventAttributes)
	w.eventAttributes = w.appendFields(w.eventAttributes, s.plans[0], record)
	if index > 0 {
		w.eventAttributes = append(w.eventAttributes, attribute.Int(indexKey, index))
	}
	w.events = append(w.events, EncodedEvent{Name: s.key, Attributes: w.eventAttributes[first:]})
}

func scalarAttribute(key string, v reflect.Value) attribute.KeyValue {
	switch v.Kind() {
	case reflect.Int, reflect.Int32, reflect.Int64:
		return attribute.Int64(key, v.Int())
	case reflect.Float64:
		return attribute.Float64(key, v.Float())
	case reflect.Bool:
		return attribute.Bool(key, v.Bool())
	}
	return attribute.String(key, Clip(formatScalar(v), MaxString))
}

// list returns a slice that the next call reuses.
func (w *writer) list(s *step, v reflect.Value) []string {
	w.items = w.items[:0]
	if v.Type().Elem().Kind() == reflect.String {
		for i := range v.Len() {
			w.items = append(w.items, Clip(v.Index(i).String(), MaxString))
		}
		return w.items
	}
	w.text = w.text[:0]
	w.ends = w.ends[:0]
	rows, _ := reflect.TypeAssert[[]Row](v)
	// Nothing has read these names lately. In a loop of their own, the waits for memory overlap.
	w.names = w.names[:0]
	for i := range rows {
		w.names = append(w.names, rowName(rows[i].Node))
	}
	for i := range v.Len() {
		switch {
		case rows != nil:
			w.text = appendRow(w.text, w.names[i], &rows[i])
		case s.pair:
			w.text = appendPair(w.text, v.Index(i))
		default:
			w.text = appendLine(w.text, v.Index(i))
			w.text = w.text[:len(w.text)-1]
		}
		w.ends = append(w.ends, len(w.text))
	}
	// All items share one allocation.
	text := string(w.text)
	start := 0
	for _, end := range w.ends {
		item := text[start:end]
		if len(item) > MaxString {
			item = Clip(item, MaxString)
		}
		w.items = append(w.items, item)
		start = end
	}
	return w.items
}

// rowName never makes a name longer, so the sizer need not read it.
func rowName(node string) string {
	if len(node) <= maxLineValue && utf8.ValidString(node) {
		return node
	}
	return Clip(strings.ToValidUTF8(node, "?"), maxLineValue)
}

func appendRow(line []byte, name string, row *Row) []byte {
	line = append(line, name...)
	line = strconv.AppendInt(append(line, ' '), row.Total, 10)
	for _, score := range row.Scores {
		line = strconv.AppendInt(append(line, ' '), score, 10)
	}
	return line
}
