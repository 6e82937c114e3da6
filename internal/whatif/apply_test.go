package whatif_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/schedtrace/schedtrace/internal/cli/render"
	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/internal/whatif"
	. "github.com/schedtrace/schedtrace/sandbox/sandboxtest"
)

const (
	claimTemplate = "volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}],"
	inZoneA       = "allowedTopologies: [{matchLabelExpressions: [{key: topology.kubernetes.io/zone, values: [a]}]}]"
)

func defaultClass(fields string) string {
	return "apiVersion: storage.k8s.io/v1\nkind: StorageClass\nmetadata: {name: disk, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}\nprovisioner: disk.example.invalid\n" + fields
}

func quota(hard string) string {
	return object("v1", "ResourceQuota", "team", "spec: {hard: {"+hard+"}}")
}

var (
	urgent  = object("scheduling.k8s.io/v1", "PriorityClass", "urgent", "value: 1000")
	twoCPUs = podSpec("2", "")
	fullWeb = deployment("web", 6, twoCPUs)
)

type (
	texts  = []string
	counts = report.FitCounts
)

func TestApply(t *testing.T) {
	threeCPUs := podSpec("3", "")
	for name, c := range map[string]struct {
		loaded                      string
		installed, input, forbidden texts
		expected                    counts
		untried                     report.CauseKind
		stalls, refusals, victims   int
		// note is a part of the notes.
		note string
	}{
		"all fit":                        {input: texts{fullWeb}, expected: counts{Scheduled: 6}},
		"some do not":                    {input: texts{deployment("web", 8, twoCPUs)}, expected: counts{Scheduled: 6, Pending: 2}},
		"unchanged keeps its pods":       {installed: texts{fullWeb}, input: texts{fullWeb}, expected: counts{Scheduled: 6, Kept: 6}},
		"replaced, not added":            {installed: texts{fullWeb}, input: texts{withNewImage(fullWeb)}, expected: counts{Scheduled: 6}},
		"replicas left to an autoscaler": {installed: texts{fullWeb}, input: texts{workload("Deployment", "web", "", twoCPUs)}, expected: counts{Scheduled: 6, Kept: 6}},
		"scaled down":                    {installed: texts{fullWeb}, input: texts{deployment("api", 2, twoCPUs), deployment("web", 4, twoCPUs)}, expected: counts{Scheduled: 6, Kept: 4}},
		"a rollout stalls": {installed: texts{deployment("web", 3, threeCPUs)}, input: texts{withNewImage(deployment("web", 3, threeCPUs))},
			expected: counts{Scheduled: 3, Pending: 1, Kept: 3}, stalls: 1},
		"Recreate with minReadySeconds": {installed: texts{deployment("web", 3, threeCPUs)},
			input: texts{withNewImage(workload("Deployment", "web", "replicas: 3, minReadySeconds: 300, strategy: {type: Recreate},", threeCPUs))}, expected: counts{Scheduled: 3}},
		"minReadySeconds passes": {installed: texts{fullWeb}, input: texts{withNewImage(workload("Deployment", "web", "minReadySeconds: 300,", twoCPUs))}, expected: counts{Scheduled: 6}},
		"paused":                 {installed: texts{fullWeb}, input: texts{workload("Deployment", "web", "paused: true,", podSpec("9", ""))}, expected: counts{Scheduled: 6, Kept: 6}},
		"an older Pending pod goes first": {installed: texts{fullWeb, pod("waiting", twoCPUs)}, input: texts{withNewImage(fullWeb)},
			expected: counts{Scheduled: 5, Pending: 3, Kept: 5}, stalls: 1},
		"a ReplicationController": {input: texts{object("v1", "ReplicationController", "old", "spec: {replicas: 7, template: {metadata: {labels: {app: old}}, spec: "+twoCPUs+"}}")},
			expected: counts{Scheduled: 6, Pending: 1}},

		"requests from limits": {input: texts{deployment("web", 4, strings.Replace(threeCPUs, "requests", "limits", 1))}, expected: counts{Scheduled: 3, Pending: 1}},
		"a LimitRange's default": {input: texts{deployment("web", 4, podSpec("", "")), object("v1", "LimitRange", "l", "spec: {limits: [{type: Container, default: {cpu: 3}}]}")},
			expected: counts{Scheduled: 3, Pending: 1}},
		"a LimitRange's maximum": {installed: texts{object("v1", "LimitRange", "l", "spec: {limits: [{type: Container, max: {cpu: 1}}]}")}, input: texts{fullWeb},
			expected: counts{Pending: 6}, untried: report.CreateRefused},
		"overhead": {input: texts{deployment("web", 6, podSpec("2", "runtimeClassName: vm")), object("node.k8s.io/v1", "RuntimeClass", "vm", "handler: vm; overhead: {podFixed: {cpu: 1}}")},
			expected: counts{Scheduled: 3, Pending: 3}},
		"an unknown PriorityClass":    {input: texts{pod("p", podSpec("1", "priorityClassName: urgnet"))}, expected: counts{Pending: 1}, untried: report.CreateRefused, refusals: 1},
		"a quota counts what runs":    {installed: texts{pod("p", twoCPUs)}, input: texts{fullWeb, quota("requests.cpu: 7")}, expected: counts{Scheduled: 2, Pending: 4}, untried: report.CreateRefused},
		"a quota frees replaced pods": {installed: texts{fullWeb, quota("pods: 6")}, input: texts{withNewImage(fullWeb)}, expected: counts{Scheduled: 6}},
		"a quota denies the surge": {installed: texts{deployment("web", 3, podSpec("1", "")), quota("pods: 3")}, input: texts{withNewImage(deployment("web", 3, podSpec("1", "")))},
			expected: counts{Scheduled: 3, Kept: 3}, stalls: 1},
		"a quota of workloads": {installed: texts{quota("count/deployments.apps: 0")}, input: texts{fullWeb}, expected: counts{Pending: 6}, untried: report.CreateRefused, refusals: 1},
		"a missing ServiceAccount": {installed: texts{object("v1", "ServiceAccount", "default", "")}, input: texts{deployment("web", 1, podSpec("1", "serviceAccountName: web"))},
			expected: counts{Pending: 1}, untried: report.CreateRefused},
		"a ServiceAccount of the input": {installed: texts{object("v1", "ServiceAccount", "default", "")},
			input: texts{deployment("web", 1, podSpec("1", "serviceAccountName: web")), object("v1", "ServiceAccount", "web", "")}, expected: counts{Scheduled: 1}},
		"fewer RBAC permissions": {forbidden: texts{"ResourceQuota", "PriorityClass", "ValidatingAdmissionPolicy"}, installed: texts{urgent, pod("p", podSpec("1", "priorityClassName: urgent"))},
			input: texts{pod("q", podSpec("1", "priorityClassName: urgent"))}, expected: counts{Scheduled: 1},
			note: "priorityclasses.scheduling.k8s.io, resourcequotas, validatingadmissionpolicies.admissionregistration.k8s.io"},
		"matchLabelKeys": {installed: texts{pod("other", twoCPUs)}, loaded: `{apiVersion: v1, kind: Pod, metadata: {name: old, labels: {app: web}}, spec: {nodeName: a, containers: [{name: c}]}}`,
			input: texts{deployment("web", 4, podSpec("1", antiAffinity("web", "matchLabelKeys: [pod-template-hash]")))}, expected: counts{Scheduled: 3, Pending: 1}},

		"preemption":          {installed: texts{deployment("batch", 5, twoCPUs)}, input: texts{urgent, deployment("web", 2, podSpec("3", "priorityClassName: urgent"))}, expected: counts{Scheduled: 2}, victims: 3},
		"priority goes first": {input: texts{fullWeb, urgent, pod("p", podSpec("4", "priorityClassName: urgent"))}, expected: counts{Scheduled: 5, Pending: 2}},
		"affinity to a later workload": {input: texts{deployment("first", 2, podSpec("1", strings.Replace(antiAffinity("second", ""), "podAnti", "pod", 1))), deployment("second", 1, twoCPUs)},
			expected: counts{Scheduled: 3}},

		"a StatefulSet stops at its first Pending pod": {input: texts{workload("StatefulSet", "db", "replicas: 6,", threeCPUs)}, expected: counts{Scheduled: 3, Pending: 3}, untried: report.WaitingForOrdinal},
		"a StatefulSet keeps a Pending pod of its old revision": {installed: texts{workload("StatefulSet", "db", "", podSpec("40", ""))}, input: texts{workload("StatefulSet", "db", "", twoCPUs)},
			expected: counts{Pending: 1}, stalls: 1},
		"a batch of ordered pods stops at a Pending one": {input: texts{workload("StatefulSet", "db", "replicas: 30,"+claimTemplate, podSpec("1", "")), defaultClass("")},
			expected: counts{Scheduled: 12, Pending: 18}, untried: report.WaitingForOrdinal},
		"a batch of ordered pods stops at a quota": {input: texts{workload("StatefulSet", "db", "replicas: 30,", podSpec("1", "")), quota("pods: 10")},
			expected: counts{Scheduled: 10, Pending: 20}, untried: report.CreateRefused},
		"a StatefulSet grows and rolls": {installed: texts{workload("StatefulSet", "db", "replicas: 2,", podSpec("1", ""))},
			input: texts{withNewImage(workload("StatefulSet", "db", "replicas: 12,", podSpec("1", "")))}, expected: counts{Scheduled: 12}},
		"claims without a class": {input: texts{workload("StatefulSet", "db", "replicas: 2, podManagementPolicy: Parallel,"+claimTemplate, twoCPUs)}, expected: counts{Pending: 2}},
		"claims that wait": {input: texts{workload("StatefulSet", "db", "replicas: 3,"+claimTemplate, twoCPUs), defaultClass("volumeBindingMode: WaitForFirstConsumer\n" + inZoneA)},
			expected: counts{Scheduled: 2, Pending: 1}},
		"claims that bind immediately": {input: texts{workload("StatefulSet", "db", "replicas: 3,"+claimTemplate, twoCPUs), defaultClass(inZoneA)},
			expected: counts{Scheduled: 2, Pending: 1}, note: "binds immediately"},
		"a partition": {installed: texts{workload("StatefulSet", "db", "replicas: 3,", twoCPUs)},
			input: texts{withNewImage(workload("StatefulSet", "db", "replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}},", twoCPUs))}, expected: counts{Scheduled: 3, Kept: 2}},
		"an ephemeral volume": {input: texts{defaultClass(""), pod("p", podSpec("1", "volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}]"))},
			expected: counts{Scheduled: 1}},
		"devices": {loaded: deviceSlice, input: texts{deviceClass, deviceTemplate, deployment("train", 3, withDevice)}, expected: counts{Scheduled: 2, Pending: 1}},
		"a rollout frees devices": {loaded: deviceSlice, installed: texts{deviceClass, deviceTemplate, deployment("train", 2, withDevice)},
			input: texts{withNewImage(workload("Deployment", "train", "strategy: {rollingUpdate: {maxUnavailable: 1}},", withDevice))}, expected: counts{Scheduled: 2}},

		"a DaemonSet": {installed: texts{pod("big", podSpec("4", ""))},
			loaded: "{apiVersion: v1, kind: Node, metadata: {name: tainted}, spec: {taints: [{key: k, effect: NoSchedule}]}}\n---\n" +
				"{apiVersion: v1, kind: Node, metadata: {name: cordoned}, spec: {unschedulable: true}, status: {allocatable: {cpu: 1, pods: 1}}}",
			input: texts{workload("DaemonSet", "agent", "", podSpec("1", ""))}, expected: counts{Scheduled: 3, Pending: 1}},
		"an unchanged DaemonSet": {installed: texts{workload("DaemonSet", "agent", "", twoCPUs)}, input: texts{workload("DaemonSet", "agent", "", twoCPUs)}, expected: counts{Scheduled: 3, Kept: 3}},
		"a DaemonSet's rollout":  {installed: texts{workload("DaemonSet", "agent", "", threeCPUs)}, input: texts{withNewImage(workload("DaemonSet", "agent", "", threeCPUs))}, expected: counts{Scheduled: 3}},
		"a DaemonSet's surge stalls": {installed: texts{workload("DaemonSet", "agent", "", threeCPUs)},
			input:    texts{withNewImage(workload("DaemonSet", "agent", "updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}},", threeCPUs))},
			expected: counts{Scheduled: 3, Pending: 1, Kept: 3}, stalls: 1},
		"a Job's parallelism": {input: texts{job("parallelism: 7, completions: 100,", "2")}, expected: counts{Scheduled: 6, Pending: 1}},
		"a Job's completions": {input: texts{job("parallelism: 7, completions: 2, completionMode: Indexed,", "2")}, expected: counts{Scheduled: 2}},
		"an unchanged Job":    {installed: texts{job("", "2")}, input: texts{job("", "2")}, expected: counts{Scheduled: 1, Kept: 1}},
		"a suspended Job":     {input: texts{job("suspend: true,", "2")}},
		"a CronJob is one run": {input: texts{object("batch/v1", "CronJob", "nightly", "spec: {schedule: '@daily', jobTemplate: {spec: {parallelism: 4, template: {spec: "+podSpec("3", "restartPolicy: Never")+"}}}}")},
			expected: counts{Scheduled: 3, Pending: 1}},
		"a Helm test hook":         {input: texts{strings.Replace(pod("p", podSpec("9", "")), "name: p", "name: p, annotations: {helm.sh/hook: test}", 1)}},
		"a Helm hook is recreated": {installed: texts{job("", "1")}, input: texts{strings.Replace(job("", "2"), "name: work", "name: work, annotations: {helm.sh/hook: pre-upgrade}", 1)}, expected: counts{Scheduled: 1}},

		"nodeName":          {input: texts{deployment("web", 3, podSpec("2", "nodeName: a"))}, expected: counts{Scheduled: 2, Pending: 1}, untried: report.KubeletRejected},
		"another scheduler": {input: texts{pod("p", podSpec("1", "schedulerName: volcano"))}, expected: counts{Pending: 1}, untried: report.UnknownScheduler},
		"a gate":            {input: texts{pod("p", podSpec("1", "schedulingGates: [{name: wait}]"))}, expected: counts{Pending: 1}},
		"other kinds":       {input: texts{object("v1", "ConfigMap", "c", ""), object("v1", "Service", "s", "spec: {ports: [{port: 80}]}"), object("v1", "Endpoints", "e", "")}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.load(c.loaded)
			f.install(c.installed...)
			f.forbiddenKinds = c.forbidden
			fit := must(f.apply(c.input...))(t)
			t.Log("\n" + render.Fit(fit, "default", render.View{}))
			Equal(t, "the counts", fit.FitCounts, c.expected)
			Equal(t, "the stalls, refusals and victims", []int{len(fit.Stalls), len(fit.Refusals), len(fit.Victims)}, []int{c.stalls, c.refusals, c.victims})
			Equal(t, "the cause of the untried pods", cmp.Or(listUntriedKinds(fit.WhatIf)...), c.untried)
			Contains(t, strings.Join(fit.Notes, " "), c.note)
			explainedCount := 0
			for _, group := range fit.Groups {
				explainedCount += group.Count
			}
			for _, untried := range fit.Untried {
				explainedCount += untried.Count
			}
			Equal(t, "the pods with a cause", explainedCount, fit.Pending)
		})
	}
}

