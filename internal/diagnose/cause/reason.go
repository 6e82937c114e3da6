package cause

import (
	"cmp"
	"fmt"

	v1 "k8s.io/api/core/v1"

	"github.com/schedtrace/schedtrace/otel/schema"
)

// The kinds of rejection reason that mean too little of a resource.
const (
	InsufficientResource        Kind = "InsufficientResource"
	InsufficientPods            Kind = "InsufficientPods"
	InsufficientAttachments     Kind = "InsufficientAttachments"
	InsufficientStorage         Kind = "InsufficientStorage"
	InsufficientVolumes         Kind = "InsufficientVolumes"
	InsufficientDevices         Kind = "InsufficientDevices"
	InsufficientMatchingDevices Kind = "InsufficientMatchingDevices"
)

// insufficientFormats complete "short of ...".
var insufficientFormats = map[Kind]string{
	InsufficientResource:        "{name}",
	InsufficientPods:            "pod slots",
	InsufficientAttachments:     "volume attachments of {name}",
	InsufficientStorage:         "storage of class {name}",
	InsufficientVolumes:         "matching volumes of class {name}",
	InsufficientDevices:         "devices of class {name}",
	InsufficientMatchingDevices: "matching devices of class {name}",
}

// The other kinds of rejection reason. PluginRejection has upstream's message, for a plugin without evidence.
const (
	PluginRejection           Kind = "PluginRejection"
	Cordon                    Kind = "Cordon"
	NodeCondition             Kind = "NodeCondition"
	UntoleratedTaint          Kind = "UntoleratedTaint"
	NodeAffinity              Kind = "NodeAffinity"
	NodeFeatureMissing        Kind = "NodeFeatureMissing"
	TopologySpread            Kind = "TopologySpread"
	SpreadLabelMissing        Kind = "SpreadLabelMissing"
	PodAffinity               Kind = "PodAffinity"
	PodAntiAffinity           Kind = "PodAntiAffinity"
	HostPortInUse             Kind = "HostPortInUse"
	PVCInUse                  Kind = "PVCInUse"
	DiskInUse                 Kind = "DiskInUse"
	ClaimNotFound             Kind = "ClaimNotFound"
	ClaimNotCreated           Kind = "ClaimNotCreated"
	ClaimDeleting             Kind = "ClaimDeleting"
	ClaimNotOwned             Kind = "ClaimNotOwned"
	ClassNotFound             Kind = "ClassNotFound"
	PVNotFound                Kind = "PVNotFound"
	PVNodeAffinity            Kind = "PVNodeAffinity"
	PVCBindingIncomplete      Kind = "PVCBindingIncomplete"
	PVCNotProvisioned         Kind = "PVCNotProvisioned"
	PVCUnbound                Kind = "PVCUnbound"
	NoDefaultStorageClass     Kind = "NoDefaultStorageClass"
	NoStorageClass            Kind = "NoStorageClass"
	StorageClassTopology      Kind = "StorageClassTopology"
	DevicesAllocatedElsewhere Kind = "DevicesAllocatedElsewhere"
)

// constraintFormats complete "blocked by ...".
var constraintFormats = map[Kind]string{
	PluginRejection:           "{name} ({detail})",
	Cordon:                    "a cordon",
	NodeCondition:             "the node state {name}",
	UntoleratedTaint:          "the untolerated taint {name}",
	NodeAffinity:              "the {name} {detail}",
	NodeFeatureMissing:        "a kubelet without the feature {name}",
	TopologySpread:            "spreading over {name}",
	SpreadLabelMissing:        "spreading over the missing label {name}",
	PodAffinity:               "affinity to {name} over {detail}",
	PodAntiAffinity:           "anti-affinity to {name} over {detail}",
	HostPortInUse:             "another pod's use of host port {name}/{detail}",
	PVCInUse:                  "another pod's use of the ReadWriteOncePod claim {name}",
	DiskInUse:                 "another pod's use of the same disk",
	ClaimNotFound:             "{detail} {name}, which does not exist",
	ClaimNotCreated:           "a {detail} that has yet to be created from the pod's template",
	ClaimDeleting:             "{detail} {name}, which is being deleted",
	ClaimNotOwned:             "{detail} {name}, which the pod does not own",
	ClassNotFound:             "a claim of the {detail} {name}, which does not exist",
	PVNotFound:                "claim {name}, whose volume does not exist",
	PVNodeAffinity:            "a volume that can be used only where {detail}",
	PVCBindingIncomplete:      "claim {name}, which is not bound to the volume that it names",
	PVCNotProvisioned:         "a claim of class {name} that {detail} has not provisioned",
	PVCUnbound:                "a claim of class {name} that has no volume",
	NoDefaultStorageClass:     "a claim that names no StorageClass, where none is the default",
	NoStorageClass:            "a claim without a StorageClass that no volume matches",
	StorageClassTopology:      "the StorageClass {name}, which provisions only where {detail}",
	DevicesAllocatedElsewhere: "a ResourceClaim that is allocated where {detail}",
}

// detail is the result of getReason for evidence that only adds to other evidence, or that explains a score.
var detail = Reason{Kind: "Detail"}

