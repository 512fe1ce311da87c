package explain

import (
	"fmt"
	"strings"
)

// Mermaid returns the jobs as one flowchart, in which rows flow downward.
func Mermaid(jobs []Job) string {
	var c chart
	c.WriteString("flowchart TD\n")
	for i, job := range jobs {
		fmt.Fprintf(&c, "  subgraph job%d[%s]\n", i+1, label(title(job, i, len(jobs))))
		root := c.step(job.Plan)
		sinks := make(map[string]string) // routes may share a sink
		for k, o := range job.Outputs {
			destination := o.destination()
			if sinks[destination] == "" {
				sinks[destination] = c.box("([", "])", "write "+destination, o.details(), o.Measured)
			}
			c.arrow(root, sinks[destination], o.route(job.First && k > 0))
		}
		c.WriteString("  end\n")
	}
	return c.String()
}

type chart struct {
	strings.Builder
	boxes int
}

// step draws s and its inputs, and returns the box that its rows come from.
func (c *chart) step(s *Step) string {
	if s.Op == opRecheck {
		return c.step(s.Inputs[0])
	}
	inputs := make([]string, len(s.Inputs))
	for i, input := range s.Inputs {
		inputs[i] = c.step(input)
	}
	left, right := "[", "]"
	switch s.Op {
	case opScan:
		left, right = "([", "])"
	case opTable:
		left, right = "[(", ")]"
	}
	id := c.box(left, right, s.Summary, s.Details, s.Measured)
	for _, input := range inputs {
		c.arrow(input, id, "")
	}
	return id
}

// box draws a box, whose shape its brackets choose, and returns its id.
func (c *chart) box(left, right, summary string, details []string, m *Measure) string {
	lines := append([]string{summary}, details...)
	if m != nil {
		lines = append(lines, m.String())
	}
	c.boxes++
	id := fmt.Sprint("n", c.boxes)
	fmt.Fprintf(c, "    %s%s%s%s\n", id, left, label(lines...), right)
	return id
}

func (c *chart) arrow(from, to, text string) {
	if text != "" {
		text = "|" + label(text) + "|"
	}
	fmt.Fprintf(c, "    %s -->%s %s\n", from, text, to)
}

// label quotes lines, with a numeric entity for each character that Mermaid, or
// the HTML and Markdown in its labels, would act on.
func label(lines ...string) string {
	var b strings.Builder
	b.WriteByte('"')
	for i, line := range lines {
		if i > 0 {
			b.WriteString("<br>")
		}
		for _, r := range line {
			if strings.ContainsRune("\"#&<>`|\\%*$:;", r) {
				fmt.Fprintf(&b, "#%d;", r)
			} else {
				b.WriteRune(r)
			}
		}
	}
	b.WriteByte('"')
	return b.String()
}
