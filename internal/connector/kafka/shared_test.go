package kafka

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/streamsql/streamsql/internal/pipe"
	"github.com/streamsql/streamsql/internal/plan"
)

const rigPartitions = 6

func newSharedRig(t *testing.T) *rig { return newRig(t, kfake.SeedTopics(rigPartitions, "in")) }

// rigStream is a stream of a topic. A copier writes its name before each of its values.
func rigStream(name, topic string) *plan.Source {
	return &plan.Source{Name: name, Open: true, Place: plan.Place{
		Kind: plan.Topic, Name: plan.Text{Value: topic, Shown: topic}, Format: plan.JSON, MaxRecordSize: plan.DefaultMaxRecordSize,
	}}
}

// feed deals some numbers out to a topic's partitions.
func (r *rig) feed(topic string, from, to int) {
	var records []*kgo.Record
	for i, value := range rigNumbers("", from, to) {
		records = append(records, &kgo.Record{Topic: topic, Partition: int32(i % rigPartitions), Value: []byte(value)})
	}
	r.ok(r.client.ProduceSync(r.ctx, records...).FirstErr())
}

// A copier is a shared pipeline that copies its streams to the topic out.
type copier struct {
	*sharedSession
	rig    *rig
	copied int
}

func (r *rig) tryCopier(c *Cluster, o SessionOptions) (*copier, error) {
	if o.Pipeline = "p"; o.Streams == nil {
		o.Streams = []*plan.Source{rigStream("", "in")}
	}
	s, err := c.Shared(r.ctx, o)
	if err != nil {
		return nil, err
	}
	r.Cleanup(func() { s.Close() })
	return &copier{sharedSession: s.(*sharedSession), rig: r}, nil
}

func (r *rig) copier(c *Cluster, o SessionOptions) *copier {
	r.Helper()
	made, err := r.tryCopier(c, o)
	r.ok(err)
	return made
}

// step copies a chunk of one source, if it has one, as far as the broker.
func (c *copier) step(source int) error {
	var chunk pipe.Chunk
	if err := c.sources[source].Partitions()[0].Next(c.rig.ctx, &chunk); errors.Is(err, pipe.ErrIdle) {
		return sleep(c.rig.ctx, retryPause/10)
	} else if err != nil {
		return err
	}
	for _, m := range chunk.Messages {
		_ = c.transactor.producer.produce(kgo.Record{Topic: "out", Value: append([]byte(c.sources[source].stream.Name), m.Value...)}) // commit reports it
		c.copied++
	}
	return c.transactor.client.Flush(c.rig.ctx)
}

// chunk copies one chunk of the first source, and does not commit.
func (c *copier) chunk() *copier {
	c.rig.Helper()
	for before := c.copied; c.copied == before; {
		c.rig.ok(c.step(0))
	}
	return c
}

func (c *copier) commit() error { return c.Commit(c.rig.ctx, nil) }

func (c *copier) kill() { c.rig.kill(c.transactor, c.member, c.instance) }

// run copies and commits until it is done.
func (c *copier) run(done func() bool) error {
	for !done() {
		for source := range c.sources {
			if err := c.step(source); err != nil {
				return err
			}
		}
		if err := c.commit(); err != nil {
			return err
		}
	}
	return nil
}

func (c *copier) atEnd() bool {
	return !slices.ContainsFunc(c.sources, func(s *sharedSource) bool { return !s.AtEnd() })
}

// drain runs a new copy to the end of its streams.
func (r *rig) drain(instance string, streams ...*plan.Source) error {
	c, err := r.tryCopier(r.cluster(instance), SessionOptions{Streams: streams, UntilEnd: true})
	if err != nil {
		return err
	}
	return errors.Join(c.run(c.atEnd), c.Close())
}

func (c *copier) shares() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.committed)
}

