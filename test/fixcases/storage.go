package fixcases

import "fmt"

const (
	waits       = "WaitForFirstConsumer"
	provisioner = "disk.example.invalid"
	static      = "kubernetes.io/no-provisioner"
	released    = "claimRef: {namespace: default, name: data, uid: old}"
)

func class(name, provisioner, mode string) string {
	return manifest("storage.k8s.io/v1", "StorageClass", name, "provisioner: %s, volumeBindingMode: %s", provisioner, mode)
}

func claim(name, spec string) string {
	return manifest("v1", "PersistentVolumeClaim", name, "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, %s}", spec)
}

func volume(name, phase, spec string) string {
	return manifest("v1", "PersistentVolume", name,
		"spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: %s, volumeHandle: %s}, %s}, status: {phase: %s}", provisioner, name, spec, phase)
}

func reachedFrom(key, value string) string {
	return fmt.Sprintf("nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: %s, operator: In, values: [%s]}]}]}}", key, value)
}

// boundClaim has a volume of its name.
func boundClaim(name, volumeSpec string) string {
	return volume(name, "Bound", fmt.Sprintf("claimRef: {namespace: default, name: %s}, %s", name, volumeSpec)) + fmt.Sprintf(`---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: %[1]s, annotations: {pv.kubernetes.io/bind-completed: "yes"}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeName: %[1]s}
status: {phase: Bound}
`, name)
}

func storageCases() []Case {
	return []Case{{
		Name: "a volume in a zone with no node, behind a lack of CPU",
		Objects: objects(node("n1", "cpu=4").Label(zone, "us-east-1a"), app("filler", "cpu=2").Node("n1"),
			boundClaim("data", reachedFrom(zone, "us-east-1d")), subject("cpu=3").PVC("data")),
		Fixes: []string{"n1-new-1: Add a node like n1, but in us-east-1d."},
	}, {
		Name: "the limit of attached volumes",
		Objects: objects(node("n1", "cpu=4"),
			manifest("storage.k8s.io/v1", "CSINode", "n1", "spec: {drivers: [{name: %s, nodeID: n1, allocatable: {count: 1}}]}", provisioner),
			boundClaim("theirs", ""), boundClaim("data", ""), app("db", "").PVC("theirs").Node("n1"), subject("").PVC("data")),
		Fixes: []string{"n1-new-1: Add"},
	}, {
		Name: "a Released local volume",
		Objects: objects(node("n1", "cpu=4"), node("n2", "cpu=4"), class("local", static, waits),
			volume("disk", "Released", "storageClassName: local, "+released+", "+reachedFrom(hostname, "n2")),
			claim("data", "storageClassName: local"), subject("").PVC("data")),
		Fixes:     []string{"n2: Reserve the Released volume disk for claim data. It belonged to an earlier claim of that name"},
		NextSteps: []string{"Provide a volume that suits claim data."},
	}, {
		Name: "a Released volume that another claim would take",
		Objects: objects(node("n1", "cpu=4"), volume("disk", "Released", released),
			claim("a-rival", `storageClassName: ""`), claim("data", `storageClassName: ""`), subject("").PVC("data")),
		Fixes:     []string{"n1: Reserve the Released volume disk for claim data."},
		NextSteps: []string{"Provide a volume"},
	}, {
		Name: "a Released volume of another namespace",
		Objects: objects(node("n1", "cpu=4"), volume("disk", "Released", "claimRef: {namespace: payroll, name: data, uid: old}"),
			claim("data", `storageClassName: ""`), subject("").PVC("data")),
		NextSteps: []string{"Provide a volume that suits claim data."},
	}, {
		Name: "a Released volume of another claim's name",
		Objects: objects(node("n1", "cpu=4"), volume("disk", "Released", "claimRef: {namespace: default, name: ledger, uid: old}"),
			claim("data", `storageClassName: ""`), subject("").PVC("data")),
		NextSteps: []string{"Provide a volume that suits claim data."},
	}, {
		Name: "a Released volume that no node reaches",
		Objects: objects(node("n1", "cpu=4"), volume("disk", "Released", released+", "+reachedFrom(hostname, "gone")),
			claim("data", ""), subject("").PVC("data")),
		NextSteps: []string{"Provide a volume"},
	}, {
		Name:      "no default class",
		Objects:   objects(node("n1", "cpu=4"), class("block", provisioner, waits), claim("data", ""), subject("").PVC("data")),
		Fixes:     []string{"n1: Give claim data the StorageClass block. This relies on its provisioner"},
		NextSteps: []string{"Provide a volume"},
	}, {
		Name:      "no default class, which hides a cordon",
		Objects:   objects(cordoned(node("n1", "cpu=4")), class("block", provisioner, "Immediate"), claim("data", ""), subject("").PVC("data")),
		Fixes:     []string{"n1: Give claim data the StorageClass block. This relies on its provisioner, disk.example.invalid. Uncordon n1", "n1-new-1: Give claim data"},
		NextSteps: []string{"Provide a volume"},
	}, {
		Name:      "a class that does not exist",
		Objects:   objects(node("n1", "cpu=4"), class("standard", provisioner, waits), claim("data", "storageClassName: fast"), subject("").PVC("data")),
		NextSteps: []string{"Create StorageClass fast"},
	}, {
		Name:      "a class with two letters swapped",
		Objects:   objects(node("n1", "cpu=4"), class("standard", provisioner, waits), claim("data", "storageClassName: stnadard"), subject("").PVC("data")),
		NextSteps: []string{"Create StorageClass stnadard, or replace claim data by one with the class standard"},
	}, {
		Name:      "a missing claim",
		Objects:   objects(node("n1", "cpu=4"), class("block", provisioner, waits), subject("").PVC("data")),
		NextSteps: []string{"Create claim data, or correct its name"},
	}, {
		Name: "a missing claim that a volume names",
		Objects: objects(node("n1", "cpu=4"), volume("disk", "Released", "claimRef: {namespace: default, name: data, uid: old}"),
			subject("").PVC("data")),
		Fixes:     []string{"n1: Create the missing claim data for volume disk"},
		NextSteps: []string{"Create claim data"},
	}}
}
