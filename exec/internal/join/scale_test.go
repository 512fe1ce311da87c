package join_test

import (
	"sync/atomic"
	"testing"

	"github.com/streamsql/streamsql/exec/internal/flow"
	"github.com/streamsql/streamsql/exec/internal/join"
	"github.com/streamsql/streamsql/exec/internal/pack/packtest"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

const chunkRows = 2000

// A load is orders and their payments. Each side has a row every 10 ms, up to two
// seconds out of order, and the tasks take the sides in turn.
type load struct {
	rows         int // on each side
	memory       int64
	within       int64
	outer        bool
	oneKey       bool
	noWatermarks bool
}

func (l load) side(schema *packtest.Schema, side int64) (flow.Operator, []*plan.Column) {
	columns := []*plan.Column{schema.Add("key", types.BigInt), schema.Add("at", types.Timestamp), schema.Add("note", types.String)}
	note := []byte("wallet")
	return packtest.Func(func(t *flow.Task, emit flow.Emit) (flow.Watermark, error) {
		first := t.Ticket / 2 * chunkRows
		if first >= int64(l.rows) {
			return flow.End, nil
		}
		watermark := flow.Watermark(first*10_000 - 5_000_000)
		if l.noWatermarks {
			watermark = flow.Beginning
		}
		if t.Ticket%2 != side {
			return watermark, nil
		}
		b := t.Arena.Batch(len(t.Columns), chunkRows)
		keys, times, notes := t.Arena.Vector(types.Ints, b.Len), t.Arena.Vector(types.Ints, b.Len), t.Arena.Vector(types.Text, b.Len)
		b.Cols[columns[0].ID], b.Cols[columns[1].ID], b.Cols[columns[2].ID], b.Origin = keys, times, notes, b.Sel
		for row := range int64(b.Len) {
			i := first + row
			keys.Ints[row], times.Ints[row], notes.Text[row] = i-side*(i*7919%7000), i*10_000+i*104_729%2_000_000, note
			if l.oneKey {
				keys.Ints[row] = 0
			}
		}
		return watermark, emit(b)
	}), columns
}

// run returns how many rows came out, and the most memory that was held.
func (l load) run(tb testing.TB) (rows, held int64) {
	var schema packtest.Schema
	left, orders := l.side(&schema, 0)
	right, payments := l.side(&schema, 1)
	store, line := packtest.Open(tb, l.memory), new(flow.Line)
	j := join.New(&plan.Join{
		LeftKeys: []plan.Expr{orders[0]}, RightKeys: []plan.Expr{payments[0]}, KeepLeft: l.outer,
		Bound: &plan.Bound{Left: plan.EventTime{Time: orders[1]}, Right: plan.EventTime{Time: payments[1]}, Low: -l.within, High: l.within},
	}, left, right, orders, payments, line, store, 1)
	defer j.Close()
	var count atomic.Int64
	packtest.Job{Operator: j, Line: line, Schema: schema, Tasks: 2*l.rows/chunkRows + 1, Workers: 1}.Each(tb,
		func(_ *flow.Task, b *vec.Batch) error {
			count.Add(int64(len(b.Sel)))
			return nil
		},
		func(*flow.Task, flow.Watermark) { held = max(held, packtest.Held(store)) })
	if packtest.Held(store) != 0 {
		tb.Errorf("%d bytes are held after both sides have ended", packtest.Held(store))
	}
	return count.Load(), held
}

func TestMemoryDoesNotGrowWithTheInput(t *testing.T) {
	_, short := load{rows: 30_000, within: 30e6, outer: true}.run(t)
	_, long := load{rows: 150_000, within: 30e6, outer: true}.run(t)
	if long > short*3/2 {
		t.Errorf("five times the input took %d bytes, against %d", long, short)
	}
}

func BenchmarkJoin(b *testing.B) {
	for _, bench := range []struct {
		name string
		load load
	}{
		{"inner", load{rows: 1_000_000, within: 60e6}},
		{"left", load{rows: 1_000_000, within: 60e6, outer: true}},
		{"one key", load{rows: 1_000_000, within: 5_000, oneKey: true, noWatermarks: true}},
		{"spilled", load{rows: 200_000, within: 60e6, outer: true, noWatermarks: true, memory: 4 << 20}},
	} {
		b.Run(bench.name, func(b *testing.B) {
			var held int64
			for b.Loop() {
				_, held = bench.load.run(b)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*2*bench.load.rows), "ns/row")
			b.ReportMetric(float64(held)/(1<<20), "MB-held")
		})
	}
}
