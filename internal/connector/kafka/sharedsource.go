package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/streamsql/streamsql/internal/format"
	"github.com/streamsql/streamsql/internal/pipe"
	"github.com/streamsql/streamsql/internal/plan"
)

const (
	sharedFetchBytes, sharedPartitionBytes = 8 << 20, 2 << 20

	// stalled is how long a source waits for what should have come before it looks into why.
	stalled = 2 * time.Second
)

// A sharedSource reads this copy's share of a stream. To the job it is one
// partition, since a shared job uses no event time. The session's lock guards it.
type sharedSource struct {
	*sharedTopics
	pipe.Source // for its decoders and warnings

	session *sharedSession
	key     string // tells it from the session's other sources, in every run
	given   bool

	starts map[share]int64 // nil unless they are to be fixed, and are not the first records
	// Under UntilEnd, the group is done when it has come to the ends, and this copy reads up to the limits.
	ends, limits map[share]int64
	done         bool
	waitingSince time.Time // for other copies to come to their ends

	cursors  map[share]*sharedCursor
	queue    []*sharedCursor // those with a backlog
	fetcher  *sharedFetcher  // nil when the cursors have changed
	lastNews time.Time
	lag      atomic.Int64
	watcher  sync.WaitGroup
	unwatch  context.CancelFunc
}

// A sharedCursor is a source's place in a partition.
type sharedCursor struct {
	share
	next    int64 // after the records that were given out
	end     int64 // the high watermark, as last seen
	backlog backlog
}

func (s *sharedSession) openSource(ctx context.Context, stream *plan.Source, untilEnd bool) (_ *sharedSource, err error) {
	source := &sharedSource{session: s, key: stream.Name, cursors: make(map[share]*sharedCursor)}
	for n := 2; slices.ContainsFunc(s.sources, func(other *sharedSource) bool { return other.key == source.key }); n++ {
		source.key = fmt.Sprintf("%s#%d", stream.Name, n)
	}
	source.Source = format.NewSource(stream, nil, format.Limits{})
	if source.sharedTopics, err = s.cluster.newSharedTopics(s.transactor.client, stream); err != nil {
		return nil, err
	}
	if err := source.survey(ctx); err != nil {
		return nil, err
	}
	if untilEnd {
		source.ends, source.limits = source.last, source.last
	}
	return source, nil
}

func (s *sharedSource) resolveStart(ctx context.Context) (err error) {
	if s.starts, err = s.startOffsets(ctx); len(s.starts) > 0 {
		s.cluster.config.log.Info("the group has no offsets for a stream, so its option start applies", "pipeline", s.session.names.pipeline, "stream", s.stream.Name)
	}
	return err
}

// watch keeps a member interested in the source's topics, and fails it if one is deleted.
func (s *sharedSource) watch(m *member) {
	var ctx context.Context
	ctx, s.unwatch = context.WithCancel(context.Background())
	s.watcher.Go(func() {
		for sleep(ctx, s.cluster.config.timeouts.metadata) == nil {
			if err := s.discover(ctx); err != nil {
				if ctx.Err() == nil {
					m.fail(err)
				}
				return
			}
			m.client.AddConsumeTopics(s.topicNames()...)
		}
	})
}

// take starts to read a partition at a position, which was saved for a topic of that id.
func (s *sharedSource) take(at share, id [16]byte, next int64) error {
	if err := s.checkPosition(at, id, next); err != nil {
		return err
	}
	s.stopFetching()
	s.cursors[at] = &sharedCursor{share: at, next: next, end: s.last[at]}
	return nil
}

func (s *sharedSource) drop(at share) {
	if s.cursors[at] != nil {
		s.stopFetching()
		delete(s.cursors, at)
	}
}

func (s *sharedSource) positionIn(at share) (next int64, reads bool) {
	if c := s.cursors[at]; c != nil {
		return c.next, true
	}
	return 0, false
}

// wants reports whether the record at an offset is to be read.
func (s *sharedSource) wants(at share, offset int64) bool {
	return s.limits == nil || offset < s.limits[at]
}

