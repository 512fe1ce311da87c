package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/internal/ast"
	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/internal/fn"
	"github.com/streamsql/streamsql/internal/plan"
)

// The transforms that package fn does not name.
const (
	headerToField   = "HeaderToFieldCustom"
	copyField       = "CopyField"
	toString        = "ToStringJ"
	castFields      = "CastFields"
	markOptional    = "MarkColumnsAsOptional"
	dropFields      = "DropFields"
	keepFields      = "KeepFields"
	renameField     = "RenameFields"
	renameKeyFields = "RenameKeyFields"
)

// An argForm is a way to write an argument of a transform.
type argForm uint8

const (
	formField   argForm = 1 << iota // a
	formStar                        // *
	formFieldAs                     // a AS b
	formStarAs                      // * AS snake_case
	formHeader                      // 'name' AS b
	formCast                        // a AS DECIMAL(12,2)
	formText                        // 'text'
)

// A transformSpec says when a transform runs and how it is written.
type transformSpec struct {
	name    string
	rank    int // transforms of one rank run in the order written
	forms   argForm
	texts   int // the strings that follow its fields
	example string
}

var transformSpecs = []transformSpec{
	{headerToField, 1, formHeader, 0, "'trace-id' AS trace"},
	{copyField, 2, formFieldAs, 0, "a AS b"},
	{fn.ToJSON, 3, formField | formStar, 0, "a, b"},
	{fn.ToJSONB, 4, formField | formStar, 0, "a, b"},
	{fn.ToInt, 5, formField, 0, "a, b"},
	{fn.ToFloat, 6, formField, 0, "a, b"},
	{toString, 7, formField, 0, "a, b"},
	{castFields, 7, formCast, 0, "a AS DECIMAL(12,2)"},
	{fn.StringReplace, 8, formField, 2, "a, 'regex', 'with $1'"},
	{fn.AddSuffix, 9, formField, 1, "a, 'text'"},
	{markOptional, 10, formField | formStar, 0, "a, b"},
	{dropFields, 11, formField, 0, "a, b.c"},
	{keepFields, 11, formField, 0, "a, b"},
	{renameField, 12, formFieldAs | formStarAs, 0, "a AS b, * AS snake_case"},
	{renameKeyFields, 13, formFieldAs | formStarAs, 0, "id AS order_id"},
}

// A transform is an entry of a TRANSFORM list that is well formed. Its Args are
// only its fields.
type transform struct {
	transformSpec
	ast.Transform
	strings []*ast.String
}

// transforms checks a TRANSFORM list, and puts it in the order in which it runs.
func (s *script) transforms(list []ast.Transform) []transform {
	var checked []transform
	for _, syntax := range list {
		i := slices.IndexFunc(transformSpecs, func(spec transformSpec) bool { return strings.EqualFold(spec.name, syntax.Name.Name) })
		if i < 0 {
			s.unknownTransform(syntax.Name)
		} else if t := (transform{transformSpec: transformSpecs[i], Transform: syntax}); s.checkArgs(&t) {
			checked = append(checked, t)
		}
	}
	slices.SortStableFunc(checked, func(a, b transform) int { return cmp.Compare(a.rank, b.rank) })
	return checked
}

func (s *script) unknownTransform(name ast.Ident) {
	var names []string
	for _, spec := range transformSpecs {
		names = append(names, spec.name)
	}
	s.fail(name.At, cmp.Or(diag.DidYouMean(name.Name, names), "the transforms are "+strings.Join(names, ", ")), "there is no transform %q", name.Name)
}

func (s *script) checkArgs(t *transform) bool {
	usage := "write, say, " + t.name + "(" + t.example + ")"
	fields := len(t.Args) - t.texts
	if fields < 1 {
		s.fail(t.At, usage, "%s has too few arguments", t.name)
		return false
	}
	for i, arg := range t.Args {
		allowed := t.forms
		if i >= fields {
			allowed = formText
			t.strings = append(t.strings, arg.String)
		}
		if formOf(arg)&allowed == 0 {
			s.fail(arg.At, usage, "%s does not take this argument", t.name)
			return false
		}
	}
	t.Args = t.Args[:fields]
	return t.forms&formStarAs == 0 || s.checkRenames(t)
}

func formOf(arg ast.TransformArg) argForm {
	switch {
	case arg.AsType != nil && arg.Path != nil:
		return formCast
	case arg.AsType != nil:
		return 0
	case arg.Star && arg.As != nil:
		return formStarAs
	case arg.Star:
		return formStar
	case arg.String != nil && arg.As != nil:
		return formHeader
	case arg.String != nil:
		return formText
	case arg.As != nil:
		return formFieldAs
	}
	return formField
}

func (s *script) checkRenames(t *transform) bool {
	cases := []string{string(plan.SnakeCase), string(plan.LowerCase), string(plan.UpperCase)}
	from, to := make(map[string]bool), make(map[string]bool)
	for _, arg := range t.Args {
		source, target := "*", ""
		if !arg.Star {
			source, target = ast.Path{Parts: arg.Path.Parts}.String(), renamedPath(arg).String()
		}
		switch {
		case arg.Star && !slices.Contains(cases, strings.ToLower(arg.As.String())):
			s.fail(arg.As.At, "write snake_case, lower or upper", "%q is not a way to respell names", arg.As)
		case !arg.Star && len(arg.As.Parts) > 1 && !strings.EqualFold(target, arg.As.String()):
			s.fail(arg.As.At, "to move it, use CopyField and DropFields", "%s renames a field where it is, and cannot move it", t.name)
		case from[source]:
			s.fail(arg.At, "to have it under two names, use CopyField", "%s renames %s twice", t.name, source)
		case to[target]:
			s.fail(arg.As.At, "", "%s gives two fields the name %s", t.name, target)
		default:
			from[source], to[target] = true, true
			continue
		}
		return false
	}
	return true
}

// renamedPath returns where a renamed field ends up.
func renamedPath(arg ast.TransformArg) ast.Path {
	parent := arg.Path.Parts[:len(arg.Path.Parts)-1]
	return ast.Path{Loc: arg.As.Loc, Parts: append(slices.Clone(parent), arg.As.Parts[len(arg.As.Parts)-1])}
}

// creates returns the fields of the value that t makes.
func (t transform) creates() []ast.Path {
	var paths []ast.Path
	for _, arg := range t.Args {
		switch {
		case t.name == headerToField || t.name == copyField:
			paths = append(paths, *arg.As)
		case t.name == renameField && !arg.Star:
			paths = append(paths, renamedPath(arg))
		}
	}
	return paths
}

// stringifies reports whether t turns the field at a path into a string, if it is an object.
func (t transform) stringifies(path []ast.Ident) bool {
	return slices.ContainsFunc(t.Args, func(arg ast.TransformArg) bool {
		switch t.name {
		case fn.ToJSON, fn.ToJSONB, toString, fn.StringReplace, fn.AddSuffix:
		case castFields:
			if typeNames[arg.AsType.Name] != stringType.Kind {
				return false
			}
		default:
			return false
		}
		return arg.Star && len(path) == 1 || !arg.Star && samePath(arg.Path.Parts, path)
	})
}

// samePath reports whether two paths can pick the same field.
func samePath(a, b []ast.Ident) bool {
	return slices.EqualFunc(a, b, func(x, y ast.Ident) bool { return x.Matches(y.Name) || y.Matches(x.Name) })
}
