package evidence

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/component-helpers/storage/volume"
	storageutil "k8s.io/kubernetes/pkg/apis/storage/util"

	"github.com/schedtrace/schedtrace/otel/schema"
)

// podClaim is what a volume of the pod refers to. The claim is nil if it does not exist.
type podClaim struct {
	name    string
	claim   *v1.PersistentVolumeClaim
	problem schema.ClaimProblem
}

// podClaims reads only the informer of claims, which every volume plugin has.
func (in *Inspector) podClaims() (all []podClaim) {
	lister := in.Profile.SharedInformerFactory().Core().V1().PersistentVolumeClaims().Lister().PersistentVolumeClaims(in.Pod.Namespace)
	unusable := 0
	for i := range in.Pod.Spec.Volumes {
		source := &in.Pod.Spec.Volumes[i]
		var name string
		switch {
		case source.PersistentVolumeClaim != nil:
			name = source.PersistentVolumeClaim.ClaimName
		case source.Ephemeral != nil:
			name = ephemeral.VolumeClaimName(in.Pod, source)
		default:
			continue
		}
		if !in.Work.spend(lookupWork) {
			break
		}
		found := podClaim{name: in.Pod.Namespace + "/" + name}
		found.claim, _ = lister.Get(name)
		switch {
		case found.claim == nil && source.Ephemeral != nil:
			found.problem = schema.ClaimNotCreated
		case found.claim == nil:
			found.problem = schema.ClaimMissing
		case found.claim.Status.Phase == v1.ClaimLost:
			found.problem = schema.VolumeMissing
		case found.claim.DeletionTimestamp != nil:
			found.problem = schema.ClaimDeleting
		case source.Ephemeral != nil && ephemeral.VolumeIsForPod(in.Pod, found.claim) != nil:
			found.problem = schema.ClaimNotOwned
		}
		all = append(all, found)
		if found.problem != "" {
			unusable++
		}
		if unusable > maxFacts {
			break // The plugins stop at the first.
		}
	}
	return all
}

// unusableClaims explains a failure at PreFilter by the claims that no node could use.
func (v view) unusableClaims() (facts []schema.Evidence) {
	if v.phase != schema.PreFilter {
		return nil
	}
	for _, c := range v.podClaims() {
		if c.problem == "" {
			continue
		}
		fact := &schema.Volume{Claim: c.name, Problem: c.problem}
		if c.claim != nil {
			fact.Volume = c.claim.Spec.VolumeName
		}
		facts = append(facts, schema.Evidence{Volume: fact})
	}
	return facts
}

// describeClaim takes the topology from the claim's volume or, if it has none yet, from its class.
func (in *Inspector) describeClaim(claim *v1.PersistentVolumeClaim) (*schema.Volume, []v1.NodeSelectorTerm) {
	fact := &schema.Volume{Claim: Name(claim), Volume: claim.Spec.VolumeName, Class: volume.GetPersistentVolumeClaimClass(claim)}
	var required []v1.NodeSelectorTerm
	if fact.Volume != "" {
		if pv := in.volume(fact.Volume); pv != nil {
			required = reachOf(pv)
		} else {
			fact.Problem = schema.VolumeMissing
		}
	} else if class := in.storageClass(fact.Class); class != nil {
		fact.Provisioner = class.Provisioner
		required = allowedTopologies(class)
	}
	if selected := claim.Annotations[volume.AnnSelectedNode]; selected != "" && fact.Volume == "" {
		required = []v1.NodeSelectorTerm{onlyNode(selected)}
	}
	fact.Requires = describeTerms(required...)
	return fact, required
}

// describeImmediate says why a claim is unbound that does not wait for a node.
func (in *Inspector) describeImmediate(claim *v1.PersistentVolumeClaim) *schema.Volume {
	fact, _ := in.describeClaim(claim)
	switch {
	case fact.Volume != "":
		fact.Problem = cmp.Or(fact.Problem, schema.BindingIncomplete)
	case fact.Class == "":
		fact.Problem = schema.NoClass
		// An empty name, unlike none, asks for a volume without a class.
		if classes, hasDefault, known := in.storageClasses(); known && !hasDefault && claim.Spec.StorageClassName == nil {
			fact.Problem = schema.NoDefaultClass
			fact.Classes = classes
		}
	case fact.Provisioner == "":
		fact.Problem = schema.ClassMissing
		fact.Classes, _, _ = in.storageClasses()
	case fact.Provisioner == volume.NotSupportedProvisioner:
		fact.Problem = schema.NoProvisioner
	default:
		fact.Problem = schema.NotProvisioned
	}
	return fact
}

func (in *Inspector) storageClasses() (classes string, hasDefault, known bool) {
	all, err := in.Profile.SharedInformerFactory().Storage().V1().StorageClasses().Lister().List(labels.Everything())
	if err != nil || !in.Work.spend(len(all)) {
		return "", false, false
	}
	var classNames []string
	for _, class := range all {
		classNames = append(classNames, class.Name)
		hasDefault = hasDefault || storageutil.IsDefaultAnnotation(class.ObjectMeta)
	}
	slices.Sort(classNames)
	return list(classNames), hasDefault, true
}

// storageClass is nil if there is none of that name.
func (in *Inspector) storageClass(name string) *storagev1.StorageClass {
	class, _ := in.Profile.SharedInformerFactory().Storage().V1().StorageClasses().Lister().Get(name)
	return class
}

// volume is nil if there is none of that name.
func (in *Inspector) volume(name string) *v1.PersistentVolume {
	pv, _ := in.Profile.SharedInformerFactory().Core().V1().PersistentVolumes().Lister().Get(name)
	return pv
}

// reachOf is empty for a volume that every node reaches.
func reachOf(pv *v1.PersistentVolume) []v1.NodeSelectorTerm {
	if pv.Spec.NodeAffinity == nil || pv.Spec.NodeAffinity.Required == nil {
		return nil
	}
	return pv.Spec.NodeAffinity.Required.NodeSelectorTerms
}

func allowedTopologies(class *storagev1.StorageClass) (terms []v1.NodeSelectorTerm) {
	for _, topology := range class.AllowedTopologies {
		var term v1.NodeSelectorTerm
		for _, r := range topology.MatchLabelExpressions {
			term.MatchExpressions = append(term.MatchExpressions, v1.NodeSelectorRequirement{Key: r.Key, Operator: v1.NodeSelectorOpIn, Values: r.Values})
		}
		terms = append(terms, term)
	}
	return terms
}
