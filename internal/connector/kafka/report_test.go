package kafka

import (
	"testing"

	"github.com/streamsql/streamsql/internal/pipe"
)

func TestReportShowsLagAndBindsNothing(t *testing.T) {
	r := newSharedRig(t)
	r.feed("in", 0, 12)
	cluster := r.cluster("a")
	var sources []pipe.Live
	for _, partitions := range []int{2, 1} { // two readings of one topic, of which the second is behind
		source, err := cluster.Read(r.ctx, rigStream("", "in"), pipe.Reading{})
		r.ok(err)
		defer source.Close()
		for _, p := range source.Partitions()[:partitions] {
			r.ok(p.Next(r.ctx, &pipe.Chunk{}))
		}
		sources = append(sources, source)
	}
	r.ok(cluster.Report(r.ctx, "p", sources))
	offsets, err := r.admin.FetchOffsets(r.ctx, "streamsql.p")
	r.ok(err)
	for partition, want := range []int64{2, 0, 0, 0, 0, 0} {
		if got, ok := offsets.Lookup("in", int32(partition)); !ok || got.At != want {
			t.Errorf("partition %d is at %d (%v), want %d", partition, got.At, ok, want)
		}
	}

	r.ok(r.counter(cluster, SessionOptions{}, 0).Close())
	r.refused(r.drain("a"), false, "a changelog or a state folder", "--reset")
}