// background runs a copy until stop is called. Any error fails the test.
func (c *copier) background() (stop func()) {
	ctx, cancel := context.WithCancel(c.rig.ctx)
	var running sync.WaitGroup
	running.Go(func() {
		if err := errors.Join(c.run(func() bool { return ctx.Err() != nil }), c.Close()); err != nil {
			c.rig.Error(err)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	c.rig.Cleanup(stop)
	return stop
}

func TestSharedSurvivesKills(t *testing.T) {
	r := newSharedRig(t)
	for round := range 4 {
		r.feed("in", 60*round, 60*round+60)
		c := r.copier(r.cluster("a"), SessionOptions{})
		r.ok(c.chunk().commit()) // more is fetched by now, but is not finished
		c.chunk().kill()
	}
	r.ok(r.drain("a"))
	r.wantOutput(rigNumbers("", 0, 240)...)
}

func TestSharedTakesItsPartitionsThoughTheStepIsOver(t *testing.T) {
	r := newSharedRig(t)
	r.feed("in", 0, 6)
	source := r.copier(r.cluster("a"), SessionOptions{}).sources[0].Partitions()[0]
	over, cancel := context.WithTimeout(r.ctx, 0)
	defer cancel()
	r.until(func() bool {
		err := source.Next(over, new(pipe.Chunk))
		if !errors.Is(err, pipe.ErrIdle) {
			r.ok(err)
		}
		return err == nil
	})
}

func TestSharedCopiesComeAndGoWithNoAbort(t *testing.T) {
	r := newSharedRig(t)
	r.broker.ControlKey(kmsg.EndTxn.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if !request.(*kmsg.EndTxnRequest).Commit {
			t.Error("a transaction was aborted")
		}
		return nil, nil, false
	})
	var copies []*copier
	var stops []func()
	fed := 0
	balance := func() {
		r.until(func() bool {
			r.feed("in", fed, fed+rigPartitions)
			fed += rigPartitions
			return !slices.ContainsFunc(copies, func(c *copier) bool { return c.shares() != rigPartitions/len(copies) })
		})
	}
	for _, instance := range []string{"a", "b", "c"} {
		c := r.copier(r.cluster(instance), SessionOptions{})
		copies, stops = append(copies, c), append(stops, c.background())
		balance()
	}
	for _, stop := range stops {
		stop()
		copies = copies[1:]
		balance()
	}
	r.ok(r.drain("d"))
	r.wantOutput(rigNumbers("", 0, fed)...)
}

func TestSharedFrozenCopyCommitsNothing(t *testing.T) {
	r := newSharedRig(t)
	r.feed("in", 0, 60)
	a := r.copier(r.cluster("a", rigBrief), SessionOptions{})
	r.ok(a.chunk().commit())
	a.chunk()
	r.freeze("a")
	r.ok(r.drain("b"))
	r.refused(a.commit(), true, "aborted")
	r.ok(a.Close())
	r.wantOutput(rigNumbers("", 0, 60)...)
}

// split has two copies share the partitions, and returns once the second has read its half.
func (r *rig) split(idle, busy *copier) {
	r.until(func() bool {
		idle.mu.Lock()
		_, err := idle.follow(r.ctx)
		idle.mu.Unlock()
		r.ok(errors.Join(err, idle.commit()))
		if idle.shares() > 0 { // or the other might be given everything
			r.ok(errors.Join(busy.step(0), busy.commit()))
		}
		return idle.shares() == rigPartitions/2 && busy.copied == 30
	})
}

func TestSharedEndIsThatOfTheWholeGroup(t *testing.T) {
	r := newSharedRig(t)
	r.feed("in", 0, 60)
	a := r.copier(r.cluster("a", rigBrief), SessionOptions{})
	b := r.copier(r.cluster("b"), SessionOptions{UntilEnd: true})
	if b.atEnd() {
		t.Fatal("at the end before any assignment")
	}
	r.split(a, b)
	a.kill()
	r.ok(b.run(b.atEnd))
	r.wantOutput(rigNumbers("", 0, 60)...)
}

func TestSharedCopiesWithCrossedEndsBothFinish(t *testing.T) {
	r := newSharedRig(t)
	r.feed("in", 0, 60)
	a, b := r.copier(r.cluster("a"), SessionOptions{UntilEnd: true}), r.copier(r.cluster("b"), SessionOptions{UntilEnd: true})
	r.split(a, b)
	r.feed("in", 60, 66)
	for _, c := range []*copier{a, b} { // each has seen one more record in the other's partitions
		for at := range c.sources[0].ends {
			if _, own := c.committed[at]; !own {
				c.sources[0].ends[at]++
			}
		}
	}
	r.until(func() bool {
		r.ok(errors.Join(a.step(0), a.commit(), b.step(0), b.commit()))
		first, second := a.atEnd(), b.atEnd()
		if first != second { // the one that is done leaves
			r.ok(map[bool]*copier{true: a, false: b}[first].Close())
			last := map[bool]*copier{true: b, false: a}[first]
			r.ok(last.run(last.atEnd))
		}
		return first || second
	})
	r.ok(errors.Join(a.Close(), b.Close(), r.drain("c")))
	r.wantOutput(rigNumbers("", 0, 66)...)
}

func TestSharedRestartedCopyReadsAnAddedTopic(t *testing.T) {
	r := newSharedRig(t)
	r.feed("in", 0, 60)
	a, b := r.copier(r.cluster("a"), SessionOptions{}), r.copier(r.cluster("b"), SessionOptions{})
	r.split(a, b)
	b.kill()
	defer a.background()()
	_, err := r.admin.CreateTopic(r.ctx, rigPartitions, 1, nil, "new1")
	r.ok(err)
	r.feed("new1", 60, 66)
	r.ok(r.drain("b", rigStream("", "in"), rigStream("", "new1")))
	r.wantOutput(rigNumbers("", 0, 66)...)
}

func TestSharedPassesACompactedGapAtTheEnd(t *testing.T) {
	r := newSharedRig(t)
	_, err := r.admin.CreateTopic(r.ctx, 1, 1, map[string]*string{"cleanup.policy": new("compact")}, "new1")
	r.ok(err)
	put := func(key, value string) {
		r.ok(r.client.ProduceSync(r.ctx, &kgo.Record{Topic: "new1", Key: []byte(key), Value: []byte(value)}).FirstErr())
	}
	put("a", "kept")
	put("b", "replaced")
	c := r.copier(r.cluster("a"), SessionOptions{Streams: []*plan.Source{rigStream("", "new1")}, UntilEnd: true})
	put("b", "late")
	put("c", "late")
	r.broker.Compact()
	r.ok(c.run(c.atEnd))
	r.wantOutput("kept")
}

func TestSharedStartsAtATime(t *testing.T) {
	r := newSharedRig(t)
	for value, age := range map[string]time.Duration{"old": 3 * time.Hour, "new": time.Hour} {
		r.ok(r.client.ProduceSync(r.ctx, &kgo.Record{Topic: "in", Partition: int32(age.Hours()), Value: []byte(value), Timestamp: time.Now().Add(-age)}).FirstErr())
	}
	recent := rigStream("x", "in")
	recent.Place.Start.Ago = 2 * time.Hour
	r.ok(r.drain("a", recent, rigStream("y", "in")))
	r.wantOutput("xnew", "ynew", "yold")
}

func TestSharedStopsWhereTheStreamEnded(t *testing.T) {
	r := newSharedRig(t)
	writer := r.newClient(kgo.TransactionalID("upstream"))
	for _, commit := range []kgo.TransactionEndTry{kgo.TryCommit, kgo.TryAbort} {
		r.ok(writer.BeginTransaction())
		r.ok(writer.ProduceSync(r.ctx, &kgo.Record{Topic: "in", Value: []byte("once")}).FirstErr())
		r.ok(writer.EndTransaction(r.ctx, commit))
	}
	c := r.copier(r.cluster("a"), SessionOptions{UntilEnd: true})
	r.feed("in", 0, 12)
	r.ok(c.run(c.atEnd))
	r.wantOutput("once")
}

func TestSharedIsSilentWhileIdle(t *testing.T) {
	r := newSharedRig(t)
	r.feed("in", 0, 6)
	c := r.copier(r.cluster("a"), SessionOptions{})
	r.ok(c.commit())
	if groups, err := r.admin.ListGroups(r.ctx); len(groups) > 0 || err != nil {
		t.Fatalf("before the first read there are groups: %v, %v", groups, err)
	}
	r.ok(c.run(func() bool { return c.copied == 6 }))
	r.broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.TxnOffsetCommit, kmsg.OffsetCommit, kmsg.EndTxn}, Count: -1, Err: kerr.InvalidRequest})
	for range 3 {
		r.ok(errors.Join(c.step(0), c.commit()))
	}
	r.wantOutput(rigNumbers("", 0, 6)...)
}

