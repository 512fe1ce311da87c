package fn

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/streamsql/streamsql/internal/types"
)

func bindParseTimestamp(s *callSite) Kernel {
	return rows3(textArg, parsedArg(parseReadingFormat), zoneArg, givesInts(types.Timestamp), readTimestamp)(s)
}

// parseReadingFormat refuses a format that would leave part of the instant to a guess.
func parseReadingFormat(text string) (timeFormat, error) {
	format, err := parseTimeFormat(text)
	has := func(verbs string) bool {
		return slices.ContainsFunc(format, func(f timeField) bool { return strings.IndexByte(verbs, f.verb) >= 0 })
	}
	switch {
	case err != nil:
		return nil, err
	case has("uwVG"):
		return nil, rowError("%u, %w, %V and %G can be written but not read")
	case has("s") && has("YymdejbBHIMS"):
		return nil, rowError("%s gives the whole instant, so it goes with no other date or time")
	case !has("Yys"):
		return nil, &advisedError{"the format has no year", "add %Y, joining a year to the text if it has none"}
	case has("j") && has("mdebB"):
		return nil, rowError("%j gives the month and the day, so it goes with neither")
	case has("de") && !has("mbB"):
		return nil, &advisedError{"the format has a day but no month", "%m is the month, and %M the minute"}
	case has("I") != has("p"):
		return nil, &advisedError{"%I and %p go together", "%H is the hour from 0 to 23"}
	}
	return format, nil
}

// A timeReading is the fields read so far.
type timeReading struct {
	year, month, day, yearDay    int64
	hour, minute, second, micros int64
	afternoon                    int64 // 12 after noon
	epoch, offset                int64 // in seconds
	hasEpoch, hasOffset          bool
	beforeEpoch                  bool
}

func readTimestamp(_ *workspace, text []byte, format timeFormat, zone *time.Location) (int64, error) {
	r := timeReading{month: 1, day: 1}
	rest := text
	for _, field := range format {
		next, ok := r.read(field, rest)
		if !ok {
			return 0, fmt.Errorf("the text does not fit the format at character %d", countChars(text[:len(text)-len(rest)])+1)
		}
		rest = next
	}
	if len(rest) > 0 {
		return 0, fmt.Errorf("the text goes on after the format ends, at character %d", countChars(text[:len(text)-len(rest)])+1)
	}
	return r.instant(zone)
}

func (r *timeReading) instant(zone *time.Location) (int64, error) {
	switch {
	case r.beforeEpoch:
		return -r.epoch*usSecond - r.micros, nil
	case r.hasEpoch:
		return r.epoch*usSecond + r.micros, nil
	case r.hour > 23 || r.minute > 59 || r.second > 60:
		return 0, errNoSuchTime
	}
	wall, err := civilWall(r.year, r.month, r.day)
	if err != nil {
		return 0, err
	}
	if wall += r.yearDay * usDay; r.yearDay != 0 && int64(wallCalendar(wall).Year()) != r.year {
		return 0, rowError("there is no such date")
	}
	wall += (r.hour+r.afternoon)*usHour + r.minute*usMinute + r.second*usSecond + r.micros
	if r.hasOffset {
		return wall - r.offset*usSecond, nil
	}
	return wallInstant(wall, zone), nil
}

func (r *timeReading) read(f timeField, text []byte) (rest []byte, ok bool) {
	switch f.verb {
	case 0:
		if len(text) < len(f.text) || string(text[:len(f.text)]) != f.text {
			return text, false
		}
		return text[len(f.text):], true
	case 'a', 'A':
		_, rest, ok = cutCalendarName(text, 7, func(i int) string { return time.Weekday(i - 1).String() })
	case 'b', 'B':
		r.month, rest, ok = cutCalendarName(text, 12, func(i int) string { return time.Month(i).String() })
	case 'p':
		if rest, ok = cutWord(text, "PM"); ok {
			r.afternoon = 12
			return rest, true
		}
		return cutWord(text, "AM")
	case 'z', 'Z':
		r.hasOffset = true
		for _, name := range [...]string{"UTC", "GMT"} { // other abbreviations name several zones
			if rest, ok = cutWord(text, name); ok {
				return rest, true
			}
		}
		r.offset, rest, ok = cutZoneOffset(text)
	case 's':
		text, r.beforeEpoch = bytes.CutPrefix(text, []byte("-"))
		r.epoch, rest, ok = cutDigits(text, 1, 12)
		r.hasEpoch = true
	case 'f', 'g':
		r.micros, rest, ok = cutDigits(text, 1, 9)
		for range 9 - (len(text) - len(rest)) {
			r.micros *= 10
		}
		r.micros /= 1000
	case 'Y':
		r.year, rest, ok = cutDigits(text, 4, 4)
	default:
		return r.readNumber(f, text)
	}
	return rest, ok
}

func (r *timeReading) readNumber(f timeField, text []byte) ([]byte, bool) {
	if f.verb == 'e' {
		text = bytes.TrimPrefix(text, []byte(" "))
	}
	n, rest, ok := cutDigits(text, 1, f.width())
	switch f.verb {
	case 'y':
		r.year = 1969 + (n+31)%100
	case 'm':
		r.month = n
	case 'd', 'e':
		r.day = n
	case 'j':
		r.yearDay = n - 1
	case 'H':
		r.hour = n
	case 'I':
		r.hour, ok = n%12, ok && n >= 1 && n <= 12
	case 'M':
		r.minute = n
	case 'S':
		r.second = n
	}
	return rest, ok
}

// cutWord reads an ASCII word, in any letter case.
func cutWord(text []byte, word string) ([]byte, bool) {
	if len(text) < len(word) {
		return text, false
	}
	for i := range len(word) {
		if text[i]|0x20 != word[i]|0x20 {
			return text, false
		}
	}
	return text[len(word):], true
}

// cutCalendarName reads one of the names numbered 1 to count, or its first three letters.
func cutCalendarName(text []byte, count int, name func(int) string) (int64, []byte, bool) {
	for i := 1; i <= count; i++ {
		for _, word := range [...]string{name(i), name(i)[:3]} {
			if rest, ok := cutWord(text, word); ok {
				return int64(i), rest, true
			}
		}
	}
	return 0, text, false
}
