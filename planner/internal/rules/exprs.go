package rules

import (
	"slices"

	"github.com/streamsql/streamsql/internal/fn"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

type columnSet map[*plan.Column]bool

func setOf(columns []*plan.Column) columnSet {
	s := make(columnSet, len(columns))
	for _, c := range columns {
		s[c] = true
	}
	return s
}

// columnsOf returns the columns that the rows of n have.
func columnsOf(n plan.Node) columnSet { return setOf(plan.Columns(n)) }

func (s columnSet) has(c *plan.Column) bool   { return s[c] }
func (s columnSet) lacks(c *plan.Column) bool { return !s[c] }

func (s columnSet) hasAny(columns []*plan.Column) bool { return slices.ContainsFunc(columns, s.has) }

func every[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}

// definitions gives the expressions that some columns stand for.
type definitions map[*plan.Column]plan.Expr

func definitionsOf(p *plan.Project) definitions {
	d := make(definitions, len(p.Defs))
	for _, def := range p.Defs {
		d[def.Column] = def.Expr
	}
	return d
}

// valuesOf returns what a union's columns are in one of its branches.
func valuesOf(u *plan.Union, branch int) definitions {
	d := make(definitions, len(u.Columns))
	for i, c := range u.Columns {
		d[c] = u.Branches[branch].Values[i]
	}
	return d
}

func (d definitions) has(c *plan.Column) bool { return d[c] != nil }

// inline returns e with each column of d replaced by its definition. Every
// operation that this adds comes out of budget. It returns false if the budget
// runs out, or if a definition cannot be repeated there.
func (d definitions) inline(e plan.Expr, budget *int) (plan.Expr, bool) {
	ok := true
	var replace func(e plan.Expr, added, inObject bool) plan.Expr
	replace = func(e plan.Expr, added, inObject bool) plan.Expr {
		if !ok {
			return e
		}
		switch e := e.(type) {
		case *plan.Column:
			if def := d[e]; def != nil {
				// An object hands its members to an enclosing one differently from a column.
				ok = !inObject || !isObject(def)
				return replace(def, true, inObject)
			}
			return e
		case *plan.Const:
			return e
		case *plan.Call:
			ok = !e.Func.Volatile
		}
		if added {
			*budget--
			ok = ok && *budget >= 0
		}
		return plan.MapOperands(e, func(operand plan.Expr) plan.Expr { return replace(operand, added, isObject(e)) })
	}
	e = replace(e, false, false)
	return e, ok
}

func isObject(e plan.Expr) bool {
	switch e.(type) {
	case *plan.Object, *plan.Edited:
		return true
	}
	return false
}

// failsWith reports whether e is sure to fail when all the given columns do.
func failsWith(e plan.Expr, failed columnSet) bool {
	fails := func(e plan.Expr) bool { return failsWith(e, failed) }
	switch e := e.(type) {
	case *plan.Column:
		return failed[e]
	case *plan.Call:
		return slices.ContainsFunc(e.Args, fails)
	case *plan.Cast:
		return fails(e.X)
	case *plan.In:
		return fails(e.X)
	case *plan.Logical:
		return every(e.Operands, fails)
	case *plan.Coalesce:
		return fails(e.Operands[0])
	case *plan.Case:
		return len(e.Branches) > 0 && fails(e.Branches[0].When)
	case *plan.Let:
		return fails(e.Body) || fails(e.Value) && failsWith(e.Body, columnSet{e.Var: true})
	}
	return false
}

// truth is what is known of a condition before the job runs.
type truth uint8

const (
	varies truth = iota
	alwaysTrue
	alwaysFalse
	alwaysNull
)

func truthOf(condition plan.Expr) truth {
	c, ok := condition.(*plan.Const)
	switch {
	case !ok:
		return varies
	case c.Value.State[0] == vec.Null:
		return alwaysNull
	case c.Value.IsTrue(0):
		return alwaysTrue
	}
	return alwaysFalse
}

// isNotFalse returns `condition IS NOT FALSE`.
func isNotFalse(condition plan.Expr) plan.Expr {
	for _, name := range []string{fn.IsFalse, fn.Not} {
		f := fn.Operator(name)
		binding, err := f.Bind([]fn.Arg{{Type: types.Of(types.Boolean)}})
		if err != nil {
			return plan.BoolOf(true) // as an early filter, this drops nothing
		}
		condition = &plan.Call{Func: f, Binding: binding, Args: []plan.Expr{condition}}
	}
	return condition
}
