package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/internal/plan"
)

// What ListOffsets takes for a time.
const listFirst, listEnd = -2, -1

// A topicSet is the topics of a stream, as last seen.
type topicSet struct {
	cluster *Cluster
	client  *kgo.Client
	stream  *plan.Source
	pattern *regexp.Regexp // nil if the stream has one topic

	// Each partition's first offset and high watermark, as of the last survey.
	// They belong to the one who surveys. The maps are never changed.
	first, last map[share]int64

	mu     sync.Mutex
	topics map[string]kmsg.MetadataResponseTopic // never changed
}

func (c *Cluster) newTopicSet(client *kgo.Client, stream *plan.Source) (s *topicSet, err error) {
	s = &topicSet{cluster: c, client: client, stream: stream}
	if stream.Place.Kind == plan.TopicPattern {
		if s.pattern, err = regexp.Compile("^(?:" + stream.Place.Name.Value + ")$"); err != nil {
			return nil, fmt.Errorf("%q is not a regular expression", stream.Place.Name.Shown)
		}
	}
	return s, nil
}

func (s *topicSet) shown(topic string) string { return shownTopic(s.stream.Place, topic) }

func (s *topicSet) explain(err error) error {
	return s.cluster.explain("read topic "+diag.Printable(s.stream.Place.Name.Shown), err)
}

func (s *topicSet) known() map[string]kmsg.MetadataResponseTopic {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.topics
}

func (s *topicSet) reads(topic string) bool { return s.known()[topic].Topic != nil }

func (s *topicSet) topicID(topic string) [16]byte { return s.known()[topic].TopicID }

func (s *topicSet) topicNames() []string { return slices.Sorted(maps.Keys(s.known())) }

// look returns the stream's topics that exist now.
func (s *topicSet) look(ctx context.Context) (map[string]kmsg.MetadataResponseTopic, error) {
	var asked []string
	if s.pattern == nil {
		asked = append(asked, s.stream.Place.Name.Value)
	}
	topics, err := metadata(ctx, s.client, asked...)
	found := make(map[string]kmsg.MetadataResponseTopic)
	for _, t := range topics {
		name := *t.Topic
		own := t.IsInternal || strings.HasPrefix(name, s.cluster.config.groupPrefix) && strings.HasSuffix(name, changelogSuffix)
		if s.pattern != nil && (own || !s.pattern.MatchString(name)) || t.ErrorCode == kerr.UnknownTopicOrPartition.Code {
			continue
		}
		found[name], err = t, errors.Join(err, kerr.ErrorForCode(t.ErrorCode))
	}
	return found, err
}

// discover finds new topics and partitions, and fails if a topic has gone.
func (s *topicSet) discover(ctx context.Context) error {
	ctx, cancel := s.cluster.patiently(ctx)
	defer cancel()
	// Brokers learn of a new topic one by one, so the first that lacks it is not believed.
	const doubts = 5
	for try := 0; ; try++ {
		before := s.known()
		found, err := s.look(ctx)
		if kerr.IsRetriable(err) && sleep(ctx, retryPause) == nil {
			continue
		} else if err != nil {
			return s.explain(err)
		}
		if err = s.compare(before, found); err == nil && s.pattern == nil && len(found) == 0 {
			err = s.missing(ctx)
		}
		if err == nil {
			if before == nil && len(found) == 0 {
				s.cluster.config.log.Warn("no topic matches a pattern yet; it must match the whole name", "pattern", s.stream.Place.Name.Shown)
			}
			s.learn(found)
		}
		if err == nil || try >= doubts || sleep(ctx, retryPause) != nil {
			return err
		}
	}
}

// learn keeps what is newer than it knows: two may be looking at once.
func (s *topicSet) learn(found map[string]kmsg.MetadataResponseTopic) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, t := range s.topics {
		if len(t.Partitions) > len(found[name].Partitions) {
			found[name] = t
		}
	}
	s.topics = found
}

func (s *topicSet) compare(before, now map[string]kmsg.MetadataResponseTopic) error {
	for name, t := range before {
		switch found, exists := now[name]; {
		case !exists && s.pattern != nil:
			return retriablef("topic %s was deleted, with any of its records that were not yet read", s.shown(name))
		case !exists:
			return fmt.Errorf("topic %s was deleted while it was being read; create it again, and restart the pipeline", s.shown(name))
		case found.TopicID != t.TopicID:
			return s.recreated(name)
		}
	}
	return nil
}

