package rules

import (
	"slices"

	"github.com/streamsql/streamsql/internal/fn"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/vec"
)

// tightenJoins stops an outer join, or a lookup, from making rows of NULLs that a
// filter would only drop.
//
//	before: orders o LEFT JOIN payments p ON … WHERE p.method = 'card'
//	after:  orders o JOIN payments p ON … WHERE p.method = 'card'
//
// It must not fire if NULLs can pass the filter, as they do `p.method IS NULL`.
//
// A LOOKUP ENRICH stays marked as one, so that a failed key still fails only the
// table's columns, and another condition can still drop that row quietly.
func tightenJoins(o *optimizer) {
	o.withFiltersInForce(func(slot *plan.Node, above filtersInForce) {
		switch n := (*slot).(type) {
		case *plan.Lookup:
			if n.Inner || o.mustKeepErrors(n.Input) {
				return
			}
			if c := above.rejectingNulls(n.Table.Rows); c != nil {
				n.Inner = true
				o.notef("%s now drops rows that have no match, since they cannot pass %s", stepName(n), o.quote(c))
			}
		case *plan.Join:
			tighten := func(keep *bool, name string, other plan.Node) {
				if !*keep {
					return
				}
				if c := above.rejectingNulls(other); c != nil {
					*keep = false
					o.notef("%s now drops %s rows that have no match, since they cannot pass %s", stepName(n), name, o.quote(c))
				}
			}
			tighten(&n.KeepLeft, "left", n.Right)
			tighten(&n.KeepRight, "right", n.Left)
		}
	})
}

// rejectingNulls returns a condition that cannot be true if every column of n is NULL, or nil.
func (f filtersInForce) rejectingNulls(n plan.Node) plan.Expr {
	nulls := nullAnalysis{defs: f.defs, known: make(map[*plan.Column]outcomes)}
	for _, c := range plan.Columns(n) {
		nulls.known[c] = neverTrue | neverFalse
	}
	for _, c := range f.conditions {
		if nulls.of(c)&neverTrue != 0 {
			return c
		}
	}
	return nil
}

// outcomes is what an expression cannot be. With both flags, whatever its type,
// it has no value: it is NULL, or fails.
type outcomes uint8

const (
	neverTrue outcomes = 1 << iota
	neverFalse
	noValue = neverTrue | neverFalse
)

// A nullAnalysis works out what expressions give when some columns have no value.
type nullAnalysis struct {
	defs  definitions
	known map[*plan.Column]outcomes
}

func (a nullAnalysis) of(e plan.Expr) outcomes {
	switch e := e.(type) {
	case *plan.Column:
		known, ok := a.known[e]
		if !ok && a.defs.has(e) {
			known = a.of(a.defs[e])
			a.known[e] = known
		}
		return known
	case *plan.Const:
		if e.Value.State[0] == vec.Null {
			return noValue
		}
	case *plan.Cast:
		return a.strict(e.X)
	case *plan.In:
		return a.strict(e.X)
	case *plan.Try:
		return a.of(e.X)
	case *plan.Let:
		a.known[e.Var] = a.of(e.Value)
		return a.of(e.Body)
	case *plan.Coalesce:
		_, all := a.ofEach(e.Operands)
		return all
	case *plan.Case:
		all := a.of(e.Else)
		for _, b := range e.Branches {
			if a.of(b.When)&neverTrue == 0 {
				all &= a.of(b.Then)
			}
		}
		return all
	case *plan.Logical:
		some, all := a.ofEach(e.Operands)
		if e.Or {
			return all&neverTrue | some&neverFalse
		}
		return some&neverTrue | all&neverFalse
	case *plan.Call:
		return a.ofCall(e)
	}
	return 0
}

func (a nullAnalysis) ofCall(e *plan.Call) outcomes {
	switch e.Func.Name {
	case fn.Not:
		x := a.of(e.Args[0])
		return x&neverTrue<<1 | x&neverFalse>>1
	case fn.IsNull:
		return a.strict(e.Args[0]) & neverFalse
	case fn.IsTrue:
		return a.of(e.Args[0]) & neverTrue
	case fn.IsFalse:
		return a.of(e.Args[0]) & neverFalse >> 1
	}
	if e.SeesNulls {
		return 0
	}
	return a.strict(e.Args...)
}

// strict is the outcome of an operation that needs a value for each operand.
func (a nullAnalysis) strict(operands ...plan.Expr) outcomes {
	if slices.ContainsFunc(operands, func(e plan.Expr) bool { return a.of(e) == noValue }) {
		return noValue
	}
	return 0
}

// ofEach returns what holds for some of the operands, and what holds for all.
func (a nullAnalysis) ofEach(operands []plan.Expr) (some, all outcomes) {
	all = noValue
	for _, e := range operands {
		x := a.of(e)
		some, all = some|x, all&x
	}
	return some, all
}
