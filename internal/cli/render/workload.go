package render

import (
	"cmp"
	"strconv"

	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/otel/narrate"
)

// maxCountRows bounds the rows of writeCountTable. JSON and YAML have all.
const maxCountRows = 10

// Workload prints the nodes of the pods, what decided them, and why the other pods are Pending.
func Workload(w *report.Workload, view View) string {
	if w.Diagnosis != nil {
		return formatDiagnosis(w, view)
	}
	p := newPage(view)
	p.paragraph(bold, "", "%s", w.Summary)
	p.writeCountTable("Where they went", "NODE", w.Nodes)
	p.writeCountTable("What decided", "DECIDED BY", w.DecidedBy)
	for _, t := range w.Pending[:min(len(w.Pending), maxCountRows)] {
		p.heading("Pending, %s: %s", narrate.Count(t.Pods, "pod"), t.Name)
		p.paragraph(plain, "  ", "%s: %s", t.Example.Pod.Name, cmp.Or(t.Example.Summary, "ask about this pod to learn why it has no trace"))
	}
	if more := len(w.Pending) - maxCountRows; more > 0 {
		p.paragraph(dim, "  ", "and %s; -o yaml lists all", narrate.Count(more, "more cause"))
	}
	return p.out.String()
}

func (p *page) writeCountTable(heading, header string, counts []report.PodCount) {
	if len(counts) == 0 {
		return
	}
	p.heading("%s", heading)
	pods, name, example := column{cells: []string{"PODS"}, right: true}, column{cells: []string{header}}, column{cells: []string{"FOR EXAMPLE"}}
	for _, t := range counts[:min(len(counts), maxCountRows)] {
		pods.cells, name.cells, example.cells = append(pods.cells, strconv.Itoa(t.Pods)), append(name.cells, t.Name), append(example.cells, t.Example.Pod.Name)
	}
	p.table([]column{pods, name, example})
	if more := len(counts) - maxCountRows; more > 0 {
		p.paragraph(dim, "  ", "and %d more; -o yaml lists all", more)
	}
}
