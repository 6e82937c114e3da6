package schema

// Quantity is an amount in Kubernetes notation, such as 500m or 2Gi. Bytes that have no short form are rounded,
// as in 12.7Gi.
type Quantity string

// Evidence is one fact that a plugin compared. At most one pointer is set. Pods, claims and other
// namespaced objects are named namespace/name.
type Evidence struct {
	Plugin string `json:"plugin"`

	Shortfall   *Shortfall   `json:"shortfall,omitempty"`
	Holder      *Holder      `json:"holder,omitempty"`
	Taint       *Taint       `json:"taint,omitempty"`
	NodeTerm    *NodeTerm    `json:"nodeTerm,omitempty"`
	Constraint  *Constraint  `json:"constraint,omitempty"`
	Domain      *Domain      `json:"domain,omitempty"`
	Skew        *Skew        `json:"skew,omitempty"`
	PodTerm     *PodTerm     `json:"podTerm,omitempty"`
	Volume      *Volume      `json:"volume,omitempty"`
	Port        *Port        `json:"port,omitempty"`
	DeviceClaim *DeviceClaim `json:"deviceClaim,omitempty"`
	Usage       *Usage       `json:"usage,omitempty"`
	Image       *Image       `json:"image,omitempty"`
	Preference  *Preference  `json:"preference,omitempty"`
	Futile      *Futile      `json:"futile,omitempty"`
	Request     *Request     `json:"request,omitempty"`
	Oversized   *Oversized   `json:"oversized,omitempty"`
	Cordon      *Cordon      `json:"cordon,omitempty"`
	Feature     *Feature     `json:"feature,omitempty"`
	Resize      *Resize      `json:"resize,omitempty"`
	NearVolume  *NearVolume  `json:"nearVolume,omitempty"`
	AttachLimit *AttachLimit `json:"attachLimit,omitempty"`
	VolumeUser  *VolumeUser  `json:"volumeUser,omitempty"`
	VolumeUsage *VolumeUsage `json:"volumeUsage,omitempty"`
	Note        *Note        `json:"note,omitempty"`
	Cut         *Cut         `json:"cut,omitempty"`
}

// Note is a fact in a plugin's own words.
type Note struct {
	Text string `json:"text"`
}

// Cut counts the plugin's facts that were left out here.
type Cut struct {
	Facts int `json:"facts"`
}
