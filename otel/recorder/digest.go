package recorder

import (
	"encoding/json"
	"hash/maphash"
	"strconv"

	v1 "k8s.io/api/core/v1"

	"github.com/schedtrace/schedtrace/otel/schema"
)

// digest is a hash that tells whether two failures are alike.
type digest uint64

var digestSeed = maphash.MakeSeed()

// with is commutative, so the order of the pairs does not matter.
func (d digest) with(a, b string) digest {
	return d + digest(maphash.Comparable(digestSeed, [2]string{a, b}))
}

func digestOf(plugin string, reasons []string) (d digest) {
	for _, reason := range reasons {
		d = d.with(plugin, reason)
	}
	return d
}

// causeOf covers why an attempt failed, without the counts and amounts that change all the time.
func causeOf(pod *v1.Pod, c *schema.Cycle, outcome schema.Outcome) digest {
	d := digest(0).
		with(string(outcome.FailedPhase), outcome.FailedPlugin).
		with(string(outcome.Result), outcome.Message).
		with(pod.Status.NominatedNodeName, strconv.FormatInt(pod.Generation, 10))
	if c.Preemption != nil {
		d = d.with("preemption", string(c.Preemption.Outcome))
	}
	if c.Group != nil {
		d = d.with(string(c.Group.Result), c.Group.Message)
	}
	if c.SelectedNode != "" {
		return d // It is not Pending for the nodes that it passed over.
	}
	for _, r := range c.Rejections {
		d = d.with(r.Plugin, r.Reason)
	}
	for _, cause := range c.Causes {
		d = d.with(cause.Plugin, cause.Obstacle)
	}
	if len(c.RejectedNodes) > 0 {
		for _, also := range c.RejectedNodes[0].AlsoFails {
			d = d.with(also.Reason, also.Plugin)
		}
	}
	return d
}

// contentOf covers all that a failed cycle says, but for its times, its number and its Events.
func contentOf(cause digest, c *schema.Cycle) digest {
	said := *c
	said.Span = schema.Span{}
	said.Attempt = 0
	said.Queue = schema.Queue{}
	said.Phases = nil
	said.Events = nil
	// These lists are in no order yet.
	said.Ranking = nil
	said.AllRejected = nil

	var hash maphash.Hash
	hash.SetSeed(digestSeed)
	_ = json.NewEncoder(&hash).Encode(&said) // Neither can fail.
	d := cause + digest(hash.Sum64())
	for _, group := range c.AllRejected {
		for _, node := range group.Nodes {
			d = d.with(node, group.Plugin+group.Reasons[0])
		}
	}
	if c.Ranking != nil {
		for _, row := range c.Ranking.Rows {
			d = d.with(row.Node, strconv.FormatInt(row.Total, 10))
		}
	}
	return d
}
