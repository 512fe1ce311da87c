package kafka_test

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/streamsql/streamsql/internal/checkpoint"
	"github.com/streamsql/streamsql/internal/connector/kafka"
	"github.com/streamsql/streamsql/internal/pipe"
	"github.com/streamsql/streamsql/internal/plan"
)

// impatient makes a broker count as down soon.
const impatient = "request.timeout.ms=400"

// A broker is a fake cluster, and a client of it from outside.
type broker struct {
	testing.TB
	*kfake.Cluster
	ctx    context.Context
	client *kgo.Client
	admin  *kadm.Client
}

func newBroker(t testing.TB, options ...kfake.Opt) *broker {
	b := &broker{TB: t, Cluster: kfake.MustCluster(append([]kfake.Opt{kfake.NumBrokers(1)}, options...)...)}
	t.Cleanup(b.Close)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	b.ctx, b.client = ctx, b.newClient()
	b.admin = kadm.NewClient(b.client)
	return b
}

func (b *broker) newClient(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(b.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.MetadataMinAge(10*time.Millisecond), kgo.ProducerLinger(0), kgo.ProducerBatchCompression(kgo.NoCompression()))...)
	b.ok(err)
	b.Cleanup(client.Close)
	return client
}

func (b *broker) ok(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *broker) refused(err error, retriable bool, words ...string) {
	b.Helper()
	if err == nil || kafka.Retriable(err) != retriable || errors.Is(err, io.EOF) {
		b.Fatalf("got %v, want an error with Retriable %v", err, retriable)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			b.Fatalf("%q lacks %q", err, word)
		}
	}
}

func (b *broker) cluster(properties ...string) *kafka.Cluster {
	b.Helper()
	config, err := kafka.Configure(kafka.Settings{
		Brokers: strings.Join(b.ListenAddrs(), ","), Properties: append([]string{"metadata.max.age.ms=20"}, properties...),
	})
	b.ok(err)
	return config.Cluster(plan.Text{})
}

func (b *broker) create(topic string, partitions int32, configs map[string]*string) {
	b.Helper()
	_, err := b.admin.CreateTopic(b.ctx, partitions, 1, configs, topic)
	b.ok(err)
}

func (b *broker) put(topic string, partition int32, values ...string) {
	b.Helper()
	b.putWith(b.client, topic, partition, values...)
}

func (b *broker) putWith(client *kgo.Client, topic string, partition int32, values ...string) {
	b.Helper()
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Topic: topic, Partition: partition, Value: []byte(value)})
	}
	b.ok(client.ProduceSync(b.ctx, records...).FirstErr())
}

func placeOf(topic string) plan.Place {
	return plan.Place{Kind: plan.Topic, Name: plan.Text{Value: topic, Shown: topic}, Format: plan.Raw}
}

func (b *broker) read(place plan.Place, how pipe.Reading, properties ...string) (pipe.Live, error) {
	live, err := b.cluster(properties...).Read(b.ctx, &plan.Source{Name: "s", Place: place}, how)
	if err == nil {
		b.Cleanup(func() { live.Close() })
	}
	return live, err
}

func (b *broker) open(place plan.Place, how pipe.Reading, properties ...string) pipe.Live {
	b.Helper()
	live, err := b.read(place, how, properties...)
	b.ok(err)
	return live
}

// drain reads each partition in turn until it is idle.
func (b *broker) drain(live pipe.Live) (messages []pipe.Message, err error) {
	for _, p := range live.Partitions() {
		for err = nil; err == nil; {
			var c pipe.Chunk
			err = p.Next(b.ctx, &c)
			messages = append(messages, c.Messages...)
		}
		if !errors.Is(err, pipe.ErrIdle) {
			return messages, err
		}
	}
	return messages, nil
}

func valuesOf(messages []pipe.Message) (values []string) {
	for _, m := range messages {
		values = append(values, string(m.Value))
	}
	return values
}

// wantNow checks what a source gives before it is first idle.
func (b *broker) wantNow(live pipe.Live, want ...string) []pipe.Message {
	b.Helper()
	messages, err := b.drain(live)
	b.ok(err)
	if got := valuesOf(messages); !slices.Equal(got, want) {
		b.Fatalf("read %q, want %q", got, want)
	}
	return messages
}

// wantSoon checks what a source gives next, in any order.
func (b *broker) wantSoon(live pipe.Live, want ...string) {
	b.Helper()
	var got []string
	for ; len(got) < len(want) && b.ctx.Err() == nil; time.Sleep(time.Millisecond) {
		messages, err := b.drain(live)
		b.ok(err)
		got = append(got, valuesOf(messages)...)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		b.Fatalf("read %q, want %q", got, want)
	}
}

// failure reads a source until it fails.
func (b *broker) failure(live pipe.Live) (err error) {
	for ; err == nil && b.ctx.Err() == nil; time.Sleep(time.Millisecond) {
		_, err = b.drain(live)
	}
	return err
}

// saved is a checkpoint.Saved in memory.
type saved map[string][]byte

func (s saved) Get(key string) ([]byte, error) { return s[key], nil }

func (s saved) Scan(prefix string, visit func(string, []byte) error) (err error) {
	for _, key := range slices.Sorted(maps.Keys(s)) {
		if strings.HasPrefix(key, prefix) {
			err = errors.Join(err, visit(key, s[key]))
		}
	}
	return err
}

// run is one run of a pipeline: it reads what there is, and commits.
func (b *broker) run(state saved, place plan.Place, table bool, want ...string) []pipe.Message {
	b.Helper()
	ledger := checkpoint.NewLedger(state)
	live := b.open(place, pipe.Reading{Ledger: ledger, Table: table})
	messages := b.wantNow(live, want...)
	b.ok(live.Save())
	for _, change := range ledger.Take() {
		state[change.Key] = change.Value
	}
	b.ok(live.Save())
	if again := ledger.Take(); len(again) > 0 {
		b.Fatalf("saved %q again", again)
	}
	b.ok(live.Close())
	return messages
}
