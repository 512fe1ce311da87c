package bind

import (
	"bytes"
	"slices"

	"github.com/streamsql/streamsql/internal/ast"
	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/internal/fn"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/rawjson"
	"github.com/streamsql/streamsql/internal/types"
)

func (b *binder) compare(op ast.Op, at diag.Span, left, right operand) plan.Expr {
	if spoiled(left, right) {
		return nil
	}
	if op == ast.OpEq || op == ast.OpNe {
		if left.kind() == types.Null || right.kind() == types.Null {
			b.warn(at, "write IS NULL or IS NOT NULL", "a comparison with NULL is never true")
		}
	}
	return b.apply(string(op), at, b.meeting(left, right, op), b.meeting(right, left, op))
}

// meeting makes a string literal JSON if it is compared with JSON, so that
// amount > '${MIN}' compares numbers. Equality with text that no number is
// normalised to compares spellings instead, so that '1.10' finds the cell 1.10.
func (b *binder) meeting(x, other operand, op ast.Op) operand {
	if !x.literal || other.kind() != types.JSON {
		return x
	}
	equality := op == ast.OpEq || op == ast.OpNe || op == ast.OpDistinct
	if equality && !isNormalNumber(x.expr.(*plan.Const).Value.Text[0]) {
		return x
	}
	return operand{expr: b.convert(x, jsonType), at: x.at}
}

func isNormalNumber(text []byte) bool {
	padded := bytes.ContainsRune(text, '.') && bytes.HasSuffix(text, []byte("0"))
	return rawjson.IsNumber(text) && !padded && !bytes.ContainsAny(text, "eE") && string(text) != "-0"
}

func (b *binder) between(sc *scope, e *ast.Between) plan.Expr {
	low, high := b.operand(sc, e.Low), b.operand(sc, e.High)
	return b.once(b.operand(sc, e.X), func(x operand) plan.Expr {
		return combine(false, b.compare(ast.OpGe, e.At, x, low), b.compare(ast.OpLe, e.At, x, high))
	})
}

func (b *binder) like(sc *scope, e *ast.Like) plan.Expr {
	args := b.operands(sc, e.X, e.Pattern)
	if e.Escape != nil {
		args = append(args, b.operand(sc, e.Escape))
	}
	if e.Fold {
		return b.apply(fn.ILike, e.At, args...)
	}
	return b.apply(fn.Like, e.At, args...)
}

// An inGroup is the items of an IN list that are compared as one type.
type inGroup struct {
	as    types.Type
	items []operand
}

// in binds x IN (list) to mean x = item OR …. Only JSON can be compared with
// items of unlike types, and then needs a test for each type.
func (b *binder) in(sc *scope, e *ast.In) plan.Expr {
	x := b.operand(sc, e.X)
	items := b.operands(sc, e.List...)
	if x.expr == nil || spoiled(items...) {
		return nil
	}
	var groups []inGroup
	for _, item := range items {
		item = b.meeting(item, x, ast.OpEq)
		binding, ok := b.binding(fn.Operator(string(ast.OpEq)), item.at, []operand{x, item})
		if !ok {
			return nil
		}
		groups = addToGroup(groups, binding.Params[0], item)
	}
	build := func(x operand) plan.Expr {
		var tests []plan.Expr
		for _, g := range groups {
			tests = append(tests, b.inList(x, g))
		}
		return combine(true, tests...)
	}
	if len(groups) == 1 {
		return build(x)
	}
	return b.once(x, build)
}

func addToGroup(groups []inGroup, as types.Type, item operand) []inGroup {
	exact := func(t types.Type) bool { return t.IsNumeric() && t.Kind != types.Double }
	for i, g := range groups {
		if exact(g.as) && exact(as) {
			groups[i].as, _ = types.Common(g.as, as)
		} else if !g.as.Equal(as) {
			continue
		}
		groups[i].items = append(g.items, item)
		return groups
	}
	return append(groups, inGroup{as: as, items: []operand{item}})
}

func (b *binder) inList(x operand, g inGroup) plan.Expr {
	in := &plan.In{X: b.convert(x, g.as), List: make([]plan.Expr, len(g.items))}
	for i, item := range g.items {
		if in.List[i] = b.convert(item, g.as); in.List[i] == nil || in.X == nil {
			return nil
		}
	}
	return in
}

func (b *binder) caseExpr(sc *scope, e *ast.Case) plan.Expr {
	var results []operand
	for _, w := range e.Whens {
		results = append(results, b.operand(sc, w.Then))
	}
	otherwise := operand{expr: plan.NullOf(types.Of(types.Null)), at: e.At}
	if e.Else != nil {
		otherwise = b.operand(sc, e.Else)
	}
	build := func(test func(ast.Expr) plan.Expr) plan.Expr {
		var whens []plan.Expr
		for _, w := range e.Whens {
			whens = append(whens, test(w.Cond))
		}
		return b.branches(whens, append(results, otherwise), "the results of a CASE")
	}
	if e.Operand == nil {
		return build(func(cond ast.Expr) plan.Expr { return b.condition(sc, cond) })
	}
	return b.once(b.operand(sc, e.Operand), func(x operand) plan.Expr {
		return build(func(value ast.Expr) plan.Expr { return b.compare(ast.OpEq, value.Span(), x, b.operand(sc, value)) })
	})
}

// branches builds a CASE from conditions, a result for each, and a last result.
func (b *binder) branches(whens []plan.Expr, results []operand, what string) plan.Expr {
	values := b.unify(results, what)
	if values == nil || slices.Contains(whens, nil) {
		return nil
	}
	c := &plan.Case{Else: values[len(whens)]}
	for i, when := range whens {
		c.Branches = append(c.Branches, plan.Branch{When: when, Then: values[i]})
	}
	return c
}
