package rules

import "github.com/streamsql/streamsql/internal/plan"

// pushRoutes drops early the rows that no route would take.
//
//	before: events LOOKUP ENRICH users … ROUTE TO a WHEN n = 1, b WHEN n = 2
//	after:  events WHERE n = 1 OR n = 2 LOOKUP ENRICH users … ROUTE TO a WHEN n = 1, b WHEN n = 2
//
// It must not fire if a route has OTHERWISE or no condition, or a volatile one.
// An OR is false or NULL only if no operand fails, so a row that a failed route
// makes bad still gets there.
func pushRoutes(o *optimizer) {
	condition := routeFilter(o.job)
	if condition == nil {
		return
	}
	t := newTraveller(condition, &journey{rule: o.rule, condition: condition, reason: "no route takes other rows"})
	o.send(&o.job.Root, []traveller{t})
	o.report(t.journey)
}

// routeFilter returns a condition that every routed row meets, or nil.
func routeFilter(job *plan.Job) plan.Expr {
	var whens []plan.Expr
	for _, r := range job.Routes {
		if r.When == nil || plan.IsVolatile(r.When) {
			return nil
		}
		whens = append(whens, r.When)
	}
	if len(whens) == 1 {
		return whens[0]
	}
	return &plan.Logical{Or: true, Operands: whens}
}
