package evidence

import (
	"fmt"
	"strings"

	"github.com/schedtrace/schedtrace/otel/schema"
)

// maxListed bounds a list within a fact, so that its text costs the same whatever a tenant writes.
const maxListed = 10

// listOf joins the first few items, and counts the rest.
func listOf[T any](items []T, separator string, describe func(T) string) string {
	var texts []string
	for _, item := range items[:min(len(items), maxListed)] {
		texts = append(texts, describe(item))
	}
	if more := len(items) - len(texts); more > 0 {
		texts = append(texts, fmt.Sprintf("%d more", more))
	}
	return strings.Join(texts, separator)
}

func list[T ~string](items []T) string {
	return listOf(items, ",", func(item T) string { return string(item) })
}

// cut stands for at least so many facts that were not looked for.
func cut(facts int) schema.Evidence { return schema.Evidence{Cut: &schema.Cut{Facts: facts}} }

// factsOf describes only the items whose facts will be kept, and counts the rest.
func factsOf[T any](items []T, describe func(T) schema.Evidence) (facts []schema.Evidence) {
	for _, item := range items[:min(len(items), maxFacts)] {
		facts = append(facts, describe(item))
	}
	if more := len(items) - len(facts); more > 0 {
		facts = append(facts, cut(more))
	}
	return facts
}
