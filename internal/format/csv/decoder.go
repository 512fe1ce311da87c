// Package csv reads and writes the cells of CSV and TSV records, as RFC 4180
// spells them.
package csv

import (
	"bytes"
	"unicode/utf8"

	"github.com/streamsql/streamsql/internal/format/match"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/rawjson"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

// A Decoder checks records, and notes where their cells lie. It keeps views of
// what it is given until Reset.
type Decoder struct {
	delimiter []byte
	matcher   *match.Matcher

	header  *Header
	columns []int // for each wanted name, its column, or -1

	records [][]byte
	ends    []uint32 // for each row, where each of its cells ends
	text    []byte
}

// NewDecoder returns a decoder of the names that m wants.
func NewDecoder(delimiter []byte, m *match.Matcher) *Decoder {
	return &Decoder{delimiter: delimiter, matcher: m}
}

// SetHeader names the cells of the records that follow a Reset.
func (d *Decoder) SetHeader(h *Header) {
	if h != d.header {
		d.header, d.columns = h, h.bind(d.matcher)
	}
}

// Reset forgets the rows.
func (d *Decoder) Reset() { d.records, d.ends = d.records[:0], d.ends[:0] }

// AddEmpty adds a row that has no record.
func (d *Decoder) AddEmpty() {
	d.records = append(d.records, nil)
	d.ends = append(d.ends, make([]uint32, d.header.Len())...)
}

// Add adds the row of a record, given without its line ending, or else says
// what is wrong with it.
func (d *Decoder) Add(record []byte) (rows int, fault *vec.Fault) {
	ends, fault := split(d.ends, record, d.delimiter)
	if fault != nil {
		return 0, fault
	}
	if cells := len(ends) - len(d.ends); cells != d.header.Len() {
		return 0, vec.Faultf("the record has %s, but %s", count(cells, "cell"), d.header.describe())
	}
	d.records, d.ends = append(d.records, record), ends
	return 1, nil
}

// split appends where each cell of a record ends.
func split(ends []uint32, record, delimiter []byte) ([]uint32, *vec.Fault) {
	if !utf8.Valid(record) {
		return nil, vec.Faultf("not valid UTF-8 at column %d; convert the file with iconv", column(record, firstInvalid(record)))
	}
	first, wide := delimiter[0], len(delimiter) > 1
	for i := 0; ; i += len(delimiter) {
		if i < len(record) && record[i] == '"' {
			opening := i
			if i = closingQuote(record, i+1); i < 0 {
				return nil, vec.Faultf("not valid CSV: the quote at column %d is not closed at the end of its cell", column(record, opening))
			}
			if i++; i < len(record) && !bytes.HasPrefix(record[i:], delimiter) {
				return nil, vec.Faultf("not valid CSV: text follows the closing quote at column %d; write a quote in a cell as two", column(record, i-1))
			}
		}
		for ; i < len(record); i++ {
			if c := record[i]; c == first && (!wide || bytes.HasPrefix(record[i:], delimiter)) {
				break
			} else if c == '"' {
				return nil, vec.Faultf("not valid CSV: a quote at column %d, in a cell that does not start with one", column(record, i))
			}
		}
		if ends = append(ends, uint32(i)); i == len(record) {
			return ends, nil
		}
	}
}

func closingQuote(record []byte, i int) int {
	for {
		n := bytes.IndexByte(record[i:], '"')
		if n < 0 {
			return -1
		}
		if i += n; i+1 == len(record) || record[i+1] != '"' {
			return i
		}
		i += 2
	}
}

func firstInvalid(text []byte) (i int) {
	for {
		r, size := utf8.DecodeRune(text[i:])
		if r == utf8.RuneError && size <= 1 {
			return i
		}
		i += size
	}
}

func column(record []byte, i int) int {
	return utf8.RuneCount(record[bytes.LastIndexByte(record[:i], '\n')+1:i]) + 1
}

// cell returns a cell as it was written, quotes and all.
func (d *Decoder) cell(row int32, column int) []byte {
	record := d.records[row]
	if len(record) == 0 {
		return nil
	}
	i, start := int(row)*d.header.Len()+column, 0
	if column > 0 {
		start = int(d.ends[i-1]) + len(d.delimiter)
	}
	return record[start:d.ends[i]:d.ends[i]]
}

// unquote returns the text of a cell: a view of it, or else appended to buffer.
func unquote(buffer, cell []byte) (text []byte, appended bool) {
	if len(cell) == 0 || cell[0] != '"' {
		return cell, false
	}
	cell = cell[1 : len(cell)-1 : len(cell)-1]
	for {
		i := bytes.IndexByte(cell, '"')
		switch {
		case i < 0 && !appended:
			return cell, false
		case i < 0:
			return append(buffer, cell...), true
		}
		buffer, cell, appended = append(buffer, cell[:i+1]...), cell[i+2:], true
	}
}

// vector returns a vector for a wanted name, and its column. If that is
// negative, the vector is complete.
func (d *Decoder) vector(a *vec.Arena, name int, sel []int32) (*vec.Vector, int) {
	column := d.columns[name]
	if column < 0 {
		return a.Nulls(types.Text, len(d.records)), column
	}
	v := a.Vector(types.Text, len(d.records))
	if fault := d.header.repeats[column]; fault != nil {
		failAll(v, sel, fault)
		return v, -1
	}
	return v, column
}

func failAll(v *vec.Vector, sel []int32, fault *vec.Fault) {
	for _, row := range sel {
		v.Fail(row, fault)
	}
}

// Strings returns the text of a wanted cell. An empty cell is NULL, unless it is
// quoted and keepEmpty is set.
func (d *Decoder) Strings(a *vec.Arena, name int, sel []int32, keepEmpty bool) *vec.Vector {
	v, column := d.vector(a, name, sel)
	if column < 0 {
		return v
	}
	for _, row := range sel {
		switch cell := d.cell(row, column); {
		case len(cell) == 0 || !keepEmpty && string(cell) == `""`:
			v.State[row] = vec.Null
		case cell[0] != '"':
			v.Text[row] = cell
		default:
			text, appended := unquote(a.Tail(), cell)
			if appended {
				text = a.Keep(text)
			}
			v.Text[row] = text
		}
	}
	return v
}

// Cells returns a wanted cell as JSON: a number or a boolean if it is spelled as
// one, NULL if it is empty and unquoted, else a string.
func (d *Decoder) Cells(a *vec.Arena, name int, sel []int32) *vec.Vector {
	v, column := d.vector(a, name, sel)
	if column < 0 {
		return v
	}
	for _, row := range sel {
		if cell := d.cell(row, column); len(cell) == 0 {
			v.State[row] = vec.Null
		} else {
			v.Text[row] = a.Keep(d.appendJSON(a.Tail(), cell))
		}
	}
	return v
}

// Objects returns the selected rows as JSON objects of all their cells.
func (d *Decoder) Objects(a *vec.Arena, sel []int32) *vec.Vector {
	v := a.Vector(types.Text, len(d.records))
	if fault := d.header.Repeated(plan.Field{Kind: plan.WholeRow}); fault != nil {
		failAll(v, sel, fault)
		return v
	}
	for _, row := range sel {
		if d.records[row] == nil {
			v.State[row] = vec.Null
			continue
		}
		object := a.Tail()
		for column, lead := range d.header.leads {
			object = d.appendJSON(append(object, lead...), d.cell(row, column))
		}
		v.Text[row] = a.Keep(append(object, '}'))
	}
	return v
}

func (d *Decoder) appendJSON(dst, cell []byte) []byte {
	if len(cell) == 0 {
		return append(dst, "null"...)
	}
	text, appended := unquote(d.text[:0], cell)
	if appended {
		d.text = text
	}
	if string(text) == "true" || string(text) == "false" || rawjson.IsNumber(text) {
		return append(dst, text...)
	}
	return rawjson.AppendString(dst, text)
}
