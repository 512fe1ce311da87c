package file_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/streamsql/streamsql/internal/checkpoint"
	"github.com/streamsql/streamsql/internal/connector/file"
	"github.com/streamsql/streamsql/internal/format"
	"github.com/streamsql/streamsql/internal/pipe"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

// A job reads a live source as the engine does, and can be stopped and started.
type job struct {
	t       *testing.T
	source  plan.Source
	limits  format.Limits
	reading pipe.Reading
	saved   checkpoint.Memory

	live    pipe.Live
	decoder pipe.Decoder
	ended   map[int]bool
	woken   bool
	chunk   pipe.Chunk
}

func newJob(t *testing.T, p plan.Place, o pipe.Reading) *job {
	j := &job{t: t, source: plan.Source{Place: p}, reading: o, saved: checkpoint.Memory{}}
	t.Cleanup(j.kill)
	return j
}

func wantedFields() []plan.Field {
	return []plan.Field{{Kind: plan.WholeRow, Type: types.Of(types.JSON)}, {Kind: plan.MetaOffset, Type: types.Of(types.BigInt)},
		{Kind: plan.MetaPartition, Type: types.Of(types.Int)}}
}

func (j *job) open() (err error) {
	j.reading.Ledger, j.reading.Wake = checkpoint.NewLedger(j.saved), func() { j.woken = true }
	records := format.NewGrowing(&j.source, j.limits)
	j.live, err = file.OpenLive(file.SetOf(j.source.Place), records, func(_ string, in format.Input, r format.Resumption) format.Cursor {
		return records.Add(in, r)
	}, j.reading)
	j.decoder, j.ended = records.NewDecoder(wantedFields()), make(map[int]bool)
	return err
}

func (j *job) start() *job {
	j.t.Helper()
	must(j.t, j.open())
	return j
}

func (j *job) commit() {
	j.t.Helper()
	must(j.t, j.live.Save())
	j.saved.Apply(j.reading.Ledger.Take())
}

func (j *job) kill() {
	if j.live != nil {
		must(j.t, j.live.Close())
	}
}

func (j *job) stop() {
	j.t.Helper()
	j.commit()
	j.kill()
}

// A record is what a job got: text is the record as it came, and detail all else about it.
type record struct {
	text, detail string
	seen         bool
}

func recordsOf(d pipe.Decoder, c *pipe.Chunk) []record {
	loaded := d.Load(c, &vec.Arena{})
	details := make(map[int32]string)
	for row, number := range loaded.Origin {
		sel := []int32{int32(row)}
		details[number] += fmt.Sprintf(" %s %d %d", d.Column(0, sel).Text[row], d.Column(1, sel).Ints[row], d.Column(2, sel).Ints[row])
	}
	for _, m := range loaded.Malformed {
		details[m.Record] = " " + m.Fault.Message
	}
	var records []record
	for _, number := range slices.Sorted(maps.Keys(details)) {
		r := d.Record(number)
		records = append(records, record{string(r.Text), r.Place() + details[number], r.Seen})
	}
	return records
}

// step reads up to most chunks. It reports whether all partitions are then idle or at their end.
func (j *job) step(most int) (records []record, idle bool, err error) {
	partitions := j.live.Partitions()
	for j.woken = true; j.woken; {
		j.woken = false
		// A follower tries the newest first, as a job with watermarks would.
		for n := range partitions {
			if j.reading.Follow {
				n = len(partitions) - 1 - n
			}
			for !j.ended[n] {
				if most == 0 {
					return records, false, nil
				}
				err := partitions[n].Next(j.t.Context(), &j.chunk)
				if errors.Is(err, pipe.ErrIdle) {
					break
				}
				if errors.Is(err, io.EOF) {
					j.ended[n], err = true, partitions[n].Close()
				} else if err == nil {
					records, most = append(records, recordsOf(j.decoder, &j.chunk)...), most-1
				}
				if err != nil {
					return records, false, err
				}
			}
		}
	}
	return records, true, nil
}

// expect reads all that there is, and compares the records' texts.
func (j *job) expect(want string) {
	j.t.Helper()
	records, _, err := j.step(-1)
	must(j.t, err)
	var got []string
	for _, r := range records {
		got = append(got, r.text)
	}
	if got := strings.Join(got, " "); got != want {
		j.t.Fatalf("read %.200q; want %.200q", got, want)
	}
}

func expectError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got %v; want an error with %q", err, part)
		}
	}
}

// A disk is a folder that a test changes as other programs would.
type disk struct {
	t   *testing.T
	dir string
}

func newDisk(t *testing.T) disk { return disk{t, t.TempDir()} }

func (d disk) path(name string) string { return filepath.Join(d.dir, name) }

func (d disk) write(name, text string) { must(d.t, os.WriteFile(d.path(name), []byte(text), 0o666)) }

func (d disk) add(name, text string) {
	f, err := os.OpenFile(d.path(name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	must(d.t, err)
	_, err = f.WriteString(text)
	must(d.t, errors.Join(err, f.Close()))
}

func (d disk) read(name string) string {
	text, err := os.ReadFile(d.path(name))
	must(d.t, err)
	return string(text)
}

func (d disk) move(from, to string) { must(d.t, os.Rename(d.path(from), d.path(to))) }

func (d disk) remove(name string) { must(d.t, os.RemoveAll(d.path(name))) }

// date sets a file's time to some minutes after a day long ago.
func (d disk) date(name string, minutes int64) {
	must(d.t, os.Chtimes(d.path(name), time.Time{}, time.Unix(1e9+60*minutes, 0)))
}

func (d disk) copied() disk {
	other := newDisk(d.t)
	must(d.t, os.CopyFS(other.dir, os.DirFS(d.dir)))
	return other
}

// packed returns text as one frame of the compression that a name asks for.
func packed(t *testing.T, name, text string) string {
	var b bytes.Buffer
	var w io.WriteCloser
	switch filepath.Ext(name) {
	case ".gz":
		w, _ = gzip.NewWriterLevel(&b, gzip.HuffmanOnly)
	case ".zst":
		w, _ = zstd.NewWriter(&b, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<10), zstd.WithEncoderLevel(zstd.SpeedFastest))
	default:
		return text
	}
	_, err := io.WriteString(w, text)
	must(t, errors.Join(err, w.Close()))
	return b.String()
}
