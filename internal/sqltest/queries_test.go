package sqltest_test

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/sqltest"
)

const queries = "../../testdata/queries"

// TestQueries runs every script test, and then again in ways that must not change its result.
func TestQueries(t *testing.T) {
	found := 0
	err := filepath.WalkDir(queries, func(path string, _ fs.DirEntry, err error) error {
		if name, ok := strings.CutSuffix(filepath.ToSlash(path), ".sqltest"); ok {
			found++
			t.Run(strings.TrimPrefix(name, queries+"/"), func(t *testing.T) {
				t.Parallel()
				runVariants(t, path)
			})
		}
		return err
	})
	if err != nil || found == 0 {
		t.Fatalf("found %d tests: %v", found, err)
	}
}

func runVariants(t *testing.T, path string) {
	run := func(variant string, o sqltest.Options) sqltest.Result {
		result := sqltest.Run(t.Context(), path, o)
		for _, failure := range result.Failures {
			t.Errorf("%s: %s", variant, failure)
		}
		if t.Failed() {
			t.FailNow()
		}
		return result
	}
	result := run("with 1 worker", sqltest.Options{Workers: 1})
	run("with the optimizer off", sqltest.Options{Workers: 4, NoOptimize: true})
	run("in chunks of 1, with 4 workers", sqltest.Options{Workers: 4, ChunkRecords: 1})
	run("in chunks of 1, with 1 worker", sqltest.Options{Workers: 1, ChunkRecords: 1})
	run("in chunks of 3, with 4 workers", sqltest.Options{Workers: 4, ChunkRecords: 3})
	run("restarted after each step", sqltest.Options{Workers: 2, Restart: true})
	if result.KeepsState {
		run("with 1 byte of memory", sqltest.Options{Workers: 4, ChunkRecords: 3, Memory: 1})
	}
}
