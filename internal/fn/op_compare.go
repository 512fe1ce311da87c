package fn

import (
	"bytes"
	"fmt"

	"github.com/streamsql/streamsql/internal/convert"
	"github.com/streamsql/streamsql/internal/decimal"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

// opOrder is the set of outcomes for which a comparison is true.
type opOrder uint8

const (
	opLess opOrder = 1 << iota
	opEqual
	opGreater
)

// holds returns 1 if the set has the outcome of a three-way comparison, else 0.
func (o opOrder) holds(comparison int) int64 {
	return int64(o >> (min(max(comparison, -1), 1) + 1) & 1)
}

// orders reports whether the comparison tells less from greater.
func (o opOrder) orders() bool { return o != opEqual && o != opLess|opGreater }

func opComparison(name string, order opOrder) *Function {
	return opDefine(name, 2, 2, func(args []Arg) (Binding, error) {
		t, err := opComparedType(args[0], args[1])
		if err != nil {
			return Binding{}, err
		}
		for i, arg := range args {
			if order.orders() && arg.Type.IsNested() {
				return Binding{}, &ArgError{
					Index:   i,
					Message: fmt.Sprintf("cannot use %s on %s, which has no order", name, arg.Type),
					Hint:    "compare with = or <>, or compare one of its elements",
				}
			}
		}
		return Binding{Params: []types.Type{t, t}, Result: types.Of(types.Boolean), Kernel: opCompareKernel(t, order)}, nil
	})
}

// opComparedType returns the type in which two operands are compared.
func opComparedType(a, b Arg) (types.Type, error) {
	switch {
	case a.Literal:
		return opLiteralMeets(b.Type), nil
	case b.Literal:
		return opLiteralMeets(a.Type), nil
	case opFitsExactly(b, a.Type):
		return a.Type, nil
	case opFitsExactly(a, b.Type):
		return b.Type, nil
	}
	t, ok := types.Common(a.Type, b.Type)
	if !ok {
		return t, &ArgError{
			Index:   1,
			Message: fmt.Sprintf("cannot compare %s with %s", a.Type, b.Type),
			Hint:    "convert one side with CAST(… AS type)",
		}
	}
	return t, nil
}

func opLiteralMeets(t types.Type) types.Type {
	switch {
	case t.Kind == types.JSON || t.Kind == types.Null:
		return types.Of(types.String)
	case opIsExact(t):
		return types.Of(types.Number)
	}
	return t
}

func opIsExact(t types.Type) bool { return t.IsNumeric() && t.Kind != types.Double }

// opFitsExactly reports whether arg is an exact constant that t holds unchanged.
func opFitsExactly(arg Arg, t types.Type) bool {
	if arg.Const == nil || arg.Const.State[0] != vec.Valid || !opIsExact(arg.Type) || !opIsExact(t) || t.Kind == types.Number {
		return false
	}
	value := opDecAt(arg.Const, arg.Type.Scale, 0)
	scaled, ok := value.Rescale(t.Scale, decimal.TowardZero)
	if !ok || decimal.Compare(scaled, value) != 0 {
		return false
	}
	if t.Kind == types.Decimal {
		return scaled.Digits() <= t.Precision
	}
	n, ok := scaled.Int64()
	return ok && (t.Kind == types.BigInt || n == int64(int32(n)))
}

func opCompareKernel(t types.Type, order opOrder) Kernel {
	switch t.Layout() {
	case types.Ints:
		return func(c Call) { opCompareNumbers(c, c.Args[0].Ints, c.Args[1].Ints, order) }
	case types.Floats:
		return func(c Call) { opCompareNumbers(c, c.Args[0].Floats, c.Args[1].Floats, order) }
	case types.Decs:
		return func(c Call) {
			x, y, out := c.Args[0].Decs, c.Args[1].Decs, c.Out.Ints
			for _, row := range c.Sel {
				out[row] = order.holds(decimal.Compare(x[row], y[row]))
			}
		}
	}
	if t.Kind == types.String || t.Kind == types.Bytes {
		return func(c Call) { opCompareText(c, order) }
	}
	compare := convert.Comparer(t)
	return func(c Call) {
		for _, row := range c.Sel {
			c.Out.Ints[row] = order.holds(compare(c.Args[0], row, c.Args[1], row))
		}
	}
}

// opCompareNumbers has no branch that depends on the data.
func opCompareNumbers[T int64 | float64](c Call, x, y []T, order opOrder) {
	out := c.Out.Ints
	for _, row := range c.Sel {
		a, b := x[row], y[row]
		out[row] = int64(order >> (opBit(a >= b) + opBit(a > b)) & 1)
	}
}

func opBit(b bool) uint8 {
	if b {
		return 1
	}
	return 0
}

func opCompareText(c Call, order opOrder) {
	x, y, out := c.Args[0].Text, c.Args[1].Text, c.Out.Ints
	if order.orders() {
		for _, row := range c.Sel {
			out[row] = order.holds(bytes.Compare(x[row], y[row]))
		}
		return
	}
	want := order == opEqual
	for _, row := range c.Sel {
		out[row] = int64(opBit(bytes.Equal(x[row], y[row]) == want))
	}
}

func opBindDistinct(args []Arg) (Binding, error) {
	t, err := opComparedType(args[0], args[1])
	if err != nil {
		return Binding{}, err
	}
	differ := opCompareKernel(t, opLess|opGreater)
	kernel := func(c Call) {
		x, y, both := c.Args[0].State, c.Args[1].State, c.Arena.Rows(len(c.Sel))
		for _, row := range c.Sel {
			if x[row] == vec.Valid && y[row] == vec.Valid {
				both = append(both, row)
			} else {
				c.Out.SetBool(row, x[row] != y[row])
			}
		}
		c.Sel = both
		differ(c)
	}
	return Binding{Params: []types.Type{t, t}, Result: types.Of(types.Boolean), Kernel: kernel, SeesNulls: true}, nil
}
