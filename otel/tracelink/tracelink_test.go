package tracelink

import (
	"strings"
	"testing"

	"github.com/schedtrace/schedtrace/otel/schema"
)

func TestPlaceholdersAreFilled(t *testing.T) {
	template, err := Parse("https://j/trace/{trace_id}?uiFind={span_id}")
	if err != nil {
		t.Fatal(err)
	}
	const page = "https://j/trace/0a000000000000000000000000000000?uiFind="
	for span, want := range map[schema.SpanID]string{{7: 1}: page + "0000000000000001", {}: page} {
		if got := template.To(schema.TraceID{10}, span); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTheLimitCountsSpanIDs(t *testing.T) {
	if _, err := Parse("https://j/{trace_id}/" + strings.Repeat("{span_id}", 30)); err == nil {
		t.Error("a link of over 480 bytes is accepted")
	}
}
