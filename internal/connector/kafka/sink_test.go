package kafka_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/streamsql/streamsql/internal/connector/kafka"
	"github.com/streamsql/streamsql/internal/format/header"
	"github.com/streamsql/streamsql/internal/pipe"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

// texts returns a vector in which "null" is NULL.
func texts(values ...string) *vec.Vector {
	v := vec.New(types.Text, len(values))
	for i, value := range values {
		if v.Text[i] = []byte(value); value == "null" {
			v.State[i] = vec.Null
		}
	}
	return v
}

func ints(values ...int64) *vec.Vector {
	v := vec.New(types.Ints, len(values))
	copy(v.Ints, values)
	return v
}

func rowsOf(values ...string) *pipe.Rows {
	return &pipe.Rows{Sel: new(vec.Arena).All(len(values)), Fields: []*vec.Vector{texts(values...)}}
}

func outputTo(topic string) *plan.Output {
	return &plan.Output{Name: "out", Place: placeOf(topic), Fields: []plan.OutputField{{Expr: &plan.Column{T: types.Of(types.Bytes)}}}}
}

func (b *broker) writer(out *plan.Output, properties ...string) (kafka.Session, pipe.Writer) {
	b.Helper()
	session, err := b.cluster(properties...).Plain(b.ctx)
	b.ok(err)
	b.Cleanup(func() { session.Close() })
	sink, err := session.Sink(out)
	b.ok(err)
	return session, sink.NewWriter()
}

// write does what the engine does with a batch, and returns why rows were rejected.
func write(w pipe.Writer, all *pipe.Rows) (faults []string, err error) {
	rows := *all
	w.Check(&rows, func(row int32, f *vec.Fault) {
		faults = append(faults, f.Message)
		all.Sel[slices.Index(all.Sel, row)] = -1
	})
	if faults != nil {
		rows.Sel = slices.DeleteFunc(rows.Sel, func(row int32) bool { return row < 0 })
	}
	w.Add(&rows)
	return faults, w.Flush()
}

func (b *broker) deliver(out *plan.Output, rows *pipe.Rows, properties ...string) (faults []string) {
	b.Helper()
	session, w := b.writer(out, properties...)
	faults, err := write(w, rows)
	b.ok(err)
	b.ok(session.Commit(b.ctx, nil))
	return faults
}

func (b *broker) contents(topic string) []pipe.Message {
	b.Helper()
	messages, err := b.drain(b.open(placeOf(topic), pipe.Reading{}))
	b.ok(err)
	return messages
}

func TestSinkWritesRecordsByteForByte(t *testing.T) {
	b, rows := newBroker(t), rowsOf("\xff\n", "", "null")
	var kept []byte
	for _, h := range [][2]string{{"twice", "1"}, {"old", "1"}, {"twice", "\xfe"}, {"old", "2"}} {
		kept = header.Append(kept, h[0], []byte(h[1]))
	}
	rows.Key, rows.Timestamp = texts("\x00\xff", "", "null"), ints(0, 1000, 2999)
	rows.KeptHeaders, rows.Headers = texts(string(kept), "null", "null"), texts(`{"new":7,"old":"é"}`, `{"empty":"","none":null}`, "null")
	b.deliver(outputTo("t"), rows, "num.partitions=1")
	h := func(name, value string) pipe.Header { return pipe.Header{Name: name, Value: []byte(value)} }
	want := []pipe.Message{
		{Topic: "t", Key: []byte("\x00\xff"), Value: []byte("\xff\n"), Headers: []pipe.Header{h("twice", "1"), h("old", "é"), h("twice", "\xfe"), h("new", "7")}},
		{Topic: "t", Offset: 1, Timestamp: 1, Key: []byte{}, Value: []byte{}, Headers: []pipe.Header{h("empty", ""), {Name: "none"}}},
		{Topic: "t", Offset: 2, Timestamp: 2},
	}
	if got := b.contents("t"); !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %#v\nwant %#v", got, want)
	}
}

