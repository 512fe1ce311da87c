package kafka

import (
	"context"

	"github.com/streamsql/streamsql/internal/pipe"
)

// reportMark is the metadata of offsets that nothing resumes from.
const reportMark = "streamsql: for lag tools only"

// Report commits the positions of the sources that this cluster's Read has opened
// to the pipeline's group, for tools that show lag. Call it just after a commit.
// It costs one request, on a connection that is open already.
func (c *Cluster) Report(ctx context.Context, pipeline string, sources []pipe.Live) error {
	offsets, readers := make(map[share]groupOffset), make(map[string]*reader)
	var last *reader
	for _, source := range sources {
		r, ok := source.(*reader)
		if !ok || r.cluster != c {
			continue
		}
		for at, next := range r.positions() {
			if other, shared := offsets[at]; !shared || next < other.offset {
				offsets[at] = groupOffset{offset: next, metadata: reportMark}
			}
			readers[at.topic], last = r, r
		}
	}
	if last == nil {
		return nil
	}
	return c.setOffsets(ctx, last.client, c.config.groupPrefix+pipeline, offsets, func(topic string) [16]byte { return readers[topic].topics.topicID(topic) })
}
