package file_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/streamsql/streamsql/internal/connector/file"
	"github.com/streamsql/streamsql/internal/format"
	"github.com/streamsql/streamsql/internal/pipe"
	"github.com/streamsql/streamsql/internal/plan"
)

func follow(d disk, pattern string) *job {
	return newJob(d.t, place(d.dir, pattern), pipe.Reading{Follow: true}).start()
}

func TestFollowing(t *testing.T) {
	d := newDisk(t)
	j := follow(d, "logs/**/*.log")
	j.expect("")
	must(t, os.MkdirAll(d.path("logs/x"), 0o777))
	d.write("logs/b.log", "1\n2")
	j.expect("1")
	d.add("logs/b.log", "2\ntorn")
	j.expect("22")
	d.write("logs/b.log", "1\n22\nwhole\n") // its writer has recovered from a crash
	j.expect("whole")
	d.write("logs/x/a.log", "3\n4")
	j.expect("3")
	d.add("logs/x/a.log", "4\n5")
	d.remove("logs/x")
	j.expect("44 5")
	if j.ended[0] || !j.ended[1] {
		t.Errorf("the partitions that have ended are %v", j.ended)
	}
}

func TestRotation(t *testing.T) {
	rename := func(d disk) { d.move("app.log", "app.log.1") }
	copyTruncate := func(d disk) { d.write("app.log.1", d.read("app.log")); d.write("app.log", "") }
	compress := func(d disk) {
		d.write("app.log.1.gz", packed(d.t, ".gz", d.read("app.log")))
		d.remove("app.log")
	}
	for name, rotate := range map[string]func(disk){"rename": rename, "copy and truncate": copyTruncate, "compress": compress} {
		for _, pattern := range []string{"app.log", "app.log*"} {
			for _, stopped := range []bool{false, true} {
				t.Run(fmt.Sprint(name, " ", pattern, " ", stopped), func(t *testing.T) {
					d, long := newDisk(t), strings.Repeat("x", 1500)
					d.write("app.log", long+"\n1\n")
					j := follow(d, pattern)
					if j.expect(long + " 1"); stopped {
						j.stop()
					}
					d.add("app.log", "2\n")
					rotate(d)
					if d.add("app.log", "3\n"); stopped {
						j.start()
					}
					j.expect("2 3")
					if j.ended[0] != (pattern == "app.log") {
						t.Errorf("the partitions that have ended are %v", j.ended)
					}
					j.stop()
					d.add("app.log", "4\n")
					j.start().expect("4")
				})
			}
		}
	}
}

func TestAWriterMayKeepToARenamedFile(t *testing.T) {
	d := newDisk(t)
	d.write("app.log", "")
	j := follow(d, "app.log")
	j.stop()
	d.move("app.log", "app.log.1")
	d.write("app.log", "")
	d.add("app.log.1", "1\n")
	j.start().expect("1")
	d.add("app.log.1", "2\n3")
	d.add("app.log", "4\n")
	j.expect("2 3 4")
}

func TestSeveralRotationsWhileStopped(t *testing.T) {
	d := newDisk(t)
	d.write("app.log", "1\n")
	j := follow(d, "app.log")
	j.expect("1")
	j.stop()
	d.add("app.log", "2\n")
	d.move("app.log", "app.log.3")
	for minute, f := range [][2]string{{"app.log.4", "0\n"}, {"app.log.3", ""}, {"app.log.2.gz", "3\n"}, {"app.log.1", "4\n"}, {"app.log.pos", "no\n"}, {"app.log", "5\n"}} {
		d.add(f[0], packed(t, f[0], f[1]))
		d.date(f[0], int64(minute))
	}
	j.start().stop()
	j.start().expect("2 3 4 5")
	j.stop()
	j.start().expect("")
}

func TestACompressedFileThatGrowsWhileItIsRead(t *testing.T) {
	for _, name := range []string{"a.gz", "a.zst"} {
		d := newDisk(t)
		d.write(name, packed(t, name, "1\n"))
		j := follow(d, name)
		_, _, err := j.step(1)
		must(t, err)
		d.add(name, packed(t, name, "2\n"))
		j.expect("2")
	}
}

func TestACopyIsNotReadTwice(t *testing.T) {
	d := newDisk(t)
	text := strings.Repeat("x", 1500) + "\n1\n"
	d.write("app.log", text)
	j := follow(d, "app.log*")
	_, _, err := j.step(-1)
	must(t, err)
	d.write("app.log.1", text)
	must(t, os.Chtimes(d.path("app.log.1"), time.Time{}, time.Now().Add(4*time.Second))) // so that a slow machine has more time
	d.add("app.log", "2\n")
	j.expect("2")
	d.write("app.log", "3\n")
	j.expect("3")
	j.stop()
	j.start().expect("")
}

