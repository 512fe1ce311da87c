package convert

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"math"
	"slices"

	"github.com/streamsql/streamsql/internal/decimal"
	"github.com/streamsql/streamsql/internal/rawjson"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

// KeyWriter writes keys, which are equal exactly when their values are. No key
// starts with another, so several may be joined.
func KeyWriter(t types.Type) Writer {
	switch t.Kind {
	case types.String, types.Bytes:
		return func(dst []byte, v *vec.Vector, row int32) []byte {
			return append(binary.AppendUvarint(dst, uint64(len(v.Text[row]))), v.Text[row]...)
		}
	case types.Number:
		return func(dst []byte, v *vec.Vector, row int32) []byte {
			d := v.Decs[row].Normalize()
			return binary.AppendUvarint(binary.AppendVarint(binary.AppendVarint(dst, int64(d.Scale)), d.Hi), d.Lo)
		}
	case types.JSON:
		return func(dst []byte, v *vec.Vector, row int32) []byte {
			return append(appendNormalText(dst, v.Text[row]), 0xFF) // a byte that UTF-8 never has
		}
	}
	return orderWriter(t)
}

// OrderWriter writes keys that bytes.Compare orders as < does their values. It
// reports false for a MAP, or a type that holds one, which has no order.
func OrderWriter(t types.Type) (Writer, bool) {
	if holdsMap(t) {
		return nil, false
	}
	return orderWriter(t), true
}

func holdsMap(t types.Type) bool {
	return t.Kind == types.Map || (t.Elem != nil && holdsMap(*t.Elem)) ||
		slices.ContainsFunc(t.Fields, func(f types.Field) bool { return holdsMap(f.Type) })
}

func orderWriter(t types.Type) Writer {
	switch {
	case t.Layout() == types.Ints:
		return func(dst []byte, v *vec.Vector, row int32) []byte { return orderInt(dst, v.Ints[row]) }
	case t.Kind == types.Double:
		return func(dst []byte, v *vec.Vector, row int32) []byte {
			n := int64(math.Float64bits(math.Abs(v.Floats[row])))
			if v.Floats[row] < 0 {
				n = -n
			}
			return orderInt(dst, n)
		}
	case t.Kind == types.Decimal:
		return func(dst []byte, v *vec.Vector, row int32) []byte {
			return binary.BigEndian.AppendUint64(orderInt(dst, v.Decs[row].Hi), v.Decs[row].Lo)
		}
	case t.Kind == types.Number:
		return func(dst []byte, v *vec.Vector, row int32) []byte {
			var buffer [96]byte
			numeral, _ := decimal.Split(v.Decs[row].Append(buffer[:0]))
			return orderNumeral(dst, &numeral)
		}
	case t.Kind == types.JSON:
		return func(dst []byte, v *vec.Vector, row int32) []byte { return orderJSON(dst, v.Text[row]) }
	case t.IsNested():
		return func(dst []byte, v *vec.Vector, row int32) []byte { return orderPart(dst, &t, v.Text[row]) }
	}
	return func(dst []byte, v *vec.Vector, row int32) []byte { return orderText(dst, v.Text[row]) }
}

func orderInt(dst []byte, n int64) []byte { return binary.BigEndian.AppendUint64(dst, uint64(n)^1<<63) }

// orderText ends text with the bytes 0 0, and writes a zero within it as 0 1.
func orderText(dst, text []byte) []byte {
	for {
		i := bytes.IndexByte(text, 0)
		if i < 0 {
			return append(append(dst, text...), 0, 0)
		}
		dst, text = append(append(dst, text[:i]...), 0, 1), text[i+1:]
	}
}

// What comes next in the key of a nested value. As in PostgreSQL, a shorter
// array comes first, and NULL after every value.
const (
	markEnd = iota
	markValue
	markNull
)

// orderPart appends the key of a nested value, or of a part of one.
func orderPart(dst []byte, t *types.Type, value []byte) []byte {
	if rawjson.KindOf(value) == rawjson.Null {
		return append(dst, markNull)
	}
	dst = append(dst, markValue)
	switch t.Kind {
	case types.Array:
		for it := rawjson.Elements(value); it.Next(); {
			dst = orderPart(dst, t.Elem, it.Value)
		}
	case types.Struct:
		for it, i := rawjson.Members(value), 0; it.Next(); i++ {
			dst = orderPart(dst, &t.Fields[i].Type, it.Value)
		}
	case types.Map:
		// The order in which a map's entries were written does not count.
		var room [fewMembers]member
		members := distinctMembers(room[:0], value)
		slices.SortFunc(members, func(a, b member) int { return bytes.Compare(a.name, b.name) })
		for _, m := range members {
			dst = orderPart(append(append(dst, markValue), m.name...), t.Elem, m.value)
		}
	default:
		return orderScalar(dst, t.Kind, value)
	}
	return append(dst, markEnd)
}

// orderScalar takes a value as JSONWriter wrote it, so reading it cannot fail.
func orderScalar(dst []byte, kind types.Kind, value []byte) []byte {
	switch {
	case kind == types.JSON:
		return orderJSON(dst, value)
	case kind == types.Boolean:
		return append(dst, value[0])
	case value[0] != '"':
		numeral, _ := decimal.Split(value)
		return orderNumeral(dst, &numeral)
	}
	var buffer, decoded [128]byte
	text := rawjson.AppendUnquoted(buffer[:0], value)
	switch kind {
	case types.Bytes:
		text, _ = base64.StdEncoding.AppendDecode(decoded[:0], text)
	case types.Timestamp:
		micros, _ := parseTimestamp(text, nil)
		return orderInt(dst, micros)
	case types.Interval, types.Months:
		length, _ := readInterval(text, kind)
		return orderInt(dst, length)
	}
	return orderText(dst, text)
}

// Comparer returns a function that orders two Valid rows as OrderWriter does.
// It gives 0 exactly when they are equal, even for a type that has no order.
func Comparer(t types.Type) func(a *vec.Vector, i int32, b *vec.Vector, j int32) int {
	switch {
	case t.Layout() == types.Ints:
		return func(a *vec.Vector, i int32, b *vec.Vector, j int32) int { return cmp.Compare(a.Ints[i], b.Ints[j]) }
	case t.Layout() == types.Floats:
		return func(a *vec.Vector, i int32, b *vec.Vector, j int32) int { return cmp.Compare(a.Floats[i], b.Floats[j]) }
	case t.Layout() == types.Decs:
		return func(a *vec.Vector, i int32, b *vec.Vector, j int32) int { return decimal.Compare(a.Decs[i], b.Decs[j]) }
	case t.Kind == types.JSON:
		return func(a *vec.Vector, i int32, b *vec.Vector, j int32) int { return compareJSON(a.Text[i], b.Text[j]) }
	case t.IsNested():
		return func(a *vec.Vector, i int32, b *vec.Vector, j int32) int {
			if bytes.Equal(a.Text[i], b.Text[j]) {
				return 0
			}
			var x, y [256]byte
			return bytes.Compare(orderPart(x[:0], &t, a.Text[i]), orderPart(y[:0], &t, b.Text[j]))
		}
	}
	return func(a *vec.Vector, i int32, b *vec.Vector, j int32) int { return bytes.Compare(a.Text[i], b.Text[j]) }
}
