package recorder

import (
	"context"
	"regexp"
	"strings"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/otel/schema"
)

func identify(pod *v1.Pod) schema.Pod {
	return schema.Pod{Namespace: pod.Namespace, Name: pod.Name, UID: string(pod.UID)}
}

// ownerOf finds a Deployment by the name of its ReplicaSet, since the scheduler may not read Deployments.
func ownerOf(pod *v1.Pod) schema.Owner {
	owner := schema.Owner{PodGroup: hook.PodGroupOf(pod)}
	if ref := metav1.GetControllerOfNoCopy(pod); ref != nil {
		kind, name := ref.Kind, ref.Name
		if hash := pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]; kind == "ReplicaSet" && hash != "" && strings.HasSuffix(name, "-"+hash) {
			kind, name = "Deployment", name[:len(name)-len(hash)-1]
		}
		// The API server does not limit the length of either.
		owner.Workload = schema.Clip(kind, 64) + "/" + schema.Clip(name, 253)
	}
	return owner
}

// maxTraceparent leaves room for later versions. The present one has 55 bytes.
const maxTraceparent = 512

// creatorLinks leaves out a link into the pod's own trace, which Jaeger would draw as a parent.
func creatorLinks(pod *v1.Pod) []schema.Link {
	header := strings.TrimSpace(pod.Annotations[schema.TraceparentAnnotation])
	if header == "" || len(header) > maxTraceparent {
		return nil
	}
	carrier := propagation.MapCarrier{"traceparent": strings.ToLower(header)}
	parent := trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), carrier))
	if !parent.IsValid() || schema.TraceID(parent.TraceID()) == schema.TraceIDOf(string(pod.UID)) {
		return nil
	}
	return []schema.Link{{TraceID: schema.TraceID(parent.TraceID()), SpanID: schema.SpanID(parent.SpanID())}}
}

var (
	urlQuery    = regexp.MustCompile(`(://[^\s"?]*)\?[^\s"]*`)
	urlUserInfo = regexp.MustCompile(`://[^\s"]*@`)
)

// scrub takes user info and queries out of the URLs in a text, and bounds it. An extender's name is its URL.
func scrub(text string) string {
	if strings.Contains(text, "://") {
		text = urlUserInfo.ReplaceAllString(urlQuery.ReplaceAllString(text, "$1"), "://")
	}
	return schema.Clip(text, maxEventText)
}
