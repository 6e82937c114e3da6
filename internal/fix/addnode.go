package fix

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/simulate"
	"github.com/schedtrace/schedtrace/sandbox"
)

const (
	maxNodeTemplates = 6
	// maxScaleFactor bounds newNode.scaleFactor.
	maxScaleFactor = 8
	// rejectionCost sorts a node that needs another step after one that only differs from its template.
	rejectionCost = 2
)

// newNode is a copy of the existing node template.
type newNode struct {
	template *v1.Node
	// scaleFactor multiplies the resources of template.
	scaleFactor int64
	// podLimit, if positive, replaces that of template.
	podLimit int64
	// zone has the labels that put the node in another zone, if any.
	zone map[string]string
	name string
	// isIgnoredByQueue is true if the scheduler does not retry the pod when the node is added.
	isIgnoredByQueue bool
}

// addNode proposes copies of the rejected nodes, sorted by how many other changes they need.
func addNode(s proposalContext, rejected [][]rejection) (steps []step) {
	required := s.getRequiredLabels()
	if required[v1.LabelHostname] != nil || kube.IsPerNodePod(s.pod) {
		return nil
	}
	type shape struct {
		kube.Topology
		cpu, memory int64
		cost        int
		devices     string
	}
	seen := map[shape]bool{}
	devices := s.getDevicesByNode()
	for _, entry := range s.listNodeTemplates(rejected, devices) {
		template := entry.node
		if !s.nodePolicy.allows(template) || isControlPlane(template) || hasTaint(template, isConditionTaint) || s.Simulation.IsNew(template) {
			continue
		}
		n := newNode{template: template, scaleFactor: s.computeScaleFactor(template), zone: getZoneLabels(template, required)}
		if n.scaleFactor == 0 {
			continue
		}
		n.isIgnoredByQueue = slices.ContainsFunc(entry.rejections, skipsRequeueOnNodeAdd)
		cost := n.getCost(entry.rejections)
		s.raisePodLimit(&n)
		added := s.newAddNodeStep(n)
		added.cost = cost
		if len(devices) > 0 && devices[template.Name] == "" {
			added.cost += rejectionCost
		}
		key := shape{Topology: kube.GetTopology(template), cpu: template.Status.Allocatable.Cpu().MilliValue(), memory: template.Status.Allocatable.Memory().Value(), cost: added.cost}
		if devices[template.Name] != "" {
			key = shape{devices: devices[template.Name], cost: added.cost}
		}
		if !seen[key] {
			seen[key] = true
			steps = append(steps, added)
		}
	}
	slices.SortStableFunc(steps, func(a, b step) int { return a.cost - b.cost })
	return steps[:min(len(steps), maxNodeTemplates)]
}

// newAddNodeStep gives n a name that no node has.
func (c *clusterState) newAddNodeStep(n newNode) step {
	for number := 1; number == 1 || c.getNode(n.name) != nil; number++ {
		// The name is also the value of the hostname label.
		suffix := fmt.Sprintf("-new-%d", number)
		n.name = strings.TrimRight(n.template.Name[:min(len(n.template.Name), validation.LabelValueMaxLength-len(suffix))], ".-") + suffix
	}
	return step{kind: advice.AddNode, target: "node", value: n.formatDescription(), text: formatAddedNodes([]*newNode{&n}), node: n.name, newNode: &n}
}

func formatAddedNodes(nodes []*newNode) string {
	var parts []string
	for _, equal := range kube.GroupBy(nodes, (*newNode).formatDescription) {
		count := "a node"
		if len(equal) > 1 {
			count = fmt.Sprint(len(equal), " nodes")
		}
		parts = append(parts, count+" "+equal[0].formatDescription())
	}
	return "Add " + strings.Join(parts, "; and ") + "."
}

// raisePodLimit enlarges n if its template is at a pod limit below the kubelet's default, until one node has a slot for
// each pod of the group. Such a limit comes from the machine type, and grows with it.
func (s proposalContext) raisePodLimit(n *newNode) {
	const defaultPodLimit = 110
	pods, limit := s.listPodsOnNode(n.template.Name), n.template.Status.Allocatable.Pods().Value()
	if limit >= defaultPodLimit || int64(len(pods)) < limit {
		return
	}
	needed := int64(len(s.pods) + len(s.listPerNodePods(n.template.Name)))
	n.scaleFactor = max(2, n.scaleFactor)
	for n.scaleFactor < maxScaleFactor && limit*n.scaleFactor < min(needed, defaultPodLimit) {
		n.scaleFactor *= 2
	}
	n.podLimit = min(limit*n.scaleFactor, defaultPodLimit)
}

