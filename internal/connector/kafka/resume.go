package kafka

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"time"
)

// A reader's ledger has a key "TOPIC/PARTITION" for each partition. Its value is text:
// the topic's id in hexadecimal, a space, and the offset to read next.
//
// The key startMark has the topic or pattern to which the option start has been
// applied. Any partition of it with no position is newer than that, and is read from its first record.
const (
	positionLayout = "%s %d"
	startMark      = "started"
)

func sortedShares(offsets map[share]int64) []share {
	return slices.SortedFunc(maps.Keys(offsets), func(a, b share) int {
		return cmp.Or(cmp.Compare(a.topic, b.topic), cmp.Compare(a.partition, b.partition))
	})
}

// resume adds the partitions that there are, each at its saved position or its start.
func (r *reader) resume(ctx context.Context) error {
	if err := r.topics.survey(ctx); err != nil {
		return err
	}
	mark, err := r.how.Ledger.Get(startMark)
	if err != nil {
		return err
	}
	var starts map[share]int64
	if name := r.topics.stream.Place.Name.Value; !r.how.Table && string(mark) != name {
		if starts, err = r.topics.startOffsets(ctx); err != nil {
			return err
		}
		r.started = []byte(name)
	}
	for _, at := range sortedShares(r.topics.first) {
		if err := r.restore(r.add(at, max(r.topics.first[at], starts[at]))); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) restore(p *partition) error {
	value, err := r.how.Ledger.Get(p.Name())
	if value == nil || err != nil {
		return err
	}
	var id string
	var offset int64
	if _, err := fmt.Sscanf(string(value), positionLayout, &id, &offset); err != nil {
		return fmt.Errorf("the saved position in %s is damaged; pass --reset to start over", p.place())
	}
	unknown := hex.EncodeToString(make([]byte, len(p.id))) // old brokers give topics no id
	same := id == unknown || id == hex.EncodeToString(p.id[:])
	switch {
	case r.how.Table && same && offset <= p.end:
		p.seen, p.saved = offset, offset
	case r.how.Table: // it is another log now, and all of it is new
	case !same:
		return r.topics.recreated(p.topic)
	default:
		p.given, p.next, p.saved = offset, offset, offset
		return r.checkRange(p)
	}
	return nil
}

// checkRange fails unless a partition's next offset was there at the last survey.
func (r *reader) checkRange(p *partition) error {
	switch first, last := r.topics.first[p.share], r.topics.last[p.share]; {
	case p.next >= first && p.next <= last:
		return nil
	case r.how.Table:
		return retriablef("%s no longer has offset %d, so its table must be loaded again", p.place(), p.next)
	case p.next < first:
		return fmt.Errorf("%s: retention has deleted up to %d records that were not yet read, at offsets %d to %d; "+
			"pass --reset to start over without them, and raise the topic's retention.ms", p.place(), first-p.next, p.next, first-1)
	default:
		return fmt.Errorf("%s ends at offset %d, but the pipeline had read it up to %d: it has lost records, "+
			"or was deleted and created again; pass --reset to start over", p.place(), last, p.next)
	}
}

// Save also returns the reader's error, which a reader with no partition has no other way to tell.
func (r *reader) Save() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err != nil || r.how.Ledger == nil {
		return r.err
	}
	if r.started != nil {
		r.how.Ledger.Put(startMark, r.started)
		r.started = nil
	}
	for _, p := range r.partitions {
		if offset := max(p.position(), p.seen); offset != p.saved {
			r.how.Ledger.Put(p.Name(), fmt.Appendf(nil, positionLayout, hex.EncodeToString(p.id[:]), offset))
			p.saved = offset
		}
	}
	return nil
}

// watch follows the topics' leaders and new partitions, until the reader fails or is closed.
func (r *reader) watch(ctx context.Context) error {
	timeouts := r.cluster.config.timeouts
	for answered := time.Now(); ; {
		r.assign(ctx)
		if err := sleep(ctx, min(retryPause, timeouts.metadata)); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-r.stale:
		case <-time.After(timeouts.metadata - retryPause):
		}
		err := r.refresh(ctx)
		if Retriable(err) && r.cluster.reach(ctx, r.client) == nil {
			if err = r.refresh(ctx); err != nil {
				return err // it is not for want of a broker
			}
		}
		switch {
		case err == nil:
			answered = time.Now()
		case !Retriable(err) || time.Since(answered) >= timeouts.request:
			return err
		}
	}
}

// refresh adds new partitions, and finds out why a broker has said that an offset is out of range.
func (r *reader) refresh(ctx context.Context) error {
	if err := r.topics.discover(ctx); err != nil {
		return err
	}
	count := 0
	for _, t := range r.topics.known() {
		count += len(t.Partitions)
	}
	r.mu.Lock()
	grown := !r.how.UntilEnd && count > len(r.partitions)
	astray := slices.DeleteFunc(slices.Clone(r.partitions), func(p *partition) bool { return !p.outOfRange })
	r.mu.Unlock()
	if !grown && len(astray) == 0 {
		return nil
	}
	if err := r.topics.survey(ctx); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range astray {
		if err := r.checkRange(p); err != nil {
			return err
		}
		p.outOfRange = false
	}
	for _, at := range sortedShares(r.topics.first) {
		if grown && r.byShare[at] == nil {
			r.add(at, r.topics.first[at])
		}
	}
	r.announce()
	return nil
}

// assign gives each partition to its leader's fetcher.
func (r *reader) assign(ctx context.Context) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, t := range r.topics.known() {
		for _, described := range t.Partitions {
			p := r.byShare[share{name, described.Partition}]
			if p == nil {
				continue
			}
			if p.leader = described.Leader; r.fetchers[p.leader] == nil {
				f := &fetcher{reader: r, broker: p.leader, wanted: make(chan struct{}, 1)}
				r.fetchers[p.leader] = f
				r.running.Go(func() { f.run(ctx) })
			}
			p.assigned = true
		}
	}
	for _, f := range r.fetchers {
		signal(f.wanted)
	}
}
