package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/printers"
)

// Data prints reports with one of kubectl's printers.
type Data struct {
	printer    printers.ResourcePrinter
	isTemplate bool
}

// NewData takes the value of --output: json, yaml, or a template as in jsonpath={.answer}.
func NewData(format string) (*Data, error) {
	name, template, hasTemplate := strings.Cut(format, "=")
	name = strings.ToLower(strings.TrimSpace(name))
	switch {
	case name == "json" && !hasTemplate:
		return &Data{printer: &printers.JSONPrinter{}}, nil
	case name == "yaml" && !hasTemplate:
		return &Data{printer: &printers.YAMLPrinter{}}, nil
	}
	printer, err := genericclioptions.NewKubeTemplatePrintFlags().ToPrinter(name + "=" + template)
	if genericclioptions.IsNoCompatiblePrinterError(err) {
		return nil, fmt.Errorf("--output is %q, want json or yaml, or a template such as jsonpath='{.answer}'", format)
	} else if err != nil {
		return nil, fmt.Errorf("--output: %w", err)
	}
	return &Data{printer: printer, isTemplate: true}, nil
}

// Print takes what encoding/json does. It escapes more than that, so that data too is safe on a terminal.
func (d *Data) Print(out io.Writer, report any) error {
	raw, err := json.Marshal(report)
	if err != nil {
		return err
	}
	// As raw JSON, a report keeps the order of its fields: the summary comes first.
	var object runtime.Object = &runtime.Unknown{Raw: escapeUnsafe(raw)}
	if d.isTemplate {
		fields := &unstructured.Unstructured{}
		if err := utiljson.Unmarshal(raw, &fields.Object); err != nil {
			return err
		}
		object = fields
	}
	var text bytes.Buffer
	if err := d.printer.PrintObj(object, &text); err != nil {
		return err
	}
	_, err = out.Write(escapeUnsafe(text.Bytes()))
	return err
}

func escapeUnsafe(text []byte) (out []byte) {
	for _, r := range string(text) {
		if r == '\n' || r == '\t' || !isUnsafe(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}
