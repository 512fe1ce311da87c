package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/streamsql/streamsql/internal/diag"
)

// A groupOffset is what a group has committed for a partition.
type groupOffset struct {
	offset   int64
	metadata string
	unstable bool // an open transaction may still move it, so the rest is unknown
}

func byTopic(shares iter.Seq[share]) map[string][]int32 {
	partitions := make(map[string][]int32)
	for s := range shares {
		partitions[s.topic] = append(partitions[s.topic], s.partition)
	}
	return partitions
}

// groupOffsets returns a group's offsets for some shares or, with none, all that
// it has. Only shares that are asked for are ever unstable.
func (c *Cluster) groupOffsets(ctx context.Context, client *kgo.Client, group string, shares ...share) (map[share]groupOffset, error) {
	ctx, cancel := c.patiently(ctx)
	defer cancel()
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group, request.RequireStable = group, len(shares) > 0
	for topic, partitions := range byTopic(slices.Values(shares)) {
		request.Topics = append(request.Topics, kmsg.OffsetFetchRequestTopic{Topic: topic, Partitions: partitions})
	}
	action := "read the offsets of group " + group
	ask := func() (*kmsg.OffsetFetchResponse, error) {
		response, err := request.RequestWith(ctx, client)
		if err != nil {
			return nil, err
		}
		return response, kerr.ErrorForCode(response.ErrorCode)
	}
	response, err := ask()
	for kerr.IsRetriable(err) && sleep(ctx, retryPause) == nil { // a new cluster is still making its log of offsets
		response, err = ask()
	}
	offsets := make(map[share]groupOffset)
	if errors.Is(err, kerr.GroupIDNotFound) {
		return offsets, nil
	} else if err != nil {
		return nil, c.explain(action, err)
	}
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			switch err := kerr.ErrorForCode(p.ErrorCode); {
			case errors.Is(err, kerr.UnstableOffsetCommit):
				offsets[share{t.Topic, p.Partition}] = groupOffset{unstable: true}
			case err != nil:
				return nil, c.explain(action, err)
			case p.Offset >= 0:
				o := groupOffset{offset: p.Offset}
				if p.Metadata != nil {
					o.metadata = *p.Metadata
				}
				offsets[share{t.Topic, p.Partition}] = o
			}
		}
	}
	return offsets, nil
}

// setOffsets commits offsets from outside a group, which must have no members.
func (c *Cluster) setOffsets(ctx context.Context, client *kgo.Client, group string, offsets map[share]groupOffset, idOf func(topic string) [16]byte) error {
	if len(offsets) == 0 {
		return nil
	}
	ctx, cancel := c.patiently(ctx)
	defer cancel()
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group = group
	for topic, partitions := range byTopic(maps.Keys(offsets)) {
		t := kmsg.OffsetCommitRequestTopic{Topic: topic, TopicID: idOf(topic)}
		for _, partition := range partitions {
			o := offsets[share{topic, partition}]
			t.Partitions = append(t.Partitions, kmsg.OffsetCommitRequestTopicPartition{Partition: partition, Offset: o.offset, LeaderEpoch: -1, Metadata: &o.metadata})
		}
		request.Topics = append(request.Topics, t)
	}
	response, err := request.RequestWith(ctx, client)
	if err == nil {
		for _, t := range response.Topics {
			for _, p := range t.Partitions {
				err = cmp.Or(err, kerr.ErrorForCode(p.ErrorCode))
			}
		}
	}
	return c.explain("commit the offsets of group "+group, err)
}

// offsetKinds reports whether a pipeline's group has offsets that a shared
// pipeline would resume from, and whether it has any that were only reported.
func (c *Cluster) offsetKinds(ctx context.Context, client *kgo.Client, n names) (binding, reported bool, err error) {
	offsets, err := c.groupOffsets(ctx, client, n.group)
	for _, o := range offsets {
		if o.metadata == reportMark {
			reported = true
		} else {
			binding = true
		}
	}
	return binding, reported, err
}

// prepareReset fails if another copy of the pipeline is running, in either mode.
// A member with this copy's own instance id is its dead predecessor, and is removed.
func (c *Cluster) prepareReset(ctx context.Context, client *kgo.Client, n names, instance string) error {
	ctx, cancel := c.patiently(ctx)
	defer cancel()
	groups, err := kadm.NewClient(client).DescribeGroups(ctx, n.group, n.election)
	if err != nil {
		return c.explain("describe group "+n.group, err)
	}
	for _, group := range groups.Sorted() {
		if group.Err != nil && !errors.Is(group.Err, kerr.GroupIDNotFound) {
			return c.explain("describe group "+group.Group, group.Err)
		}
		var others []string
		for _, m := range group.Members {
			if m.InstanceID == nil {
				others = append(others, m.MemberID)
			} else if *m.InstanceID != instance {
				others = append(others, *m.InstanceID)
			}
		}
		if len(others) > 0 {
			return fmt.Errorf("cannot --reset pipeline %s while group %s has members (%s); stop every copy first, and if one has crashed, wait for its session timeout",
				n.pipeline, group.Group, diag.Printable(strings.Join(others, ", ")))
		}
		for _, m := range group.Members {
			if err := removeMember(ctx, client, group.Group, m.MemberID, instance); err != nil {
				return c.explain("leave group "+group.Group, err)
			}
		}
	}
	return nil
}

// deleteOffsets deletes the pipeline's group, if it has any offsets.
func (c *Cluster) deleteOffsets(ctx context.Context, client *kgo.Client, n names) error {
	if offsets, err := c.groupOffsets(ctx, client, n.group); len(offsets) == 0 {
		return err
	}
	ctx, cancel := c.patiently(ctx)
	defer cancel()
	_, err := kadm.NewClient(client).DeleteGroup(ctx, n.group)
	switch {
	case errors.Is(err, kerr.GroupIDNotFound):
		return nil
	case errors.Is(err, kerr.NonEmptyGroup):
		return fmt.Errorf("cannot --reset pipeline %s while group %s has members; stop every copy first", n.pipeline, n.group)
	case errors.Is(err, kerr.GroupAuthorizationFailed):
		return fmt.Errorf("cannot --reset pipeline %s: access is denied; this user needs an ACL that allows Delete on group %s", n.pipeline, n.group)
	}
	return c.explain("delete group "+n.group, err)
}
