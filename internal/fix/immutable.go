package fix

import (
	"cmp"
	"errors"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/sandbox"
)

// changeImmutableWorkload is changeWorkload for a pod, a Job or a CronJob. If a file or an operator has to carry the
// change, it edits the pods as that would. Otherwise it patches a bare pod, or a Job's last
// pod, if the API server allows that. It never replaces either: the deletion would precede a creation that may be
// refused, a copy would print env values, and deleting a Job deletes the objects that it owns.
func (t *dryRun) changeImmutableWorkload(object sandbox.Object, w *subject) error {
	pods := w.groupPods
	if manager := findManager(object); t.getFile(object) != "" || manager != nil && manager.Tool == manager.Kind {
		if _, err := t.recordPatch(object, t.plan.copyEdited(object)); err != nil {
			return err
		}
		return cmp.Or(t.checkRunningPods(w), t.editPods(pods))
	}
	blocker := fmt.Sprintf("That cannot be changed in an existing pod: change the manifest of %s, "+
		"and create it under a new name. Deleting it first loses it if the create is refused.", formatObject(object))
	job, isJob := object.(*batchv1.Job)
	if isJob {
		if blocker = describeJobReplacement(job, len(pods)); countRemainingPods(job) != 1 {
			return t.editPodsUntested(pods, blocker)
		}
	}
	original, err := getOriginal(t.clusterState, pods[0])
	if err == nil {
		err = t.patch(original, t.plan.copyEdited(original))
	}
	if apierrors.IsInvalid(err) {
		return t.editPodsUntested(pods, blocker)
	}
	if err == nil && isJob {
		t.addNote("This changes the pod only: the template of %s cannot be changed, so a retry after a failure would be Pending again.", formatObject(job))
		err = t.changeCronJob(job)
	}
	return err
}

// checkRunningPods stands in for an operator's rollout. It fails unless each pod of w that has a node would get one again.
func (t *dryRun) checkRunningPods(w *subject) error {
	for _, pod := range w.pods {
		if isUnscheduled(pod) || w.owner.Kind == "Job" {
			continue
		}
		if attempt, err := t.runCycle(t.plan.copyEdited(pod).(*v1.Pod), "", func(*v1.Node) bool { return true }); err != nil || attempt.Node == "" {
			return fmt.Errorf("with the change, pod %s fits no node", pod.Name)
		}
		t.restarts = append(t.restarts, pod)
	}
	return nil
}

// editPodsUntested is editPods for a plan that is only a next step, for the reason in blocker.
func (t *dryRun) editPodsUntested(pods []*v1.Pod, blocker string) error {
	t.isUntested = true
	t.addNote("%s", blocker)
	return t.editPods(pods)
}

// editPods changes pods directly in the sandbox. It fails if the API server would refuse the first for a reason that it
// does not have for the unchanged one.
func (t *dryRun) editPods(pods []*v1.Pod) error {
	if err := t.Simulation.ValidateCreate(t.plan.copyEdited(pods[0])); err != nil && apierrors.ReasonForError(err) != apierrors.ReasonForError(t.Simulation.ValidateCreate(pods[0])) {
		return err
	}
	for _, pod := range pods {
		t.Apply(t.plan.copyEdited(pod))
		t.Simulation.Requeue(pod)
	}
	return nil
}

// describeJobReplacement says how to replace job, of which pendingCount pods are known to be Pending.
func describeJobReplacement(job *batchv1.Job, pendingCount int) string {
	source := "its manifest"
	if cronJob := metav1.GetControllerOfNoCopy(job); cronJob != nil {
		source = "CronJob " + cronJob.Name
	}
	text := fmt.Sprintf("The template of %s cannot be changed: change %s, create a Job under a new name, and suspend this one. "+
		"Deleting a Job also deletes the PVCs and other objects that it owns.", formatObject(job), source)
	if job.Status.Succeeded > 0 || int(job.Status.Active) > pendingCount {
		text += " Suspending it stops any running pods, and the new Job repeats its work."
	}
	return text
}

// countRemainingPods returns how many pods of job have yet to succeed, if none fails.
func countRemainingPods(job *batchv1.Job) int32 {
	if job.Spec.Completions == nil {
		return ptr.Deref(job.Spec.Parallelism, 1)
	}
	return *job.Spec.Completions - job.Status.Succeeded
}

// changeCronJob patches the CronJob that controls job, if there is one.
func (t *dryRun) changeCronJob(job *batchv1.Job) error {
	if kube.GetControllerKind(job) != "batch/v1 CronJob" {
		return nil
	}
	cronJob, err := t.getController(job)
	if err != nil {
		return err
	}
	if err = t.patch(cronJob, t.plan.copyEdited(cronJob)); errors.Is(err, errNoChange) {
		return nil // It has been fixed since it created job.
	}
	t.addNote("This changes %s for its later runs.", formatObject(cronJob))
	return err
}
