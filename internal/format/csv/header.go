package csv

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/internal/format/match"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/rawjson"
	"github.com/streamsql/streamsql/internal/vec"
)

// A Header names the cells of a file's records. It is never changed once built.
type Header struct {
	names    []string
	leads    [][]byte     // `,"name":`, or the same with the opening brace
	repeats  []*vec.Fault // set for each column whose name another has too
	declared bool
	// otherDelimiter is set if the header is one unquoted name with that character in it.
	otherDelimiter string
}

// DeclaredHeader returns the header of a file that has none of its own.
func DeclaredHeader(names []string) *Header {
	h := newHeader(names)
	h.declared = true
	return h
}

// ParseHeader reads a file's first record, given without its line ending.
func ParseHeader(record, delimiter []byte) (*Header, *vec.Fault) {
	if hasBareReturn(record) {
		return nil, vec.Faultf(`it has a carriage return that is no part of a CRLF; ` +
			`lines must end in LF or CRLF, so convert the file with tr '\r' '\n'`)
	}
	ends, fault := split(nil, record, delimiter)
	if fault != nil {
		return nil, fault
	}
	names, start := make([]string, len(ends)), 0
	for i, end := range ends {
		text, _ := unquote(nil, record[start:end])
		names[i], start = string(text), int(end)+len(delimiter)
	}
	h := newHeader(names)
	if i := bytes.IndexAny(record, ",;|\t"); i >= 0 && h.Len() == 1 && record[0] != '"' {
		h.otherDelimiter = diag.Printable(string(record[i : i+1]))
	}
	return h, nil
}

// hasBareReturn reports whether a record has a CR outside quotes. A file whose
// lines end so would be all header, and no rows.
func hasBareReturn(record []byte) bool {
	quoted := false
	for _, c := range record {
		if c == '\r' && !quoted {
			return true
		}
		quoted = quoted != (c == '"')
	}
	return false
}

func newHeader(names []string) *Header {
	h := &Header{names: names, repeats: make([]*vec.Fault, len(names))}
	opener, columns := byte('{'), make(map[string]int, len(names))
	for i, name := range names {
		h.leads = append(h.leads, append(rawjson.AppendString([]byte{opener}, []byte(name)), ':'))
		opener = ','
		if first, repeated := columns[name]; repeated {
			h.repeats[i] = vec.Faultf("the header names both column %d and column %d %q; "+
				"rename one, or declare the columns and set header = false", first+1, i+1, name)
			h.repeats[first] = h.repeats[i]
		}
		columns[name] = i
	}
	return h
}

// Names returns the names of the columns. The caller must not change them.
func (h *Header) Names() []string { return h.names }

// Len returns the number of columns.
func (h *Header) Len() int { return len(h.names) }

func (h *Header) describe() string {
	if h.declared {
		return "the source declares " + count(h.Len(), "column")
	}
	return "the header has " + count(h.Len(), "column")
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// bind returns the column of each name that m wants, or -1.
func (h *Header) bind(m *match.Matcher) []int {
	columns, exact := slices.Repeat([]int{-1}, m.Len()), make([]bool, m.Len())
	for column, name := range h.names {
		for _, t := range m.Match(nil, []byte(name)) {
			if t.Exact || !exact[t.Index] {
				columns[t.Index], exact[t.Index] = column, t.Exact
			}
		}
	}
	m.Confirm()
	return columns
}

func (h *Header) find(name plan.Name) int { return h.bind(match.New([]plan.Name{name}, nil))[0] }

// Lacks returns a fault if the header has no column for a declared name.
func (h *Header) Lacks(name plan.Name) *vec.Fault {
	if h.find(name) >= 0 {
		return nil
	}
	hint := diag.DidYouMean(name.Text, h.names)
	switch {
	case hint != "":
	case h.otherDelimiter != "":
		hint = "it was read as one column: set delimiter = '" + h.otherDelimiter + "'"
	default:
		hint = "if the file has no header, set header = false"
	}
	return vec.Faultf("the header has no column %q; %s", name.Text, hint)
}

// Undivided returns a fault if the header seems to have another delimiter.
func (h *Header) Undivided() *vec.Fault {
	if h.otherDelimiter == "" {
		return nil
	}
	return vec.Faultf("the header was read as one column: set delimiter = '%s', or if it is one column, declare it", h.otherDelimiter)
}

// Repeated returns a fault if a field needs a name that the header repeats.
func (h *Header) Repeated(f plan.Field) *vec.Fault {
	switch f.Kind {
	case plan.Declared, plan.Undeclared:
		if column := h.find(f.Name); column >= 0 {
			return h.repeats[column]
		}
	case plan.WholeRow:
		for _, fault := range h.repeats {
			if fault != nil {
				return fault
			}
		}
	}
	return nil
}
