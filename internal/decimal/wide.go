package decimal

import "math/bits"

// A wide is an unsigned 256-bit integer, lowest word first. It holds the
// product of two Decs, so results are found exactly and rounded once.
type wide [4]uint64

const (
	wordDigits = 19 // a word holds any number of this many digits
	wideDigits = 76 // a wide holds the sum of two numbers of this many digits
)

var (
	pow10 = [wordDigits + 1]uint64{
		1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
	}
	widePow10 = func() (powers [wideDigits + 2]wide) {
		for i := range powers {
			powers[i] = wide{1}.shift(i)
		}
		return powers
	}()
)

func (w wide) isZero() bool { return w[0]|w[1]|w[2]|w[3] == 0 }

func (w wide) isWord() bool { return w[1]|w[2]|w[3] == 0 }

func (w wide) less(v wide) bool {
	for i := 3; i > 0; i-- {
		if w[i] != v[i] {
			return w[i] < v[i]
		}
	}
	return w[0] < v[0]
}

// digits counts decimal digits; zero has none. 1233/4096 is about log10(2).
func (w wide) digits() int {
	top := 3
	for top > 0 && w[top] == 0 {
		top--
	}
	n := (top*64 + bits.Len64(w[top])) * 1233 >> 12
	if w.less(widePow10[n]) {
		return n
	}
	return n + 1
}

func (w wide) add(v wide) wide {
	var carry uint64
	for i := range w {
		w[i], carry = bits.Add64(w[i], v[i], carry)
	}
	return w
}

func (w wide) sub(v wide) wide {
	var borrow uint64
	for i := range w {
		w[i], borrow = bits.Sub64(w[i], v[i], borrow)
	}
	return w
}

func (w wide) mulWord(m uint64) wide {
	var carry uint64
	for i := range w {
		hi, lo := bits.Mul64(w[i], m)
		w[i], carry = bits.Add64(lo, carry, 0)
		carry += hi
	}
	return w
}

// mul needs both factors to fit 128 bits.
func (w wide) mul(v wide) wide {
	high := w.mulWord(v[1])
	return w.mulWord(v[0]).add(wide{0, high[0], high[1], high[2]})
}

// shift multiplies by 10^n. The caller makes sure that the result fits.
func (w wide) shift(n int) wide {
	for ; n > 0; n -= wordDigits {
		w = w.mulWord(pow10[min(n, wordDigits)])
	}
	return w
}

func (w wide) divWord(d uint64) (quotient wide, rest uint64) {
	for i := 3; i >= 0; i-- {
		if rest != 0 || w[i] != 0 {
			quotient[i], rest = bits.Div64(rest, w[i], d)
		}
	}
	return quotient, rest
}

// div divides by a number of at most 127 bits, a word of the quotient at a time.
func (w wide) div(d wide) (quotient, rest wide) {
	if d.isWord() {
		quotient, rest[0] = w.divWord(d[0])
		return quotient, rest
	}
	s := uint(bits.LeadingZeros64(d[1]))
	top := d[1]<<s | d[0]>>(64-s)
	for i := 3; i >= 0; i-- {
		rest = wide{w[i], rest[0], rest[1]}
		// A guess from the leading words is at most 2 too high.
		guess := ^uint64(0)
		if hi, lo := rest[2]<<s|rest[1]>>(64-s), rest[1]<<s|rest[0]>>(64-s); hi < top {
			guess, _ = bits.Div64(hi, lo, top)
		}
		product := d.mulWord(guess)
		for ; rest.less(product); guess-- {
			product = product.sub(d)
		}
		quotient[i], rest = guess, rest.sub(product)
	}
	return quotient, rest
}

// A tail says how much was cut from a number, against its last remaining digit.
type tail uint8

const (
	nothing tail = iota
	belowHalf
	halfOrMore
)

// cut divides by 10^n.
func (w wide) cut(n int) (wide, tail) {
	lost := nothing
	for ; n > 0; n -= wordDigits {
		if w.isZero() {
			return w, min(lost, belowHalf)
		}
		var rest uint64
		unit := pow10[min(n, wordDigits)]
		switch w, rest = w.divWord(unit); {
		case rest >= unit/2:
			lost = halfOrMore
		case rest != 0 || lost != nothing:
			lost = belowHalf
		}
	}
	return w, lost
}

// round adds one to a magnitude that has lost its tail, if the mode says so.
func (w wide) round(lost tail, negative bool, mode Rounding) wide {
	switch {
	case mode == HalfAway && lost == halfOrMore,
		mode == Floor && lost != nothing && negative,
		mode == Ceil && lost != nothing && !negative:
		return w.add(wide{1})
	}
	return w
}

// trim removes up to limit trailing zeros from a number other than zero, and
// says how many.
func (w wide) trim(limit int) (wide, int) {
	n := 0
	for step := 16; step > 0; {
		// A multiple of 10^step is one of 2^step, which is cheaper to test.
		if n+step <= limit && bits.TrailingZeros64(w[0]) >= step {
			if quotient, rest := w.divWord(pow10[step]); rest == 0 {
				w, n = quotient, n+step
				continue
			}
		}
		step /= 2
	}
	return w, n
}
