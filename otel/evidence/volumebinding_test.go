package evidence_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/component-base/featuregate"
)

const (
	driver = "disk.example.test"
	waits  = "volumeBindingMode: WaitForFirstConsumer"
	local  = "storageClassName: local"
)

var (
	localClass     = class("local", "kubernetes.io/no-provisioner", waits)
	tracksCapacity = object("storage.k8s.io/v1", "CSIDriver", driver, "", "spec: {storageCapacity: true}")
)

func class(name, provisioner, more string) string {
	return object("storage.k8s.io/v1", "StorageClass", name, "", strings.TrimSuffix("provisioner: "+provisioner+", "+more, ", "))
}

func capacity(node, size string) string {
	return object("storage.k8s.io/v1", "CSIStorageCapacity", node, "", "storageClassName: fast, capacity: "+size+", nodeTopology: {matchLabels: {"+host+": "+node+"}}")
}

func claim(name, spec string) string {
	return object("v1", "PersistentVolumeClaim", name, "", "spec: "+fields("accessModes: [ReadWriteOnce]", "resources: {requests: {storage: 8Gi}}", spec))
}

func volume(name, size, phase, spec string) string {
	return object("v1", "PersistentVolume", name, "", "status: {phase: "+phase+"}, spec: "+fields("accessModes: [ReadWriteOnce]", "capacity: {storage: "+size+"}", spec))
}

func available(name, size, spec string) string { return volume(name, size, "Available", spec) }

// bound is a claim with its volume, which has the labels and the fields of a spec.
func bound(name, labels, spec string) string {
	source := "csi: {driver: " + driver + ", volumeHandle: " + name + "}"
	return object("v1", "PersistentVolume", "pv-"+name, "labels: {"+labels+"}", "status: {phase: Bound}, spec: "+fields(source, "claimRef: {namespace: default, name: "+name+"}", spec)) +
		"\n---\n" + boundClaim(name, "ReadWriteOnce")
}

func boundClaim(name, mode string) string {
	return object("v1", "PersistentVolumeClaim", name, "annotations: {pv.kubernetes.io/bind-completed: 'yes'}", "status: {phase: Bound}, spec: {accessModes: ["+mode+"], volumeName: pv-"+name+"}")
}

func only(key, value string) string {
	return "nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: " + key + ", operator: In, values: [" + value + "]}]}]}}"
}

func mounts(claims ...string) string {
	return "volumes: [" + sequence(len(claims), func(i int) string {
		return fmt.Sprintf("{name: v%d, persistentVolumeClaim: {claimName: %s}}", i, claims[i])
	}) + "]"
}