func (s *topicSet) recreated(topic string) error {
	return fmt.Errorf("topic %s was deleted and created again, so the pipeline's offsets in it mean nothing; pass --reset to start over", s.shown(topic))
}

func (s *topicSet) missing(ctx context.Context) error {
	name, hint := s.stream.Place.Name, "create it, or check -b"
	all, _ := metadata(ctx, s.client) // only for the hint
	var known []string
	for _, t := range all {
		known = append(known, *t.Topic)
	}
	slices.Sort(known)
	if near := diag.DidYouMean(name.Value, known); near != "" && name.Shown == name.Value {
		hint = near
	}
	return fmt.Errorf("topic %s does not exist at %s; %s", s.shown(name.Value), s.cluster.shown(), hint)
}

// offsetsAt returns each partition's first offset at or after a time, or -1 if it has none.
func (s *topicSet) offsetsAt(ctx context.Context, topics map[string]kmsg.MetadataResponseTopic, millis int64) (map[share]int64, error) {
	ctx, cancel := s.cluster.patiently(ctx)
	defer cancel()
	request := kmsg.NewPtrListOffsetsRequest()
	for name, t := range topics {
		asked := kmsg.ListOffsetsRequestTopic{Topic: name}
		for _, p := range t.Partitions {
			asked.Partitions = append(asked.Partitions, kmsg.ListOffsetsRequestTopicPartition{Partition: p.Partition, CurrentLeaderEpoch: -1, Timestamp: millis})
		}
		request.Topics = append(request.Topics, asked)
	}
	offsets := make(map[share]int64)
	for len(topics) > 0 {
		response, err := request.RequestWith(ctx, s.client)
		if err == nil {
			for _, t := range response.Topics {
				for _, p := range t.Partitions {
					offsets[share{t.Topic, p.Partition}], err = p.Offset, errors.Join(err, kerr.ErrorForCode(p.ErrorCode))
				}
			}
		}
		if !kerr.IsRetriable(err) || sleep(ctx, retryPause) != nil {
			return offsets, s.explain(err)
		}
	}
	return offsets, nil
}

// survey discovers, and then finds where each partition starts and ends.
func (s *topicSet) survey(ctx context.Context) error {
	if err := s.discover(ctx); err != nil {
		return err
	}
	topics := s.known()
	first, err := s.offsetsAt(ctx, topics, listFirst)
	if err != nil {
		return err
	}
	last, err := s.offsetsAt(ctx, topics, listEnd)
	if err == nil {
		s.first, s.last = first, last
	}
	return err
}

// startOffsets returns where the option start points, or nil if that is at the first records.
func (s *topicSet) startOffsets(ctx context.Context) (map[share]int64, error) {
	start := s.stream.Place.Start
	switch {
	case start.Latest:
		return s.last, nil
	case start.Ago != 0:
		start.At = time.Now().Add(-start.Ago)
	case start.At.IsZero():
		return nil, nil
	}
	offsets, err := s.offsetsAt(ctx, s.known(), max(start.At.UnixMilli(), 0))
	for at, offset := range offsets {
		if offset < 0 {
			offsets[at] = s.last[at]
		}
	}
	return offsets, err
}

// checkPosition fails unless a partition can be read from an offset, which was
// saved for a topic of that id. It goes by the last survey.
func (s *topicSet) checkPosition(at share, id [16]byte, next int64) error {
	first, surveyed := s.first[at]
	switch place := fmt.Sprintf("topic %s, partition %d", s.shown(at.topic), at.partition); {
	case !surveyed:
		return retriablef("%s is not known to every broker yet", place)
	case id != [16]byte{} && id != s.topicID(at.topic):
		return s.recreated(at.topic)
	case next < first:
		return fmt.Errorf("%s: retention has deleted %d offsets that were not yet read, from %d to %d; "+
			"pass --reset to start over, or move the group's offset with kafka-consumer-groups to go on without them", place, first-next, next, first-1)
	case next > s.last[at]:
		return fmt.Errorf("%s ends at offset %d, but the pipeline had read it up to %d: it has lost records, or was deleted and created again; "+
			"pass --reset to start over, or move the group's offset with kafka-consumer-groups", place, s.last[at], next)
	}
	return nil
}
