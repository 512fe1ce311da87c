package fn

import (
	"math"

	"github.com/streamsql/streamsql/internal/decimal"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

// A quotient has at least this many places, and no result gives up more to fit.
const opLeastScale = 6

// opDecimalResult follows Flink SQL, so that a job gives the same digits there.
func opDecimalResult(symbol byte, a, b types.Type) types.Type {
	wholeA, wholeB := a.Precision-a.Scale, b.Precision-b.Scale
	var whole, scale int
	switch symbol {
	case '*':
		whole, scale = wholeA+wholeB+1, a.Scale+b.Scale
	case '/':
		whole, scale = wholeA+b.Scale, max(opLeastScale, a.Scale+b.Precision+1)
	case '%':
		whole, scale = min(wholeA, wholeB), max(a.Scale, b.Scale)
	default:
		whole, scale = max(wholeA, wholeB)+1, max(a.Scale, b.Scale)
	}
	if whole+scale > types.MaxPrecision {
		return types.DecimalOf(types.MaxPrecision, max(types.MaxPrecision-whole, min(scale, opLeastScale)))
	}
	return types.DecimalOf(whole+scale, scale)
}

// opDecAt reads a row of any exact type, whose scale is given.
func opDecAt(v *vec.Vector, scale int, row int32) decimal.Dec {
	if v.Layout == types.Ints {
		return decimal.FromInt(v.Ints[row], scale)
	}
	return v.Decs[row]
}

func opPow10(n int) int64 { return int64(math.Pow10(n)) } // exact up to 10^22

// decimals returns the kernel for a DECIMAL result.
func (m *opMath) decimals() Kernel {
	scale := m.result.Scale
	if m.result.Layout() == types.Ints && !m.divides() {
		return m.smallDecimals()
	}
	switch m.symbol {
	case '+':
		return m.exact(func(a, b decimal.Dec) (decimal.Dec, bool) { return opAddScale(a, b, scale) })
	case '-':
		return m.exact(func(a, b decimal.Dec) (decimal.Dec, bool) { return opAddScale(a, b.Neg(), scale) })
	case '*':
		if m.left.Layout() == types.Ints && m.right.Layout() == types.Ints && scale == m.left.Scale+m.right.Scale {
			return m.wideProducts
		}
		return m.exact(func(a, b decimal.Dec) (decimal.Dec, bool) { return decimal.MulScale(a, b, scale) })
	case '/':
		return m.exact(func(a, b decimal.Dec) (decimal.Dec, bool) { return decimal.Div(a, b, scale) })
	}
	return m.exact(func(a, b decimal.Dec) (decimal.Dec, bool) { return decimal.Rem(a, b).Rescale(scale, decimal.HalfAway) })
}

// smallDecimals needs no checks: the result's precision holds every outcome.
func (m *opMath) smallDecimals() Kernel {
	if m.symbol == '*' {
		return func(c Call) {
			x, y, out := c.Args[0].Ints, c.Args[1].Ints, c.Out.Ints
			for _, row := range c.Sel {
				out[row] = x[row] * y[row]
			}
		}
	}
	leftUnit, rightUnit := opPow10(m.result.Scale-m.left.Scale), opPow10(m.result.Scale-m.right.Scale)
	if m.symbol == '-' {
		rightUnit = -rightUnit
	}
	return func(c Call) {
		x, y, out := c.Args[0].Ints, c.Args[1].Ints, c.Out.Ints
		for _, row := range c.Sel {
			out[row] = x[row]*leftUnit + y[row]*rightUnit
		}
	}
}

// wideProducts needs no checks either: two factors of 64 bits give at most 38 digits.
func (m *opMath) wideProducts(c Call) {
	x, y, out := c.Args[0].Ints, c.Args[1].Ints, c.Out.Decs
	for _, row := range c.Sel {
		hi, lo := opMul128(x[row], y[row])
		out[row] = decimal.Dec{Hi: hi, Lo: lo, Scale: int32(m.result.Scale)}
	}
}

// opAddScale rounds a sum once.
func opAddScale(a, b decimal.Dec, scale int) (decimal.Dec, bool) {
	sum, ok := decimal.Add(a, b)
	if !ok || int(sum.Scale) == scale {
		return sum, ok
	}
	if a.Scale > b.Scale {
		a, b = b, a
	}
	if int(sum.Scale) > scale && sum.Scale < b.Scale {
		// Add had to round. Cutting the sum short instead cannot carry it over a half.
		cut := decimal.Floor
		if sum.Sign() < 0 {
			cut = decimal.Ceil
		}
		b, _ = b.Rescale(int(sum.Scale), cut)
		sum, _ = decimal.Add(a, b)
	}
	return sum.Rescale(scale, decimal.HalfAway)
}

// numbers returns the kernel for a NUMERIC result.
func (m *opMath) numbers() Kernel {
	switch m.symbol {
	case '+':
		return m.exact(decimal.Add)
	case '-':
		return m.exact(decimal.Sub)
	case '*':
		return m.exact(decimal.Mul)
	case '/':
		return m.exact(decimal.Quo)
	}
	return m.exact(func(a, b decimal.Dec) (decimal.Dec, bool) { return decimal.Rem(a, b), true })
}

// exact returns a kernel that computes in 128 bits, whatever the layouts are.
func (m *opMath) exact(compute func(a, b decimal.Dec) (decimal.Dec, bool)) Kernel {
	divides := m.divides()
	return func(c Call) {
		x, y := c.Args[0], c.Args[1]
		for _, row := range c.Sel {
			a, b := opDecAt(x, m.left.Scale, row), opDecAt(y, m.right.Scale, row)
			if divides && b.Sign() == 0 {
				m.divisionByZero(c, row)
				continue
			}
			result, ok := compute(a, b)
			if ok && c.Out.Layout == types.Ints {
				c.Out.Ints[row], ok = result.Int64()
			} else if ok {
				c.Out.Decs[row] = result
			}
			if !ok {
				m.overflow(c, row)
			}
		}
	}
}

// quotients divides integers and NUMERICs to a DOUBLE.
func (m *opMath) quotients(c Call) {
	x, y, out := c.Args[0], c.Args[1], c.Out.Floats
	for _, row := range c.Sel {
		a, b := opDecAt(x, 0, row), opDecAt(y, 0, row)
		if b.Sign() == 0 {
			m.divisionByZero(c, row)
			continue
		}
		p, exactP := opExactFloat(a)
		q, exactQ := opExactFloat(b)
		if exactP && exactQ && a.Scale == b.Scale && p != 0 {
			out[row] = p / q
			continue
		}
		quotient, ok := decimal.Quo(a, b)
		if out[row] = quotient.Float(); !ok || math.IsInf(out[row], 0) {
			m.overflow(c, row)
		}
	}
}

// opExactFloat returns the unscaled integer of d, if a DOUBLE holds it exactly.
func opExactFloat(d decimal.Dec) (float64, bool) {
	n, ok := d.Int64()
	return float64(n), ok && -1<<53 <= n && n <= 1<<53
}
