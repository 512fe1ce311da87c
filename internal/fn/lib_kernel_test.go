package fn_test

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/streamsql/streamsql/internal/convert"
	"github.com/streamsql/streamsql/internal/fn"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

// A sampleArg is an argument that has one value, given as JSON, in every row.
type sampleArg struct {
	kind  types.Kind
	value string
	shown string // set for a constant
}

type sampleCall struct {
	name string
	args []sampleArg
}

func typicalCalls() []sampleCall {
	text := func(value string) sampleArg { return sampleArg{kind: types.String, value: `"` + value + `"`} }
	word := func(value string) sampleArg { return sampleArg{types.String, `"` + value + `"`, value} }
	doc := func(value string) sampleArg { return sampleArg{kind: types.JSON, value: value} }
	three, instant := sampleArg{kind: types.BigInt, value: "3"}, sampleArg{kind: types.Timestamp, value: `"2026-03-14T15:09:26Z"`}
	return []sampleCall{
		{"lower", []sampleArg{text("DE")}},
		{"upper", []sampleArg{text("crème brûlée")}},
		{"split", []sampleArg{text("sale,new,mobile,eu"), word(",")}},
		{"substring", []sampleArg{text("a line of text"), three, three}},
		{"lpad", []sampleArg{text("7"), three}},
		{"concat_ws", []sampleArg{word("-"), text("a"), three, instant}},
		{"levenshtein", []sampleArg{text("kitten"), text("sitting")}},
		{"round", []sampleArg{doc("2.71828"), three}},
		{"date_trunc", []sampleArg{word("day"), instant, word("Europe/Paris")}},
		{"date_diff", []sampleArg{word("second"), instant, instant}},
		{"format_timestamp", []sampleArg{instant, word("%F %T %z")}},
		{"parse_timestamp", []sampleArg{text("14 Mar 2026 +01:00"), word("%d %b %Y %z")}},
		{"array_contains", []sampleArg{doc(`["a","b","c"]`), word("c")}},
		{"array_sort", []sampleArg{doc(`[3,1,2]`)}},
		{"json_value", []sampleArg{text(`{\"a\": [1, 2]}`), word("$.a[1]")}},
		{"json_merge", []sampleArg{doc(`{"a":{"x":1},"b":2}`), doc(`{"a":{"y":3}}`)}},
		{"md5", []sampleArg{text("ann@example.com")}},
		{"hmac_sha256", []sampleArg{text("ann@example.com"), word("pepper")}},
		{"url_parameter", []sampleArg{text("/find?page=2&q=red+hat"), word("q")}},
		{"uuid", nil},
	}
}

// bind returns a function that runs the call on a batch.
func (s sampleCall) bind(t testing.TB, rows int) (fn.Binding, func(*vec.Arena) *vec.Vector) {
	var (
		arena   vec.Arena
		args    []fn.Arg
		columns []*vec.Vector
	)
	for _, arg := range s.args {
		column := sampleSet{t: types.Of(arg.kind)}.column(t, &arena, slices.Repeat([]string{arg.value}, rows))
		args, columns = append(args, fn.Arg{Type: types.Of(arg.kind), Shown: arg.shown}), append(columns, column)
		if arg.shown != "" {
			args[len(args)-1].Const = column
		}
	}
	b, err := fn.Lookup(s.name).Bind(args)
	if err != nil {
		t.Fatal(err)
	}
	c := prepareCall(t, &arena, b, args, columns, rows)
	return b, func(a *vec.Arena) *vec.Vector {
		a.Reset()
		out := a.Vector(b.Result.Layout(), rows)
		b.Kernel(fn.Call{Args: c.Args, Sel: c.Sel, Out: out, Arena: a})
		return out
	}
}

func TestLibraryAllocatesNothingPerRow(t *testing.T) {
	const rows = 1000
	for _, call := range typicalCalls() {
		_, run := call.bind(t, rows)
		var arena vec.Arena
		if out := run(&arena); out.State[0] != vec.Valid {
			t.Errorf("%s gives no value", call.name)
		}
		if allocations := testing.AllocsPerRun(3, func() { run(&arena) }); allocations > rows/20 {
			t.Errorf("%s allocates %v times for %d rows", call.name, allocations, rows)
		}
	}
}

func TestLibraryKernelsServeManyWorkers(t *testing.T) {
	const rows = 300
	byRowZone := sampleCall{"hour", []sampleArg{
		{kind: types.Timestamp, value: `"2026-03-14T15:09:26Z"`}, {kind: types.String, value: `"Asia/Tokyo"`},
	}}
	for _, call := range append(typicalCalls(), byRowZone) {
		if fn.Lookup(call.name).Volatile {
			continue
		}
		b, run := call.bind(t, rows)
		want := convert.Show(b.Result, run(new(vec.Arena)), 0)
		var workers sync.WaitGroup
		for range 4 {
			workers.Go(func() {
				out := run(new(vec.Arena))
				for row := range int32(rows) {
					if got := convert.Show(b.Result, out, row); got != want {
						t.Errorf("%s gives %s in row %d, want %s", call.name, got, row, want)
						return
					}
				}
			})
		}
		workers.Wait()
	}
}

func TestLibraryFaultsHideSecrets(t *testing.T) {
	secret := sampleArg{types.String, `"hunter2"`, "'${KEY}'"}
	_, run := sampleCall{"repeat", []sampleArg{secret, {kind: types.BigInt, value: "100000000"}}}.bind(t, 1)
	if got, want := run(new(vec.Arena)).Fault(0).Message, "repeat('${KEY}', 100000000): "; !strings.HasPrefix(got, want) {
		t.Errorf("the fault is %q, want it to start with %q", got, want)
	}

	pattern := vec.New(types.Text, 1)
	pattern.Text[0] = []byte("(hunter2")
	text := types.Of(types.String)
	_, err := fn.Lookup("regexp_like").Bind([]fn.Arg{{Type: text}, {Type: text, Const: pattern, Shown: "'${KEY}'"}})
	if err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), "${KEY}") {
		t.Errorf("the error is %v, want one that names the variable and not its value", err)
	}
}

func BenchmarkLibrary(b *testing.B) {
	const rows = 1000
	for _, call := range typicalCalls() {
		b.Run(call.name, func(b *testing.B) {
			_, run := call.bind(b, rows)
			var arena vec.Arena
			for b.Loop() {
				run(&arena)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
		})
	}
}
