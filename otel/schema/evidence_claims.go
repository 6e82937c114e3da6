package schema

// ClaimProblem says what is wrong with a PersistentVolumeClaim or a ResourceClaim.
type ClaimProblem string

// The problems of both kinds of claim.
const (
	ClaimMissing ClaimProblem = "missing"
	// ClaimNotCreated is one that a controller has yet to make from the pod's template.
	ClaimNotCreated ClaimProblem = "notCreated"
	ClaimDeleting   ClaimProblem = "deleting"
	ClassMissing    ClaimProblem = "classMissing"
)

// The problems of a PersistentVolumeClaim.
const (
	// ClaimNotOwned has the name of the pod's ephemeral volume, but another owner.
	ClaimNotOwned ClaimProblem = "notOwned"
	VolumeMissing ClaimProblem = "volumeMissing"
	// VolumeUnreachable is a bound volume that no node of the cluster can reach.
	VolumeUnreachable ClaimProblem = "unreachable"
	// BindingIncomplete is a claim that names a volume, but is not bound to it.
	BindingIncomplete ClaimProblem = "bindingIncomplete"
	// NoDefaultClass is a claim that names no class, where none is the default.
	NoDefaultClass ClaimProblem = "noDefaultClass"
	// NoClass is any other claim without a class.
	NoClass ClaimProblem = "noClass"
	// NoProvisioner is a class that has only volumes made by hand.
	NoProvisioner ClaimProblem = "noProvisioner"
	// NotProvisioned is a claim that does not wait for a node, and for which the provisioner has made nothing yet.
	NotProvisioned ClaimProblem = "notProvisioned"
	// NoCapacity says that the driver reports too little room within the node's reach.
	NoCapacity ClaimProblem = "noCapacity"
	// ClaimsCompete says that each of the pod's claims would find a volume alone, but not all together.
	ClaimsCompete ClaimProblem = "competing"
)

// Volume is a claim that stands in the way.
type Volume struct {
	Claim string `json:"claim"`
	// Problem is empty if only the topology is at fault, and at PreBind.
	Problem ClaimProblem `json:"problem,omitempty"`
	// Volume is empty while the claim is unbound.
	Volume      string `json:"volume,omitempty"`
	Class       string `json:"class,omitempty"`
	Provisioner string `json:"provisioner,omitempty"`
	Requires    string `json:"requires,omitempty"`
	// NodeHas is what the node has of the labels in Requires.
	NodeHas string `json:"nodeHas,omitempty"`
	// Classes are those that exist, for ClassMissing and NoDefaultClass.
	Classes string `json:"classes,omitempty"`
	// Asked and Capacity are for NoCapacity. Capacity is the largest volume on offer, or empty if none is reported.
	Asked    Quantity `json:"asked,omitempty"`
	Capacity Quantity `json:"capacity,omitempty"`
}

// Mismatch is what keeps a claim from a volume.
type Mismatch string

// The mismatches.
const (
	// MismatchReleased is a volume that still names a deleted claim.
	MismatchReleased Mismatch = "released"
	// MismatchReserved is a volume that names another claim.
	MismatchReserved    Mismatch = "reserved"
	MismatchPhase       Mismatch = "phase"
	MismatchSize        Mismatch = "size"
	MismatchAccessModes Mismatch = "accessModes"
	MismatchVolumeMode  Mismatch = "volumeMode"
	MismatchClass       Mismatch = "storageClassName"
	MismatchAttributes  Mismatch = "volumeAttributesClassName"
	MismatchLabels      Mismatch = "labels"
	// MismatchNode is a volume that matches, but is out of the reach of the node that is nearest to fitting.
	MismatchNode Mismatch = "nodeAffinity"
)

// NearVolume is one that an unbound claim misses in one or two ways.
type NearVolume struct {
	Claim    string   `json:"claim"`
	Volume   string   `json:"volume"`
	Mismatch Mismatch `json:"mismatch"`
	// Has is the volume's side of Mismatch, and Wants is the claim's.
	Has   string   `json:"has,omitempty"`
	Wants string   `json:"wants,omitempty"`
	Also  Mismatch `json:"also,omitempty"`
	// Requires is the volume's node affinity.
	Requires string `json:"requires,omitempty"`
}

// AttachLimit is a CSI driver's limit of volumes on the node, which the pod would exceed.
type AttachLimit struct {
	Driver string `json:"driver"`
	Limit  int64  `json:"limit"`
	InUse  int    `json:"inUse"`
	Added  int    `json:"added"`
}

// VolumeUser is another pod that has a ReadWriteOncePod Claim, or the disk of the inline Volume of this pod.
type VolumeUser struct {
	Claim  string `json:"claim,omitempty"`
	Volume string `json:"volume,omitempty"`
	// Pod is empty if the search stopped short.
	Pod   string      `json:"pod,omitempty"`
	Node  string      `json:"node,omitempty"`
	State HolderState `json:"state,omitempty"`
}

// VolumeUsage is an input of VolumeBinding's score.
type VolumeUsage struct {
	Claim string `json:"claim"`
	Class string `json:"class,omitempty"`
	// Volume is the one that the claim would get. If it is empty, Capacity is what the driver reports as free.
	Volume   string   `json:"volume,omitempty"`
	Asked    Quantity `json:"asked"`
	Capacity Quantity `json:"capacity"`
}

// DeviceClaim is one request of a pending ResourceClaim, or a claim that is allocated elsewhere or has a Problem.
type DeviceClaim struct {
	// Claim is empty for an extended Resource, whose claim the scheduler makes. For ClaimNotCreated it is the
	// name in the pod's spec.
	Claim    string       `json:"claim"`
	Resource string       `json:"resource,omitempty"`
	Problem  ClaimProblem `json:"problem,omitempty"`
	Request  string       `json:"request,omitempty"`
	Class    string       `json:"class,omitempty"`
	// Count is 0 for all matching devices.
	Count     int64  `json:"count,omitempty"`
	Selectors string `json:"selectors,omitempty"`
	// AllocatedOn selects the nodes that reach the claim's devices.
	AllocatedOn string `json:"allocatedOn,omitempty"`
	// Devices is nil if they were not counted.
	Devices *Devices `json:"devices,omitempty"`
}

// Devices counts those that a node reaches.
type Devices struct {
	OfClass int `json:"ofClass"`
	// Matching are those of the class that meet the request's selectors.
	Matching int `json:"matching"`
	// Taken of the matching ones are allocated, and Tainted more have a taint.
	Taken   int `json:"taken"`
	Tainted int `json:"tainted,omitempty"`
}
