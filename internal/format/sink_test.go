package format_test

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/convert"
	"github.com/streamsql/streamsql/internal/format"
	"github.com/streamsql/streamsql/internal/pipe"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

// An outColumn is a column of an output, with its values as JSON. The names $row,
// $target, $key, $headers and $tombstone stand for those parts of it.
type outColumn struct {
	name   string
	t      types.Type
	values []string
}

func col(name string, t types.Kind, values ...string) outColumn {
	return outColumn{name, types.Of(t), values}
}

func output(place plan.Place, columns ...outColumn) (*plan.Output, *pipe.Rows) {
	a := &vec.Arena{}
	out, rows := &plan.Output{Name: "out", Place: place}, &pipe.Rows{Sel: a.All(len(columns[0].values))}
	for _, c := range columns {
		v := vec.New(types.Text, len(c.values))
		for i, value := range c.values {
			if v.Text[i] = []byte(value); value == "null" {
				v.State[i] = vec.Null
			}
		}
		cast, _ := convert.Cast(types.Of(types.JSON), c.t, convert.Options{})
		v, expr := cast(a, v, rows.Sel), &plan.Column{T: c.t}
		switch name, notNull := strings.CutSuffix(c.name, "!"); name {
		case "$row":
			out.Row, rows.Row = expr, v
		case "$target":
			out.Target, rows.Target = expr, v
		case "$key":
			out.Key, rows.Key = expr, v
		case "$headers":
			out.Headers, rows.Headers = expr, v
		case "$tombstone":
			out.Tombstone, rows.Tombstone = expr, v
		default:
			out.Fields, rows.Fields = append(out.Fields, plan.OutputField{Name: name, Expr: expr, NotNull: notNull}), append(rows.Fields, v)
		}
	}
	return out, rows
}

type memoryFile struct {
	format.Heading
	strings.Builder
}

type memory map[string]*memoryFile

func (memory) Check(target []byte) *vec.Fault {
	if string(target) == "forbidden" {
		return vec.Faultf("not there")
	}
	return nil
}

func (m memory) File(target string) (io.Writer, error) {
	if m[target] == nil {
		m[target] = &memoryFile{}
	}
	return m[target], nil
}

// write sends rows to a sink, size at a time and through two writers in turn. It
// returns what went wrong.
func write(dest memory, out *plan.Output, rows *pipe.Rows, size int) (trouble []string) {
	sink := format.NewSink(out, dest)
	writers := []pipe.Writer{sink.NewWriter(), sink.NewWriter()}
	for sel := range slices.Chunk(rows.Sel, size) {
		part, passed := *rows, slices.Clone(sel)
		part.Sel = sel
		writers[0].Check(&part, func(row int32, f *vec.Fault) {
			trouble = append(trouble, fmt.Sprintf("rejected %d: %s", row, f))
			passed = slices.DeleteFunc(passed, func(r int32) bool { return r == row })
		})
		part.Sel = passed
		writers[0].Add(&part)
		if err := writers[0].Flush(); err != nil {
			return append(trouble, "error: "+err.Error())
		}
		slices.Reverse(writers)
	}
	if err := sink.Finish(); err != nil {
		trouble = append(trouble, "error: "+err.Error())
	}
	return trouble
}

func (m memory) lines() (all []string) {
	for _, target := range slices.Sorted(maps.Keys(m)) {
		for line := range strings.Lines(m[target].String()) {
			all = append(all, strings.TrimPrefix(target+": "+strings.TrimSuffix(line, "\n"), ": "))
		}
	}
	return all
}

