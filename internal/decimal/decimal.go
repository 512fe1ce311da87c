// Package decimal is exact arithmetic on numbers of up to 38 digits. Nothing in
// it allocates. A result of false means that the number does not fit.
package decimal

import (
	"cmp"
	"math/bits"
)

// Limits of a Dec.
const (
	MaxDigits = 38
	MaxScale  = 100_000 // on either side of zero
)

// A Dec is a 128-bit two's complement integer times 10^-Scale. The integer has
// at most 38 digits. A Dec holds no pointer, and its zero value is 0.
type Dec struct {
	Hi    int64
	Lo    uint64
	Scale int32 // may be negative
}

// Rounding says which way a number goes when it loses digits.
type Rounding uint8

// The roundings.
const (
	HalfAway Rounding = iota // to the nearest; a half goes away from zero
	TowardZero
	Floor
	Ceil
)

// FromInt returns unscaled times 10^-scale.
func FromInt(unscaled int64, scale int) Dec {
	return Dec{Hi: unscaled >> 63, Lo: uint64(unscaled), Scale: int32(scale)}
}

// pack makes a Dec of a sign and a magnitude.
func pack(negative bool, m wide, scale int) (Dec, bool) {
	if !m.less(widePow10[MaxDigits]) || scale > MaxScale || scale < -MaxScale {
		return Dec{}, false
	}
	d := Dec{Hi: int64(m[1]), Lo: m[0], Scale: int32(scale)}
	if negative {
		d = d.Neg()
	}
	return d, true
}

func (d Dec) magnitude() wide {
	d = d.Abs()
	return wide{d.Lo, uint64(d.Hi)}
}

// Int64 returns the unscaled integer, if it fits.
func (d Dec) Int64() (int64, bool) { return int64(d.Lo), d.Hi == int64(d.Lo)>>63 }

// Sign returns -1, 0 or 1.
func (d Dec) Sign() int {
	switch {
	case d.Hi < 0:
		return -1
	case d.Hi == 0 && d.Lo == 0:
		return 0
	}
	return 1
}

// Neg returns -d.
func (d Dec) Neg() Dec {
	lo, borrow := bits.Sub64(0, d.Lo, 0)
	return Dec{Hi: -d.Hi - int64(borrow), Lo: lo, Scale: d.Scale}
}

// Abs returns d without its sign.
func (d Dec) Abs() Dec {
	if d.Hi < 0 {
		return d.Neg()
	}
	return d
}

// Digits counts the digits of the unscaled integer. Zero has one.
func (d Dec) Digits() int { return max(d.magnitude().digits(), 1) }

// Normalize returns the one form that all equal numbers share. Its fraction has
// no trailing zeros, and its scale is negative only if it is 10^38 or more.
func (d Dec) Normalize() Dec {
	switch {
	case d.Scale == 0:
		return d
	case d.Sign() == 0:
		return Dec{}
	}
	if n, ok := d.Int64(); ok && d.Scale > 0 {
		scale := int(d.Scale)
		for ; scale > 0 && n%10 == 0; scale-- {
			n /= 10
		}
		return FromInt(n, scale)
	}
	m, scale := d.magnitude(), int(d.Scale)
	limit := scale
	if m.digits()-scale > MaxDigits {
		limit = MaxScale + scale
	} else if scale < 0 {
		m, scale = m.shift(-scale), 0
	}
	m, zeros := m.trim(limit)
	d, _ = pack(d.Hi < 0, m, scale-zeros)
	return d
}

// Rescale returns d with the given scale.
func (d Dec) Rescale(scale int, mode Rounding) (Dec, bool) {
	if scale == int(d.Scale) {
		return d, true
	}
	if mode == HalfAway {
		if n, ok := divideSmall(d, FromInt(1, 0), scale); ok {
			return n, true
		}
	}
	return rescale(d.Hi < 0, d.magnitude(), int(d.Scale), scale, mode)
}

func rescale(negative bool, m wide, from, to int, mode Rounding) (Dec, bool) {
	switch {
	case to > MaxScale || to < -MaxScale:
		return Dec{}, false
	case to <= from:
		m, lost := m.cut(from - to)
		return pack(negative, m.round(lost, negative, mode), to)
	case m.isZero():
		return pack(false, m, to)
	case m.digits()+to-from > MaxDigits:
		return Dec{}, false
	}
	return pack(negative, m.shift(to-from), to)
}

// Compare returns -1, 0 or 1, as a is less than, equal to or greater than b.
func Compare(a, b Dec) int {
	if a.Scale == b.Scale {
		if a.Hi != b.Hi {
			return cmp.Compare(a.Hi, b.Hi)
		}
		return cmp.Compare(a.Lo, b.Lo)
	}
	if x, y, ok := alignSmall(a, b); ok {
		return cmp.Compare(x, y)
	}
	sign := a.Sign()
	if sign != b.Sign() || sign == 0 {
		return cmp.Compare(sign, b.Sign())
	}
	x, y, gap := a.magnitude(), b.magnitude(), int(b.Scale-a.Scale)
	if order := cmp.Compare(x.digits()+gap, y.digits()); order != 0 {
		return order * sign
	}
	switch x, y = x.shift(gap), y.shift(-gap); {
	case x == y:
		return 0
	case x.less(y):
		return -sign
	}
	return sign
}

// alignSmall gives two numbers the greater of their scales, if they are so
// small that they and their sum then fit 64 bits.
func alignSmall(a, b Dec) (x, y int64, ok bool) {
	const limit = 1 << 32 // times 1e9, it is under 2^62
	x, smallA := a.Int64()
	y, smallB := b.Int64()
	gap := b.Scale - a.Scale
	if !smallA || !smallB || uint64(x+limit)|uint64(y+limit) >= 2*limit || gap < -9 || gap > 9 {
		return 0, 0, false
	}
	if gap < 0 {
		return x, y * int64(pow10[-gap]), true
	}
	return x * int64(pow10[gap]), y, true
}
