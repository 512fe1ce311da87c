package join

import (
	"github.com/streamsql/streamsql/exec/internal/flow"
	"github.com/streamsql/streamsql/exec/internal/pack"
	"github.com/streamsql/streamsql/internal/eval"
	"github.com/streamsql/streamsql/internal/vec"
)

// A worker takes one task at a time through a join.
type worker struct {
	*Join
	task *flow.Task
	emit flow.Emit

	arrivals   [2]arrivals
	candidates []candidate // pairs that wait for condInTurn
	tested     pairs       // their rows
	out        pairs
}

// A candidate is an arrival and a stored row that match by key and time.
type candidate struct {
	arrival *arrival
	row     []byte // the stored row's columns
	place   place
	matched bool // the stored row was already known to have a match
}

// pairs is packed rows, by side. A side that a pair lacks is nil.
type pairs struct {
	rows [2][][]byte
	size int
}

func (p *pairs) len() int { return len(p.rows[leftSide]) }

// add adds a row of the given side, and one of the other.
func (p *pairs) add(side int, row, other []byte) {
	p.rows[side] = append(p.rows[side], row)
	p.rows[1-side] = append(p.rows[1-side], other)
	p.size += len(row) + len(other) + 48
}

func (p *pairs) reset() {
	for side, rows := range p.rows {
		clear(rows) // so that they hold no expired block in memory
		p.rows[side] = rows[:0]
	}
	p.size = 0
}

func (w *worker) begin(t *flow.Task, emit flow.Emit) {
	w.task, w.emit, w.candidates = t, emit, w.candidates[:0]
	w.arrivals[leftSide].reset()
	w.arrivals[rightSide].reset()
	w.tested.reset()
	w.out.reset()
}

// absorb takes the task's turn, and joins the rows that it has gathered. The left
// rows are stored before the right ones probe, so each pair is found once.
func (w *worker) absorb() error {
	w.turn.Enter(w.task)
	for side := range w.sides {
		w.sides[side].admit(w.task, &w.arrivals[side])
	}
	for side := range w.sides {
		if len(w.arrivals[side].rows) == 0 {
			continue
		}
		if err := w.probe(side); err != nil {
			return err
		}
		if err := w.store(side); err != nil {
			return err
		}
		if err := w.sides[1-side].buffer.trim(); err != nil {
			return err
		}
		w.arrivals[side].reset()
	}
	return nil
}

// probe finds the matches of a side's arrivals among the other side's stored rows.
func (w *worker) probe(side int) error {
	s, other, in := &w.sides[side], &w.sides[1-side], &w.arrivals[side]
	var r *arrival
	visit := func(e entry, at place) error {
		c := candidate{arrival: r, row: e.row(), place: at, matched: e.matched()}
		if w.condInTurn == nil {
			return w.accept(side, &c)
		}
		w.candidates = append(w.candidates, c)
		if w.tested.add(side, in.row(r), c.row); w.tested.len() < pack.BatchRows && w.tested.size < maxBytes {
			return nil
		}
		return w.testCandidates(side)
	}
	for i := range in.rows {
		if r = &in.rows[i]; !r.matchable {
			continue
		}
		if err := other.buffer.find(in.key(r), r.time+s.low, r.time+s.high, visit); err != nil {
			return err
		}
	}
	return w.testCandidates(side)
}

// testCandidates accepts the candidates that meet the condition.
func (w *worker) testCandidates(side int) error {
	if len(w.candidates) == 0 {
		return nil
	}
	defer w.task.Arena.Release(w.task.Arena.Mark())
	for _, i := range w.unpack(&w.tested, 0, w.tested.len(), w.condInTurn).Sel {
		if err := w.accept(side, &w.candidates[i]); err != nil {
			return err
		}
	}
	clear(w.candidates)
	w.candidates = w.candidates[:0]
	w.tested.reset()
	return nil
}

// accept makes a match of a candidate whose arrival is on the given side.
func (w *worker) accept(side int, c *candidate) error {
	other, in := &w.sides[1-side], &w.arrivals[side]
	c.arrival.matched = true
	if other.outer && !c.matched {
		if err := other.buffer.setMatched(in.key(c.arrival), c.place); err != nil {
			return err
		}
	}
	return w.output(side, in.row(c.arrival), c.row)
}

// store buffers those of a side's arrivals that may find more matches.
func (w *worker) store(side int) error {
	s, in, horizon := &w.sides[side], &w.arrivals[side], w.horizon(side)
	for i := range in.rows {
		var err error
		switch r := &in.rows[i]; {
		case r.matchable && flow.Watermark(r.time) >= horizon:
			err = s.buffer.add(in.key(r), r.time, in.row(r), r.matched)
		case s.outer && !r.matched:
			err = w.output(side, in.row(r), nil)
		}
		if err != nil {
			return err
		}
	}
	return s.buffer.trim()
}

// output queues a row of the given side, and its match or nil, to be emitted.
func (w *worker) output(side int, row, match []byte) error {
	if w.out.add(side, row, match); w.out.size < maxBytes {
		return nil
	}
	return w.flush()
}

// flush emits the queued rows.
func (w *worker) flush() error {
	defer w.out.reset()
	for from := 0; from < w.out.len(); from += pack.BatchRows {
		var err error
		mark := w.task.Arena.Mark()
		if b := w.unpack(&w.out, from, min(from+pack.BatchRows, w.out.len()), w.condAtEmit); len(b.Sel) > 0 {
			err = w.emit(b)
		}
		w.task.Arena.Release(mark)
		if err != nil {
			return err
		}
	}
	return nil
}

// unpack uses up some pairs to make a batch. If there is a condition, it selects
// the rows that meet it, and rejects those on which it fails.
func (w *worker) unpack(p *pairs, from, to int, cond eval.Expr) *vec.Batch {
	t := w.task
	b := t.Arena.Batch(len(t.Columns), to-from)
	for side := range w.sides {
		w.sides[side].codec.Unpack(t.Arena, b, p.rows[side][from:to], b.Sel)
	}
	if cond == nil {
		return b
	}
	result := cond.Eval(t.Arena, b, b.Sel)
	met := t.Arena.Rows(b.Len)
	for _, row := range t.Sound(b, b.Sel, result) {
		if result.IsTrue(row) {
			met = append(met, row)
		}
	}
	b.Sel = met
	return b
}