func TestSharedSourcesOfOneTopicKeepTheirOwnPlaces(t *testing.T) {
	r := newSharedRig(t)
	r.feed("in", 0, 60)
	streams := []*plan.Source{rigStream("x", "in"), rigStream("y", "in")}
	c := r.copier(r.cluster("a"), SessionOptions{Streams: streams})
	r.ok(c.chunk().chunk().commit())
	c.kill()
	r.refused(r.drain("a", rigStream("z", "in"), streams[1]), false, "other names", "--reset")
	r.ok(r.drain("a", streams...))
	r.wantOutput(append(rigNumbers("x", 0, 60), rigNumbers("y", 0, 60)...)...)
}

func TestSharedStartHoldsOnlyOnce(t *testing.T) {
	r := newSharedRig(t)
	r.feed("in", 0, 12)
	latest := rigStream("", "in")
	latest.Place.Start.Latest = true
	r.copier(r.cluster("a"), SessionOptions{Streams: []*plan.Source{latest}}).kill()
	r.feed("in", 12, 24)
	_, err := r.admin.CreatePartitions(r.ctx, 1, "in")
	r.ok(err)
	r.ok(r.newClient(kgo.RecordPartitioner(kgo.ManualPartitioner())).ProduceSync(r.ctx, &kgo.Record{Topic: "in", Partition: rigPartitions, Value: []byte("24")}).FirstErr())
	r.ok(r.drain("a", latest))
	r.wantOutput(rigNumbers("", 12, 25)...)
}

