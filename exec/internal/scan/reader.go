// Package scan reads a job's sources: it deals their chunks out to the workers,
// keeps their watermarks, and decodes the columns that the plan needs.
package scan

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/streamsql/streamsql/exec/internal/flow"
	"github.com/streamsql/streamsql/internal/pipe"
	"github.com/streamsql/streamsql/internal/plan"
)

// A Reader deals out the chunks of some sources as one sequence of tasks. The
// sequence depends only on the data, never on the workers or their speed.
type Reader struct {
	feeds []*Feed
	loads []load          // by worker
	clock *flow.Turnstile // nil unless a source has a watermark

	mu     sync.Mutex   // held while a chunk is read, so that tickets follow the input
	open   []*partition // those that have not ended, in the order in which to read them
	ticket int64
}

// A Feed is one reading of a source, which all its scans share.
type Feed struct {
	Source *plan.Source
	Rows   atomic.Int64
	Bytes  atomic.Int64

	index      int
	records    pipe.Source
	fields     []plan.Field
	decoders   []pipe.Decoder // by worker
	partitions []*partition
	unended    int          // partitions, as of the last ticket dealt
	scans      atomic.Int32 // those that still want rows
	time       *timekeeper  // nil unless the job uses the source's event time
}

type partition struct {
	pipe.Partition
	feed *Feed
	idle bool

	// estimate is about how far in event time the dealing has come.
	estimate int64
	// These belong to the clock's turnstile.
	latest int64
	ended  bool
}

// NewReader returns a reader with no sources.
func NewReader(workers int) *Reader { return &Reader{loads: make([]load, workers)} }

// Feeds returns the reader's feeds.
func (r *Reader) Feeds() []*Feed { return r.feeds }

// Feed returns the feed of a source, and opens it the first time. Unless their
// watermarks say otherwise, sources are read in the order first asked for.
func (r *Reader) Feed(source *plan.Source, open func(*plan.Source) (pipe.Source, error)) (*Feed, error) {
	if i := slices.IndexFunc(r.feeds, func(f *Feed) bool { return f.Source == source }); i >= 0 {
		return r.feeds[i], nil
	}
	records, err := open(source)
	if err != nil {
		return nil, err
	}
	f := &Feed{Source: source, index: len(r.feeds), records: records}
	for _, p := range records.Partitions() {
		f.partitions = append(f.partitions, &partition{Partition: p, feed: f, estimate: noTime, latest: noTime})
	}
	f.unended = len(f.partitions)
	r.feeds, r.open = append(r.feeds, f), append(r.open, f.partitions...)
	return f, nil
}

// field returns the index of a field among those that the feed decodes.
func (f *Feed) field(field plan.Field) int {
	i := slices.IndexFunc(f.fields, field.Same)
	if i < 0 {
		i, f.fields = len(f.fields), append(f.fields, field)
	}
	return i
}

// Warnings returns what the user should know about the records that were read.
func (f *Feed) Warnings() []string { return f.records.Warnings() }

// Prepare readies the reader, once all its scans have been made.
func (r *Reader) Prepare(line *flow.Line) {
	for _, f := range r.feeds {
		if t := f.Source.Time; t != nil {
			f.time = &timekeeper{SourceTime: t, field: f.field(t.Field)}
			if t.Watermark && r.clock == nil {
				r.clock = line.NewTurnstile()
			}
		}
		f.decoders = make([]pipe.Decoder, len(r.loads))
	}
	for i := range r.loads {
		r.loads[i].watermarks = make([]flow.Watermark, len(r.feeds))
	}
}

// Wake gives idle partitions another chance. No task may be running.
func (r *Reader) Wake() {
	for _, p := range r.open {
		p.idle = false
	}
}

// Next makes t the next task, and reports false if every partition has ended or
// is idle. The first task has no chunk, so that even a job with no input has one.
// Whoever gets a task must call Load, and then finish the task on its line.
func (r *Reader) Next(ctx context.Context, t *flow.Task) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	l := &r.loads[t.Worker]
	l.from, l.err = nil, nil
	for r.ticket > 0 && l.from == nil {
		p := r.pick()
		if p == nil || ctx.Err() != nil {
			return false
		}
		r.read(ctx, p, l)
	}
	t.Reset(r.ticket)
	r.ticket++
	for i, f := range r.feeds {
		l.watermarks[i] = flow.Beginning
		if f.unended == 0 {
			l.watermarks[i] = flow.End
		}
	}
	return true
}

// pick holds back the partitions that are ahead in event time, so that a
// backfill keeps no more state than a live run.
func (r *Reader) pick() *partition {
	var least *partition
	for _, p := range r.open {
		if !p.idle && (least == nil || p.estimate < least.estimate) {
			if least = p; p.estimate == noTime {
				break
			}
		}
	}
	return least
}

// read fills l with the partition's next chunk, or with the news of its end.
func (r *Reader) read(ctx context.Context, p *partition, l *load) {
	f := p.feed
	err := io.EOF
	if f.scans.Load() > 0 {
		err = p.Next(ctx, &l.chunk)
	}
	switch {
	case err == nil:
		f.Bytes.Add(int64(len(l.chunk.Data)))
		if f.time != nil && f.time.Watermark && len(r.open) > 1 {
			p.estimate = max(p.estimate, f.peek(&l.chunk))
		}
	case errors.Is(err, pipe.ErrIdle) || ctx.Err() != nil:
		p.idle = true
		return
	default:
		r.open = slices.DeleteFunc(r.open, func(other *partition) bool { return other == p })
		f.unended--
		if closing := p.Close(); closing != nil && errors.Is(err, io.EOF) {
			err = closing
		}
	}
	l.from, l.err = p, err
}

// Close releases the partitions that were not read to their end.
func (r *Reader) Close() error {
	var errs []error
	for _, p := range r.open {
		errs = append(errs, p.Close())
	}
	r.open = nil
	return errors.Join(errs...)
}
