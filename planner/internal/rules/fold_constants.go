package rules

import (
	"slices"

	"github.com/streamsql/streamsql/internal/eval"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/vec"
)

// foldConstants computes once what is the same for every row.
//
//	before: WHERE size > 4 * 1024 AND (1 = 1 OR debug)
//	after:  WHERE size > 4096
//
// It must not fire on a volatile call, nor on a constant that fails, such as
// 1 / 0: that is an error only for a row that needs the value.
func foldConstants(o *optimizer) {
	changes := 0
	foldAll := func(slots []*plan.Expr) {
		for _, slot := range slots {
			before := *slot
			*slot = fold(before)
			if *slot == before || !o.showsFold(before, *slot) {
				continue
			}
			if changes++; changes <= maxNamed {
				o.notef("%s is now %s", o.quote(before), o.quote(*slot))
			}
		}
	}
	bottomUp(&o.job.Root, func(slot *plan.Node) {
		foldAll((*slot).Exprs())
		dropTrueConditions(slot)
	})
	foldAll(o.job.Exprs())
	if changes > maxNamed {
		o.notef("constants are computed once in other expressions too: %d of them", changes-maxNamed)
	}
}

// showsFold reports whether a change deserves a note. To say what became of a
// variable would give its value away.
func (o *optimizer) showsFold(before, after plan.Expr) bool {
	return !hasVariable(before) && o.printer.SQL(before) != o.printer.SQL(after)
}

func hasVariable(e plan.Expr) bool {
	if c, ok := e.(*plan.Const); ok {
		return c.Shown != ""
	}
	return slices.ContainsFunc(plan.Operands(e), hasVariable)
}

func dropTrueConditions(slot *plan.Node) {
	switch n := (*slot).(type) {
	case *plan.Filter:
		n.Conditions = slices.DeleteFunc(n.Conditions, func(c plan.Condition) bool { return truthOf(c.Expr) == alwaysTrue })
		if len(n.Conditions) == 0 {
			*slot = n.Input
		}
	case *plan.Lookup:
		if truthOf(n.Cond) == alwaysTrue {
			n.Cond = nil
		}
	case *plan.Join:
		if truthOf(n.Cond) == alwaysTrue {
			n.Cond = nil
		}
	}
}

// fold returns e with its constant parts computed.
func fold(e plan.Expr) plan.Expr {
	switch e.(type) {
	case *plan.Column, *plan.Const:
		return e
	}
	e = plan.MapOperands(e, fold)
	// An object stays one, since an enclosing object takes it member by member.
	if isObject(e) {
		return e
	}
	if c := compute(e); c != nil {
		return c
	}
	simpler := e
	switch e := e.(type) {
	case *plan.Logical:
		simpler = foldLogical(e)
	case *plan.Case:
		simpler = foldCase(e)
	case *plan.Coalesce:
		simpler = foldCoalesce(e)
	}
	if isObject(simpler) || !simpler.Type().Equal(e.Type()) {
		return e
	}
	return simpler
}

// compute returns the value of e, or nil unless its operands are constants and it succeeds.
func compute(e plan.Expr) *plan.Const {
	if call, ok := e.(*plan.Call); ok && call.Func.Volatile {
		return nil
	}
	fromVariable := false
	for _, operand := range plan.Operands(e) {
		c, ok := operand.(*plan.Const)
		if !ok {
			return nil
		}
		fromVariable = fromVariable || c.Shown != ""
	}
	c, fault := eval.Constant(e)
	if fault != nil {
		return nil
	}
	folded := &plan.Const{T: e.Type(), Value: c.Value}
	if fromVariable {
		folded.Shown = plan.Printer{}.Operand(e)
	}
	return folded
}

func foldLogical(e *plan.Logical) plan.Expr {
	settles, neutral := alwaysFalse, alwaysTrue
	if e.Or {
		settles, neutral = neutral, settles
	}
	var operands []plan.Expr
	for _, operand := range e.Operands {
		switch truthOf(operand) {
		case settles:
			return operand
		case neutral:
		default:
			operands = append(operands, operand)
		}
	}
	switch len(operands) {
	case 0, len(e.Operands):
		return e
	case 1:
		return operands[0]
	}
	return &plan.Logical{Or: e.Or, Operands: operands}
}

func foldCase(e *plan.Case) plan.Expr {
	folded := &plan.Case{Else: e.Else}
	for _, b := range e.Branches {
		known := truthOf(b.When)
		if known == alwaysTrue {
			folded.Else = b.Then
			break
		}
		if known == varies {
			folded.Branches = append(folded.Branches, b)
		}
	}
	switch len(folded.Branches) {
	case len(e.Branches):
		return e
	case 0:
		return folded.Else
	}
	return folded
}

func foldCoalesce(e *plan.Coalesce) plan.Expr {
	var operands []plan.Expr
	for _, operand := range e.Operands {
		c, constant := operand.(*plan.Const)
		if constant && c.Value.State[0] == vec.Null {
			continue
		}
		operands = append(operands, operand)
		if constant {
			break
		}
	}
	switch len(operands) {
	case 0, len(e.Operands):
		return e
	case 1:
		return operands[0]
	}
	return &plan.Coalesce{Operands: operands}
}
