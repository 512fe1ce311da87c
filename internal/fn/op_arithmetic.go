package fn

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

// An opMath is one use of + - * / or %.
type opMath struct {
	symbol      byte
	left, right types.Type
	result      types.Type
	show        [2]opShower
}

func opArithmetic(symbol byte) *Function {
	return opDefine(string(symbol), 2, 2, func(args []Arg) (Binding, error) {
		m := &opMath{symbol: symbol}
		var kernel Kernel
		if opIsTemporal(args[0].Type) || opIsTemporal(args[1].Type) {
			kernel = m.bindTemporal(args[0], args[1])
		} else {
			kernel = m.bindNumeric(args[0], args[1])
		}
		if kernel == nil {
			return Binding{}, opMathError(symbol, args)
		}
		m.show = [2]opShower{opShowerOf(args[0], m.left), opShowerOf(args[1], m.right)}
		return Binding{Params: []types.Type{m.left, m.right}, Result: m.result, Kernel: kernel}, nil
	})
}

func opMathError(symbol byte, args []Arg) error {
	a, b := args[0].Type, args[1].Type
	err := &ArgError{Index: 1, Message: fmt.Sprintf("cannot compute %s %c %s", a, symbol, b), Hint: "convert an operand with CAST(… AS type)"}
	if !a.IsNumeric() && !opIsTemporal(a) && !opAdapts(args[0]) {
		err.Index = 0
	}
	switch {
	case symbol == '+' && a.Kind == types.String && b.Kind == types.String:
		err.Hint = "join strings with ||"
	case a.Kind == types.Timestamp && b.IsNumeric():
		err.Hint = "give the number a unit, as in n * INTERVAL '1' SECOND"
	}
	return err
}

// opNumberType returns the type as which arg is read in arithmetic beside other.
func opNumberType(arg, other Arg) types.Type {
	switch {
	case !opAdapts(arg):
		return arg.Type
	case arg.Type.Kind != types.Null || other.Literal || other.Type.Kind == types.JSON:
		return types.Of(types.Number)
	case other.Type.Kind == types.Null:
		return types.Of(types.BigInt)
	}
	return other.Type
}

// bindNumeric settles the types, and returns nil if they are not numbers.
func (m *opMath) bindNumeric(a, b Arg) Kernel {
	m.left, m.right = opNumberType(a, b), opNumberType(b, a)
	either := func(k types.Kind) bool { return m.left.Kind == k || m.right.Kind == k }
	switch {
	case !m.left.IsNumeric() || !m.right.IsNumeric():
		return nil
	case either(types.Double):
		m.result = types.Of(types.Double)
		m.left, m.right = m.result, m.result
		return m.floats
	case either(types.Number) && m.symbol == '/' && !either(types.Decimal):
		m.result = types.Of(types.Double)
		return m.quotients
	case either(types.Number):
		m.result = types.Of(types.Number)
		return m.numbers()
	case either(types.Decimal):
		m.result = opDecimalResult(m.symbol, m.left.AsDecimal(), m.right.AsDecimal())
		return m.decimals()
	case m.symbol == '/':
		m.result = types.Of(types.Double)
		return m.quotients
	}
	m.result = types.Of(types.BigInt)
	return m.integers
}

func (m *opMath) describe(c Call, row int32) string {
	return fmt.Sprintf("%s %c %s", m.show[0](c.Args[0], row), m.symbol, m.show[1](c.Args[1], row))
}

func (m *opMath) overflow(c Call, row int32) {
	if k := m.result.Kind; k == types.Date || k == types.Timestamp {
		c.Out.Fail(row, vec.Faultf("%s is outside the years 1 to 9999", m.describe(c, row)))
		return
	}
	c.Out.Fail(row, vec.Faultf("%s overflows %s", m.describe(c, row), m.result))
}

func (m *opMath) divisionByZero(c Call, row int32) {
	c.Out.Fail(row, vec.Faultf("division by zero in %s", m.describe(c, row)))
}

func (m *opMath) divides() bool { return m.symbol == '/' || m.symbol == '%' }

func opAdd64(a, b int64) (int64, bool) {
	sum := a + b
	return sum, (a^sum)&(b^sum) >= 0
}

func opSub64(a, b int64) (int64, bool) {
	difference := a - b
	return difference, (a^b)&(a^difference) >= 0
}

func opMul64(a, b int64) (int64, bool) {
	hi, lo := opMul128(a, b)
	return int64(lo), hi == int64(lo)>>63
}

// opMul128 returns a product in two's complement.
func opMul128(a, b int64) (hi int64, lo uint64) {
	unsigned, lo := bits.Mul64(uint64(a), uint64(b))
	return int64(unsigned) - (a >> 63 & b) - (b >> 63 & a), lo
}

func (m *opMath) integers(c Call) {
	x, y, out := c.Args[0].Ints, c.Args[1].Ints, c.Out.Ints
	var ok bool
	switch m.symbol {
	case '+':
		for _, row := range c.Sel {
			if out[row], ok = opAdd64(x[row], y[row]); !ok {
				m.overflow(c, row)
			}
		}
	case '-':
		for _, row := range c.Sel {
			if out[row], ok = opSub64(x[row], y[row]); !ok {
				m.overflow(c, row)
			}
		}
	case '*':
		for _, row := range c.Sel {
			if out[row], ok = opMul64(x[row], y[row]); !ok {
				m.overflow(c, row)
			}
		}
	case '%':
		for _, row := range c.Sel {
			if y[row] == 0 {
				m.divisionByZero(c, row)
			} else {
				out[row] = x[row] % y[row]
			}
		}
	}
}

func (m *opMath) floats(c Call) {
	x, y, out := c.Args[0].Floats, c.Args[1].Floats, c.Out.Floats
	for _, row := range c.Sel {
		a, b := x[row], y[row]
		var result float64
		switch m.symbol {
		case '+':
			result = a + b
		case '-':
			result = a - b
		case '*':
			result = a * b
		case '/':
			result = a / b
		case '%':
			result = math.Mod(a, b)
		}
		switch {
		case math.Abs(result) <= math.MaxFloat64:
			out[row] = result
		case b == 0:
			m.divisionByZero(c, row)
		default:
			m.overflow(c, row)
		}
	}
}

func opBindNegate(args []Arg) (Binding, error) {
	t := args[0].Type
	switch {
	case t.IsInteger() || t.Kind == types.Null:
		t = types.Of(types.BigInt)
	case opAdapts(args[0]):
		t = types.Of(types.Number)
	case !t.IsNumeric() && t.Kind != types.Interval && t.Kind != types.Months:
		return Binding{}, &ArgError{Message: fmt.Sprintf("cannot negate %s", t), Hint: "convert it to a number with CAST(… AS type)"}
	}
	show := opShowerOf(args[0], t)
	kernel := func(c Call) {
		x := c.Args[0]
		for _, row := range c.Sel {
			switch {
			case x.Layout == types.Floats:
				c.Out.Floats[row] = 0 - x.Floats[row] // never -0
			case x.Layout == types.Decs:
				c.Out.Decs[row] = x.Decs[row].Neg()
			case x.Ints[row] == math.MinInt64:
				c.Out.Fail(row, vec.Faultf("-(%s) overflows %s", show(x, row), t))
			default:
				c.Out.Ints[row] = -x.Ints[row]
			}
		}
	}
	return Binding{Params: []types.Type{t}, Result: t, Kernel: kernel}, nil
}