// nodeTemplate is a node to copy, with the rejections that are known for it.
type nodeTemplate struct {
	node       *v1.Node
	rejections []rejection
}

// listNodeTemplates returns the rejected nodes, and one node for each other value in devices, which their order ignores.
func (s proposalContext) listNodeTemplates(rejected [][]rejection, devices map[string]string) (templates []nodeTemplate) {
	for _, rejections := range rejected {
		templates = append(templates, nodeTemplate{rejections[0].proposalContext.node, rejections})
	}
	if len(templates) == 0 {
		return nil // No node was filtered, so another would not help.
	}
	deviceKeys := map[string]bool{"": true}
	for _, node := range s.nodes {
		listed := func(entry nodeTemplate) bool { return entry.node.Name == node.Name }
		if deviceKey := devices[node.Name]; !deviceKeys[deviceKey] && s.nodePolicy.selects(node) && !slices.ContainsFunc(templates, listed) {
			deviceKeys[deviceKey] = true
			templates = append(templates, nodeTemplate{node: node})
		}
	}
	return templates
}

// getCost counts the differences from the template, and the rejections that would remain.
func (n *newNode) getCost(rejections []rejection) (cost int) {
	if n.scaleFactor > 1 {
		cost++
	}
	if len(n.zone) > 0 {
		cost++
	}
	for _, r := range rejections {
		if r.newNodeHelps == nil || !r.newNodeHelps(r.proposalContext) {
			cost += rejectionCost
		}
	}
	return cost
}

// computeScaleFactor returns the power of two at which template fits the pod and its per-node pods, or 0 above maxScaleFactor.
func (s proposalContext) computeScaleFactor(template *v1.Node) int64 {
	scaleFactor := int64(1)
	own := s.listPerNodePods(template.Name)
	for name, needed := range getRequests(s.pod) {
		allocatable := template.Status.Allocatable[name]
		if allocatable.IsZero() {
			continue // Scaling does not help. The dry run shows whether the resource comes from elsewhere.
		}
		for _, pod := range own {
			needed.Add(getRequests(pod)[name])
		}
		for needed.AsApproximateFloat64() > allocatable.AsApproximateFloat64()*float64(scaleFactor) {
			scaleFactor *= 2
			if scaleFactor > maxScaleFactor {
				return 0
			}
		}
	}
	return scaleFactor
}

// getRequiredLabels returns the label values that the pod and its volumes allow, by key. Alternative terms are merged.
func (s proposalContext) getRequiredLabels() map[string][]string {
	required := map[string][]string{}
	restrict := func(allowed map[string][]string) {
		for key, values := range allowed {
			if earlier, known := required[key]; known {
				values = slices.DeleteFunc(slices.Clone(values), func(value string) bool { return !slices.Contains(earlier, value) })
			}
			required[key] = values
		}
	}
	for key, value := range s.pod.Spec.NodeSelector {
		required[key] = []string{value}
	}
	restrict(getAllowedValues(getNodeTerms(&s.pod.Spec)))
	for _, claim := range s.listClaims(s.pod) {
		restrict(s.getClaimTopology(claim))
	}
	return required
}

func getAllowedValues(terms []v1.NodeSelectorTerm) map[string][]string {
	allowed := map[string][]string{}
	for _, term := range terms {
		for _, r := range term.MatchExpressions {
			if r.Operator == v1.NodeSelectorOpIn {
				allowed[r.Key] = append(allowed[r.Key], r.Values...)
			}
		}
	}
	return allowed
}

// getZoneLabels returns the labels that move template into a required zone. No other label is ever changed.
func getZoneLabels(template *v1.Node, required map[string][]string) map[string]string {
	zone := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(required)) {
		values := required[key]
		old := template.Labels[key]
		if !isZoneKey(key) || len(values) == 0 || slices.Contains(values, old) {
			continue
		}
		zone[key] = values[0]
		for alias, value := range template.Labels {
			if isZoneKey(alias) && value == old {
				zone[alias] = values[0]
			}
		}
	}
	return zone
}

