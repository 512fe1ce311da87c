package fn

import (
	"fmt"

	"github.com/streamsql/streamsql/internal/convert"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

func opBindConcat(args []Arg) (Binding, error) {
	a, b := args[0], args[1]
	isBytes := func(x, other Arg) bool {
		return x.Type.Kind == types.Bytes && (other.Type.Kind == types.Bytes || opAdapts(other))
	}
	switch {
	case a.Type.IsNested() || b.Type.IsNested():
		return opBindArrayConcat(a.Type, b.Type)
	case isBytes(a, b) || isBytes(b, a):
		return Binding{Params: opTypes(types.Bytes, types.Bytes), Result: types.Of(types.Bytes), Kernel: opBounded("||", opJoinText)}, nil
	}
	binding := Binding{Params: []types.Type{a.Type, b.Type}, Result: types.Of(types.String), Kernel: opJoinText}
	if a.Type.Kind != types.String || b.Type.Kind != types.String {
		left, right := convert.TextWriter(a.Type), convert.TextWriter(b.Type)
		binding.Kernel = func(c Call) {
			for _, row := range c.Sel {
				c.Out.Text[row] = c.Arena.Keep(right(left(c.Arena.Tail(), c.Args[0], row), c.Args[1], row))
			}
		}
	}
	binding.Kernel = opBounded("||", binding.Kernel)
	return binding, nil
}

// opBounded holds the results of a kernel that can double a value to maxResultBytes.
func opBounded(operator string, kernel Kernel) Kernel {
	return func(c Call) {
		kernel(c)
		for _, row := range c.Sel {
			if len(c.Out.Text[row]) > maxResultBytes && c.Out.State[row] == vec.Valid {
				c.Out.Fail(row, vec.Faultf("%s: %v", operator, errTooLarge))
			}
		}
	}
}

func opJoinText(c Call) {
	x, y, out := c.Args[0].Text, c.Args[1].Text, c.Out.Text
	for _, row := range c.Sel {
		out[row] = c.Arena.Keep(append(append(c.Arena.Tail(), x[row]...), y[row]...))
	}
}

func opBindArrayConcat(a, b types.Type) (Binding, error) {
	t, ok := types.Common(a, b)
	if t.Kind == types.JSON && (a.Kind == types.Array || b.Kind == types.Array) {
		t = types.ArrayOf(t)
	}
	if !ok || t.Kind != types.Array {
		return Binding{}, &ArgError{
			Index:   1,
			Message: fmt.Sprintf("cannot compute %s || %s", a, b),
			Hint:    "|| joins two strings, or two arrays of one type: write [x] to add an element, or use CAST",
		}
	}
	return Binding{Params: []types.Type{t, t}, Result: t, Kernel: opBounded("||", opJoinArrays), SeesNulls: true}, nil
}

// opJoinArrays passes over a NULL array, as PostgreSQL does.
func opJoinArrays(c Call) {
	x, y := c.Args[0], c.Args[1]
	for _, row := range c.Sel {
		switch left, right := x.Text[row], y.Text[row]; {
		case y.State[row] == vec.Null:
			c.Out.CopyRow(row, x, row)
		case x.State[row] == vec.Null || len(left) == len("[]"):
			c.Out.Text[row] = right
		case len(right) == len("[]"):
			c.Out.Text[row] = left
		default:
			joined := append(append(c.Arena.Tail(), left[:len(left)-1]...), ',')
			c.Out.Text[row] = c.Arena.Keep(append(joined, right[1:]...))
		}
	}
}
