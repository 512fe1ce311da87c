package order_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/exec/internal/flow"
	"github.com/streamsql/streamsql/exec/internal/order"
	"github.com/streamsql/streamsql/exec/internal/pack"
	"github.com/streamsql/streamsql/exec/internal/pack/packtest"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
	"github.com/streamsql/streamsql/state"
)

const null, failed = packtest.Null, packtest.Failed

func compareCells(k plan.SortKey, a, b string) int {
	var order int
	switch {
	case a == b:
		return 0
	case a == null || b == null:
		if k.NullsFirst == (a == null) {
			return -1
		}
		return 1
	case k.Expr.Type().Kind == types.String:
		order = strings.Compare(a, b)
	default:
		x, _ := strconv.Atoi(a)
		y, _ := strconv.Atoi(b)
		order = cmp.Compare(x, y)
	}
	if k.Desc {
		return -order
	}
	return order
}

func TestSortAgreesWithAStableSort(t *testing.T) {
	var schema packtest.Schema
	columns := []*plan.Column{schema.Add("text", types.String), schema.Add("number", types.BigInt), schema.Add("id", types.BigInt)}
	long := strings.Repeat("x", 70_000)
	texts := []string{"", "a", "a\x00", "ab", "b", "é", null, failed, long + "1", long + "2"}
	stores := []*state.Store{packtest.Open(t, 1), packtest.Open(t, 8<<10), packtest.Open(t, 1<<30)}
	packtest.KeepDiskOpen(t, stores[0])
	packtest.KeepDiskOpen(t, stores[1])

	for seed := range uint64(30) {
		r := rand.New(rand.NewPCG(seed, 0))
		node := &plan.Sort{}
		for _, i := range r.Perm(2)[:1+r.IntN(2)] {
			node.Keys = append(node.Keys, plan.SortKey{Expr: columns[i], Desc: r.IntN(2) == 0, NullsFirst: r.IntN(2) == 0})
		}
		cell := func(k plan.SortKey, row []string) string { return row[k.Expr.(*plan.Column).ID] }

		var model [][]string
		chunks, size := make([]packtest.Chunk, r.IntN(150)), 1+r.IntN(30)
		for c := range chunks {
			for i := range r.Int32N(int32(size) + 1) {
				row := []string{texts[r.IntN(len(texts)-2)], fmt.Sprint(r.IntN(9) - 4<<r.IntN(40)), fmt.Sprint(c*100 + int(i))}
				switch r.IntN(100) {
				case 0:
					row[0] = texts[len(texts)-1-r.IntN(2)]
				case 1, 2, 3:
					row[1] = null
				case 4, 5:
					chunks[c].BadAfter = append(chunks[c].BadAfter, i)
				}
				chunks[c].Rows = append(chunks[c].Rows, row)
				if !slices.Contains(chunks[c].BadAfter, i) && !slices.ContainsFunc(node.Keys, func(k plan.SortKey) bool { return cell(k, row) == failed }) {
					model = append(model, row)
				}
			}
		}
		slices.SortStableFunc(model, func(a, b []string) (order int) {
			for _, k := range node.Keys {
				order = cmp.Or(order, compareCells(k, cell(k, a), cell(k, b)))
			}
			return order
		})
		var want []string
		for _, row := range model {
			want = append(want, strings.Join(row, " "))
		}

		last := len(chunks)
		chunks = append(chunks, packtest.Chunk{Watermark: flow.End}, packtest.Chunk{Watermark: flow.End})
		line := new(flow.Line)
		s := order.New(node, packtest.Feed(columns, chunks), columns, line, stores[seed%3])
		outcomes := packtest.Job{Operator: s, Line: line, Schema: schema, Tasks: len(chunks), Workers: 1 + r.IntN(4)}.Run(t, columns...)
		if diff := packtest.Diff(outcomes[last].Rows, want); diff != "" {
			t.Fatalf("seed %d: %s", seed, diff)
		}
		for i, o := range outcomes {
			if i != last && len(o.Rows) > 0 || i < last && o.Watermark != flow.Beginning || i >= last && o.Watermark != flow.End {
				t.Fatalf("seed %d: task %d of %d gave %d rows and the watermark %d", seed, i, last, len(o.Rows), o.Watermark)
			}
		}
		if err := s.Close(); err != nil {
			t.Fatal(err)
		}
	}
}

const chunkRows = 2500

// shuffled returns a sort of so many rows, by a number that looks random.
func shuffled(rows int, store *state.Store) (*order.Sort, packtest.Job) {
	var schema packtest.Schema
	number, note := schema.Add("number", types.BigInt), schema.Add("note", types.String)
	text := []byte("about forty bytes that ride along with it")
	input := packtest.Func(func(t *flow.Task, emit flow.Emit) (flow.Watermark, error) {
		if t.Ticket >= int64(rows/chunkRows) {
			return flow.End, nil
		}
		b := t.Arena.Batch(len(schema), chunkRows)
		numbers, notes := t.Arena.Vector(types.Ints, b.Len), t.Arena.Vector(types.Text, b.Len)
		b.Cols[number.ID], b.Cols[note.ID] = numbers, notes
		for row := range int64(b.Len) {
			numbers.Ints[row], notes.Text[row] = (t.Ticket*chunkRows+row)*2_654_435_761%(1<<32), text
		}
		return flow.Beginning, emit(b)
	})
	line := new(flow.Line)
	s := order.New(&plan.Sort{Keys: []plan.SortKey{{Expr: number}}}, input, schema, line, store)
	return s, packtest.Job{Operator: s, Line: line, Schema: schema, Tasks: rows/chunkRows + 1, Workers: 1}
}

func TestErrorFromEmitStopsTheSort(t *testing.T) {
	s, job := shuffled(4*chunkRows, packtest.Open(t, 1))
	defer s.Close()
	enough := errors.New("enough")
	var sizes []int
	var errs []error
	task := &flow.Task{Arena: new(vec.Arena), Columns: job.Schema}
	for ticket := range int64(job.Tasks + 1) {
		task.Reset(ticket)
		if _, err := s.Run(task, func(b *vec.Batch) error {
			sizes = append(sizes, len(b.Sel))
			return enough
		}); err != nil {
			errs = append(errs, err)
		}
	}
	if !slices.Equal(sizes, []int{pack.BatchRows}) || !slices.Equal(errs, []error{enough}) {
		t.Errorf("got batches of %v and the errors %v, want one of each", sizes, errs)
	}
}

func BenchmarkSort(b *testing.B) {
	const rows = 2_000_000
	for _, memory := range []int64{512, 8} {
		b.Run(fmt.Sprint(memory, "MB"), func(b *testing.B) {
			for b.Loop() {
				s, job := shuffled(rows, packtest.Open(b, memory<<20))
				job.Each(b, func(*flow.Task, *vec.Batch) error { return nil }, nil)
				s.Close()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/row")
		})
	}
}
