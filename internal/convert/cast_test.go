package convert

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

var (
	boolean   = types.Of(types.Boolean)
	integer   = types.Of(types.Int)
	bigint    = types.Of(types.BigInt)
	double    = types.Of(types.Double)
	money     = types.DecimalOf(5, 2)
	wide      = types.DecimalOf(38, 4)
	numeric   = types.Of(types.Number)
	str       = types.Of(types.String)
	blob      = types.Of(types.Bytes)
	date      = types.Of(types.Date)
	clock     = types.Of(types.Time)
	timestamp = types.Of(types.Timestamp)
	interval  = types.Of(types.Interval)
	months    = types.Of(types.Months)
	anyJSON   = types.Of(types.JSON)
	device    = types.StructOf(types.Field{Name: "os", Type: str}, types.Field{Name: "ids", Type: types.ArrayOf(integer)})

	scalars = []types.Type{boolean, integer, bigint, double, money, wide, numeric, str, blob, date, clock, timestamp, interval, months, anyJSON}
)

func texts(values ...string) *vec.Vector {
	v := vec.New(types.Text, len(values))
	for i, value := range values {
		v.Text[i] = []byte(value)
	}
	return v
}

func mustCast(t testing.TB, from, to types.Type, o Options, in *vec.Vector) *vec.Vector {
	t.Helper()
	cast, ok := Cast(from, to, o)
	if !ok {
		t.Fatalf("no cast from %s to %s", from, to)
	}
	a := new(vec.Arena)
	return cast(a, in, a.All(len(in.State)))
}

// outcome gives a row as JSON, or its fault after an exclamation mark.
func outcome(t types.Type, v *vec.Vector, row int32) string {
	switch v.State[row] {
	case vec.Null:
		return "null"
	case vec.Failed:
		return "!" + v.Fault(row).Message
	}
	return string(JSONWriter(t)(nil, v, row))
}

// A castCase maps inputs, spelled as JSON, to outcomes. A wanted fault is a part of its message.
type castCase struct {
	from, to types.Type
	values   map[string]string
}

func checkCasts(t *testing.T, o Options, cases []castCase) {
	t.Helper()
	for _, c := range cases {
		for value, want := range c.values {
			got := outcome(c.to, mustCast(t, c.from, c.to, o, mustCast(t, anyJSON, c.from, Options{}, texts(value))), 0)
			if got != want && (want[0] != '!' || got[0] != '!' || !strings.Contains(got, want[1:])) {
				t.Errorf("%s %s as %s: got %s, want %s", c.from, value, c.to, got, want)
			}
		}
	}
}

