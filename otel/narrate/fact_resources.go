package narrate

import (
	"fmt"

	"github.com/schedtrace/schedtrace/otel/schema"
)

func shortfall(s *schema.Shortfall) string {
	switch {
	case s.Resource == "pods":
		return fmt.Sprintf("it holds %s pods, and allows %s", s.Used, s.Allocatable)
	case s.Absent:
		return fmt.Sprintf("the node has no %s at all, and the pod asks for %s", s.Resource, s.Asked)
	}
	return fmt.Sprintf("%s is %s short: asked %s, with %s of %s used", s.Resource, s.Short, s.Asked, s.Used, s.Allocatable)
}

func oversized(o *schema.Oversized) string {
	if o.Largest == "" {
		return "no node has any " + o.Resource
	}
	return fmt.Sprintf("%s %s is more than any node has, even when empty (the most is %s, on %s)", o.Asked, o.Resource, o.Largest, o.Node)
}

func request(r *schema.Request) string {
	share := fmt.Sprintf("%s of the pod's %s %s", r.Amount, r.Total, r.Resource)
	if r.Amount == r.Total {
		share = fmt.Sprintf("all of the pod's %s %s", r.Total, r.Resource)
	}
	var text string
	switch r.Source {
	case schema.FromOverhead:
		text = "the overhead of its RuntimeClass is " + share
	case schema.FromPodLevel:
		text = "spec.resources asks for " + share + ", whatever the containers ask"
	case schema.FromInitContainer:
		text = fmt.Sprintf("init container %s asks for %s", r.Container, share)
	default:
		text = fmt.Sprintf("%s %s asks for %s", r.Source, r.Container, share)
	}
	switch r.Default {
	case schema.DefaultOfLimitRange:
		text += ", by the default of a LimitRange"
	case schema.DefaultOfLimit:
		text += ", the same as its limit (the default where no request is written)"
	}
	return text
}

func usage(u *schema.Usage) string {
	return fmt.Sprintf("%s: %s of %s requested", u.Resource, u.Requested, u.Allocatable) +
		when(u.Counted != u.Requested, ", counted as %s", u.Counted) +
		"; this pod adds " + string(u.Asked) +
		when(u.Written != "", " by scoring's default, though it asks for %s", u.Written) +
		when(u.Weight != 1, "; weight %d", u.Weight)
}
