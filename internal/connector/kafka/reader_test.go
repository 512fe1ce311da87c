package kafka_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/streamsql/streamsql/internal/checkpoint"
	"github.com/streamsql/streamsql/internal/pipe"
	"github.com/streamsql/streamsql/internal/plan"
)

func TestReadResumesWhereItSaved(t *testing.T) {
	b, state := newBroker(t, kfake.SeedTopics(2, "t")), saved{}
	b.put("t", 0, "a", "b")
	b.put("t", 1, "c")
	b.run(state, placeOf("t"), false, "a", "b", "c")
	b.put("t", 1, "d")
	b.run(state, placeOf("t"), false, "d")
	b.run(state, placeOf("t"), false)
}

func TestReadStartsOnlyOnce(t *testing.T) {
	now := time.Now()
	for name, test := range map[string]struct {
		start plan.Start
		want  []string
	}{
		"earliest":     {plan.Start{}, []string{"3h", "1h"}},
		"latest":       {plan.Start{Latest: true}, nil},
		"at a time":    {plan.Start{At: now.Add(-2 * time.Hour)}, []string{"1h"}},
		"a while ago":  {plan.Start{Ago: 2 * time.Hour}, []string{"1h"}},
		"past the end": {plan.Start{Ago: time.Minute}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			b, state, place := newBroker(t, kfake.SeedTopics(1, "t")), saved{}, placeOf("t")
			for _, age := range []string{"3h", "1h"} {
				d, _ := time.ParseDuration(age)
				b.ok(b.client.ProduceSync(b.ctx, &kgo.Record{Topic: "t", Value: []byte(age), Timestamp: now.Add(-d)}).FirstErr())
			}
			place.Start = test.start
			b.run(state, place, false, test.want...)
			b.put("t", 0, "while stopped")
			_, err := b.admin.CreatePartitions(b.ctx, 1, "t")
			b.ok(err)
			b.putWith(b.newClient(), "t", 1, "in a new partition")
			b.run(state, place, false, "while stopped", "in a new partition")
		})
	}
}

func TestReadFollowsAPattern(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(1, "s1", "xs1", "s1-old", "streamsql.p.changelog"))
	place := placeOf(`s\d|.*changelog`)
	place.Kind, place.Start.Latest = plan.TopicPattern, true
	b.put("s1", 0, "before")
	var woken atomic.Bool
	live := b.open(place, pipe.Reading{Wake: func() { woken.Store(true) }})
	b.create("s2", 1, nil)
	for _, topic := range []string{"xs1", "s1-old", "streamsql.p.changelog", "s1", "s2"} {
		b.put(topic, 0, topic)
	}
	b.wantSoon(live, "s1", "s2")
	if n := len(live.Partitions()); n != 2 || !woken.Load() {
		t.Fatalf("%d partitions; woken: %v", n, woken.Load())
	}
}

func TestReadComesToTheEnd(t *testing.T) {
	transaction := func(b *broker, id string, values ...string) *kgo.Client {
		client := b.newClient(kgo.TransactionalID(id))
		b.ok(client.BeginTransaction())
		b.putWith(client, "t", 0, values...)
		return client
	}
	for name, fill := range map[string]func(*broker) []string{
		"empty": func(*broker) []string { return nil },
		"an aborted tail": func(b *broker) []string {
			b.ok(transaction(b, "x", "a").EndTransaction(b.ctx, kgo.TryCommit))
			b.ok(transaction(b, "y", "b").EndTransaction(b.ctx, kgo.TryAbort))
			return []string{"a"}
		},
		"an open transaction": func(b *broker) []string {
			b.put("t", 0, "a")
			transaction(b, "x", "b")
			b.put("t", 0, "behind it")
			return []string{"a"}
		},
		"compacted": func(b *broker) []string {
			_, err := b.admin.AlterTopicConfigs(b.ctx, []kadm.AlterConfig{{Name: "cleanup.policy", Value: new("compact")}}, "t")
			b.ok(err)
			for _, value := range []string{"a1", "a2", "a3", "b1"} {
				b.ok(b.client.ProduceSync(b.ctx, &kgo.Record{Topic: "t", Key: []byte(value[:1]), Value: []byte(value)}).FirstErr())
			}
			b.Compact()
			return []string{"a3", "b1"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBroker(t, kfake.SeedTopics(1, "t"))
			want, place := fill(b), placeOf("t")
			place.Start.Latest = true
			b.wantNow(b.open(place, pipe.Reading{Table: true}), want...)

			live := b.open(placeOf("t"), pipe.Reading{UntilEnd: true})
			b.put("t", 0, "too late")
			if b.wantNow(live, want...); !live.AtEnd() {
				t.Fatal("idle, but not at the end")
			}
		})
	}
}

func TestTablesAreReadAgainAndKnowWhatWasSeen(t *testing.T) {
	b, state := newBroker(t, kfake.SeedTopics(1, "t")), saved{}
	b.put("t", 0, "a")
	b.run(state, placeOf("t"), true, "a")
	b.put("t", 0, "b")
	if m := b.run(state, placeOf("t"), true, "a", "b"); !m[0].Seen || m[1].Seen {
		t.Fatalf("got %+v", m)
	}
}

