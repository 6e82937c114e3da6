package simulate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Caveat is something that the simulation assumed, or could not check.
type Caveat struct {
	Kind CaveatKind
	// Subject names what the caveat is about.
	Subject string
}

// CaveatKind determines the meaning of Caveat.Subject.
type CaveatKind int

// The kinds of caveat.
const (
	Forbidden CaveatKind = iota
	WebhookNotRun
	PolicyNotRun
	PluginDetected
	AdditionsInherited
	OperatorAssumed
	FinalizerAssumed
	ProvisionerFailing
	VolumeTopologyAssumed
	ScoresSampled
)

// caveatFormats take the subjects.
var caveatFormats = [...]string{
	Forbidden:             "Not checked, since you lack the RBAC permission to read them: %s.",
	WebhookNotRun:         "These admission webhooks match, and were not run: %s.",
	PolicyNotRun:          "These admission policies match, and were not run: %s.",
	PluginDetected:        "The cluster appears to run these admission plugins, so they were applied: %s.",
	AdditionsInherited:    "New pods got what admission added to the existing pods of %s.",
	OperatorAssumed:       "The controller of %s was not run; it was assumed to replace a deleted pod with an equal one.",
	FinalizerAssumed:      "These finalizers were assumed to be removed from deleted pods: %s.",
	ProvisionerFailing:    "No volume was assumed from %s, which has provisioned none while a PVC waits.",
	VolumeTopologyAssumed: "StorageClass %s binds immediately. Its new volumes were assumed to reach every node that it allows; a real one may be in one zone.",
	ScoresSampled:         "%sLike the real scheduler on a cluster this large, the simulation scored only some nodes for most pods.",
}

// maxListedSubjects bounds the subjects in the text of one kind.
const maxListedSubjects = 12

// Caveats returns those of the requests and of the convergence so far, by kind and subject.
func (s *Simulation) Caveats() []Caveat {
	return slices.SortedFunc(maps.Keys(s.caveats), func(a, b Caveat) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), strings.Compare(a.Subject, b.Subject))
	})
}

// FormatCaveats returns one sentence for each kind among caveats.
func FormatCaveats(caveats []Caveat) (sentences []string) {
	for kind, format := range caveatFormats {
		var subjects []string
		for _, caveat := range caveats {
			if int(caveat.Kind) == kind {
				subjects = append(subjects, caveat.Subject)
			}
		}
		if omitted := len(subjects) - maxListedSubjects; omitted > 0 {
			subjects = append(subjects[:maxListedSubjects], fmt.Sprintf("and %d more", omitted))
		}
		if len(subjects) > 0 {
			sentences = append(sentences, fmt.Sprintf(format, strings.Join(subjects, ", ")))
		}
	}
	return sentences
}

func (s *Simulation) recordForbidden(k *kind, err error) {
	if err != nil && apierrors.IsForbidden(err) {
		s.caveats.Insert(Caveat{Forbidden, k.resource.GroupResource().String()})
	}
}
