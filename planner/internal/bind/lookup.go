package bind

import (
	"slices"
	"strings"

	"github.com/streamsql/streamsql/internal/ast"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/types"
)

// lookup binds LOOKUP ENRICH.
func (b *binder) lookup(from *rows, right *member, step *ast.Lookup, sc *scope) {
	if step.AsOf != nil {
		b.unavailable(step.AsOf.Span(), "AS OF", "without it, a lookup sees the table's latest rows")
	}
	m := b.match(sc, step.On, right)
	if m == nil {
		return
	}
	var keys []equality
	if right.table != nil {
		keys = b.tableKey(m, right, step)
	} else {
		keys = b.placeKey(m, right, step)
	}
	if keys == nil {
		return
	}
	for _, key := range keys {
		right.keys = append(right.keys, keyNames(right, key.column())...)
	}
	b.addLookup(from, right, m, keys).Enrich = true
}

// keyNames returns the names by which a source shows a column.
func keyNames(m *member, c *plan.Column) []ast.Ident {
	var names []ast.Ident
	for _, f := range m.fields {
		if c != nil && f.expr == c {
			names = append(names, ast.Ident{Name: f.name, Quoted: true})
		}
	}
	if names == nil && c != nil && m.open != nil {
		names = []ast.Ident{{Name: c.Name}}
	}
	return names
}

func (b *binder) addLookup(from *rows, right *member, m *match, keys []equality) *plan.Lookup {
	node := &plan.Lookup{Input: from.node, Table: &plan.Table{Rows: right.node}}
	node.Keys, node.Table.Keys = m.takeKeys(keys)
	node.Cond = plan.And(m.conjuncts)
	switch {
	case right.table != nil:
		node.Table.Name, node.Table.Deleted, node.Table.Keep = right.table.name, right.table.deleted(), right.table.keep
	case right.def != nil:
		node.Table.Name, node.Table.Deleted = right.name, right.meta(plan.Tombstone).(*plan.Column)
	default:
		node.Table.Name = soleScan(right.node).Source.Name
	}
	b.mayBeNull(right.node)
	b.job.Lookups = append(b.job.Lookups, node.Table.Name)
	from.node = node
	return node
}

// coverKey returns an equality for each column of a table's key, or else the first column that has none.
func coverKey(m *match, t *table) ([]equality, *plan.Column) {
	var keys []equality
	equalities := m.equalities()
	for _, column := range t.key {
		i := slices.IndexFunc(equalities, func(e equality) bool { return e.column() == column })
		if i < 0 {
			return nil, column
		}
		keys = append(keys, equalities[i])
	}
	return keys, nil
}

func (b *binder) tableKey(m *match, right *member, step *ast.Lookup) []equality {
	keys, missing := coverKey(m, right.table)
	if missing != nil {
		var names []string
		for _, c := range right.table.key {
			names = append(names, c.Name)
		}
		b.fail(step.On.Span(), "add "+right.label()+"."+missing.Name+" = …; to match on other columns, use JOIN",
			"LOOKUP ENRICH needs the whole key of %s (%s), and ON does not equate %q with the rows so far",
			right.table.name, strings.Join(names, ", "), missing.Name)
	}
	return keys
}

// placeKey returns the key of a lookup in something that declares none: what ON equates.
func (b *binder) placeKey(m *match, right *member, step *ast.Lookup) []equality {
	scan := soleScan(right.node)
	switch {
	case right.def != nil && right.def.kind == ast.KindStream:
		b.fail(step.Source.At, "declare it with CREATE TABLE and a PRIMARY KEY, or JOIN it", "LOOKUP ENRICH needs a table, and %s is a stream", right.name)
		return nil
	case scan == nil:
		b.fail(step.Source.At, "write the query's rows to a file in another job, and look that up",
			"a query that is looked up may only select from and filter one source")
		return nil
	}
	keys := m.equalities()
	if len(keys) == 0 {
		b.needEquality(right, step.On)
		return nil
	}
	for i, c := range scan.Columns {
		isData := c.Field.Kind == plan.Declared || c.Field.Kind == plan.Undeclared
		if isData && right.def != nil && slices.ContainsFunc(keys, func(e equality) bool { return e.column() == c.Column }) {
			scan.Columns[i].Field.Key = keyRole(len(keys))
		}
	}
	return keys
}

func (b *binder) needEquality(right *member, on ast.Expr) {
	b.fail(on.Span(), "write, say, ON t.id = e.id, giving each source an alias",
		"ON must equate a column of %s with the rows so far", right.label())
}

// soleScan returns the scan under a chain of stateless steps, or nil if there is more to it.
func soleScan(n plan.Node) *plan.Scan {
	switch n := n.(type) {
	case *plan.Scan:
		return n
	case *plan.Filter, *plan.Project, *plan.Unnest:
		return soleScan(*n.Inputs()[0])
	}
	return nil
}

// joinTable binds the JOIN of a stream and a table.
func (b *binder) joinTable(from *rows, right *member, step *ast.Join, m *match) {
	switch {
	case step.Kind == ast.RightJoin || step.Kind == ast.FullJoin:
		b.fail(step.Source.At, "use JOIN or LEFT JOIN", "a stream cannot %s JOIN the table %s: a row of the table could always be matched later", step.Kind, right.table.name)
		return
	case step.Within != nil:
		b.fail(step.Within.At, "remove it: the stream meets the table's latest rows", "WITHIN is for a join of two streams, and %s is a table", right.table.name)
		return
	}
	keys, missing := coverKey(m, right.table)
	unique := missing == nil && !slices.ContainsFunc(keys, mergesKeys)
	if !unique {
		if keys = m.correlated(); len(keys) == 0 {
			b.needEquality(right, step.On)
			return
		}
	}
	node := b.addLookup(from, right, m, keys)
	node.Inner = step.Kind == ast.InnerJoin
	if !unique {
		for _, c := range right.table.key {
			node.Table.PrimaryKey = append(node.Table.PrimaryKey, c)
		}
	}
}

// mergesKeys reports whether the conversion of a key column could make two of its values equal.
func mergesKeys(e equality) bool {
	cast, ok := e.right.(*plan.Cast)
	return ok && (cast.To.Kind == types.Double || cast.X.Type().Kind == types.JSON)
}
