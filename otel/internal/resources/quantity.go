package resources

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/schedtrace/schedtrace/otel/schema"
)

const (
	// Bytes are rounded to the fewest digits that will do. Past mostDigits, the exact amount reads no worse.
	fewestDigits, mostDigits = 3, 6
	// shortLength is that of 3700Mi.
	shortLength = 6
	// tolerance is the part of a shortfall by which the other figures may miss it.
	tolerance = 0.05
)

// figure is an amount as it is shown.
type figure struct {
	text schema.Quantity
	// value is what a reader takes the text for.
	value float64
}

// Quantity writes an amount in the scheduler's units as a manifest would. Bytes without a short form are rounded.
func Quantity(name v1.ResourceName, n int64) schema.Quantity { return show(name, n, fewestDigits).text }

// Quantities is Quantity for amounts that a reader will compare: those that differ look different, in the same order.
func Quantities(name v1.ResourceName, amounts ...int64) []schema.Quantity {
	return showTogether(name, amounts, func([]figure) bool { return true })
}

// Shortfall has as many digits as it takes for its figures to add up.
func Shortfall(name v1.ResourceName, asked, used, allocatable int64) *schema.Shortfall {
	short := asked + used - allocatable
	shown := showTogether(name, []int64{asked, used, allocatable}, func(f []figure) bool {
		return math.Abs(f[0].value+f[1].value-f[2].value-float64(short)) <= tolerance*float64(short)
	})
	fact := &schema.Shortfall{
		Resource: string(name), Asked: shown[0], Used: shown[1], Allocatable: shown[2], Short: Quantity(name, short), Absent: allocatable == 0,
	}
	if short == asked {
		fact.Short = fact.Asked
	}
	return fact
}

func showTogether(name v1.ResourceName, amounts []int64, agree func([]figure) bool) []schema.Quantity {
	figures := make([]figure, len(amounts))
	texts := make([]schema.Quantity, len(amounts))
	for digits := fewestDigits; ; digits++ {
		for i, n := range amounts {
			figures[i] = show(name, n, digits)
			texts[i] = figures[i].text
		}
		if digits > mostDigits || keepOrder(amounts, figures) && agree(figures) {
			return texts
		}
	}
}

func keepOrder(amounts []int64, figures []figure) bool {
	for i := range amounts {
		for j := range i {
			if cmp.Compare(amounts[i], amounts[j]) != cmp.Compare(figures[i].value, figures[j].value) {
				return false
			}
		}
	}
	return true
}

func show(name v1.ResourceName, n int64, digits int) figure {
	text := exact(name, n)
	if len(text) <= shortLength || digits > mostDigits || !inBytes(name) || n < 0 {
		return figure{schema.Quantity(text), float64(n)}
	}
	return rounded(n, digits)
}

func inBytes(name v1.ResourceName) bool {
	return name == v1.ResourceMemory || name == v1.ResourceEphemeralStorage || name == v1.ResourceStorage ||
		strings.HasPrefix(string(name), v1.ResourceHugePagesPrefix)
}

func exact(name v1.ResourceName, n int64) string {
	if name == v1.ResourceCPU {
		return resource.NewMilliQuantity(n, resource.DecimalSI).String()
	}
	inDecimal := resource.NewQuantity(n, resource.DecimalSI).String
	if !inBytes(name) || n%1024 != 0 {
		return inDecimal()
	}
	binary := resource.NewQuantity(n, resource.BinarySI).String()
	if len(binary) <= shortLength {
		return binary
	}
	if decimal := inDecimal(); len(decimal) < len(binary) {
		return decimal // As 128M, which is 125000Ki.
	}
	return binary
}

// rounded takes at least 1Ki.
func rounded(n int64, digits int) figure {
	suffixes := []string{"Ki", "Mi", "Gi", "Ti", "Pi", "Ei"}
	unit := 1024.0
	for float64(n) >= 1024*unit {
		unit *= 1024
		suffixes = suffixes[1:]
	}
	number := float64(n) / unit
	scale := math.Pow10(max(0, digits-len(strconv.Itoa(int(number)))))
	number = math.Round(number*scale) / scale
	return figure{schema.Quantity(strconv.FormatFloat(number, 'f', -1, 64) + suffixes[0]), number * unit}
}
