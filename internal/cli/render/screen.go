package render

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// screenRows bounds the output without Details, unless its essential sections are longer.
const screenRows = 30

const hintRows = 1

// priority is the order in which sections are allotted rows of the screen.
type priority int

const (
	essential priority = iota
	high
	medium
	low
	// onlyInDetails is never on the one screen.
	onlyInDetails
)

// section is a part of a page that is printed entirely, or not at all.
type section struct {
	priority priority
	draw     func(*page)
	// name is set if the hint must name the section when it is omitted.
	name string
	// continues is set if the section makes no sense without the one before it.
	continues bool
}

// writeSections prints sections in order: all with Details, and otherwise those that fit, by priority. It ends with a
// hint if any was omitted.
func (p *page) writeSections(sections ...section) {
	texts := make([]string, len(sections))
	order := make([]int, len(sections))
	for i, s := range sections {
		part := newPage(p.View)
		s.draw(part)
		texts[i] = part.out.String()
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(sections[a].priority, sections[b].priority) })

	shown := make([]bool, len(sections))
	free := screenRows - p.countRows(p.out.String()) - hintRows
	for _, i := range order {
		s := sections[i]
		rows := p.countRows(texts[i])
		fits := rows <= free && s.priority != onlyInDetails && (!s.continues || shown[i-1])
		if p.Details || s.priority == essential || rows == 0 || fits {
			shown[i] = true
			free -= rows
		}
	}
	for i, text := range texts {
		if shown[i] {
			p.out.WriteString(text)
		}
	}
	var omitted []string
	for i, s := range sections {
		if !shown[i] && s.name != "" {
			omitted = append(omitted, s.name)
		}
	}
	if len(omitted) > 0 {
		p.paragraph(dim, "", "--details shows everything, with %s.", strings.Join(slices.Compact(omitted), " and "))
	} else if slices.Contains(shown, false) {
		p.paragraph(dim, "", "--details shows everything.")
	}
}

// countRows counts a line that the terminal wraps as several.
func (p *page) countRows(text string) (rows int) {
	for line := range strings.Lines(colors.ReplaceAllString(text, "")) {
		rows += max(1, (utf8.RuneCountInString(strings.TrimSuffix(line, "\n"))+p.Width-1)/p.Width)
	}
	return rows
}

var colors = regexp.MustCompile("\x1b\\[[0-9]+m")