func TestSharedFindsNewTopics(t *testing.T) {
	r := newSharedRig(t)
	pattern := rigStream("", "new.*")
	pattern.Place.Kind, pattern.Place.Start.Latest = plan.TopicPattern, true
	r.ok(r.drain("a", pattern))
	c := r.copier(r.cluster("a"), SessionOptions{Streams: []*plan.Source{pattern}})
	for i, topic := range []string{"new1", "new2"} {
		r.ok(c.step(0))
		_, err := r.admin.CreateTopic(r.ctx, rigPartitions, 1, nil, topic)
		r.ok(err)
		r.feed(topic, 6*i, 6*i+6)
		r.ok(c.run(func() bool { return c.copied == 6*i+6 }))
	}
	r.wantOutput(rigNumbers("", 0, 12)...)
}

func TestSharedFindsOutAnUnknownOutcome(t *testing.T) {
	for name, takesEffect := range map[string]bool{"committed": true, "lost": false} {
		t.Run(name, func(t *testing.T) {
			r := newSharedRig(t)
			r.feed("in", 0, 60)
			c := r.copier(r.cluster("a", "request.timeout.ms=2000"), SessionOptions{}).chunk()
			r.loseNextEnd(takesEffect)
			r.refused(c.commit(), true, "unknown")
			r.ok(c.Close())
			r.mute.Store(false)
			r.ok(r.drain("a"))
			r.wantOutput(rigNumbers("", 0, 60)...)
		})
	}
}

