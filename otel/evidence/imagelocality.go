package evidence

import (
	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/schedtrace/schedtrace/otel/schema"
)

type imagePlugin interface {
	fwk.Plugin
	TraceImageKey(image string) string
}

var imageLocality = explainer[imagePlugin]{
	name:   names.ImageLocality,
	scored: heldImages,
}

func heldImages(plugin imagePlugin, v view) (facts []schema.Evidence) {
	if spec := &v.Pod.Spec; !v.Work.spend(len(spec.InitContainers) + len(spec.Containers) + len(spec.Volumes)) {
		return nil
	}
	add := func(image string) {
		name := plugin.TraceImageKey(image)
		if state, ok := v.node.GetImageStates()[name]; ok {
			facts = append(facts, schema.Evidence{Image: &schema.Image{Name: name, Bytes: state.Size, Nodes: state.NumNodes, OfNodes: len(v.allNodes())}})
		}
	}
	for _, containers := range [][]v1.Container{v.Pod.Spec.InitContainers, v.Pod.Spec.Containers} {
		for i := range containers {
			add(containers[i].Image)
		}
	}
	for i := range v.Pod.Spec.Volumes {
		if image := v.Pod.Spec.Volumes[i].Image; image != nil {
			add(image.Reference)
		}
	}
	return facts
}
