// Package packtest runs the operators that keep packed rows, for their tests. It
// feeds them rows written as text, on several workers, and returns text.
package packtest

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/streamsql/streamsql/exec/internal/flow"
	"github.com/streamsql/streamsql/internal/keyed"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
	"github.com/streamsql/streamsql/state"
)

// The cells that are not values. Any other is a text or an integer, by its column.
const (
	Null   = "NULL"
	Failed = "FAILED"
)

// A Schema is the columns of a job.
type Schema []*plan.Column

// Add defines a column.
func (s *Schema) Add(name string, kind types.Kind) *plan.Column {
	c := &plan.Column{ID: len(*s), Name: name, T: types.Of(kind)}
	*s = append(*s, c)
	return c
}

// Open returns a store. When the test ends, all its memory must have been returned.
func Open(t testing.TB, memory int64) *state.Store {
	s := state.Open(state.Options{Memory: memory, TempDir: t.TempDir()})
	t.Cleanup(func() {
		if held := Held(s); held != 0 {
			t.Errorf("%d bytes were never returned to the budget", held)
		}
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

// KeepDiskOpen spills something that stays until the test ends. Many short jobs
// then share one Badger, rather than each opening its own.
func KeepDiskOpen(t testing.TB, s *state.Store) {
	m := (*keyed.Store)(s).NewMap()
	m.Put(nil, make([]byte, 1<<16))
	if err := m.Trim(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { m.Close() })
}

// Held returns how many bytes count against a store's budget.
func Held(s *state.Store) int64 { return (*keyed.Store)(s).Held() }

// Func is an operator made of a function.
type Func func(*flow.Task, flow.Emit) (flow.Watermark, error)

// Run calls f.
func (f Func) Run(t *flow.Task, emit flow.Emit) (flow.Watermark, error) { return f(t, emit) }

// A Chunk is what one task gets from one input.
type Chunk struct {
	Rows      [][]string
	Origin    []int32 // nil: each row is a record
	BadAfter  []int32 // records to reject once the rows have been emitted
	Watermark flow.Watermark
}

// Feed returns an operator that gives each task the chunk of its ticket. Every
// batch also has a row that is not selected.
func Feed(columns []*plan.Column, chunks []Chunk) flow.Operator {
	return Func(func(t *flow.Task, emit flow.Emit) (flow.Watermark, error) {
		c := chunks[t.Ticket]
		if len(c.Rows) == 0 {
			return c.Watermark, nil
		}
		defer t.Arena.Release(t.Arena.Mark())
		b := t.Arena.Batch(len(t.Columns), len(c.Rows)+1)
		b.Sel, b.Origin = b.Sel[1:], append([]int32{0}, t.Arena.All(len(c.Rows))...)
		copy(b.Origin[1:], c.Origin)
		for i, column := range columns {
			v := t.Arena.Vector(column.T.Layout(), b.Len)
			for _, row := range b.Sel {
				setCell(t.Arena, v, row, c.Rows[row-1][i])
			}
			b.Cols[column.ID] = v
		}
		err := emit(b)
		for _, record := range c.BadAfter {
			t.Add(flow.Reject{Fault: vec.Faultf("bad afterwards"), Record: record})
		}
		return c.Watermark, err
	})
}

func setCell(a *vec.Arena, v *vec.Vector, row int32, cell string) {
	switch {
	case cell == Null:
		v.State[row] = vec.Null
	case cell == Failed:
		v.Fail(row, vec.Faultf("it failed"))
	case v.Layout == types.Text:
		v.Text[row] = a.Copy([]byte(cell))
	default:
		v.Ints[row], _ = strconv.ParseInt(cell, 10, 64)
	}
}

// Cells returns some columns of a row, with spaces between them.
func Cells(b *vec.Batch, row int32, columns []*plan.Column) string {
	cells := make([]string, len(columns))
	for i, c := range columns {
		switch v := b.Cols[c.ID]; {
		case v.State[row] == vec.Null:
			cells[i] = Null
		case v.State[row] == vec.Failed:
			cells[i] = Failed
		case v.Layout == types.Text:
			cells[i] = string(v.Text[row])
		default:
			cells[i] = strconv.FormatInt(v.Ints[row], 10)
		}
	}
	return strings.Join(cells, " ")
}

// An Outcome is what came of one task.
type Outcome struct {
	Rows      []string // as Cells gives them
	Rejects   []flow.Reject
	Watermark flow.Watermark
}

// A Job is an operator and what it takes to run it.
type Job struct {
	Operator flow.Operator
	Line     *flow.Line
	Schema   Schema
	Tasks    int
	Workers  int
}

// Each runs every task, and calls done at the end of each, on its worker.
func (j Job) Each(tb testing.TB, emit func(*flow.Task, *vec.Batch) error, done func(*flow.Task, flow.Watermark)) {
	var tickets atomic.Int64
	var wg sync.WaitGroup
	for worker := range j.Workers {
		wg.Go(func() {
			t := &flow.Task{Worker: worker, Arena: new(vec.Arena), Columns: j.Schema}
			for t.Reset(tickets.Add(1) - 1); t.Ticket < int64(j.Tasks); t.Reset(tickets.Add(1) - 1) {
				watermark, err := j.Operator.Run(t, func(b *vec.Batch) error { return emit(t, b) })
				if err != nil {
					tb.Errorf("task %d: %v", t.Ticket, err)
				}
				if done != nil {
					done(t, watermark)
				}
				j.Line.Finish(t)
			}
		})
	}
	wg.Wait()
}

// Run runs every task, and returns the outcomes by ticket, with the given columns.
func (j Job) Run(tb testing.TB, columns ...*plan.Column) []Outcome {
	outcomes := make([]Outcome, j.Tasks)
	j.Each(tb, func(t *flow.Task, b *vec.Batch) error {
		for _, row := range b.Sel {
			outcomes[t.Ticket].Rows = append(outcomes[t.Ticket].Rows, Cells(b, row, columns))
		}
		return nil
	}, func(t *flow.Task, watermark flow.Watermark) {
		outcomes[t.Ticket].Rejects = append([]flow.Reject(nil), t.Rejects...)
		outcomes[t.Ticket].Watermark = watermark
	})
	return outcomes
}

// Rows returns the rows of all the outcomes, in order.
func Rows(outcomes []Outcome) (rows []string) {
	for _, o := range outcomes {
		rows = append(rows, o.Rows...)
	}
	return rows
}

// Diff says where two lists of rows first differ, or returns "".
func Diff(got, want []string) string {
	for i := range max(len(got), len(want)) {
		if i >= len(got) || i >= len(want) || got[i] != want[i] {
			return fmt.Sprintf("%d rows, want %d; from row %d:\n got %.60q\nwant %.60q",
				len(got), len(want), i, got[i:min(i+4, len(got))], want[i:min(i+4, len(want))])
		}
	}
	return ""
}