func (n *newNode) formatDescription() string {
	text := "like " + n.template.Name
	topology := kube.GetTopology(n.template)
	if topology.Pool != "" {
		text += " of pool " + topology.Pool
	}
	if len(n.zone) > 0 {
		text += ", but in " + joinWords(slices.Compact(slices.Sorted(maps.Values(n.zone))))
	} else if topology.Zone != "" {
		text += ", in zone " + topology.Zone
	}
	if n.scaleFactor > 1 {
		size := n.scaleResources(n.template.Status.Allocatable)
		var quantities []string
		if !size.Cpu().IsZero() {
			quantities = append(quantities, size.Cpu().String()+" CPU")
		}
		if !size.Memory().IsZero() {
			quantities = append(quantities, fmt.Sprintf("%.4gGi of memory", size.Memory().AsApproximateFloat64()/(1<<30)))
		}
		if n.podLimit > 0 {
			quantities = append(quantities, fmt.Sprintf("a limit of %d pods in place of %s", n.podLimit, n.template.Status.Allocatable.Pods()))
		}
		text += fmt.Sprintf(", %d times as large (%s)", n.scaleFactor, joinWords(quantities))
	}
	return text
}

func (n *newNode) scaleResources(resources v1.ResourceList) v1.ResourceList {
	scaled := resources.DeepCopy()
	for name, quantity := range scaled {
		if name != v1.ResourcePods && !strings.HasPrefix(string(name), v1.ResourceAttachableVolumesPrefix) {
			quantity.Mul(n.scaleFactor)
			scaled[name] = quantity
		}
	}
	if n.podLimit > 0 && scaled != nil {
		scaled[v1.ResourcePods] = newQuantity(v1.ResourcePods, n.podLimit)
	}
	return scaled
}

func (n *newNode) buildNode(name string) *v1.Node {
	labels := map[string]string{}
	for key, value := range n.template.Labels {
		switch {
		case key == v1.LabelHostname || value == n.template.Name && !isZoneKey(key):
			labels[key] = name
		case n.scaleFactor == 1 || key != v1.LabelInstanceTypeStable && key != v1.LabelInstanceType:
			labels[key] = value
		}
	}
	maps.Copy(labels, n.zone)
	node := &v1.Node{Name: name, Labels: labels}
	node.Spec.Taints = slices.DeleteFunc(slices.Clone(n.template.Spec.Taints), func(taint v1.Taint) bool { return taint.Key == v1.TaintNodeUnschedulable })
	node.Status.Capacity = n.scaleResources(n.template.Status.Capacity)
	node.Status.Allocatable = n.scaleResources(n.template.Status.Allocatable)
	node.Status.DeclaredFeatures = n.template.Status.DeclaredFeatures
	node.Status.Conditions = []v1.NodeCondition{{Type: v1.NodeReady, Status: v1.ConditionTrue}}
	return node
}

// addNode creates a node with the CSINode, the ResourceSlices and the per-node pods of its template.
func (t *dryRun) addNode(n *newNode) error {
	name := n.name
	if t.addedNodes = append(t.addedNodes, n); n.isIgnoredByQueue {
		t.addNote("The scheduler may take five minutes to try the pod again.")
	}
	t.hardware[name] = t.hardware[n.template.Name]
	objects := []sandbox.Object{n.buildNode(name)}
	if drivers, found := sandbox.Get[*storagev1.CSINode](t.Sandbox, "", n.template.Name); found {
		objects = append(objects, &storagev1.CSINode{Name: name, Spec: drivers.Spec})
	}
	for _, slice := range listSorted[*resourcev1.ResourceSlice](t.clusterState) {
		if slice.Spec.NodeName != nil && *slice.Spec.NodeName == n.template.Name {
			spec := slice.Spec
			spec.NodeName = &name
			spec.Pool.Name = name + "/" + spec.Pool.Name
			objects = append(objects, &resourcev1.ResourceSlice{Name: fmt.Sprintf("%s-%d", name, len(objects)), Spec: spec})
		}
	}
	if err := t.create(objects...); err != nil {
		return err
	}
	err := t.recordReadError(t.Simulation.CreateDaemonPods(t.ctx))
	// No simulated controller creates static pods, or those of DaemonSets that may not be listed.
	hasDaemonSets := !slices.Contains(t.Simulation.Caveats(), simulate.Caveat{Kind: simulate.Forbidden, Subject: "daemonsets.apps"})
	for _, pod := range t.listPerNodePods(n.template.Name) {
		if pod.DeletionTimestamp == nil && (!hasDaemonSets || kube.GetControllerKind(pod) != "apps/v1 DaemonSet") {
			pod = pod.DeepCopy()
			pod.Name, pod.UID, pod.Spec.NodeName = pod.Name+"-"+name, "", name
			t.Apply(pod)
		}
	}
	for _, pod := range t.Pending() {
		if kube.IsPerNodePod(pod) && getIdentity(pod) == name {
			t.bindPod(pod, name)
		}
	}
	return err
}
