package plan

import (
	"encoding/hex"
	"strconv"
	"strings"
	"time"

	"github.com/streamsql/streamsql/internal/decimal"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

// literal spells a constant as a script would.
func literal(c *Const) string {
	v := c.Value
	switch {
	case c.Shown != "":
		return c.Shown
	case v.State[0] != vec.Valid:
		return "NULL"
	case v.Layout == types.Floats:
		return strconv.FormatFloat(v.Floats[0], 'g', -1, 64)
	case v.Layout == types.Decs:
		return string(v.Decs[0].Append(nil))
	case v.Layout == types.Ints:
		return intLiteral(c.T, v.Ints[0])
	case c.T.Kind == types.String:
		return "'" + strings.ReplaceAll(cutShort(string(v.Text[0])), "'", "''") + "'"
	case c.T.Kind == types.Bytes:
		return `'\x` + cutShort(hex.EncodeToString(v.Text[0])) + "'"
	}
	return cutShort(string(v.Text[0]))
}

func intLiteral(t types.Type, n int64) string {
	switch t.Kind {
	case types.Boolean:
		return strings.ToUpper(strconv.FormatBool(n != 0))
	case types.Decimal:
		return string(decimal.FromInt(n, t.Scale).Append(nil))
	case types.Date:
		return time.Unix(n*24*60*60, 0).UTC().Format("DATE '2006-01-02'")
	case types.Time:
		return time.UnixMicro(n).UTC().Format("TIME '15:04:05.999999'")
	case types.Timestamp:
		return time.UnixMicro(n).UTC().Format("TIMESTAMP '2006-01-02 15:04:05.999999'")
	case types.Interval:
		return "INTERVAL '" + IntervalText(n) + "'"
	case types.Months:
		return "INTERVAL '" + quantity(n, "month") + "'"
	}
	return strconv.FormatInt(n, 10)
}

// IntervalText spells a number of microseconds in the largest unit that divides it: "90 seconds".
func IntervalText(micros int64) string {
	if micros == 0 {
		return "0 seconds"
	}
	units := []struct {
		name string
		size time.Duration
	}{{"day", 24 * time.Hour}, {"hour", time.Hour}, {"minute", time.Minute}, {"second", time.Second}, {"millisecond", time.Millisecond}}
	for _, unit := range units {
		if size := unit.size.Microseconds(); micros%size == 0 {
			return quantity(micros/size, unit.name)
		}
	}
	return quantity(micros, "microsecond")
}

func quantity(n int64, unit string) string {
	if n != 1 && n != -1 {
		unit += "s"
	}
	return strconv.FormatInt(n, 10) + " " + unit
}

// cutShort ends a long text in an ellipsis.
func cutShort(text string) string {
	const maxRunes = 60
	runes := 0
	for i := range text {
		if runes++; runes > maxRunes {
			return text[:i] + "…"
		}
	}
	return text
}
