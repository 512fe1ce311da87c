package file_test

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/streamsql/streamsql/internal/connector/file"
	"github.com/streamsql/streamsql/internal/format"
	"github.com/streamsql/streamsql/internal/plan"
)

func send(dest format.Destination, target, text string) error {
	w, err := dest.File(target)
	if err == nil {
		_, err = io.WriteString(w, text)
	}
	return err
}

func put(t *testing.T, o *file.Outputs, p plan.Place, text string) {
	t.Helper()
	dest, err := o.Destination(p, false)
	must(t, err)
	must(t, send(dest, "", text))
}

func expectContents(t *testing.T, dir, name, want string) {
	t.Helper()
	if got, err := contents(t, place(dir, name)); got != want || err != nil {
		t.Errorf("%s has %.80q, %v; want %.80q", name, got, err, want)
	}
}

func expectTree(t *testing.T, dir, want string) {
	t.Helper()
	var names []string
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name)
		return err
	}))
	if got := strings.Join(names[1:], " "); got != want {
		t.Errorf("the folder has %q; want %q", got, want)
	}
}

func TestCommit(t *testing.T) {
	dir := folder(t, "kept", "target")
	must(t, os.Chmod(filepath.Join(dir, "kept"), 0o440))
	must(t, os.Symlink("target", filepath.Join(dir, "link")))
	must(t, os.Symlink("new/made", filepath.Join(dir, "dangling")))
	var stdout strings.Builder
	o := file.NewOutputs(&stdout)
	large := strings.Repeat("large\n", 20_000)
	for _, w := range [][2]string{{"kept", "1\n"}, {"./kept", large}, {"link", "2\n"}, {"target", "3\n"}, {"dangling", "4\n"}, {"-", "5\n"}, {os.DevNull, "6\n"}} {
		put(t, o, place(dir, w[0]), w[1])
	}
	for _, name := range []string{"e/e", "e/e.gz", "e/e.zst"} {
		_, err := o.Destination(place(dir, name), false)
		must(t, err)
	}
	expectContents(t, dir, "[kt]*", "old\nold\n")
	if _, err := file.Inputs(place(dir, "**/.*"), nil); err == nil {
		t.Error("a glob matches a staged file")
	}

	must(t, o.Commit())
	o.Abort()
	expectTree(t, dir, "dangling e e/e e/e.gz e/e.zst kept link new new/made target")
	for name, want := range map[string]string{"kept": "1\n" + large, "target": "2\n3\n", "new/made": "4\n", "e/*": ""} {
		expectContents(t, dir, name, want)
	}
	for name, right := range map[string]func(fs.FileInfo) bool{
		"kept":    func(i fs.FileInfo) bool { return i.Mode() == 0o440 },
		"link":    func(i fs.FileInfo) bool { return i.Mode().Type() == fs.ModeSymlink },
		"e/e.gz":  func(i fs.FileInfo) bool { return i.Size() > 0 },
		"e/e.zst": func(i fs.FileInfo) bool { return i.Size() > 0 },
	} {
		if info, err := os.Lstat(filepath.Join(dir, name)); err != nil || !right(info) {
			t.Errorf("%s is %v, %v", name, info, err)
		}
	}
	if stdout.String() != "5\n" {
		t.Errorf("standard output has %q", stdout.String())
	}
}

func TestAbort(t *testing.T) {
	dir := folder(t, "a/old")
	o := file.NewOutputs(nil)
	put(t, o, place(dir, "a/old"), strings.Repeat("new\n", 100_000))
	put(t, o, place(dir, "a/b/c/new.gz"), "new\n")
	o.Abort()
	expectTree(t, dir, "a a/old")
	expectContents(t, dir, "a/old", "old\n")
}

func TestCommitFor(t *testing.T) {
	dir := folder(t)
	o := file.NewOutputs(nil)
	put(t, o, place(dir, "mid/a.gz"), "1\n")
	put(t, o, place(dir, "other"), "2\n")
	must(t, o.CommitFor(place(dir, "m*/*.gz")))
	put(t, o, place(dir, "mid/a.gz"), "3\n")
	expectContents(t, dir, "**", "1\n")
	must(t, o.Commit())
	expectContents(t, dir, "**", "1\n3\n2\n")
}

