package json

import (
	"github.com/streamsql/streamsql/internal/convert"
	"github.com/streamsql/streamsql/internal/pipe"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/rawjson"
	"github.com/streamsql/streamsql/internal/vec"
)

// An Encoder writes rows as compact objects. It is safe for concurrent use.
type Encoder struct {
	members []member
}

type member struct {
	lead  []byte // `,"name":`, or the same with the opening brace
	write convert.Writer
}

// NewEncoder returns an encoder of an output's fields.
func NewEncoder(fields []plan.OutputField) *Encoder {
	e := &Encoder{}
	opener := byte('{')
	for _, f := range fields {
		lead := append(rawjson.AppendString([]byte{opener}, []byte(f.Name)), ':')
		e.members = append(e.members, member{lead: lead, write: convert.JSONWriter(f.Expr.Type())})
		opener = ','
	}
	return e
}

// Append appends one row.
func (e *Encoder) Append(dst []byte, rows *pipe.Rows, row int32) []byte {
	if rows.Row != nil {
		return append(dst, rows.Row.Text[row]...)
	}
	if len(e.members) == 0 {
		return append(dst, "{}"...)
	}
	for i := range e.members {
		m := &e.members[i]
		dst = append(dst, m.lead...)
		if v := rows.Fields[i]; v.State[row] == vec.Valid {
			dst = m.write(dst, v, row)
		} else {
			dst = append(dst, "null"...)
		}
	}
	return append(dst, '}')
}
