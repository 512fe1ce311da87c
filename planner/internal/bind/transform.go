package bind

import (
	"slices"
	"strings"

	"github.com/streamsql/streamsql/internal/ast"
	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/internal/fn"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/types"
)

// transform applies the sink's transforms. It stops at the first that is wrong,
// since the later ones would see a row that was not meant.
func (st *stage) transform() {
	for n, t := range st.sink.transforms {
		var when plan.Expr
		if t.When != nil {
			if when = st.condition(st.scope, t.When); when == nil {
				return
			}
		}
		if t.name == renameKeyFields {
			st.renameKey(t, when)
			continue
		}
		sound := true
		for _, arg := range t.Args {
			// Within one CopyField, each copy sees the one before.
			if arg.Path != nil && t.name != copyField {
				sound = st.checkField(*arg.Path, n) && sound
			}
		}
		if !sound || !st.applyTransform(t, n, when) {
			return
		}
	}
}

func (st *stage) applyTransform(t transform, n int, when plan.Expr) bool {
	switch t.name {
	case headerToField:
		for _, arg := range t.Args {
			headers := operand{expr: st.rows.meta(plan.MetaHeaders), at: arg.At}
			value := st.apply(fn.Index, arg.At, headers, st.operand(st.scope, arg.String))
			if !st.checkTarget(*arg.As) {
				return false
			}
			st.edit(plan.Edit{Op: plan.SetField, When: when, Paths: []plan.Path{pathOf(*arg.As)}, Value: value}, nil)
		}
	case copyField:
		for _, arg := range t.Args {
			if !st.checkField(*arg.Path, n) || !st.checkCopied(*arg.Path) || !st.checkTarget(*arg.As) {
				return false
			}
			st.edit(plan.Edit{Op: plan.CopyField, When: when, Paths: []plan.Path{pathOf(*arg.Path)}, To: []plan.Path{pathOf(*arg.As)}}, nil)
		}
	case markOptional:
		for i, f := range st.fields {
			lifts := func(arg ast.TransformArg) bool {
				return arg.Star || len(arg.Path.Parts) == 1 && arg.Path.Parts[0].Matches(f.name)
			}
			st.fields[i].notNull = f.notNull && !slices.ContainsFunc(t.Args, lifts)
		}
	case dropFields:
		st.edit(plan.Edit{Op: plan.DropFields, When: when, Paths: argPaths(t)}, nil)
	case keepFields:
		st.edit(plan.Edit{Op: plan.KeepFields, When: when, Paths: argPaths(t)}, nil)
	case renameField:
		st.edit(renameEdit(t, when), nil)
		return st.checkDistinct(t)
	default:
		for _, arg := range t.Args {
			edit := plan.Edit{Op: plan.MapFields, When: when}
			if !arg.Star {
				edit.Paths = []plan.Path{pathOf(*arg.Path)}
			}
			st.edit(edit, func(x plan.Expr, name string) plan.Expr { return st.mapped(t, arg, operand{expr: x, at: arg.At}, name) })
		}
	}
	return true
}

func argPaths(t transform) []plan.Path {
	var paths []plan.Path
	for _, arg := range t.Args {
		paths = append(paths, pathOf(*arg.Path))
	}
	return paths
}

func renameEdit(t transform, when plan.Expr) plan.Edit {
	edit := plan.Edit{Op: plan.RenameFields, When: when}
	for _, arg := range t.Args {
		if arg.Star {
			edit.Rest = plan.NameCase(strings.ToLower(arg.As.String()))
			continue
		}
		name := nameOf(arg.As.Parts[len(arg.As.Parts)-1])
		edit.Paths, edit.To = append(edit.Paths, pathOf(*arg.Path)), append(edit.To, plan.Path{name})
	}
	return edit
}

// mapped returns what a transform of values makes of one field.
func (st *stage) mapped(t transform, arg ast.TransformArg, x operand, name string) plan.Expr {
	from := x.expr.Type()
	switch {
	case t.name == castFields:
		to, ok := st.dataType(arg.AsType)
		if !ok {
			return nil
		}
		return st.cast(x, to, true)
	case t.name == toString && from.Kind != types.Bytes, t.name == fn.ToJSON && from.IsNested():
		return st.convert(x, stringType)
	case t.name == toString:
		return st.convert(operand{expr: st.convert(x, jsonType), at: x.at}, stringType) // base64, as it is written
	}
	stringifies := t.name == fn.ToJSON || t.name == fn.ToJSONB
	if stringifies && from.Kind != types.JSON && !from.IsNested() && (from.Kind != types.String || t.name == fn.ToJSON) {
		return x.expr
	}
	args := []operand{{expr: st.convert(x, jsonType), at: x.at}, {expr: plan.StringOf(name), at: x.at}}
	for _, text := range t.strings {
		args = append(args, st.operand(st.scope, text))
	}
	value := operand{expr: st.apply(t.name, t.At, args...), at: x.at}
	if stringifies && from.Kind != types.JSON {
		return st.convert(value, stringType)
	}
	return value.expr
}

