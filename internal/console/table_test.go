package console

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/mattn/go-runewidth"
)

func drawn(t *testing.T, width int, columns []string, rows string) string {
	t.Helper()
	var out bytes.Buffer
	table := NewTable(&out, Terminal{Width: width}, columns)
	if _, err := io.WriteString(table, rows); err != nil {
		t.Fatal(err)
	}
	if err := table.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestTable(t *testing.T) {
	for _, c := range []struct {
		name    string
		width   int
		columns []string
		rows    string
		want    string
	}{
		{"numbers go right, and wide characters count twice", 0, nil, `{"n":7,"name":"花子"}
{"n":10.50,"name":null}
`, `
┌───────┬──────┐
│     n │ name │
├───────┼──────┤
│     7 │ 花子 │
│ 10.50 │ NULL │
└───────┴──────┘
`},
		{"a field that only some rows have", 0, nil, `{"a":true}
{"b":[1,{}],"a":false}
`, `
┌───────┬────────┐
│ a     │ b      │
├───────┼────────┤
│ true  │        │
│ false │ [1,{}] │
└───────┴────────┘
`},
		{"control characters", 0, nil, `{"a\tb":"\u001b[2J\n"}
`, `
┌───────────┐
│ a\tb      │
├───────────┤
│ \x1b[2J\n │
└───────────┘
`},
		{"text is cut, and a number is not", 36, nil, `{"n":1234567890123456,"s":"abcdefghijklmnopqrstuvwxyz"}
`, `
┌──────────────────┬───────────────┐
│                n │ s             │
├──────────────────┼───────────────┤
│ 1234567890123456 │ abcdefghijkl… │
└──────────────────┴───────────────┘
`},
		{"too many columns for a grid", 20, nil, `{"first":"abcdefgh","second":2,"third":null}
`, `
── row 1 ──
first  │ abcdefgh
second │ 2
third  │ NULL
`},
		{"no rows", 0, []string{"id"}, "", `
┌────┐
│ id │
└────┘
no rows
`},
		{"no rows and no columns", 0, nil, "", "\nno rows\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := drawn(t, c.width, c.columns, c.rows); got != c.want[1:] {
				t.Errorf("got\n%swant%s", got, c.want)
			}
		})
	}
}

func TestLaterPagesHideNothing(t *testing.T) {
	const width = 40
	var rows strings.Builder
	for i := range 3 * pageRows {
		fmt.Fprintf(&rows, "{\"n\":%d}\n", i%10)
	}
	rows.WriteString(`{"n":123456789,"late":"` + strings.Repeat("語", 50) + "\"}\n")
	got := drawn(t, width, nil, rows.String())
	if headers := strings.Count(got, "┌"); headers != 2 || !strings.Contains(got, "late") || !strings.Contains(got, "123456789") {
		t.Errorf("%d headers, ending in\n%s", headers, got[len(got)-600:])
	}
	for line := range strings.Lines(got) {
		if runewidth.StringWidth(line) > width {
			t.Fatalf("too wide: %s", line)
		}
	}
}

type sendingWriter chan string

func (w sendingWriter) Write(p []byte) (int, error) {
	w <- string(p)
	return len(p), nil
}

func TestQuietStreamIsNotHeldBack(t *testing.T) {
	out := make(sendingWriter, 2)
	table := NewTable(out, Terminal{}, nil)
	defer table.Close()
	_, _ = io.WriteString(table, `{"word":"hel`)
	_, _ = io.WriteString(table, "lo\"}\n")
	if got := <-out; !strings.Contains(got, "│ hello │") {
		t.Errorf("got\n%s", got)
	}
}

func TestTableRefusesWhatIsNoRow(t *testing.T) {
	if _, err := io.WriteString(NewTable(io.Discard, Terminal{}, nil), "7\n"); err == nil {
		t.Error("a number passed for a row")
	}
}
