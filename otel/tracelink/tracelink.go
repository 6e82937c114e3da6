// Package tracelink makes the URL at which a person sees a trace.
package tracelink

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode"

	"github.com/schedtrace/schedtrace/otel/schema"
)

const (
	// maxBytes leaves half of an Event's 1,024 bytes to its own text.
	maxBytes           = 480
	traceIDPlaceholder = "{trace_id}"
	spanIDPlaceholder  = "{span_id}"
)

// Template is a URL with a placeholder for the trace ID, and perhaps one for a span to open on. The empty one gives no link.
type Template string

// Parse checks a template.
func Parse(text string) (Template, error) {
	filled := Template(text).To(schema.TraceID{}, schema.SpanID{1})
	link, err := url.Parse(filled)
	switch {
	case err != nil || link.Host == "" || link.Scheme != "http" && link.Scheme != "https" || !strings.Contains(text, traceIDPlaceholder):
		return "", errors.New("want an http or https URL that contains " + traceIDPlaceholder)
	case link.User != nil:
		return "", errors.New("want a URL without credentials, since others will read it")
	case strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }):
		return "", errors.New("want a URL in which spaces and non-ASCII characters are percent-encoded")
	case len(filled) > maxBytes:
		return "", fmt.Errorf("want a URL of at most %d bytes", maxBytes)
	}
	return Template(text), nil
}

// To fills in the template. The zero span leaves its place empty.
func (t Template) To(trace schema.TraceID, span schema.SpanID) string {
	spanText := ""
	if span != (schema.SpanID{}) {
		spanText = span.String()
	}
	link := strings.ReplaceAll(string(t), traceIDPlaceholder, trace.String())
	return strings.ReplaceAll(link, spanIDPlaceholder, spanText)
}

// OpensOnSpan reports whether the link names a span.
func (t Template) OpensOnSpan() bool { return strings.Contains(string(t), spanIDPlaceholder) }
