package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/internal/format"
	"github.com/streamsql/streamsql/internal/plan"
)

// Inputs returns the files that a place names, in name order, opening none. The
// place is a path, a glob or "-". Files that end in .gz or .zst are decompressed.
func Inputs(p plan.Place, stdin io.Reader) ([]format.Input, error) {
	if p.Name.Value == standard {
		if stdin == nil {
			return nil, errors.New("cannot read -: there is no standard input here")
		}
		return []format.Input{{Name: "<stdin>", Open: func() (io.ReadCloser, error) { return openStandard(stdin), nil }}}, nil
	}
	names, err := list(p)
	if err != nil {
		return nil, err
	}
	inputs := make([]format.Input, len(names))
	for i, name := range names {
		shown, ok := shownAs(p.Name, name)
		if !ok {
			shown = fmt.Sprintf("%s (match %d)", p.Name.Shown, i+1)
		}
		shown = diag.Printable(shown)
		inputs[i] = format.Input{Name: shown, Open: func() (io.ReadCloser, error) {
			r, err := open(locate(p.Dir, name))
			if err != nil {
				return nil, fmt.Errorf("cannot read %s: %w", shown, cause(err))
			}
			return r, nil
		}}
	}
	return inputs, nil
}

// list returns the names of a place's files, spelled as the place is.
func list(p plan.Place) ([]string, error) {
	name, shown := p.Name.Value, diag.Printable(p.Name.Shown)
	switch info, err := os.Stat(Path(p)); {
	case name == "":
		return nil, fmt.Errorf("cannot read '%s': the path is empty", shown)
	case err == nil && info.IsDir():
		return nil, fmt.Errorf("cannot read %s: it is a folder; to read the files in it, use a glob such as '%s/*.jsonl'",
			shown, strings.TrimSuffix(shown, "/"))
	case err == nil:
		return []string{name}, nil
	case isPattern(name):
	case isMissing(err):
		return nil, fmt.Errorf("cannot read %s: there is no such file%s", shown, nearest(p))
	default:
		return nil, fmt.Errorf("cannot read %s: %w", shown, cause(err))
	}
	names, err := glob(p.Dir, name)
	if err != nil {
		return nil, fmt.Errorf("cannot list the files of %s: %w", shown, cause(err))
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("cannot read %s: no file matches it%s", shown, nearest(p))
	}
	return names, nil
}

// nearest suggests a spelling for the first part of a path that is not there.
func nearest(p plan.Place) string {
	parts := strings.SplitAfter(filepath.ToSlash(p.Name.Value), "/")
	for i, part := range parts {
		folder := strings.Join(parts[:i], "")
		if _, err := os.Stat(locate(p.Dir, folder+part)); err == nil {
			continue
		}
		entries, _ := os.ReadDir(locate(p.Dir, folder))
		part = strings.TrimSuffix(part, "/")
		var known []string
		for _, entry := range entries {
			if known = append(known, entry.Name()); strings.HasPrefix(part, "*.") {
				known[len(known)-1] = "*" + filepath.Ext(entry.Name())
			}
		}
		meant, ok := diag.Nearest(part, known)
		tail := strings.Join(parts[i:], "")
		before, plain := strings.CutSuffix(p.Name.Shown, tail) // if not, the name is near a variable's value
		if !ok || !plain || meant == part {
			break
		}
		return fmt.Sprintf("; did you mean %q?", before+meant+tail[len(part):])
	}
	return ""
}

func open(path string) (io.ReadCloser, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	regular := info.Mode().IsRegular()
	openNow := func() (io.ReadCloser, error) {
		f, err := os.Open(path)
		if err != nil {
			return nil, cause(err)
		}
		return codecOf(path).reader(osFile{f}, regular), nil
	}
	if regular {
		return openNow()
	}
	return &waiter{open: openNow}, nil
}

func openStandard(stdin io.Reader) io.ReadCloser {
	if f, ok := stdin.(*os.File); ok {
		stdin = osFile{f}
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			return io.NopCloser(stdin)
		}
	}
	return &waiter{open: func() (io.ReadCloser, error) { return io.NopCloser(stdin), nil }}
}

// osFile is a file whose errors do not name it.
type osFile struct{ file *os.File }

func (f osFile) Read(p []byte) (int, error) {
	n, err := f.file.Read(p)
	return n, cause(err)
}

func (f osFile) Close() error { return cause(f.file.Close()) }

// A waiter is a format.ContextReader of a pipe or a terminal. Opening and reading
// those cannot be interrupted, so a goroutine does it, and the waiter takes its
// result. Only a read that is still blocked at Close outlives the waiter; it
// closes the stream when it returns.
type waiter struct {
	open func() (io.ReadCloser, error)

	// While results is set, these belong to the goroutine.
	stream io.ReadCloser
	buffer []byte

	results chan readResult
	closed  chan struct{}
	readResult
}

type readResult struct {
	data []byte
	err  error
}

const waiterBufferSize = 256 << 10

func (w *waiter) Read(p []byte) (int, error) { return w.ReadContext(context.Background(), p) }

func (w *waiter) ReadContext(ctx context.Context, p []byte) (int, error) {
	if len(w.data) == 0 && w.err == nil {
		if w.results == nil {
			w.results, w.closed = make(chan readResult), make(chan struct{})
			go w.readOnce(w.results, w.closed)
		}
		select {
		case w.readResult = <-w.results:
			w.results = nil
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
	n := copy(p, w.data)
	if w.data = w.data[n:]; len(w.data) > 0 {
		return n, nil
	}
	err := w.err
	w.err = nil
	return n, err
}

func (w *waiter) readOnce(results chan<- readResult, closed <-chan struct{}) {
	var r readResult
	if w.stream == nil {
		w.stream, r.err = w.open()
		w.buffer = make([]byte, waiterBufferSize)
	}
	if r.err == nil {
		n, err := w.stream.Read(w.buffer)
		r = readResult{w.buffer[:n], err}
	}
	select {
	case results <- r:
	case <-closed:
		if w.stream != nil {
			w.stream.Close()
		}
	}
}

func (w *waiter) Close() error {
	switch {
	case w.results != nil:
		close(w.closed)
	case w.stream != nil:
		return w.stream.Close()
	}
	return nil
}
