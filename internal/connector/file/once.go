package file

import (
	"context"
	"errors"
	"io"

	"github.com/streamsql/streamsql/internal/pipe"
)

// Once returns a source of one partition as a live source that keeps no position,
// and that ends when the partition does. It is for the places that IsStream reports.
func Once(s pipe.Source) pipe.Live {
	return &once{Source: s, Partition: s.Partitions()[0]}
}

type once struct {
	pipe.Source
	pipe.Partition
	ended bool
}

func (o *once) Partitions() []pipe.Partition { return []pipe.Partition{o} }

func (o *once) Next(ctx context.Context, c *pipe.Chunk) error {
	err := o.Partition.Next(ctx, c)
	o.ended = errors.Is(err, io.EOF)
	return err
}

func (o *once) Save() error { return nil }
func (o *once) AtEnd() bool { return o.ended }
func (o *once) Lag() int64  { return 0 }
