package convert

import (
	"bytes"
	"cmp"
	"errors"
	"strings"

	"github.com/streamsql/streamsql/internal/decimal"
	"github.com/streamsql/streamsql/internal/types"
)

var (
	errIntervalForm   = errors.New("expected numbers with units, like '5 minutes' or '1 hour 30 min'")
	errIntervalMixed  = errors.New("months and years have no fixed length, so they cannot be mixed with other units; add two intervals instead")
	errIntervalMonths = errors.New("it is not a whole number of months")
	errIntervalSign   = errors.New("it is unclear how far the minus reaches; give each part its own sign")
	errIntervalKind   = errors.New("months and years do not convert to or from fixed lengths of time")
)

// An intervalUnit is a number of microseconds or of months.
type intervalUnit struct {
	size int64
	kind types.Kind
}

func unitNamed(name string) (intervalUnit, error) {
	switch strings.ToLower(name) {
	case "us", "µs", "usec", "usecs", "microsecond", "microseconds":
		return intervalUnit{1, types.Interval}, nil
	case "ms", "msec", "msecs", "millisecond", "milliseconds":
		return intervalUnit{millisecond, types.Interval}, nil
	case "s", "sec", "secs", "second", "seconds":
		return intervalUnit{second, types.Interval}, nil
	case "m", "min", "mins", "minute", "minutes":
		return intervalUnit{minute, types.Interval}, nil
	case "h", "hr", "hrs", "hour", "hours":
		return intervalUnit{hour, types.Interval}, nil
	case "d", "day", "days":
		return intervalUnit{day, types.Interval}, nil
	case "w", "week", "weeks":
		return intervalUnit{7 * day, types.Interval}, nil
	case "mon", "mons", "month", "months":
		return intervalUnit{1, types.Months}, nil
	case "quarter", "quarters":
		return intervalUnit{3, types.Months}, nil
	case "y", "yr", "yrs", "year", "years":
		return intervalUnit{12, types.Months}, nil
	case "":
		return intervalUnit{}, errIntervalForm
	}
	return intervalUnit{}, errors.New("a unit is one of microsecond, millisecond, second, minute, hour, day, week, month, quarter and year")
}

// An intervalSum adds up the parts of an interval.
type intervalSum struct {
	total decimal.Dec
	kind  types.Kind // Null before the first part
}

func (s *intervalSum) add(number, unitName string) error {
	count, ok := decimal.Parse([]byte(number))
	if !ok {
		return errIntervalForm
	}
	unit, err := unitNamed(unitName)
	if err != nil {
		return err
	}
	if s.kind != types.Null && s.kind != unit.kind {
		return errIntervalMixed
	}
	part, fits := decimal.Mul(count, decimal.FromInt(unit.size, 0))
	if s.total, ok = decimal.Add(s.total, part); !ok || !fits {
		return errRange
	}
	s.kind = unit.kind
	return nil
}

// ParseInterval reads "5 minutes", "1 hour 30 min", "-15m", "1.5 days",
// "1 day 02:30:00" or ISO 8601's "PT1H30M" as microseconds of type Interval, and
// "2 months" or "P1Y" as months of type Months. Its errors do not quote the text.
func ParseInterval(text string) (value int64, t types.Type, err error) {
	var sum intervalSum
	text = strings.TrimSpace(text)
	if unsigned := strings.TrimPrefix(text, "-"); strings.HasPrefix(unsigned, "P") {
		if err = sum.addISO(unsigned[1:]); unsigned != text {
			sum.total = sum.total.Neg()
		}
	} else {
		err = sum.addWords(text)
	}
	whole, ok := sum.total.Rescale(0, decimal.HalfAway)
	value, small := whole.Int64()
	switch {
	case err != nil:
		return 0, t, err
	case sum.kind == types.Null:
		return 0, t, errIntervalForm
	case !ok || !small:
		return 0, t, errRange
	case sum.kind == types.Months && decimal.Compare(whole, sum.total) != 0:
		return 0, t, errIntervalMonths
	}
	return value, types.Of(sum.kind), nil
}

