package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	kindLine = regexp.MustCompile(`(?m)^(?:\{apiVersion: \S+ )?kind: (\w+)`)
	// resettableKind matches kinds of resettableResources.
	resettableKind = regexp.MustCompile(`^(Node|Pod|Deployment|StatefulSet|DaemonSet|Job|PodDisruptionBudget|PersistentVolume|PersistentVolumeClaim|StorageClass)$`)
)

// canShareControlPlane reports whether c needs no API server flag, and deleteAllObjects deletes all that it creates.
func (c clusterCase) canShareControlPlane() bool {
	documents, _ := c.splitInput()
	for _, match := range kindLine.FindAllStringSubmatch(strings.Join(documents, "\n"), -1) {
		if !resettableKind.MatchString(match[1]) {
			return false
		}
	}
	return len(c.getDirectives("Server")) == 0
}

// acquireFor starts a control plane of its own for a case that cannot share one.
func (pool *controlPlanePool) acquireFor(t *testing.T, c clusterCase) *controlPlane {
	t.Helper()
	if c.canShareControlPlane() {
		return pool.acquire(t)
	}
	return startControlPlane(t, t, c.getDirectives("Server")...)
}

func TestWhatIfCases(t *testing.T) {
	needSandbox(t)
	t.Parallel()
	pool := &controlPlanePool{owner: t}
	for _, path := range must(filepath.Glob("testdata/cases/what-if/*.yaml"))(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			c := clusterCase(must(os.ReadFile(path))(t))
			p := pool.acquireFor(t, c)
			p.createCase(c)
			t.Logf("pods:\n%s", p.waitUntilConverged().formatPods())
			p.askCase(c, p.readerKubeconfig)
		})
	}
}

func TestCreateCaseWritesStatusAndControlsStubs(t *testing.T) {
	needPrograms(t)
	t.Parallel()
	p := startControlPlane(t, t)
	p.createCase(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: broken}, provisioner: broken.example.com}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: working}, provisioner: disk.example.com}
---
apiVersion: v1
kind: Pod
metadata: {name: ignored, annotations: {stub/ignore: "true"}}
spec:
  nodeName: n1
  containers: [{name: app, image: app}]
  volumes:
  - {name: a, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: broken, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}
  - {name: b, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: working, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}
status: {reason: FromCase, startTime: $NOW}
---
# Run: kubectl wait --for=create pvc/ignored-b --timeout=2m && kubectl wait --for=jsonpath={.status.phase}=Bound pvc/ignored-b --timeout=2m`)
	status := p.waitUntilConverged().pods[0].Status
	equal(t, "the pod's phase and reason", string(status.Phase)+" "+status.Reason, "Pending FromCase")
	equal(t, "the pod has a startTime", status.StartTime != nil, true)
	equal(t, "the phases of the PVCs", p.runShell(p.Kubeconfig, "kubectl get pvc -o jsonpath={.items[*].status.phase}", ""), "Pending Bound")
}
