package lookup_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/exec/internal/flow"
	"github.com/streamsql/streamsql/exec/internal/lookup"
	"github.com/streamsql/streamsql/exec/internal/pack"
	"github.com/streamsql/streamsql/exec/internal/pack/packtest"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
	"github.com/streamsql/streamsql/state"
)

const null, failed = packtest.Null, packtest.Failed

// The cells of a row. Those of the stream have only the first three.
const (
	value = iota
	key
	mark
	primary
	keep
	deleted
)

// A setup is a lookup by key. Its condition, if any, is the OR of the marks.
type setup struct {
	schema       packtest.Schema
	stream, rows []*plan.Column
	node         plan.Lookup
	table        *lookup.Table
	workers      int
}

func newSetup(indexed bool, store *state.Store) *setup {
	s := &setup{workers: 1}
	common := func() []*plan.Column {
		return []*plan.Column{s.schema.Add("value", types.String), s.schema.Add("key", types.String), s.schema.Add("mark", types.Boolean)}
	}
	s.stream = common()
	s.rows = append(common(), s.schema.Add("primary", types.BigInt), s.schema.Add("keep", types.Boolean), s.schema.Add("deleted", types.Boolean))
	s.node.Keys = []plan.Expr{s.stream[key]}
	s.node.Table = &plan.Table{Name: "users", Keys: []plan.Expr{s.rows[key]}, Deleted: s.rows[deleted], Keep: []plan.Condition{{Expr: s.rows[keep]}}}
	if indexed {
		s.node.Table.PrimaryKey = []plan.Expr{s.rows[primary]}
	}
	s.table = lookup.NewTable(s.node.Table, []*plan.Column{s.rows[value], s.rows[mark]}, store)
	return s
}

func (s *setup) fill(t *testing.T, chunks ...packtest.Chunk) []packtest.Outcome {
	line := new(flow.Line)
	filler := s.table.Fill(packtest.Feed(s.rows, chunks), line)
	return packtest.Job{Operator: filler, Line: line, Schema: s.schema, Tasks: len(chunks), Workers: s.workers}.Run(t)
}

func (s *setup) prober(chunks ...packtest.Chunk) packtest.Job {
	op := lookup.New(&s.node, packtest.Feed(s.stream, chunks), s.table, []*plan.Column{s.stream[value], s.stream[mark]}, s.workers)
	return packtest.Job{Operator: op, Line: new(flow.Line), Schema: s.schema, Tasks: len(chunks), Workers: s.workers}
}

// A model is a table's rows, in the order of their latest changes.
type model [][]string

// apply returns whether the row is bad.
func (m *model) apply(row []string, identity int, badAfter bool) (bad bool) {
	if row[identity] == null || row[identity] == failed {
		return true
	}
	tombstone := row[deleted] == "1"
	bad = !tombstone && (row[key] == failed || row[keep] == failed)
	if badAfter && !bad {
		return true
	}
	*m = slices.DeleteFunc(*m, func(old []string) bool { return old[identity] == row[identity] })
	if !bad && !tombstone && row[keep] == "1" {
		*m = append(*m, row)
	}
	return bad || badAfter
}

// probe returns the values of the table that a row is paired with.
func (m model) probe(n *plan.Lookup, row []string) (values []string, bad bool) {
	bad = row[key] == failed
	for _, match := range m {
		switch {
		case row[key] == null || match[key] != row[key]:
		case n.Cond == nil || row[mark] == "1" || match[mark] == "1":
			values = append(values, match[value])
		case row[mark] == failed || match[mark] == failed:
			bad = true
		}
	}
	switch {
	case bad && n.Enrich:
		return []string{failed}, false
	case bad:
		return nil, true
	case values == nil && !n.Inner:
		return []string{null}, false
	}
	return values, false
}

func badRecords(outcomes []packtest.Outcome) (n int) {
	for _, o := range outcomes {
		records := map[int32]bool{}
		for _, r := range o.Rejects {
			records[r.Record] = true
		}
		n += len(records)
	}
	return n
}

