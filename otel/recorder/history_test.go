package recorder

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/schema"
)

func because(reason string) *fwk.Status {
	return fwk.NewStatus(fwk.Unschedulable, reason).WithPlugin("Odd")
}

func TestAPodThatIsPendingForAWeekHasACurrentAnswer(t *testing.T) {
	for name, fail := range map[string]func(attempt int) (status *fwk.Status, nodes int){
		"nothing changes":   func(int) (*fwk.Status, int) { return because("full"), 5 },
		"the counts change": func(attempt int) (*fwk.Status, int) { return because("full"), 5 + attempt%7 },
		"the cause changes": func(attempt int) (*fwk.Status, int) { return because(fmt.Sprint("cause ", attempt)), 5 },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, pod := newHookCaller(t, schema.Top, 40, 5), newPod()
				const attempts = 7 * 24 * 60
				for attempt := range attempts {
					status, nodes := fail(attempt)
					s.reject(pod, status, nodes)
					time.Sleep(time.Minute)
					synctest.Wait()
					if age := time.Since(s.last.Start); age > time.Hour {
						t.Fatalf("after %d attempts, the answer is %s old", attempt, age)
					}
				}
				s.reject(pod, because("the last cause"), 5)
				s.hooks.Left(pod)
				if s.last.Rejections[0].Reason != "the last cause" || s.last.SameAs != 0 || s.attempts != attempts+1 || s.bytes > failureBytes {
					t.Errorf("%d attempts are accounted for in %d bytes, and the last is %+v", s.attempts, s.bytes, s.last)
				}
			})
		})
	}
}

func TestANewCauseIsRecordedAtOnceAfterAWeek(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, pod := newHookCaller(t, schema.Top, 40, 5), newPod()
		for attempt := range 7 * 24 * 12 {
			s.reject(pod, because("full"), 5+attempt%7)
			time.Sleep(5 * time.Minute)
			synctest.Wait()
		}
		s.reject(pod, because("tainted"), 5)
		if s.last.Rejections[0].Reason != "tainted" || s.last.LevelReduced != schema.ReducedByBudget || len(s.last.RejectedNodes) == 0 {
			t.Errorf("the last record is %+v", s.last)
		}
	})
}

func TestTheLastOfAStormOfCausesArrivesWithNoFurtherAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, pod := newHookCaller(t, schema.Top, 40, 5), newPod()
		for attempt := range 2000 {
			s.reject(pod, because(fmt.Sprint("cause ", attempt)), 5)
		}
		time.Sleep(2 * time.Second)
		synctest.Wait()
		if reason := s.last.Rejections[0].Reason; reason != "cause 1999" || s.attempts != 2000 || int(s.tracer.Stats().Skipped) != s.last.AttemptsSkipped {
			t.Errorf("the last record has %q, with %d attempts accounted for and %+v", reason, s.attempts, s.tracer.Stats())
		}
	})
}
