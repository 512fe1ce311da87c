package engine_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/plan"
)

// The rules for files and jobs are tested through the command, in cmd/streamsql.

const row = "{\"n\":1}\n"

// newRun compiles a script in a new folder, in which each of the files holds one row.
func newRun(t *testing.T, script string, files ...string) (*engine.Run, string) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "odd [name]")
	if err := os.Mkdir(dir, 0o777); err != nil {
		t.Fatal(err)
	}
	for _, name := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(row), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	s, problems := engine.Compile([]*diag.File{{Name: filepath.Join(dir, "q.sql"), Text: script}}, engine.Options{Local: dir})
	if s == nil {
		t.Fatal(problems)
	}
	return s.NewRun(engine.RunOptions{Stdin: strings.NewReader(row), Stdout: new(bytes.Buffer), Format: plan.JSON, Workers: 2}), dir
}

func TestInputSize(t *testing.T) {
	for script, files := range map[string]int{
		"SELECT * FROM '*.jsonl'":                              2,
		"SELECT * FROM TOPIC 'a'; SELECT * FROM 'a.jsonl'":     2,
		"SELECT * FROM 'a.jsonl' UNION ALL SELECT * FROM '-'":  0,
		"SELECT 2 ROUTE TO 'b.jsonl'; SELECT * FROM 'b.jsonl'": 0,
	} {
		r, _ := newRun(t, script, "a.jsonl", "b.jsonl")
		if err := r.Execute(t.Context()); err != nil || r.InputSize() != int64(files*len(row)) {
			t.Errorf("%s: %d bytes, %v", script, r.InputSize(), err)
		}
	}
}

func TestFailureTakesBackWhatLaterJobsRead(t *testing.T) {
	r, dir := newRun(t, `
		SELECT 0 AS n ROUTE TO 'old.jsonl', 'new/a.jsonl.gz';
		SELECT n FROM 'new/a.jsonl.gz' ROUTE TO TOPIC 'b';
		SELECT div(1, o.n) FROM 'old.jsonl' o JOIN TOPIC 'b' b ON b.n = o.n;`, "old.jsonl")
	if err := r.Execute(t.Context()); err == nil || !strings.Contains(err.Error(), "zero") {
		t.Fatalf("got %v", err)
	}
	checkOnlyOld(t, dir)
}

func TestCancelledRunWritesNothing(t *testing.T) {
	r, dir := newRun(t, "SELECT 0 AS n ROUTE TO 'old.jsonl', 'new/a.jsonl'", "old.jsonl")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := r.Execute(ctx); err == nil {
		t.Error("it succeeded")
	}
	checkOnlyOld(t, dir)
}

func checkOnlyOld(t *testing.T, dir string) {
	t.Helper()
	entries, _ := os.ReadDir(dir)
	if old, _ := os.ReadFile(filepath.Join(dir, "old.jsonl")); len(entries) != 1 || string(old) != row {
		t.Errorf("the folder has %v, and the old file %q", entries, old)
	}
}
