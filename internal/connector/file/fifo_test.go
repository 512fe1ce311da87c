//go:build unix

package file_test

import (
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"github.com/streamsql/streamsql/internal/connector/file"
)

func TestNamedPipe(t *testing.T) {
	dir := folder(t)
	must(t, syscall.Mkfifo(filepath.Join(dir, "pipe.gz"), 0o600))
	var reader sync.WaitGroup
	reader.Go(func() { expectContents(t, dir, "pipe.gz", "through\n") })
	o := file.NewOutputs(nil)
	put(t, o, place(dir, "pipe.gz"), "through\n")
	must(t, o.Commit())
	reader.Wait()
	expectTree(t, dir, "pipe.gz")
}