func TestSharedAbortsWhenAWriteFails(t *testing.T) {
	r := newSharedRig(t)
	r.feed("in", 0, 60)
	c := r.copier(r.cluster("a"), SessionOptions{}).chunk()
	r.broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: "out", Err: kerr.InvalidRecord})
	r.refused(c.chunk().commit(), false, "aborted", "topic out")
	r.ok(c.Close())
	r.wantOutput()
	r.ok(r.drain("b"))
	r.wantOutput(rigNumbers("", 0, 60)...)
}

func TestSharedStopsAtLostInput(t *testing.T) {
	set := func(at int64, metadata string) func(*rig) {
		return func(r *rig) {
			r.ok(r.admin.CommitAllOffsets(r.ctx, "streamsql.p", kadm.Offsets{"in": {0: {Topic: "in", At: at, LeaderEpoch: -1, Metadata: metadata}}}))
		}
	}
	for want, spoil := range map[string]func(*rig){
		"ends at offset 1": set(9, ""),
		"created again":    set(1, position{topic: [16]byte{1}, next: map[string]int64{"": 1}}.encode().metadata),
		"damaged metadata": set(1, `{"streamsql":1,"topic":"z"}`),
		"newer release":    set(1, `{"streamsql":2}`),
		"has lost its offsets for topic in": func(r *rig) {
			_, err := r.admin.DeleteGroup(r.ctx, "streamsql.p")
			r.ok(err)
		},
		"topic in was deleted and created again": func(r *rig) {
			_, err := r.admin.DeleteTopic(r.ctx, "in")
			r.ok(err)
			_, _ = r.admin.DeleteGroup(r.ctx, "streamsql.p") // its offsets go with the topic, and it may have gone too
			_, err = r.admin.CreateTopic(r.ctx, rigPartitions, 1, nil, "in")
			r.ok(err)
		},
		`did you mean "In"`: func(r *rig) {
			_, err := r.admin.DeleteTopic(r.ctx, "in")
			r.ok(err)
			_, err = r.admin.CreateTopic(r.ctx, 1, 1, nil, "In")
			r.ok(err)
		},
		"retention has deleted 7 offsets": func(r *rig) {
			r.feed("in", 6, 60)
			_, err := r.admin.DeleteRecords(r.ctx, kadm.Offsets{"in": {2: {Topic: "in", Partition: 2, At: 8}}})
			r.ok(err)
		},
	} {
		t.Run(want, func(t *testing.T) {
			r := newSharedRig(t)
			r.feed("in", 0, 6)
			r.ok(r.drain("a"))
			spoil(r)
			r.refused(r.drain("a"), false, want)
		})
	}
}

func TestSharedStopsWhenRetentionOvertakesIt(t *testing.T) {
	r := newSharedRig(t)
	c := r.copier(r.cluster("a"), SessionOptions{})
	r.ok(c.run(func() bool { return c.shares() == rigPartitions }))
	r.broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Topic: "in", Count: -1, Err: kerr.OffsetOutOfRange})
	r.feed("in", 0, 60)
	gone := kadm.Offsets{}
	for partition := range int32(rigPartitions) {
		gone.AddOffset("in", partition, 8, -1)
	}
	_, err := r.admin.DeleteRecords(r.ctx, gone)
	r.ok(err)
	r.refused(c.run(func() bool { return false }), false, "retention has deleted 8 offsets")
}

func TestSharedStopsWhenItsTopicIsReplaced(t *testing.T) {
	r := newSharedRig(t)
	r.feed("in", 0, 6)
	c := r.copier(r.cluster("a"), SessionOptions{})
	r.ok(c.run(func() bool { return c.copied == 6 }))
	_, err := r.admin.DeleteTopic(r.ctx, "in")
	r.ok(err)
	_, err = r.admin.CreateTopic(r.ctx, rigPartitions, 1, nil, "in")
	r.ok(err)
	r.client.PurgeTopicsFromClient("in")
	r.feed("in", 6, 60)
	r.refused(c.run(func() bool { return c.copied > 6 }), false, "topic in was deleted")
}