func TestUnwritablePaths(t *testing.T) {
	dir := folder(t, "a/file")
	for name, want := range map[string]string{
		"a":          "cannot write ${P}: it is a folder",
		"b/":         "cannot write '${P}': the path does not end in a file's name",
		"a/file/x/y": "cannot write ${P}: one of its folders is a file",
	} {
		p := place(dir, name)
		p.Name.Shown = "${P}"
		if _, err := file.NewOutputs(nil).Destination(p, false); err == nil || err.Error() != want {
			t.Errorf("%s: got %v; want %s", name, err, want)
		}
	}
	expectTree(t, dir, "a a/file")
}

type brokenWriter struct{}

func (brokenWriter) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestAFailedWriteReplacesNothing(t *testing.T) {
	dir := folder(t, "a")
	o := file.NewOutputs(brokenWriter{})
	put(t, o, place(dir, "a"), "new\n")
	put(t, o, place(dir, "gone/b"), "new\n")
	must(t, os.RemoveAll(filepath.Join(dir, "gone")))
	if err := o.Commit(); err == nil || !strings.HasPrefix(err.Error(), "cannot write gone/b: ") {
		t.Errorf("got %v", err)
	}
	stdout, err := o.Destination(place(dir, "-"), false)
	must(t, err)
	if err := send(stdout, "", "x"); err == nil || err.Error() != "cannot write to standard output: short write" {
		t.Errorf("got %v", err)
	}
	o.Abort()
	expectTree(t, dir, "a")
	expectContents(t, dir, "a", "old\n")
}

func TestComputedPathsStayInTheirFolder(t *testing.T) {
	dir := folder(t, "out/in.jsonl", "elsewhere/f")
	must(t, os.Symlink("../elsewhere", filepath.Join(dir, "out/up")))
	must(t, os.Symlink("../elsewhere/new", filepath.Join(dir, "out/dangling.jsonl")))
	dest := file.NewOutputs(nil).Computed(place(dir, "out/"), file.Rules{Suffix: ".jsonl", Inputs: []plan.Place{place(dir, "*/in.*")}})
	for target, want := range map[string]string{
		"out/eu":                          "",
		"out/a/../b/c":                    "",
		"out/../escaped":                  "the path 'out/../escaped.jsonl' leaves the sink's folder",
		"out/../out2/x":                   "leaves the sink's folder",
		"out/up/x":                        "through a symbolic link",
		"out/dangling":                    "through a symbolic link",
		"out/":                            "does not end in a file's name",
		"out/a/..":                        "does not end in a file's name",
		"out/a\x00":                       `the path 'out/a\x00.jsonl' holds a NUL character`,
		"out/./in":                        "a job cannot overwrite its input",
		"out/" + strings.Repeat("x", 250): "has a part of more than 255 bytes",
	} {
		if fault := dest.Check([]byte(target)); (fault == nil) != (want == "") || fault != nil && !strings.HasSuffix(fault.Message, want) {
			t.Errorf("%q: got %v; want %q", target, fault, want)
		}
	}
	anywhere, err := file.NewOutputs(nil).Destination(place(dir, ""), true)
	must(t, err)
	if anywhere.Check([]byte("x")) != nil || anywhere.Check([]byte("../x")) == nil || anywhere.Check([]byte(filepath.Join(dir, "x"))) == nil {
		t.Error("with no leading literal, a path must be relative, and stay in the script's folder")
	}
}

func TestManyComputedPaths(t *testing.T) {
	const files = 120
	dir := folder(t)
	o := file.NewOutputs(nil)
	name := func(i int) string { return fmt.Sprintf("out/%d/%d%s", i%7, i, []string{"", ".gz", ".zst"}[i%3]) }
	large := strings.Repeat("large\n", 12_000)
	before, _ := os.ReadDir("/dev/fd")
	var jobs sync.WaitGroup
	for job := range 2 {
		jobs.Go(func() {
			dest := o.Computed(place(dir, "out/"), file.Rules{})
			for _, text := range []string{"first\n", large, "last\n"} {
				for i := job; i < files; i += 2 {
					if err := send(dest, name(i), text); err != nil {
						t.Error(err)
					}
				}
			}
		})
	}
	jobs.Wait()
	if after, _ := os.ReadDir("/dev/fd"); len(after)-len(before) > 40 {
		t.Errorf("%d files are open", len(after)-len(before))
	}
	must(t, o.Commit())
	for i := range files {
		expectContents(t, dir, name(i), "first\n"+large+"last\n")
	}
}