func TestSinkPicksPartitions(t *testing.T) {
	b, rows := newBroker(t), rowsOf("a", "b", "c", "d", "e")
	// Java's murmur2 of these keys is -973932308 and -790332482.
	rows.Key, rows.Partition = texts("21", "foobar", "null", "null", "null"), ints(0, 0, 3, 10, 5)
	b.deliver(outputTo("t"), rows, "num.partitions=7")
	got := map[string]int32{}
	for _, m := range b.contents("t") {
		got[string(m.Value)] = m.Partition
	}
	if want := map[string]int32{"a": (1<<31 - 973932308) % 7, "b": (1<<31 - 790332482) % 7, "c": 3, "d": 3, "e": 5}; !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestSinkWritesOnlyWhatIsAdded(t *testing.T) {
	b := newBroker(t, kfake.SeedTopics(1, "t"))
	session, w := b.writer(outputTo("t"))
	for _, sel := range [][]int32{{1}, nil, {0, 2}, nil} {
		rows := rowsOf("a", "b", "c")
		w.Check(rows, func(_ int32, f *vec.Fault) { t.Error(f) })
		if rows.Sel = sel; sel != nil {
			w.Add(rows)
		}
	}
	b.ok(w.Flush())
	b.ok(session.Commit(b.ctx, nil))
	b.wantNow(b.open(placeOf("t"), pipe.Reading{}), "b", "a", "c")
}

func TestSinkComputesTopics(t *testing.T) {
	b, out, rows := newBroker(t), outputTo(""), rowsOf("1", "2", "3", "4", "5")
	out.Target, out.Inputs = &plan.Column{}, []plan.Place{{Kind: plan.TopicPattern, Name: plan.Text{Value: "in.*"}}}
	rows.Target = texts("a", "no good", "bin", "input", "a")
	faults := b.deliver(out, rows)
	if len(faults) != 2 || !strings.Contains(faults[0], `"no good"`) || !strings.Contains(faults[1], "the job reads it") {
		t.Fatalf("rejected %q", faults)
	}
	b.wantNow(b.open(placeOf("a"), pipe.Reading{}), "1", "5")
	b.wantNow(b.open(placeOf("bin"), pipe.Reading{}), "3")
}

func TestSinkTakesWhatItsTopicAllows(t *testing.T) {
	for _, limit := range []int{1000, 3_000_000} {
		b := newBroker(t)
		b.create("t", 1, map[string]*string{"max.message.bytes": new(fmt.Sprint(limit))})
		var values []string
		for size := limit - 80; size < limit-68; size++ {
			values = append(values, strings.Repeat("x", size))
		}
		faults := b.deliver(outputTo("t"), rowsOf(values...), "compression.type=none")
		if len(faults) == 0 || len(faults) == len(values) || !strings.Contains(faults[0], fmt.Sprintf("takes %d bytes", limit+1)) {
			t.Fatalf("rejected %q", faults)
		}
		if got := len(b.contents("t")); got != len(values)-len(faults) {
			t.Fatalf("%d records of %d were written, and %d rejected", got, len(values), len(faults))
		}
	}
}

func TestSinkFailsItsCommit(t *testing.T) {
	refuse := func(code *kerr.Error) func(*broker) {
		return func(b *broker) { b.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: code, Count: -1}) }
	}
	for name, test := range map[string]struct {
		spoil     func(*broker)
		retriable bool
		want      string
	}{
		"down":    {(*broker).Close, true, "brokers are up"},
		"silent":  {func(b *broker) { b.ignore(kmsg.Produce) }, true, "no answer"},
		"denied":  {refuse(kerr.TopicAuthorizationFailed), false, "ACL"},
		"invalid": {refuse(kerr.InvalidRecord), false, "write topic t"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBroker(t)
			session, w := b.writer(outputTo("t"), impatient)
			test.spoil(b)
			_, _ = write(w, rowsOf("a")) // the error may come now, and must come again
			b.refused(session.Commit(b.ctx, nil), test.retriable, test.want)
		})
	}
}

func TestSinkHoldsLittleForASilentBroker(t *testing.T) {
	b := newBroker(t)
	_, w := b.writer(outputTo("t"), impatient)
	b.ignore(kmsg.Produce)
	var err error
	for megabytes := 0; err == nil && megabytes < 40; megabytes++ {
		_, err = write(w, rowsOf(strings.Repeat("x", 1e6)))
	}
	b.refused(err, true, "no answer")
}

func BenchmarkSink(b *testing.B) {
	k := newBroker(b, kfake.BlackholeProduce())
	session, w := k.writer(outputTo("t"))
	rows := rowsOf(slices.Repeat([]string{strings.Repeat("x", 100)}, 2000)...)
	b.SetBytes(100 * 2000)
	b.ReportAllocs()
	for b.Loop() {
		_, err := write(w, rows)
		k.ok(err)
	}
	k.ok(session.Commit(b.Context(), nil))
}