func TestSharedResumesFromOffsetsThatAToolHasSet(t *testing.T) {
	r := newSharedRig(t)
	r.feed("in", 0, 12)
	r.ok(r.drain("a"))
	r.ok(r.admin.CommitAllOffsets(r.ctx, "streamsql.p", kadm.Offsets{"in": {0: {Topic: "in", At: 1, LeaderEpoch: -1}}}))
	r.ok(r.drain("a"))
	r.wantOutput(append(rigNumbers("", 0, 12), "6")...)
}

func TestSharedGoesOnFromLostOffsetsAfterAReset(t *testing.T) {
	r := newSharedRig(t)
	r.feed("in", 0, 6)
	r.ok(r.drain("a"))
	_, err := r.admin.DeleteGroup(r.ctx, "streamsql.p")
	r.ok(err)
	r.ok(r.copier(r.cluster("a"), SessionOptions{Reset: true}).Close())
	r.ok(r.drain("a"))
	r.wantOutput(slices.Repeat(rigNumbers("", 0, 6), 2)...)
}

func TestSharedRunsWithoutARosterThatItCannotUse(t *testing.T) {
	r := newRig(t, kfake.SeedTopics(rigPartitions, "in", "streamsql.p"+rosterSuffix))
	r.feed("in", 0, 6)
	r.ok(r.drain("a"))
	r.wantOutput(rigNumbers("", 0, 6)...)
}

func TestSharedReset(t *testing.T) {
	r := newSharedRig(t)
	r.feed("in", 0, 6)
	a := r.copier(r.cluster("a"), SessionOptions{})
	r.ok(a.run(func() bool { return a.copied == 6 }))
	_, err := r.tryCopier(r.cluster("b"), SessionOptions{Reset: true})
	r.refused(err, false, "--reset", "has members (a)")
	a.kill()
	r.ok(r.copier(r.cluster("a"), SessionOptions{Reset: true}).Close())
	r.ok(r.drain("a"))
	r.wantOutput(slices.Repeat(rigNumbers("", 0, 6), 2)...)
}

func TestAChangeOfModeNeedsAReset(t *testing.T) {
	r := newSharedRig(t)
	r.ok(r.drain("a"))
	_, err := r.tryCounter(r.cluster("a"), SessionOptions{})
	r.refused(err, false, "group streamsql.p", "--reset")
	r.counter(r.cluster("a"), SessionOptions{Reset: true}, 0).finish(1)

	r.refused(r.drain("a"), false, rigChangelog, "--reset")
	r.ok(r.copier(r.cluster("a"), SessionOptions{Reset: true}).Close())
	r.ok(r.drain("a"))
	_, err = r.tryCounter(r.cluster("a"), SessionOptions{})
	r.refused(err, false, "--reset")
}

func TestInstanceIDsAreStableAndApart(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	config, err := Configure(Settings{})
	if err != nil {
		t.Fatal(err)
	}
	for _, dir := range []string{"", t.TempDir()} {
		live := make(map[string]*instance)
		claim := func() *instance {
			i, err := config.Cluster(plan.Text{}).claimInstance(names{group: "g"}, dir)
			if err != nil || live[i.id] != nil {
				t.Fatalf("got %v, %v, beside %q", i, err, slices.Collect(maps.Keys(live)))
			}
			t.Cleanup(i.release)
			live[i.id] = i
			return i
		}
		first, _ := claim(), claim()
		first.release()
		delete(live, first.id)
		if again := claim(); again.id != first.id {
			t.Errorf("the id was %s, and is now %s", first.id, again.id)
		}
	}
}
