package evidence

// Work bounds what evidence may cost a cycle, whatever a tenant writes in a pod. A unit is one node, pod or volume
// held against one term, which takes about a tenth of a microsecond.
type Work struct {
	Left int
	// Exhausted says that something was left undone.
	Exhausted bool
}

// spend is false if so much is not left. The caller then stops, and claims nothing about what it has not seen.
func (w *Work) spend(units int) bool {
	if units > w.Left {
		w.Exhausted = true
		return false
	}
	w.Left -= units
	return true
}

// Spend is spend, for the recorder.
func (w *Work) Spend(units int) bool { return w.spend(units) }

// Share lets do use one of so many parts of what is left.
func (w *Work) Share(parts int, do func()) {
	kept := w.Left - w.Left/parts
	w.Left -= kept
	do()
	w.Left += kept
}
