package schema

import (
	"cmp"
	"strings"
)

// A name is all that Jaeger shows of a span without a click. Backends also index names and make metrics of
// them, so no word of one comes from a pod, a node or a message.

// maxWord bounds a word of a name.
const maxWord = 64

// KindOf returns the first word of a span's name, which is the whole name in format 1.
func KindOf(name string) string {
	kind, _, _ := strings.Cut(name, " ")
	return kind
}

func spanName(kind string, words ...string) string {
	var scratch [128]byte
	name := append(scratch[:0], kind...)
	for _, word := range words {
		if word != "" {
			name = append(name, ' ')
			name = append(name, Clip(word, maxWord)...)
		}
	}
	return string(name)
}

// pluginWord keeps out the URL by which an extender is known.
func pluginWord(plugin string, failedPhase PhaseName) string {
	if failedPhase == Extender || strings.Contains(plugin, "://") {
		return string(Extender)
	}
	return plugin
}

func (c *Cycle) spanName() string {
	if c.Result == Success {
		decidedBy := ""
		if c.Decision != nil {
			decidedBy = pluginWord(c.Decision.DecidedBy, "")
		}
		if o := c.Observed; o != nil && o.Agreement != Best {
			decidedBy = string(o.Agreement)
		}
		return spanName(CycleSpan, string(c.Result), cmp.Or(decidedBy, string(c.Path)))
	}
	cause := pluginWord(c.MainPlugin, c.FailedPhase)
	if g := c.Group; g != nil && (g.NotTried || g.TrialNode != "") {
		cause = "PodGroup" // No plugin rejected this member.
	}
	preempts := ""
	if c.Preemption != nil && c.Preemption.Outcome == PreemptionNominated {
		preempts = "preempts"
	}
	return spanName(CycleSpan, string(c.Result), cause, preempts)
}

func (b *Binding) spanName() string {
	if b.Result == Success {
		return BindingSpan
	}
	return spanName(BindingSpan, string(b.Result), pluginWord(b.FailedPlugin, b.FailedPhase))
}

func (b *Binding) titleName() string {
	if b.Result == Success {
		return TitleSpan + " Scheduled after waiting"
	}
	return spanName(TitleSpan, "not bound", pluginWord(b.FailedPlugin, b.FailedPhase))
}

func (h *Hold) spanName() string { return spanName(HoldSpan, h.Plugin) }

func (e *Eviction) spanName() string {
	if e.Result == Evicted {
		return EvictionSpan
	}
	return spanName(EvictionSpan, string(e.Result))
}

// spanName tells where the pod spent most of the wait.
func (q Queue) spanName() string {
	switch {
	case q.Active > max(q.Parked, q.Backoff):
		return WaitSpan + " in the active queue"
	case q.Backoff > q.Parked:
		return WaitSpan + " in backoff"
	case q.WokenBy == "":
		return WaitSpan + " parked"
	}
	return spanName(WaitSpan, "until", q.WokenBy)
}
