package convert

import (
	"math"
	"strconv"

	"github.com/streamsql/streamsql/internal/decimal"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

// numberParser reads text as a type of numbers. An integer type refuses a
// fraction unless round is set.
func numberParser(to types.Type, round bool) parser {
	switch to.Kind {
	case types.Double:
		return parseDouble
	case types.Int, types.BigInt:
		return func(text []byte, out *vec.Vector, row int32) error {
			n, err := parseInteger(text, round)
			if err != nil {
				return err
			}
			return storeInteger(n, to.Kind, out, row)
		}
	}
	return func(text []byte, out *vec.Vector, row int32) error {
		numeral, ok := decimal.Split(text)
		if !ok {
			return errSpelling
		}
		var d decimal.Dec
		if to.Kind == types.Number {
			d, ok = numeral.Dec()
		} else {
			d, _, ok = numeral.Round(to.Scale, decimal.HalfAway)
		}
		if !ok {
			return errRange
		}
		return storeDecimal(d, &to, out, row)
	}
}

func parseInteger(text []byte, round bool) (int64, error) {
	numeral, ok := decimal.Split(text)
	if !ok {
		return 0, errSpelling
	}
	d, exact, ok := numeral.Round(0, decimal.HalfAway)
	n, small := d.Int64()
	switch {
	case !ok || !small:
		return 0, errRange
	case !exact && !round:
		return 0, errFraction
	}
	return n, nil
}

func parseDouble(text []byte, out *vec.Vector, row int32) error {
	numeral, ok := decimal.Split(text) // ParseFloat alone would take NaN, hexadecimal and more
	if !ok {
		return errSpelling
	}
	f, err := strconv.ParseFloat(string(text), 64)
	if err != nil || (f == 0 && significandOf(&numeral).count() > 0) {
		return errRange
	}
	out.Floats[row] = f
	return nil
}

func storeInteger(n int64, kind types.Kind, out *vec.Vector, row int32) error {
	if out.Ints[row] = n; kind == types.Int && n != int64(int32(n)) {
		return errRange
	}
	return nil
}

// storeDecimal stores a NUMERIC, or a DECIMAL that already has its type's scale.
func storeDecimal(d decimal.Dec, to *types.Type, out *vec.Vector, row int32) error {
	switch {
	case to.Kind == types.Decimal && to.Precision < types.MaxPrecision && d.Digits() > to.Precision:
		return errRange
	case out.Layout == types.Ints:
		out.Ints[row], _ = d.Int64()
	default:
		out.Decs[row] = d
	}
	return nil
}

// exactValue returns a number of any type as a Dec. The scale is its type's.
func exactValue(v *vec.Vector, row int32, scale int) decimal.Dec {
	switch v.Layout {
	case types.Ints:
		return decimal.FromInt(v.Ints[row], scale)
	case types.Floats:
		d, _ := decimal.FromFloat(v.Floats[row])
		return d
	}
	return v.Decs[row]
}

// numberStep converts between two types of numbers.
func numberStep(from, to types.Type, round bool) step {
	switch {
	case to.Kind == types.Double:
		return func(_ *vec.Arena, in, out *vec.Vector, row int32) error {
			d := exactValue(in, row, from.Scale)
			f := d.Float()
			if out.Floats[row] = f; math.IsInf(f, 0) || (f == 0 && d.Sign() != 0) {
				return errRange
			}
			return nil
		}
	case to.IsInteger() && from.Kind == types.Double:
		return doubleToInteger(to.Kind, round)
	case to.IsInteger():
		return exactToInteger(from.Scale, to.Kind, round)
	}
	return func(_ *vec.Arena, in, out *vec.Vector, row int32) error {
		d, ok := exactValue(in, row, from.Scale), true
		if to.Kind == types.Decimal {
			d, ok = d.Rescale(to.Scale, decimal.HalfAway)
		}
		if !ok {
			return errRange
		}
		return storeDecimal(d, &to, out, row)
	}
}

// doubleToInteger rounds a half to even, as PostgreSQL does for this type alone.
func doubleToInteger(kind types.Kind, round bool) step {
	return func(_ *vec.Arena, in, out *vec.Vector, row int32) error {
		f := math.RoundToEven(in.Floats[row])
		switch {
		case f < -1<<63 || f >= 1<<63:
			return errRange
		case !round && f != in.Floats[row]:
			return errFraction
		}
		return storeInteger(int64(f), kind, out, row)
	}
}

func exactToInteger(scale int, kind types.Kind, round bool) step {
	return func(_ *vec.Arena, in, out *vec.Vector, row int32) error {
		d := exactValue(in, row, scale)
		whole, ok := d.Rescale(0, decimal.HalfAway)
		n, small := whole.Int64()
		switch {
		case !ok || !small:
			return errRange
		case !round && decimal.Compare(d, whole) != 0:
			return errFraction
		}
		return storeInteger(n, kind, out, row)
	}
}