func TestReadingNumbersAndText(t *testing.T) {
	checkCasts(t, Options{Field: "id"}, []castCase{
		{anyJSON, bigint, map[string]string{
			`42`: `42`, `"42"`: `42`, `42.0`: `42`, `4.2e1`: `42`, `"007"`: `7`, `"\u0034"`: `4`, `null`: `null`,
			`-9223372036854775808`: `-9223372036854775808`, `9223372036854775808`: `!out of range`, `1e999999999999`: `!out of range`,
			`42.5`: `!fraction`, `1.` + strings.Repeat("0", 50) + `1`: `!fraction`, `" 42"`: `!`, `""`: `!`, `true`: `!`, `[1]`: `!`,
			`"three"`: `!field "id": cannot read "three" as BIGINT`,
		}},
		{anyJSON, integer, map[string]string{`-2147483648`: `-2147483648`, `2147483648`: `!out of range`}},
		{anyJSON, money, map[string]string{
			`10.5`: `10.50`, `"7"`: `7.00`, `0.005`: `0.01`, `-0.005`: `-0.01`, `-0.004`: `0.00`, `999.99`: `999.99`,
			`999.995`: `!out of range`, `1000`: `!out of range`, `0.004` + strings.Repeat("9", 50): `0.00`,
		}},
		{anyJSON, wide, map[string]string{`1e33`: `1` + strings.Repeat("0", 33) + `.0000`, `1e34`: `!out of range`}},
		{anyJSON, numeric, map[string]string{`1.50`: `1.50`, `"1e2"`: `100`, `1e400`: `1e400`}},
		{anyJSON, double, map[string]string{
			`0.1`: `0.1`, `1.0`: `1`, `-0.0`: `0`, `1e21`: `1e+21`, `1e20`: `100000000000000000000`, `1e-7`: `1e-7`, `1e-6`: `0.000001`,
			`1e999`: `!out of range`, `1e-999`: `!out of range`, `"NaN"`: `!`, `"Infinity"`: `!`, `"0x1p2"`: `!`,
		}},
		{anyJSON, boolean, map[string]string{`true`: `true`, `"FALSE"`: `false`, `1`: `true`, `"0"`: `false`, `2`: `!`, `"yes"`: `!`, `"t"`: `!`}},
		{anyJSON, str, map[string]string{`42.0`: `"42.0"`, `true`: `"true"`, `{"a":[1]}`: `"{\"a\":[1]}"`, `"\u00e9\n"`: `"é\n"`, `null`: `null`}},
		{anyJSON, blob, map[string]string{`"\/w=="`: `"/w=="`, `"?"`: `!base64`, `1234`: `!base64`}},
		{str, blob, map[string]string{`"hi"`: `"aGk="`}},
		{blob, str, map[string]string{`"aGk="`: `"hi"`, `"/w=="`: `!UTF-8`}},
		{str, anyJSON, map[string]string{`"[1]"`: `"[1]"`}},
		{str, bigint, map[string]string{`"-7"`: `-7`, `"-"`: `!`, `""`: `!`, `"null"`: `!`}},
		{double, bigint, map[string]string{`2`: `2`, `2.5`: `!fraction`}},
		{money, integer, map[string]string{`2`: `2`, `2.5`: `!fraction`}},
		{bigint, money, map[string]string{`-999`: `-999.00`, `1000`: `!out of range`, `-9223372036854775808`: `!out of range`}},
		{wide, money, map[string]string{`1.005`: `1.01`}},
		{numeric, double, map[string]string{`1e400`: `!out of range`}},
		{timestamp, str, map[string]string{`"2026-01-01"`: `"2026-01-01T00:00:00.000Z"`}},
	})
}

func TestReadingTime(t *testing.T) {
	const ten = `"2026-01-01T10:00:00.000Z"`
	checkCasts(t, Options{}, []castCase{
		{anyJSON, timestamp, map[string]string{
			`"2026-01-01T10:00:00Z"`: ten, `"2026-01-01 10:00"`: ten, `"2026-01-01t10:00:00z"`: ten, `"2026-01-01 10:00:00 UTC"`: ten,
			`"2026-01-01T12:00+02"`: ten, `"2026-01-01T12:30:00+0230"`: ten, `"2026-01-01T08:00:00-02:00"`: ten, `"2026-01-01T09:59:60Z"`: ten,
			`1767261600`: ten, `1767261600000`: ten, `1767261600000000`: ten, `1767261600000000999`: ten, `"1767261600"`: ten,
			`1767261600.25`: `"2026-01-01T10:00:00.250Z"`, `"2026-01-01T10:00:00.123456789Z"`: `"2026-01-01T10:00:00.123456Z"`,
			`"0001-01-01"`: `"0001-01-01T00:00:00.000Z"`, `"9999-12-31T23:59:59.999999Z"`: `"9999-12-31T23:59:59.999999Z"`,
			`12345`: `!timestamp_unit to 's', 'ms', 'us' or 'ns'`, `"2026-02-30T00:00:00Z"`: `!no such date`, `"2026-01-01T24:00:00Z"`: `!no such time`,
			`"0000-01-01"`: `!years 1 to 9999`, `"9999-12-31T23:00-02"`: `!years 1 to 9999`, `"yesterday"`: `!a form like`, `"2026-01-01T10:00+2"`: `!`,
		}},
		{anyJSON, date, map[string]string{
			`"2024-02-29"`: `"2024-02-29"`, `-1`: `"1969-12-31"`, `"2026-01-01T00:00:00Z"`: `"2026-01-01"`,
			`"2100-02-29"`: `!no such date`, ten: `!time of day`, `1.5`: `!fraction`, `20260101`: `!years`,
		}},
		{anyJSON, clock, map[string]string{`"09:30"`: `"09:30:00"`, `"23:59:59.5"`: `"23:59:59.500"`, `"23:59:60"`: `!no such`, `"9:30"`: `!`, ten: `!`}},
		{anyJSON, interval, map[string]string{
			`"1 hour 30 min"`: `"PT1H30M"`, `"1h30m"`: `"PT1H30M"`, `"-15m"`: `"-PT15M"`, `"1.5 DAYS"`: `"P1DT12H"`, `"P2W"`: `"P14D"`,
			`"1 day -02:00:01.5"`: `"PT21H59M58.5S"`, `"250ms"`: `"PT0.25S"`, `"0 s"`: `"PT0S"`, `"-1h -30m"`: `"-PT1H30M"`,
			`"-1h 30m"`: `!own sign`, `"5"`: `!with units`, `""`: `!`, `"P"`: `!`, `"PT"`: `!`, `"5 fortnights"`: `!a unit is one of`,
			`"1 month 1 day"`: `!cannot be mixed`, `"P2M"`: `!months and years`, `"999999999999 days"`: `!out of range`,
		}},
		{anyJSON, months, map[string]string{`"2 months"`: `"P2M"`, `"1.5 years"`: `"P1Y6M"`, `"1.5 months"`: `!whole number`}},
		{date, timestamp, map[string]string{`"1969-12-31"`: `"1969-12-31T00:00:00.000Z"`}},
	})

	zone, err := time.LoadLocation("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	checkCasts(t, Options{Clock: types.Clock{Zone: zone, Unit: time.Millisecond}}, []castCase{{anyJSON, timestamp, map[string]string{
		`"2026-01-01 05:00"`: ten, ten: ten, `"2026-07-01"`: `"2026-07-01T04:00:00.000Z"`,
		`"2026-03-08 02:30"`: `"2026-03-08T07:30:00.000Z"`, `"2026-11-01 01:30"`: `"2026-11-01T06:30:00.000Z"`,
		`-1`: `"1969-12-31T23:59:59.999Z"`, `1767261600`: `"1970-01-21T10:54:21.600Z"`, `1e18`: `!years`,
	}}})
}

