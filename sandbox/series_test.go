package sandbox_test

import (
	"fmt"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedtrace/schedtrace/sandbox"
	"github.com/schedtrace/schedtrace/sandbox/sandboxtest"
	"github.com/schedtrace/schedtrace/test/synthetic"
)

// The first pod of a series is tried on all nodes, so only the hiding of other pods could change its outcome.
func TestASeriesHidesNoPodThatCounts(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			c := sandboxtest.NewWith(t, sandbox.Options{Thorough: true})
			c.Apply(synthetic.New(seed, 40, 39).All()...)
			for _, pod := range c.Pending() {
				outcomeOf := func(place func(pod *v1.Pod) (sandbox.Outcome, error)) (outcome sandbox.Outcome) {
					err := c.Try(func() (err error) {
						outcome, err = place(pod)
						return err
					})
					sandboxtest.Equal(t, "the error", err, nil)
					return outcome
				}
				alone := outcomeOf(func(pod *v1.Pod) (sandbox.Outcome, error) { return c.Place(pod.Namespace, pod.Name) })
				inSeries := outcomeOf(func(pod *v1.Pod) (sandbox.Outcome, error) { return c.NewSeries().Place(pod.Namespace, pod.Name) })
				sandboxtest.Equal(t, pod.Name, inSeries, alone)
			}
		})
	}
}
