package evidence

import (
	"cmp"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"github.com/schedtrace/schedtrace/otel/schema"
)

// selectorWork is the least that one CEL expression takes for one device.
const selectorWork = 20

// deviceIndex has the cluster's ResourceSlices, by the one node that reaches them, or else under the empty name.
type deviceIndex struct {
	byNode map[string][]*resourcev1.ResourceSlice
	taken  func(driver, pool, device string) bool
}

type device struct {
	*resourcev1.Device
	slice *resourcev1.ResourceSliceSpec
}

// countDevices is nil if the work ran out, or if a selector fails.
func countDevices(plugin devicePlugin, v view, r deviceRequest) *schema.Devices {
	index := v.memo.devices.get(func() *deviceIndex { return indexDevices(plugin, v) })
	class, err := v.Profile.SharedDRAManager().DeviceClasses().Get(r.class)
	if index == nil || err != nil {
		return nil
	}
	reached, known := v.devicesReached(index)
	if !known {
		return nil
	}
	ofClass, known := selectDevices(plugin, v, reached, class.Spec.Selectors)
	if !known {
		return nil
	}
	matching, known := selectDevices(plugin, v, ofClass, r.selectors)
	if !known {
		return nil
	}
	counts := &schema.Devices{OfClass: len(ofClass), Matching: len(matching)}
	for _, d := range matching {
		if index.taken(d.slice.Driver, d.slice.Pool.Name, d.Name) {
			counts.Taken++
		} else if slices.ContainsFunc(d.Taints, keepsClaimsOff) {
			counts.Tainted++
		}
	}
	return counts
}

func keepsClaimsOff(taint resourcev1.DeviceTaint) bool {
	return taint.Effect == resourcev1.DeviceTaintEffectNoSchedule || taint.Effect == resourcev1.DeviceTaintEffectNoExecute
}

func indexDevices(plugin devicePlugin, v view) *deviceIndex {
	all, err := v.Profile.SharedDRAManager().ResourceSlices().ListWithDeviceTaintRules()
	if err != nil || !v.Work.spend(len(all)) {
		return nil
	}
	taken, err := plugin.TraceAllocated()
	if err != nil {
		return nil
	}
	index := &deviceIndex{byNode: map[string][]*resourcev1.ResourceSlice{}, taken: taken}
	for _, slice := range all {
		node := ptr.Deref(slice.Spec.NodeName, "")
		index.byNode[node] = append(index.byNode[node], slice)
	}
	return index
}

func (v view) devicesReached(index *deviceIndex) (reached []device, known bool) {
	type pool struct{ driver, name string }
	candidates := slices.Concat(index.byNode[v.node.Node().Name], index.byNode[""])
	if !v.Work.spend(len(candidates)) {
		return nil, false
	}
	newest := map[pool]int64{}
	for _, slice := range candidates {
		key := pool{slice.Spec.Driver, slice.Spec.Pool.Name}
		newest[key] = max(newest[key], slice.Spec.Pool.Generation)
	}
	for _, slice := range candidates {
		spec := &slice.Spec
		if spec.Pool.Generation < newest[pool{spec.Driver, spec.Pool.Name}] {
			continue
		}
		for i := range spec.Devices {
			d := device{&spec.Devices[i], spec}
			reaches, known := v.reaches(d)
			if !known {
				return nil, false
			}
			if reaches {
				reached = append(reached, d)
			}
		}
	}
	return reached, true
}

// reaches reads the slice's choice of nodes or, if it leaves that to them, the device's.
func (v view) reaches(d device) (reaches, known bool) {
	if !v.Work.spend(1) {
		return false, false
	}
	if name := cmp.Or(d.slice.NodeName, d.NodeName); ptr.Deref(name, "") != "" {
		return *name == v.node.Node().Name, true
	}
	if selector := cmp.Or(d.slice.NodeSelector, d.NodeSelector); selector != nil {
		return v.meetsAny(v.node.Node(), selector.NodeSelectorTerms...)
	}
	return true, true
}

func selectDevices(plugin devicePlugin, v view, devices []device, selectors []resourcev1.DeviceSelector) (selected []device, known bool) {
	for _, expression := range expressions(selectors) {
		if len(devices) == 0 {
			break
		}
		if !v.Work.spend(selectorWork * len(devices)) {
			return nil, false
		}
		matches := plugin.TraceSelector(quiet, expression)
		var kept []device
		for _, d := range devices {
			match, cost, err := matches(d.slice.Driver, d.Device)
			if err != nil {
				return nil, false
			}
			if !v.Work.spend(int(cost)) {
				v.Work.Left = 0 // It has been done, and must not be done again for the next node.
				return nil, false
			}
			if match {
				kept = append(kept, d)
			}
		}
		devices = kept
	}
	return devices, true
}
