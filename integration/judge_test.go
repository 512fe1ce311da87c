//go:build integration

package integration

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// rows is a multiset. Each row is written after the name of its topic or file.
type rows map[string]int

func (r rows) add(place string, row []byte) { r[place+" "+string(row)]++ }

// differ is the judge: it returns nil only if got has each row just as often as want.
func differ(got, want rows) error {
	var lost, repeated, strange []string
	for row, n := range want {
		if got[row] < n {
			lost = append(lost, row)
		}
	}
	for row, n := range got {
		if want[row] == 0 {
			strange = append(strange, row)
		} else if n > want[row] {
			repeated = append(repeated, row)
		}
	}
	if len(lost)+len(repeated)+len(strange) == 0 {
		return nil
	}
	some := func(list []string) string {
		slices.Sort(list)
		return strings.Join(list[:min(5, len(list))], "\n\t")
	}
	return fmt.Errorf("of %d rows:\n%d lost\n\t%s\n%d repeated\n\t%s\n%d strange\n\t%s",
		len(want), len(lost), some(lost), len(repeated), some(repeated), len(strange), some(strange))
}

// An output is what a job has written, as others see it.
type output interface {
	// peek visits the rows that are new since the last call, and maybe others. The job may be at work.
	peek(visit func(row []byte))
	// all returns every row. The job must have ended.
	all() rows
}

// A reader follows topics from their start, read_committed.
type reader struct {
	t      testing.TB
	broker *broker
	topics []string

	mu      sync.Mutex
	records []*kgo.Record
	next    kadm.Offsets
	peeked  int
}

func (b *broker) follow(t testing.TB, topics ...string) *reader {
	r := &reader{t: t, broker: b, topics: topics}
	// The markers that end transactions tell how far the reader has come.
	client := b.connect(t, kgo.ConsumeTopics(topics...), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(), kgo.FetchMaxWait(100*time.Millisecond))
	var polling sync.WaitGroup
	t.Cleanup(polling.Wait)
	polling.Go(func() { r.poll(t.Context(), client) })
	return r
}

// poll passes over errors, as the broker may be down on purpose. Any that lasts keeps the reader from the end.
func (r *reader) poll(ctx context.Context, client *kgo.Client) {
	for ctx.Err() == nil {
		fetches := client.PollFetches(ctx)
		r.mu.Lock()
		for record := range fetches.RecordsAll() {
			r.next.AddOffset(record.Topic, record.Partition, record.Offset+1, -1)
			if !record.Attrs.IsControl() {
				r.records = append(r.records, record)
			}
		}
		r.mu.Unlock()
	}
}

func (r *reader) peek(visit func(row []byte)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for ; r.peeked < len(r.records); r.peeked++ {
		visit(r.records[r.peeked].Value)
	}
}

// drain returns the committed records, once every transaction that has written so far has ended.
func (r *reader) drain() []*kgo.Record {
	r.t.Helper()
	r.broker.ends(r.t, r.topics...).Each(func(end kadm.ListedOffset) {
		await(r.t, "the end of "+end.Topic, func() error {
			r.mu.Lock()
			defer r.mu.Unlock()
			if next, _ := r.next.Lookup(end.Topic, end.Partition); next.At < end.Offset {
				return fmt.Errorf("partition %d is read to %d of %d", end.Partition, next.At, end.Offset)
			}
			return nil
		})
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.records)
}

func (r *reader) all() rows {
	all := rows{}
	for _, record := range r.drain() {
		all.add(record.Topic, record.Value)
	}
	return all
}

// A folder is the files named out.* in it, plain or gzip.
type folder struct {
	t      testing.TB
	dir    string
	peeked map[string]int64 // each file's size at the last look
}

func outputsIn(t testing.TB, dir string) *folder {
	return &folder{t: t, dir: dir, peeked: map[string]int64{}}
}

func (f *folder) paths() []string {
	paths, err := filepath.Glob(filepath.Join(f.dir, "out.*"))
	must(f.t, err)
	return paths
}

// contents returns what it could read, even with an error.
func contents(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil || !strings.HasSuffix(path, ".gz") {
		return data, err
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(unzipped)
}

func (f *folder) peek(visit func(row []byte)) {
	for _, path := range f.paths() {
		info, err := os.Stat(path)
		if err != nil || info.Size() == f.peeked[path] {
			continue
		}
		f.peeked[path] = info.Size()
		data, _ := contents(path) // its end may be half written
		for line := range bytes.Lines(data[:bytes.LastIndexByte(data, '\n')+1]) {
			visit(line)
		}
	}
}

func (f *folder) all() rows {
	all := rows{}
	for _, path := range f.paths() {
		data, err := contents(path)
		if err != nil {
			f.t.Fatalf("%s: %v", path, err)
		}
		for line := range bytes.Lines(data) {
			all.add(strings.TrimSuffix(filepath.Base(path), ".jsonl"), bytes.TrimSuffix(line, []byte("\n")))
		}
	}
	return all
}

// testJudge spoils a right output in each way, on the broker, to show that the other tests can fail.
func testJudge(t *testing.T, b *broker) {
	b.createTopic(t, "judged", 1)
	reader := b.follow(t, "judged")
	writer := b.connect(t, kgo.TransactionalID("judged"))
	want := rows{"judged a": 1, "judged b": 1}
	for _, step := range []struct {
		row     string
		end     kgo.TransactionEndTry
		verdict string
	}{
		{"a", kgo.TryCommit, "1 lost\n\tjudged b"},
		{"b", kgo.TryAbort, "1 lost\n\tjudged b"},
		{"b", kgo.TryCommit, "<nil>"},
		{"a", kgo.TryCommit, "1 repeated\n\tjudged a"},
		{"c", kgo.TryCommit, "1 strange\n\tjudged c"},
	} {
		must(t, writer.BeginTransaction())
		must(t, writer.ProduceSync(patient(t), record("judged", "", step.row)).FirstErr())
		must(t, writer.EndTransaction(patient(t), step.end))
		got := reader.all()
		if verdict := fmt.Sprint(differ(got, want)); !strings.Contains(verdict, step.verdict) {
			t.Errorf("of %v the judge says %q, want %q", slices.Sorted(maps.Keys(got)), verdict, step.verdict)
		}
	}
}
