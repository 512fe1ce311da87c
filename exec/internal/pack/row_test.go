package pack_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/streamsql/streamsql/exec/internal/flow"
	"github.com/streamsql/streamsql/exec/internal/pack"
	"github.com/streamsql/streamsql/exec/internal/pack/packtest"
	"github.com/streamsql/streamsql/internal/decimal"
	"github.com/streamsql/streamsql/internal/pipe"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

func valueOf(v *vec.Vector, row int32) any {
	switch {
	case v.State[row] == vec.Null:
		return nil
	case v.State[row] == vec.Failed:
		return *v.Fault(row)
	case v.Layout == types.Ints:
		return v.Ints[row]
	case v.Layout == types.Floats:
		return math.Float64bits(v.Floats[row])
	case v.Layout == types.Decs:
		return v.Decs[row]
	}
	return string(v.Text[row])
}

func randomize(r *rand.Rand, v *vec.Vector, row int32) {
	n := []int64{0, -1, math.MinInt64, math.MaxInt64, int64(r.Uint64()) >> r.IntN(64)}[min(r.IntN(12), 4)]
	switch pick := r.IntN(10); {
	case pick == 0:
		v.State[row] = vec.Null
	case pick == 1:
		v.Fail(row, &vec.Fault{Message: "it failed", At: []string{"", "a.jsonl:1"}[r.IntN(2)]})
	case v.Layout == types.Ints:
		v.Ints[row] = n
	case v.Layout == types.Floats:
		v.Floats[row] = math.Float64frombits(uint64(n))
	case v.Layout == types.Decs:
		v.Decs[row] = decimal.Dec{Hi: n >> 8, Lo: r.Uint64(), Scale: r.Int32N(80) - 40}
	default:
		v.Text[row] = make([]byte, []int{0, 1, 252, 253, 254, 255, 256, 20_000}[r.IntN(8)])
		for i := range min(len(v.Text[row]), 300) {
			v.Text[row][i] = byte(r.Uint32())
		}
	}
}

func TestRowsComeBackAsTheyWere(t *testing.T) {
	var schema packtest.Schema
	for _, kind := range []types.Kind{types.BigInt, types.Bytes, types.Double, types.Number, types.Bytes, types.BigInt} {
		schema.Add("c", kind)
	}
	r, task, codec := rand.New(rand.NewPCG(1, 1)), &flow.Task{Arena: new(vec.Arena)}, pack.NewCodec(schema)
	in, out := task.Arena.Batch(len(schema), 1000), task.Arena.Batch(len(schema), 1001)
	for _, c := range schema {
		in.Cols[c.ID] = task.Arena.Vector(c.T.Layout(), in.Len)
		for _, row := range in.Sel {
			randomize(r, in.Cols[c.ID], row)
		}
	}
	rows := make([][]byte, out.Len) // the last stays nil
	for _, row := range in.Sel {
		rows[row] = codec.Append(nil, task, in, row)
	}
	codec.Unpack(task.Arena, out, rows, out.Sel)
	for _, c := range schema {
		for _, row := range out.Sel {
			var want any
			if int(row) < in.Len {
				want = valueOf(in.Cols[c.ID], row)
			}
			if got := valueOf(out.Cols[c.ID], row); !reflect.DeepEqual(got, want) {
				t.Fatalf("row %d, column %d: got %.40v, want %.40v", row, c.ID, got, want)
			}
		}
	}
}

// lines is a decoder whose record n is on line n+1.
type lines struct{ pipe.Decoder }

func (lines) Record(n int32) pipe.Record { return pipe.Record{File: "users.jsonl", Line: int64(n) + 1} }

func TestFailedValueKeepsItsPlace(t *testing.T) {
	var schema packtest.Schema
	schema.Add("age", types.Int)
	task, codec := &flow.Task{Arena: new(vec.Arena), Decoder: lines{}}, pack.NewCodec(schema)
	b := task.Arena.Batch(1, 1)
	b.Origin, b.Cols[0] = []int32{6}, task.Arena.Vector(types.Ints, 1)
	b.Cols[0].Fail(0, vec.Faultf("not a number"))
	codec.Unpack(task.Arena, b, [][]byte{codec.Append(nil, task, b, 0)}, b.Sel)
	if got, want := b.Cols[0].Fault(0).String(), "users.jsonl:7: not a number"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
