package fn

import (
	"bytes"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // zones must work on a machine that has no zone files

	"github.com/streamsql/streamsql/internal/convert"
	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/internal/types"
)

// Lengths of time, in microseconds.
const (
	usMilli  int64 = 1000
	usSecond       = 1000 * usMilli
	usMinute       = 60 * usSecond
	usHour         = 60 * usMinute
	usDay          = 24 * usHour
	usWeek         = 7 * usDay

	calendarSpan = convert.MaxTimestamp - convert.MinTimestamp
	firstMonday  = 10959 * usDay // of the year 2000
)

const errNotInCalendar rowError = "the result is outside the years 1 to 9999"

// A timeUnit is a number of months or, if that is 0, of microseconds.
type timeUnit struct{ months, micros int64 }

// followsCalendar reports whether the unit is counted on the wall clock, where a
// day may have 23 or 25 hours.
func (u timeUnit) followsCalendar() bool { return u.months != 0 || u.micros%usDay == 0 }

// unitName returns the one of names that a word spells, in any case or in the plural.
func unitName(word string, names []string) (string, error) {
	name := strings.ToLower(word)
	if singular := strings.TrimSuffix(name, "s"); slices.Contains(names, singular) {
		return singular, nil
	}
	hint := diag.DidYouMean(word, names)
	if hint == "" {
		hint = "the units are " + strings.Join(names, ", ")
	}
	return "", &advisedError{"there is no such unit", hint}
}

func parseTimeUnit(word string) (timeUnit, error) {
	names := []string{"year", "quarter", "month", "week", "day", "hour", "minute", "second", "millisecond", "microsecond"}
	units := []timeUnit{{12, 0}, {3, 0}, {1, 0}, {0, usWeek}, {0, usDay}, {0, usHour}, {0, usMinute}, {0, usSecond}, {0, usMilli}, {0, 1}}
	name, err := unitName(word, names)
	if err != nil {
		return timeUnit{}, err
	}
	return units[slices.Index(names, name)], nil
}

func unitArg(s *callSite, i int) argLoader[timeUnit] {
	return loadFixed(keywordArg(s, i, "'day'", parseTimeUnit))
}

func instantArg(s *callSite, i int) argLoader[int64] {
	if s.args[i].Type.IsNumeric() {
		s.rejectType(i, "TIMESTAMP", "convert seconds with to_timestamp, or milliseconds with from_epoch_ms")
	}
	return typedArg(types.Of(types.Timestamp), intsIn)(s, i)
}

// zoneArg is an optional time zone. A DATE is read as midnight in UTC, which in
// another zone may be another day, so the two are not allowed together.
func zoneArg(s *callSite, i int) argLoader[*time.Location] {
	if i >= len(s.args) {
		return loadFixed(time.UTC)
	}
	if slices.ContainsFunc(s.args, func(a Arg) bool { return a.Type.Kind == types.Date || a.Type.Kind == types.Time }) {
		s.reject(i, "leave the zone out", "only a TIMESTAMP can be seen in a time zone")
	}
	return parsedArg(parseTimeZone)(s, i)
}

func parseTimeZone(name string) (*time.Location, error) {
	if offset, rest, ok := cutZoneOffset([]byte(name)); ok && len(rest) == 0 {
		if offset == 0 {
			return time.UTC, nil
		}
		return time.FixedZone(name, int(offset)), nil
	}
	if name != "" && name != "Local" { // results must not depend on the machine
		if zone, err := time.LoadLocation(name); err == nil {
			return zone, nil
		}
	}
	return nil, &advisedError{"there is no such time zone", zoneHint(name)}
}

// zoneHint suggests among the most used zones, since Go cannot list them all.
func zoneHint(name string) string {
	zones := strings.Fields(`UTC Africa/Cairo Africa/Johannesburg Africa/Lagos Africa/Nairobi America/Anchorage
		America/Argentina/Buenos_Aires America/Bogota America/Chicago America/Denver America/Los_Angeles America/Mexico_City
		America/New_York America/Phoenix America/Santiago America/Sao_Paulo America/Toronto America/Vancouver Asia/Bangkok
		Asia/Dhaka Asia/Dubai Asia/Hong_Kong Asia/Jakarta Asia/Jerusalem Asia/Karachi Asia/Kolkata Asia/Manila Asia/Seoul
		Asia/Shanghai Asia/Singapore Asia/Taipei Asia/Tokyo Australia/Melbourne Australia/Perth Australia/Sydney
		Europe/Amsterdam Europe/Athens Europe/Berlin Europe/Dublin Europe/Helsinki Europe/Istanbul Europe/Kyiv Europe/Lisbon
		Europe/London Europe/Madrid Europe/Moscow Europe/Oslo Europe/Paris Europe/Prague Europe/Rome Europe/Stockholm
		Europe/Vienna Europe/Warsaw Europe/Zurich Pacific/Auckland Pacific/Honolulu`)
	for _, zone := range zones {
		if strings.EqualFold(zone[strings.LastIndexByte(zone, '/')+1:], strings.ReplaceAll(name, " ", "_")) {
			name = zone
		}
	}
	if hint := diag.DidYouMean(name, zones); hint != "" {
		return hint
	}
	return "write a name such as 'Europe/Paris', or an offset such as '+05:30'"
}

