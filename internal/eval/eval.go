// Package eval compiles the expressions of a plan to evaluators that work on a
// batch at a time.
package eval

import (
	"bytes"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/streamsql/streamsql/internal/convert"
	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/internal/fn"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

// An Expr is a compiled expression. It is safe for concurrent use.
type Expr interface {
	// Eval returns a vector of b.Len rows, defined for those in sel. It may be
	// one of b's own or a shared one, so the caller must not write to it, and it
	// lives no longer than b and what a has lent.
	Eval(a *vec.Arena, b *vec.Batch, sel []int32) *vec.Vector
}

// Compile returns the evaluator of a well-typed expression, or nil for nil.
func Compile(e plan.Expr) Expr {
	switch e := e.(type) {
	case nil:
		return nil
	case *plan.Column:
		return column(e.ID)
	case *plan.Const:
		return &constant{value: e.Value}
	case *plan.Call:
		return &call{args: compileAll(e.Args), kernel: e.Kernel, layout: e.Result.Layout(), seesNulls: e.SeesNulls}
	case *plan.Cast:
		return compileCast(e)
	case *plan.Logical:
		return compileLogical(e)
	case *plan.In:
		return compileIn(e)
	case *plan.Case:
		return compileCase(e)
	case *plan.Coalesce:
		return &coalesce{operands: compileAll(e.Operands), layout: e.Type().Layout()}
	case *plan.Try:
		return &try{x: Compile(e.X)}
	case *plan.Let:
		return &let{id: e.Var.ID, value: Compile(e.Value), body: Compile(e.Body)}
	case *plan.Object:
		return compileObject(e)
	case *plan.Edited:
		return compileEdited(e)
	}
	return failing(e.Type(), fmt.Sprintf("internal error: %T is not an expression", e))
}

func compileAll(list []plan.Expr) []Expr {
	compiled := make([]Expr, len(list))
	for i, e := range list {
		compiled[i] = Compile(e)
	}
	return compiled
}

// Constant computes an expression that reads no column of a row.
func Constant(e plan.Expr) (*plan.Const, *vec.Fault) {
	if c, ok := e.(*plan.Const); ok {
		return c, nil
	}
	value, fault := evalOnce(Compile(e))
	if fault != nil {
		return nil, fault
	}
	return &plan.Const{T: e.Type(), Value: value}, nil
}

// arenas spares each of a script's many constants a block of its own.
var arenas = sync.Pool{New: func() any { return new(vec.Arena) }}

// evalOnce returns the value of e as one row that belongs to no arena.
func evalOnce(e Expr) (*vec.Vector, *vec.Fault) {
	a := arenas.Get().(*vec.Arena)
	defer arenas.Put(a)
	a.Reset()
	b := a.Batch(0, 1)
	v := e.Eval(a, b, b.Sel)
	if v.State[0] == vec.Failed {
		return nil, v.Fault(0)
	}
	value := vec.New(v.Layout, 1)
	value.CopyRow(0, v, 0)
	if v.Layout == types.Text {
		value.Text[0] = bytes.Clone(value.Text[0])
	}
	return value, nil
}

type column int

func (c column) Eval(_ *vec.Arena, b *vec.Batch, _ []int32) *vec.Vector { return b.Cols[c] }

// A constant is one vector that all workers read. It is filled to its capacity,
// so a batch of another length needs only another view of it.
type constant struct {
	value  *vec.Vector
	filled atomic.Pointer[vec.Vector]
}

func (c *constant) Eval(_ *vec.Arena, b *vec.Batch, _ []int32) *vec.Vector {
	old, n := c.filled.Load(), b.Len
	if old == nil {
		old = c.value
	} else if len(old.State) == n {
		return old
	}
	grow := old == c.value || cap(old.State) < n
	v := &vec.Vector{Layout: old.Layout, State: repeated(old.State, n, grow)}
	switch v.Layout {
	case types.Ints:
		v.Ints = repeated(old.Ints, n, grow)
	case types.Floats:
		v.Floats = repeated(old.Floats, n, grow)
	case types.Decs:
		v.Decs = repeated(old.Decs, n, grow)
	case types.Text:
		v.Text = repeated(old.Text, n, grow)
	}
	c.filled.Store(v)
	return v
}

// repeated returns n copies of the first value in old's array.
func repeated[T any](old []T, n int, grow bool) []T {
	if grow {
		old = slices.Clip(slices.Repeat(old[:1], n+n/4+1))
	}
	return old[:n]
}

type call struct {
	args      []Expr
	kernel    fn.Kernel
	layout    types.Layout
	seesNulls bool
}

func (c *call) Eval(a *vec.Arena, b *vec.Batch, sel []int32) *vec.Vector {
	out := a.Vector(c.layout, b.Len)
	args := a.Batch(len(c.args), 0).Cols
	clean := true
	for i, arg := range c.args {
		v := arg.Eval(a, b, sel)
		args[i] = v
		if k, ok := arg.(*constant); ok && k.value.State[0] == vec.Valid || c.seesNulls && !v.MayFail() {
			continue
		}
		if !allValid(v, sel) {
			clean = false
			c.carry(out, v, sel)
		}
	}
	if !clean {
		sel = validRows(a, out, sel)
	}
	if len(sel) > 0 {
		c.kernel(fn.Call{Args: args, Sel: sel, Out: out, Arena: a})
	}
	return out
}

// carry gives out the faults and NULLs of an argument. The first fault wins.
func (c *call) carry(out, arg *vec.Vector, sel []int32) {
	for _, row := range sel {
		switch state := arg.State[row]; {
		case state == vec.Valid || out.State[row] == vec.Failed:
		case state == vec.Failed:
			out.Fail(row, arg.Fault(row))
		case !c.seesNulls:
			out.State[row] = vec.Null
		}
	}
}

func allValid(v *vec.Vector, sel []int32) bool {
	states, seen := v.State, vec.Valid
	for _, row := range sel {
		seen |= states[row]
	}
	return seen == vec.Valid
}

func validRows(a *vec.Arena, v *vec.Vector, sel []int32) []int32 {
	rows := a.Rows(len(sel))
	for _, row := range sel {
		if v.State[row] == vec.Valid {
			rows = append(rows, row)
		}
	}
	return rows
}

// failing returns an expression that fails every row that needs it.
func failing(t types.Type, message string) Expr {
	fault := &vec.Fault{Message: message}
	return &call{layout: t.Layout(), kernel: func(c fn.Call) {
		for _, row := range c.Sel {
			c.Out.Fail(row, fault)
		}
	}}
}

type cast struct {
	x       Expr
	convert convert.Caster
}

func compileCast(e *plan.Cast) Expr {
	caster, ok := convert.Cast(e.X.Type(), e.To, convert.Options{Explicit: e.Explicit, Clock: e.Clock, Field: e.Field})
	if !ok {
		return failing(e.To, fmt.Sprintf("cannot convert %s to %s", e.X.Type(), e.To))
	}
	c := &cast{x: Compile(e.X), convert: caster}
	if _, ok := c.x.(*constant); !ok {
		return c
	}
	value, fault := evalOnce(c)
	if fault == nil {
		return &constant{value: value}
	}
	if x, ok := e.X.(*plan.Const); ok && x.Shown != "" { // the fault would show a variable's value
		return failing(e.To, diag.Printable(fmt.Sprintf("cannot read %s as %s", x.Shown, e.To)))
	}
	return failing(e.To, fault.Message)
}

func (c *cast) Eval(a *vec.Arena, b *vec.Batch, sel []int32) *vec.Vector {
	return c.convert(a, c.x.Eval(a, b, sel), sel)
}

type let struct {
	id          int
	value, body Expr
}

func (l *let) Eval(a *vec.Arena, b *vec.Batch, sel []int32) *vec.Vector {
	inner := a.Batch(max(len(b.Cols), l.id+1), b.Len)
	inner.Sel, inner.Origin = b.Sel, b.Origin
	copy(inner.Cols, b.Cols)
	inner.Cols[l.id] = l.value.Eval(a, b, sel)
	return l.body.Eval(a, inner, sel)
}