// cutNumber splits text after its sign, digits, points and colons.
func cutNumber(text string) (number, rest string) {
	rest = strings.TrimLeft(strings.TrimLeft(text, "+-"), "0123456789.:")
	return text[:len(text)-len(rest)], rest
}

func (s *intervalSum) addWords(text string) error {
	for negative := strings.HasPrefix(text, "-"); text != ""; text = strings.TrimLeft(text, " ,") {
		number, rest := cutNumber(text)
		if negative && number != "" && number[0] != '-' && number[0] != '+' {
			return errIntervalSign
		}
		var err error
		if strings.Contains(number, ":") {
			text, err = rest, s.addClock(number)
		} else {
			rest = strings.TrimLeft(rest, " ")
			end := strings.IndexAny(rest, "0123456789.+-, ")
			if end < 0 {
				end = len(rest)
			}
			text, err = rest[end:], s.add(number, rest[:end])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addClock adds hours:minutes[:seconds], whose sign is that of all three.
func (s *intervalSum) addClock(clock string) error {
	hours, rest, _ := strings.Cut(clock, ":")
	minutes, seconds, hasSeconds := strings.Cut(rest, ":")
	if !hasSeconds {
		seconds = "00"
	}
	wholeSeconds, _, _ := strings.Cut(seconds, ".")
	if len(minutes) != 2 || minutes[0] > '5' || len(wholeSeconds) != 2 || seconds[0] > '5' || strings.Contains(hours+minutes, ".") {
		return errIntervalForm
	}
	if clock[0] == '-' {
		minutes, seconds = "-"+minutes, "-"+seconds
	}
	return cmp.Or(s.add(hours, "h"), s.add(minutes, "m"), s.add(seconds, "s"))
}

// addISO starts after the P. There, M is months until a T makes it minutes.
func (s *intervalSum) addISO(text string) error {
	for units := "YMWD"; text != ""; {
		if text[0] == 'T' && units != "HMS" {
			units, text = "HMS", text[1:]
		}
		number, rest := cutNumber(text)
		if rest == "" || strings.IndexByte(units, rest[0]) < 0 {
			return errIntervalForm
		}
		unit := rest[:1]
		if unit == "M" && units != "HMS" {
			unit = "month"
		}
		if err := s.add(number, unit); err != nil {
			return err
		}
		text = rest[1:]
	}
	return nil
}

func readInterval(text []byte, kind types.Kind) (int64, error) {
	value, t, err := ParseInterval(string(text))
	if err == nil && t.Kind != kind && value != 0 {
		return 0, errIntervalKind
	}
	return value, err
}

// appendPeriod starts an ISO 8601 duration, and returns the size of n.
func appendPeriod(dst []byte, n int64) ([]byte, uint64) {
	if n < 0 {
		return append(dst, "-P"...), -uint64(n)
	}
	return append(dst, 'P'), uint64(n)
}

func appendPart(dst []byte, n uint64, unit byte) []byte {
	if n == 0 {
		return dst
	}
	return append(appendUint(dst, n), unit)
}

func appendMonths(dst []byte, months int64) []byte {
	if months == 0 {
		return append(dst, "P0M"...)
	}
	dst, n := appendPeriod(dst, months)
	return appendPart(appendPart(dst, n/12, 'Y'), n%12, 'M')
}

func appendInterval(dst []byte, micros int64) []byte {
	if micros == 0 {
		return append(dst, "PT0S"...)
	}
	dst, n := appendPeriod(dst, micros)
	if dst = appendPart(dst, n/day, 'D'); n%day == 0 {
		return dst
	}
	dst = appendPart(appendPart(append(dst, 'T'), n%day/hour, 'H'), n%hour/minute, 'M')
	if n%second == 0 {
		return appendPart(dst, n%minute/second, 'S')
	}
	return append(bytes.TrimRight(appendDecimal(dst, int64(n%minute), 6), "0"), 'S')
}
