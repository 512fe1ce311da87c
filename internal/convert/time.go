package convert

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/streamsql/streamsql/internal/decimal"
	"github.com/streamsql/streamsql/internal/types"
)

var (
	errNoSuchDate = errors.New("there is no such date")
	errNoSuchTime = errors.New("there is no such time of day")
	errYears      = errors.New("it is outside the years 1 to 9999")
	errTimeOfDay  = errors.New("it has a time of day")
	errUnit       = errors.New("no unit puts it in the years 2000-2099; set the option timestamp_unit to 's', 'ms', 'us' or 'ns'")

	errDateForm      = errors.New("expected a form like 2026-01-31")
	errTimeForm      = errors.New("expected a form like 09:30:00")
	errTimestampForm = errors.New("expected a form like 2026-01-31T09:30:00Z")
)

// twoDigits returns the number at text[i:i+2], or -1.
func twoDigits(text []byte, i int) int {
	if i+1 >= len(text) || text[i]-'0' > 9 || text[i+1]-'0' > 9 {
		return -1
	}
	return int(text[i]-'0')*10 + int(text[i+1]-'0')
}

// parseDate reads the ten bytes of a date at the start of text.
func parseDate(text []byte) (days int64, err error) {
	century, year, month, dayOfMonth := twoDigits(text, 0), twoDigits(text, 2), twoDigits(text, 5), twoDigits(text, 8)
	if century|year|month|dayOfMonth < 0 || text[4] != '-' || text[7] != '-' {
		return 0, errSpelling
	}
	switch year += 100 * century; {
	case year == 0:
		return 0, errYears
	case month < 1 || month > 12 || dayOfMonth < 1 || dayOfMonth > daysInMonth(year, month):
		return 0, errNoSuchDate
	}
	return joinDate(year, month, dayOfMonth), nil
}

// parseClock reads HH:MM[:SS[.fraction]] at the start of text. A leap second
// runs into the next minute, and digits beyond microseconds are cut.
func parseClock(text []byte) (micros int64, rest []byte, err error) {
	hours, minutes, seconds := twoDigits(text, 0), twoDigits(text, 3), 0
	if hours|minutes < 0 || text[2] != ':' {
		return 0, nil, errSpelling
	}
	if rest = text[5:]; len(rest) > 0 && rest[0] == ':' {
		if seconds = twoDigits(rest, 1); seconds < 0 {
			return 0, nil, errSpelling
		}
		micros, rest = parseFraction(rest[3:])
	}
	if hours > 23 || minutes > 59 || seconds > 60 {
		return 0, nil, errNoSuchTime
	}
	return int64(hours)*hour + int64(minutes)*minute + int64(seconds)*second + micros, rest, nil
}

func parseFraction(text []byte) (micros int64, rest []byte) {
	if len(text) < 2 || text[0] != '.' || text[1]-'0' > 9 {
		return 0, text
	}
	i := 1
	for ; i < len(text) && text[i]-'0' <= 9; i++ {
		if i <= 6 {
			micros += int64(text[i]-'0') * pow10[6-i]
		}
	}
	return micros, text[i:]
}

// parseOffset reads all of text as Z, UTC, +02, +0200 or +02:00, perhaps after a space.
func parseOffset(text []byte) (micros int64, ok bool) {
	if text[0] == ' ' {
		text = text[1:]
	}
	switch string(text) {
	case "Z", "z", "UTC", "utc":
		return 0, true
	}
	hours, minutes := twoDigits(text, 1), -1
	switch {
	case len(text) == 3:
		minutes = 0
	case len(text) == 5 || (len(text) == 6 && text[3] == ':'):
		minutes = twoDigits(text, len(text)-2)
	}
	if hours|minutes < 0 || hours > 23 || minutes > 59 {
		return 0, false
	}
	if micros = int64(hours)*hour + int64(minutes)*minute; text[0] == '-' {
		return -micros, true
	}
	return micros, text[0] == '+'
}

// parseTimestamp reads a date, then perhaps a time and an offset. Without an
// offset it is in zone, where nil is UTC.
func parseTimestamp(text []byte, zone *time.Location) (int64, error) {
	days, err := parseDate(text)
	if err != nil {
		return 0, err
	}
	micros, rest := days*day, text[10:]
	if len(rest) > 0 && (rest[0]|0x20 == 't' || rest[0] == ' ') {
		var clock int64
		if clock, rest, err = parseClock(rest[1:]); err != nil {
			return 0, err
		}
		micros += clock
	} else if len(rest) > 0 && string(rest) != "Z" {
		return 0, errSpelling
	}
	if len(rest) > 0 {
		offset, ok := parseOffset(rest)
		if !ok {
			return 0, errSpelling
		}
		micros -= offset
	} else if zone != nil && zone != time.UTC {
		micros = FromWallClock(micros, zone)
	}
	if micros < MinTimestamp || micros > MaxTimestamp {
		return 0, errYears
	}
	return micros, nil
}

