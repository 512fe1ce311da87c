package flow

import (
	"github.com/streamsql/streamsql/internal/convert"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/rawjson"
	"github.com/streamsql/streamsql/internal/vec"
)

// rowJSON writes the columns that a row still has, a failed one as null. Of two
// with one name, the later gets its source's alias in front.
func rowJSON(columns []*plan.Column, b *vec.Batch, row int32) []byte {
	out := []byte{'{'}
	taken := make(map[string]bool)
	for id, v := range b.Cols {
		c := columns[id]
		if v == nil || c.Hidden {
			continue
		}
		name := c.Name
		for taken[name] {
			name = c.Source + "_" + name
		}
		if len(taken) > 0 {
			out = append(out, ',')
		}
		taken[name] = true
		out = append(rawjson.AppendString(out, []byte(name)), ':')
		if v.State[row] == vec.Valid {
			out = convert.JSONWriter(c.T)(out, v, row)
		} else {
			out = append(out, "null"...)
		}
	}
	return append(out, '}')
}
