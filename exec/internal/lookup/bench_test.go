package lookup_test

import (
	"flag"
	"runtime"
	"runtime/metrics"
	"sync/atomic"
	"testing"
	"time"

	"github.com/streamsql/streamsql/exec/internal/flow"
	"github.com/streamsql/streamsql/exec/internal/lookup"
	"github.com/streamsql/streamsql/exec/internal/pack/packtest"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

var largeRows = flag.Int64("rows", 4_000_000, "rows in the large tables of BenchmarkTable")

const chunkRows = 2500

// A load is a table with the ids from 0, and probes that each find one.
type load struct {
	rows, probes int64
	hot          int64 // how many ids the probes ask for; 0 is all
	memory       int64
	shuffled     bool // the ids come in no order
	oneKey       bool // the id is the primary key, and every row has the same key
}

// scatter permutes the numbers below n.
func scatter(i, n int64) int64 { return i * 2_654_435_761 % n }

// numbers returns an input whose row i has the id f(i), and a text if note is not nil.
func numbers(id, note *plan.Column, f func(int64) int64) flow.Operator {
	text := []byte("Ada Lovelace,gold,GB,ada.lovelace@example.com")
	return packtest.Func(func(t *flow.Task, emit flow.Emit) (flow.Watermark, error) {
		b := t.Arena.Batch(len(t.Columns), chunkRows)
		ids, notes := t.Arena.Vector(types.Ints, b.Len), t.Arena.Vector(types.Text, b.Len)
		for row := range int64(b.Len) {
			ids.Ints[row], notes.Text[row] = f(t.Ticket*chunkRows+row), text
		}
		if b.Cols[id.ID] = ids; note != nil {
			b.Cols[note.ID] = notes
		}
		return flow.Beginning, emit(b)
	})
}

func (l load) run(b *testing.B) {
	var schema packtest.Schema
	id, note, asked := schema.Add("id", types.BigInt), schema.Add("note", types.String), schema.Add("asked", types.BigInt)
	node := &plan.Lookup{Table: &plan.Table{Keys: []plan.Expr{id}}, Keys: []plan.Expr{asked}, Inner: true}
	probes, want := l.probes, l.probes
	if l.oneKey {
		one := []plan.Expr{plan.BoolOf(true)}
		node.Table, node.Keys = &plan.Table{Keys: one, PrimaryKey: []plan.Expr{id}}, one
		probes, want = 0, 0
	}
	table := lookup.NewTable(node.Table, []*plan.Column{note}, packtest.Open(b, l.memory))
	defer table.Close()

	var found atomic.Int64
	stopWatching := watchHeap()
	workers, line := runtime.GOMAXPROCS(0), new(flow.Line)
	timed := func(op flow.Operator, rows int64, unit string) {
		start := time.Now()
		packtest.Job{Operator: op, Line: line, Schema: schema, Tasks: int(rows / chunkRows), Workers: workers}.Each(b,
			func(_ *flow.Task, batch *vec.Batch) error {
				found.Add(int64(len(batch.Sel)))
				return nil
			}, nil)
		if rows > 0 {
			b.ReportMetric(float64(time.Since(start))/float64(rows), unit)
		}
	}
	timed(table.Fill(numbers(id, note, func(i int64) int64 {
		if l.shuffled {
			return scatter(i, l.rows)
		}
		return i
	}), line), l.rows, "ns/row")
	timed(lookup.New(node, numbers(asked, nil, func(i int64) int64 {
		if l.hot > 0 {
			i %= l.hot
		}
		return scatter(i, l.rows)
	}), table, nil, workers), probes, "ns/probe")
	b.ReportMetric(float64(stopWatching()>>20), "MB-heap")
	if found.Load() != want {
		b.Errorf("the probes found %d rows, want %d", found.Load(), want)
	}
}

// watchHeap samples the heap in use until stop is called, which returns the peak.
func watchHeap() (stop func() uint64) {
	done, peak := make(chan struct{}), make(chan uint64)
	go func() {
		samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/unused:bytes"}}
		for most := uint64(0); ; {
			metrics.Read(samples)
			most = max(most, samples[0].Value.Uint64()+samples[1].Value.Uint64())
			select {
			case <-done:
				peak <- most
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
	}()
	return func() uint64 {
		close(done)
		return <-peak
	}
}

func BenchmarkTable(b *testing.B) {
	for _, bench := range []struct {
		name string
		load load
	}{
		{"small", load{rows: 100_000, probes: 5_000_000}},
		{"one key", load{rows: 1_000_000, oneKey: true}},
		{"large", load{rows: *largeRows, probes: 500_000, memory: 128 << 20}},
		{"shuffled", load{rows: *largeRows, probes: 500_000, memory: 128 << 20, shuffled: true}},
		{"hot", load{rows: *largeRows, probes: 20_000_000, hot: 100_000, memory: 128 << 20}},
	} {
		b.Run(bench.name, func(b *testing.B) {
			for b.Loop() {
				bench.load.run(b)
			}
		})
	}
}
