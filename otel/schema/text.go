package schema

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"
)

// maxLineValue leaves room in one string for the longest line: four names of 317 bytes and their keys.
const maxLineValue = 400

var timeType = reflect.TypeFor[time.Time]()

// Clip makes text valid UTF-8 of at most limit bytes, and says how much it cut.
func Clip(text string, limit int) string {
	if !utf8.ValidString(text) {
		text = strings.ToValidUTF8(text, "\uFFFD")
	}
	if len(text) <= limit {
		return text
	}
	keep := limit - len("... (1234567890 bytes cut)")
	for !utf8.RuneStart(text[keep]) {
		keep--
	}
	return fmt.Sprintf("%s... (%d bytes cut)", text[:keep], len(text)-keep)
}

// formatScalar is for strings and times.
func formatScalar(v reflect.Value) string {
	if v.Kind() == reflect.String {
		return v.String()
	}
	instant, _ := reflect.TypeAssert[time.Time](v)
	return instant.UTC().Format(time.RFC3339Nano)
}

// appendScalar quotes text that has a space, or is empty.
func appendScalar(line []byte, v reflect.Value) []byte {
	switch v.Kind() {
	case reflect.Bool:
		return strconv.AppendBool(line, v.Bool())
	case reflect.Float64:
		return strconv.AppendFloat(line, v.Float(), 'f', -1, 64)
	case reflect.Int, reflect.Int32, reflect.Int64:
		return strconv.AppendInt(line, v.Int(), 10)
	}
	text := Clip(formatScalar(v), maxLineValue)
	plain := text != ""
	for i := range len(text) {
		plain = plain && text[i] > ' ' && text[i] != '"'
	}
	if plain {
		return append(line, text...)
	}
	return strconv.AppendQuote(line, text)
}

func parseScalar(text string, v reflect.Value) error {
	switch v.Kind() {
	case reflect.String:
		v.SetString(text)
		return nil
	case reflect.Bool:
		b, err := strconv.ParseBool(text)
		v.SetBool(b)
		return err
	case reflect.Float64:
		f, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
			return fmt.Errorf("%q is not a finite number", text)
		}
		v.SetFloat(f)
		return nil
	case reflect.Struct:
		instant, err := time.Parse(time.RFC3339Nano, text)
		v.Set(reflect.ValueOf(instant.UTC()))
		return err
	default:
		n, err := strconv.ParseInt(text, 10, v.Type().Bits())
		if err == nil {
			v.SetInt(n)
		}
		return err
	}
}

func appendPair(line []byte, v reflect.Value) []byte {
	return appendScalar(append(append(line, Clip(v.Field(0).String(), MaxString-32)...), '='), v.Field(1))
}

func parsePair(text string, v reflect.Value) error {
	name, value, found := strings.CutLast(text, "=")
	if !found {
		return fmt.Errorf("%q is not name=value", text)
	}
	v.Field(0).SetString(name)
	return parseScalar(value, v.Field(1))
}

// lineField is a struct field under its JSON name.
type lineField struct {
	name     string
	optional bool
}

var lineFields sync.Map

func lineFieldsOf(t reflect.Type) []lineField {
	if cached, ok := lineFields.Load(t); ok {
		return cached.([]lineField)
	}
	fields := make([]lineField, t.NumField())
	for i := range fields {
		fields[i].name, _, fields[i].optional = strings.Cut(t.Field(i).Tag.Get("json"), ",")
	}
	lineFields.Store(t, fields)
	return fields
}

// appendLine writes name=value pairs, each followed by a space. A struct that a field points to is
// written as the field's name, then its own pairs.
func appendLine(line []byte, v reflect.Value) []byte {
	for i, field := range lineFieldsOf(v.Type()) {
		value := v.Field(i)
		if field.optional && value.IsZero() {
			continue
		}
		line = append(line, field.name...)
		if value.Kind() == reflect.Pointer {
			return appendLine(append(line, ' '), value.Elem())
		}
		line = append(appendScalar(append(line, '='), value), ' ')
	}
	return line
}

// parseLine ignores names that it does not know, which a later version may have added.
func parseLine(line string, v reflect.Value) error {
	for line = strings.TrimLeft(line, " "); line != ""; line = strings.TrimLeft(line, " ") {
		end := strings.IndexAny(line+" ", "= ")
		field := fieldNamed(v, line[:end])
		rest, hasValue := strings.CutPrefix(line[end:], "=")
		if !hasValue {
			if field.Kind() != reflect.Pointer {
				return nil
			}
			field.Set(reflect.New(field.Type().Elem()))
			return parseLine(rest, field.Elem())
		}
		text, after, err := cutValue(rest)
		if err == nil && field.IsValid() && field.Kind() != reflect.Pointer {
			err = parseScalar(text, field)
		}
		if err != nil {
			return err
		}
		line = after
	}
	return nil
}

func fieldNamed(v reflect.Value, name string) reflect.Value {
	for i, field := range lineFieldsOf(v.Type()) {
		if field.name == name {
			return v.Field(i)
		}
	}
	return reflect.Value{}
}

func cutValue(text string) (value, rest string, err error) {
	if !strings.HasPrefix(text, `"`) {
		value, rest, _ = strings.Cut(text, " ")
		return value, rest, nil
	}
	quoted, err := strconv.QuotedPrefix(text)
	if err != nil {
		return "", "", err
	}
	value, err = strconv.Unquote(quoted)
	return value, text[len(quoted):], err
}
