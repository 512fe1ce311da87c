package connect

import (
	"encoding/base64"
	"encoding/binary"
	"math/big"
	"strconv"
	"strings"

	"github.com/streamsql/streamsql/internal/convert"
	"github.com/streamsql/streamsql/internal/decimal"
	"github.com/streamsql/streamsql/internal/rawjson"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

// The logical types that Connect's JsonConverter knows.
const (
	namespace     = "org.apache.kafka.connect.data."
	decimalName   = namespace + "Decimal"   // the unscaled integer, big-endian, in base64
	dateName      = namespace + "Date"      // days since the epoch
	timeName      = namespace + "Time"      // milliseconds since midnight
	timestampName = namespace + "Timestamp" // milliseconds since the epoch
)

// Limits of a Decimal that is read. They are far beyond any database's precision,
// and keep a hostile record from taking long to print.
const (
	maxScale        = 20000
	maxDecimalBytes = 4096
)

const (
	microsPerMilli = 1000
	millisPerDay   = 24 * 60 * 60 * 1000
)

// A logicalReader respells Connect's logical values as SQL's.
type logicalReader struct {
	date, time, timestamp convert.Writer

	one      *vec.Vector
	unscaled []byte
}

func newLogicalReader() logicalReader {
	return logicalReader{
		date:      convert.JSONWriter(types.Of(types.Date)),
		time:      convert.JSONWriter(types.Of(types.Time)),
		timestamp: convert.JSONWriter(types.Of(types.Timestamp)),
		one:       vec.New(types.Ints, 1),
	}
}

func (r *logicalReader) append(dst, value []byte, s *shape) (_ []byte, fault *vec.Fault) {
	var ok bool
	switch s.logical {
	case decimalName:
		dst, ok = r.appendDecimal(dst, value, s.scale)
	case dateName:
		dst, ok = r.appendCount(dst, value, r.date, 1, convert.MinDate, convert.MaxDate)
	case timeName:
		dst, ok = r.appendCount(dst, value, r.time, microsPerMilli, 0, millisPerDay-1)
	case timestampName:
		dst, ok = r.appendCount(dst, value, r.timestamp, microsPerMilli, convert.MinTimestamp/microsPerMilli, convert.MaxTimestamp/microsPerMilli)
	}
	if !ok {
		shown := vec.New(types.Text, 1)
		shown.Text[0] = value
		fault = vec.Faultf("field %q: cannot read %s as the %s that its schema says it is",
			s.field, convert.Show(types.Of(types.JSON), shown, 0), strings.TrimPrefix(s.logical, namespace))
	}
	return dst, fault
}

func (r *logicalReader) appendCount(dst, value []byte, write convert.Writer, unit, least, most int64) ([]byte, bool) {
	n, err := strconv.ParseInt(string(value), 10, 64)
	if err != nil || n < least || n > most {
		return dst, false
	}
	r.one.Ints[0] = n * unit
	return write(dst, r.one, 0), true
}

func (r *logicalReader) appendDecimal(dst, value, scaleText []byte) ([]byte, bool) {
	if kind := rawjson.KindOf(value); kind != rawjson.String {
		return append(dst, value...), kind == rawjson.Number // written with decimal.format=NUMERIC
	}
	scale, err := strconv.Atoi(string(scaleText))
	if err != nil || scale < -maxScale || scale > maxScale {
		return dst, false
	}
	var text [64]byte
	r.unscaled, err = base64.StdEncoding.AppendDecode(r.unscaled[:0], rawjson.AppendUnquoted(text[:0], value))
	if err != nil || len(r.unscaled) == 0 || len(r.unscaled) > maxDecimalBytes {
		return dst, false
	}
	if len(r.unscaled) >= 16 { // it may have more than 38 digits
		return appendWideDecimal(dst, r.unscaled, scale), true
	}
	sign := int64(int8(r.unscaled[0])) >> 7
	d := decimal.Dec{Hi: sign, Lo: uint64(sign), Scale: int32(scale)}
	for _, b := range r.unscaled {
		d.Hi, d.Lo = d.Hi<<8|int64(d.Lo>>56), d.Lo<<8|uint64(b)
	}
	return d.Append(dst), true
}

func appendWideDecimal(dst, unscaled []byte, scale int) []byte {
	n := new(big.Int).SetBytes(unscaled)
	if unscaled[0] >= 0x80 {
		n.Sub(new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))), n)
		dst = append(dst, '-')
	}
	digits := n.String()
	switch whole := len(digits) - scale; {
	case scale == 0:
		return append(dst, digits...)
	case scale > 0 && whole > 0:
		return append(dst, digits[:whole]+"."+digits[whole:]...)
	case scale > 0 && scale <= types.MaxPrecision:
		return append(dst, "0."+strings.Repeat("0", -whole)+digits...)
	}
	return strconv.AppendInt(append(append(dst, digits...), 'e'), int64(-scale), 10)
}

// appendUnscaled appends a decimal as Connect's: in as few bytes as keep its sign.
func appendUnscaled(dst []byte, d decimal.Dec) []byte {
	var whole [16]byte
	binary.BigEndian.PutUint64(whole[:], uint64(d.Hi))
	binary.BigEndian.PutUint64(whole[8:], d.Lo)
	b := whole[:]
	for len(b) > 1 && int8(b[0]) == int8(b[1])>>7 {
		b = b[1:]
	}
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), b), '"')
}