func TestVolumeBinding(t *testing.T) {
	run(t, "VolumeBinding", []example{{
		name:        "no class is the default",
		cluster:     []string{node("n1", ""), class("block", driver, waits), claim("data", "")},
		pod:         mounts("data"),
		atPreFilter: []string{"claim default/data names no StorageClass, and none is the default (there is block)"},
		summary:     []string{"names no StorageClass"},
	}, {
		name:    "the empty class, and a volume that has one",
		cluster: []string{node("n1", ""), claim("data", "storageClassName: ''"), available("disk", "10Gi", "storageClassName: local")},
		pod:     mounts("data"),
		atPreFilter: []string{
			"claim default/data has no StorageClass, so it waits for a matching volume without one",
			"volume disk would match claim default/data, but it has storageClassName local, not unset",
		},
	}, {
		name:        "a class that does not exist",
		cluster:     []string{node("n1", ""), class("gp3", driver, ""), class("block", driver, ""), claim("data", "storageClassName: gp2")},
		pod:         mounts("data"),
		atPreFilter: []string{"claim default/data names StorageClass gp2, which does not exist (there is block,gp3)"},
	}, {
		name:        "a provisioner that has not answered",
		cluster:     []string{node("n1", ""), class("gp3", driver, ""), claim("data", "storageClassName: gp3")},
		pod:         mounts("data"),
		atPreFilter: []string{"claim default/data waits for provisioner disk.example.test to make a volume of class gp3"},
	}, {
		name:        "claims that name their volumes",
		cluster:     []string{node("n1", ""), available("disk", "10Gi", ""), claim("one", "volumeName: disk"), claim("two", "volumeName: typo")},
		pod:         mounts("one", "two"),
		atPreFilter: []string{"claim default/one names volume disk, but is not bound to it", "claim default/two names volume typo, which does not exist"},
	}, {
		name:        "a claim that is being deleted",
		cluster:     []string{node("n1", ""), object("v1", "PersistentVolumeClaim", "data", "deletionTimestamp: '2026-05-01T10:00:00Z'", "")},
		pod:         mounts("data"),
		atPreFilter: []string{"claim default/data is being deleted"},
	}, {
		name:    "ephemeral volumes",
		cluster: []string{node("n1", ""), claim("subject-taken", "")},
		pod:     "volumes: [{name: new, ephemeral: {}}, {name: taken, ephemeral: {}}]",
		atPreFilter: []string{
			"claim default/subject-new has yet to be created from the pod's template",
			"claim default/subject-taken has the name of the pod's ephemeral volume, but the pod does not own it",
		},
	}, {
		name: "a Released volume",
		cluster: []string{node("n1", ""), node("n2", ""), localClass, claim("data", local),
			volume("disk-n1", "10Gi", "Released", local+", claimRef: {namespace: gone, name: data, uid: old}, "+only(host, "n1"))},
		pod:        mounts("data"),
		rejected:   byNode{"n1": {"claim default/data finds no volume of class local, which has no provisioner to make one"}},
		underlying: []string{"volume disk-n1 (where kubernetes.io/hostname In (n1)) would match claim default/data, but it is Released, and its claimRef still names the deleted claim gone/data"},
		summary:    []string{"is Released"},
	}, {
		name: "volumes that nearly match, nearest first",
		cluster: []string{node("n1", ""), localClass, claim("data", local),
			available("a-small-block", "5Gi", local+", volumeMode: Block"),
			available("b-elsewhere", "10Gi", local+", "+only(host, "n9")),
			available("c-block", "10Gi", local+", volumeMode: Block"),
			available("d-nothing-alike", "1Gi", "volumeMode: Block"),
			volume("e-in-use", "10Gi", "Bound", local+", claimRef: {namespace: default, name: other}"),
		},
		pod: mounts("data"),
		underlying: []string{
			"volume c-block would match claim default/data, but it has volumeMode Block, not Filesystem",
			"volume b-elsewhere would match claim default/data, but only where kubernetes.io/hostname In (n9)",
			"volume a-small-block would match claim default/data, but it has 5Gi of the 8Gi asked for, and it differs in volumeMode too",
		},
	}, {
		name: "labels, and a reservation",
		cluster: []string{node("n1", ""), localClass, claim("data", local+", selector: {matchLabels: {tier: fast}}"),
			available("plain", "10Gi", local), available("reserved", "10Gi", local+", claimRef: {namespace: default, name: other}")},
		pod: mounts("data"),
		underlying: []string{
			"volume plain would match claim default/data, but its labels do not match tier=fast",
			"volume reserved would match claim default/data, but its claimRef names claim default/other, and it differs in labels too",
		},
	}, {
		name:    "two claims for one volume",
		cluster: []string{node("n1", ""), localClass, claim("one", local), claim("two", local), available("disk", "10Gi", local)},
		pod:     mounts("one", "two"),
		rejected: byNode{"n1": {
			"claim default/one would find a volume of class local alone, but the node has too few for all the pod's claims",
			"claim default/two would find a volume of class local alone, but the node has too few for all the pod's claims",
		}},
	}, {
		name:    "the driver's capacity",
		cluster: []string{node("n1", ""), node("n2", ""), class("fast", driver, waits), tracksCapacity, capacity("n1", "5Gi"), claim("data", "storageClassName: fast")},
		pod:     mounts("data"),
		rejected: byNode{
			"n1": {"claim default/data asks for 8Gi of class fast, but driver disk.example.test reports room for 5Gi for the node"},
			"n2": {"claim default/data asks for 8Gi of class fast, but driver disk.example.test reports no capacity for the node"},
		},
	}, {
		name:     "the class's topology",
		cluster:  []string{node("n1", "zone: a"), class("fast", driver, waits+", allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [b]}]}]"), claim("data", "storageClassName: fast")},
		pod:      mounts("data"),
		rejected: byNode{"n1": {"claim default/data has no volume (class fast, provisioner disk.example.test), and wants zone In (b); the node has zone=a"}},
	}, {
		name:       "a volume that no node reaches, behind a lack of CPU",
		cluster:    []string{node("n1", "zone: a"), pod("filler", "", "nodeName: n1, "+asks("cpu: 2")), bound("data", "", only("zone", "d"))},
		pod:        asks("cpu: 3") + ", " + mounts("data"),
		rejected:   byNode{"n1": {"cpu is 1 short: asked 3, with 2 of 4 used", "claim default/data has volume pv-data, which wants zone In (d), but the node has zone=a"}},
		underlying: []string{"claim default/data has volume pv-data, which no node can reach: it wants zone In (d)"},
		summary:    []string{"No node of 1 fits: claim default/data has volume pv-data, which no node can reach"},
	}, {
		name:     "volumes that some node reaches",
		cluster:  []string{node("n1", "zone: a"), node("n2", "zone: b"), bound("one", "", only("zone", "a")), bound("two", "", only("zone", "b"))},
		pod:      mounts("one", "two"),
		rejected: byNode{"n1": {"claim default/two has volume pv-two, which wants zone In (b), but the node has zone=a"}},
	}, {
		name:    "the score of volumes that exist",
		gates:   []featuregate.Feature{"StorageCapacityScoring"},
		cluster: []string{node("n1", ""), node("n2", ""), localClass, claim("data", local), available("small", "10Gi", local+", "+only(host, "n1")), available("large", "1Ti", local+", "+only(host, "n2"))},
		pod:     mounts("data"),
		scored: byNode{
			"n1": {"claim default/data would take 8Gi of volume small, which has 10Gi"},
			"n2": {"claim default/data would take 8Gi of volume large, which has 1Ti"},
		},
	}, {
		name:    "the score of a driver's capacity",
		gates:   []featuregate.Feature{"StorageCapacityScoring"},
		cluster: []string{node("n1", ""), node("n2", ""), class("fast", driver, waits), tracksCapacity, capacity("n1", "13278808Ki"), capacity("n2", "1Ti"), claim("data", "storageClassName: fast")},
		pod:     mounts("data"),
		scored:  byNode{"n1": {"claim default/data would take 8Gi of the 12.7Gi that class fast has free there"}},
	}})
}
