package bind

import (
	"slices"

	"github.com/streamsql/streamsql/internal/plan"
)

// editFields makes an edit to fields that are known before the job runs, as the
// engine would make it to an object with those members. It may change the slice.
func (sh *shape) editFields(fields []field, e plan.Edit, m mapper) []field {
	namedWhole := func(f field) bool {
		return slices.ContainsFunc(e.Paths, func(p plan.Path) bool { return len(p) == 1 && p[0].Matches(f.name) })
	}
	for i, f := range fields {
		if inner := below(e, f.name); len(inner.Paths) > 0 && (e.Op != plan.KeepFields || !namedWhole(f)) {
			fields[i].expr = sh.editValue(f.expr, inner, m)
		}
	}
	switch e.Op {
	case plan.SetField:
		return setField(fields, e.Paths[0], e.Value)
	case plan.MapFields:
		for i, f := range fields {
			if len(e.Paths) == 0 || len(e.Paths[0]) == 1 && i == find(fields, identOf(e.Paths[0][0])) {
				fields[i].expr = sh.mapValue(f, e.When, m)
			}
		}
	case plan.DropFields:
		return slices.DeleteFunc(fields, namedWhole)
	case plan.KeepFields:
		return slices.DeleteFunc(fields, func(f field) bool { return !namedWhole(f) && len(below(e, f.name).Paths) == 0 })
	case plan.RenameFields:
		return renameFields(fields, e)
	}
	return fields
}

// setField finishes a SetField: a path into a field that is there has been dealt with.
func setField(fields []field, path plan.Path, value plan.Expr) []field {
	i := find(fields, identOf(path[0]))
	if i >= 0 && len(path) > 1 {
		return fields
	}
	for _, name := range slices.Backward(path[1:]) {
		value = structOf([]field{{name: name.Text, expr: value}})
	}
	if i < 0 {
		return append(fields, field{name: path[0].Text, expr: value})
	}
	fields[i] = field{name: path[0].Text, expr: value}
	return fields
}

// mapValue returns a field's new value. If a condition makes its type vary, it is JSON.
func (sh *shape) mapValue(f field, when plan.Expr, m mapper) plan.Expr {
	if f.expr == nil {
		return nil
	}
	if when == nil {
		return m(f.expr, f.name)
	}
	return sh.once(operand{expr: f.expr}, func(old operand) plan.Expr {
		mapped := operand{expr: m(old.expr, f.name)}
		if mapped.expr == nil {
			return nil
		}
		t := mapped.expr.Type()
		if !t.Equal(old.expr.Type()) {
			t = jsonType
		}
		return &plan.Case{Branches: []plan.Branch{{When: when, Then: sh.convert(mapped, t)}}, Else: sh.convert(old, t)}
	})
}

func renameFields(fields []field, e plan.Edit) []field {
	renamed := make(map[int]string)
	var targets []string
	for n, path := range e.Paths {
		if i := find(fields, identOf(path[0])); len(path) == 1 && i >= 0 {
			renamed[i] = e.To[n][0].Text
			targets = append(targets, renamed[i])
		}
	}
	var result []field
	for i, f := range fields {
		if name, ok := renamed[i]; ok {
			f.name = name
		} else if f.name = e.Rest.Apply(f.name); slices.Contains(targets, f.name) {
			continue
		}
		result = append(result, f)
	}
	return result
}
