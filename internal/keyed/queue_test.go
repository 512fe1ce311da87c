package keyed

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestQueueAgreesWithAStableSort(t *testing.T) {
	type entry struct{ key, value string }
	eachBudget(t, func(t *testing.T, s *Store) {
		r, q := rand.New(rand.NewPCG(4, 5)), s.NewQueue()
		var model []entry
		pop := func(limit []byte) {
			slices.SortStableFunc(model, func(a, b entry) int { return strings.Compare(a.key, b.key) })
			for ; len(model) > 0 && (limit == nil || model[0].key < string(limit)); model = model[1:] {
				got, err := q.Pop(limit)
				must(t, err)
				if !same(got, []byte(model[0].value)) {
					t.Fatalf("got %.20q, want %.20q", got, model[0].value)
				}
			}
			if got, err := q.Pop(limit); got != nil || err != nil {
				t.Fatalf("got %.20q and %v, want nothing", got, err)
			}
			must(t, q.Trim())
		}

		var sorter Sorter
		for run := range 5 * fanIn {
			for i := range r.IntN(40) {
				e := entry{fmt.Sprint(r.IntN(50), strings.Repeat("\x00", r.IntN(3)*10), r.IntN(3)), ""}
				if r.IntN(10) > 0 {
					e.value = fmt.Sprint(run, i, strings.Repeat(" ", r.IntN(300)))
				}
				if run%100 == 0 && i == 0 {
					e.value += strings.Repeat("long", maxPart)
				}
				unwanted := r.Int32N(10)
				sorter.Add([]byte(e.key), []byte(e.value), unwanted)
				if unwanted != 0 {
					model = append(model, e)
				}
			}
			sorter.Discard(func(tag int32) bool { return tag == 0 })
			q.Add(sorter.Sort())
			must(t, q.Trim())
			if s.Held() > s.budget {
				t.Fatalf("%d bytes are held", s.Held())
			}
			if r.IntN(30) == 0 {
				pop(fmt.Append(nil, r.IntN(30)))
			}
		}
		if len(q.runs) > 2*fanIn && s.budget == 1 {
			t.Errorf("%d runs each hold a page in memory", len(q.runs))
		}
		pop(nil)
		if held, onDisk := s.Held(), keysOnDisk(s); held != 0 || onDisk != 0 {
			t.Errorf("an empty queue has %d bytes, and %d keys on disk", held, onDisk)
		}
	})
}