// FromWallClock returns the instant at which the clocks of a zone show wall.
// As in PostgreSQL, a time that they show twice is the later one, and a time
// that they skip is read with the offset from before the change.
func FromWallClock(wall int64, zone *time.Location) int64 {
	offsetAt := func(micros int64) int64 {
		_, seconds := time.UnixMicro(micros).In(zone).Zone()
		return int64(seconds) * second
	}
	if after := offsetAt(wall + day); offsetAt(wall-after) == after {
		return wall - after
	}
	return wall - offsetAt(wall-day)
}

func readTimestamp(text []byte, clock types.Clock) (int64, error) {
	micros, err := parseTimestamp(text, clock.Zone)
	if !errors.Is(err, errSpelling) {
		return micros, err
	}
	numeral, ok := decimal.Split(text)
	if !ok {
		return 0, errTimestampForm
	}
	return fromEpoch(&numeral, clock.Unit)
}

func fromEpoch(numeral *decimal.Numeral, unit time.Duration) (int64, error) {
	for i, candidate := range [...]time.Duration{time.Second, time.Millisecond, time.Microsecond, time.Nanosecond} {
		if unit != 0 && unit != candidate {
			continue
		}
		d, _, ok := numeral.Round(6-3*i, decimal.Floor)
		micros, small := d.Int64()
		switch ok = ok && small; {
		case unit != 0 && (!ok || micros < MinTimestamp || micros > MaxTimestamp):
			return 0, errYears
		case unit != 0, ok && micros >= year2000 && micros < year2100:
			return micros, nil
		}
	}
	return 0, errUnit
}

// readDate also takes a count of days, and a timestamp: at midnight, or for
// CAST at any time.
func readDate(text []byte, explicit bool) (int64, error) {
	micros, err := parseTimestamp(text, nil)
	switch {
	case err == nil && !explicit && timeOf(micros) != 0:
		return 0, errTimeOfDay
	case !errors.Is(err, errSpelling):
		return dateOf(micros), err
	}
	days, err := parseInteger(text, false)
	switch {
	case errors.Is(err, errSpelling):
		return 0, errDateForm
	case days < MinDate || days > MaxDate:
		return 0, errYears
	}
	return days, err
}

// readTime also takes, for CAST, the time of a timestamp.
func readTime(text []byte, explicit bool) (int64, error) {
	micros, rest, err := parseClock(text)
	switch {
	case errors.Is(err, errNoSuchTime) || micros >= day:
		return 0, errNoSuchTime
	case err == nil && len(rest) == 0:
		return micros, nil
	case explicit && len(text) > len("2006-01-02Z"):
		if micros, err = parseTimestamp(text, nil); err == nil {
			return timeOf(micros), nil
		}
	}
	return 0, errTimeForm
}

func appendDate(dst []byte, days int64) []byte {
	year, month, dayOfMonth := splitDate(days)
	a, b, c, d := digitPair(year/100), digitPair(year%100), digitPair(month), digitPair(dayOfMonth)
	dst = binary.LittleEndian.AppendUint64(dst, a|b<<16|'-'<<32|c<<40|'-'<<56)
	return binary.LittleEndian.AppendUint16(dst, uint16(d))
}

// appendClock writes three digits of a fraction, or six when they are needed.
func appendClock(dst []byte, micros int64) []byte {
	seconds, fraction := uint32(uint64(micros)/second), uint32(uint64(micros)%second)
	a, b, c := digitPair(seconds/3600), digitPair(seconds/60%60), digitPair(seconds%60)
	dst = binary.LittleEndian.AppendUint64(dst, a|':'<<16|b<<24|':'<<40|c<<48)
	millis, rest := fraction/1000, fraction%1000
	dst = binary.LittleEndian.AppendUint32(dst, '.'|('0'+millis/100)<<8|uint32(digitPair(millis%100))<<16)
	if rest == 0 {
		return dst
	}
	return binary.LittleEndian.AppendUint16(append(dst, byte('0'+rest/100)), uint16(digitPair(rest%100)))
}

// digitPair spells a number under 100 as two bytes, the first one lowest.
func digitPair(n uint32) uint64 {
	tens := n * 103 >> 10
	return uint64(tens | (n-10*tens)<<8 | 0x3030)
}

func appendTime(dst []byte, micros int64) []byte {
	if dst = appendClock(dst, micros); micros%second == 0 {
		return dst[:len(dst)-len(".000")]
	}
	return dst
}

func appendTimestamp(dst []byte, micros int64) []byte {
	dst = append(appendDate(dst, dateOf(micros)), 'T')
	return append(appendClock(dst, timeOf(micros)), 'Z')
}