func (s *sharedSource) Partitions() []pipe.Partition { return []pipe.Partition{sharedPartition{s}} }

// Save has nothing to do: the session commits the positions.
func (*sharedSource) Save() error { return nil }

func (s *sharedSource) Lag() int64 { return s.lag.Load() }

func (s *sharedSource) Close() error {
	s.session.mu.Lock()
	defer s.session.mu.Unlock()
	s.stop()
	return nil
}

func (s *sharedSource) stop() {
	if s.done = true; s.unwatch != nil {
		s.unwatch()
	}
	s.watcher.Wait()
	s.stopFetching()
}

type sharedPartition struct{ source *sharedSource }

func (p sharedPartition) Name() string { return "shared" }

func (sharedPartition) Close() error { return nil }

// Next never waits for records, as that would hold up a rebalance. It wakes the job when they come.
func (p sharedPartition) Next(ctx context.Context, c *pipe.Chunk) error {
	s, session := p.source, p.source.session
	session.mu.Lock()
	defer session.mu.Unlock()
	if s.done {
		return pipe.ErrIdle
	}
	ready, err := session.follow(ctx)
	if ready {
		err = s.next(ctx, c)
	} else if err == nil {
		err = pipe.ErrIdle
	}
	if !session.unsaved && session.member != nil {
		session.member.release()
	}
	var lag int64
	for _, cursor := range s.cursors {
		lag += max(cursor.end-cursor.next, 0)
	}
	s.lag.Store(lag)
	return err
}

func (s *sharedSource) next(ctx context.Context, c *pipe.Chunk) error {
	if s.fetcher == nil {
		if err := s.startFetching(); err != nil {
			return err
		}
	}
	for {
		for len(s.queue) > 0 {
			cursor := s.queue[0]
			cursor.next, s.session.unsaved = cursor.backlog.fill(c, 0, 0), true
			if cursor.backlog.isEmpty() {
				s.queue = s.queue[1:]
			}
			if len(c.Messages) > 0 {
				return nil
			}
		}
		select {
		case fetches := <-s.fetcher.fetched:
			if err := s.accept(ctx, fetches); err != nil {
				return err
			}
		default:
			if err := s.passGaps(ctx); err != nil {
				return err
			}
			return pipe.ErrIdle
		}
	}
}

func (s *sharedSource) accept(ctx context.Context, fetches kgo.Fetches) (err error) {
	s.lastNews = time.Now()
	fetches.EachPartition(func(p kgo.FetchTopicPartition) {
		cursor := s.cursors[share{p.Topic, p.Partition}]
		if p.Err != nil && err == nil {
			err = s.explainFetch(ctx, p)
		}
		if cursor == nil || len(p.Records) == 0 {
			return
		}
		cursor.end = max(cursor.end, p.HighWatermark)
		records := p.Records
		if !s.wants(cursor.share, records[len(records)-1].Offset) {
			records = records[:slices.IndexFunc(records, func(r *kgo.Record) bool { return !s.wants(cursor.share, r.Offset) })]
			s.fetcher.client.PauseFetchPartitions(map[string][]int32{p.Topic: {p.Partition}})
		}
		if len(records) > 0 && cursor.backlog.isEmpty() {
			s.queue = append(s.queue, cursor)
		}
		cursor.backlog.add(records)
	})
	return err
}

func (s *sharedSource) explainFetch(ctx context.Context, p kgo.FetchTopicPartition) error {
	if err := s.survey(ctx); err != nil {
		return err
	}
	if cursor := s.cursors[share{p.Topic, p.Partition}]; cursor != nil && errors.Is(p.Err, kerr.OffsetOutOfRange) {
		if err := s.checkPosition(cursor.share, s.topicID(p.Topic), cursor.next); err != nil {
			return err
		}
		return retriablef("%w", s.cluster.explain("read topic "+s.shown(p.Topic), p.Err))
	}
	return s.cluster.explain("read topic "+s.shown(p.Topic), p.Err)
}