const deviceSlice = "{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: s}, spec: {driver: gpu.example.invalid, nodeName: a, pool: {name: a, resourceSliceCount: 1}, devices: [{name: x}, {name: z}]}}"

var (
	deviceClass    = object("resource.k8s.io/v1", "DeviceClass", "gpu", "spec: {}")
	deviceTemplate = object("resource.k8s.io/v1", "ResourceClaimTemplate", "one", "spec: {spec: {devices: {requests: [{name: r, exactly: {deviceClassName: gpu}}]}}}")
	withDevice     = podSpec("1", "resourceClaims: [{name: gpu, resourceClaimTemplateName: one}]")
)

func TestAFixChangesTheFile(t *testing.T) {
	const spec = "restartPolicy: Never, nodeSelector: {topology.kubernetes.io/zone: A}"
	for kind, manifest := range map[string]string{
		"Pod":         pod("web", podSpec("1", spec)),
		"Deployment":  deployment("web", 2, podSpec("1", strings.Replace(spec, "Never", "Always", 1))),
		"StatefulSet": workload("StatefulSet", "web", "", podSpec("1", strings.Replace(spec, "Never", "Always", 1))),
		"Job":         object("batch/v1", "Job", "web", "spec: {template: {spec: "+podSpec("1", spec)+"}}"),
		"CronJob":     object("batch/v1", "CronJob", "web", "spec: {schedule: '@daily', jobTemplate: {spec: {template: {spec: "+podSpec("1", spec)+"}}}}"),
	} {
		t.Run(kind, func(t *testing.T) {
			var changes []string
			for _, change := range must(newFixture(t).apply(manifest))(t).Groups[0].Fixes[0].Changes {
				changes = append(changes, change.Kind+" in "+change.File)
			}
			Equal(t, "the changes", changes, []string{kind + " in standard input"})
		})
	}
}

