package bind

import (
	"slices"

	"github.com/streamsql/streamsql/internal/ast"
	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/internal/fn"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/types"
)

// A shape is a row under edit, by a star's modifiers or a sink's transforms.
//
// While its fields are the same for every row, an edit just changes their
// expressions and costs nothing when the job runs. Once they are not, edits are
// also listed, to be made record by record.
type shape struct {
	*binder
	fields []field  // those that are known; once the shape varies, those that a row may have
	open   *openRow // of the row before any edit, if it is open

	base  func() plan.Expr // the row before the listed edits; nil while nothing varies
	edits []plan.Edit
}

// A mapper gives the new value of a field, for plan.MapFields. It may return nil after a mistake.
type mapper func(x plan.Expr, name string) plan.Expr

func (b *binder) shapeOf(r *relation) *shape {
	sh := &shape{binder: b, fields: slices.Clone(r.fields), open: r.open}
	for i, f := range sh.fields {
		sh.fields[i].notNull = b.neverNull(f.expr)
	}
	if r.open != nil {
		sh.base = r.open.row
	}
	return sh
}

// fieldsOf returns the fields of a STRUCT, a MAP or JSON as a relation, or nil.
func (b *binder) fieldsOf(x operand) *relation {
	if x.expr == nil {
		return nil
	}
	r := &relation{name: x.at.Text()}
	switch t := x.expr.Type(); t.Kind {
	case types.Struct:
		for _, f := range t.Fields {
			r.fields = append(r.fields, field{name: f.Name, expr: b.member(x, ast.Ident{Name: f.Name, Quoted: true})})
		}
	case types.Map, types.JSON:
		r.open = &openRow{
			field: func(id ast.Ident) plan.Expr { return b.member(x, id) },
			row: func() plan.Expr {
				return &plan.Object{T: jsonType, Parts: []plan.Part{{Value: b.convert(x, jsonType), Spread: true}}}
			},
		}
	default:
		b.fail(x.at, "", "%s is %s, which has no fields", x.at.Text(), t)
		return nil
	}
	return r
}

// varies reports whether the fields can differ from row to row.
func (sh *shape) varies() bool { return sh.base != nil }

// fillMissing makes an open row empty, not NULL, on the missing side of an outer
// join. An edit would otherwise leave it NULL, and set no field.
func (sh *shape) fillMissing() {
	if base := sh.base; base != nil {
		sh.base = func() plan.Expr {
			row := base()
			if _, built := row.(*plan.Object); built {
				return row
			}
			return &plan.Object{T: jsonType, Parts: []plan.Part{{Value: row, Spread: true}}}
		}
	}
}

// row returns the row as an object.
func (sh *shape) row() plan.Expr {
	switch {
	case !sh.varies():
		return objectOf(sh.fields)
	case len(sh.edits) == 0:
		return sh.base()
	}
	return &plan.Edited{T: jsonType, X: sh.base(), Edits: sh.edits}
}

// openField returns a field that is not a known one, or nil if an edit removed it.
func (sh *shape) openField(id ast.Ident) plan.Expr {
	value := sh.open.field(id)
	for _, e := range sh.edits {
		for _, path := range e.Paths {
			if len(path) == 1 && path[0].Matches(id.Name) {
				return nil
			}
		}
		if inner := below(e, id.Name); value != nil && len(inner.Paths) > 0 {
			value = sh.editValue(value, inner, nil)
		}
	}
	return value
}

// edit makes one edit. For plan.MapFields, e has one path or none, and m gives the values.
func (sh *shape) edit(e plan.Edit, m mapper) {
	if !sh.varies() && e.When != nil && e.Op != plan.MapFields {
		row := objectOf(sh.fields)
		sh.base = func() plan.Expr { return row }
	}
	if sh.varies() {
		sh.edits = append(sh.edits, sh.listed(e, m))
		sh.learnRenamed(e)
	}
	if e.Op == plan.CopyField {
		e = plan.Edit{Op: plan.SetField, When: e.When, Paths: e.To, Value: sh.valueAt(e.Paths[0])}
	}
	before := sh.fields
	sh.fields = sh.editFields(slices.Clone(before), e, m)
	if e.When != nil && e.Op != plan.MapFields {
		// Some rows are left as they were.
		added := slices.DeleteFunc(sh.fields, func(f field) bool { return slices.Contains(fieldNames(before), f.name) })
		sh.fields = append(before, added...)
	}
}