func TestExplicitCasts(t *testing.T) {
	checkCasts(t, Options{Explicit: true}, []castCase{
		{anyJSON, integer, map[string]string{`2.5`: `3`, `-2.5`: `-3`, `"2.5"`: `!fraction`, `" 2 "`: `2`, `true`: `1`, `"true"`: `!`}},
		{anyJSON, boolean, map[string]string{`2`: `true`, `0`: `false`}},
		{double, bigint, map[string]string{`2.5`: `2`, `3.5`: `4`, `9223372036854775808`: `!out of range`}},
		{money, bigint, map[string]string{`2.5`: `3`}},
		{double, money, map[string]string{`1.005`: `1.01`}},
		{str, boolean, map[string]string{`" Yes "`: `true`, `"of"`: `false`, `"on"`: `true`, `"t"`: `true`, `"o"`: `!`, `""`: `!`}},
		{bigint, boolean, map[string]string{`-5`: `true`, `0`: `false`}},
		{boolean, integer, map[string]string{`true`: `1`}},
		{timestamp, date, map[string]string{`"1969-12-31T23:00:00Z"`: `"1969-12-31"`}},
		{timestamp, clock, map[string]string{`"1969-12-31T23:00:00Z"`: `"23:00:00"`}},
		{str, date, map[string]string{`"2026-01-01 10:00"`: `"2026-01-01"`}},
		{double, timestamp, map[string]string{`1767261600.5`: `"2026-01-01T10:00:00.500Z"`, `5`: `!timestamp_unit`}},
		{integer, date, map[string]string{`1`: `"1970-01-02"`}},
		{str, anyJSON, map[string]string{`" [1, 2.0] "`: `[1,2.0]`, `"null"`: `null`, `"[1,"`: `!at byte 4: expected a value`}},
		{types.ArrayOf(double), types.ArrayOf(integer), map[string]string{`[2.5,null]`: `[2,null]`}},
	})
}

