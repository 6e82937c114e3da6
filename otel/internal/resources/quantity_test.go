package resources

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/schedtrace/schedtrace/otel/schema"
)

func TestQuantity(t *testing.T) {
	for _, test := range []struct {
		name         v1.ResourceName
		amount, want string
	}{
		{"memory", "4Gi", "4Gi"},
		{"memory", "104Mi", "104Mi"},
		{"memory", "3700Mi", "3700Mi"},
		{"memory", "128M", "128M"},
		{"memory", "0", "0"},
		{"memory", "13278808Ki", "12.7Gi"},
		{"memory", "15872Mi", "15.5Gi"},
		{"ephemeral-storage", "95491281146", "88.9Gi"},
		{"storage", "1100000000001", "1Ti"},
		{"cpu", "500m", "500m"},
		{"cpu", "191450m", "191450m"},
		{"example.test/slots", "1234567", "1234567"},
	} {
		n := AmountIn(v1.ResourceList{test.name: resource.MustParse(test.amount)}, test.name)
		if got := Quantity(test.name, n); string(got) != test.want {
			t.Errorf("%s %s is shown as %s, not %s", test.amount, test.name, got, test.want)
		}
	}
}

func read(q schema.Quantity) float64 {
	parsed := resource.MustParse(string(q))
	return parsed.AsApproximateFloat64()
}

func TestTheFiguresOfAShortfallAddUp(t *testing.T) {
	random := rand.New(rand.NewPCG(12, 0))
	for range 5000 {
		allocatable := 1 + random.Int64N(1<<(10+random.IntN(32)))
		used := random.Int64N(allocatable)
		short := 1 + random.Int64N(1<<random.IntN(36))
		s := Shortfall(v1.ResourceMemory, allocatable-used+short, used, allocatable)
		apparent := read(s.Asked) + read(s.Used) - read(s.Allocatable)
		if math.Abs(apparent-read(s.Short)) > 0.06*float64(short) || math.Abs(read(s.Short)-float64(short)) > 0.01*float64(short) {
			t.Fatalf("a shortfall of %d is shown as %+v", short, s)
		}
	}
}

func TestAmountsThatDifferLookDifferent(t *testing.T) {
	got := Quantities(v1.ResourceMemory, 13278808<<10, 13300004<<10, 4<<30)
	if want := []schema.Quantity{"12.66Gi", "12.68Gi", "4Gi"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
