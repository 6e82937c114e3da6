package cluster

import (
	"encoding/binary"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// selection copies some fields of a protobuf message without decoding it. A scheduler reads few fields of a pod, and
// decoding the others would dominate the loading time.
type selection struct {
	message reflect.Type
	// rules are by field number. Fields beyond them follow others.
	rules  [64]rule
	others rule
}

type rule struct {
	keep bool
	// inner and when, if set, select within a field that is a message, and among the elements of a repeated one.
	inner *selection
	when  func(element []byte) bool
}

// only keeps the named fields of a Go type of the API.
func only[T any](fields ...string) *selection {
	return newSelection(reflect.TypeFor[T](), false, fields)
}

// without keeps all other fields, those of later minors too.
func without[T any](fields ...string) *selection {
	return newSelection(reflect.TypeFor[T](), true, fields)
}

func newSelection(message reflect.Type, keepOthers bool, exceptions []string) *selection {
	s := &selection{message: message, others: rule{keep: keepOthers}}
	for i := range s.rules {
		s.rules[i] = s.others
	}
	for _, field := range exceptions {
		s.rules[numberOf(message, field)].keep = !keepOthers
	}
	return s
}

// within keeps a part of a field.
func (s *selection) within(field string, inner *selection) *selection {
	s.rules[numberOf(s.message, field)] = rule{keep: true, inner: inner}
	return s
}

// where keeps some elements of a field.
func (s *selection) where(field string, when func(element []byte) bool) *selection {
	s.rules[numberOf(s.message, field)] = rule{keep: true, when: when}
	return s
}

// numberOf reads a tag such as protobuf:"bytes,7,rep,name=env".
func numberOf(message reflect.Type, name string) protowire.Number {
	field, found := message.FieldByName(name)
	if !found {
		panic(message.String() + " has no field " + name)
	}
	number, _ := strconv.Atoi(strings.Split(field.Tag.Get("protobuf"), ",")[1])
	return protowire.Number(number)
}

func (s *selection) ruleFor(number protowire.Number) *rule {
	if int(number) < len(s.rules) {
		return &s.rules[number]
	}
	return &s.others
}

// appendTo appends the selected part of a message, which is a message of the same type.
func (s *selection) appendTo(out, message []byte) ([]byte, error) {
	for len(message) > 0 {
		f, err := firstField(message)
		if err != nil {
			return nil, err
		}
		encoded := message[:f.size]
		message = message[f.size:]
		switch rule := s.ruleFor(f.number); {
		case !rule.keep || rule.when != nil && !rule.when(f.contents):
		case rule.inner == nil:
			out = append(out, encoded...)
		default:
			out = protowire.AppendTag(out, f.number, protowire.BytesType)
			start := len(out)
			if out, err = rule.inner.appendTo(out, f.contents); err != nil {
				return nil, err
			}
			var length [binary.MaxVarintLen64]byte
			out = slices.Insert(out, start, protowire.AppendVarint(length[:0], uint64(len(out)-start))...)
		}
	}
	return out, nil
}

type field struct {
	number protowire.Number
	// size includes the tag.
	size int
	// contents is set for a string or a message.
	contents []byte
}

func firstField(message []byte) (field, error) {
	number, kind, tagSize := protowire.ConsumeTag(message)
	if tagSize < 0 {
		return field{}, errMalformed
	}
	var contents []byte
	var size int
	if kind == protowire.BytesType {
		contents, size = protowire.ConsumeBytes(message[tagSize:])
	} else {
		size = protowire.ConsumeFieldValue(number, kind, message[tagSize:])
	}
	if size < 0 {
		return field{}, errMalformed
	}
	return field{number: number, size: tagSize + size, contents: contents}, nil
}

// contentsOf returns a field of a message, or nil.
func contentsOf(message []byte, number protowire.Number) []byte {
	for {
		f, err := firstField(message)
		if err != nil || f.number == number {
			return f.contents
		}
		message = message[f.size:]
	}
}
