// Package narrate puts records into words, for a span's summary and for kubectl why.
package narrate

import (
	"cmp"
	"fmt"

	"github.com/schedtrace/schedtrace/otel/schema"
)

// Count gives "1 node" or "2 nodes".
func Count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// when formats only if the condition holds.
func when(condition bool, format string, args ...any) string {
	if !condition {
		return ""
	}
	return fmt.Sprintf(format, args...)
}

// Fact is one piece of evidence as a clause.
func Fact(e schema.Evidence) string {
	switch {
	case e.Shortfall != nil:
		return shortfall(e.Shortfall)
	case e.Oversized != nil:
		return oversized(e.Oversized)
	case e.Request != nil:
		return request(e.Request)
	case e.Holder != nil:
		return fmt.Sprintf("%s pod %s holds %s %s", e.Holder.State, e.Holder.Pod, e.Holder.Amount, e.Holder.Resource)
	case e.Taint != nil:
		return untolerated(e.Taint)
	case e.Cordon != nil:
		return cordon(e.Cordon)
	case e.Feature != nil:
		return "the pod needs the feature " + e.Feature.Name + ", which the node's kubelet does not declare"
	case e.Resize != nil:
		return "preemption for a resize is disabled on the node, by " + e.Resize.DisabledBy
	case e.NodeTerm != nil:
		return nodeTerm(e.NodeTerm)
	case e.Constraint != nil:
		return constraint(e.Constraint)
	case e.Domain != nil:
		return fmt.Sprintf("%s=%s has %s", e.Domain.Key, e.Domain.Value, Count(e.Domain.Pods, "matching pod"))
	case e.Skew != nil:
		return skew(e.Skew) + when(e.Skew.Default, ", by a default constraint of the scheduler")
	case e.PodTerm != nil:
		return podTerm(e.PodTerm)
	case e.Volume != nil:
		return volume(e.Volume)
	case e.NearVolume != nil:
		return nearVolume(e.NearVolume)
	case e.AttachLimit != nil:
		return attachLimit(e.AttachLimit)
	case e.VolumeUser != nil:
		return volumeUser(e.VolumeUser)
	case e.VolumeUsage != nil:
		return volumeUsage(e.VolumeUsage)
	case e.Futile != nil:
		return futileRule(e.Futile)
	case e.Port != nil:
		return fmt.Sprintf("host port %s%d/%s is held by %s", when(e.Port.IP != "", "%s:", e.Port.IP), e.Port.Port, e.Port.Protocol, e.Port.Holder)
	case e.DeviceClaim != nil:
		return deviceClaim(e.DeviceClaim)
	case e.Usage != nil:
		return usage(e.Usage)
	case e.Image != nil:
		i := e.Image
		return fmt.Sprintf("holds image %s (%s), which %d of %d nodes hold", i.Name, imageSize(i.Bytes), i.Nodes, i.OfNodes)
	case e.Preference != nil:
		return fmt.Sprintf("%s the preference for %s (weight %d)", cmp.Or(when(e.Preference.Matched, "meets"), "misses"), cmp.Or(e.Preference.Term, "an empty term"), e.Preference.Weight)
	case e.Note != nil:
		return e.Note.Text
	case e.Cut != nil:
		return fmt.Sprintf("%d more not recorded", e.Cut.Facts)
	}
	return "evidence of a kind that this version cannot read"
}
