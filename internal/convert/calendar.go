package convert

// Lengths of time, in microseconds.
const (
	millisecond = 1000
	second      = 1000 * millisecond
	minute      = 60 * second
	hour        = 60 * minute
	day         = 24 * hour
)

// The ends of the years 1 to 9999, as DATE and TIMESTAMP hold them.
const (
	MinDate      = -719_162
	MaxDate      = 2_932_896
	MinTimestamp = MinDate * day
	MaxTimestamp = (MaxDate+1)*day - 1
)

// The instants between which a bare number's unit can be told from its size.
const (
	year2000 = 10_957 * day
	year2100 = 47_482 * day
)

// The calendar below starts each year in March, so that a leap day comes last
// and the months' lengths repeat every five months, or 153 days.
const (
	marchOfYear0 = -719_468 // as a DATE
	daysIn4      = 4*365 + 1
	daysIn400    = 100*daysIn4 - 3
)

func dateOf(timestamp int64) int64 { return int64(uint64(timestamp-MinTimestamp)/day) + MinDate }

func timeOf(timestamp int64) int64 { return int64(uint64(timestamp-MinTimestamp) % day) }

func daysInMonth(year, month int) int {
	switch {
	case month != 2:
		return 30 + (month+month/8)%2
	case year%4 == 0 && (year%100 != 0 || year%400 == 0):
		return 29
	}
	return 28
}

// joinDate needs a real date.
func joinDate(year, month, dayOfMonth int) int64 {
	if month -= 3; month < 0 {
		year, month = year-1, month+12
	}
	return int64(year*365 + year/4 - year/100 + year/400 + (153*month+2)/5 + dayOfMonth - 1 + marchOfYear0)
}

func splitDate(days int64) (year, month, dayOfMonth uint32) {
	quarters := 4*uint32(days-marchOfYear0) + 3
	century := quarters / daysIn400
	quarters = quarters%daysIn400 | 3
	year = 100*century + quarters/daysIn4
	fifths := 5*(quarters%daysIn4/4) + 2
	if month = fifths/153 + 3; month > 12 {
		year, month = year+1, month-12
	}
	return year, month, fifths%153/5 + 1
}