func TestTruncation(t *testing.T) {
	d := newDisk(t)
	d.write("a", "1\n2\n")
	j := follow(d, "a")
	j.expect("1 2")
	d.write("a", "3\n4\n5\n")
	j.expect("3 4 5")
	j.stop()
	d.write("a", "6\n")
	expectError(t, j.open(), "cannot resume a: it was replaced or truncated", "--reset")

	for _, following := range []bool{false, true} {
		d.write("b", "1\n2\n3\n")
		j = newJob(t, place(d.dir, "b"), pipe.Reading{Follow: following})
		j.limits.ChunkBytes = 2
		_, _, err := j.start().step(1)
		must(t, err)
		d.write("b", "7\n8\n9\n10\n")
		_, _, err = j.step(-1)
		expectError(t, err, "cannot read b", "before it was read to its end", "--reset")
	}
}

func TestUntilEndAndLag(t *testing.T) {
	d := newDisk(t)
	d.write("a", "1\n2")
	j := newJob(t, place(d.dir, "*"), pipe.Reading{Follow: true, UntilEnd: true}).start()
	if j.live.AtEnd() || j.live.Lag() != 3 {
		t.Errorf("at the start, AtEnd is %t and the lag %d", j.live.AtEnd(), j.live.Lag())
	}
	d.add("a", "2\n")
	d.write("b", "3\n")
	j.expect("1")
	j.expect("")
	if !j.live.AtEnd() || j.live.Lag() != 0 || j.ended[0] {
		t.Errorf("at the end, AtEnd is %t, the lag %d, and ended %v", j.live.AtEnd(), j.live.Lag(), j.ended)
	}
	j.stop()
	if j.start().live.Lag() != 5 {
		t.Errorf("after a restart, the lag is %d", j.live.Lag())
	}
	j.expect("3 22")
}

func TestQuietFilesHoldNoDescriptors(t *testing.T) {
	descriptors := func() int {
		entries, err := os.ReadDir("/dev/fd")
		if err != nil {
			t.Skip("descriptors cannot be counted here")
		}
		return len(entries)
	}
	d, before := newDisk(t), descriptors()
	for i := range 60 {
		d.write(fmt.Sprint("f", i), fmt.Sprint(i, "\nhalf"))
	}
	j := follow(d, "*")
	if records, _, err := j.step(-1); err != nil || len(records) != 60 || descriptors() > before+40 {
		t.Fatalf("read %d records with %d descriptors: %v", len(records), descriptors()-before, err)
	}
	d.add("f0", " more\n")
	d.move("f0", "g")
	j.expect("half more")
	if j.kill(); descriptors() > before {
		t.Errorf("%d descriptors are left", descriptors()-before)
	}
}

func TestStandardInputHonoursItsContextAndEnds(t *testing.T) {
	r, w := io.Pipe()
	p := place("", "-")
	inputs, err := file.Inputs(p, r)
	must(t, err)
	live := file.Once(format.NewSource(&plan.Source{Place: p}, inputs, format.Limits{}))
	defer live.Close()
	partition := live.Partitions()[0]
	var c pipe.Chunk
	ctx, cancel := context.WithCancel(t.Context())
	written := make(chan struct{})
	go func() {
		defer close(written)
		_, _ = io.WriteString(w, "1") // it returns once the partition is reading
		cancel()
	}()
	if err := partition.Next(ctx, &c); !errors.Is(err, context.Canceled) || live.AtEnd() {
		t.Fatalf("got %v", err)
	}
	<-written
	w.Close()
	if must(t, partition.Next(t.Context(), &c)); string(c.Data) != "1" {
		t.Errorf("read %q", c.Data)
	}
	if err := partition.Next(t.Context(), &c); !errors.Is(err, io.EOF) || !live.AtEnd() || !file.IsStream(p) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkLookingAtQuietFiles(b *testing.B) {
	dir := b.TempDir()
	for i := range 60 { // few enough to be looked at each time
		if err := os.WriteFile(fmt.Sprint(dir, "/", i), []byte(fmt.Sprintln(i)), 0o666); err != nil {
			b.Fatal(err)
		}
	}
	records := format.NewGrowing(&plan.Source{Place: place(dir, "*")}, format.Limits{})
	live, err := file.OpenLive(file.SetOf(place(dir, "*")), records, func(_ string, in format.Input, r format.Resumption) format.Cursor {
		return records.Add(in, r)
	}, pipe.Reading{Follow: true})
	if err != nil {
		b.Fatal(err)
	}
	defer live.Close()
	var c pipe.Chunk
	for b.Loop() {
		for _, p := range live.Partitions() {
			_ = p.Next(b.Context(), &c) // idle, after the first two times
		}
	}
}
