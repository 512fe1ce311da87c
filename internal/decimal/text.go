package decimal

import (
	"math"
	"strconv"
)

// A Numeral is the text of a number, taken apart. It may have any number of
// digits, and is a view into that text.
type Numeral struct {
	Negative        bool
	Whole, Fraction []byte // the digits before and after the point
	Exponent        int    // ±MaxExponent stands for anything further out
}

// MaxExponent bounds a Numeral's exponent.
const MaxExponent = 1_000_000_000

// Split takes apart a sign, digits with or without a point, and an exponent.
// It reports whether text is just that.
func Split(text []byte) (n Numeral, ok bool) {
	n.Negative, text = cutSign(text)
	if n.Whole, text = cutDigits(text); len(text) > 0 && text[0] == '.' {
		n.Fraction, text = cutDigits(text[1:])
	}
	ok = len(n.Whole)+len(n.Fraction) > 0
	if len(text) == 0 || text[0]|0x20 != 'e' {
		return n, ok && len(text) == 0
	}
	negative, text := cutSign(text[1:])
	digits, text := cutDigits(text)
	for _, c := range digits {
		n.Exponent = int(min(int64(n.Exponent)*10+int64(c-'0'), MaxExponent))
	}
	if negative {
		n.Exponent = -n.Exponent
	}
	return n, ok && len(digits) > 0 && len(text) == 0
}

func cutSign(text []byte) (negative bool, rest []byte) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	return false, text
}

func cutDigits(text []byte) (digits, rest []byte) {
	i := 0
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return text[:i], text[i:]
}

// leading returns the first 38 significant digits, their scale, and what was
// left behind.
func (n *Numeral) leading() (m wide, scale int, lost tail) {
	scale = len(n.Fraction) - n.Exponent
	if len(n.Whole)+len(n.Fraction) <= wordDigits {
		return wide{accumulate(accumulate(0, n.Whole), n.Fraction)}, scale, nothing
	}
	count := 0
	for _, digits := range [...][]byte{n.Whole, n.Fraction} {
		for _, c := range digits {
			switch {
			case count == 0 && c == '0':
				continue
			case count < MaxDigits:
				m = m.mulWord(10).add(wide{uint64(c - '0')})
			case count == MaxDigits && c >= '5':
				lost = halfOrMore
			case c != '0':
				lost = max(lost, belowHalf)
			}
			count++
		}
	}
	return m, scale - max(count-MaxDigits, 0), lost
}

func accumulate(n uint64, digits []byte) uint64 {
	for _, c := range digits {
		n = n*10 + uint64(c-'0')
	}
	return n
}

// Dec returns the number with the scale that it was written with, rounded half
// away from zero if it has more than 38 significant digits.
func (n *Numeral) Dec() (Dec, bool) {
	m, scale, lost := n.leading()
	if m = m.round(lost, n.Negative, HalfAway); m == widePow10[MaxDigits] {
		m, scale = widePow10[MaxDigits-1], scale-1
	} else if m.isZero() && (scale < 0 || scale > MaxScale) {
		scale = 0
	}
	return pack(n.Negative, m, scale)
}

// Round returns the number with the given scale, rounded once, however many
// digits it has. It is exact if only zeros were lost.
func (n *Numeral) Round(scale int, mode Rounding) (d Dec, exact, ok bool) {
	m, from, lost := n.leading()
	if scale > from {
		d, ok = rescale(n.Negative, m, from, scale, mode)
		return d, true, ok
	}
	if scale < from {
		beyond := min(lost, belowHalf)
		m, lost = m.cut(from - scale)
		lost = max(lost, beyond)
	}
	d, ok = pack(n.Negative, m.round(lost, n.Negative, mode), scale)
	return d, lost == nothing, ok
}

// Parse reads what Split accepts, as Numeral.Dec does.
func Parse(text []byte) (Dec, bool) {
	n, ok := Split(text)
	if !ok {
		return Dec{}, false
	}
	return n.Dec()
}

// FromFloat returns the shortest decimal that reads back as f, if f is finite.
func FromFloat(f float64) (Dec, bool) {
	var buffer [32]byte
	d, ok := Parse(strconv.AppendFloat(buffer[:0], f, 'e', -1, 64))
	return d.Normalize(), ok
}

// Float returns the nearest float64, which is infinite if d is beyond them all.
func (d Dec) Float() float64 {
	if n, ok := d.Int64(); ok && -1<<53 <= n && n <= 1<<53 && 0 <= d.Scale && d.Scale <= 22 {
		return float64(n) / math.Pow10(int(d.Scale)) // both are exact, so this rounds once
	}
	var buffer [96]byte
	f, _ := strconv.ParseFloat(string(d.Append(buffer[:0])), 64)
	return f
}

// Append appends d as a JSON number with its scale, such as 10.50. It has an
// exponent only if it would otherwise take dozens of zeros.
func (d Dec) Append(dst []byte) []byte {
	const zeros = "0000000000000000000000000000000000000000000000000000000000000000000000000000"
	if d.Hi < 0 {
		dst = append(dst, '-')
	}
	var buffer [2 * wordDigits]byte
	digits, scale := d.magnitude().format(&buffer), int(d.Scale)
	switch whole := len(digits) - scale; {
	case scale == 0 || (scale < 0 && d.Sign() == 0):
		return append(dst, digits...)
	case scale < 0 && whole <= MaxDigits:
		return append(append(dst, digits...), zeros[:-scale]...)
	case scale > 0 && whole > 0:
		return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...)
	case scale > 0 && scale <= len(zeros):
		return append(append(append(dst, "0."...), zeros[:-whole]...), digits...)
	}
	if dst = append(dst, digits[0]); len(digits) > 1 {
		dst = append(append(dst, '.'), digits[1:]...)
	}
	return strconv.AppendInt(append(dst, 'e'), int64(len(digits)-scale-1), 10)
}

func (d Dec) String() string { return string(d.Append(nil)) }

// format writes up to 38 digits at the end of buffer, and returns them.
func (w wide) format(buffer *[2 * wordDigits]byte) []byte {
	i, n := len(buffer), w[0]
	if !w.isWord() {
		for w, n = w.divWord(pow10[wordDigits]); i > wordDigits; n /= 10 {
			i--
			buffer[i] = byte('0' + n%10)
		}
		n = w[0]
	}
	for {
		i--
		buffer[i] = byte('0' + n%10)
		if n /= 10; n == 0 {
			return buffer[i:]
		}
	}
}
