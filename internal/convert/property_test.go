package convert

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/streamsql/streamsql/internal/rawjson"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// randomJSON spells a value of a type, often one of a few so that some are equal.
func randomJSON(r *rand.Rand, t types.Type) string {
	n := int64(r.Uint64()) >> pick(r, 62, r.IntN(64))
	switch t.Kind {
	case types.Boolean:
		return pick(r, "true", "false")
	case types.Int:
		return fmt.Sprint(int32(n))
	case types.BigInt:
		return fmt.Sprint(n)
	case types.Double, types.Number:
		return fmt.Sprint(n) + pick(r, "", ".0", ".50", "e-3", fmt.Sprint("e", r.IntN(500)-250))
	case types.Decimal:
		return fmt.Sprint(n%pow10[min(t.Precision-t.Scale, 18)]) + pick(r, "", ".5", ".07")
	case types.String:
		return `"` + pick(r, "", "a", `\u0061`, "é", "a long stretch of text") + pick(r, "", `\u0000`, `\u0001`, `\"`, " ", "b") + `"`
	case types.Bytes:
		return `"` + base64.StdEncoding.EncodeToString(binary.AppendVarint(nil, n)) + `"`
	case types.Date:
		return fmt.Sprint(n % MinDate)
	case types.Time:
		return time.UnixMicro(n * pick[int64](r, 1, second)).UTC().Format(`"15:04:05.999999"`)
	case types.Timestamp:
		return time.UnixMicro(n * pick[int64](r, 1, millisecond) % MinTimestamp).UTC().Format(`"` + time.RFC3339Nano + `"`)
	case types.Interval:
		return fmt.Sprintf(`"%d us"`, n)
	case types.Months:
		return fmt.Sprintf(`"%d months"`, n)
	case types.JSON:
		return pick(r, randomJSON(r, numeric), `"`+randomJSON(r, numeric)+`"`, randomJSON(r, pick(r, str, boolean, device, types.ArrayOf(numeric))))
	}
	part := func(t types.Type) string { return pick(r, "null", randomJSON(r, t), randomJSON(r, t)) }
	var parts []string
	for _, f := range t.Fields {
		parts = append(parts, `"`+f.Name+`":`+part(f.Type))
	}
	for i := r.IntN(3); t.Elem != nil && i > 0; i-- {
		if parts = append(parts, part(*t.Elem)); t.Kind == types.Map {
			parts[len(parts)-1] = pick(r, `"a":`, `"b":`) + parts[len(parts)-1]
		}
	}
	if t.Kind == types.Array {
		return "[" + strings.Join(parts, ",") + "]"
	}
	return "{" + strings.Join(parts, ",") + "}"
}

func forEveryType(t *testing.T, rows int, check func(t *testing.T, typ types.Type, v *vec.Vector)) {
	all := append([]types.Type{device, types.MapOf(numeric), types.ArrayOf(device), types.DecimalOf(18, 17)}, scalars...)
	for _, scalar := range scalars {
		all = append(all, types.ArrayOf(scalar))
	}
	r := rand.New(rand.NewPCG(1, 2))
	for _, typ := range all {
		t.Run(typ.String(), func(t *testing.T) {
			values := make([]string, rows)
			for i := range values {
				values[i] = randomJSON(r, typ)
			}
			v := mustCast(t, anyJSON, typ, Options{}, texts(values...))
			if row := slices.Index(v.State, vec.Failed); row >= 0 {
				t.Fatal(v.Fault(int32(row)))
			}
			check(t, typ, v)
		})
	}
}