func TestNestedCasts(t *testing.T) {
	var many []string
	for i := range 2 * fewMembers {
		many = append(many, fmt.Sprintf(`"k%d":1`, i))
	}
	members := strings.Join(many, ",")
	checkCasts(t, Options{Field: "d"}, []castCase{
		{anyJSON, device, map[string]string{
			`{"os":"ios","ids":[1,null]}`: `{"os":"ios","ids":[1,null]}`, `{"IDS":["1",2.0],"x":0,"os":7}`: `{"os":"7","ids":[1,2]}`,
			`{"os":"a","OS":"b"}`: `{"os":"a","ids":null}`, `{"os":"a","ids":[],"os":"\u0062"}`: `{"os":"b","ids":[]}`, `{}`: `{"os":null,"ids":null}`,
			`{"ids":[1,"x"]}`: `!field "d.ids[2]": cannot read "x" as INT`, `[]`: `!field "d": cannot read [] as STRUCT<os STRING, ids ARRAY<INT>>`,
		}},
		{anyJSON, types.MapOf(integer), map[string]string{
			`{"a":1,"b":2,"a":3}`: `{"a":3,"b":2}`, `{"a":1,"\u0061":2}`: `{"a":2}`, `{"a":{}}`: `!field "d.a"`,
			"{" + members + "," + members + "}": "{" + members + "}",
		}},
		{str, device, map[string]string{`"{\"os\": 1}"`: `{"os":"1","ids":null}`, `"{"`: `!at byte 2`, `"null"`: `null`}},
		{types.ArrayOf(str), types.ArrayOf(blob), map[string]string{`["hi"]`: `["aGk="]`}},
		{types.ArrayOf(date), types.ArrayOf(timestamp), map[string]string{`[0]`: `["1970-01-01T00:00:00.000Z"]`}},
		{types.ArrayOf(types.Of(types.Null)), types.ArrayOf(device), map[string]string{`[null]`: `[null]`}},
		{device, types.MapOf(str), map[string]string{`{"ids":[1]}`: `{"os":null,"ids":"[1]"}`}},
		{types.MapOf(integer), types.StructOf(types.Field{Name: "a", Type: money}), map[string]string{`{"A":1}`: `{"a":1.00}`}},
	})
}

func TestWhichCastsExist(t *testing.T) {
	for _, c := range []struct {
		from, to                    types.Type
		implicit, reading, explicit bool
	}{
		{types.Of(types.Null), device, true, true, true},
		{anyJSON, date, true, true, true},
		{integer, types.DecimalOf(12, 2), true, true, true},
		{money, double, true, true, true},
		{types.ArrayOf(date), types.ArrayOf(timestamp), true, true, true},
		{integer, money, false, true, true},
		{bigint, integer, false, true, true},
		{str, integer, false, true, true},
		{timestamp, date, false, false, true},
		{boolean, integer, false, false, true},
		{boolean, double, false, false, false},
		{interval, months, false, false, false},
		{integer, types.ArrayOf(integer), false, false, false},
		{types.ArrayOf(date), types.ArrayOf(boolean), false, false, false},
		{types.ArrayOf(str), types.MapOf(str), false, false, false},
		{device, types.StructOf(types.Field{Name: "other", Type: str}), false, false, false},
	} {
		_, reading := Cast(c.from, c.to, Options{})
		_, explicit := Cast(c.from, c.to, Options{Explicit: true})
		if implicit := Implicit(c.from, c.to); implicit != c.implicit || reading != c.reading || explicit != c.explicit {
			t.Errorf("%s to %s: implicit %v, reading %v, explicit %v", c.from, c.to, implicit, reading, explicit)
		}
	}
}

func TestEveryCastCarriesNullsAndFaults(t *testing.T) {
	all := append([]types.Type{types.Of(types.Null), device, types.MapOf(str)}, scalars...)
	for _, from := range all {
		in := vec.New(from.Layout(), 3) // row 1 is not selected, and holds no value
		in.State[0] = vec.Null
		in.Fail(2, vec.Faultf("earlier"))
		for _, to := range all {
			if cast, ok := Cast(from, to, Options{Explicit: true}); ok {
				if out := cast(new(vec.Arena), in, []int32{0, 2}); out.Layout != to.Layout() || outcome(to, out, 0)+outcome(to, out, 2) != "null!earlier" {
					t.Errorf("%s to %s: %+v", from, to, out)
				}
			}
		}
	}
}

func TestShow(t *testing.T) {
	if got := Show(str, texts("\u202e"+strings.Repeat("é", 100)), 0); got != `"\u202e`+strings.Repeat("é", 38)+"…" {
		t.Errorf("got %s", got)
	}
}
