package bind

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/streamsql/streamsql/internal/ast"
	"github.com/streamsql/streamsql/internal/convert"
	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/types"
)

// maxIntervalMicros, about 270 years, is the longest interval that fits a time.Duration with room to spare.
const maxIntervalMicros = 100_000 * 24 * int64(time.Hour/time.Microsecond)

// number binds a numeric literal: an integer if it fits, a DOUBLE if it has an
// exponent, else a DECIMAL.
func (s *script) number(text string, at diag.Span) plan.Expr {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		if n < math.MinInt32 || n > math.MaxInt32 {
			return plan.IntOf(types.Of(types.BigInt), n)
		}
		return plan.IntOf(types.Of(types.Int), n)
	}
	digits, negative := strings.CutPrefix(strings.TrimPrefix(text, "+"), "-")
	mantissa, exponent, scientific := strings.Cut(strings.ToLower(digits), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	if whole = strings.TrimLeft(whole, "0"); whole == "" {
		whole = "0"
	}
	precision := len(whole) + len(fraction)
	if whole == "0" && precision > types.MaxPrecision {
		precision--
	}
	t, spelling := types.DecimalOf(precision, len(fraction)), strings.TrimSuffix(whole+"."+fraction, ".")
	if scientific {
		t, spelling = types.Of(types.Double), spelling+"e"+exponent
	} else if precision > types.MaxPrecision {
		s.fail(at, "for an approximate number, end it in e0", "a DECIMAL has at most %d digits", types.MaxPrecision)
		return nil
	}
	if negative {
		spelling = "-" + spelling
	}
	value, fault := castConstant(plan.StringOf(spelling), t, false)
	if fault != nil {
		s.fail(at, "", "this number is too large for a %s", t.Kind)
		return nil
	}
	return value
}

// stringLiteral binds a string. One whose variable is allowed to be unset is
// NULL, which fits whatever type it meets.
func (s *script) stringLiteral(e *ast.String) plan.Expr {
	text, known := s.expand(e.Value, e.At)
	value := plan.StringOf(text.Value)
	if !known {
		value = plan.NullOf(stringType)
	}
	if !known || text.Shown != text.Value {
		value.Shown = "'" + strings.ReplaceAll(text.Shown, "'", "''") + "'"
	}
	return value
}

func (s *script) interval(e *ast.Interval) plan.Expr {
	text, known := s.expand(e.Amount, e.At)
	value := plan.NullOf(types.Of(types.Interval))
	if known {
		spelling := text.Value
		if e.Unit != nil {
			spelling += " " + e.Unit.Name
		}
		amount, t, err := convert.ParseInterval(spelling)
		if err != nil {
			cause := ": " + err.Error()
			if text.Shown != text.Value {
				cause = "" // it would give the variable's value away
			}
			s.fail(e.At, "write, say, INTERVAL '5' MINUTE or INTERVAL '1 hour 30 minutes'", "this is not an interval%s", cause)
			return nil
		}
		value = plan.IntOf(t, amount)
	}
	if !known || text.Shown != text.Value {
		value.Shown = e.At.Text()
	}
	return value
}

// fixedInterval returns an interval that must be a length of time.
func (s *script) fixedInterval(e *ast.Interval, user string) time.Duration {
	value, _ := s.interval(e).(*plan.Const)
	switch {
	case value == nil:
	case value.T.Kind == types.Months:
		s.fail(e.At, "count it in days", "%s needs a fixed length of time, and months and years vary", user)
	case value.Value.Ints[0] < 0 || value.Value.Ints[0] > maxIntervalMicros:
		s.fail(e.At, "", "%s needs an interval from 0 to 100,000 days", user)
	default:
		return time.Duration(value.Value.Ints[0]) * time.Microsecond
	}
	return 0
}
