package schema

import (
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// names lists what a plan writes: attributes, span events with their attributes, and the fields of lines.
func names(t reflect.Type, p plan) (all []string) {
	for _, s := range p {
		field := t.Field(s.field).Type
		for field.Kind() == reflect.Pointer || field.Kind() == reflect.Slice {
			field = field.Elem()
		}
		switch s.shape {
		case nested:
			all = append(all, names(field, s.plans[0])...)
		case ranked:
			for _, name := range names(field, s.plans[0]) {
				all = append(all, strings.Replace(name, ".1.", ".N.", 1))
			}
		case events:
			all = append(append(all, s.key), names(field, s.plans[0])...)
		default:
			if all = append(all, s.key); field.Kind() == reflect.Struct && field != timeType && field != reflect.TypeFor[Row]() && !s.pair {
				all = append(all, lineNames(field)...)
			}
		}
	}
	return all
}

func lineNames(t reflect.Type) (all []string) {
	for i, field := range lineFieldsOf(t) {
		if all = append(all, field.name); t.Field(i).Type.Kind() == reflect.Pointer {
			all = append(all, lineNames(t.Field(i).Type.Elem())...)
		}
	}
	return all
}

func namesOf[T any]() []string { return names(reflect.TypeFor[T](), planOf(reflect.TypeFor[T]())) }

func allNames() []string {
	all := slices.Concat(namesOf[Source](), namesOf[Pod](), namesOf[Cycle](), namesOf[Binding](), namesOf[Phase](), namesOf[Hold](), namesOf[Eviction](),
		namesOf[children](), namesOf[rankingChunk](), namesOf[rejectedChunk](), []string{indexKey, CycleSpan, BindingSpan, HoldSpan, EvictionSpan, RankingSpan, RejectedSpan, WaitSpan, TitleSpan})
	for _, phase := range PhaseNames {
		all = append(all, string(phase))
	}
	return all
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile("../../" + path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestReferenceHasEveryName(t *testing.T) {
	page := readFile(t, "docs/trace-reference.md")
	for _, name := range slices.Concat(allNames(), []string{PodNameKey, NamespaceKey, ProfileKey}) {
		if !strings.Contains(page, "`"+name+"`") {
			t.Errorf("the reference lacks %s", name)
		}
	}
}

func TestDocsAndDashboardInventNoAttribute(t *testing.T) {
	known := append(allNames(), "scheduler.top.1.node")
	attribute := regexp.MustCompile(`(?:span\.|[ \x60"])((?:scheduler|k8s\.(?:pod|namespace))\.[a-z0-9N_.]*[a-z0-9_])`)
	for _, path := range []string{"README.md", "docs/trace-reference.md", "docs/backends.md", "docs/headroom.md", "docs/cooldown.md", "docs/settings.md", "docs/operations.md", "deploy/tempo/grafana/dashboard.json"} {
		for _, match := range attribute.FindAllStringSubmatch(readFile(t, path), -1) {
			if !slices.Contains(known, match[1]) {
				t.Errorf("%s names %s, which no span has", path, match[1])
			}
		}
	}
}
