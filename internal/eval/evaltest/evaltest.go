// Package evaltest builds plan expressions and rows for tests, and evaluates them.
//
// Values and results are spelled as JSON. One that starts with "!" is a fault
// with that message.
package evaltest

import (
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/convert"
	"github.com/streamsql/streamsql/internal/eval"
	"github.com/streamsql/streamsql/internal/fn"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

// Rows is a batch that is built column by column.
type Rows struct {
	vec.Batch
	t testing.TB
}

// New returns one row with no columns.
func New(t testing.TB) *Rows { return &Rows{Batch: vec.Batch{Len: 1}, t: t} }

// Var returns a column that the rows do not have.
func (r *Rows) Var(t types.Type) *plan.Column {
	r.Cols = append(r.Cols, nil)
	return &plan.Column{ID: len(r.Cols) - 1, T: t}
}

// Column adds a column. All must have the same number of values.
func (r *Rows) Column(t types.Type, values ...string) *plan.Column {
	r.t.Helper()
	c := r.Var(t)
	r.Len, r.Cols[c.ID] = len(values), r.vector(t, values)
	return c
}

// Const returns a constant. A STRING one is bound as a string literal.
func (r *Rows) Const(t types.Type, value string) *plan.Const {
	r.t.Helper()
	return &plan.Const{T: t, Value: r.vector(t, []string{value})}
}

func (r *Rows) vector(t types.Type, values []string) *vec.Vector {
	r.t.Helper()
	if t.Kind == types.Null {
		return new(vec.Arena).Nulls(t.Layout(), len(values))
	}
	raw, a := vec.New(types.Text, len(values)), new(vec.Arena)
	for i, value := range values {
		if message, ok := strings.CutPrefix(value, "!"); ok {
			raw.Fail(int32(i), &vec.Fault{Message: message})
		} else if raw.Text[i] = []byte(value); value == "null" {
			raw.State[i] = vec.Null
		}
	}
	read, _ := convert.Cast(types.Of(types.JSON), t, convert.Options{})
	v := read(a, raw, a.All(len(values)))
	for i, state := range v.State {
		if state != raw.State[i] {
			r.t.Fatalf("%s is not a %s", values[i], t)
		}
	}
	return v
}

// Bind applies an operator, and converts its arguments as the planner does.
func Bind(name string, operands ...plan.Expr) (*plan.Call, error) {
	args := make([]fn.Arg, len(operands))
	for i, operand := range operands {
		args[i].Type = operand.Type()
		if c, ok := operand.(*plan.Const); ok {
			args[i].Const, args[i].Shown, args[i].Literal = c.Value, c.Shown, c.T.Kind == types.String
		}
	}
	call := &plan.Call{Func: fn.Operator(name)}
	var err error
	if call.Binding, err = call.Func.Bind(args); err != nil {
		return nil, err
	}
	for i, operand := range operands {
		if !operand.Type().Equal(call.Params[i]) {
			operand = &plan.Cast{X: operand, To: call.Params[i]}
		}
		call.Args = append(call.Args, operand)
	}
	return call, nil
}

// Call is Bind for operands that fit.
func (r *Rows) Call(name string, operands ...plan.Expr) *plan.Call {
	r.t.Helper()
	call, err := Bind(name, operands...)
	if err != nil {
		r.t.Fatalf("%s: %v", name, err)
	}
	return call
}

// Eval returns the value of e for each row. It also checks that a row gives
// the same when it alone is selected, in an arena that has been used before.
func (r *Rows) Eval(e plan.Expr) []string {
	r.t.Helper()
	compiled, a, write := eval.Compile(e), new(vec.Arena), convert.JSONWriter(e.Type())
	show := func(v *vec.Vector, row int32) string {
		switch v.State[row] {
		case vec.Null:
			return "null"
		case vec.Failed:
			return "!" + v.Fault(row).Message
		}
		return string(write(nil, v, row))
	}
	r.Sel = a.All(r.Len)
	v, results := compiled.Eval(a, &r.Batch, r.Sel), make([]string, r.Len)
	if v.Layout != e.Type().Layout() || len(v.State) != r.Len {
		r.t.Fatalf("got %d rows of layout %d for %d of %s", len(v.State), v.Layout, r.Len, e.Type())
	}
	for _, row := range r.Sel {
		results[row] = show(v, row)
	}
	for _, row := range r.Sel {
		a.Reset()
		if alone := show(compiled.Eval(a, &r.Batch, []int32{row}), row); alone != results[row] {
			r.t.Errorf("row %d is %s alone, and %s in its batch", row, alone, results[row])
		}
	}
	return results
}

// Check compares the values of e with those wanted.
func (r *Rows) Check(e plan.Expr, want ...string) {
	r.t.Helper()
	got := r.Eval(e)
	if len(got) != len(want) {
		r.t.Fatalf("got %q, want %q", got, want)
	}
	for i := range got {
		if got[i] != want[i] {
			r.t.Errorf("row %d:\n got %s\nwant %s", i, got[i], want[i])
		}
	}
}

// Benchmark times e on all the rows.
func (r *Rows) Benchmark(b *testing.B, e plan.Expr) {
	compiled, a := eval.Compile(e), new(vec.Arena)
	b.ReportAllocs()
	for b.Loop() {
		a.Reset()
		compiled.Eval(a, &r.Batch, a.All(r.Len))
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*r.Len), "ns/row")
}
