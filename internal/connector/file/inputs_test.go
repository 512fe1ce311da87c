package file_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/streamsql/streamsql/internal/connector/file"
	"github.com/streamsql/streamsql/internal/format"
	"github.com/streamsql/streamsql/internal/pipe"
	"github.com/streamsql/streamsql/internal/plan"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func place(dir, name string) plan.Place {
	return plan.Place{Dir: dir, Name: plan.Text{Value: name, Shown: name}, Format: plan.Raw}
}

// folder makes a folder, whose name looks like a pattern, of files that each hold "old".
func folder(t *testing.T, names ...string) string {
	dir := filepath.Join(t.TempDir(), "[x]*")
	must(t, os.Mkdir(dir, 0o777))
	for _, name := range names {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte("old\n"), 0o666))
	}
	return dir
}

// contents reads a place as a job would.
func contents(t *testing.T, p plan.Place) (string, error) {
	inputs, err := file.Inputs(p, nil)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	for _, partition := range format.NewSource(&plan.Source{Place: p}, inputs, format.Limits{}).Partitions() {
		var c pipe.Chunk
		for err = partition.Next(t.Context(), &c); err == nil; err = partition.Next(t.Context(), &c) {
			text.Write(c.Data)
		}
		if !errors.Is(err, io.EOF) {
			return "", err
		}
	}
	return text.String(), nil
}

func TestInputs(t *testing.T) {
	dir := folder(t, "b.jsonl", "a.jsonl", ".hidden.jsonl", "c[1].csv", "c1.csv", "logs/x/y/1.jsonl", "logs/2.jsonl", "d.jsonl/e.txt")
	for _, c := range []struct{ value, shown, want string }{
		{value: "a.jsonl", want: "a.jsonl"},
		{value: "*.jsonl", want: "a.jsonl b.jsonl"},
		{value: "./.*", want: "./.hidden.jsonl"},
		{value: "c[1].csv", want: "c[1].csv"},
		{value: "c[0-9].csv", want: "c1.csv"},
		{value: "*/?.jsonl", want: "logs/2.jsonl"},
		{value: "**/*.jsonl", want: "a.jsonl b.jsonl logs/2.jsonl logs/x/y/1.jsonl"},
		{value: "logs/**", want: "logs/2.jsonl logs/x/y/1.jsonl"},
		{value: "logs/*.jsonl", shown: "${D}/*.jsonl", want: "${D}/2.jsonl"},
		{value: "lo*/2.jsonl", shown: "${P}", want: "${P} (match 1)"},
		{value: "a.json", want: `cannot read a.json: there is no such file; did you mean "a.jsonl"?`},
		{value: "log/2.jsonl", want: `cannot read log/2.jsonl: there is no such file; did you mean "logs/2.jsonl"?`},
		{value: "aa.jsonl", shown: "${F}.jsonl", want: "cannot read ${F}.jsonl: there is no such file"},
		{value: "*.json", want: `cannot read *.json: no file matches it; did you mean "*.jsonl"?`},
		{value: "logs", want: "cannot read logs: it is a folder; to read the files in it, use a glob such as 'logs/*.jsonl'"},
	} {
		p := place(dir, c.value)
		if c.shown != "" {
			p.Name.Shown = c.shown
		}
		inputs, err := file.Inputs(p, nil)
		var got []string
		for _, input := range inputs {
			got = append(got, input.Name)
			if c.shown == "" && !file.Reads(p, filepath.Join(dir, input.Name)) {
				t.Errorf("%s is said not to read %s", c.value, input.Name)
			}
		}
		if err != nil {
			got = append(got, err.Error())
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q; want %q", c.value, got, c.want)
		}
	}
}

func TestDamagedCompressionStopsTheJob(t *testing.T) {
	for _, name := range []string{"a.gz", "a.zst"} {
		dir := folder(t)
		outputs := file.NewOutputs(nil)
		put(t, outputs, place(dir, name), strings.Repeat("a line of text\n", 1000))
		must(t, outputs.Commit())
		whole, err := os.ReadFile(filepath.Join(dir, name))
		must(t, err)
		for _, damaged := range [][]byte{whole[:len(whole)-1], whole[:len(whole)/2], whole[:2], []byte("plain text\n")} {
			must(t, os.WriteFile(filepath.Join(dir, name), damaged, 0o666))
			if _, err := contents(t, place(dir, name)); err == nil || !strings.HasPrefix(err.Error(), "cannot read "+name+": it is cut short") {
				t.Errorf("%d of the %d bytes of %s: got %v", len(damaged), len(whole), name, err)
			}
		}
	}
}

func TestQuietStandardInput(t *testing.T) {
	r, w := io.Pipe()
	p := place("", "-")
	inputs, err := file.Inputs(p, r)
	must(t, err)
	partition := format.NewSource(&plan.Source{Place: p}, inputs, format.Limits{}).Partitions()[0]
	defer partition.Close()
	var c pipe.Chunk
	expect := func(written, want string) {
		go io.WriteString(w, written) //nolint:errcheck // the read shows whether it arrived
		if err := partition.Next(t.Context(), &c); err != nil || string(c.Data) != want {
			t.Fatalf("got %q, %v; want %q", c.Data, err, want)
		}
	}
	expect("one\ntw", "one\n")

	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if err := partition.Next(ctx, &c); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("a blocked read gave %v", err)
	}
	expect("o\n", "two\n")
}
