package format

import (
	"slices"

	"github.com/streamsql/streamsql/internal/convert"
	"github.com/streamsql/streamsql/internal/format/match"
	"github.com/streamsql/streamsql/internal/pipe"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/rawjson"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

// rawField is the one field of the format raw.
const rawField = "value"

// rawValues makes each value a row of one field.
type rawValues struct {
	isValue []bool // for each wanted name
	rows    [][]byte
}

func newRawValues(m *match.Matcher) *rawValues {
	r := &rawValues{isValue: make([]bool, m.Len())}
	for _, t := range m.Match(nil, []byte(rawField)) {
		r.isValue[t.Index] = true
	}
	m.Confirm()
	return r
}

func (r *rawValues) Reset()    { r.rows = r.rows[:0] }
func (r *rawValues) AddEmpty() { r.rows = append(r.rows, nil) }

func (r *rawValues) Add(value []byte) (rows int, fault *vec.Fault) {
	r.rows = append(r.rows, slices.Clip(value))
	return 1, nil
}

func (r *rawValues) all(a *vec.Arena, sel []int32) *vec.Vector {
	v := a.Vector(types.Text, len(r.rows))
	for _, row := range sel {
		if v.Text[row] = r.rows[row]; r.rows[row] == nil {
			v.State[row] = vec.Null
		}
	}
	return v
}

// Bytes returns a field as it came.
func (r *rawValues) Bytes(a *vec.Arena, name int, sel []int32) *vec.Vector {
	if !r.isValue[name] {
		return a.Nulls(types.Text, len(r.rows))
	}
	return r.all(a, sel)
}

// Strings returns a field as text.
func (r *rawValues) Strings(a *vec.Arena, name int, sel []int32) *vec.Vector {
	return requireUTF8(r.Bytes(a, name, sel), sel, rawField)
}

func (r *rawValues) Cells(a *vec.Arena, name int, sel []int32) *vec.Vector {
	return quoted(a, r.Strings(a, name, sel), sel)
}

func (r *rawValues) Objects(a *vec.Arena, sel []int32) *vec.Vector {
	v := requireUTF8(r.all(a, sel), sel, rawField)
	for _, row := range sel {
		if v.State[row] == vec.Valid {
			object := rawjson.AppendString(append(a.Tail(), `{"`+rawField+`":`...), v.Text[row])
			v.Text[row] = a.Keep(append(object, '}'))
		}
	}
	return v
}

// A rawEncoder writes a row's one column as plain text.
type rawEncoder struct {
	write convert.Writer // nil if the row is an object
}

func newRawEncoder(fields []plan.OutputField) *rawEncoder {
	switch {
	case len(fields) == 0:
		return &rawEncoder{}
	case fields[0].Expr.Type().Kind == types.Bytes:
		return &rawEncoder{write: func(dst []byte, v *vec.Vector, row int32) []byte { return append(dst, v.Text[row]...) }}
	}
	return &rawEncoder{write: convert.TextWriter(fields[0].Expr.Type())}
}

// member returns the value of a row's first field, and how many it has.
func (*rawEncoder) member(rows *pipe.Rows, row int32) (value []byte, fields int) {
	if rows.Row == nil {
		return nil, len(rows.Fields)
	}
	for it := rawjson.Members(rows.Row.Text[row]); it.Next(); fields++ {
		value = it.Value
	}
	return value, fields
}

func (e *rawEncoder) isNull(rows *pipe.Rows, row int32) bool {
	value, fields := e.member(rows, row)
	if rows.Row != nil {
		return fields == 1 && rawjson.KindOf(value) == rawjson.Null
	}
	return fields == 1 && rows.Fields[0].State[row] != vec.Valid
}

// Append appends a row that is not NULL.
func (e *rawEncoder) Append(dst []byte, rows *pipe.Rows, row int32) ([]byte, *vec.Fault) {
	switch value, fields := e.member(rows, row); {
	case fields != 1:
		return dst, vec.Faultf("the format raw writes one column, but the row has %d; select the one to write", fields)
	case rows.Row == nil:
		return e.write(dst, rows.Fields[0], row), nil
	case rawjson.KindOf(value) == rawjson.String:
		return rawjson.AppendUnquoted(dst, value), nil
	default:
		return append(dst, value...), nil
	}
}