func TestReadHoldsBackWhatIsNotAskedFor(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(2, "t"))
	values := slices.Repeat([]string{strings.Repeat("x", 10_000)}, 2000)
	b.put("t", 0, values...)
	b.put("t", 1, values...)
	var furthest atomic.Int64 // in the partition that is not read
	b.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		for _, p := range request.(*kmsg.FetchRequest).Topics[0].Partitions {
			if p.Partition == 0 {
				furthest.Store(p.FetchOffset)
			}
		}
		return nil, nil, false
	})
	live := b.open(placeOf("t"), pipe.Reading{})
	var c pipe.Chunk
	for next := int64(0); next < 2000; next += int64(len(c.Messages)) {
		b.ok(live.Partitions()[1].Next(b.ctx, &c))
		if c.Size() > 300<<10 || c.Messages[0].Offset != next {
			t.Fatalf("%d bytes at offset %d, want offset %d", c.Size(), c.Messages[0].Offset, next)
		}
	}
	if furthest.Load() > 600 || live.Lag() != 2000 {
		t.Fatalf("fetched up to offset %d; the lag is %d", furthest.Load(), live.Lag())
	}
	b.wantNow(live, values...)
}

func TestReadFollowsLeaders(t *testing.T) {
	b := newBroker(t, kfake.NumBrokers(3), kfake.SeedTopics(1, "t"))
	live := b.open(placeOf("t"), pipe.Reading{})
	for node := range int32(3) {
		b.ok(b.MoveTopicPartition("t", 0, node))
		b.putWith(b.newClient(), "t", 0, fmt.Sprint(node))
		b.wantSoon(live, fmt.Sprint(node))
	}
}

func (b *broker) deleteBefore(offset int64) {
	var offsets kadm.Offsets
	offsets.AddOffset("t", 0, offset, -1)
	_, err := b.admin.DeleteRecords(b.ctx, offsets)
	b.ok(err)
}

func (b *broker) recreate() {
	_, err := b.admin.DeleteTopic(b.ctx, "t")
	b.ok(err)
	b.create("t", 1, nil)
}

func TestReadRefusesPositionsThatAreGone(t *testing.T) {
	for want, spoil := range map[string]func(*broker, saved){
		"deleted up to 2 records": func(b *broker, _ saved) { b.put("t", 0, "b", "c", "d"); b.deleteBefore(3) },
		"so the pipeline's":       func(b *broker, _ saved) { b.recreate() },
		"ends at offset 1":        func(_ *broker, s saved) { s["t/0"] = append(s["t/0"], '0') },
		"damaged":                 func(_ *broker, s saved) { s["t/0"] = []byte("?") },
	} {
		t.Run(want, func(t *testing.T) {
			b, state := newBroker(t, kfake.SeedTopics(1, "t")), saved{}
			b.put("t", 0, "a")
			b.run(state, placeOf("t"), false, "a")
			spoil(b, state)
			_, err := b.read(placeOf("t"), pipe.Reading{Ledger: checkpoint.NewLedger(state)})
			b.refused(err, false, want, "--reset")
		})
	}
}

func TestReadFailsWhileRunning(t *testing.T) {
	fetches := []kmsg.Key{kmsg.Fetch}
	for name, test := range map[string]struct {
		spoil     func(*broker)
		retriable bool
		want      string
	}{
		"down":      {(*broker).Close, true, "brokers are up"},
		"recreated": {(*broker).recreate, false, "was deleted"},
		"denied":    {func(b *broker) { b.Fault(kfake.Fault{Keys: fetches, Err: kerr.TopicAuthorizationFailed, Count: -1}) }, false, "ACL"},
		"no leader": {func(b *broker) { b.Fault(kfake.Fault{Keys: fetches, Err: kerr.NotLeaderForPartition, Count: -1}) }, true, "partition 0"},
		"silent":    {func(b *broker) { b.ignore(kmsg.Fetch) }, true, "no answer"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBroker(t, kfake.SeedTopics(1, "t"))
			live := b.open(placeOf("t"), pipe.Reading{}, impatient)
			test.spoil(b)
			b.refused(b.failure(live), test.retriable, test.want)
		})
	}
}

// ignore makes the broker take requests of a kind, and never answer them.
func (b *broker) ignore(key kmsg.Key) {
	b.ControlKey(key.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		b.KeepControl()
		return nil, nil, true
	})
}

func TestReadStopsWhenRetentionOvertakesIt(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(1, "t"))
	b.put("t", 0, "a", "b", "c")
	held := b.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.NotLeaderForPartition, Count: -1})
	live := b.open(placeOf("t"), pipe.Reading{})
	b.deleteBefore(2)
	held.Remove()
	b.refused(b.failure(live), false, "up to 2 records")
}

func TestReadNamesTheNearestTopic(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(1, "orders"))
	_, err := b.read(placeOf("ordres"), pipe.Reading{})
	b.refused(err, false, "ordres does not exist", `did you mean "orders"?`)
}

func BenchmarkRead(b *testing.B) {
	const records = 200_000
	k := newBroker(b, kfake.SeedTopics(2, "t"))
	for p := range int32(2) {
		k.put("t", p, slices.Repeat([]string{strings.Repeat("x", 100)}, records/2)...)
	}
	b.SetBytes(100 * records)
	b.ReportAllocs()
	var c pipe.Chunk
	for b.Loop() {
		live := k.open(placeOf("t"), pipe.Reading{UntilEnd: true})
		for !live.AtEnd() {
			for _, p := range live.Partitions() {
				if err := p.Next(b.Context(), &c); !errors.Is(err, pipe.ErrIdle) {
					k.ok(err)
				}
			}
		}
		live.Close()
	}
}
