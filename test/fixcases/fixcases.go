// Package fixcases has small clusters with a Pending pod, and the advice that is right for each. The tests of fixes
// run them in the sandbox, and on a real API server.
package fixcases

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/schedtrace/schedtrace/sandbox"
	"github.com/schedtrace/schedtrace/test/cluster"
)

// Subject names the Pending pod or its workload, and is its label "app".
const Subject = "subject"

// Case is one cluster.
type Case struct {
	Name string
	// Objects are to be created in order, a workload's pods getting their nodes before the next. A second Deployment
	// of one name updates the first.
	Objects []sandbox.Object
	// Fixes has the start of each, written as "NODE: TEXT". NextSteps has the start of each too.
	Fixes, NextSteps []string
}

// All makes the cases afresh.
func All() []Case {
	return slices.Concat(nodeCases(), resourceCases(), deletionCases(), ruleCases(), storageCases(), workloadCases())
}

var (
	node = cluster.Node
	pod  = cluster.Pod
)

const (
	zone     = v1.LabelTopologyZone
	hostname = v1.LabelHostname
)

// objects takes the builders of nodes and pods, objects, and YAML. The subject's builder gives a Deployment of one replica.
func objects(parts ...any) (all []sandbox.Object) {
	for _, part := range parts {
		switch part := part.(type) {
		case *st.NodeWrapper:
			all = append(all, part.Obj())
		case *st.PodWrapper:
			if part.GetName() == Subject {
				all = append(all, deployment(1, part))
			} else {
				all = append(all, part.Obj())
			}
		case string:
			read, err := sandbox.Read(strings.NewReader(part))
			if err != nil {
				panic(err) // The manifests are this package's own.
			}
			all = append(all, read...)
		default:
			all = append(all, part.(sandbox.Object))
		}
	}
	return all
}

func subject(quantities string) *st.PodWrapper { return app(Subject, quantities) }

func app(name, quantities string) *st.PodWrapper { return pod(name, quantities).Label("app", name) }

func ofApp(name string) *metav1.LabelSelector { return st.MakeLabelSelector().Label("app", name).Obj() }

func selecting(key, value string) map[string]string { return map[string]string{key: value} }

func taint(key, value string) []v1.Taint {
	return []v1.Taint{{Key: key, Value: value, Effect: v1.TaintEffectNoSchedule}}
}

func cordoned(n *st.NodeWrapper) *st.NodeWrapper {
	return n.Unschedulable(true).Taints(append(n.Spec.Taints, taint(v1.TaintNodeUnschedulable, "")...))
}

// with changes what the builder cannot.
func with(p *st.PodWrapper, change func(*v1.PodSpec)) *st.PodWrapper {
	change(&p.Spec)
	return p
}

func container(name, quantities string) v1.Container {
	return v1.Container{Name: name, Image: cluster.Image, Resources: v1.ResourceRequirements{Requests: cluster.Resources(quantities)}}
}

func metaOf(p *st.PodWrapper) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: p.GetNamespace(), Name: p.GetName()}
}

func templateOf(p *st.PodWrapper) v1.PodTemplateSpec {
	return v1.PodTemplateSpec{Labels: p.GetLabels(), Annotations: p.GetAnnotations(), Spec: p.Spec}
}

func deployment(replicas int32, p *st.PodWrapper) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metaOf(p), Spec: appsv1.DeploymentSpec{Replicas: &replicas, Selector: ofApp(p.GetName()), Template: templateOf(p)}}
}

// NewDeploymentFor returns a Deployment of one replica with the name, labels and spec of p.
func NewDeploymentFor(p *v1.Pod) *appsv1.Deployment {
	template := &st.PodWrapper{Pod: *p.DeepCopy()}
	d := deployment(1, template.Label("deployment", p.Name))
	d.Spec.Selector = st.MakeLabelSelector().Label("deployment", p.Name).Obj()
	return d
}

func daemonSet(p *st.PodWrapper) *appsv1.DaemonSet {
	return &appsv1.DaemonSet{ObjectMeta: metaOf(p), Spec: appsv1.DaemonSetSpec{Selector: ofApp(p.GetName()), Template: templateOf(p)}}
}

func manifest(apiVersion, kind, name, rest string, args ...any) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: %s}, %s}\n", apiVersion, kind, name, fmt.Sprintf(rest, args...))
}
