package console

import (
	"bytes"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/internal/rawjson"
)

// Rows wait to be measured together until there are this many, or until the
// first has waited this long.
const (
	pageRows  = 1000
	pageBytes = 1 << 20
	pageDelay = 100 * time.Millisecond
)

// A Table takes JSON Lines, one object for each row, and draws them as a table.
// It holds back one page of rows at most. When a later page has a new field, or
// needs a wider column, it starts again under a new header.
type Table struct {
	w        io.Writer
	terminal Terminal

	mu      sync.Mutex
	partial []byte // a line whose end has not come yet
	page    [][]cell
	size    int // the bytes of the page's rows
	timer   *time.Timer
	err     error

	columns []column
	index   map[string]int // by name
	widths  []int          // of the header that was drawn last; nil if none is open
	count   int            // the rows drawn
}

type column struct {
	name    string // printable
	width   int    // of the widest cell so far, or of the name
	number  int    // of the widest number so far, which is never cut
	hasText bool   // not only numbers
}

type cell struct {
	column int
	text   string // printable
	kind   rawjson.Kind
}

// NewTable returns a table that draws on w, which is the terminal t. Its first
// columns are those given, if any. It must be closed.
func NewTable(w io.Writer, t Terminal, columns []string) *Table {
	table := &Table{w: w, terminal: t, index: make(map[string]int)}
	for _, name := range columns {
		table.column([]byte(name))
	}
	return table
}

// Write takes lines of compact JSON, which may be cut anywhere.
func (t *Table) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for rest := p; len(rest) > 0 && t.err == nil; {
		line, after, whole := bytes.Cut(rest, []byte("\n"))
		t.partial, rest = append(t.partial, line...), after
		if whole {
			t.add(t.partial)
			t.partial = t.partial[:0]
		}
		if len(t.page) >= pageRows || t.size >= pageBytes {
			t.flush()
		}
	}
	if t.err != nil {
		return 0, t.err
	}
	if len(t.page) > 0 && t.timer == nil {
		t.timer = time.AfterFunc(pageDelay, func() {
			t.mu.Lock()
			defer t.mu.Unlock()
			t.flush()
		})
	}
	return len(p), nil
}

// Close draws the rows that wait, and the end of the table. A timer that fires
// later finds nothing to draw.
func (t *Table) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.flush()
	var b bytes.Buffer
	if t.count == 0 {
		if widths := t.fit(); widths != nil {
			t.drawHeader(&b, widths)
		}
	}
	t.drawFooter(&b)
	if t.count == 0 {
		b.WriteString(t.terminal.Paint(Faint, "no rows") + "\n")
	}
	t.send(&b)
	return t.err
}

func (t *Table) add(line []byte) {
	if rawjson.Valid(line) != nil || rawjson.KindOf(line) != rawjson.Object {
		t.err = fmt.Errorf("a table cannot show %.40q, which is not an object: use -o json", line)
		return
	}
	var row []cell
	var scratch []byte
	for it := rawjson.Members(line); it.Next(); {
		scratch = rawjson.AppendUnquoted(scratch[:0], it.Name)
		c := cell{column: t.column(scratch), kind: rawjson.KindOf(it.Value)}
		switch c.kind {
		case rawjson.Null:
			c.text = "NULL"
		case rawjson.String:
			scratch = rawjson.AppendUnquoted(scratch[:0], it.Value)
			c.text = diag.Printable(string(scratch))
		default:
			c.text = diag.Printable(string(it.Value))
		}
		t.columns[c.column].measure(c)
		row = append(row, c)
	}
	t.page = append(t.page, row)
	t.size += len(line)
}

// column returns the number of the column of that name, adding it if it is new.
func (t *Table) column(name []byte) int {
	i, known := t.index[string(name)]
	if !known {
		i = len(t.columns)
		t.index[string(name)] = i
		shown := diag.Printable(string(name))
		t.columns = append(t.columns, column{name: shown, width: max(runewidth.StringWidth(shown), 1)})
	}
	return i
}

func (c *column) measure(value cell) {
	width := runewidth.StringWidth(value.text)
	c.width = max(c.width, width)
	if value.kind == rawjson.Number {
		c.number = max(c.number, width)
	} else if value.kind != rawjson.Null {
		c.hasText = true
	}
}

// flush draws the page. The caller holds mu.
func (t *Table) flush() {
	if t.timer != nil {
		t.timer.Stop()
		t.timer = nil
	}
	if len(t.page) == 0 {
		return
	}
	var b bytes.Buffer
	if widths := t.fit(); widths != nil {
		t.drawGrid(&b, widths)
	} else {
		t.drawRecords(&b)
	}
	t.send(&b)
	t.count += len(t.page)
	t.page, t.size = nil, 0
	if len(t.columns) > maxColumns {
		t.columns = nil
		clear(t.index)
	}
}

func (t *Table) send(b *bytes.Buffer) {
	if t.err == nil && b.Len() > 0 {
		_, t.err = t.w.Write(b.Bytes())
	}
}
