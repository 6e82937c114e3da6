// Package synthetic makes seeded random clusters, with taints, affinity, spreading, ports, volumes, devices and
// priorities. They can be applied to a sandbox, or created on a real API server.
package synthetic

import (
	"context"
	"embed"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	corev1 "k8s.io/kubernetes/pkg/apis/core/v1"

	"github.com/schedtrace/schedtrace/sandbox"
	"github.com/schedtrace/schedtrace/test/cluster"
)

// Cluster has the API server's defaults. All is in the default namespace.
type Cluster struct {
	// Objects are all but the Pending pods: nodes, running pods, and the claims and owners of both kinds of pod.
	Objects []sandbox.Object
	// Pending pods share no claim. Some fit, some fit after preemption, and some do not.
	Pending []*v1.Pod
}

type generator struct {
	*rand.Rand
	Cluster
	nodes []*v1.Node
	// started counts the running pods.
	started int
}

// New gives equal clusters for equal arguments.
func New(seed uint64, nodes, pending int) *Cluster {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	g.addManifest("common", "")
	for i := range nodes {
		g.addNode(fmt.Sprintf("n%03d", i))
	}
	for _, node := range g.nodes {
		g.addRunningPods(node)
	}
	for i := range pending {
		pod := g.pendingPod(fmt.Sprint("pending-", i), i)
		corev1.SetObjectDefaults_Pod(pod)
		g.Pending = append(g.Pending, pod)
	}
	return &g.Cluster
}

// All returns copies of all objects, which a sandbox may keep.
func (c *Cluster) All() (all []sandbox.Object) {
	for _, object := range c.Objects {
		all = append(all, object.DeepCopyObject().(sandbox.Object))
	}
	for _, pod := range c.Pending {
		all = append(all, pod.DeepCopy())
	}
	return all
}

// Create creates the Objects on server, each with its status, and not the Pending pods. The admission plugin Priority
// must be disabled.
func (c *Cluster) Create(ctx context.Context, server *cluster.Cluster) error {
	return cluster.Each(len(c.Objects), func(i int) error { return server.CreateObject(ctx, c.Objects[i]) })
}

//go:embed manifests
var manifests embed.FS

// addManifest adds the objects in manifests/file.yaml, and returns name. It replaces $name, and each placeholder in
// replacements with the value after it.
func (g *generator) addManifest(file, name string, replacements ...string) string {
	template, err := manifests.ReadFile("manifests/" + file + ".yaml")
	utilruntime.Must(err)
	text := strings.NewReplacer(append(replacements, "$name", name)...).Replace(string(template))
	objects, err := sandbox.Read(strings.NewReader(text))
	utilruntime.Must(err)
	g.Objects = append(g.Objects, objects...)
	return name
}

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

var (
	apps  = []string{"web", "api", "db"}
	zones = []string{"z0", "z1", "z2"}
)

const (
	// DedicatedTaint is the key of a NoSchedule taint.
	DedicatedTaint = "dedicated"
	// Accelerator is an extended resource.
	Accelerator = "example.invalid/accelerator"
)

func (g *generator) addNode(name string) {
	amounts := fmt.Sprintf("cpu=%d memory=%dGi", pick(g, 4, 8, 16), pick(g, 8, 16, 64))
	if g.oneIn(5) {
		amounts += " " + Accelerator + "=2"
	}
	node := cluster.Node(name, amounts).Label(v1.LabelTopologyZone, pick(g, zones...)).Label("disk", pick(g, "ssd", "hdd"))
	switch g.IntN(10) {
	case 0, 1:
		node.Taints([]v1.Taint{{Key: DedicatedTaint, Value: "batch", Effect: v1.TaintEffectNoSchedule}})
	case 2:
		node.Taints([]v1.Taint{{Key: "busy", Effect: v1.TaintEffectPreferNoSchedule}})
	case 3:
		node.Unschedulable(true)
	}
	if g.oneIn(3) {
		node.Images(map[string]int64{cluster.Image: 900 << 20})
	}
	g.nodes = append(g.nodes, node.Obj())
	g.Objects = append(g.Objects, node.Obj())

	g.addManifest("csi-node", name, "$volumeLimit", strconv.Itoa(1+g.IntN(2)))
	if g.oneIn(3) {
		g.addManifest("device", name, "$model", pick(g, "A", "B"))
		if g.oneIn(3) {
			g.addManifest("allocated-device-claim", name)
		}
	}
}
