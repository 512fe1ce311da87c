package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/internal/fn"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/types"
)

// orderConditions puts the cheapest condition first in a filter that the decoder
// runs, since it converts a field only for the rows that are still left.
//
//	before: WHERE agent ~ 'bot|spider' AND status = 500
//	after:  WHERE status = 500 AND agent ~ 'bot|spider'
//
// The order of conditions never affects the result, so there is no case in which
// it must not fire. Those of equal cost stay as they were written.
func orderConditions(o *optimizer) {
	plan.Walk(o.job.Root, func(n plan.Node) {
		f, ok := n.(*plan.Filter)
		if !ok {
			return
		}
		scan, ok := f.Input.(*plan.Scan)
		if !ok {
			return
		}
		costs := make(map[plan.Expr]int, len(f.Conditions))
		for _, c := range f.Conditions {
			costs[c.Expr] = cost(c.Expr)
		}
		first := f.Conditions[0].Expr
		slices.SortStableFunc(f.Conditions, func(a, b plan.Condition) int { return cmp.Compare(costs[a.Expr], costs[b.Expr]) })
		if cheapest := f.Conditions[0].Expr; cheapest != first {
			o.notef("%s is tested first on %s, as it costs least", o.quote(cheapest), quoteName(scan.Source.Name))
		}
	})
}

// cost estimates the work of computing expressions for one row, reading their
// columns included. Comparing two integers costs 1.
func cost(exprs ...plan.Expr) int {
	total := 0
	for _, e := range exprs {
		total += ownCost(e) + cost(plan.Operands(e)...)
	}
	return total
}

func ownCost(e plan.Expr) int {
	switch e := e.(type) {
	case *plan.Const:
		return 0
	case *plan.Column:
		return readCost(e.T)
	case *plan.Cast:
		return readCost(e.To)
	case *plan.In:
		return 2
	case *plan.Object, *plan.Edited:
		return 20
	case *plan.Call:
		switch name := e.Func.Name; {
		case name == "~" || name == "~*" || strings.HasPrefix(name, "regexp"):
			return 50
		case name == fn.Like || name == fn.ILike || name == fn.Index || name == fn.Member || e.Func.Help != "":
			return 8
		}
	}
	return 1
}

func readCost(t types.Type) int {
	switch {
	case t.IsNested():
		return 12
	case t.Kind == types.Timestamp || t.Kind == types.Date || t.Kind == types.Time:
		return 5
	case t.Kind == types.Boolean:
		return 1
	}
	return 2
}
