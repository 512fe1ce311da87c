package convert

import (
	"bytes"
	"strconv"

	"github.com/streamsql/streamsql/internal/decimal"
	"github.com/streamsql/streamsql/internal/rawjson"
)

// appendNormalText appends the text by which JSON values are compared: that of
// a string, and else the JSON with its numbers and escapes in one spelling.
func appendNormalText(dst, value []byte) []byte {
	if value[0] == '"' {
		return rawjson.AppendUnquoted(dst, value)
	}
	for i := 0; i < len(value); {
		end := i + 1
		switch c := value[i]; {
		case c == '"':
			end = rawjson.Skip(value, i)
			dst = appendNormalString(dst, value[i:end])
		case c == '-' || c-'0' <= 9:
			end = rawjson.Skip(value, i)
			dst = appendNormalNumber(dst, value[i:end])
		default:
			dst = append(dst, c)
		}
		i = end
	}
	return dst
}

func appendNormalString(dst, quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return append(dst, quoted...)
	}
	var buffer [128]byte
	return rawjson.AppendString(dst, rawjson.AppendUnquoted(buffer[:0], quoted))
}

// A significand is a numeral's digits, from the first to the last that is not
// zero. They are in two pieces, because the point may lie between them.
type significand struct {
	head, tail []byte
	point      int // how many of them come before the point; it may lie outside them
}

func significandOf(n *decimal.Numeral) significand {
	s := significand{head: bytes.TrimLeft(n.Whole, "0"), tail: n.Fraction}
	if s.point = len(s.head) + n.Exponent; len(s.head) == 0 {
		s.tail = bytes.TrimLeft(s.tail, "0")
		s.point -= len(n.Fraction) - len(s.tail)
	}
	if s.tail = bytes.TrimRight(s.tail, "0"); len(s.tail) == 0 {
		s.head = bytes.TrimRight(s.head, "0")
	}
	return s
}

func (s significand) count() int { return len(s.head) + len(s.tail) }

func (s significand) appendDigits(dst []byte) []byte {
	return append(append(dst, s.head...), s.tail...)
}

// appendNormalNumber keeps every digit of a JSON number, however many it has.
func appendNormalNumber(dst, number []byte) []byte {
	const zeros = "0000000000000000000000000000000000000000"
	if n, ok := plainInteger(number); ok && n != 0 {
		return append(dst, number...)
	}
	numeral, _ := decimal.Split(number)
	s := significandOf(&numeral)
	switch {
	case s.count() == 0:
		return append(dst, '0')
	case max(numeral.Exponent, -numeral.Exponent) == decimal.MaxExponent:
		return append(dst, number...) // its true exponent is not known
	case numeral.Negative:
		dst = append(dst, '-')
	}
	switch padding := s.point - s.count(); {
	case padding >= 0 && padding <= len(zeros):
		return append(s.appendDigits(dst), zeros[:padding]...)
	case padding < 0 && s.point > 0:
		point := len(dst) + s.point
		dst = append(s.appendDigits(dst), 0)
		copy(dst[point+1:], dst[point:])
		dst[point] = '.'
		return dst
	case s.point <= 0 && -s.point <= len(zeros):
		return s.appendDigits(append(append(dst, "0."...), zeros[:-s.point]...))
	default:
		return strconv.AppendInt(append(s.appendDigits(dst), 'e'), int64(padding), 10)
	}
}

// The classes of JSON values, in order.
const (
	classNegative = iota
	classZero
	classPositive
	classText
)

// orderNumeral writes a number's sign, then its size, then its digits.
func orderNumeral(dst []byte, n *decimal.Numeral) []byte {
	s := significandOf(n)
	if s.count() == 0 {
		return append(dst, classZero)
	}
	start := len(dst)
	dst = append(s.appendDigits(orderInt(append(dst, classPositive), int64(s.point))), 0)
	if n.Negative {
		dst[start] = classNegative
		for i := start + 1; i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
	}
	return dst
}

// orderJSON puts what reads as a number first, by size, and breaks ties by text.
func orderJSON(dst, value []byte) []byte {
	var buffer [128]byte
	text := appendNormalText(buffer[:0], value)
	if numeral, ok := decimal.Split(text); ok {
		return orderText(orderNumeral(dst, &numeral), text)
	}
	return orderText(append(dst, classText), text)
}

func compareJSON(a, b []byte) int {
	if bytes.Equal(a, b) {
		return 0
	}
	if x, xScale, ok := plainDecimal(a); ok {
		if y, yScale, ok := plainDecimal(b); ok {
			return decimal.Compare(decimal.FromInt(x, xScale), decimal.FromInt(y, yScale))
		}
	}
	var x, y [160]byte
	return bytes.Compare(orderJSON(x[:0], a), orderJSON(y[:0], b))
}
