package narrate

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/schedtrace/schedtrace/otel/schema"
)

func taint(t *schema.Taint) string {
	return t.Key + when(t.Value != "", "=%s", t.Value) + ":" + t.Effect
}

func nodeHas(labels string) string {
	return cmp.Or(when(labels != "", "but the node has %s", labels), "but the node lacks the label")
}

func untolerated(t *schema.Taint) string {
	if t.Condition != nil {
		return fmt.Sprintf("%s, and has the taint %s", condition(t.Condition), taint(t))
	}
	return "taint " + taint(t) + " is not tolerated" + when(t.NearMiss != "", ", only %s is", t.NearMiss)
}

func cordon(c *schema.Cordon) string {
	if c.Condition != nil {
		return condition(c.Condition) + ", and is cordoned" + since(c.Since)
	}
	return "the node is cordoned" + since(c.Since)
}

func condition(c *schema.Condition) string {
	text := fmt.Sprintf("the node reports %s=%s", c.Type, c.Status)
	if c.Type == "Ready" && c.Status == "False" {
		text = "the node is not Ready"
	} else if c.Type == "Ready" && c.Status == "Unknown" {
		text = "the node is not known to be Ready"
	}
	why := c.Reason + when(c.Reason != "" && c.Message != "", ": ") + strings.TrimRight(c.Message, ".")
	return text + since(c.Since) + when(why != "", " (%s)", why)
}

func since(t time.Time) string { return when(!t.IsZero(), " since %s", t.UTC().Format(time.RFC3339)) }

func nodeTerm(t *schema.NodeTerm) string {
	source := t.Source + when(t.Term > 0, " term %d", t.Term)
	if t.Requires == "" {
		return source + " is empty, which matches no node"
	}
	return fmt.Sprintf("%s wants %s, %s", source, t.Requires, nodeHas(t.NodeHas))
}

// imageSize is in decimal units, as registries give it.
func imageSize(bytes int64) string {
	if bytes < 1e9 {
		return resource.NewScaledQuantity(bytes/1e6, resource.Mega).String()
	}
	return strconv.FormatFloat(float64(bytes/1e8)/10, 'f', -1, 64) + "G"
}