func TestWriteThenReadIsIdentity(t *testing.T) {
	forEveryType(t, 1000, func(t *testing.T, typ types.Type, v *vec.Vector) {
		for _, via := range []types.Type{anyJSON, str} {
			if via.Kind == types.String && (typ.Kind == types.Bytes || typ.Kind == types.JSON) {
				continue // as text, these lose what they were
			}
			back := mustCast(t, via, typ, Options{}, mustCast(t, typ, via, Options{}, v))
			for row := range int32(len(v.State)) {
				want := outcome(typ, v, row)
				if got := outcome(typ, back, row); got != want || Comparer(typ)(v, row, back, row) != 0 || rawjson.Valid([]byte(want)) != nil {
					t.Fatalf("%s came back from %s as %s", want, via, got)
				}
			}
		}
	})
}

func TestKeysAgreeWithComparer(t *testing.T) {
	forEveryType(t, 120, func(t *testing.T, typ types.Type, v *vec.Vector) {
		compare, key := Comparer(typ), KeyWriter(typ)
		order, ordered := OrderWriter(typ)
		if ordered == (typ.Kind == types.Map) {
			t.Fatalf("ordered is %v", ordered)
		}
		for i := range int32(len(v.State)) {
			for j := range int32(len(v.State)) {
				want := compare(v, i, v, j)
				good := bytes.HasPrefix(key(nil, v, i), key(nil, v, j)) == (want == 0)
				if ordered {
					x, y := order(nil, v, i), order(nil, v, j)
					good = good && bytes.Compare(x, y) == want && bytes.HasPrefix(x, y) == (want == 0)
				}
				if !good {
					t.Fatalf("the keys of %s and %s disagree with %d", outcome(typ, v, i), outcome(typ, v, j), want)
				}
			}
		}
	})
}

func TestArraysOrderAsTheirElements(t *testing.T) {
	forEveryType(t, 300, func(t *testing.T, typ types.Type, v *vec.Vector) {
		for row := range int32(len(v.State) - 1) {
			arrays := texts("["+outcome(typ, v, row)+"]", "["+outcome(typ, v, row+1)+"]")
			if got, want := Comparer(types.ArrayOf(typ))(arrays, 0, arrays, 1), Comparer(typ)(v, row, v, row+1); got != want {
				t.Fatalf("%s: got %d, want %d", arrays.Text, got, want)
			}
		}
	})
}

// Each group is of equal values, split by spaces, and the groups ascend.
func TestEqualityAndOrder(t *testing.T) {
	long := strings.Repeat("1", 45)
	for _, c := range []struct {
		typ    types.Type
		groups []string
	}{
		{anyJSON, []string{
			`-1e400`, `-10`, `-9.5 "-9.5"`, `0 -0 0.0e7 "0"`, `0.05 5e-2`, `"007"`, `7 7.0 0.7e1 "7" "\u0037"`, `"7.0"`, `100 1e2 "100"`,
			long + `1 "` + long + `1"`, long + `2`, `1e400 10e399`, `""`, `[1,"a"] [1.0,"\u0061"]`, `"a"`, `true "true"`,
		}},
		{numeric, []string{`-1e50`, `-1`, `0 0.00`, `1 1.0 1.00`, `100 1e2`, `1e50 10e49`}},
		{double, []string{`-1`, `0 -0e0`, `5e-324`}},
		{types.ArrayOf(numeric), []string{`[]`, `[2] [2.0]`, `[2,1]`, `[10]`, `[null]`}},
		{types.MapOf(integer), []string{`{"a":1,"b":2} {"b":2,"a":1}`, `{"a":2}`}},
	} {
		var values []string
		var ranks []int
		for rank, group := range c.groups {
			for _, value := range strings.Fields(group) {
				values, ranks = append(values, value), append(ranks, rank)
			}
		}
		v, key := mustCast(t, anyJSON, c.typ, Options{}, texts(values...)), KeyWriter(c.typ)
		for i := range int32(len(values)) {
			for j := range int32(len(values)) {
				got, want := Comparer(c.typ)(v, i, v, j), cmp.Compare(ranks[i], ranks[j])
				if same := bytes.Equal(key(nil, v, i), key(nil, v, j)); got != want || same != (want == 0) {
					t.Errorf("%s and %s as %s: order %d, same key %v", values[i], values[j], c.typ, got, same)
				}
			}
		}
	}
}

func TestWritersAgreeWithStandardLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		n, scale := int64(r.Uint64())>>r.IntN(64), r.IntN(19)
		if got, want := string(appendDecimal(nil, n, scale)), new(big.Rat).SetFrac64(n, pow10[scale]).FloatString(scale); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		micros := MinTimestamp + r.Int64N(MaxTimestamp-MinTimestamp+1)
		want := strings.Replace(time.UnixMicro(micros).UTC().Format("2006-01-02T15:04:05.000000Z"), "000Z", "Z", 1)
		got := appendTimestamp(nil, micros)
		if back, err := parseTimestamp(got, nil); string(got) != want || back != micros || err != nil {
			t.Fatalf("got %s, want %s; read back as %d, %v", got, want, back, err)
		}
	}
}

// The fast loops and the test for canonical JSON must change no outcome.
func FuzzFastPaths(f *testing.F) {
	for _, seed := range []string{
		"-12.30", "999.99", "1.2.3", "-0", "0.000001", "0.0000001", "2147483648", "123456789012345678", "1767261600000", "true", "",
		`"2026-01-01T10:00:00.123Z"`, `"2026-01-01T23:60:00Z"`, "2026-01-01T10:00:00.-12345Z", `{"os":"a","ids":[1]}`, `"P1DT2.5S"`, `"-1 day -1:30"`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		valid := rawjson.Valid([]byte(text)) == nil && string(rawjson.Compact(nil, []byte(text))) == text
		for _, to := range scalars {
			for _, from := range []types.Type{str, anyJSON} {
				if isFree(from, to) || (from.Kind == types.JSON && !valid) {
					continue
				}
				slow := &conversion{from: from, to: to, step: stepFor(from, to, Options{})}
				want := outcome(to, slow.run(new(vec.Arena), texts(text), []int32{0}), 0)
				if got := outcome(to, mustCast(t, from, to, Options{}, texts(text, text)), 1); got != want {
					t.Fatalf("%s %q as %s: fast %s, slow %s", from, text, to, got, want)
				}
				if s, _ := newShape(from, to, Options{}); s.fromJSON && s.isCanonical([]byte(text)) && want != text {
					t.Fatalf("%s is not canonical as %s: %s is", text, to, want)
				}
			}
		}
		for _, to := range []types.Type{device, types.MapOf(types.ArrayOf(money))} {
			if s, _ := newShape(anyJSON, to, Options{}); valid && s.isCanonical([]byte(text)) {
				if got, bad := s.rewrite(new(vec.Arena), nil, []byte(text)); bad != nil || string(got) != text {
					t.Fatalf("%s is not canonical as %s: %s, %v", text, to, got, bad)
				}
			}
		}
	})
}

func FuzzTimestamp(f *testing.F) {
	for _, seed := range []string{"2026-01-01T10:00:00.123Z", "2024-02-29T23:59:59.123456789-08:30", "2026-01-01 10:00 UTC", "1767261600.5"} {
		f.Add(seed)
	}
	strict := regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:[0-5]\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$`)
	f.Fuzz(func(t *testing.T, text string) {
		v := mustCast(t, str, timestamp, Options{}, texts(text))
		read := v.State[0] == vec.Valid
		if read && (v.Ints[0] < MinTimestamp || v.Ints[0] > MaxTimestamp) {
			t.Fatalf("%q is out of range", text)
		}
		if !strict.MatchString(text) {
			return
		}
		want, err := time.Parse(time.RFC3339, text)
		fits := err == nil && want.Year() >= 1 && want.UTC().Year() >= 1 && want.UTC().Year() <= 9999
		if read != fits || (read && v.Ints[0] != want.UnixMicro()) {
			t.Fatalf("%q: got %s, want %v, %v", text, outcome(timestamp, v, 0), want, err)
		}
	})
}
