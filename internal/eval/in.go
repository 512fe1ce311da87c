package eval

import (
	"maps"
	"slices"

	"github.com/streamsql/streamsql/internal/convert"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

// in gives what the OR of its equalities would.
type in struct {
	x       Expr
	search  search // of the constants
	hasNull bool   // one of them is NULL
	others  []Expr
	compare func(a *vec.Vector, i int32, b *vec.Vector, j int32) int
}

// A search stores, for each Valid row of x, whether a set holds it.
type search func(a *vec.Arena, out, x *vec.Vector, sel []int32)

func compileIn(e *plan.In) Expr {
	t := e.X.Type()
	n := &in{x: Compile(e.X)}
	var values []*vec.Vector
	for _, item := range e.List {
		compiled := Compile(item)
		switch value := fixedValue(item, compiled); {
		case value == nil:
			n.others = append(n.others, compiled)
		case value.State[0] == vec.Null:
			n.hasNull = true
		default:
			values = append(values, value)
		}
	}
	switch {
	case t.Layout() == types.Ints:
		n.search = searchInts(values)
	case t.Kind == types.String || t.Kind == types.Bytes:
		n.search = searchText(values)
	default:
		n.search = searchKeys(values, convert.KeyWriter(t))
	}
	if len(n.others) > 0 {
		n.compare = convert.Comparer(t)
	}
	return n
}

// fixedValue returns the one value that e always has, or nil.
func fixedValue(e plan.Expr, compiled Expr) *vec.Vector {
	if c, ok := compiled.(*constant); ok {
		return c.value
	}
	if len(plan.Uses(e)) > 0 || plan.IsVolatile(e) {
		return nil
	}
	value, _ := evalOnce(compiled) // one that fails must do so for each row that needs it
	return value
}

func (n *in) Eval(a *vec.Arena, b *vec.Batch, sel []int32) *vec.Vector {
	x, out := n.x.Eval(a, b, sel), a.Vector(types.Ints, b.Len)
	valid := sel
	if !allValid(x, sel) {
		for _, row := range sel {
			out.CopyState(row, x, row)
		}
		valid = validRows(a, x, sel)
	}
	n.search(a, out, x, valid)
	if n.hasNull {
		for _, row := range valid {
			if out.Ints[row] == 0 {
				out.State[row] = vec.Null
			}
		}
	}
	if len(n.others) > 0 {
		n.compareOthers(a, b, sel, out, x)
	}
	return out
}

func (n *in) compareOthers(a *vec.Arena, b *vec.Batch, open []int32, out, x *vec.Vector) {
	buffer := a.Rows(len(open))
	mark := a.Mark()
	for _, other := range n.others {
		rest := buffer
		for _, row := range open {
			if !out.IsTrue(row) && x.State[row] != vec.Failed {
				rest = append(rest, row)
			}
		}
		if open = rest; len(open) == 0 {
			return
		}
		v := other.Eval(a, b, open)
		for _, row := range open {
			if v.State[row] != vec.Valid {
				weaken(out, v, row)
			} else if x.State[row] == vec.Valid && n.compare(x, row, v, row) == 0 {
				out.State[row], out.Ints[row] = vec.Valid, 1
			}
		}
		a.Release(mark)
	}
}

// Up to this many constants, a scan is quicker than a hash.
const maxScanned = 8

func searchInts(values []*vec.Vector) search {
	set := make(map[int64]bool, len(values))
	for _, v := range values {
		set[v.Ints[0]] = true
	}
	if len(set) > maxScanned {
		return func(_ *vec.Arena, out, x *vec.Vector, sel []int32) {
			for _, row := range sel {
				out.SetBool(row, set[x.Ints[row]])
			}
		}
	}
	few := slices.Collect(maps.Keys(set))
	return func(_ *vec.Arena, out, x *vec.Vector, sel []int32) {
		for _, row := range sel {
			out.SetBool(row, slices.Contains(few, x.Ints[row]))
		}
	}
}

func searchText(values []*vec.Vector) search {
	set := make(map[string]bool, len(values))
	for _, v := range values {
		set[string(v.Text[0])] = true
	}
	if len(set) > maxScanned {
		return func(_ *vec.Arena, out, x *vec.Vector, sel []int32) {
			for _, row := range sel {
				out.SetBool(row, set[string(x.Text[row])])
			}
		}
	}
	few := slices.Collect(maps.Keys(set))
	return func(_ *vec.Arena, out, x *vec.Vector, sel []int32) {
		for _, row := range sel {
			text := x.Text[row]
			out.SetBool(row, slices.ContainsFunc(few, func(s string) bool { return s == string(text) }))
		}
	}
}

// searchKeys serves the types whose equal values can be held in different ways.
func searchKeys(values []*vec.Vector, writeKey convert.Writer) search {
	set := make(map[string]bool, len(values))
	for _, v := range values {
		set[string(writeKey(nil, v, 0))] = true
	}
	return func(a *vec.Arena, out, x *vec.Vector, sel []int32) {
		key := a.Tail()
		for _, row := range sel {
			key = writeKey(key[:0], x, row)
			out.SetBool(row, set[string(key)])
		}
	}
}
