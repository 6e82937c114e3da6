package profile

import (
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/schedtrace/schedtrace/otel/hook"
)

type tracedRecorder struct {
	eventRecorder
	hooks *hook.Hooks
}

func traceEvents(hooks *hook.Hooks, r eventRecorder) eventRecorder {
	if hooks != nil {
		return tracedRecorder{r, hooks}
	}
	return r
}

func (r tracedRecorder) Eventf(regarding, related runtime.Object, eventtype, reason, action, note string, args ...any) {
	if text, annotations := r.hooks.Event(regarding, reason, note, args); annotations != nil {
		r.AnnotatedEventf(regarding, related, annotations, eventtype, reason, action, "%s", text)
		return
	}
	r.eventRecorder.Eventf(regarding, related, eventtype, reason, action, note, args...)
}

// annotator is what client-go's recorder can do since 1.37.
type annotator interface {
	AnnotatedEventf(regarding, related runtime.Object, annotations map[string]string, eventtype, reason, action, note string, args ...any)
}

func (r tracedRecorder) AnnotatedEventf(regarding, related runtime.Object, annotations map[string]string, eventtype, reason, action, note string, args ...any) {
	if inner, ok := r.eventRecorder.(annotator); ok {
		inner.AnnotatedEventf(regarding, related, annotations, eventtype, reason, action, note, args...)
		return
	}
	r.eventRecorder.Eventf(regarding, related, eventtype, reason, action, note, args...)
}
