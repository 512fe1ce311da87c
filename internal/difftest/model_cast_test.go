package difftest

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/types"
)

// digits returns a context that rounds half away from zero to n digits.
func digits(n uint32) *apd.Context {
	c := apd.BaseContext.WithPrecision(n)
	c.Rounding = apd.RoundHalfUp
	return c
}

// ample is more digits than any exact result has.
const ample = 400

func rounded(d *apd.Decimal, scale int, mode apd.Rounder) *apd.Decimal {
	c, out := digits(ample), new(apd.Decimal)
	c.Rounding = mode
	must(c.Quantize(out, d, int32(-scale)))
	return unsigned(out)
}

// fit rounds an exact number to a type, and fails if it is out of range.
func fit(d *apd.Decimal, t types.Type) value {
	if t.Kind == types.Number {
		out := new(apd.Decimal)
		must(digits(types.MaxPrecision).Round(out, d))
		if out.Exponent > 0 && out.Exponent > d.Exponent {
			return failed{}
		}
		return unsigned(out)
	}
	d = rounded(d, t.Scale, apd.RoundHalfUp)
	n, err := d.Int64()
	switch {
	case t.Kind == types.Decimal && d.NumDigits() > int64(t.Precision),
		t.IsInteger() && err != nil,
		t.Kind == types.Int && (n < math.MinInt32 || n > math.MaxInt32):
		return failed{}
	}
	return d
}

func finite(f float64) value {
	if math.IsInf(f, 0) || math.IsNaN(f) {
		return failed{}
	}
	if f == 0 {
		return 0.0 // never -0
	}
	return f
}

// cast converts by the rules of CAST if explicit, and else by those of reading a column.
func cast(v value, to types.Type, explicit bool) value {
	if v == nil || isFailed(v) {
		return v
	}
	text, isString := v.(string)
	switch {
	case to.Kind == types.String || to.Kind == types.Bytes:
		return textOf(v)
	case isString && (to.IsNested() || to.Kind == types.JSON && explicit):
		return cast(parseDoc(text), to, explicit)
	case to.Kind == types.JSON:
		return docOf(v)
	case to.IsNested():
		return castNested(v, to, explicit)
	}
	switch v := v.(type) {
	case string:
		return castText(v, to, explicit)
	case doc:
		if explicit && (to.IsInteger() || to.Kind == types.Boolean) {
			if d, ok := parseNumber(string(v)); ok && (to.IsInteger() || isWhole(d)) {
				return cast(d, to, true)
			} else if v == "true" || v == "false" {
				return cast(v == "true", to, true)
			}
		}
		return castText(textOf(v), to, explicit)
	case bool:
		if to.Kind == types.Boolean {
			return v
		} else if v {
			return integer(1)
		}
		return integer(0)
	case float64:
		if to.Kind == types.Double {
			return v
		} else if to.IsInteger() && (explicit || v == math.Trunc(v)) {
			d, _ := parseNumber(strconv.FormatFloat(v, 'f', 0, 64)) // half to even, as PostgreSQL
			return fit(d, to)
		}
		return castText(jsonOf(v), to, explicit)
	case *apd.Decimal:
		return castExact(v, to, explicit)
	}
	return v
}

func isWhole(d *apd.Decimal) bool { return rounded(d, 0, apd.RoundDown).Cmp(d) == 0 }

func castExact(d *apd.Decimal, to types.Type, mayRound bool) value {
	switch {
	case to.Kind == types.Boolean:
		return !d.IsZero()
	case to.Kind == types.Double:
		f, _ := strconv.ParseFloat(d.String(), 64)
		return finite(f)
	case to.IsInteger() && !mayRound && !isWhole(d):
		return failed{}
	}
	return fit(d, to)
}

func castText(text string, to types.Type, explicit bool) value {
	if explicit {
		text = strings.TrimSpace(text)
	}
	d, isNumber := parseNumber(text)
	switch {
	case to.Kind == types.Boolean:
		switch strings.ToLower(text) {
		case "true", "1":
			return true
		case "false", "0":
			return false
		}
	case to.Kind == types.Timestamp && isNumber:
		return epoch(d)
	case to.Kind == types.Timestamp:
		for _, layout := range []string{time.RFC3339, time.DateTime, time.DateOnly} {
			if t, err := time.Parse(layout, text); err == nil {
				return t
			}
		}
	case !to.IsNumeric():
		panic(fmt.Sprintf("the model cannot read %s", to))
	case isNumber:
		return castExact(d, to, false)
	}
	return failed{}
}

// epoch takes the unit that puts a number in the years 2000 to 2099.
func epoch(d *apd.Decimal) value {
	for shift := int32(6); shift >= -3; shift -= 3 {
		micros := new(apd.Decimal).Set(d)
		micros.Exponent += shift
		n, err := rounded(micros, 0, apd.RoundDown).Int64()
		if t := time.UnixMicro(n).UTC(); err == nil && t.Year() >= 2000 && t.Year() <= 2099 {
			return t
		}
	}
	return failed{}
}

func castNested(v value, to types.Type, explicit bool) value {
	switch {
	case to.Kind == types.Array && isArray(v):
		elements := elementsOf(v)
		for i, e := range elements {
			elements[i] = cast(e, *to.Elem, explicit)
		}
		return arrayOf(elements)
	case to.Kind == types.Struct && isObject(v):
		var fields []member
		for _, f := range to.Fields {
			fields = append(fields, member{name: f.Name, value: cast(get(membersOf(v), plan.Name{Text: f.Name}), f.Type, explicit)})
		}
		return objectOf(fields)
	}
	return failed{}
}
