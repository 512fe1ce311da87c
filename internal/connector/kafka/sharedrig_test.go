package kafka

import (
	"context"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/streamsql/streamsql/internal/plan"
)

// A rig is a broker for copies of the pipeline p, which write to the topic out.
type rig struct {
	*testing.T
	ctx    context.Context
	broker *kfake.Cluster
	client *kgo.Client
	admin  *kadm.Client
	mute   atomic.Bool // the broker acts on requests, but hangs up instead of answering
}

type rigListener struct {
	net.Listener
	mute *atomic.Bool
}

type rigConn struct {
	net.Conn
	mute *atomic.Bool
}

func (l rigListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return rigConn{conn, l.mute}, err
}

func (c rigConn) Write(b []byte) (int, error) {
	if c.mute.Load() {
		c.Close()
	}
	return c.Conn.Write(b)
}

func newRig(t *testing.T, options ...kfake.Opt) *rig {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	r := &rig{T: t, ctx: ctx}
	var err error
	r.broker, err = kfake.NewCluster(append(options, kfake.NumBrokers(1), kfake.SeedTopics(1, "out"), kfake.GroupMinSessionTimeout(time.Millisecond),
		kfake.ListenFn(func(network, address string) (net.Listener, error) {
			l, err := net.Listen(network, address)
			return rigListener{l, &r.mute}, err
		}))...)
	r.ok(err)
	t.Cleanup(r.broker.Close)
	r.client = r.newClient(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(10*time.Millisecond), kgo.UnknownTopicRetries(-1))
	r.admin = kadm.NewClient(r.client)
	return r
}

func (r *rig) newClient(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(r.broker.ListenAddrs()...))...)
	r.ok(err)
	r.Cleanup(client.Close)
	return client
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// refused checks an error's kind and words.
func (r *rig) refused(err error, retriable bool, words ...string) {
	r.Helper()
	if err == nil || Retriable(err) != retriable || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(err.Error(), w) }) {
		r.Fatalf("got %v (retriable: %v); want %q (retriable: %v)", err, Retriable(err), words, retriable)
	}
}

// rigBrief is the session timeout of a copy that is going to freeze or die for good.
// The usual timeouts outlast the rig, so a test that waited for one would fail.
const rigBrief = "session.timeout.ms=1500"

// cluster returns the cluster as one copy sees it.
func (r *rig) cluster(instance string, properties ...string) *Cluster {
	config, err := Configure(Settings{Brokers: r.broker.ListenAddrs()[0], Properties: append([]string{
		"group.instance.id=" + instance, "heartbeat.interval.ms=30", "metadata.max.age.ms=100",
		"session.timeout.ms=120000", "transaction.timeout.ms=120000",
	}, properties...)})
	r.ok(err)
	return config.Cluster(plan.Text{})
}

// freeze keeps a copy's heartbeats from the broker, as if its process were
// stopped, and keeps it from learning of that.
func (r *rig) freeze(instance string) (thaw func()) {
	var thawed atomic.Bool
	r.broker.ControlKey(kmsg.Heartbeat.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.broker.KeepControl()
		if id := request.(*kmsg.HeartbeatRequest).InstanceID; id == nil || *id != instance || thawed.Load() {
			return nil, nil, false
		}
		return request.ResponseKind(), nil, true
	})
	return func() { thawed.Store(true) }
}

// loseNextEnd mutes the broker at the next EndTxn, which takes effect or not.
func (r *rig) loseNextEnd(takesEffect bool) {
	var once sync.Once
	r.broker.ControlKey(kmsg.EndTxn.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		r.broker.KeepControl()
		once.Do(func() { r.mute.Store(true) })
		if r.mute.Load() && !takesEffect {
			return nil, net.ErrClosed, true
		}
		return nil, nil, false
	})
}

// kill drops a copy's connections without a word to the broker.
func (r *rig) kill(t *transactor, m *member, i *instance) {
	if m != nil {
		m.fail(errSessionClosed)
	}
	t.stop()
	i.release()
}

func (r *rig) until(done func() bool) {
	r.Helper()
	for !done() {
		r.ok(sleep(r.ctx, 5*time.Millisecond))
	}
}

// wantOutput checks, in any order, all that a read_committed reader finds in out.
// It fails too if a transaction is left open.
func (r *rig) wantOutput(want ...string) {
	r.Helper()
	reader := r.newClient(kgo.ConsumeTopics("out"), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(50*time.Millisecond))
	end := &kgo.Record{Topic: "out", Key: []byte("end")}
	r.ok(reader.ProduceSync(r.ctx, end).FirstErr())
	var got []string
	for last := int64(-1); last < end.Offset; {
		fetches := reader.PollFetches(r.ctx)
		r.ok(fetches.Err())
		for record := range fetches.RecordsAll() {
			if last = record.Offset; record.Key == nil {
				got = append(got, string(record.Value))
			}
		}
	}
	slices.Sort(got)
	if want = slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		r.Fatalf("got %d records, want %d:\n%.500s\n%.500s", len(got), len(want), strings.Join(got, " "), strings.Join(want, " "))
	}
}

func rigNumbers(prefix string, from, to int) (values []string) {
	for n := from; n < to; n++ {
		values = append(values, prefix+strconv.Itoa(n))
	}
	return values
}
