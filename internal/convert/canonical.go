package convert

import (
	"bytes"
	"math"
	"slices"

	"github.com/streamsql/streamsql/internal/rawjson"
	"github.com/streamsql/streamsql/internal/types"
)

// isCanonical reports whether rewriting value would surely leave it as it is.
func (s *shape) isCanonical(value []byte) bool {
	return bytes.IndexByte(value, '\\') < 0 && s.match(value, 0) == len(value)
}

// match returns the end of the value at data[i] if it is surely canonical, and
// else -1. The data has no escapes.
func (s *shape) match(data []byte, i int) int {
	switch c := data[i]; {
	case c == 'n':
		return i + len("null")
	case c == '"' && s.to.Kind == types.String:
		return i + bytes.IndexByte(data[i+1:], '"') + 2
	case c == '{' && s.to.Kind == types.Struct:
		return s.matchStruct(data, i)
	case c == '{' && s.to.Kind == types.Map:
		return s.matchMap(data, i)
	case c == '[' && s.to.Kind == types.Array:
		return s.matchArray(data, i)
	}
	if end := rawjson.Skip(data, i); s.matchScalar(data[i:end]) {
		return end
	}
	return -1
}

func (s *shape) matchStruct(data []byte, i int) int {
	for k := range s.fields {
		f := &s.fields[k]
		if !bytes.HasPrefix(data[i:], f.prefix) {
			return -1
		}
		if i = f.match(data, i+len(f.prefix)); i < 0 {
			return -1
		}
	}
	if data[i] != '}' {
		return -1
	}
	return i + 1
}

func (s *shape) matchArray(data []byte, i int) int {
	if data[i+1] == ']' {
		return i + 2
	}
	for data[i] != ']' {
		if i = s.elem.match(data, i+1); i < 0 {
			return -1
		}
	}
	return i + 1
}

func (s *shape) matchMap(data []byte, i int) int {
	if data[i+1] == '}' {
		return i + 2
	}
	var names [fewMembers][]byte
	for n := 0; data[i] != '}'; n++ {
		colon := rawjson.Skip(data, i+1)
		name := data[i+1 : colon]
		if n == len(names) || slices.ContainsFunc(names[:n], func(seen []byte) bool { return bytes.Equal(seen, name) }) {
			return -1
		}
		names[n] = name
		if i = s.elem.match(data, colon+1); i < 0 {
			return -1
		}
	}
	return i + 1
}

func (s *shape) matchScalar(value []byte) bool {
	switch s.to.Kind {
	case types.JSON:
		return true
	case types.Boolean:
		return rawjson.KindOf(value) == rawjson.Bool
	case types.Timestamp:
		if len(value) != len(`"2006-01-02T15:04:05.000Z"`) || value[0] != '"' {
			return false
		}
		_, ok := new(recentDate).plainTimestamp(value[1 : len(value)-1])
		return ok
	}
	n, scale, ok := plainDecimal(value)
	if !ok || (n == 0 && value[0] == '-') {
		return false
	}
	switch size := max(n, -n); s.to.Kind {
	case types.Int:
		return scale == 0 && size <= math.MaxInt32
	case types.BigInt:
		return scale == 0
	case types.Decimal:
		return scale == s.to.Scale && size < pow10[min(s.to.Precision, types.MaxSmallPrecision)]
	case types.Double:
		// Up to 15 digits survive a float64, and so are its shortest form.
		return size < 1e15 && scale <= 6 && (scale == 0 || size%10 != 0)
	}
	return s.to.Kind == types.Number
}
