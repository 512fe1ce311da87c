package fn_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/streamsql/streamsql/internal/convert"
	"github.com/streamsql/streamsql/internal/fn"
	"github.com/streamsql/streamsql/internal/rawjson"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

// A sampleSet is values of one type, as JSON.
type sampleSet struct {
	t      types.Type
	values []string
}

func awkwardSamples() []sampleSet {
	of := types.Of
	texts := []string{
		`""`, `" "`, `"a"`, `"a,b,,"`, `","`, `"İßǆ😀é"`, `"\"\\\n\u0000"`, `"%"`, `"%s%2$s"`, `"%ff+%4"`, `"(a)|(b)*"`, `"("`, `"$1\\0$"`, `"gi"`,
		`"day"`, `"month"`, `"second"`, `"epoch"`, `"microsecond"`, `"week"`, `"desc"`, `"America/Havana"`, `"Pacific/Apia"`, `"-23:59"`,
		`"%Y-%m-%d"`, `"%s"`, `"%y %j %e %-I %p %Z %G %f"`, `"9999-12-31"`, `"999999999999"`, `"$"`, `"$.a[-1]"`, `"null"`,
		`" {\"a\": [1, null], \"\\u0061\": {\"b\": null}} "`, `"//u@[::1]:80/é?a=%C3&a"`, `"/w=="`, `"ff"`,
	}
	documents := []string{
		`1e400`, `-0`, `0.1e-50`, `true`, `[]`, `{}`, `[[],[null,[1]],null]`, `[1,"1",1.0,"a",{},false]`, `["\ud800"]`,
		`{"a":1,"a":null,"\ud800":{"b":null}}`, `{"":[{"x":null}]}`, `12`,
	}
	return []sampleSet{
		{of(types.String), texts},
		{of(types.BigInt), []string{"0", "1", "-1", "2", "12", "-40", "55296", "9999", "2147483648", "9223372036854775807", "-9223372036854775808"}},
		{of(types.JSON), slices.Concat(documents, texts[:12])},
		{of(types.Timestamp), []string{`"0001-01-01T00:00:00Z"`, `"9999-12-31T23:59:59.999999Z"`, `"1969-12-31T23:59:59.5Z"`, `"2011-12-30T10:00:00Z"`}},
		{of(types.Null), nil},
		{of(types.Boolean), []string{"true", "false"}},
		{of(types.Int), []string{"0", "-1", "3", "2147483647", "-2147483648"}},
		{of(types.Double), []string{"0", "-0.5", "2.675", "1.7976931348623157e308", "-1e300", "5e-324"}},
		{types.DecimalOf(18, 2), []string{"0", "-0.05", "9999999999999999.99"}},
		{types.DecimalOf(38, 0), []string{"0", "-7", strings.Repeat("9", 38)}},
		{types.DecimalOf(38, 38), []string{"0", "0." + strings.Repeat("9", 38)}},
		{of(types.Number), []string{"0", "1e300", "-1e-300", "2.5", strings.Repeat("9", 38)}},
		{of(types.Bytes), []string{`""`, `"/w=="`, `"e30="`, `"Iv8i"`}},
		{of(types.Date), []string{`"0001-01-01"`, `"9999-12-31"`, `"2024-02-29"`}},
		{of(types.Time), []string{`"00:00:00"`, `"23:59:59.999999"`}},
		{of(types.Interval), []string{`"0 seconds"`, `"-90 minutes"`, `"7 days"`, `"100000000 days"`}},
		{of(types.Months), []string{`"1 month"`, `"-13 months"`, `"100000 months"`}},
		{types.ArrayOf(of(types.Null)), []string{`[]`, `[null]`}},
		{types.ArrayOf(of(types.String)), []string{`[]`, `[null]`, `["b","\"","b"]`, `["é"]`}},
		{types.ArrayOf(of(types.BigInt)), []string{`[]`, `[9223372036854775807,null,1]`, `[2]`}},
		{types.ArrayOf(of(types.Double)), []string{`[1e308,1e308]`, `[0.5]`}},
		{types.ArrayOf(types.DecimalOf(4, 2)), []string{`[99.99,0.10]`}},
		{types.ArrayOf(of(types.Date)), []string{`["2024-02-29",null]`}},
		{types.ArrayOf(of(types.JSON)), documents[6:9]},
		{types.ArrayOf(types.ArrayOf(of(types.Int))), []string{`[[],null,[1,2],[1,2]]`}},
		{types.MapOf(of(types.Int)), []string{`{}`, `{"a":null,"\n":1}`}},
		{types.StructOf(types.Field{Name: "a", Type: of(types.Int)}, types.Field{Name: "b", Type: of(types.String)}), []string{`{"a":1}`}},
	}
}

// column returns the values, where "null" is NULL.
func (s sampleSet) column(t testing.TB, a *vec.Arena, values []string) *vec.Vector {
	raw := vec.New(types.Text, len(values))
	for i, value := range values {
		if raw.Text[i] = []byte(value); value == "null" {
			raw.State[i] = vec.Null
		}
	}
	cast, ok := convert.Cast(types.Of(types.JSON), s.t, convert.Options{})
	if !ok {
		return a.Nulls(s.t.Layout(), len(values))
	}
	v := cast(a, raw, a.All(len(values)))
	if i := slices.Index(v.State, vec.Failed); i >= 0 {
		t.Fatalf("bad sample: %s", v.Fault(int32(i)))
	}
	return v
}

