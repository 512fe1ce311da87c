package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/streamsql/streamsql/internal/checkpoint"
	"github.com/streamsql/streamsql/internal/diag"
)

// A changelog's record is one change to the ledger: its key and value as they
// are, or a tombstone. Each has the header formatHeader, with the format's version
// in decimal, since compaction could drop or reorder a record that spoke for the rest.
const (
	formatHeader    = "streamsql"
	changelogFormat = 1
)

const (
	// changelogRecord is the room that the largest change needs, with its key.
	changelogRecord = checkpoint.MaxValue + 70<<10
	// replayFetch is how many bytes a replay asks for at a time.
	replayFetch = 4 << 20
)

// A changelog is the topic that holds a single pipeline's ledger.
type changelog struct {
	cluster *Cluster
	client  *kgo.Client
	names   names
	id      [16]byte

	keepsTombstones time.Duration // its delete.retention.ms, once checked
}

// findChangelog returns a pipeline's changelog, or nil if it has none.
func (c *Cluster) findChangelog(ctx context.Context, client *kgo.Client, n names) (*changelog, error) {
	l := &changelog{cluster: c, client: client, names: n}
	topic, err := l.describe(ctx, false)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return nil, nil
	}
	l.id = topic.TopicID
	return l, err
}

// describe returns the topic once it has a leader. If it is expected, it waits for it to exist.
func (l *changelog) describe(ctx context.Context, expected bool) (kmsg.MetadataResponseTopic, error) {
	ctx, cancel := l.cluster.patiently(ctx)
	defer cancel()
	for {
		topic, err := describe(ctx, l.client, l.names.changelog)
		switch {
		case err == nil && len(topic.Partitions) > 1:
			return topic, l.unfit(fmt.Sprintf("has %d partitions, and must have 1; delete it, or use another --group-prefix", len(topic.Partitions)))
		case err == nil && (len(topic.Partitions) == 0 || topic.Partitions[0].Leader < 0):
			err = kerr.LeaderNotAvailable
		}
		if !kerr.IsRetriable(err) || !expected && errors.Is(err, kerr.UnknownTopicOrPartition) || sleep(ctx, retryPause) != nil {
			return topic, l.explain(err)
		}
	}
}

func (l *changelog) explain(err error) error {
	return l.cluster.explain("read topic "+l.names.changelog, err)
}

func (l *changelog) unfit(why string) error {
	return fmt.Errorf("topic %s, the changelog of pipeline %s, %s", l.names.changelog, l.names.pipeline, why)
}

func (c *Cluster) createChangelog(ctx context.Context, client *kgo.Client, n names) (*changelog, error) {
	settings := map[string]*string{
		"cleanup.policy":    new("compact"),
		"max.message.bytes": new(strconv.Itoa(defaultBatchLimit)),
		"segment.bytes":     new(strconv.Itoa(64 << 20)), // the newest segment is never compacted
	}
	limited, cancel := c.patiently(ctx)
	defer cancel()
	_, err := kadm.NewClient(client).CreateTopic(limited, 1, int16(c.config.replicas), settings, n.changelog)
	if err == nil {
		c.config.log.Info("created a topic", "topic", n.changelog)
	} else if err = c.explain("create topic "+n.changelog, err); Retriable(err) || ctx.Err() != nil {
		return nil, err
	} else if !errors.Is(err, kerr.TopicAlreadyExists) {
		return nil, fmt.Errorf("%w; or create it yourself, with 1 partition and cleanup.policy=compact", err)
	}
	l := &changelog{cluster: c, client: client, names: n}
	topic, err := l.describe(ctx, true)
	l.id = topic.TopicID
	return l, err
}

