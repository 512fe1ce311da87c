package flow

import (
	"github.com/streamsql/streamsql/internal/eval"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/vec"
)

// A Filter applies conditions as plan.Filter says. It is safe for concurrent use.
type Filter struct {
	conditions []plan.Condition
	tests      []eval.Expr
}

// NewFilter compiles conditions. With none, every row passes.
func NewFilter(conditions []plan.Condition) *Filter {
	f := &Filter{conditions: conditions}
	for _, c := range conditions {
		f.tests = append(f.tests, eval.Compile(c.Expr))
	}
	return f
}

// Apply returns the rows of sel that pass, and rejects those that are bad.
func (f *Filter) Apply(t *Task, b *vec.Batch, sel []int32) []int32 {
	return f.ApplyLazily(t, b, sel, func(int, []int32) {})
}

// ApplyLazily is Apply for a batch whose columns are made on demand. Before each
// condition it calls prepare, with the condition's index and the rows still in.
func (f *Filter) ApplyLazily(t *Task, b *vec.Batch, sel []int32, prepare func(condition int, sel []int32)) []int32 {
	// A failure waits until every condition has had its chance to drop the row.
	var doubtful []*vec.Vector
	for i, test := range f.tests {
		if len(sel) == 0 {
			return sel
		}
		prepare(i, sel)
		v := test.Eval(t.Arena, b, sel)
		sel = notRefuted(t.Arena, v, sel)
		if v.MayFail() && f.conditions[i].Role != plan.Early {
			doubtful = append(doubtful, v)
		}
	}
	return t.Sound(b, sel, doubtful...)
}

// notRefuted returns the rows for which v is true or failed.
func notRefuted(a *vec.Arena, v *vec.Vector, sel []int32) []int32 {
	kept := a.Rows(len(sel))[:len(sel)]
	n := 0
	for _, row := range sel {
		kept[n] = row
		if state := v.State[row]; state == vec.Valid {
			n += int(v.Ints[row] & 1) // a branch here would be mispredicted
		} else if state == vec.Failed {
			n++
		}
	}
	return kept[:n]
}
