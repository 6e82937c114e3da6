package fix

import (
	"regexp"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	v1helper "k8s.io/kubernetes/pkg/apis/core/v1/helper"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/sandbox"
)

// nodePolicy defines the nodes that a fix may schedule a pod on. It is derived from the pod's spec before any fix.
type nodePolicy struct {
	selection nodeaffinity.RequiredNodeAffinity
	// selectsPool is true if the pod selects by a key other than zone, OS and architecture.
	selectsPool bool
	keys        []string
	// reservedPools match the nodes of the dedicated pools that the pod does not request.
	reservedPools []func(*v1.Node) bool
}

func (c *clusterState) newNodePolicy(pod *v1.Pod) nodePolicy {
	policy := nodePolicy{selection: nodeaffinity.GetRequiredNodeAffinity(pod), keys: getSelectedKeys(&pod.Spec)}
	policy.selectsPool = slices.ContainsFunc(policy.keys, func(key string) bool { return !isZoneKey(key) && !isPlatformKey(key) })
	reserveUnless := func(isRequested bool, inPool func(*v1.Node) bool) {
		if !isRequested && c.isDedicated(inPool) && !policy.selectsOnly(c.nodes, inPool) {
			policy.reservedPools = append(policy.reservedPools, inPool)
		}
	}
	reserveUnless(toleratesByKey(pod, isControlPlaneTaint), isControlPlane)
	reserveUnless(requestsDevices(pod) || toleratesByKey(pod, isHardwareTaint), func(node *v1.Node) bool { return c.hardware[node.Name] })
	reserveUnless(pod.Spec.OS != nil && pod.Spec.OS.Name != v1.Linux || policy.selectsByPlatform(v1.LabelOSStable), runsOtherOS)
	// The pod's images are known to run only on the architectures that it can get now.
	architectures := sets.New("", defaultArchitecture)
	for _, node := range c.nodes {
		if policy.selects(node) {
			architectures.Insert(node.Labels[v1.LabelArchStable])
		}
	}
	reserveUnless(policy.selectsByPlatform(v1.LabelArchStable), func(node *v1.Node) bool { return !architectures.Has(node.Labels[v1.LabelArchStable]) })
	return policy
}

// defaultArchitecture is assumed to run any image.
const defaultArchitecture = "amd64"

// selectsByPlatform takes the stable key of the OS or of the architecture, and also looks for its beta form.
func (policy nodePolicy) selectsByPlatform(key string) bool {
	return slices.Contains(policy.keys, key) || slices.Contains(policy.keys, "beta."+key)
}

// newNodePolicyForPlan is newNodePolicy after the label corrections of p. No other step widens the policy.
func (c *clusterState) newNodePolicyForPlan(pod *v1.Pod, p plan) nodePolicy {
	intended := pod.DeepCopy()
	for _, s := range p {
		if s.kind == advice.CorrectLabel {
			s.editSpec(&intended.Spec)
		}
	}
	return c.newNodePolicy(intended)
}

// isDedicated is false for a pool that has all nodes and no taints, as in a single-node cluster.
func (c *clusterState) isDedicated(inPool func(*v1.Node) bool) bool {
	return slices.ContainsFunc(c.nodes, func(node *v1.Node) bool {
		return !inPool(node) || slices.ContainsFunc(node.Spec.Taints, func(taint v1.Taint) bool {
			return isControlPlaneTaint(taint.Key, taint.Value) || isHardwareTaint(taint.Key, taint.Value)
		})
	})
}

// selectsOnly reports whether the pod selects a pool, and all nodes that it selects satisfy inPool.
func (policy nodePolicy) selectsOnly(nodes []*v1.Node, inPool func(*v1.Node) bool) bool {
	return policy.selectsPool && slices.ContainsFunc(nodes, policy.selects) &&
		!slices.ContainsFunc(nodes, func(node *v1.Node) bool { return policy.selects(node) && !inPool(node) })
}

func (policy nodePolicy) selects(node *v1.Node) bool {
	selected, _ := policy.selection.Match(node) // A term that does not parse selects nothing.
	return selected
}

