package fix_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/sandbox/sandboxtest"
	"github.com/schedtrace/schedtrace/test/fixcases"
	"github.com/schedtrace/schedtrace/test/synthetic"
)

const secretMarker = "secret-marker"

// getAdviceForRandomPods returns the advice for each pod that stays Pending in the cluster of seed.
func getAdviceForRandomPods(t *testing.T, seed uint64, asDeployments bool) (all []advice.Advice) {
	env := newFixture(t)
	random := synthetic.New(seed, 8+int(seed), 13)
	env.Apply(random.Objects...)
	finder := env.newFinder()
	for _, p := range random.Pending {
		p.OwnerReferences = nil // Its made-up controller has another template.
		p.Spec.Containers[0].Env = []v1.EnvVar{{Name: "PASSWORD", Value: secretMarker}}
		p.Spec.Containers[0].Args = []string{"--password=" + secretMarker}
		err := env.simulation.Try(func() error {
			if asDeployments {
				env.add(fixcases.NewDeploymentFor(p))
			} else {
				env.add(p)
			}
			for _, subject := range env.Pending() {
				if attempt := env.Attempt(subject.Name); attempt.Node == "" && attempt.Nominated == "" {
					a, err := finder.For(t.Context(), subject, attempt)
					all = append(all, a)
					return err
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return all
}

func TestRandomPodsGetSafeFixes(t *testing.T) {
	sandboxtest.SkipIfUnpatched(t)
	for _, c := range []struct {
		name              string
		asDeployments     bool
		minimumFixPercent int
	}{{"of Deployments", true, 80}, {"bare", false, 40}} {
		var pendingCount, fixedCount int
		for seed := range uint64(20) {
			t.Run(fmt.Sprint(c.name, " ", seed), func(t *testing.T) {
				for _, a := range getAdviceForRandomPods(t, seed, c.asDeployments) {
					pendingCount++
					fixedCount += min(1, len(a.Fixes))
					checkAdviceIsSafe(t, a)
				}
			})
		}
		t.Logf("%s: %d of %d Pending pods got a fix", c.name, fixedCount, pendingCount)
		if pendingCount == 0 || 100*fixedCount < c.minimumFixPercent*pendingCount {
			t.Errorf("%s: expected a fix for at least %d%%", c.name, c.minimumFixPercent)
		}
	}
}

func checkAdviceIsSafe(t *testing.T, a advice.Advice) {
	t.Helper()
	if text, _ := json.Marshal(a); strings.Contains(string(text), secretMarker) {
		t.Errorf("an env value or an argument is in %s", text)
	}
	if len(a.Fixes)+len(a.NextSteps) == 0 {
		t.Fatal("the pod gets no advice")
	}
	if len(a.Fixes) == 0 {
		t.Log(a.NextSteps[0].Text)
	}
	for _, f := range a.Fixes {
		for _, change := range f.Changes {
			if change.Delete && (change.Kind != "Pod" || f.Kind == advice.Storage) {
				t.Errorf("%q deletes %s %s", f.Text, change.Kind, change.Name)
			}
		}
	}
}
