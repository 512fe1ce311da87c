package engine

import (
	"context"
	"slices"

	"github.com/streamsql/streamsql/internal/format"
	"github.com/streamsql/streamsql/internal/pipe"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

// A topicSource reads the files that stand for topics. Some may hold values and
// some records, so it has a source for each kind.
type topicSource struct {
	kinds      [2]format.Growing // of values, and of records
	partitions []*topicPartition
}

// A topicPartition is a partition of one of the kinds, renumbered among all.
type topicPartition struct {
	format.Cursor
	topic        []byte
	envelope     bool
	kind         int
	index, inner int // its number among all, and in its kind
}

// newTopicSource takes an input for each file.
func newTopicSource(source *plan.Source, files []topicFile, inputs []format.Input, limits format.Limits) pipe.Source {
	s := newTopics(source, limits)
	for i, f := range files {
		s.add(f, inputs[i], format.Resumption{})
	}
	return s
}

// newTopics returns a source that has no files yet.
func newTopics(source *plan.Source, limits format.Limits) *topicSource {
	s := &topicSource{}
	for kind, envelope := range []bool{false, true} {
		local := *source
		local.Place.Envelope, local.Place.Lines = envelope, true
		s.kinds[kind] = format.NewGrowing(&local, limits)
	}
	return s
}

func (s *topicSource) add(f topicFile, input format.Input, r format.Resumption) format.Cursor {
	p := &topicPartition{topic: []byte(f.topic), envelope: f.envelope, index: len(s.partitions)}
	if f.envelope {
		p.kind = 1
	}
	p.inner = s.kinds[p.kind].Len()
	p.Cursor = s.kinds[p.kind].Add(input, r)
	s.partitions = append(s.partitions, p)
	return p
}

func (s *topicSource) Partitions() []pipe.Partition {
	partitions := make([]pipe.Partition, len(s.partitions))
	for i, p := range s.partitions {
		partitions[i] = p
	}
	return partitions
}

func (s *topicSource) NewDecoder(fields []plan.Field) pipe.Decoder {
	d := &topicDecoder{source: s, fields: fields}
	for _, kind := range s.kinds {
		d.kinds = append(d.kinds, kind.NewDecoder(fields))
	}
	return d
}

func (s *topicSource) Warnings() []string {
	var warnings []string
	for _, kind := range s.kinds {
		for _, warning := range kind.Warnings() {
			if !slices.Contains(warnings, warning) {
				warnings = append(warnings, warning)
			}
		}
	}
	return warnings
}

func (p *topicPartition) Next(ctx context.Context, c *pipe.Chunk) error {
	err := p.Cursor.Next(ctx, c)
	c.Partition = p.index
	return err
}

type topicDecoder struct {
	source *topicSource
	fields []plan.Field
	kinds  []pipe.Decoder

	// The chunk that is loaded.
	chunk     pipe.Chunk
	partition *topicPartition
	arena     *vec.Arena
	rows      int
}

func (d *topicDecoder) Load(c *pipe.Chunk, a *vec.Arena) pipe.Loaded {
	d.chunk, d.partition, d.arena = *c, d.source.partitions[c.Partition], a
	d.chunk.Partition = d.partition.inner
	loaded := d.kinds[d.partition.kind].Load(&d.chunk, a)
	d.rows = len(loaded.Origin)
	return loaded
}

func (d *topicDecoder) Column(field int, sel []int32) *vec.Vector {
	switch kind := d.fields[field].Kind; {
	case kind == plan.MetaTopic:
		v := d.arena.Vector(types.Text, d.rows)
		for _, row := range sel {
			v.Text[row] = d.partition.topic
		}
		return v
	case kind == plan.MetaPartition && !d.partition.envelope:
		v := d.arena.Vector(types.Ints, d.rows)
		clear(v.Ints)
		return v
	}
	return d.kinds[d.partition.kind].Column(field, sel)
}

func (d *topicDecoder) Record(number int32) pipe.Record {
	return d.kinds[d.partition.kind].Record(number)
}
