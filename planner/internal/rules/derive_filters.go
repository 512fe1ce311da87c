package rules

import (
	"slices"

	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/types"
)

const deriveRule = "derive_filters"

// deriveFilters carries a condition on a join's key over to the other side.
//
//	before: (orders WHERE id < 4) JOIN payments ON order_id = id
//	after:  (orders WHERE id < 4) JOIN (payments WHERE order_id < 4) ON order_id = id
//
// It must not fire on a side whose unmatched rows are kept; between JSON values,
// since 7 equals "7" and a condition can tell them apart; or for a condition such
// as try(id) < 4, which would quietly drop a row whose key has failed.
//
// The rule's other half is implied, which works while filters are being pushed.
func deriveFilters(o *optimizer) {
	d := &deriver{optimizer: o, known: make(map[plan.Fingerprint]bool)}
	// What one join derives, another below it may carry further.
	for d.changed = true; d.changed; {
		d.changed, d.facts = false, make(map[*plan.Column][]plan.Expr)
		bottomUp(&o.job.Root, d.visit)
	}
}

type deriver struct {
	*optimizer
	facts        map[*plan.Column][]plan.Expr // conditions on one column, in the steps visited so far
	fingerprints plan.Fingerprints
	known        map[plan.Fingerprint]bool // the facts of keys, and all that has been derived
	changed      bool
}

func (d *deriver) visit(slot *plan.Node) {
	switch n := (*slot).(type) {
	case *plan.Filter:
		d.learn(n.Conditions)
	case *plan.Lookup:
		d.learn(n.Table.Keep)
		d.derive(n)
	case *plan.Join:
		d.derive(n)
	}
}

func (d *deriver) learn(conditions []plan.Condition) {
	for _, c := range conditions {
		uses := plan.Uses(c.Expr)
		if len(uses) == 1 && failsWith(c.Expr, setOf(uses)) && !plan.IsVolatile(c.Expr) {
			d.facts[uses[0]] = append(d.facts[uses[0]], c.Expr)
		}
	}
}

func (d *deriver) derive(n plan.Node) {
	sides := d.sides(n)
	for i, to := range sides {
		if to.kept || to.closed {
			continue
		}
		var copies []traveller
		var journeys []*journey
		for k, key := range sides[1-i].keys {
			for _, c := range d.carry(key, to.keys[k]) {
				reason := "the join makes " + d.quote(to.keys[k]) + " equal " + d.quote(key)
				j := &journey{rule: deriveRule, condition: c, reason: reason}
				copies, journeys = append(copies, newTraveller(c, j)), append(journeys, j)
				d.changed = true
			}
		}
		d.cross(n, to, copies)
		d.report(journeys...)
	}
}

// carry returns the facts of one key as conditions on the key that it equals, less those that are known.
func (d *deriver) carry(fromKey, toKey plan.Expr) []plan.Expr {
	from, _ := fromKey.(*plan.Column)
	to, _ := toKey.(*plan.Column)
	if from == nil || to == nil || len(d.facts[from]) == 0 {
		return nil
	}
	for _, fact := range slices.Concat(d.facts[from], d.facts[to]) {
		d.known[d.fingerprints.Of(fact)] = true
	}
	var derived []plan.Expr
	for _, fact := range d.facts[from] {
		if !holdsForEquals(fact, from) {
			continue
		}
		c, ok := definitions{from: to}.inline(fact, new(int))
		if id := d.fingerprints.Of(c); ok && !d.known[id] {
			d.known[id] = true
			derived = append(derived, c)
		}
	}
	return derived
}

// holdsForEquals reports whether a condition on a column gives one answer for all values that are equal.
func holdsForEquals(condition plan.Expr, c *plan.Column) bool {
	switch {
	case c.T.Kind == types.JSON || c.T.IsNested():
		return false
	case c.T.Kind != types.Double && c.T.Kind != types.Number:
		return true
	}
	// 0 equals -0, and 1.0 equals 1.00, but their texts differ.
	call, ok := condition.(*plan.Call)
	return ok && slices.Contains([]string{"=", "<>", "<", "<=", ">", ">="}, call.Func.Name) &&
		every(call.Args, func(arg plan.Expr) bool { return arg == c || len(plan.Uses(arg)) == 0 })
}

// implied returns a condition on one side that a condition on both implies, or nil.
//
//	before: (e.kind = 'buy' AND u.tier = 'gold') OR (e.kind = 'view' AND u.tier = 'free')
//	after:  the same, and on e: (e.kind = 'buy' OR e.kind = 'view') IS NOT FALSE
//
// It lets NULL pass: NULL AND a failure is a failure, so that row may yet be bad.
func implied(condition plan.Expr, s side) plan.Expr {
	if part := oneSidedPart(condition, s); part != nil {
		return isNotFalse(part)
	}
	return nil
}

// oneSidedPart returns a condition on one side that is false only where e is, or nil.
func oneSidedPart(e plan.Expr, s side) plan.Expr {
	logical, ok := e.(*plan.Logical)
	if !ok {
		if uses := plan.Uses(e); len(uses) > 0 && every(uses, s.owns) {
			return e
		}
		return nil
	}
	var parts []plan.Expr
	for _, operand := range logical.Operands {
		if part := oneSidedPart(operand, s); part != nil {
			parts = append(parts, part)
		} else if logical.Or {
			return nil
		}
	}
	if logical.Or {
		return &plan.Logical{Or: true, Operands: parts}
	}
	return plan.And(parts)
}

// partOf starts the journey of a condition that another implies.
func (o *optimizer) partOf(whole *journey, part plan.Expr) *journey {
	return &journey{rule: deriveRule, condition: part, reason: "it follows from " + o.quote(whole.condition)}
}
