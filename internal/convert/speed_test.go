package convert

import (
	"slices"
	"testing"

	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

const batchRows = 1000

// usualWork calls run with a batch's worth of each kind of work on usual values.
func usualWork(t testing.TB, run func(name string, work func())) {
	for _, c := range []struct {
		name  string
		typ   types.Type
		value string
	}{
		{"boolean", boolean, `false`},
		{"bigint", bigint, `1234567`},
		{"decimal", money, `348.92`},
		{"numeric", numeric, `348.92`},
		{"double", double, `348.92`},
		{"string", str, `"PURCHASE"`},
		{"timestamp", timestamp, `"2026-01-01T10:00:00.123Z"`},
		{"struct", device, `{"os":"macos","ids":[1,2]}`},
		{"reordered", device, `{"ids":["1"],"OS":"macos"}`},
		{"json", anyJSON, `1234567`},
	} {
		var a vec.Arena
		in, sel, dst := texts(slices.Repeat([]string{c.value}, batchRows)...), a.All(batchRows), make([]byte, 0, 256)
		cast, _ := Cast(anyJSON, c.typ, Options{})
		run("read/"+c.name, func() {
			a.Reset()
			cast(&a, in, sel)
		})
		v := mustCast(t, anyJSON, c.typ, Options{}, in)
		for i, write := range []Writer{JSONWriter(c.typ), KeyWriter(c.typ)} {
			run([]string{"write/", "key/"}[i]+c.name, func() {
				for _, row := range sel {
					write(dst, v, row)
				}
			})
		}
	}
}

func TestUsualValuesDoNotAllocate(t *testing.T) {
	usualWork(t, func(name string, work func()) {
		if n := testing.AllocsPerRun(2, work); n != 0 {
			t.Errorf("%s: %v allocations", name, n)
		}
	})
}

func BenchmarkUsualValues(b *testing.B) {
	usualWork(b, func(name string, work func()) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				work()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/batchRows, "ns/row")
		})
	})
}