// checkSettings fails if the topic would lose state, or refuse it.
func (l *changelog) checkSettings(ctx context.Context) error {
	ctx, cancel := l.cluster.patiently(ctx)
	defer cancel()
	settings, err := l.settings(ctx)
	for kerr.IsRetriable(err) && sleep(ctx, retryPause) == nil { // brokers learn of a new topic one by one
		settings, err = l.settings(ctx)
	}
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		return l.unfit("has settings that this user may not see; it needs an ACL that allows DescribeConfigs on the topic")
	} else if err != nil {
		return l.explain(err)
	}
	if policy := settings["cleanup.policy"]; policy != "compact" {
		return l.unfit(fmt.Sprintf("has cleanup.policy=%s, which would delete state as it ages; set it to compact", diag.Printable(policy)))
	}
	limit, err := strconv.Atoi(settings["max.message.bytes"])
	if err == nil && limit < changelogRecord {
		return l.unfit(fmt.Sprintf("has max.message.bytes=%d, too few for its records; set it to %d or more", limit, changelogRecord))
	}
	l.cluster.mu.Lock()
	l.cluster.batchLimit[l.names.changelog] = max(min(limit, defaultBatchLimit), changelogRecord)
	l.cluster.mu.Unlock()
	// If the broker does not say, it is 0, and no folder is trusted to catch up.
	millis, _ := strconv.ParseInt(settings["delete.retention.ms"], 10, 64)
	l.keepsTombstones = time.Duration(min(millis, 1<<42)) * time.Millisecond
	return nil
}

func (l *changelog) settings(ctx context.Context) (map[string]string, error) {
	described, err := kadm.NewClient(l.client).DescribeTopicConfigs(ctx, l.names.changelog)
	if err != nil {
		return nil, err
	}
	topic, err := described.On(l.names.changelog, nil)
	settings := make(map[string]string)
	for _, setting := range topic.Configs {
		settings[setting.Key] = setting.MaybeValue()
	}
	return settings, errors.Join(err, topic.Err)
}

// bounds returns the first offset and the high watermark. The last stable offset
// would not do: an open transaction holds it back before committed ones.
func (l *changelog) bounds(ctx context.Context) (start, end int64, err error) {
	ctx, cancel := l.cluster.patiently(ctx)
	defer cancel()
	list := func(how func(context.Context, ...string) (kadm.ListedOffsets, error)) (int64, error) {
		for {
			listed, err := how(ctx, l.names.changelog)
			found, ok := listed.Lookup(l.names.changelog, 0)
			if err == nil {
				err = found.Err
			}
			if err == nil && !ok {
				err = kerr.UnknownTopicOrPartition
			}
			if !kerr.IsRetriable(err) || sleep(ctx, retryPause) != nil {
				return found.Offset, l.explain(err)
			}
		}
	}
	admin := kadm.NewClient(l.client)
	if start, err = list(admin.ListStartOffsets); err == nil {
		end, err = list(admin.ListEndOffsets)
	}
	return start, end, err
}

// replay visits the committed changes between two offsets, a few megabytes at a
// time, each lot with the offset after it. It fetches by itself, because a consumer
// is not told when it has passed a tail that is aborted or compacted away.
func (l *changelog) replay(ctx context.Context, from, to int64, visit func(changes []checkpoint.Change, next int64) error) error {
	topic, err := l.describe(ctx, true)
	if err != nil {
		return err
	}
	leader := l.client.Broker(int(topic.Partitions[0].Leader))
	for moved := time.Now(); from < to; {
		records, next, err := l.fetch(ctx, leader, from)
		if err != nil {
			return l.explain(err)
		}
		if next <= from {
			if time.Since(moved) > l.cluster.config.timeouts.request {
				return retriablef("%w", l.unfit(fmt.Sprintf("cannot be read past offset %d, where a transaction is still open", from)))
			}
			continue
		}
		changes := make([]checkpoint.Change, len(records))
		for i, r := range records {
			if changes[i], err = l.changeOf(r); err != nil {
				return err
			}
		}
		if err := visit(changes, next); err != nil {
			return err
		}
		from, moved = next, time.Now()
	}
	return nil
}