// cutZoneOffset reads Z, +05, +0530 or +05:30, as seconds east of UTC.
func cutZoneOffset(text []byte) (seconds int64, rest []byte, ok bool) {
	if len(text) > 0 && text[0] == 'Z' {
		return 0, text[1:], true
	}
	if len(text) == 0 || text[0] != '+' && text[0] != '-' {
		return 0, text, false
	}
	hours, rest, ok := cutDigits(text[1:], 2, 2)
	minutes, after, found := cutDigits(bytes.TrimPrefix(rest, []byte(":")), 2, 2)
	if found {
		rest = after
	}
	if seconds = hours*3600 + minutes*60; text[0] == '-' {
		seconds = -seconds
	}
	return seconds, rest, ok && hours < 24 && minutes < 60
}

// cutDigits reads a number of least to most digits.
func cutDigits(text []byte, least, most int) (n int64, rest []byte, ok bool) {
	i := 0
	for ; i < min(most, len(text)) && isASCIIDigit(text[i]); i++ {
		n = n*10 + int64(text[i]-'0')
	}
	if i < least {
		return 0, text, false
	}
	return n, text[i:], true
}

// divideDown rounds toward negative infinity. The divisor is positive.
func divideDown(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}

// A wall time is what clocks in a zone show, held as the instant at which clocks
// in UTC show the same. It is an instant plus its zoneOffset.
func zoneOffset(instant int64, zone *time.Location) int64 {
	if zone == time.UTC {
		return 0
	}
	_, seconds := time.UnixMicro(instant).In(zone).Zone()
	return int64(seconds) * usSecond
}

func wallTime(instant int64, zone *time.Location) int64 { return instant + zoneOffset(instant, zone) }

func wallCalendar(wall int64) time.Time { return time.UnixMicro(wall).UTC() }

// wallInstant returns when clocks in the zone show a wall time. As in PostgreSQL,
// one that they show twice is the later, and one that they skip moves forward.
func wallInstant(wall int64, zone *time.Location) int64 {
	if after := zoneOffset(wall+usDay, zone); zoneOffset(wall-after, zone) == after {
		return wall - after
	}
	return wall - zoneOffset(wall-usDay, zone)
}

// monthNumber counts the months from January 2000 to a wall time.
func monthNumber(wall int64) int64 {
	year, month, _ := wallCalendar(wall).Date()
	return int64(year-2000)*12 + int64(month) - 1
}

func monthStart(number int64) int64 {
	return time.Date(2000, time.Month(number+1), 1, 0, 0, 0, 0, time.UTC).UnixMicro()
}

// shiftMonths keeps the day of the month, or takes the last if the month is too short.
func shiftMonths(wall, months int64) int64 {
	from := monthNumber(wall)
	start, into := monthStart(from+months), wall-monthStart(from)
	lastDay := monthStart(from+months+1) - usDay - start
	return start + min(into-into%usDay, lastDay) + into%usDay
}

// civilWall returns the wall time of a day's start, if there is such a day.
func civilWall(year, month, day int64) (int64, error) {
	if year < 1 || year > 9999 {
		return 0, errNotInCalendar
	}
	if month >= 1 && month <= 12 && day >= 1 && day <= 31 {
		number := (year-2000)*12 + month - 1
		if wall := monthStart(number) + (day-1)*usDay; wall < monthStart(number+1) {
			return wall, nil
		}
	}
	return 0, rowError("there is no such date")
}

// floor returns the start of the unit that holds an instant. Units are counted
// from January 2000, or from its first Monday.
func (u timeUnit) floor(instant int64, zone *time.Location) int64 {
	offset := zoneOffset(instant, zone)
	wall := instant + offset
	if u.months != 0 {
		wall = monthStart(divideDown(monthNumber(wall), u.months) * u.months)
	} else {
		wall = firstMonday + divideDown(wall-firstMonday, u.micros)*u.micros
	}
	// Within the hour that clocks repeat, a short unit starts in the same pass.
	if !u.followsCalendar() && zoneOffset(wall-offset, zone) == offset {
		return wall - offset
	}
	if before := zoneOffset(wall-usDay, zone); zoneOffset(wall-before, zone) == before {
		return wall - before
	}
	return min(wallInstant(wall, zone), instant)
}

func (u timeUnit) add(instant, count int64, zone *time.Location) (int64, error) {
	limit := calendarSpan / (u.micros + u.months*28*usDay)
	switch {
	case count > limit || count < -limit:
		return 0, errNotInCalendar
	case count == 0 || !u.followsCalendar():
		return instant + count*u.micros, nil
	case u.months != 0:
		return wallInstant(shiftMonths(wallTime(instant, zone), count*u.months), zone), nil
	}
	return wallInstant(wallTime(instant, zone)+count*u.micros, zone), nil
}

// between counts the whole units from one instant to another.
func (u timeUnit) between(from, to int64, zone *time.Location) int64 {
	if from > to {
		return -u.between(to, from, zone)
	}
	if u.followsCalendar() {
		from, to = wallTime(from, zone), wallTime(to, zone)
	}
	if u.months == 0 {
		return (to - from) / u.micros
	}
	months := monthNumber(to) - monthNumber(from)
	if months > 0 && shiftMonths(from, months) > to {
		months--
	}
	return months / u.months
}
