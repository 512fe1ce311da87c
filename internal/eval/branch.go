package eval

import (
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

type logical struct {
	operands []Expr
	settles  int64 // the value of an operand that decides the result
}

func compileLogical(e *plan.Logical) Expr {
	l := &logical{operands: compileAll(e.Operands)}
	if e.Or {
		l.settles = 1
	}
	return l
}

func (l *logical) Eval(a *vec.Arena, b *vec.Batch, sel []int32) *vec.Vector {
	out := a.Vector(types.Ints, b.Len)
	for _, row := range sel {
		out.Ints[row] = l.settles
	}
	// The list of open rows only shrinks, so it is rewritten in place.
	open, buffer := sel, a.Rows(len(sel))
	mark := a.Mark()
	for _, operand := range l.operands {
		if len(open) == 0 {
			break
		}
		v, rest := operand.Eval(a, b, open), buffer
		for _, row := range open {
			if v.State[row] != vec.Valid {
				weaken(out, v, row)
			} else if v.Ints[row] == l.settles {
				out.State[row] = vec.Valid
				continue
			}
			rest = append(rest, row)
		}
		open = rest
		a.Release(mark)
	}
	for _, row := range open {
		out.Ints[row] = 1 - l.settles
	}
	return out
}

// weaken gives a row of out the NULL or the fault of v, unless it has failed already.
func weaken(out, v *vec.Vector, row int32) {
	if out.State[row] != vec.Failed {
		out.CopyState(row, v, row)
	}
}

type cases struct {
	whens, thens []Expr
	otherwise    Expr
	layout       types.Layout
}

func compileCase(e *plan.Case) Expr {
	c := &cases{otherwise: Compile(e.Else), layout: e.Type().Layout()}
	for _, branch := range e.Branches {
		c.whens = append(c.whens, Compile(branch.When))
		c.thens = append(c.thens, Compile(branch.Then))
	}
	return c
}

func (c *cases) Eval(a *vec.Arena, b *vec.Batch, sel []int32) *vec.Vector {
	out := a.Vector(c.layout, b.Len)
	open, restBuffer, takenBuffer := sel, a.Rows(len(sel)), a.Rows(len(sel))
	for i := 0; i < len(c.whens) && len(open) > 0; i++ {
		mark := a.Mark()
		when, taken, rest := c.whens[i].Eval(a, b, open), takenBuffer, restBuffer
		for _, row := range open {
			switch {
			case when.IsTrue(row):
				taken = append(taken, row)
			case when.State[row] == vec.Failed:
				out.Fail(row, when.Fault(row))
			default:
				rest = append(rest, row)
			}
		}
		a.Release(mark)
		evalInto(out, c.thens[i], a, b, taken)
		open = rest
	}
	evalInto(out, c.otherwise, a, b, open)
	return out
}

// evalInto stores e in some rows of out.
func evalInto(out *vec.Vector, e Expr, a *vec.Arena, b *vec.Batch, rows []int32) {
	if len(rows) == 0 {
		return
	}
	if c, ok := e.(*constant); ok {
		for _, row := range rows {
			out.CopyRow(row, c.value, 0)
		}
		return
	}
	v := e.Eval(a, b, rows)
	for _, row := range rows {
		out.CopyRow(row, v, row)
	}
}

type coalesce struct {
	operands []Expr
	layout   types.Layout
}

func (c *coalesce) Eval(a *vec.Arena, b *vec.Batch, sel []int32) *vec.Vector {
	first := c.operands[0].Eval(a, b, sel)
	if allValid(first, sel) {
		return first
	}
	out := a.Vector(c.layout, b.Len)
	for _, row := range sel {
		out.CopyRow(row, first, row)
	}
	open, buffer := sel, a.Rows(len(sel))
	for _, operand := range c.operands[1:] {
		rest := buffer
		for _, row := range open {
			if out.State[row] == vec.Null {
				rest = append(rest, row)
			}
		}
		open = rest
		evalInto(out, operand, a, b, open)
	}
	return out
}

type try struct{ x Expr }

func (t *try) Eval(a *vec.Arena, b *vec.Batch, sel []int32) *vec.Vector {
	v := t.x.Eval(a, b, sel)
	if !v.MayFail() {
		return v
	}
	out := a.Vector(v.Layout, b.Len)
	for _, row := range sel {
		if v.State[row] == vec.Failed {
			out.State[row] = vec.Null
		} else {
			out.CopyRow(row, v, row)
		}
	}
	return out
}