func (l *changelog) fetch(ctx context.Context, leader *kgo.Broker, from int64) (records []*kgo.Record, next int64, err error) {
	ctx, cancel := l.cluster.patiently(ctx)
	defer cancel()
	asked := kmsg.NewFetchRequestTopicPartition()
	asked.FetchOffset, asked.PartitionMaxBytes = from, replayFetch
	request := kmsg.NewPtrFetchRequest()
	request.IsolationLevel, request.MinBytes, request.MaxBytes, request.MaxWaitMillis = 1, 1, replayFetch, int32(retryPause.Milliseconds())
	request.Topics = []kmsg.FetchRequestTopic{{Topic: l.names.changelog, TopicID: l.id, Partitions: []kmsg.FetchRequestTopicPartition{asked}}}
	response, err := request.RequestWith(ctx, leader)
	if err != nil {
		return nil, from, err
	}
	if len(response.Topics) == 0 || len(response.Topics[0].Partitions) == 0 {
		return nil, from, kerr.ErrorForCode(response.ErrorCode)
	}
	options := kgo.ProcessFetchPartitionOpts{Offset: from, IsolationLevel: kgo.ReadCommitted(), Topic: l.names.changelog}
	fetched, next := kgo.ProcessFetchPartition(options, &response.Topics[0].Partitions[0], kgo.DefaultDecompressor(), nil)
	return fetched.Records, next, fetched.Err
}

func (l *changelog) changeOf(r *kgo.Record) (checkpoint.Change, error) {
	version := 0
	if i := slices.IndexFunc(r.Headers, func(h kgo.RecordHeader) bool { return h.Key == formatHeader }); i >= 0 {
		version, _ = strconv.Atoi(string(r.Headers[i].Value))
	}
	switch {
	case version < 1:
		return checkpoint.Change{}, l.unfit(fmt.Sprintf("has a record at offset %d that streamsql did not write; "+
			"use another --group-prefix, or delete the topic and pass --reset to start over", r.Offset))
	case version > changelogFormat:
		return checkpoint.Change{}, l.unfit(fmt.Sprintf("has format %d, and this release reads only up to %d; "+
			"upgrade streamsql, or delete the topic and pass --reset to start over", version, changelogFormat))
	}
	return checkpoint.Change{Key: string(r.Key), Value: r.Value}, nil
}

func (l *changelog) records(changes []checkpoint.Change) []kgo.Record {
	headers := []kgo.RecordHeader{{Key: formatHeader, Value: []byte(strconv.Itoa(changelogFormat))}}
	records := make([]kgo.Record, len(changes))
	for i, c := range changes {
		records[i] = kgo.Record{Topic: l.names.changelog, Key: []byte(c.Key), Value: c.Value, Headers: headers}
	}
	return records
}

// commit adds changes to the open transaction, or to a new one, and commits it.
// It returns the offset after them. There must be at least one.
func (l *changelog) commit(ctx context.Context, t *transactor, changes []checkpoint.Change) (next int64, err error) {
	records := l.records(changes)
	last := &records[len(records)-1]
	if err := t.producer.produce(records[:len(records)-1]...); err != nil {
		return 0, t.aborted(err)
	}
	if err := t.begin(); err != nil {
		return 0, t.aborted(err)
	}
	// The producer does not tell offsets, so the last record goes past it.
	t.client.Produce(context.Background(), last, func(_ *kgo.Record, err error) {
		_ = t.producer.fail(l.cluster.explain("write topic "+l.names.changelog, err))
	})
	if err := t.commit(ctx, nil); err != nil {
		return 0, err
	}
	return last.Offset + 1, nil
}

// tombstones returns the changes that would empty the changelog.
func (l *changelog) tombstones(ctx context.Context) ([]checkpoint.Change, error) {
	start, end, err := l.bounds(ctx)
	if err != nil {
		return nil, err
	}
	live := make(map[string]struct{})
	err = l.replay(ctx, start, end, func(changes []checkpoint.Change, _ int64) error {
		for _, c := range changes {
			if c.Value == nil {
				delete(live, c.Key)
			} else {
				live[c.Key] = struct{}{}
			}
		}
		return nil
	})
	tombstones := make([]checkpoint.Change, 0, len(live))
	for key := range live {
		tombstones = append(tombstones, checkpoint.Change{Key: key})
	}
	return tombstones, err
}

// empty deletes every key in one transaction. The transactor has fenced the last leader.
func (l *changelog) empty(ctx context.Context, t *transactor) error {
	tombstones, err := l.tombstones(ctx)
	if err == nil && len(tombstones) > 0 {
		_, err = l.commit(ctx, t, tombstones)
	}
	return err
}