func TestWrite(t *testing.T) {
	const schema = `{"schema":{"type":"struct","fields":[`
	for _, c := range []struct {
		name    string
		place   plan.Place
		columns []outColumn
		want    []string
	}{{
		"JSON", jsonLines,
		[]outColumn{col("id", types.BigInt, "1", "null"), col(`a"b`, types.String, `"x\ny"`, `""`), col("$tombstone", types.Boolean, "false", "null")},
		[]string{`{"id":1,"a\"b":"x\ny"}`, `{"id":null,"a\"b":""}`},
	}, {
		"open rows to computed files", jsonLines,
		[]outColumn{
			col("$row", types.JSON, `{"n":1.0}`, `{"n":2}`, `{"n":3}`, `{}`, `{}`, `{}`),
			col("$target", types.String, `"a"`, `"b"`, `"a"`, `"forbidden"`, "null", `"b"`),
			col("$tombstone", types.Boolean, "false", "false", "false", "false", "false", "true"),
		},
		[]string{"rejected 3: not there", "rejected 4: the path or topic of out is NULL", `a: {"n":1.0}`, `a: {"n":3}`, `b: {"n":2}`, `b: null`},
	}, {
		"CSV", csvFile,
		[]outColumn{col("a,b", types.String, `""`, "null", `"say \"hi\"\n"`), col("j", types.JSON, `[1,2]`, `"s"`, "null")},
		[]string{`"a,b",j`, `"","[1,2]"`, `,s`, `"say ""hi""`, `",`},
	}, {
		"a header with no rows", csvFile, []outColumn{col("a", types.Int), col("b", types.Int)}, []string{"a,b"},
	}, {
		"TSV with no header", plan.Place{Format: plan.TSV},
		[]outColumn{col("a", types.String, `"x,y"`), col("b", types.String, `"x\ty"`)}, []string{"x,y\t\"x\ty\""},
	}, {
		"CSV of open rows", csvFile,
		[]outColumn{
			col("$row", types.JSON, `{"a":1,"b":""}`, `{"c":{"d":1}}`, `{"b":"x","a":null}`, `{"a":2}`),
			col("$target", types.String, `"p"`, `"q"`, `"p"`, `"p"`),
		},
		[]string{"p: a,b", `p: 1,""`, "p: ,x", "p: 2,", "q: c", `q: "{""d"":1}"`},
	}, {
		"CSV of open rows in envelopes", enveloped(csvFile),
		[]outColumn{col("$row", types.JSON, `{}`, `{"a":1,"b":2}`, `{"b":3}`), col("$tombstone", types.Boolean, "true", "false", "false")},
		[]string{`{"key":null,"payload":null}`, `{"key":null,"payload":"1,2"}`, `{"key":null,"payload":",3"}`},
	}, {
		"raw", rawFile, []outColumn{col("v", types.Bytes, `"/w=="`, "null", `"YQpi"`)},
		[]string{"rejected 2: the value has a line break…", "\xff", ""},
	}, {
		"raw of open rows", rawFile, []outColumn{col("$row", types.JSON, `{"a":"x"}`, `{"a":1,"b":2}`, `{"a":null}`)},
		[]string{"rejected 1: the format raw writes one column, but the row has 2…", "x", ""},
	}, {
		"raw in envelopes", enveloped(rawFile),
		[]outColumn{col("v", types.Bytes, `"YQpi"`, "null", `""`, `"/w=="`, `""`), col("$key", types.Bytes, `"Nw=="`, `""`, "null", "null", `"/w=="`)},
		[]string{
			"rejected 3: the value is not valid UTF-8…", "rejected 4: the key is not valid UTF-8…",
			`{"key":"7","payload":"a\nb"}`, `{"key":"","payload":null}`, `{"key":null,"payload":""}`,
		},
	}, {
		"envelopes", enveloped(jsonLines),
		[]outColumn{
			col("n", types.Int, "1", "2"), col("$key", types.String, `"{\"id\":7}"`, `"{id}"`),
			col("$headers", types.JSON, `{"a":"x","n":1,"z":null}`, `{}`), col("$tombstone", types.Boolean, "false", "true"),
		},
		[]string{`{"key":{"id":7},"headers":{"a":"x","n":"1","z":null},"payload":{"n":1}}`, `{"key":"{id}","payload":null}`},
	}, {
		"Connect", connect,
		[]outColumn{col("id!", types.BigInt, "1"), {"m", types.DecimalOf(5, 2), []string{"-123.45"}}, col("name", types.String, "null")},
		[]string{schema + `{"type":"int64","optional":false,"field":"id"},{"type":"bytes","name":"org.apache.kafka.connect.data.Decimal",` +
			`"version":1,"parameters":{"scale":"2","connect.decimal.precision":"5"},"optional":true,"field":"m"},` +
			`{"type":"string","optional":true,"field":"name"}],"optional":false},"payload":{"id":1,"m":"z8c=","name":null}}`},
	}, {
		"Connect refuses microseconds", connect, []outColumn{col("ts", types.Timestamp, `"2026-01-01T00:00:00.000001Z"`)},
		[]string{`rejected 0: field "ts": "2026-01-01T00:00:00.000001Z" has microseconds…`},
	}, {
		"Connect infers the schema of JSON", connect,
		[]outColumn{col("$row", types.JSON, `{"l":[{"z":1,"b":true},null,{"z":1.5}],"n":null}`, `{"l":[1,"a"]}`)},
		[]string{
			`rejected 1: field "l": an array mixes values of different types…`,
			schema + `{"type":"array","items":{"type":"struct","fields":[{"type":"double","optional":true,"field":"z"},` +
				`{"type":"boolean","optional":true,"field":"b"}],"optional":true},"optional":true,"field":"l"},` +
				`{"type":"string","optional":true,"field":"n"}],"optional":false},"payload":{"l":[{"z":1,"b":true},null,{"z":1.5}],"n":null}}`,
		},
	}} {
		t.Run(c.name, func(t *testing.T) {
			for _, size := range []int{1, 100} {
				dest := memory{}
				out, rows := output(c.place, c.columns...)
				trouble := write(dest, out, rows, size)
				expectLines(t, append(trouble, dest.lines()...), c.want)
			}
		})
	}
}

