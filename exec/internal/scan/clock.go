package scan

import (
	"math"
	"time"

	"github.com/streamsql/streamsql/exec/internal/flow"
	"github.com/streamsql/streamsql/internal/convert"
	"github.com/streamsql/streamsql/internal/pipe"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

// noTime is the latest time of a partition that has had no record.
const noTime int64 = math.MinInt64

// A timekeeper reads the event times of one feed.
type timekeeper struct {
	*plan.SourceTime
	field int

	// For peeking, under the reader's lock.
	decoder pipe.Decoder
	arena   vec.Arena
}

// horizon is the latest time that a record may have.
func (k *timekeeper) horizon() int64 { return time.Now().Add(k.MaxFuture).UnixMicro() }

// check decodes the chunk's event times, sets aside the rows whose time is bad,
// and returns the latest of the rest.
func (k *timekeeper) check(t *flow.Task, l *load) (latest int64) {
	l.times = t.Decoder.Column(k.field, l.sel)
	sound := t.Arena.Rows(len(l.sel))
	latest, horizon := noTime, k.horizon()
	for _, row := range l.sel {
		if at := l.times.Ints[row]; l.times.State[row] == vec.Valid && at <= horizon {
			sound, latest = append(sound, row), max(latest, at)
		} else {
			l.Malformed = append(l.Malformed, pipe.Malformed{Record: l.Origin[row], Fault: k.fault(l.times, row)})
		}
	}
	l.sel = sound
	return latest
}

func (k *timekeeper) fault(times *vec.Vector, row int32) *vec.Fault {
	switch times.State[row] {
	case vec.Failed:
		return times.Fault(row)
	case vec.Null:
		return vec.Faultf("field %q: the event time is missing", k.Field.Name.Text)
	}
	return vec.Faultf("field %q: the event time %s is more than %v ahead of the clock; the option max_future sets that limit",
		k.Field.Name.Text, convert.Show(k.Field.Type, times, row), k.MaxFuture)
}

// peek returns the event time of a chunk's first record, or noTime.
func (f *Feed) peek(c *pipe.Chunk) int64 {
	k := f.time
	if k.decoder == nil {
		k.decoder = f.records.NewDecoder([]plan.Field{k.Field})
	}
	k.arena.Reset()
	head := *c
	head.Data = c.Data[:c.First]
	if len(k.decoder.Load(&head, &k.arena).Origin) == 0 {
		return noTime
	}
	times := k.decoder.Column(0, k.arena.All(1))
	if times.State[0] != vec.Valid || times.Ints[0] > k.horizon() {
		return noTime
	}
	return times.Ints[0]
}

// advance takes a task's news into its partition, and notes each source's
// watermark: the least of its partitions'. It runs at the clock's turnstile.
func (r *Reader) advance(l *load, latest int64) {
	if p := l.from; p != nil {
		l.before = p.latest
		p.latest, p.ended = max(p.latest, latest), l.err != nil
	}
	for i, f := range r.feeds {
		if f.time == nil || !f.time.Watermark {
			continue
		}
		least := flow.End
		for _, p := range f.partitions {
			if !p.ended {
				least = min(least, flow.Watermark(p.latest))
			}
		}
		l.watermarks[i] = least.Add(-f.time.Delay.Microseconds())
	}
}

// watermarksBefore returns, for each row, its partition's watermark just before it.
func (k *timekeeper) watermarksBefore(a *vec.Arena, l *load) *vec.Vector {
	v := a.Vector(types.Ints, len(l.Origin))
	latest, delay := l.before, k.Delay.Microseconds()
	for _, row := range l.sel {
		if latest == noTime {
			v.State[row] = vec.Null
		} else {
			v.Ints[row] = latest - delay
		}
		latest = max(latest, l.times.Ints[row])
	}
	return v
}