func (s sampleSet) pick(random *rand.Rand) string {
	if i := random.IntN(len(s.values) + 1); i < len(s.values) {
		return s.values[i]
	}
	return "null"
}

// prepareCall converts the columns as the planner would, and selects the rows that the kernel is owed.
func prepareCall(t testing.TB, a *vec.Arena, b fn.Binding, args []fn.Arg, columns []*vec.Vector, rows int) fn.Call {
	c := fn.Call{Arena: a, Out: a.Vector(b.Result.Layout(), rows), Sel: slices.Clone(a.All(rows))}
	for i, arg := range args {
		cast, ok := convert.Cast(arg.Type, b.Params[i], convert.Options{})
		if !ok {
			t.Fatalf("argument %d: no conversion from %s to %s", i, arg.Type, b.Params[i])
		}
		v := cast(a, columns[i], a.All(rows))
		c.Args = append(c.Args, v)
		c.Sel = slices.DeleteFunc(c.Sel, func(row int32) bool {
			return v.State[row] == vec.Failed || v.State[row] == vec.Null && !b.SeesNulls
		})
	}
	return c
}

// checkWellFormed holds a result to what internal/types promises of its type.
func checkWellFormed(a *vec.Arena, t types.Type, v *vec.Vector, row int32) error {
	switch {
	case v.State[row] == vec.Null:
		return nil
	case v.State[row] == vec.Failed:
		if message := v.Fault(row).Message; !utf8.ValidString(message) || strings.ContainsAny(message, "\n\x00") {
			return fmt.Errorf("unprintable fault %q", message)
		}
		return nil
	case t.Kind == types.Null:
		return fmt.Errorf("a value of type NULL")
	case t.Kind == types.Double && (math.IsNaN(v.Floats[row]) || math.IsInf(v.Floats[row], 0)):
		return fmt.Errorf("%v is not finite", v.Floats[row])
	case t.Kind == types.String && !utf8.Valid(v.Text[row]):
		return fmt.Errorf("%q is not UTF-8", v.Text[row])
	}
	text := convert.JSONWriter(t)(nil, v, row)
	if !json.Valid(text) || !utf8.Valid(text) || string(text) == "null" || len(rawjson.Compact(nil, text)) != len(text) {
		return fmt.Errorf("%q is not a compact JSON value", text)
	}
	raw := vec.New(types.Text, 1)
	raw.Text[0] = text
	read, _ := convert.Cast(types.Of(types.JSON), t, convert.Options{})
	back := read(a, raw, a.All(1))
	if back.State[0] != vec.Valid || string(convert.JSONWriter(t)(nil, back, 0)) != string(text) {
		return fmt.Errorf("%s does not read back as the same %s", text, t)
	}
	return nil
}

func TestLibrarySurvivesAwkwardValues(t *testing.T) {
	samples := awkwardSamples()
	for _, f := range fn.Library() {
		if f.Bind == nil {
			continue
		}
		t.Run(f.Name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, 2))
			var arena vec.Arena
			// A walk from one call that binds to the next, changing one argument at a time.
			var shape []sampleSet
			bound := 0
			for try := 0; try < 20_000 && bound < 60 && !t.Failed(); try++ {
				next := slices.Clone(shape)
				if len(next) == 0 || random.IntN(4) == 0 {
					next = make([]sampleSet, random.IntN(8))
					for i := range next {
						next[i] = samples[random.IntN(5)]
					}
				} else {
					next[random.IntN(len(next))] = samples[random.IntN(len(samples))]
				}
				if arena.Reset(); tryAwkwardCall(t, &arena, random, f, next) {
					shape, bound = next, bound+1
				}
			}
			if bound < 10 {
				t.Errorf("only %d calls could be bound", bound)
			}
		})
	}
}

func tryAwkwardCall(t *testing.T, a *vec.Arena, random *rand.Rand, f *fn.Function, shape []sampleSet) bool {
	const rows = 16
	args, constants := make([]fn.Arg, len(shape)), make([]string, len(shape))
	for i, s := range shape {
		if args[i].Type = s.t; random.IntN(2) == 0 {
			constants[i] = s.pick(random)
			args[i].Const = s.column(t, a, constants[i:i+1])
			args[i].Literal = s.t.Kind == types.String && constants[i] != "null" && random.IntN(2) == 0
		}
	}
	b, err := f.Bind(args)
	if err != nil {
		return false
	}
	values, columns := make([][]string, len(shape)), make([]*vec.Vector, len(shape))
	for i, s := range shape {
		for range rows {
			if constants[i] != "" {
				values[i] = append(values[i], constants[i])
			} else {
				values[i] = append(values[i], s.pick(random))
			}
		}
		columns[i] = s.column(t, a, values[i])
	}
	c := prepareCall(t, a, b, args, columns, rows)
	b.Kernel(c)
	for _, row := range c.Sel {
		if err := checkWellFormed(a, b.Result, c.Out, row); err != nil {
			var shown []string
			for i := range shape {
				shown = append(shown, values[i][row]+" "+shape[i].t.String())
			}
			t.Errorf("%s(%s): %v", f.Name, strings.Join(shown, ", "), err)
			break
		}
	}
	return true
}
