package engine_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/plan"
)

// runKeeping runs a script of a folder, which is also the local one, with the state in the folder "state".
func runKeeping(t *testing.T, dir, script string) error {
	t.Helper()
	s, problems := engine.Compile([]*diag.File{{Name: filepath.Join(dir, "q.sql"), Text: script}}, engine.Options{Local: dir, StateDir: "state"})
	if s == nil {
		t.Fatal(problems)
	}
	return s.NewRun(engine.RunOptions{Stdin: strings.NewReader(row), Stdout: new(bytes.Buffer), Format: plan.JSON, Workers: 2}).Execute(t.Context())
}

func TestLocalTopicsResumeInAFolderThatHasMoved(t *testing.T) {
	const script = `CREATE STREAM s WITH (topic_pattern = 'in.*');
		CREATE PIPELINE p AS SELECT n, _topic AS t FROM s ROUTE TO TOPIC 'out', 'out.csv';`
	t.Chdir(t.TempDir())
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	check(os.Mkdir("a", 0o777))
	check(os.WriteFile("a/in2.jsonl", []byte(row), 0o666))
	check(runKeeping(t, "a", script))
	check(os.Rename("a", "b"))
	check(os.WriteFile("b/in2.jsonl", []byte(row+"{\"n\":2}\n"), 0o666))
	check(os.WriteFile("b/in1.records.jsonl", []byte("{\"payload\":{\"n\":3}}\n"), 0o666))
	check(runKeeping(t, "b", script))
	for name, want := range map[string]string{
		"b/out.csv":   "n,t\n1,in2\n2,in2\n3,in1\n",
		"b/out.jsonl": "{\"n\":1,\"t\":\"in2\"}\n{\"n\":2,\"t\":\"in2\"}\n{\"n\":3,\"t\":\"in1\"}\n",
	} {
		if got, err := os.ReadFile(name); string(got) != want {
			t.Errorf("%s has %q, %v; want %q", name, got, err, want)
		}
	}
}

func TestSourcesThatCannotBeResumed(t *testing.T) {
	for from, want := range map[string]string{
		"'-'":         "cannot be read again",
		"TOPIC 'in'":  "has no file",
		"'in*.jsonl'": "no file matches",
	} {
		t.Chdir(t.TempDir())
		err := runKeeping(t, ".", "CREATE PIPELINE p AS SELECT * FROM "+from+" ROUTE TO 'out.csv';")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v; want %q", from, err, want)
		}
	}
}
