package route

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"unicode/utf8"

	"github.com/streamsql/streamsql/exec/internal/flow"
	"github.com/streamsql/streamsql/internal/rawjson"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

// divert adds the letter that tells of a reject to the policy's sink. A letter
// that cannot be written stops the job, since its record would be lost.
func (p *Policy) divert(t *flow.Task, r flow.Reject) error {
	a := t.Arena
	defer a.Release(a.Mark())
	b := a.Batch(len(t.Columns), 1)
	b.Cols[p.Letter.ID] = a.Vector(types.Text, 1)
	b.Cols[p.Letter.ID].Text[0] = a.Keep(appendLetter(a.Tail(), t, r))

	var refusal *vec.Fault
	p.Letters.compute(t.Worker, a, b, b.Sel, func(_ int32, f *vec.Fault) { refusal = f })
	if refusal != nil {
		return fmt.Errorf("%s\n  and it cannot be written to %s: %s", describe(t, r).summary(), p.Output.Name, refusal)
	}
	if p.Letters.add(t.Worker, a, nil) > maxPending {
		return p.Letters.flush(t.Worker)
	}
	return nil
}

func appendLetter(out []byte, t *flow.Task, r flow.Reject) []byte {
	out = rawjson.AppendString(append(out, `{"error":`...), []byte(cause(r.Fault)))
	if r.Record == flow.NoRecord {
		out = append(out, `,"source":null,"position":null,"row":`...)
		return append(append(out, r.Row...), '}')
	}
	record := t.Decoder.Record(r.Record)
	out = rawjson.AppendString(append(out, `,"source":`...), []byte(cmp.Or(record.File, record.Topic)))
	if record.File == "" {
		out = fmt.Appendf(out, `,"position":{"partition":%d,"offset":%d}`, record.Partition, record.Offset)
	} else {
		out = fmt.Appendf(out, `,"position":{"line":%d}`, record.Line)
	}
	out = appendBytes(out, "record", record.Text)
	if record.Key != nil {
		out = appendBytes(out, "key", record.Key)
	}
	if record.Headers != nil {
		out = append(append(out, `,"headers":`...), record.Headers...)
	}
	return append(out, '}')
}

// appendBytes adds a member that holds bytes: as text if they are UTF-8, else as name_base64.
func appendBytes(out []byte, name string, value []byte) []byte {
	out = append(append(out, `,"`...), name...)
	if utf8.Valid(value) {
		return rawjson.AppendString(append(out, `":`...), value)
	}
	return append(base64.StdEncoding.AppendEncode(append(out, `_base64":"`...), value), '"')
}
