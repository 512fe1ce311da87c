package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/internal/plan"
)

const (
	// defaultBatchLimit is the lowest default that max.message.bytes has had.
	defaultBatchLimit = 1000012
	// maxBatchLimit leaves room in the largest request that a broker takes by default.
	maxBatchLimit = 99 << 20

	// retryPause is the wait before asking again for what a broker will soon have.
	retryPause = 50 * time.Millisecond
)

// shownTopic returns a topic of a place, without the value of any variable.
func shownTopic(place plan.Place, topic string) string {
	if rest, ok := strings.CutPrefix(topic, place.Name.Value); ok && place.Kind == plan.Topic {
		topic = place.Name.Shown + rest
	}
	return diag.Printable(topic)
}

// metadata describes topics, or with none all. Unlike kadm, it uses no cache.
func metadata(ctx context.Context, client *kgo.Client, topics ...string) ([]kmsg.MetadataResponseTopic, error) {
	request := kmsg.NewPtrMetadataRequest()
	for _, topic := range topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	for _, t := range response.Topics {
		if t.Topic == nil {
			return nil, errors.New("the broker described a topic without its name")
		}
	}
	if len(response.Topics) < len(topics) {
		return nil, errors.New("the broker did not describe the topic")
	}
	return response.Topics, nil
}

// describe returns a topic, or the error that the broker has for it.
func describe(ctx context.Context, client *kgo.Client, topic string) (kmsg.MetadataResponseTopic, error) {
	topics, err := metadata(ctx, client, topic)
	if err != nil {
		return kmsg.MetadataResponseTopic{}, err
	}
	return topics[0], kerr.ErrorForCode(topics[0].ErrorCode)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// prepareTopic creates a topic if it is missing, and returns the size of its largest batch.
func (c *Cluster) prepareTopic(ctx context.Context, client *kgo.Client, topic, shown string) (limit int, err error) {
	ctx, cancel := c.patiently(ctx)
	defer cancel()
	_, err = describe(ctx, client, topic)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		if err = c.createTopic(ctx, client, topic, shown); err != nil {
			return 0, err
		}
		_, err = describe(ctx, client, topic)
	}
	for kerr.IsRetriable(err) && sleep(ctx, retryPause) == nil { // brokers learn of a new topic one by one
		_, err = describe(ctx, client, topic)
	}
	if err == nil {
		limit, err = c.describeLimit(ctx, client, topic)
	}
	if err != nil {
		return 0, c.explain("write topic "+shown, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.batchLimit[topic] = limit
	return limit, nil
}

func (c *Cluster) createTopic(ctx context.Context, client *kgo.Client, topic, shown string) error {
	_, err := kadm.NewClient(client).CreateTopic(ctx, int32(c.config.partitions), int16(c.config.replicas), nil, topic)
	switch {
	case err == nil:
		c.config.log.Info("created a topic", "topic", shown)
	case errors.Is(err, kerr.TopicAlreadyExists):
	case errors.Is(err, kerr.InvalidReplicationFactor), errors.Is(err, kerr.InvalidPartitions), errors.Is(err, kerr.PolicyViolation):
		return fmt.Errorf("%w; create it yourself, or set -X num.partitions and -X replication.factor", c.explain("create topic "+shown, err))
	default:
		return c.explain("create topic "+shown, err)
	}
	return nil
}

// describeLimit returns a topic's max.message.bytes. If the user may not see it, it is taken to be the default.
func (c *Cluster) describeLimit(ctx context.Context, client *kgo.Client, topic string) (int, error) {
	stated := min(c.config.maxMessage, maxBatchLimit)
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{
		{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: []string{"max.message.bytes"}},
	}
	for {
		response, err := request.RequestWith(ctx, client)
		if err != nil {
			return 0, err
		}
		for _, resource := range response.Resources {
			err = kerr.ErrorForCode(resource.ErrorCode)
			for _, config := range resource.Configs {
				if config.Name != "max.message.bytes" || config.Value == nil {
					continue
				}
				if limit, err := strconv.Atoi(*config.Value); err == nil {
					return min(limit, cmp.Or(stated, maxBatchLimit)), nil
				}
			}
		}
		if !kerr.IsRetriable(err) {
			return cmp.Or(stated, defaultBatchLimit), nil
		}
		if sleep(ctx, retryPause) != nil {
			return 0, err
		}
	}
}

// batchLimitOf tells franz-go how large a topic's batches may be. It takes no less than 512.
func (c *Cluster) batchLimitOf(topic string) int32 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return int32(max(cmp.Or(c.batchLimit[topic], defaultBatchLimit), 512))
}