func TestSinksShareACSVHeader(t *testing.T) {
	dest := memory{}
	var trouble []string
	for _, c := range []outColumn{col("a", types.Int, "1"), col("a", types.Int, "2"), col("$row", types.JSON, `{"a":3}`),
		col("b", types.Int, "4"), col("$row", types.JSON, `{"a":5,"c":6}`)} {
		out, rows := output(csvFile, c)
		trouble = append(trouble, write(dest, out, rows, 1)...)
	}
	expectLines(t, append(trouble, dest.lines()...), []string{
		"error: cannot write out: the file already has the columns (a), and these rows have (b)…",
		`error: cannot write out as csv: a row has the field "c", but the columns were fixed by the first row, which lacks it; list the columns…`,
		"a", "1", "2", "3",
	})
}

func TestRoundTrip(t *testing.T) {
	nested := types.StructOf(
		types.Field{Name: "n", Type: types.Of(types.Int)},
		types.Field{Name: "days", Type: types.ArrayOf(types.Of(types.Date))},
		types.Field{Name: "prices", Type: types.MapOf(types.DecimalOf(4, 1))})
	columns := []outColumn{
		col("b", types.Boolean, "true", "null"), col("i", types.BigInt, "-9223372036854775808", "0"), col("f", types.Double, "0.1", "null"),
		col("s", types.String, `"é,\"\r\n\t"`, `""`), col("y", types.Bytes, `"/wA="`, "null"), col("d", types.Date, `"0001-01-01"`, "null"),
		col("t", types.Time, `"23:59:59.999"`, "null"), col("ts", types.Timestamp, `"1969-12-31T23:59:59.999Z"`, "null"),
		col("j", types.JSON, "12345678901234567890123", `"x"`), col("num", types.Number, "1.250", "null"),
		{"m", types.DecimalOf(12, 2), []string{"1.28", "-0.01"}},
		{"w", types.DecimalOf(38, 4), []string{"-" + strings.Repeat("9", 34) + ".9999", "0.0000"}},
		{"o", nested, []string{`{"n":1,"days":["2026-01-01",null],"prices":{"a":1.5,"b":-2.0}}`, "null"}},
	}
	for _, place := range []plan.Place{jsonLines, csvFile, connect, enveloped(jsonLines), enveloped(csvFile), enveloped(connect)} {
		dest := memory{}
		out, rows := output(place, columns...)
		if trouble := write(dest, out, rows, 100); trouble != nil {
			t.Fatal(trouble)
		}
		src := &plan.Source{Place: place}
		var wanted []plan.Field
		want := make([]string, 2)
		for _, c := range columns {
			src.Declared, wanted = append(src.Declared, c.name), append(wanted, plan.Field{Name: plan.Name{Text: c.name}, Type: c.t})
			for i, value := range c.values {
				if value == "null" {
					value = "NULL"
				}
				want[i] = strings.TrimPrefix(want[i]+" "+value, " ")
			}
		}
		got, _ := rowsOf(read(t, src, wanted, dest[""].String()))
		expectLines(t, got, want)
	}
}
