package diag

import (
	"cmp"
	"slices"
	"strings"
)

// Severity says whether a diagnostic stops a script from running.
type Severity uint8

// The severities. The zero value is Error.
const (
	Error Severity = iota
	Warning
)

func (s Severity) String() string {
	if s == Warning {
		return "warning"
	}
	return "error"
}

// A Diagnostic is one thing wrong with a script.
type Diagnostic struct {
	Severity Severity
	Span     Span
	Message  string // the cause, in one line
	Hint     string // the way out; optional, and may have several lines
}

// Error renders the diagnostic without colour or a final newline.
func (d Diagnostic) Error() string { return List{d}.Error() }

// A List is everything wrong with a script. Return it as an error through Err,
// so that an empty list becomes nil.
type List []Diagnostic

// HasErrors reports whether the list holds anything worse than a warning.
func (l List) HasErrors() bool {
	return slices.ContainsFunc(l, func(d Diagnostic) bool { return d.Severity == Error })
}

// Err returns the whole list, warnings included, if it has errors, else nil.
func (l List) Err() error {
	if !l.HasErrors() {
		return nil
	}
	return l
}

// Error renders the list without colour or a final newline.
func (l List) Error() string {
	return strings.TrimSuffix(l.render(palette{}), "\n")
}

// Sorted returns a copy of the list in reading order and without repeats.
// Files keep the order in which the list first mentions them.
func (l List) Sorted() List {
	var sorted List
	seen := make(map[Diagnostic]bool, len(l))
	rank := make(map[*File]int)
	for _, d := range l {
		if seen[d] {
			continue
		}
		seen[d] = true
		if _, ranked := rank[d.Span.File]; !ranked {
			rank[d.Span.File] = len(rank)
		}
		sorted = append(sorted, d)
	}
	slices.SortStableFunc(sorted, func(a, b Diagnostic) int {
		return cmp.Or(cmp.Compare(rank[a.Span.File], rank[b.Span.File]), cmp.Compare(a.Span.Start, b.Span.Start))
	})
	return sorted
}