// passGaps moves the cursors that wait for records which compaction has taken.
func (s *sharedSource) passGaps(ctx context.Context) error {
	if time.Since(s.lastNews) < stalled {
		return nil
	}
	s.lastNews = time.Now()
	for at, cursor := range s.cursors {
		if cursor.next >= cursor.end || !s.wants(at, cursor.next) {
			continue
		}
		next, err := s.nextRecord(ctx, at, cursor.next)
		if err != nil {
			return err
		}
		if next > cursor.next {
			cursor.next, s.session.unsaved = next, true
			s.stopFetching()
		}
	}
	return nil
}

// AtEnd waits for the whole group, or the partitions of a dead copy would be forgotten.
func (s *sharedSource) AtEnd() bool {
	session := s.session
	session.mu.Lock()
	defer session.mu.Unlock()
	if s.done || s.ends == nil || len(s.ends) > 0 && session.tenure.rebalance == 0 {
		return s.done
	}
	var others []share
	for at, end := range s.ends {
		if next, reads := s.positionIn(at); !reads {
			others = append(others, at)
		} else if next < end {
			return false
		}
	}
	if s.done = len(others) == 0 || s.othersAtEnd(others); s.done {
		s.stopFetching()
	}
	return s.done
}

// othersAtEnd leaves it to the member to notice that brokers are down.
func (s *sharedSource) othersAtEnd(others []share) bool {
	ctx := context.Background()
	offsets, err := s.cluster.groupOffsets(ctx, s.client, s.session.names.group, others...)
	if err != nil {
		return false
	}
	if !slices.ContainsFunc(others, func(at share) bool {
		p, err := decodePosition(offsets[at], []string{s.key})
		return err != nil || p.next[s.key] < s.ends[at]
	}) {
		return true
	}
	// Each copy saw the ends at its own moment, so two may be waiting for each other.
	if s.waitingSince.IsZero() {
		s.waitingSince = time.Now()
	} else if time.Since(s.waitingSince) > stalled && s.survey(ctx) == nil {
		if s.waitingSince = time.Now(); !maps.Equal(s.limits, s.last) {
			s.limits = s.last
			s.stopFetching()
		}
	}
	return false
}

// A sharedFetcher fetches ahead for a fixed set of partitions.
type sharedFetcher struct {
	client  *kgo.Client // nil if there is nothing to fetch
	fetched chan kgo.Fetches
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func (s *sharedSource) startFetching() error {
	offsets := make(map[string]map[int32]kgo.Offset)
	for at, cursor := range s.cursors {
		if s.wants(at, cursor.next) {
			if offsets[at.topic] == nil {
				offsets[at.topic] = make(map[int32]kgo.Offset)
			}
			offsets[at.topic][at.partition] = kgo.NoResetOffset().At(cursor.next)
		}
	}
	f := &sharedFetcher{fetched: make(chan kgo.Fetches, 1)}
	if s.fetcher, s.lastNews = f, time.Now(); len(offsets) == 0 {
		return nil
	}
	ctx, cancel := context.WithCancel(context.Background())
	options, err := s.cluster.options(kgo.WithContext(ctx), kgo.ConsumePartitions(offsets), kgo.ConsumeResetOffset(kgo.NoResetOffset()), kgo.KeepControlRecords(),
		kgo.FetchMaxBytes(sharedFetchBytes), kgo.FetchMaxPartitionBytes(sharedPartitionBytes), kgo.FetchMaxWait(500*time.Millisecond))
	if err == nil {
		f.client, err = kgo.NewClient(options...)
	}
	if f.cancel = cancel; err != nil {
		cancel()
		return err
	}
	f.running.Go(func() {
		for fetches := f.client.PollFetches(ctx); ctx.Err() == nil; fetches = f.client.PollFetches(ctx) {
			select {
			case f.fetched <- fetches:
				s.session.wake()
			case <-ctx.Done():
			}
		}
	})
	return nil
}

// stopFetching drops all that was fetched but not given out.
func (s *sharedSource) stopFetching() {
	if f := s.fetcher; f != nil && f.client != nil {
		f.cancel()
		f.running.Wait()
		f.client.Close()
	}
	for _, cursor := range s.queue {
		cursor.backlog = backlog{}
	}
	s.fetcher, s.queue = nil, nil
}
