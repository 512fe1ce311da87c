package console

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/streamsql/streamsql/internal/rawjson"
)

const (
	minCutWidth = 12  // text is not cut shorter than this
	maxColumns  = 500 // rows with more fields among them are never a grid
)

// fit returns the widths with which the columns fit the terminal, cutting the
// widest text first. It returns nil if there are none.
func (t *Table) fit() []int {
	if len(t.columns) == 0 || len(t.columns) > maxColumns {
		return nil
	}
	widths := make([]int, len(t.columns))
	excess := 1 - t.terminal.Width
	for i, c := range t.columns {
		widths[i] = c.width
		if t.terminal.Width > 0 {
			widths[i] = max(min(c.width, t.terminal.Width), c.number)
		}
		excess += widths[i] + len("|  ")
	}
	for ; t.terminal.Width > 0 && excess > 0; excess-- {
		widest := -1
		for i, c := range t.columns {
			if widths[i] > max(minCutWidth, c.number) && (widest < 0 || widths[i] >= widths[widest]) {
				widest = i
			}
		}
		if widest < 0 {
			return nil
		}
		widths[widest]--
	}
	return widths
}

// drawGrid draws the page with a line for each row.
func (t *Table) drawGrid(b *bytes.Buffer, widths []int) {
	if !slices.Equal(widths, t.widths) {
		t.drawFooter(b)
		t.drawHeader(b, widths)
		t.drawRule(b, "├", "┼", "┤")
	}
	line := make([]cell, len(widths))
	for _, row := range t.page {
		clear(line)
		for _, c := range row {
			line[c.column] = c
		}
		for i, c := range line {
			t.drawCell(b, i, cut(c.text, widths[i]), styleOf(c))
		}
		t.endLine(b)
	}
}

func (t *Table) drawHeader(b *bytes.Buffer, widths []int) {
	t.widths = widths
	t.drawRule(b, "┌", "┬", "┐")
	for i, c := range t.columns {
		t.drawCell(b, i, cut(c.name, widths[i]), Bold)
	}
	t.endLine(b)
}

func (t *Table) drawFooter(b *bytes.Buffer) {
	if t.widths != nil {
		t.drawRule(b, "└", "┴", "┘")
		t.widths = nil
	}
}

func (t *Table) drawRule(b *bytes.Buffer, left, between, right string) {
	parts := make([]string, len(t.widths))
	for i, width := range t.widths {
		parts[i] = strings.Repeat("─", width+2)
	}
	b.WriteString(t.terminal.Paint(Faint, left+strings.Join(parts, between)+right) + "\n")
}

func (t *Table) drawCell(b *bytes.Buffer, column int, text string, style Style) {
	padding := strings.Repeat(" ", max(t.widths[column]-runewidth.StringWidth(text), 0))
	text = t.terminal.Paint(style, text)
	if c := t.columns[column]; c.number > 0 && !c.hasText {
		text, padding = padding, text
	}
	b.WriteString(t.terminal.Paint(Faint, "│") + " " + text + padding + " ")
}

func (t *Table) endLine(b *bytes.Buffer) { b.WriteString(t.terminal.Paint(Faint, "│") + "\n") }

// drawRecords draws the page with a line for each field, for rows that are too
// wide for a grid. Values are whole: the terminal wraps them.
func (t *Table) drawRecords(b *bytes.Buffer) {
	t.drawFooter(b)
	for n, row := range t.page {
		b.WriteString(t.terminal.Paint(Faint, fmt.Sprintf("── row %d ──", t.count+n+1)) + "\n")
		width := 0
		for _, c := range row {
			width = max(width, runewidth.StringWidth(t.columns[c.column].name))
		}
		for _, c := range row {
			name := runewidth.FillRight(t.columns[c.column].name, width)
			fmt.Fprintf(b, "%s %s %s\n", t.terminal.Paint(Bold, name), t.terminal.Paint(Faint, "│"), t.terminal.Paint(styleOf(c), c.text))
		}
	}
}

func styleOf(c cell) Style {
	if c.kind == rawjson.Null {
		return Faint
	}
	return Plain
}

func cut(text string, width int) string { return runewidth.Truncate(text, width, "…") }
