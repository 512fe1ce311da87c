package fn

import (
	"math"
	"time"

	"github.com/streamsql/streamsql/internal/convert"
	"github.com/streamsql/streamsql/internal/decimal"
	"github.com/streamsql/streamsql/internal/types"
)

const opDay = int64(24 * time.Hour / time.Microsecond)

func opIsTemporal(t types.Type) bool { return t.Kind >= types.Date && t.Kind <= types.Months }
func opIsSpan(k types.Kind) bool     { return k == types.Interval || k == types.Months }

// temporalType returns the type as which arg is read beside other, one of the
// two being a time or an interval.
func (m *opMath) temporalType(arg Arg, other types.Kind, first bool) types.Type {
	kind := types.Interval
	switch text, known := opConstText(arg); {
	case !opAdapts(arg):
		return arg.Type
	case m.symbol != '+' && m.symbol != '-':
		kind = types.Number
	case arg.Type.Kind == types.Null:
		if opIsSpan(other) || first && m.symbol == '-' {
			kind = other
		}
	case arg.Type.Kind == types.JSON || known && opLooksLikeDate(text):
		if kind = other; opIsSpan(other) {
			kind = types.Timestamp
		}
	case known:
		if _, t, err := convert.ParseInterval(text); err == nil {
			return t
		}
	}
	return types.Of(kind)
}

func opLooksLikeDate(text string) bool {
	_, err := time.Parse(time.DateOnly, text[:min(len(text), len(time.DateOnly))])
	return err == nil
}

// bindTemporal settles the types, and returns nil if the operator has no meaning for them.
func (m *opMath) bindTemporal(a, b Arg) Kernel {
	m.left, m.right = m.temporalType(a, b.Type.Kind, true), m.temporalType(b, a.Type.Kind, false)
	switch m.symbol {
	case '*', '/':
		return m.bindScaling()
	case '-':
		if step := m.bindDifference(); step != nil {
			return m.steps(step)
		}
		if step := m.bindShift(&m.left, m.right); step != nil {
			return m.steps(func(x, y int64) (int64, bool) {
				result, ok := step(x, -y)
				return result, ok && y != math.MinInt64
			})
		}
	case '+':
		if step := m.bindShift(&m.left, m.right); step != nil {
			return m.steps(step)
		}
		if step := m.bindShift(&m.right, m.left); step != nil {
			return m.steps(func(x, y int64) (int64, bool) { return step(y, x) })
		}
	}
	return nil
}

// An opStep combines two values, and reports whether the result is in range.
type opStep func(x, y int64) (int64, bool)

func (m *opMath) steps(step opStep) Kernel {
	return func(c Call) {
		x, y, out := c.Args[0].Ints, c.Args[1].Ints, c.Out.Ints
		for _, row := range c.Sel {
			var ok bool
			if out[row], ok = step(x[row], y[row]); !ok {
				m.overflow(c, row)
			}
		}
	}
}

// bindDifference is for a time less another.
func (m *opMath) bindDifference() opStep {
	t, ok := types.Common(m.left, m.right)
	if !ok || opIsSpan(t.Kind) {
		return nil
	}
	m.left, m.right, m.result = t, t, types.Of(types.Interval)
	if t.Kind == types.Date {
		m.result = types.Of(types.BigInt)
	}
	return opSub64
}

// bindShift is for a time or an interval that is moved by an amount.
func (m *opMath) bindShift(moved *types.Type, by types.Type) opStep {
	if moved.Kind == types.Date && opIsSpan(by.Kind) {
		*moved = types.Of(types.Timestamp)
	}
	m.result = *moved
	switch kind := moved.Kind; {
	case kind == types.Date && by.IsInteger():
		return opAddWithin(convert.MinDate, convert.MaxDate)
	case kind == types.Timestamp && by.Kind == types.Interval:
		return opAddWithin(convert.MinTimestamp, convert.MaxTimestamp)
	case kind == types.Timestamp && by.Kind == types.Months:
		return opAddMonths
	case kind == types.Time && by.Kind == types.Interval:
		return func(x, y int64) (int64, bool) { return (x + y%opDay + opDay) % opDay, true }
	case opIsSpan(kind) && by.Kind == kind:
		return opAdd64
	}
	return nil
}

func opAddWithin(least, most int64) opStep {
	return func(x, y int64) (int64, bool) {
		sum, ok := opAdd64(x, y)
		return sum, ok && least <= sum && sum <= most
	}
}

// opAddMonths keeps the day of the month, or takes the last day of a shorter one.
func opAddMonths(micros, months int64) (int64, bool) {
	t := time.UnixMicro(micros).UTC()
	year, month, day := t.Date()
	target, ok := opAdd64(int64(year)*12+int64(month)-1, months)
	if !ok || target < 12 || target >= 10000*12 {
		return 0, false
	}
	year, month = int(target/12), time.Month(target%12+1)
	day = min(day, time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day())
	timeOfDay := (micros%opDay + opDay) % opDay
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC).UnixMicro() + timeOfDay, true
}

// bindScaling is for an interval times, or divided by, a number. A month has no
// fixed length, so months are only multiplied, and by whole numbers.
func (m *opMath) bindScaling() Kernel {
	span, factor := &m.left, &m.right
	if m.symbol == '*' && opIsSpan(factor.Kind) {
		span, factor = factor, span
	}
	m.result = *span
	switch {
	case !opIsSpan(span.Kind) || !factor.IsNumeric():
		return nil
	case m.symbol == '*' && factor.IsInteger():
		return m.integers
	case span.Kind == types.Months && m.symbol == '*' && factor.Kind == types.Number:
		*factor = types.Of(types.BigInt)
		return m.integers
	case span.Kind == types.Months:
		return nil
	case factor.Kind == types.Double:
		*factor = types.Of(types.Number)
	}
	if m.symbol == '*' {
		return m.exact(func(a, b decimal.Dec) (decimal.Dec, bool) { return decimal.MulScale(a, b, 0) })
	}
	return m.exact(func(a, b decimal.Dec) (decimal.Dec, bool) { return decimal.Div(a, b, 0) })
}
