package rules

import (
	"slices"

	"github.com/streamsql/streamsql/internal/plan"
)

// pushFilters runs each condition as early as it can, at best in the decoder.
//
//	before: orders LOOKUP ENRICH customers … WHERE amount > 100
//	after:  orders WHERE amount > 100 LOOKUP ENRICH customers …
//
// A filter moves only as a whole, and only past steps that neither drop nor add a
// row. Otherwise a condition could fail on a row that another would have dropped.
// From there on, Early copies go ahead, and the original stays to find failures.
//
// It must not fire below a LIMIT, on the side of an outer join that supplies
// NULLs, or for a volatile condition.
func pushFilters(o *optimizer) {
	bottomUp(&o.job.Root, func(slot *plan.Node) {
		switch n := (*slot).(type) {
		case *plan.Filter:
			o.pushFilter(slot, n)
		case *plan.Lookup:
			o.pushOn(n, n.Cond)
		case *plan.Join:
			o.pushOn(n, n.Cond)
		}
	})
}

func (o *optimizer) pushFilter(slot *plan.Node, f *plan.Filter) {
	all := make([]traveller, len(f.Conditions))
	journeys := make([]*journey, len(all))
	for i, c := range f.Conditions {
		journeys[i] = &journey{rule: o.rule, condition: c.Expr}
		all[i] = newTraveller(c.Expr, journeys[i])
	}
	volatile := isVolatile(f)
	*slot = f.Input
	if !volatile {
		slot, all = moveTogether(slot, all)
	}
	if scanUnderFilter(*slot) == nil {
		var copies []traveller
		for _, t := range all {
			if !volatile || !plan.IsVolatile(t.expr) {
				copies = append(copies, t)
			}
		}
		o.send(slot, copies)
	}
	conditions := make([]plan.Condition, len(all))
	for i, t := range all {
		conditions[i] = plan.Condition{Expr: t.expr, Role: plan.Written}
		if t.journey.landed && !t.journey.partial {
			conditions[i].Role = plan.Recheck
		}
	}
	o.addFilter(slot, conditions)
	o.report(journeys...)
}

// moveTogether returns the lowest slot, from this one down, to which it pays to
// move all the conditions, and what they are there.
func moveTogether(slot *plan.Node, all []traveller) (*plan.Node, []traveller) {
	at, moved := slot, slices.Clone(all)
	computes := false // they now repeat a definition, which pays only if they get further
	for {
		switch n := (*at).(type) {
		case *plan.Project:
			defs := definitionsOf(n)
			for i, t := range moved {
				var ok bool
				if moved[i], ok = t.through(defs); !ok {
					return slot, all
				}
				computes = computes || moved[i].budget < t.budget
			}
			if at = &n.Input; computes {
				continue
			}
		case *plan.Lookup:
			table := columnsOf(n.Table.Rows)
			if !n.Enrich || n.Inner || slices.ContainsFunc(moved, func(t traveller) bool { return table.hasAny(t.uses) }) {
				return slot, all
			}
			for _, t := range moved {
				t.journey.pass(n)
			}
			at, computes = &n.Input, false
		default:
			scan := scanUnderFilter(n)
			if scan == nil || !computes {
				return slot, all
			}
			return at, moved
		}
		slot, all = at, slices.Clone(moved)
	}
}

// scanUnderFilter returns n if it is a Scan, or the Scan that it filters, or nil.
func scanUnderFilter(n plan.Node) *plan.Scan {
	if f, ok := n.(*plan.Filter); ok {
		n = f.Input
	}
	scan, _ := n.(*plan.Scan)
	return scan
}

// pushOn sends each one-sided conjunct of a join's condition to that side, unless
// its rows go on without a match.
func (o *optimizer) pushOn(n plan.Node, on plan.Expr) {
	conjuncts := plan.Conjuncts(on)
	var journeys []*journey
	for _, s := range o.sides(n) {
		if s.kept || s.closed {
			continue
		}
		var copies []traveller
		for _, c := range conjuncts {
			if plan.IsVolatile(c) {
				continue
			}
			j := &journey{rule: o.rule, condition: c}
			switch {
			case !every(plan.Uses(c), s.owns):
				if c = implied(c, s); c == nil {
					continue
				}
				j = o.partOf(j, c)
			case len(conjuncts) > 1:
				// Where this one is NULL, another that fails would still make the row bad.
				c = isNotFalse(c)
			}
			copies, journeys = append(copies, newTraveller(c, j)), append(journeys, j)
		}
		o.cross(n, s, copies)
	}
	o.report(journeys...)
}