// getReason returns the rejection reason that e shows, or detail. It returns the zero Reason for an unknown kind.
func getReason(e schema.Evidence) Reason {
	switch {
	case e.Shortfall != nil:
		return getResourceReason(e.Shortfall.Resource)
	case e.Cordon != nil:
		return Reason{Kind: Cordon}
	case e.Taint != nil:
		return getTaintReason(e.Taint)
	case e.NodeTerm != nil:
		return Reason{NodeAffinity, e.NodeTerm.Source, cmp.Or(e.NodeTerm.Requires, "term that is empty")}
	case e.Skew != nil && e.Skew.MissingLabel:
		return Reason{Kind: SpreadLabelMissing, Name: e.Skew.Key}
	case e.Skew != nil:
		return Reason{Kind: TopologySpread, Name: e.Skew.Key}
	case e.PodTerm != nil && e.PodTerm.Rule == schema.OwnAffinity:
		return Reason{PodAffinity, cmp.Or(e.PodTerm.Selector, "any pod"), e.PodTerm.Key}
	case e.PodTerm != nil: // Anti-affinity is symmetric, so it does not matter which pod has the term.
		return Reason{PodAntiAffinity, cmp.Or(e.PodTerm.Selector, "any pod"), e.PodTerm.Key}
	case e.Port != nil:
		return Reason{HostPortInUse, fmt.Sprint(e.Port.Port), e.Port.Protocol}
	case e.Volume != nil:
		return getVolumeReason(e.Volume)
	case e.VolumeUser != nil && e.VolumeUser.Claim != "":
		return Reason{Kind: PVCInUse, Name: e.VolumeUser.Claim}
	case e.VolumeUser != nil:
		return Reason{Kind: DiskInUse}
	case e.AttachLimit != nil:
		return Reason{Kind: InsufficientAttachments, Name: e.AttachLimit.Driver}
	case e.DeviceClaim != nil:
		return getDeviceReason(e.DeviceClaim)
	case e.Feature != nil:
		return Reason{Kind: NodeFeatureMissing, Name: e.Feature.Name}
	case e.Holder != nil, e.Request != nil, e.Oversized != nil, // These add to Shortfall,
		e.Constraint != nil, e.Domain != nil, e.NearVolume != nil, // to Skew and Volume,
		e.Resize != nil, e.Note != nil, e.Cut != nil, // to the plugin's own message,
		e.Usage != nil, e.Image != nil, e.Preference != nil, e.Futile != nil, e.VolumeUsage != nil: // and to a score.
		return detail
	}
	return Reason{}
}

func getResourceReason(name string) Reason {
	if name == string(v1.ResourcePods) {
		return Reason{Kind: InsufficientPods}
	}
	return Reason{Kind: InsufficientResource, Name: name}
}

func getTaintReason(t *schema.Taint) Reason {
	switch {
	case t.Key == v1.TaintNodeUnschedulable:
		return Reason{Kind: Cordon}
	case t.Key == v1.TaintNodeNotReady || t.Key == v1.TaintNodeUnreachable:
		return Reason{Kind: NodeCondition, Name: "NotReady"}
	case t.Condition != nil:
		return Reason{Kind: NodeCondition, Name: t.Condition.Type}
	}
	taint := v1.Taint{Key: t.Key, Value: t.Value, Effect: v1.TaintEffect(t.Effect)}
	return Reason{Kind: UntoleratedTaint, Name: taint.ToString()}
}

// getVolumeReason omits the PVC's name if the problem is in its class, since each pod of a StatefulSet has its own PVC.
func getVolumeReason(v *schema.Volume) Reason {
	switch v.Problem {
	case schema.VolumeMissing:
		return Reason{Kind: PVNotFound, Name: v.Claim}
	case schema.BindingIncomplete:
		return Reason{Kind: PVCBindingIncomplete, Name: v.Claim}
	case schema.NoDefaultClass:
		return Reason{Kind: NoDefaultStorageClass}
	case schema.NoClass:
		return Reason{Kind: NoStorageClass}
	case schema.ClassMissing:
		return Reason{ClassNotFound, v.Class, "StorageClass"}
	case schema.NotProvisioned:
		return Reason{PVCNotProvisioned, v.Class, v.Provisioner}
	case schema.NoCapacity:
		return Reason{Kind: InsufficientStorage, Name: v.Class}
	case schema.NoProvisioner, schema.ClaimsCompete:
		return Reason{Kind: InsufficientVolumes, Name: v.Class}
	}
	switch reason := getClaimReason("claim", v.Claim, v.Problem); {
	case reason.Kind != "":
		return reason
	case v.Volume != "":
		return Reason{Kind: PVNodeAffinity, Detail: cmp.Or(v.Requires, "other nodes are")}
	case v.Requires != "":
		return Reason{StorageClassTopology, v.Class, v.Requires}
	}
	return Reason{Kind: PVCUnbound, Name: cmp.Or(v.Class, `""`)}
}

func getDeviceReason(d *schema.DeviceClaim) Reason {
	switch reason := getClaimReason("ResourceClaim", d.Claim, d.Problem); {
	case reason.Kind != "":
		return reason
	case d.Problem == schema.ClassMissing:
		return Reason{ClassNotFound, d.Class, "DeviceClass"}
	case d.AllocatedOn != "":
		return Reason{Kind: DevicesAllocatedElsewhere, Detail: d.AllocatedOn}
	case d.Selectors != "":
		return Reason{Kind: InsufficientMatchingDevices, Name: d.Class}
	}
	return Reason{Kind: InsufficientDevices, Name: d.Class}
}

// getClaimReason returns the zero Reason unless problem is one that both PVCs and ResourceClaims can have.
func getClaimReason(claimKind, name string, problem schema.ClaimProblem) Reason {
	switch problem {
	case schema.ClaimMissing:
		return Reason{ClaimNotFound, name, claimKind}
	case schema.ClaimNotCreated:
		return Reason{Kind: ClaimNotCreated, Detail: claimKind}
	case schema.ClaimDeleting:
		return Reason{ClaimDeleting, name, claimKind}
	case schema.ClaimNotOwned:
		return Reason{ClaimNotOwned, name, claimKind}
	}
	return Reason{}
}