// mention tells an open row's source of an undeclared field that an edit names,
// so that a misspelt drop does not pass in silence.
func (sh *shape) mention(id ast.Ident) {
	c, _ := sh.open.field(id).(*plan.Column)
	if source := sh.facts[c].source; source != nil {
		source.Mentioned = append(source.Mentioned, nameOf(id))
	}
}

// listed returns an edit as the engine makes it.
func (sh *shape) listed(e plan.Edit, m mapper) plan.Edit {
	if e.Op == plan.MapFields {
		name := "*"
		if len(e.Paths) > 0 {
			name = e.Paths[0].String()
		}
		e.Var = sh.hiddenColumn(name, jsonType)
		e.Value = m(e.Var, name)
	}
	return e
}

// learnRenamed makes known the undeclared fields that are about to be renamed.
func (sh *shape) learnRenamed(e plan.Edit) {
	if e.Op != plan.RenameFields || sh.open == nil {
		return
	}
	for _, path := range e.Paths {
		if id := identOf(path[0]); len(path) == 1 && find(sh.fields, id) < 0 {
			sh.fields = append(sh.fields, field{name: id.Name, expr: sh.undeclared(id)})
		}
	}
}

func (sh *shape) undeclared(id ast.Ident) plan.Expr {
	if sh.open != nil {
		if e := sh.open.field(id); e != nil {
			return e
		}
	}
	return plan.NullOf(jsonType)
}

// valueAt returns the value at a path that has passed checkPath.
func (sh *shape) valueAt(path plan.Path) plan.Expr {
	var value plan.Expr
	if i := find(sh.fields, identOf(path[0])); i >= 0 {
		value = sh.fields[i].expr
	} else if sh.varies() {
		return plan.NullOf(jsonType) // only its type matters, since the edit is listed
	}
	for _, name := range path[1:] {
		value = sh.member(operand{expr: value}, identOf(name))
	}
	return value
}

// checkPath reports a path, whose first part is a known field, if the field's type rules it out.
func (sh *shape) checkPath(path ast.Path) bool {
	value := sh.fields[find(sh.fields, path.Parts[0])].expr
	if value == nil {
		return false
	}
	t := value.Type()
	for n, part := range path.Parts[1:] {
		for t.Kind == types.Array {
			t = *t.Elem
		}
		parent := ast.Path{Parts: path.Parts[:n+1]}
		switch t.Kind {
		case types.JSON, types.Null:
			return true
		case types.Map:
			t = *t.Elem
		case types.Struct:
			i := pick(structNames(t), part)
			if i < 0 {
				sh.fail(part.At, diag.DidYouMean(part.Name, structNames(t)), "%s has no field %q", parent, part.Name)
				return false
			}
			t = t.Fields[i].Type
		default:
			sh.fail(path.At, "", "%s is %s, which has no field %q", parent, t, part.Name)
			return false
		}
	}
	return true
}

func identOf(n plan.Name) ast.Ident { return ast.Ident{Name: n.Text, Quoted: n.Exact} }

// below returns the part of an edit that lies inside the field of that name.
func below(e plan.Edit, name string) plan.Edit {
	inner := plan.Edit{Op: e.Op, When: e.When, Value: e.Value}
	for i, path := range e.Paths {
		if len(path) > 1 && path[0].Matches(name) {
			inner.Paths = append(inner.Paths, path[1:])
			if e.Op == plan.RenameFields {
				inner.To = append(inner.To, e.To[i])
			}
		}
	}
	return inner
}

// editValue makes an edit inside one value. A STRUCT is taken apart and put
// together again, so that it keeps a type.
func (sh *shape) editValue(x plan.Expr, e plan.Edit, m mapper) plan.Expr {
	if x == nil {
		return nil
	}
	t := x.Type()
	if t.Kind != types.Struct {
		keepsType := t.Kind == types.Map && e.Op != plan.MapFields && e.Op != plan.SetField &&
			!slices.ContainsFunc(e.Paths, func(p plan.Path) bool { return len(p) > 1 })
		if !keepsType {
			t = jsonType
		}
		return &plan.Edited{T: t, X: sh.convert(operand{expr: x}, t), Edits: []plan.Edit{sh.listed(e, m)}}
	}
	return sh.once(operand{expr: x}, func(x operand) plan.Expr {
		edited := structOf(sh.editFields(sh.fieldsOf(x).fields, e, m))
		if edited == nil {
			return nil
		}
		return &plan.Case{
			Branches: []plan.Branch{{When: sh.apply(fn.IsNull, x.at, x), Then: plan.NullOf(edited.Type())}},
			Else:     edited,
		}
	})
}
