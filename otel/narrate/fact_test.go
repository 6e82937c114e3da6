package narrate_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/schedtrace/schedtrace/otel/narrate"
	"github.com/schedtrace/schedtrace/otel/schema"
)

func TestEveryKindOfEvidenceHasWords(t *testing.T) {
	unknown := narrate.Fact(schema.Evidence{})
	for i := 1; i < reflect.TypeFor[schema.Evidence]().NumField(); i++ {
		var e schema.Evidence
		kind := reflect.ValueOf(&e).Elem().Field(i)
		kind.Set(reflect.New(kind.Type().Elem()))
		if text := narrate.Fact(e); text == unknown || strings.Contains(text, "%!") {
			t.Errorf("%s reads %q", kind.Type(), text)
		}
	}
}

func TestATermThatWasStoredWithoutNamespacesClaimsNone(t *testing.T) {
	got := narrate.Fact(schema.Evidence{PodTerm: &schema.PodTerm{Rule: schema.OwnAntiAffinity, Selector: "app=db", Key: "zone", Value: "a", Pod: "default/db"}})
	if want := "this pod's anti-affinity to app=db meets default/db in zone=a"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
