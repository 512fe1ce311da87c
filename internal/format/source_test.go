package format_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/streamsql/streamsql/internal/format"
	"github.com/streamsql/streamsql/internal/pipe"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/vec"
)

func TestWholeRecordsAreNotHeldBack(t *testing.T) {
	for text, place := range map[string]plan.Place{"{}\n{": jsonLines, "{\n}": jsonValues, "[{},": jsonValues, "a\n\"1\"\n": csvFile} {
		r := io.MultiReader(strings.NewReader(text), iotest.ErrReader(pipe.ErrIdle))
		p := format.NewSource(&plan.Source{Place: place}, input(r), format.Limits{}).Partitions()[0]
		var c pipe.Chunk
		if first, second := p.Next(t.Context(), &c), p.Next(t.Context(), &c); first != nil || !errors.Is(second, pipe.ErrIdle) {
			t.Errorf("%q: got %v, then %v", text, first, second)
		}
	}
}

func TestAFailedReadEndsNoRecord(t *testing.T) {
	r := io.MultiReader(strings.NewReader("a\n1\n2"), iotest.ErrReader(io.ErrUnexpectedEOF))
	got := readOnce(t, &plan.Source{Place: csvFile}, fields(wholeRow), r, format.Limits{})
	expectLines(t, spellAll(got), []string{`2 {"a":1}`, "error: cannot read in: unexpected EOF"})
}

func TestChunksAreBounded(t *testing.T) {
	text := `{"a":"` + strings.Repeat("x", 8<<20) + "\"}\n" + strings.Repeat("{}\n", 20_000)
	for _, place := range []plan.Place{jsonLines, jsonValues} {
		source := format.NewSource(&plan.Source{Place: limited(place, 1000)}, input(strings.NewReader(text)), format.Limits{})
		d, p := source.NewDecoder(nil), source.Partitions()[0]
		var c pipe.Chunk
		total := 0
		for p.Next(t.Context(), &c) == nil {
			rows := len(d.Load(&c, &vec.Arena{}).Origin)
			if total += rows; rows > 4096 || cap(c.Data) > 1<<20 {
				t.Fatalf("a chunk has %d rows, and room for %d bytes", rows, cap(c.Data))
			}
		}
		if total != 20_000 || c.Offset < int64(len(text)-1) {
			t.Errorf("got %d rows, up to byte %d of %d", total, c.Offset, len(text))
		}
	}
}

func TestEachFileHasItsOwnHeader(t *testing.T) {
	inputs := append(input(strings.NewReader("a,b\n1,2\n")), input(strings.NewReader("b,a\n3,4\n"))...)
	source := format.NewSource(&plan.Source{Place: csvFile}, inputs, format.Limits{})
	want := fields(open("a"))
	d := source.NewDecoder(want)
	var got []outcome
	for _, p := range source.Partitions() {
		for c := new(pipe.Chunk); p.Next(t.Context(), c) == nil; {
			got = append(got, decode(d, want, c, &vec.Arena{})...)
		}
	}
	expectLines(t, spellAll(got), []string{"2 1", "2 4"})
}
