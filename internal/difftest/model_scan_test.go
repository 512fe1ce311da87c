package difftest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/types"
)

// A record is one line of one reading of a source. A row that has left its record
// behind, in a join or a sort, has one with no file, just for its position.
type record struct {
	sequence *sequence
	position int // in the sequence

	file            string
	partition, line int
	text            string
	key             value
	tombstone       bool
	malformed       bool
	values          []value // an object for each of its rows
}

// A sequence is the records of one reading, or the rows that one step gave.
type sequence struct {
	records []*record
}

func (s *sequence) add(r *record) *record {
	r.sequence, r.position, s.records = s, len(s.records), append(s.records, r)
	return r
}

// noPlace is the place of a row that has left its record behind.
const noPlace = "a row"

func (r *record) place() string {
	if r.file == "" {
		return noPlace
	}
	return fmt.Sprintf("%s:%d", r.file, r.line)
}

func readRecords(files []file, envelope bool) *sequence {
	s := new(sequence)
	for partition, f := range files {
		for i, text := range f.lines {
			if strings.TrimSpace(text) == "" {
				continue
			}
			r := s.add(&record{file: f.name, partition: partition, line: i + 1, text: text})
			v := parseDoc(text)
			if envelope && isObject(v) {
				r.key, v = get(membersOf(v), exactly("key")), get(membersOf(v), exactly("payload"))
				r.tombstone = v == nil
			}
			if r.values = []value{v}; isArray(v) {
				r.values = elementsOf(v)
			}
			r.malformed = !r.tombstone && slices.ContainsFunc(r.values, func(v value) bool { return !isObject(v) })
		}
	}
	return s
}

func (m *model) scan(n *plan.Scan) relation {
	source, files := n.Source, m.data[n.Source.Place.Name.Value]
	if m.readings[source] == nil {
		m.readings[source] = readRecords(files, source.Place.Envelope)
	}
	wantsTombstones := slices.ContainsFunc(n.Columns, func(c plan.ScanColumn) bool { return c.Field.Kind == plan.Tombstone })
	latest := make(map[int]time.Time) // by partition

	// Partitions that have watermarks are read side by side.
	out := relation{ordered: len(files) == 1 || source.Time == nil || !source.Time.Watermark}
	for _, r := range m.readings[source].records {
		if r.malformed {
			m.reject(r)
		}
		if r.malformed || r.tombstone && !wantsTombstones {
			continue
		}
		for _, v := range r.values {
			members := membersOf(v)
			var watermark value
			if clock := source.Time; clock != nil {
				at, ok := r.field(clock.Field, members).(time.Time)
				if !ok || time.Until(at) > clock.MaxFuture {
					m.reject(r)
					continue
				}
				before, started := latest[r.partition]
				if started {
					watermark = before.Add(-clock.Delay)
				}
				if at.After(before) {
					latest[r.partition] = at
				}
			}
			c := make(cells)
			for _, column := range n.Columns {
				switch column.Field.Kind {
				case plan.Watermark:
					c[column.Column] = watermark
				case plan.WholeRow:
					c[column.Column] = v
				default:
					c[column.Column] = r.field(column.Field, members)
				}
			}
			out.rows = append(out.rows, row{c, r})
		}
	}
	return out
}

func (r *record) field(f plan.Field, members []member) value {
	switch f.Kind {
	case plan.Declared, plan.Undeclared:
		v := get(members, f.Name)
		if v == nil && f.Key != plan.NotKey && isObject(r.key) {
			v = get(membersOf(r.key), f.Name)
		} else if v == nil && f.Key == plan.SoleKey {
			v = r.key
		}
		if v == nil && f.NotNull {
			return failed{}
		}
		return cast(v, f.Type, false)
	case plan.Tombstone:
		return r.tombstone
	case plan.MetaPartition:
		return integer(r.partition)
	case plan.MetaOffset:
		return integer(r.line - 1)
	case plan.MetaFile:
		return r.file
	case plan.MetaRaw:
		return r.text
	case plan.MetaKey:
		return cast(r.key, types.Of(types.JSON), false)
	}
	return nil
}
