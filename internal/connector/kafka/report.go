package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"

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

// CheckFirstRun is for a pipeline whose only record is a state folder, when that is
// empty. It fails if the pipeline has run with its positions on this cluster, since
// it would start over and replace its files. What the user may not see is passed over.
func (c *Cluster) CheckFirstRun(ctx context.Context, pipeline string) error {
	n, err := c.namesOf(pipeline)
	if err != nil {
		return err
	}
	client, err := c.connect(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	refuse := func(where string) error {
		return fmt.Errorf("pipeline %s has its positions in %s, but with --state keeps them in a folder, which cannot take them over; "+
			"run it without --state, or move its files away and pass --reset to start over", pipeline, where)
	}
	binding, reported, err := c.offsetKinds(ctx, client, n)
	if binding {
		return refuse("group " + n.group)
	} else if err != nil && !errors.Is(err, kerr.GroupAuthorizationFailed) {
		return err
	}
	l, err := c.findChangelog(ctx, client, n)
	if err != nil && !errors.Is(err, kerr.TopicAuthorizationFailed) {
		return err
	}
	if l != nil {
		if live, err := l.tombstones(ctx); err != nil {
			return err
		} else if len(live) > 0 {
			return refuse("topic " + n.changelog)
		}
	}
	if reported {
		c.config.log.Warn("the pipeline has run before, but its state folder is empty, so it starts over", "pipeline", pipeline)
	}
	return nil
}