func TestKubectlsMergeKeepsWhatOthersSet(t *testing.T) {
	f := newFixture(t)
	f.install(deployment("web", 2, podSpec("2", "nodeSelector: {kubernetes.io/hostname: a}")))
	edit(f, func(d *appsv1.Deployment) {
		d.Annotations[v1.LastAppliedConfigAnnotation] = string(must(yaml.YAMLToJSON([]byte(deployment("web", 2, twoCPUs))))(t))
	})
	Equal(t, "the counts", must(f.apply(deployment("web", 3, twoCPUs)))(t).FitCounts, counts{Scheduled: 2, Pending: 1, Kept: 2})
}

func TestAnAutoscalerCountsAsItsMinReplicas(t *testing.T) {
	for _, version := range []string{"v1", "v2"} {
		hpa := object("autoscaling/"+version, "HorizontalPodAutoscaler", "web", "spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, minReplicas: 4, maxReplicas: 9}")
		fit := must(newFixture(t).apply(workload("Deployment", "web", "", twoCPUs), hpa))(t)
		Equal(t, "the counts", fit.FitCounts, counts{Scheduled: 4})
		Equal(t, "the autoscalers", fit.Autoscalers, []report.Autoscaler{{Name: "web", Workload: web, MinReplicas: 4, MaxReplicas: 9, ScheduledAtMax: new(6)}})
	}
}

