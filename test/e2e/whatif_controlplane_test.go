package e2e

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/controller/job"

	"github.com/schedtrace/schedtrace/test/cluster"
	"github.com/schedtrace/schedtrace/test/controllers"
)

func init() {
	// The controllers log each write conflict, also to the global logger.
	klog.SetLogger(logr.Discard())
	// The Job controller's delays, by default 1 s to 10 min, must be shorter than idlePollCount * idlePollInterval.
	job.SyncJobBatchPeriod = 20 * time.Millisecond
	job.DefaultJobApiBackOff = 20 * time.Millisecond
	job.DefaultJobPodFailureBackOff = 20 * time.Millisecond
	job.MaxJobPodFailureBackOff = 20 * time.Millisecond
}

// controlPlane is an API server with default admission, the stock scheduler and upstream's controllers.
type controlPlane struct {
	*env
	scheduler       *cluster.Scheduler
	stopControllers context.CancelFunc
	// readerKubeconfig is for a user who has only the ClusterRole in deploy/replay.
	readerKubeconfig string
}

// startControlPlane registers the control plane's shutdown with owner, which is t or a parent of t.
func startControlPlane(t, owner *testing.T, apiServerArgs ...string) *controlPlane {
	t.Helper()
	c := must(cluster.Start(context.Background(), append(apiServerArgs, "--event-ttl=2m")...))(t)
	ctx, cancel := context.WithCancel(context.Background())
	p := &controlPlane{env: &env{TB: t, Cluster: c, ctx: ctx}, stopControllers: cancel}
	owner.Cleanup(p.stop)
	check(t, controllers.Start(ctx, c))
	p.restartScheduler("")
	p.readerKubeconfig = must(c.WriteKubeconfig(c.NobodyToken))(t)
	p.runShell(c.Kubeconfig, `kubectl create --validate=false -f ../../deploy/replay/clusterrole.yaml &&
		kubectl create clusterrolebinding replay --clusterrole=schedtrace-replay --user=nobody`, "")
	p.eventually("the ClusterRoleBinding to take effect", func() bool {
		return p.runCommand(c.Kubeconfig, "kubectl auth can-i list pods --as=nobody").exitCode == 0
	})
	return p
}

// restartScheduler starts the stock scheduler with config added to its KubeSchedulerConfiguration.
func (p *controlPlane) restartScheduler(config string) {
	p.Helper()
	p.stopScheduler()
	p.scheduler = must(p.StartScheduler(p.ctx, cluster.SchedulerOptions{Program: cluster.Program("stock-scheduler"), Config: "podMaxBackoffSeconds: 1\n" + config}))(p)
}

func (p *controlPlane) stopScheduler() {
	if p.scheduler != nil {
		p.scheduler.Kill()
	}
}

// stop is idempotent.
func (p *controlPlane) stop() {
	p.stopControllers()
	p.stopScheduler()
	p.Stop()
}

// resettableResources are the resources that deleteAllObjects empties, owners before their dependents.
var resettableResources = []schema.GroupVersionResource{
	{Group: "apps", Version: "v1", Resource: "deployments"},
	{Group: "apps", Version: "v1", Resource: "replicasets"},
	{Group: "apps", Version: "v1", Resource: "statefulsets"},
	{Group: "apps", Version: "v1", Resource: "daemonsets"},
	{Group: "batch", Version: "v1", Resource: "jobs"},
	{Version: "v1", Resource: "replicationcontrollers"},
	{Group: "apps", Version: "v1", Resource: "controllerrevisions"},
	{Group: "policy", Version: "v1", Resource: "poddisruptionbudgets"},
	{Version: "v1", Resource: "resourcequotas"},
	{Version: "v1", Resource: "limitranges"},
	{Version: "v1", Resource: "pods"},
	{Version: "v1", Resource: "persistentvolumeclaims"},
	{Version: "v1", Resource: "persistentvolumes"},
	{Group: "storage.k8s.io", Version: "v1", Resource: "storageclasses"},
	{Version: "v1", Resource: "nodes"},
}

// deleteAllObjects repeats until it finds no object, since a controller with a stale cache may create another.
func (p *controlPlane) deleteAllObjects() {
	p.Helper()
	client := must(metadata.NewForConfigAndClient(p.Config, p.HTTP))(p)
	options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), PropagationPolicy: new(metav1.DeletePropagationBackground)}
	p.eventually("all objects to be deleted", func() bool {
		isEmpty := true
		for _, resource := range resettableResources {
			namespaces := map[string]bool{}
			for _, object := range must(client.Resource(resource).List(p.ctx, metav1.ListOptions{}))(p).Items {
				namespaces[object.Namespace] = true
			}
			for namespace := range namespaces {
				isEmpty = false
				check(p, client.Resource(resource).Namespace(namespace).DeleteCollection(p.ctx, options, metav1.ListOptions{}))
			}
		}
		return isEmpty
	})
}

// controlPlanePool shares control planes between the parallel subtests of owner.
type controlPlanePool struct {
	owner *testing.T
	mutex sync.Mutex
	idle  []*controlPlane
}

// acquire returns a control plane for t's exclusive use. When t ends, its resettableResources are emptied.
func (pool *controlPlanePool) acquire(t *testing.T) *controlPlane {
	t.Helper()
	var p *controlPlane
	pool.mutex.Lock()
	if len(pool.idle) > 0 {
		p, pool.idle = pool.idle[0], pool.idle[1:]
	}
	pool.mutex.Unlock()
	if p == nil {
		p = startControlPlane(t, pool.owner)
	}
	p.TB = t
	t.Cleanup(func() {
		p.deleteAllObjects()
		pool.mutex.Lock()
		defer pool.mutex.Unlock()
		pool.idle = append(pool.idle, p)
	})
	return p
}