func (st *stage) renameKey(t transform, when plan.Expr) {
	if !st.sink.hasRecords() {
		st.warn(t.Name.At, "name the file NAME.records.jsonl, or set envelope = true", "a plain file holds no keys, so %s has no effect", t.name)
		return
	}
	if st.key != nil && len(st.keyRenames) == 0 {
		key := &shape{binder: st.binder, fields: []field{{name: "key", expr: st.key}}}
		for _, arg := range t.Args {
			if !arg.Star {
				key.checkPath(ast.Path{Loc: arg.Path.Loc, Parts: append([]ast.Ident{{Name: "key"}}, arg.Path.Parts...)})
			}
		}
	}
	st.keyRenames = append(st.keyRenames, renameEdit(t, when))
}

// checkField checks a field that transform number n reads. Besides what cannot
// be there, it refuses what would let a field that was meant to go slip through.
func (st *stage) checkField(path ast.Path, n int) bool {
	t, earlier := st.sink.transforms[n], st.sink.transforms[:n]
	for depth := 1; depth < len(path.Parts); depth++ {
		if i := slices.IndexFunc(earlier, func(e transform) bool { return e.stringifies(path.Parts[:depth]) }); i >= 0 {
			st.fail(path.At, "transforms run in a fixed order; change the field in the query instead, as with SELECT * EXCLUDE ("+path.String()+")",
				"%s cannot reach %s: %s runs first, and turns %s into a string", t.name, path, earlier[i].name, ast.Path{Parts: path.Parts[:depth]})
			return false
		}
	}
	head := path.Parts[0]
	i := find(st.fields, head)
	if !st.declares(path) && !st.checkNotCreatedLater(path, n) {
		return false
	}
	switch {
	case i >= 0:
		return st.checkPath(path)
	case st.open != nil:
		st.mention(head)
		st.checkRespelled(path, n)
		return true
	case find(st.rows.fields, head) < 0:
		st.fail(head.At, diag.DidYouMean(head.Name, fieldNames(st.fields)), "%s has no field %q", st.rows.name, head.Name)
	case t.name == dropFields:
		return true // it is gone already
	default:
		st.fail(head.At, "transforms run in a fixed order, after the sink's column list", "%q is gone by the time that %s runs", head.Name, t.name)
	}
	return false
}

// declares reports whether the row is known to have the field at a path.
func (st *stage) declares(path ast.Path) bool {
	i := find(st.fields, path.Parts[0])
	if i < 0 || st.fields[i].expr == nil {
		return i >= 0
	}
	t := st.fields[i].expr.Type()
	for _, part := range path.Parts[1:] {
		if i = pick(structNames(t), part); i < 0 {
			return false
		}
		t = t.Fields[i].Type
	}
	return true
}

func (st *stage) checkNotCreatedLater(path ast.Path, n int) bool {
	makes := func(t transform) bool {
		return slices.ContainsFunc(t.creates(), func(made ast.Path) bool {
			depth := len(made.Parts)
			return depth <= len(path.Parts) && samePath(made.Parts, path.Parts[:depth]) && !st.declares(made)
		})
	}
	transforms := st.sink.transforms
	i := slices.IndexFunc(transforms[n+1:], makes)
	if i < 0 || slices.ContainsFunc(transforms[:n], makes) {
		return true
	}
	st.fail(path.At, "transforms run in a fixed order: use the name that the field has before that",
		"%s runs before %s, which creates %s", transforms[n].name, transforms[n+1+i].name, path)
	return false
}

// checkRespelled warns of a drop that may name a field as a later * AS snake_case will spell it.
func (st *stage) checkRespelled(path ast.Path, n int) {
	respells := func(t transform) bool { return t.name == renameField && renameEdit(t, nil).Rest == plan.SnakeCase }
	head := path.Parts[0]
	if st.sink.transforms[n].name == dropFields && strings.Contains(head.Name, "_") && slices.ContainsFunc(st.sink.transforms[n:], respells) {
		st.warn(head.At, "name it as the input spells it; declare it as a column to silence this",
			"%s runs before names become snake_case, so it drops only a field that is already spelled %q", dropFields, head.Name)
	}
}

// checkCopied refuses a path through a declared array, which has no one value to copy.
func (st *stage) checkCopied(path ast.Path) bool {
	for depth := 1; depth < len(path.Parts); depth++ {
		parent := ast.Path{Parts: path.Parts[:depth]}
		if value := st.valueAt(pathOf(parent)); value != nil && value.Type().Kind == types.Array {
			st.fail(path.At, "pick an element in the query, with [1]", "%s cannot take %s from the array %s", copyField, path, parent)
			return false
		}
	}
	return true
}

// checkTarget checks the parent of a nested field that is about to be set.
func (st *stage) checkTarget(path ast.Path) bool {
	i := find(st.fields, path.Parts[0])
	if i < 0 || st.fields[i].expr == nil {
		return true
	}
	t := st.fields[i].expr.Type()
	for depth, part := range path.Parts[1:] {
		switch t.Kind {
		case types.JSON, types.Map, types.Null:
			return true
		case types.Struct:
			if i = pick(structNames(t), part); i < 0 {
				return true
			}
			t = t.Fields[i].Type
		default:
			st.fail(path.At, "", "%s is %s, which cannot take a field", ast.Path{Parts: path.Parts[:depth+1]}, t)
			return false
		}
	}
	return true
}

// checkDistinct reports two fields that a respelling has given one name.
func (st *stage) checkDistinct(t transform) bool {
	seen := make(map[string]bool)
	for _, f := range st.fields {
		if seen[f.name] {
			st.fail(t.At, "rename or drop one of them", "%s gives two fields the name %q", t.name, f.name)
			return false
		}
		seen[f.name] = true
	}
	return true
}
