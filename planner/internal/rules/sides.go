package rules

import "github.com/streamsql/streamsql/internal/plan"

// A side is an input of a Lookup, a Join or an Unnest, and what may be done to its rows.
type side struct {
	slot  *plan.Node
	table *plan.Table // if it is a lookup's table, which takes conditions in Keep
	owns  func(*plan.Column) bool
	keys  []plan.Expr

	kept   bool // its rows go on even if they match nothing
	nulled bool // its columns are NULL in the rows that matched none of its own
	closed bool // no row may be dropped ahead of the step
}

// sides returns the sides of n, from left to right; none for other kinds of step.
func (o *optimizer) sides(n plan.Node) []side {
	switch n := n.(type) {
	case *plan.Unnest:
		return []side{{slot: &n.Input, owns: columnSet{n.Elem: true}.lacks}}
	case *plan.Lookup:
		table := columnsOf(n.Table.Rows)
		return []side{
			{slot: &n.Input, owns: table.lacks, keys: n.Keys, kept: !n.Inner},
			{slot: &n.Table.Rows, table: n.Table, owns: table.has, keys: n.Table.Keys, nulled: !n.Inner},
		}
	case *plan.Join:
		right := columnsOf(n.Right)
		// ON LATE ROUTE TO writes the rows that reach the join late, so all must reach it.
		closed := n.Bound != nil && o.job.OnLate.Action == plan.Divert
		return []side{
			{slot: &n.Left, owns: right.lacks, keys: n.LeftKeys, kept: n.KeepLeft, nulled: n.KeepRight, closed: closed},
			{slot: &n.Right, owns: right.has, keys: n.RightKeys, kept: n.KeepRight, nulled: n.KeepLeft, closed: closed},
		}
	}
	return nil
}
