package e2e

import (
	"fmt"
	"strings"
)

// workloadSpec is a generated workload or bare pod. Its pods have the label app=Name.
type workloadSpec struct {
	workloadKey
	// replicas is a Job's parallelism. A DaemonSet and a Pod ignore it.
	replicas int
	// revision is the image's tag. Every change to the pod template increments it.
	revision int
	// cpuRequest is omitted if it is empty.
	cpuRequest string
	// specFields, podFields and containerFields are YAML in flow style, each field followed by a comma.
	specFields, podFields, containerFields string
	// keepsOldPods is true if a new template is not meant to replace any pod.
	keepsOldPods bool
	// partition is the ordinal below which a StatefulSet's pods are not updated.
	partition int
	// isKeptRacy is true if ties or timing determine which of the existing pods remain, or if some of them may be Pending.
	isKeptRacy bool
}

func (w workloadSpec) getImage() string { return fmt.Sprint("app:", w.revision) }

func (w workloadSpec) formatManifest() string {
	requests := "memory: 16Mi"
	if w.cpuRequest != "" {
		requests += ", cpu: " + w.cpuRequest
	}
	apiVersion := "apps/v1"
	podFields := w.podFields
	specFields := fmt.Sprintf("replicas: %d, selector: {matchLabels: {app: %s}},", w.replicas, w.Name)
	switch w.Kind {
	case "DaemonSet":
		specFields = fmt.Sprintf("selector: {matchLabels: {app: %s}},", w.Name)
	case "ReplicationController":
		apiVersion, specFields = "v1", fmt.Sprintf("replicas: %d, selector: {app: %s},", w.replicas, w.Name)
	case "Job":
		apiVersion, specFields = "batch/v1", fmt.Sprintf("parallelism: %d,", w.replicas)
		podFields += "restartPolicy: Never,"
	}
	podSpec := fmt.Sprintf("{%s containers: [{name: app, image: %q, %s resources: {requests: {%s}}}]}", podFields, w.getImage(), w.containerFields, requests)
	if w.Kind == "Pod" {
		return formatObject("v1", w.workloadKey, "spec: "+podSpec)
	}
	return formatObject(apiVersion, w.workloadKey,
		fmt.Sprintf("spec: {%s %s\n  template: {metadata: {labels: {app: %s}}, spec: %s}}", specFields, w.specFields, w.Name, podSpec))
}

// formatObject returns the manifest of an object with the label app=key.Name. body has its other top-level fields.
func formatObject(apiVersion string, key workloadKey, body string) string {
	metadata := fmt.Sprintf("name: %[1]s, labels: {app: %[1]s}", key.Name)
	if key.Namespace != "" {
		metadata += ", namespace: " + key.Namespace
	}
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {%s}\n%s", apiVersion, key.Kind, metadata, body)
}

func joinManifests(manifests []string) string { return strings.Join(manifests, "\n---\n") }

func (w *workloadSpec) addHostPort() {
	w.containerFields += "ports: [{containerPort: 80, hostPort: 8080}],"
}

func (w *workloadSpec) addAntiAffinity() {
	w.podFields += fmt.Sprintf("affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: %s}}}]}},", w.Name)
}

// addVolume gives each pod a PVC of storageClass: from a volumeClaimTemplate in a StatefulSet, and otherwise ephemeral.
func (w *workloadSpec) addVolume(storageClass string) {
	claimSpec := fmt.Sprintf("spec: {storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}", storageClass)
	if w.Kind == "StatefulSet" {
		w.specFields += "volumeClaimTemplates: [{metadata: {name: data}, " + claimSpec + "}],"
	} else {
		w.podFields += "volumes: [{name: data, ephemeral: {volumeClaimTemplate: {" + claimSpec + "}}}],"
	}
}

func formatStorageClass(name, provisioner string) string {
	return formatObject("storage.k8s.io/v1", workloadKey{Kind: "StorageClass", Name: name}, "volumeBindingMode: WaitForFirstConsumer\nprovisioner: "+provisioner)
}

func formatLocalVolume(name, storageClass, nodeName string) string {
	return formatObject("v1", workloadKey{Kind: "PersistentVolume", Name: name}, fmt.Sprintf(
		`spec: {storageClassName: %s, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], local: {path: /data},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%s]}]}]}}}`, storageClass, nodeName))
}

// formatPDB returns a PDB for the pods of w. limit is its minAvailable or maxUnavailable field.
func formatPDB(w workloadSpec, limit string) string {
	return formatObject("policy/v1", workloadKey{Kind: "PodDisruptionBudget", Namespace: w.Namespace, Name: w.Name},
		fmt.Sprintf("spec: {%s, selector: {matchLabels: {app: %s}}}", limit, w.Name))
}
