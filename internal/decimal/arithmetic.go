package decimal

import "math/bits"

// fit rounds an exact result to 38 digits. Only its fraction may be lost.
func fit(negative bool, m wide, scale int) (Dec, bool) {
	excess := m.digits() - MaxDigits
	if excess <= 0 {
		return pack(negative, m, scale)
	}
	m, lost := m.cut(excess)
	if m = m.round(lost, negative, HalfAway); m == widePow10[MaxDigits] {
		m = widePow10[MaxDigits-1]
		excess++
	}
	if excess > scale {
		return Dec{}, false
	}
	return pack(negative, m, scale-excess)
}

// Add returns a+b, with the greater of their scales if that fits 38 digits.
// If not, the fraction is rounded, half away from zero.
func Add(a, b Dec) (Dec, bool) {
	if a.Scale == b.Scale {
		const safe = 1 << 61 // a number whose high word is below this has under 39 digits
		lo, carry := bits.Add64(a.Lo, b.Lo, 0)
		if hi := a.Hi + b.Hi + int64(carry); -safe < hi && hi < safe {
			return Dec{Hi: hi, Lo: lo, Scale: a.Scale}, true
		}
	} else if x, y, ok := alignSmall(a, b); ok {
		return FromInt(x+y, int(max(a.Scale, b.Scale))), true
	}
	return addWide(a, b)
}

func addWide(a, b Dec) (Dec, bool) {
	if a.Scale > b.Scale {
		a, b = b, a
	}
	if a.Sign() == 0 {
		return b, true
	}
	x, y, scale := a.magnitude(), b.magnitude(), int(b.Scale)
	if y.isZero() && x.digits()-int(a.Scale) > MaxDigits {
		return a, true
	}
	if excess := x.digits() + scale - int(a.Scale) - wideDigits; excess > 0 {
		// These digits lie far below the rounding. One odd bit stands for them.
		var lost tail
		if y, lost = y.cut(excess); lost != nothing {
			y[0] |= 1
		}
		scale -= excess
	}
	switch x = x.shift(scale - int(a.Scale)); {
	case (a.Hi < 0) == (b.Hi < 0):
		return fit(a.Hi < 0, x.add(y), scale)
	case x.less(y):
		return fit(b.Hi < 0, y.sub(x), scale)
	}
	return fit(a.Hi < 0, x.sub(y), scale)
}

// Sub returns a-b, rounded as by Add.
func Sub(a, b Dec) (Dec, bool) { return Add(a, b.Neg()) }

func signsDiffer(a, b Dec) bool { return a.Hi^b.Hi < 0 }

// Mul returns a*b, with the sum of their scales if that fits 38 digits. If not,
// the fraction is rounded, half away from zero.
func Mul(a, b Dec) (Dec, bool) {
	scale := int(a.Scale + b.Scale)
	x, smallA := a.Int64()
	y, smallB := b.Int64()
	if smallA && smallB && -MaxScale <= scale && scale <= MaxScale {
		hi, lo := bits.Mul64(uint64(x), uint64(y))
		return Dec{Hi: int64(hi) - x>>63&y - y>>63&x, Lo: lo, Scale: int32(scale)}, true
	}
	return fit(signsDiffer(a, b), a.magnitude().mul(b.magnitude()), scale)
}

// MulScale returns a*b with the given scale, rounded once, half away from zero.
func MulScale(a, b Dec, scale int) (Dec, bool) {
	return rescale(signsDiffer(a, b), a.magnitude().mul(b.magnitude()), int(a.Scale+b.Scale), scale, HalfAway)
}

// Div returns a/b with the given scale, rounded once, half away from zero.
// The caller rules out a zero b.
func Div(a, b Dec, scale int) (Dec, bool) {
	if d, ok := divideSmall(a, b, scale); ok {
		return d, true
	}
	return divide(a, b, scale, HalfAway)
}

// divideSmall is Div if one machine division will do, and else reports false.
func divideSmall(a, b Dec, scale int) (Dec, bool) {
	x, y, shift := a.Abs(), b.Abs(), scale-int(a.Scale)+int(b.Scale)
	if x.Hi|y.Hi != 0 || max(shift, -shift) > wordDigits || max(scale, -scale) > MaxScale {
		return Dec{}, false
	}
	hi, lo := bits.Mul64(x.Lo, pow10[max(shift, 0)])
	over, divisor := bits.Mul64(y.Lo, pow10[max(-shift, 0)])
	if over != 0 || (hi != 0 && hi >= divisor/2) {
		return Dec{}, false
	}
	quotient, rest := bits.Div64(hi, lo, divisor)
	if rest >= divisor-rest {
		quotient++
	}
	d := Dec{Lo: quotient, Scale: int32(scale)}
	if signsDiffer(a, b) {
		d = d.Neg()
	}
	return d, true
}

// QuoInt returns a/b cut toward zero to an integer. The caller rules out a zero b.
func QuoInt(a, b Dec) (Dec, bool) { return divide(a, b, 0, TowardZero) }

// divide rounds HalfAway or TowardZero.
func divide(a, b Dec, scale int, mode Rounding) (Dec, bool) {
	x, y, negative := a.magnitude(), b.magnitude(), signsDiffer(a, b)
	shift := scale - int(a.Scale) + int(b.Scale)
	if shift < 0 || x.isZero() {
		quotient, _ := x.div(y)
		return rescale(negative, quotient, scale-shift, scale, mode)
	}
	if x.digits()+shift > wideDigits {
		return Dec{}, false
	}
	quotient, rest := x.shift(shift).div(y)
	if !rest.add(rest).less(y) {
		quotient = quotient.round(halfOrMore, negative, mode)
	}
	return pack(negative, quotient, scale)
}

// Quo returns a/b to 38 significant digits, without trailing zeros in its
// fraction. The caller rules out a zero b.
func Quo(a, b Dec) (Dec, bool) {
	x, y := a.magnitude(), b.magnitude()
	gap := y.digits() - x.digits()
	scale := MaxDigits + gap + int(a.Scale-b.Scale)
	if !x.shift(gap).less(y.shift(-gap)) {
		scale--
	}
	d, ok := Div(a, b, scale)
	return d.Normalize(), ok
}

// Rem returns what QuoInt leaves over, which has the sign of a and the greater
// of the two scales. The caller rules out a zero b.
func Rem(a, b Dec) Dec {
	x, y, gap := a.magnitude(), b.magnitude(), int(b.Scale-a.Scale)
	if y.digits()-gap > MaxDigits {
		return a
	}
	y = y.shift(-gap)
	for _, x = x.div(y); gap > 0; gap -= MaxDigits {
		_, x = x.shift(min(gap, MaxDigits)).div(y)
	}
	d, _ := pack(a.Hi < 0, x, int(max(a.Scale, b.Scale)))
	return d
}
