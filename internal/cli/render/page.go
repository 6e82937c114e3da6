// Package render writes reports for a terminal, or as JSON or YAML.
package render

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// View is how text is shown.
type View struct {
	Color bool
	// Width is in columns. Zero means defaultWidth.
	Width int
	// Details prints everything, instead of one screen.
	Details bool
}

const (
	defaultWidth = 100
	// minWidth fits a word after the longest label.
	minWidth = 40
)

// style is an ANSI escape's parameter.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	green  style = "32"
	yellow style = "33"
)

// isUnsafe covers controls, and the format characters that reorder or hide text.
func isUnsafe(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) }

// Clean shows the characters that a terminal would obey, instead of sending them.
func Clean(text string) string {
	var out strings.Builder
	for _, r := range text { // Invalid bytes become U+FFFD.
		if isUnsafe(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// page collects output. All text enters through paragraph, verbatim or table, which clean it.
type page struct {
	View
	out strings.Builder
}

func newPage(view View) *page {
	view.Width = max(minWidth, cmp.Or(view.Width, defaultWidth))
	return &page{View: view}
}

// countLines counts what the page has so far.
func (p *page) countLines() int { return strings.Count(p.out.String(), "\n") }

func (p *page) paint(s style, text string) string {
	if !p.Color || s == plain {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

func (p *page) gap() { p.out.WriteByte('\n') }

func (p *page) heading(format string, args ...any) {
	p.gap()
	p.paragraph(bold, "", format, args...)
}

// paragraph wraps text after a label, and indents the later lines as far. A long word is never broken.
func (p *page) paragraph(s style, label, format string, args ...any) {
	label = Clean(label)
	indent := utf8.RuneCountInString(label)
	var line []string
	column := indent
	flush := func() {
		p.out.WriteString(label + p.paint(s, strings.Join(line, " ")) + "\n")
		column = min(indent, p.Width/2)
		label = strings.Repeat(" ", column)
		line = nil
	}
	for word := range strings.FieldsSeq(Clean(fmt.Sprintf(format, args...))) {
		length := utf8.RuneCountInString(word)
		if len(line) > 0 && column+length > p.Width {
			flush()
		}
		line, column = append(line, word), column+length+1
	}
	flush()
}

// field is a paragraph under a short name.
func (p *page) field(name, format string, args ...any) {
	p.paragraph(plain, labelOf(name), format, args...)
}

// abbreviate truncates external text, which may have any length, to about two lines.
func (p *page) abbreviate(text string) string {
	if p.Details {
		return text
	}
	return truncate(text, 2*p.Width-30)
}

// truncate also cleans text, since that lengthens it.
func truncate(text string, length int) string {
	runes := []rune(Clean(text))
	if len(runes) <= length {
		return string(runes)
	}
	return string(runes[:length-len("...")]) + "..."
}

func labelOf(name string) string { return fmt.Sprintf("%-6s ", name) }

// getVisible returns the first limit of items or, with Details, all.
func getVisible[T any](p *page, items []T, limit int) []T {
	if p.Details {
		return items
	}
	return items[:min(limit, len(items))]
}

// verbatim is for a line that is to be pasted: it is neither wrapped nor respaced.
func (p *page) verbatim(indent, line string) {
	p.out.WriteString(indent + Clean(line) + "\n")
}

// column is one of a table's. Its first cell is the header.
type column struct {
	cells []string
	right bool
	style style
}

// maxCell keeps one huge cell of a malformed trace from padding every row.
const maxCell = 260

func (c column) width() (w int) {
	for _, cell := range c.cells {
		w = max(w, min(maxCell, utf8.RuneCountInString(Clean(cell))))
	}
	return w
}

// table continues below as often as it takes to fit the rest, with only the first of the fixed columns again.
func (p *page) table(fixed []column, rest ...column) {
	for {
		used, take := 0, 0
		for _, c := range fixed {
			used += c.width() + 2
		}
		for ; take < len(rest) && (take == 0 || used+2+rest[take].width() <= p.Width); take++ {
			used += rest[take].width() + 2
		}
		p.rows(append(fixed[:len(fixed):len(fixed)], rest[:take]...))
		if rest = rest[take:]; len(rest) == 0 {
			return
		}
		fixed = fixed[:1]
		p.gap()
	}
}

func (p *page) rows(columns []column) {
	lines := make([]string, len(columns[0].cells))
	for i, c := range columns {
		padded := c.width()
		if !c.right {
			padded = -padded
			if i == len(columns)-1 {
				padded = 0
			}
		}
		for row, cell := range c.cells {
			s := c.style
			if row == 0 && s == plain {
				s = dim
			}
			if text := fmt.Sprintf("%*s", padded, Clean(cell)); text != "" {
				lines[row] += "  " + p.paint(s, text)
			}
		}
	}
	p.out.WriteString(strings.Join(lines, "\n") + "\n")
}

// Error formats err with the next step, which ends in command unless that is empty.
func Error(err error, next, command string, view View) string {
	p := newPage(view)
	p.paragraph(plain, "error: ", "%v", err)
	switch {
	case command != "":
		p.paragraph(plain, labelOf("next:"), "%s:", next)
		p.verbatim(labelOf(""), command)
	case next != "":
		p.paragraph(plain, labelOf("next:"), "%s", next)
	}
	return p.out.String()
}
