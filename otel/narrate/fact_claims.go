package narrate

import (
	"cmp"
	"fmt"

	"github.com/schedtrace/schedtrace/otel/schema"
)

// unusable words the problems that both kinds of claim can have.
func unusable(kind, claim string, problem schema.ClaimProblem) string {
	switch problem {
	case schema.ClaimMissing:
		return kind + " " + claim + " does not exist"
	case schema.ClaimNotCreated:
		return kind + " " + claim + " has yet to be created from the pod's template"
	case schema.ClaimDeleting:
		return kind + " " + claim + " is being deleted"
	case schema.ClaimNotOwned:
		return kind + " " + claim + " has the name of the pod's ephemeral volume, but the pod does not own it"
	}
	return ""
}

func volume(v *schema.Volume) string {
	if text := unusable("claim", v.Claim, v.Problem); text != "" {
		return text
	}
	claim := "claim " + v.Claim
	switch v.Problem {
	case schema.VolumeMissing:
		return fmt.Sprintf("%s names volume %s, which does not exist", claim, v.Volume)
	case schema.BindingIncomplete:
		return fmt.Sprintf("%s names volume %s, but is not bound to it", claim, v.Volume)
	case schema.VolumeUnreachable:
		return fmt.Sprintf("%s has volume %s, which no node can reach: it wants %s", claim, v.Volume, v.Requires)
	case schema.NoDefaultClass:
		return claim + " names no StorageClass, and none is the default" + cmp.Or(when(v.Classes != "", " (there is %s)", v.Classes), " (the cluster has none)")
	case schema.NoClass:
		return claim + " has no StorageClass, so it waits for a matching volume without one"
	case schema.ClassMissing:
		return fmt.Sprintf("%s names StorageClass %s, which does not exist", claim, v.Class) + when(v.Classes != "", " (there is %s)", v.Classes)
	case schema.NoProvisioner:
		return fmt.Sprintf("%s finds no volume of class %s, which has no provisioner to make one", claim, v.Class)
	case schema.NotProvisioned:
		return fmt.Sprintf("%s waits for provisioner %s to make a volume of class %s", claim, v.Provisioner, v.Class)
	case schema.NoCapacity:
		return fmt.Sprintf("%s asks for %s of class %s, but driver %s reports %s for the node", claim, v.Asked, v.Class, v.Provisioner,
			cmp.Or(when(v.Capacity != "", "room for %s", v.Capacity), "no capacity"))
	case schema.ClaimsCompete:
		return fmt.Sprintf("%s would find a volume of class %s alone, but the node has too few for all the pod's claims", claim, v.Class)
	}
	if v.Volume != "" {
		return fmt.Sprintf("%s has volume %s%s", claim, v.Volume, when(v.Requires != "", ", which wants %s, %s", v.Requires, nodeHas(v.NodeHas)))
	}
	return claim + " has no volume" + when(v.Class != "", " (class %s%s)", v.Class, when(v.Provisioner != "", ", provisioner %s", v.Provisioner)) +
		when(v.Requires != "", ", and wants %s", v.Requires) + when(v.NodeHas != "", "; the node has %s", v.NodeHas)
}

func nearVolume(n *schema.NearVolume) string {
	var why string
	switch n.Mismatch {
	case schema.MismatchReleased:
		why = "it is Released, and its claimRef still names the deleted claim " + n.Has
	case schema.MismatchReserved:
		why = "its claimRef names " + cmp.Or(when(n.Has == n.Claim, "an earlier claim of that name"), "claim "+n.Has)
	case schema.MismatchPhase:
		why = "it is " + cmp.Or(n.Has, "Pending") + ", not Available"
	case schema.MismatchSize:
		why = fmt.Sprintf("it has %s of the %s asked for", n.Has, n.Wants)
	case schema.MismatchLabels:
		why = "its labels do not match " + n.Wants
	case schema.MismatchNode:
		return fmt.Sprintf("volume %s would match claim %s, but only where %s", n.Volume, n.Claim, n.Requires)
	default:
		why = fmt.Sprintf("it has %s %s, not %s", n.Mismatch, cmp.Or(n.Has, "unset"), cmp.Or(n.Wants, "unset"))
	}
	return fmt.Sprintf("volume %s%s would match claim %s, but %s", n.Volume, when(n.Requires != "", " (where %s)", n.Requires), n.Claim, why) +
		when(n.Also != "", ", and it differs in %s too", n.Also)
}

func attachLimit(l *schema.AttachLimit) string {
	return fmt.Sprintf("driver %s allows %s on the node, with %d in use, and the pod adds %d", l.Driver, Count(l.Limit, "volume"), l.InUse, l.Added)
}

func volumeUser(u *schema.VolumeUser) string {
	user := "another pod"
	if u.Pod != "" {
		user = when(u.State != "", "%s ", u.State) + "pod " + u.Pod + " on " + u.Node
	}
	if u.Claim != "" {
		return fmt.Sprintf("claim %s is ReadWriteOncePod, and %s has it", u.Claim, user)
	}
	return fmt.Sprintf("the disk of volume %s cannot be shared, and %s has it", u.Volume, user)
}

func volumeUsage(u *schema.VolumeUsage) string {
	if u.Volume != "" {
		return fmt.Sprintf("claim %s would take %s of volume %s, which has %s", u.Claim, u.Asked, u.Volume, u.Capacity)
	}
	return fmt.Sprintf("claim %s would take %s of the %s that class %s has free there", u.Claim, u.Asked, u.Capacity, u.Class)
}

func deviceClaim(c *schema.DeviceClaim) string {
	if text := unusable("ResourceClaim", c.Claim, c.Problem); text != "" {
		return text
	}
	switch {
	case c.Problem == schema.ClassMissing:
		return fmt.Sprintf("request %s of claim %s names DeviceClass %s, which does not exist", c.Request, c.Claim, c.Class)
	case c.AllocatedOn != "":
		return fmt.Sprintf("claim %s is allocated where %s", c.Claim, c.AllocatedOn)
	}
	asker := fmt.Sprintf("claim %s is pending: request %s", c.Claim, c.Request)
	if c.Resource != "" {
		asker = "the request for " + c.Resource
	}
	count := cmp.Or(when(c.Count > 0, "%s", Count(c.Count, "device")), "all devices")
	return fmt.Sprintf("%s wants %s of class %s", asker, count, c.Class) + when(c.Selectors != "", " where %s", c.Selectors) + devices(c.Devices)
}

func devices(d *schema.Devices) string {
	switch {
	case d == nil:
		return ""
	case d.OfClass == 0:
		return ", but the node has none of that class"
	case d.Matching == 0:
		return fmt.Sprintf(", but the node has no such among its %d of that class", d.OfClass)
	}
	return fmt.Sprintf(", and the node has %d such, with %d taken", d.Matching, d.Taken) + when(d.Tainted > 0, " and %d tainted", d.Tainted)
}