// isReserved reports whether node is dedicated to other workloads.
func (policy nodePolicy) isReserved(node *v1.Node) bool {
	return slices.ContainsFunc(policy.reservedPools, func(inPool func(*v1.Node) bool) bool { return inPool(node) })
}

func (policy nodePolicy) allows(node *v1.Node) bool {
	return !policy.isReserved(node) && node.DeletionTimestamp == nil && kube.IsNodeReady(node)
}

// getSelectedKeys returns the keys of the labels and fields that spec requires of a node.
func getSelectedKeys(spec *v1.PodSpec) (keys []string) {
	for key := range spec.NodeSelector {
		keys = append(keys, key)
	}
	for _, term := range getNodeTerms(spec) {
		for _, r := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			if r.Operator != v1.NodeSelectorOpNotIn && r.Operator != v1.NodeSelectorOpDoesNotExist {
				keys = append(keys, r.Key)
			}
		}
	}
	return keys
}

// isZoneKey covers regions, and storage drivers' own keys.
func isZoneKey(key string) bool {
	return strings.HasSuffix(key, "/zone") || strings.HasSuffix(key, "/region") || key == "zone"
}

func isPlatformKey(key string) bool {
	key = strings.TrimPrefix(key, "beta.")
	return key == v1.LabelOSStable || key == v1.LabelArchStable
}

func runsOtherOS(node *v1.Node) bool {
	os := node.Labels[v1.LabelOSStable]
	return os != "" && os != string(v1.Linux)
}

func toleratesByKey(pod *v1.Pod, matches func(key, value string) bool) bool {
	return slices.ContainsFunc(pod.Spec.Tolerations, func(t v1.Toleration) bool { return matches(t.Key, t.Value) })
}

func isControlPlaneTaint(key, _ string) bool {
	role, isRole := strings.CutPrefix(key, "node-role.kubernetes.io/")
	return isRole && slices.Contains([]string{"control-plane", "controlplane", "master", "etcd"}, role)
}

func isControlPlane(node *v1.Node) bool {
	return kube.IsControlPlane(node) || hasTaint(node, isControlPlaneTaint)
}

func hasTaint(node *v1.Node, matches func(key, value string) bool) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint v1.Taint) bool { return matches(taint.Key, taint.Value) })
}

// Kubernetes has no standard label for special hardware, so hardwareWords matches common names.
var hardwareWords = regexp.MustCompile(`(?i)gpu|nvidia|accelerator|fpga|neuron|gaudi|\btpu\b`)

// commonDevices are the prefixes of extended resources that ordinary nodes have.
var commonDevices = []string{"vpc.amazonaws.com/", "networking.gke.io", "devices.kubevirt.io/", "smarter-devices/"}

func isHardwareTaint(key, value string) bool {
	return hardwareWords.MatchString(key) || hardwareWords.MatchString(value)
}

func isDevice(name v1.ResourceName) bool {
	isCommon := func(prefix string) bool { return strings.HasPrefix(string(name), prefix) }
	return strings.Contains(string(name), "/") && !slices.ContainsFunc(commonDevices, isCommon) && v1helper.IsExtendedResourceName(name)
}

func hasDevice(resources v1.ResourceList) bool {
	for name, quantity := range resources {
		if !quantity.IsZero() && isDevice(name) {
			return true
		}
	}
	return false
}

func requestsDevices(pod *v1.Pod) bool {
	return len(pod.Spec.ResourceClaims) > 0 || hasDevice(getRequests(pod))
}

// findHardware returns, by name, whether each node has special hardware.
func (c *clusterState) findHardware() map[string]bool {
	hardware := map[string]bool{}
	for _, node := range c.nodes {
		hardware[node.Name] = hasDevice(node.Status.Allocatable) || hasTaint(node, isHardwareTaint) ||
			hardwareWords.MatchString(kube.GetTopology(node).Pool)
	}
	for _, slice := range sandbox.List[*resourcev1.ResourceSlice](c.Sandbox) {
		if slice.Spec.NodeName != nil && hardwareWords.MatchString(slice.Spec.Driver) {
			hardware[*slice.Spec.NodeName] = true
		}
	}
	return hardware
}