func TestLookupAgreesWithAList(t *testing.T) {
	stores := []*state.Store{packtest.Open(t, 1), packtest.Open(t, 12<<10), packtest.Open(t, 1<<30)}
	packtest.KeepDiskOpen(t, stores[0])
	packtest.KeepDiskOpen(t, stores[1])
	for seed := range uint64(90) {
		r := rand.New(rand.NewPCG(seed, 0))
		identity := []int{key, primary}[r.IntN(2)]
		s := newSetup(identity == primary, stores[seed%3])
		s.workers, s.node.Inner = 1+r.IntN(4), r.IntN(2) == 0
		s.node.Enrich = identity == key && !s.node.Inner && r.IntN(2) == 0
		if r.IntN(2) == 0 {
			s.node.Cond = &plan.Logical{Or: true, Operands: []plan.Expr{s.stream[mark], s.rows[mark]}}
		}

		keys, size, serial := 1+r.IntN(30), 1+r.IntN(40), 0
		sometimes := func(cell any) string { return []string{null, failed, fmt.Sprint(cell)}[min(r.IntN(30), 2)] }
		randomChunks := func(each func(c *packtest.Chunk, row []string)) []packtest.Chunk {
			chunks := make([]packtest.Chunk, r.IntN(8))
			for i := range chunks {
				for range r.IntN(size + 1) {
					k := r.IntN(keys)
					serial++
					row := []string{
						sometimes(fmt.Sprint("v", serial)), sometimes(fmt.Sprint(strings.Repeat("k", k%3*150), k)), sometimes(r.IntN(2)),
						sometimes(r.IntN(25)), sometimes(min(r.IntN(8), 1)), fmt.Sprint(r.IntN(8) / 7),
					}
					each(&chunks[i], row)
					chunks[i].Rows = append(chunks[i].Rows, row)
				}
			}
			return chunks
		}

		var m model
		for round := range 4 {
			var want []string
			wantBad := 0
			count := func(bad bool) {
				if bad {
					wantBad++
				}
			}
			filled := s.fill(t, randomChunks(func(c *packtest.Chunk, row []string) {
				badAfter := r.IntN(20) == 0
				if badAfter {
					c.BadAfter = append(c.BadAfter, int32(len(c.Rows)))
				}
				count(m.apply(row, identity, badAfter))
			})...)
			probed := s.prober(randomChunks(func(_ *packtest.Chunk, row []string) {
				values, bad := m.probe(&s.node, row)
				count(bad)
				for _, v := range values {
					want = append(want, row[value]+" "+v)
				}
			})...).Run(t, s.stream[value], s.rows[value])
			if diff := packtest.Diff(packtest.Rows(probed), want); diff != "" {
				t.Fatalf("seed %d, round %d: %s", seed, round, diff)
			}
			if bad := badRecords(filled) + badRecords(probed); bad != wantBad {
				t.Fatalf("seed %d, round %d: %d bad records, want %d", seed, round, bad, wantBad)
			}
		}
		if err := s.table.Close(); err != nil {
			t.Fatal(err)
		}
	}
}

func tableRow(v, k string, id int, keep string) []string {
	return []string{v, k, "1", fmt.Sprint(id), keep, "0"}
}

func TestBadRecordWithManyRows(t *testing.T) {
	s := newSetup(false, packtest.Open(t, 1<<20))
	defer s.table.Close()
	outcomes := s.fill(t,
		packtest.Chunk{Rows: [][]string{tableRow("old", "a", 0, "1"), tableRow("old", "b", 0, "1"), tableRow("old", "c", 0, "1")}},
		packtest.Chunk{Rows: [][]string{tableRow("new", "a", 0, "1"), tableRow("new", "b", 0, "0"), tableRow("new", "c", 0, failed)}, Origin: []int32{0, 0, 0}},
		packtest.Chunk{Rows: [][]string{tableRow("new", "a", 0, "1"), tableRow("new", null, 0, "1")}, Origin: []int32{0, 0}},
	)
	probes := packtest.Chunk{Rows: [][]string{{"", "a", "1"}, {"", "b", "1"}, {"", "c", "1"}}}
	if diff := packtest.Diff(packtest.Rows(s.prober(probes).Run(t, s.rows[value])), []string{"old", "old", null}); diff != "" {
		t.Errorf("only the row whose condition failed should delete its key: %s", diff)
	}
	if s.table.Rows() != 4 || len(outcomes[1].Rejects) != 1 {
		t.Errorf("%d rows were applied, with the rejects %v; want 4, and one", s.table.Rows(), outcomes[1].Rejects)
	}
	if got := outcomes[2].Rejects[0].Fault.Message; !strings.Contains(got, `"key" is NULL`) || !strings.Contains(got, "users") {
		t.Errorf("%q should name the key and the table", got)
	}
}

func TestBatchesAreSmallButSplitNoRecord(t *testing.T) {
	const matches = pack.BatchRows * 3 / 4
	s := newSetup(true, packtest.Open(t, 1))
	defer s.table.Close()
	var rows packtest.Chunk
	for id := range matches {
		rows.Rows = append(rows.Rows, tableRow("v", "hot", id, "1"))
	}
	s.fill(t, rows)
	probes := packtest.Chunk{Rows: slices.Repeat([][]string{{"", "hot", "1"}}, 7), Origin: []int32{0, 1, 1, 1, 2, 3, 4}}
	var got []string
	s.prober(probes).Each(t, func(_ *flow.Task, b *vec.Batch) error {
		got = append(got, fmt.Sprint(len(b.Sel)/matches, slices.Compact(slices.Clone(b.Origin))))
		return nil
	}, nil)
	if diff := packtest.Diff(got, []string{"4 [0 1]", "2 [2 3]", "1 [4]"}); diff != "" {
		t.Error(diff)
	}
}