// cacheDefinition defines the kind Cache, with more fields for its version and for the schema of its spec.
func cacheDefinition(versionFields, specFields string) string {
	return object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "d", fmt.Sprintf("spec: {group: example.invalid, names: {kind: Cache}, "+
		"versions: [{name: v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, %s}}}}, %s}]}", specFields, versionFields))
}

func withCache(spec string) string {
	return cacheDefinition("", "required: [size, mode], properties: {size: {type: integer}, mode: {type: string, default: fast}}, "+
		"x-kubernetes-validations: [{rule: self.size < 9, message: size must be below 9}]") + "\n---\n" + object("example.invalid/v1", "Cache", "c", "spec: "+spec)
}

func service(fields string) string {
	return object("v1", "Service", "web", "spec: {ports: [{port: 80}], "+fields+"}")
}

func TestWhatKubectlWouldAcceptIsAccepted(t *testing.T) {
	const webhook = "webhooks: [{name: a.example.invalid, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: 'https://localhost'}, " +
		"rules: [{apiGroups: [example.invalid], apiVersions: [v1], operations: [CREATE], resources: [caches]}]}]"
	for name, documents := range map[string]texts{
		"a default in the schema":        {withCache("{size: 1}")},
		"a field that a webhook may set": {object("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "w", webhook), withCache("{}")},
		"a headless Service":             {service("clusterIP: None")},
		"a health check port":            {service("type: LoadBalancer, externalTrafficPolicy: Local")},
		"an allocated cluster IP":        {service("clusterIP: 10.0.0.9"), service("clusterIP: '', type: NodePort")},
	} {
		_, err := newFixture(t).apply(documents...)
		Equal(t, "the error for "+name, err, nil)
	}
}

func TestAPodThatHasEndedIsNotCreatedAgain(t *testing.T) {
	f := newFixture(t)
	f.load(pod("done", twoCPUs) + "\nstatus: {phase: Succeeded}")
	fit := must(f.apply(pod("done", twoCPUs)))(t)
	Equal(t, "the number of pods", fit.Scheduled+fit.Pending, 0)
}

func TestOnlyCustomResourcesThatMayCreatePodsAreUnchecked(t *testing.T) {
	for name, c := range map[string]struct {
		input    texts
		ownsPod  bool
		expected texts
	}{
		"no evidence":         {input: texts{object("example.invalid/v1", "Rule", "r", "spec: {groups: [{rules: [{expr: up, labels: {image: x}}]}]}")}},
		"its own fields":      {input: texts{object("example.invalid/v1", "Database", "d", "spec: {instances: 3}")}, expected: texts{"database/d"}},
		"a pod of its kind":   {input: texts{object("example.invalid/v1", "Database", "d", "")}, ownsPod: true, expected: texts{"database/d"}},
		"a scale subresource": {input: texts{cacheDefinition("subresources: {scale: {}}", ""), object("example.invalid/v1", "Cache", "c", "")}, expected: texts{"cache/c"}},
		"its schema": {input: texts{cacheDefinition("", "properties: {tolerations: {type: string}}"), object("example.invalid/v1", "Cache", "c", "")},
			expected: texts{"cache/c"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			if c.ownsPod {
				f.objects = append(f.objects, &v1.Pod{Namespace: "default", Name: "p", OwnerReferences: []metav1.OwnerReference{{APIVersion: "example.invalid/v1", Kind: "Database"}}})
			}
			Equal(t, "the unchecked objects", must(f.apply(c.input...))(t).Unchecked, c.expected)
		})
	}
}

func TestWhatKubectlWouldRefuseIsAnErrorThatNamesTheFile(t *testing.T) {
	for cause, text := range map[string]string{
		`deployment/web: strict decoding error: unknown field "spec.template.spec.containers[0].resource"`: strings.Replace(fullWeb, "resources", "resource", 1),
		"quantities must match":                       deployment("web", 1, podSpec("2 cores", "")),
		"`selector` does not match template `labels`": strings.Replace(fullWeb, "app: web", "app: other", 1),
		"must be greater than or equal to 0":          deployment("web", -1, twoCPUs),
		`no matches for kind "Deployment"`:            strings.Replace(fullWeb, "apps/v1", "app/v1", 1),
		`apps/v1 has no kind "deployment"`:            strings.Replace(fullWeb, "Deployment", "deployment", 1),
		"field is immutable":                          strings.ReplaceAll(deployment("old", 1, twoCPUs), "app: old", "app: other"),
		`namespaces "shop" not found`:                 strings.Replace(fullWeb, "{name: web}", "{name: web, namespace: shop}", 1),
		"a valid config key":                          object("v1", "ConfigMap", "c", "data: {'a b': hunter2}"),
		"must be between 1 and 65535":                 strings.Replace(service(""), "80", "80000", 1),
		"may not change once set":                     service("clusterIP: 10.0.0.9") + "\n---\n" + service("clusterIP: None"),
		"spec.sise: Forbidden: unknown field":         withCache("{size: 1, sise: 1}"),
		"spec.size: Required value":                   withCache("{}"),
		"must be of type integer":                     withCache("{size: large}"),
		"size must be below 9":                        withCache("{size: 9}"),
		"it has no name":                              pod(`""`, twoCPUs),
		"Object 'Kind' is missing":                    "password: hunter2",
		"error converting YAML":                       "a: b: c",
		"10001 pods are asked for, and the limit is":  deployment("api", 1, twoCPUs) + "\n---\n" + deployment("web", whatif.MaxPods, twoCPUs),
	} {
		f := newFixture(t)
		f.install(deployment("old", 1, twoCPUs))
		_, err := f.apply(text)
		Contains(t, fmt.Sprint(err), "standard input", cause)
		Equal(t, "the error quotes the file", strings.Contains(fmt.Sprint(err), "hunter2"), false)
	}
}

func TestErrorsQuoteNoEnvValueOrArgument(t *testing.T) {
	newSpec := func(fields string) string {
		return "{restartPolicy: Never, containers: [{name: app, image: app, " + fields + "}]}"
	}
	newJob := func(fields string) string {
		return object("batch/v1", "Job", "j", "spec: {template: {spec: "+newSpec(fields)+"}}")
	}
	const env = "env: [{name: A, value: hunter2}]"
	f := newFixture(t)
	f.install(newJob(env), pod("p", newSpec(env)), pod("merged", newSpec(env)))
	edit(f, func(p *v1.Pod) {
		if p.Name == "merged" {
			p.Annotations = map[string]string{v1.LastAppliedConfigAnnotation: `{"spec":{"containers":[{"name":"app","env":[{"value":"hunter2"}]}]}}`}
		}
	})
	manifests := texts{newJob(env + ", args: [hunter2]"), pod("p", newSpec(env+", args: [hunter2]")), pod("merged", newSpec(env))}
	for _, fields := range []string{
		"env: [{name: A, value: *hunter2}]", "env: [{name: A, value: {{hunter2}}}]", "env: [{name: A, value: !!int hunter2}]",
		"env: [{name: A, value: {null: hunter2}}]", "env: [{name: A, value: [hunter2]}]", "env: [{value: hunter2}]", "args: hunter2",
		"env: [{name: A, value: hunter2, valueFrom: {}}]", "args: [hunter2], imagePullPolicy: Sometimes",
	} {
		manifests = append(manifests, pod("new", newSpec(fields)))
	}
	for _, manifest := range manifests {
		if _, err := f.apply(manifest); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s\ngives the error %v", manifest, err)
		}
	}
}

var web = kube.Workload{Kind: "Deployment", Namespace: "default", Name: "web"}

func TestScale(t *testing.T) {
	f := newFixture(t)
	f.install(deployment("web", 2, twoCPUs))
	for replicas, expected := range map[int]counts{0: {}, 1: {Scheduled: 1, Kept: 1}, 6: {Scheduled: 6, Kept: 2}, 9: {Scheduled: 6, Pending: 3, Kept: 2}} {
		Equal(t, fmt.Sprint("the counts for ", replicas), must(whatif.Scale(t.Context(), f.getOptions(), web, replicas))(t).FitCounts, expected)
	}
}

func TestTheTimeLimitGivesNoResult(t *testing.T) {
	f := newFixture(t)
	f.install(deployment("web", 2, twoCPUs))
	_, err := whatif.Scale(t.Context(), whatif.Options{Source: f, TimeLimit: time.Nanosecond}, web, 3)
	Equal(t, "the error is ErrTimeLimit", errors.Is(err, whatif.ErrTimeLimit), true)
}

func TestFindCapacity(t *testing.T) {
	for cause, c := range map[string]struct {
		installed texts
		expected  report.Capacity
	}{
		"cpu":            {texts{deployment("web", 2, twoCPUs)}, report.Capacity{Running: 2, Additional: 4, WithoutPreemption: 4}},
		"pod slots":      {texts{deployment("web", 2, podSpec("", ""))}, report.Capacity{Running: 2, Additional: 328, WithoutPreemption: 328}},
		"anti-affinity":  {texts{deployment("web", 2, podSpec("1", antiAffinity("web", "")))}, report.Capacity{Running: 2, Additional: 1, WithoutPreemption: 1}},
		"exceeded quota": {texts{deployment("web", 2, twoCPUs), quota("pods: 3")}, report.Capacity{Running: 2, Additional: 1, WithoutPreemption: 1}},
		"": {texts{urgent, deployment("web", 1, podSpec("2", "priorityClassName: urgent")), deployment("batch", 2, twoCPUs)},
			report.Capacity{Running: 1, Additional: 5, WithoutPreemption: 3}},
	} {
		f := newFixture(t)
		f.install(c.installed...)
		fit := must(whatif.FindCapacity(t.Context(), f.getOptions(), web))(t)
		Contains(t, fit.Capacity.Cause, cause)
		fit.Capacity.Cause, fit.Capacity.Nodes = "", nil
		Equal(t, "the capacity until "+cause, *fit.Capacity, c.expected)
		Equal(t, "the counts", fit.FitCounts, counts{Scheduled: c.expected.Additional})
	}
}

// On many nodes, replicas are scheduled from a shortlist, which must change no count and must not vary.
func TestManyReplicasOnManyNodes(t *testing.T) {
	const spread = "topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]"
	// Zones a and b have 101 nodes, and c has 51. The pod guard keeps web off one node of c, and uses 1 CPU there.
	for name, c := range map[string]struct {
		spec     string
		expected int
	}{
		"by resources":     {twoCPUs, 2 * 252},
		"by anti-affinity": {podSpec("1", antiAffinity("web", "")), 252},
		"by spreading":     {podSpec("2", spread), 100 + 101 + 101},
		"by preemption":    {podSpec("4", "priorityClassName: urgent"), 253},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			for i := range 250 {
				f.objects = append(f.objects, newNode(fmt.Sprint("node-", i), []string{"a", "a", "b", "b", "c"}[i%5]))
			}
			f.install(pod("guard", podSpec("1", "nodeName: c, "+antiAffinity("web", ""))))
			if name == "by preemption" {
				f.install(urgent, deployment("batch", 250, podSpec("3", "")))
			}
			first, second := must(f.apply(deployment("web", 900, c.spec)))(t), must(f.apply(deployment("web", 900, c.spec)))(t)
			Equal(t, "the scheduled pods", first.Scheduled, c.expected)
			Contains(t, strings.Join(first.Notes, " "), "scored only some nodes")
			for _, fit := range []*report.Fit{first, second} {
				for i := range fit.Groups {
					fit.Groups[i].Advice = advice.Advice{} // The search for fixes has a timeout.
				}
			}
			Equal(t, "the second run", strings.Split(string(must(json.MarshalIndent(second, "", " "))(t)), "\n"), strings.Split(string(must(json.MarshalIndent(first, "", " "))(t)), "\n"))
		})
	}
}
