package file_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/checkpoint"
	"github.com/streamsql/streamsql/internal/connector/file"
	"github.com/streamsql/streamsql/internal/format"
	"github.com/streamsql/streamsql/internal/pipe"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

// A writer writes files as a job does. Its state folder is on its disk.
type writer struct {
	disk
	mode     file.AppendMode
	saved    checkpoint.Memory
	ledger   *checkpoint.Ledger
	appender *file.Appender
	stdout   strings.Builder
}

func newWriter(t *testing.T, mode file.AppendMode) *writer {
	w := &writer{disk: newDisk(t), mode: mode, saved: checkpoint.Memory{}}
	must(t, os.Mkdir(w.path("state"), 0o777))
	return w
}

// open starts a run. One that was not stopped is as good as killed, for it is closed only when the test ends.
func (w *writer) open() error {
	w.ledger = checkpoint.NewLedger(w.saved)
	a, err := file.NewOutputs(&w.stdout).Appender(w.mode, w.ledger, w.path("state"), nil)
	if w.appender = a; err == nil {
		w.t.Cleanup(func() { a.Close() })
	}
	return err
}

func (w *writer) start() *writer {
	w.t.Helper()
	must(w.t, w.open())
	return w
}

func (w *writer) commit() {
	w.t.Helper()
	must(w.t, w.appender.Save())
	w.saved.Apply(w.ledger.Take())
}

func (w *writer) stop() {
	w.t.Helper()
	w.commit()
	must(w.t, w.appender.Close())
}

// destination takes the paths in the folder by/ for computed ones.
func (w *writer) destination(p plan.Place) (format.Destination, error) {
	if strings.HasPrefix(p.Name.Value, "by/") {
		p.Name = plan.Text{Value: "by/", Shown: "by/"}
		return w.appender.Computed(p, file.Rules{}), nil
	}
	return w.appender.Destination(p, false)
}

func (w *writer) send(name, text string) error {
	dest, err := w.destination(place(w.dir, name))
	if err != nil {
		return err
	}
	return send(dest, name, text)
}

func (w *writer) put(name, text string) {
	w.t.Helper()
	must(w.t, w.send(name, text))
}

// putCSV writes an open row.
func (w *writer) putCSV(name string, header bool, object string) {
	w.t.Helper()
	p := place(w.dir, name)
	p.Format, p.Header = plan.CSV, header
	dest, err := w.destination(p)
	must(w.t, err)
	text := func(s string) *vec.Vector {
		v := new(vec.Arena).Vector(types.Text, 1)
		v.Text[0] = []byte(s)
		return v
	}
	rows := format.NewSink(&plan.Output{Place: p, Row: &plan.Const{}}, dest).NewWriter()
	rows.Add(&pipe.Rows{Sel: []int32{0}, Row: text(object), Target: text(name)})
	must(w.t, rows.Flush())
}

func (w *writer) expect(name, want string) {
	w.t.Helper()
	expectContents(w.t, w.dir, name, want)
}

func TestRecoveryLeavesExactlyWhatWasCommitted(t *testing.T) {
	t.Parallel()
	names := []string{"a", "new/deep/b.gz", "c.zst", "by/d", "by/x/e.gz", "by/f.zst"}
	for seed := range uint64(2) {
		r := rand.New(rand.NewPCG(seed, 2))
		w := newWriter(t, file.Exact).start()
		committed, written := map[string]string{}, map[string]string{}
		check := func(w *writer) {
			t.Helper()
			for _, name := range names {
				if _, err := os.Stat(w.path(name)); err == nil || committed[name] != "" {
					if w.expect(name, committed[name]); committed[name] == "" || t.Failed() {
						t.Fatalf("seed %d: %s is not as it was committed", seed, name)
					}
				}
			}
		}
		// crash recovers a copy of the disk as it is now, twice over, and leaves the run alone.
		crash := func() {
			t.Helper()
			other := &writer{disk: w.copied(), saved: w.saved}
			check(other.start().start())
		}
		for step := range 30 {
			switch name := names[r.IntN(len(names))]; r.IntN(10) {
			case 0, 1:
				must(t, w.appender.Save())
				if crash(); r.IntN(3) > 0 {
					w.saved.Apply(w.ledger.Take())
					for name, text := range written {
						committed[name] += text
					}
					clear(written)
					break
				}
				fallthrough
			case 2:
				if r.IntN(2) == 0 {
					must(t, w.appender.Close())
				}
				clear(written)
				check(w.start())
			default:
				text := strings.Repeat(fmt.Sprintln(step, "and so on"), []int{1, 1, 6000}[r.IntN(3)])
				w.put(name, text)
				written[name] += text
			}
			crash()
		}
	}
}

func TestAFirstRunReplacesAndAResetKeeps(t *testing.T) {
	w := newWriter(t, file.Exact)
	w.write("a", "old\n")
	w.start().put("a", "1\n")
	w.put("by/b", "2\n")
	w.put("-", "3\n")
	w.put(os.DevNull, "4\n")
	w.stop()
	w.expect("a", "1\n")
	clear(w.saved)
	must(t, file.ForgetOutputs(w.path("state")))
	w.start().put("a", "5\n")
	w.stop()
	w.expect("a", "5\n")
	w.expect("by/b", "2\n")
	if w.stdout.String() != "3\n" {
		t.Errorf("printed %q", w.stdout.String())
	}
}

