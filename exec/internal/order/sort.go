// Package order is the operator of ORDER BY: a merge sort within the memory budget.
package order

import (
	"fmt"
	"sync"

	"github.com/streamsql/streamsql/exec/internal/flow"
	"github.com/streamsql/streamsql/exec/internal/pack"
	"github.com/streamsql/streamsql/internal/checkpoint"
	"github.com/streamsql/streamsql/internal/convert"
	"github.com/streamsql/streamsql/internal/eval"
	"github.com/streamsql/streamsql/internal/keyed"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/vec"
	"github.com/streamsql/streamsql/state"
)

// maxBytes bounds the rows that a task holds outside the budget, coming or going.
const maxBytes = 8 << 20

// A Sort runs a plan.Sort. Each task sorts its own rows and adds them to a queue
// as one run. The task that sees the input end merges the runs.
type Sort struct {
	input   flow.Operator
	keys    []key
	codec   *pack.Codec
	scratch sync.Pool // of *scratch

	turn    *flow.Turnstile
	queue   *keyed.Queue
	journal *checkpoint.Journal // nil unless the state is saved
	drained bool                // a task has begun to emit; if it was stopped, no other goes on
}

type key struct {
	plan.SortKey
	expr    eval.Expr
	write   convert.Writer
	ordered bool // the type has an order
}

type scratch struct {
	sorter   keyed.Sorter
	values   []*vec.Vector
	key, row []byte
}

// New returns the operator of n, whose rows have the columns in carry. The caller
// must close it.
func New(n *plan.Sort, input flow.Operator, carry []*plan.Column, line *flow.Line, store *state.Store) *Sort {
	s := &Sort{input: input, codec: pack.NewCodec(carry), turn: line.NewTurnstile(), queue: (*keyed.Store)(store).NewQueue()}
	s.scratch.New = func() any { return new(scratch) }
	for _, k := range n.Keys {
		write, ordered := convert.OrderWriter(k.Expr.Type())
		s.keys = append(s.keys, key{SortKey: k, expr: eval.Compile(k.Expr), write: write, ordered: ordered})
	}
	return s
}

// Run emits nothing until the input ends, and then every row.
func (s *Sort) Run(t *flow.Task, emit flow.Emit) (flow.Watermark, error) {
	defer s.turn.Leave(t)
	w := s.scratch.Get().(*scratch)
	watermark, err := s.input.Run(t, func(b *vec.Batch) error {
		if err := s.gather(t, w, b); err != nil || w.sorter.Size() < maxBytes {
			return err
		}
		return s.enqueue(t, w)
	})
	if err == nil {
		err = s.enqueue(t, w)
	}
	if err != nil {
		return flow.Beginning, err
	}
	s.scratch.Put(w)
	if watermark != flow.End {
		return flow.Beginning, nil
	}
	if s.drained {
		return flow.End, nil
	}
	s.drained = true
	return flow.End, s.drain(t, emit)
}

// gather packs the rows of b, each under its key.
func (s *Sort) gather(t *flow.Task, w *scratch, b *vec.Batch) error {
	defer t.Arena.Release(t.Arena.Mark())
	sel := t.Good(b, b.Sel)
	w.values = w.values[:0]
	for _, k := range s.keys {
		w.values = append(w.values, k.expr.Eval(t.Arena, b, sel))
	}
	for _, row := range t.Sound(b, sel, w.values...) {
		w.key = w.key[:0]
		for i, v := range w.values {
			k := &s.keys[i]
			if !k.ordered && v.State[row] == vec.Valid {
				return fmt.Errorf("cannot sort by a value of type %s, which has no order", k.Expr.Type())
			}
			w.key = k.append(w.key, v, row)
		}
		w.row = s.codec.Append(w.row[:0], t, b, row)
		w.sorter.Add(w.key, w.row, pack.Record(b, row))
	}
	return nil
}

// append appends bytes that order as the key asks.
func (k *key) append(dst []byte, v *vec.Vector, row int32) []byte {
	const nullFirst, value, nullLast = 0, 1, 2
	if v.State[row] == vec.Null {
		if k.NullsFirst {
			return append(dst, nullFirst)
		}
		return append(dst, nullLast)
	}
	start := len(dst) + 1
	dst = k.write(append(dst, value), v, row)
	if k.Desc {
		for i := start; i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
	}
	return dst
}

// enqueue sorts what the task has gathered, then takes its turn to add it.
func (s *Sort) enqueue(t *flow.Task, w *scratch) error {
	if len(t.Rejects) > 0 {
		w.sorter.Discard(t.IsBad)
	}
	run := w.sorter.Sort()
	s.turn.Enter(t)
	if len(run.Bytes()) > 0 {
		s.journal.Add(0, run.Bytes())
	}
	s.queue.Add(run)
	return s.queue.Trim()
}

// drain emits the rows in the queue.
func (s *Sort) drain(t *flow.Task, emit flow.Emit) (err error) {
	rows := make([][]byte, 0, pack.BatchRows)
	for {
		if rows, err = s.nextRows(rows[:0]); err != nil || len(rows) == 0 {
			return err
		}
		mark := t.Arena.Mark()
		b := t.Arena.Batch(len(t.Columns), len(rows))
		s.codec.Unpack(t.Arena, b, rows, b.Sel)
		err = emit(b)
		t.Arena.Release(mark)
		if err != nil {
			return err
		}
	}
}

// nextRows appends the rows of one batch.
func (s *Sort) nextRows(rows [][]byte) ([][]byte, error) {
	for size := 0; len(rows) < pack.BatchRows && size < maxBytes; {
		row, err := s.queue.Pop(nil)
		if err != nil {
			return nil, err
		}
		if row == nil {
			break
		}
		rows, size = append(rows, row), size+len(row)
	}
	return rows, s.queue.Trim()
}

// Close returns the sort's memory to the budget. No task may be running.
func (s *Sort) Close() error { return s.queue.Close() }
