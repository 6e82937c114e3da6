package schema

import (
	"reflect"
	"strconv"
	"strings"
	"sync"
)

// shape is how a field maps to a span.
type shape int

const (
	scalar shape = iota // one attribute
	list                // one attribute, an array of strings
	nested              // a struct or a pointer to one, whose fields are attributes
	ranked              // a slice of structs, whose fields are attributes with the rank in the key
	events              // a slice of structs, one span event each
)

// step maps one struct field. A plan is the steps of a struct, read once from its tags.
type step struct {
	field  int
	key    string
	shape  shape
	always bool
	pair   bool
	// optional leaves out a nested struct that is zero, even those of its fields that are always written.
	optional bool
	plans    []plan // one for nested and events, one for each rank for ranked
}

type plan []step

// omits is for a nested step.
func (s *step) omits(v reflect.Value) bool { return !v.IsValid() || s.optional && v.IsZero() }

// indexKey orders the span events of a list, since backends may reorder them.
const indexKey = "index"

var plans sync.Map

func planOf(t reflect.Type) plan {
	if cached, ok := plans.Load(t); ok {
		return cached.(plan)
	}
	p := makePlan(t, "")
	plans.Store(t, p)
	return p
}

func makePlan(t reflect.Type, prefix string) (p plan) {
	for i := range t.NumField() {
		field := t.Field(i)
		if name, ok := field.Tag.Lookup("event"); ok {
			p = append(p, step{field: i, key: name, shape: events, plans: []plan{makePlan(field.Type.Elem(), "")}})
			continue
		}
		tag, ok := field.Tag.Lookup("attr")
		if !ok {
			continue
		}
		key, option, _ := strings.Cut(tag, ",")
		s := step{field: i, key: prefix + key, always: option == "always", pair: option == "pair", optional: option == "optional"}
		switch kind := field.Type.Kind(); {
		case strings.Contains(key, "#"):
			s.shape = ranked
			for rank := 1; rank <= MaxTop; rank++ {
				s.plans = append(s.plans, makePlan(field.Type.Elem(), strings.Replace(s.key, "#", strconv.Itoa(rank), 1)))
			}
		case kind == reflect.Slice:
			s.shape = list
		case kind == reflect.Pointer:
			s.shape, s.plans = nested, []plan{makePlan(field.Type.Elem(), s.key)}
		case kind == reflect.Struct && field.Type != timeType:
			s.shape, s.plans = nested, []plan{makePlan(field.Type, s.key)}
		}
		p = append(p, s)
	}
	return p
}
