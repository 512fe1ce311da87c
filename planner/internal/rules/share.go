package rules

import (
	"fmt"

	"github.com/streamsql/streamsql/internal/plan"
)

// share computes a repeated expression once, and notes the scans that the engine shares.
//
//	before: SELECT lower(url) LIKE 'https%' AS safe, length(lower(url)) AS size
//	after:  _shared1 = lower(url), then SELECT _shared1 LIKE 'https%' AS safe, length(_shared1) AS size
//
// It must not fire on a volatile expression, nor on one that only some rows need,
// such as a branch of a CASE, unless every row has it already.
func share(o *optimizer) {
	s := &sharer{optimizer: o}
	have := s.node(o.job.Root)

	// Every row is tested by each WHEN, or under ROUTE FIRST by the first.
	always := make(map[*plan.Expr]bool)
	for i := range o.job.Routes {
		if r := &o.job.Routes[i]; r.When != nil && (!o.job.First || len(always) == 0) {
			always[&r.When] = true
		}
	}
	slots := o.job.Exprs()
	step := s.newStep(have)
	for _, slot := range slots {
		step.count(*slot, always[slot])
	}
	for _, slot := range slots {
		*slot = step.rewrite(*slot)
	}
	if len(step.defs) > 0 {
		o.job.Root = &plan.Project{Input: o.job.Root, Defs: step.defs}
	}

	if len(s.shared) > 0 {
		o.notef("%s %s computed once for each row", inWords(s.shared), isOrAre(s.shared))
	}
	streamScans(o.job.Root, func(scan *plan.Scan) {
		if n := o.scans[scan.Source]; n > 1 {
			o.notef("%s is read once for its %d branches", quoteName(scan.Source.Name), n)
		}
	})
}

type sharer struct {
	*optimizer
	fingerprints plan.Fingerprints
	columns      int // how many it has added
	shared       []string
	named        map[plan.Fingerprint]bool
}

// computed gives the column that holds the value of an expression.
type computed map[plan.Fingerprint]*plan.Column

// node shares within n and below, and returns what its rows have computed.
func (s *sharer) node(n plan.Node) computed {
	var have computed
	for i, input := range n.Inputs() {
		if below := s.node(*input); i == 0 {
			have = below
		}
	}
	switch n := n.(type) {
	case *plan.Project:
		step := s.newStep(have)
		for _, d := range n.Defs {
			step.count(d.Expr, true)
		}
		for _, d := range n.Defs {
			step.define(d)
		}
		n.Defs = step.defs
	case *plan.Filter, *plan.Unnest, *plan.Sort:
		if step := s.newStep(have); len(have) > 0 {
			for _, slot := range n.Exprs() {
				*slot = step.rewrite(*slot)
			}
		}
	case *plan.Lookup, *plan.Limit:
	default:
		// A union hides its branches' columns. A join would have to store them, and may blank them.
		return computed{}
	}
	return have
}

// A sharingStep is the expressions that are computed at one place in the plan.
type sharingStep struct {
	*sharer
	have   computed
	counts map[plan.Fingerprint]int
	always map[plan.Fingerprint]bool // every row needs it
	defs   []plan.Def
}

func (s *sharer) newStep(have computed) *sharingStep {
	return &sharingStep{sharer: s, have: have, counts: make(map[plan.Fingerprint]int), always: make(map[plan.Fingerprint]bool)}
}

// count records each operation in e; always says whether every row needs e.
func (s *sharingStep) count(e plan.Expr, always bool) {
	if isLeaf(e) {
		return
	}
	if !isObject(e) {
		id := s.fingerprints.Of(e)
		s.counts[id]++
		s.always[id] = s.always[id] || always
		if s.counts[id] > 1 || s.have[id] != nil {
			return // if anything is shared, it is the whole
		}
	}
	for i, operand := range plan.Operands(e) {
		_, call := e.(*plan.Call)
		_, object := e.(*plan.Object)
		// What a Let or an edit computes from its variable is never always needed, so it stays.
		s.count(operand, always && (i == 0 || call || object))
	}
}

func isLeaf(e plan.Expr) bool {
	switch e.(type) {
	case *plan.Column, *plan.Const:
		return true
	}
	return false
}

// define adds a definition, whose column then stands for its expression.
func (s *sharingStep) define(d plan.Def) {
	e := d.Expr
	if isLeaf(e) || isObject(e) || s.have[s.fingerprints.Of(e)] != nil || plan.IsVolatile(e) {
		d.Expr = s.rewrite(e)
	} else {
		d.Expr = plan.MapOperands(e, s.rewrite)
		s.have[s.fingerprints.Of(e)] = d.Column
	}
	s.defs = append(s.defs, d)
}

// rewrite returns e reading columns for what is shared, and defines those that are new.
func (s *sharingStep) rewrite(e plan.Expr) plan.Expr {
	if isLeaf(e) {
		return e
	}
	id := s.fingerprints.Of(e)
	if c := s.have[id]; c != nil {
		s.name(id, e)
		return c
	}
	if s.counts[id] < 2 || !s.always[id] || plan.IsVolatile(e) {
		return plan.MapOperands(e, s.rewrite)
	}
	s.columns++
	c := s.job.NewColumn(fmt.Sprintf("_shared%d", s.columns), e.Type())
	c.Hidden = true
	s.define(plan.Def{Column: c, Expr: e})
	return c
}

// name lists e in the rule's note, once.
func (s *sharer) name(id plan.Fingerprint, e plan.Expr) {
	if s.named == nil {
		s.named = make(map[plan.Fingerprint]bool)
	}
	if !s.named[id] {
		s.named[id] = true
		s.shared = append(s.shared, s.quote(e))
	}
}