func TestOutputsThatOthersChanged(t *testing.T) {
	for _, c := range []struct {
		name, path string
		change     func(d disk, name string)
		refuse     string
	}{
		{"shorter", "a", func(d disk, name string) { d.write(name, "1") }, "it is shorter than the 2 bytes"},
		{"shorter and computed", "by/a", func(d disk, name string) { d.write(name, "") }, "it is shorter"},
		{"added to", "a", func(d disk, name string) { d.add(name, "theirs\n") }, "something else has added to it"},
		{"gone", "a", disk.remove, "put it back"},
	} {
		for _, stopped := range []bool{false, true} {
			t.Run(fmt.Sprint(c.name, " ", stopped), func(t *testing.T) {
				w := newWriter(t, file.Exact).start()
				w.put(c.path, "1\n")
				if w.commit(); stopped {
					w.stop()
					w.start().stop() // a run that does not touch it
				}
				c.change(w.disk, c.path)
				if !stopped {
					w.put(c.path, "2\n")
					expectError(t, w.appender.Save(), c.path, c.refuse, "--reset")
					must(t, w.appender.Close())
				}
				err := w.open()
				if err == nil {
					err = w.send(c.path, "2\n")
				}
				expectError(t, err, c.path, c.refuse, "--reset")
			})
		}
	}
	w := newWriter(t, file.Exact).start()
	w.put("a", "1\n")
	w.commit()
	w.write("a", "another file\n")
	expectError(t, w.open(), "cannot resume writing a: it was replaced", "--reset")
}

func TestAComputedFileThatWasShippedStartsAnew(t *testing.T) {
	w := newWriter(t, file.Exact).start()
	w.putCSV("by/a.csv", true, `{"a":1}`)
	w.commit()
	w.remove("by")
	w.putCSV("by/a.csv", true, `{"a":22}`)
	must(t, w.appender.Save())
	w.expect("by/a.csv", "a\n22\n")
	w.start().putCSV("by/a.csv", true, `{"a":3}`)
	w.stop()
	w.expect("by/a.csv", "a\n3\n")
	w.remove("by/a.csv")
	w.start().putCSV("by/a.csv", true, `{"b":4}`)
	w.stop()
	w.expect("by/a.csv", "b\n4\n")
}

func TestColumnsSurviveARestart(t *testing.T) {
	for _, mode := range []file.AppendMode{file.Exact, file.Extend} {
		w := newWriter(t, mode)
		for _, object := range []string{`{"a":1,"b,c":2}`, `{"b,c":4,"a":3}`, `{"b,c":5}`} {
			w.start().putCSV("a.csv.gz", true, object)
			w.putCSV("by/b.csv", false, object)
			w.stop()
		}
		w.expect("a.csv.gz", "a,\"b,c\"\n1,2\n3,4\n,5\n")
		w.expect("by/b.csv", "1,2\n3,4\n,5\n")
	}
}

func TestExtendCutsOffATornRecord(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"a.csv", "a.csv.gz", "a.csv.zst"} {
		first, second := packed(t, name, "a\n1\n"), packed(t, name, "\"2\n\"\"\n2\"\n")
		for n := range len(first + second) {
			w := newWriter(t, file.Extend)
			w.write(name, (first + second)[:n])
			w.start().putCSV(name, true, `{"a":3}`)
			must(t, w.appender.Close())
			if n < len(first) {
				w.expect(name, "a\n3\n")
			} else {
				w.expect(name, "a\n1\n3\n")
			}
		}
	}
	w := newWriter(t, file.Extend).start()
	w.write("a", "1\n\"2\ntorn")
	w.put("a", "3\n")
	w.commit()
	w.expect("a", "1\n\"2\n3\n")
	w.write("b.gz", "not gzip")
	expectError(t, w.send("b.gz", "1\n"), "cannot write b.gz: it is corrupt or not gzip")
}

func TestFreshWritesThrough(t *testing.T) {
	w := newWriter(t, file.Fresh)
	w.write("a", "old\n")
	w.start().put("a", "1\n")
	w.put("by/b.gz", "2\n")
	w.expect("a", "1\n")
	w.commit()
	w.expect("by/b.gz", "2\n")
	expectTree(t, w.dir, "a by by/b.gz state")
}

func TestManyComputedFiles(t *testing.T) {
	t.Parallel()
	w, large := newWriter(t, file.Exact), strings.Repeat("large\n", 11_000)
	for range 2 {
		dest, err := w.start().destination(place(w.dir, "by/"))
		must(t, err)
		for i := range 40 {
			must(t, send(dest, fmt.Sprint("by/", i), large))
		}
		w.commit()
		if must(t, w.appender.Save()); w.ledger.Take() != nil {
			t.Error("files that have not changed are in the ledger again")
		}
		if fault := dest.Check([]byte("by/../escape")); fault == nil {
			t.Error("a path may leave its folder")
		}
	}
	w.expect("by/*", strings.Repeat(large, 80))
}
