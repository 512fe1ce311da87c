package exec_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func record(k, v, second int) string {
	return fmt.Sprintf(`{"k":%d,"v":%d,"w":"x","ts":%d}`, k, v, 1_600_000_000+second)
}

func TestRestartsDoNotChangeAJoin(t *testing.T) {
	for seed := range uint64(16) {
		kind := []string{"INNER", "LEFT", "RIGHT", "FULL"}[seed%4]
		sql := streams("") + "SELECT a.v AS l, b.v AS r FROM a " + kind + " JOIN b WITHIN INTERVAL '5' SECOND ON a.k = b.k AND (a.v + b.v) % 3 > 0"
		steady, restarted := newRig(t, 2), newRig(t, 2)
		if seed >= 14 {
			restarted.memory = 1
		}
		steady.mustStart(sql)
		r := rand.New(rand.NewPCG(seed, 0))
		rows, late := 0, int64(0)
		for step := range 15 {
			restarted.mustStart(sql)
			for n := range r.IntN(25) {
				topic, partition := []string{"a", "b"}[r.IntN(2)], r.IntN(2)
				text := record(r.IntN(6), step*100+n, step*3+r.IntN(6))
				steady.give(topic, partition, text)
				restarted.give(topic, partition, text)
			}
			want := steady.step()
			if got := restarted.step(); !slices.Equal(got, want) {
				t.Fatalf("seed %d, step %d: got %v, want %v", seed, step, got, want)
			}
			rows, late = rows+len(want), late+restarted.job.Stats().LateRows
		}
		if want := steady.job.Stats().LateRows; late != want || rows == 0 {
			t.Fatalf("seed %d: %d late rows, want %d; %d rows", seed, late, want, rows)
		}
	}
}

func TestSavedStateShrinksAsRowsExpire(t *testing.T) {
	r := newRig(t, 1)
	sql := streams("") + "SELECT a.v FROM a JOIN b WITHIN INTERVAL '5' SECOND ON a.k = b.k"
	for second := range 200 {
		r.mustStart(sql)
		r.give("a", 0, record(second, 0, second))
		r.give("b", 0, record(second, 0, second))
		r.expect(`{"v":0}`)
	}
	if len(r.saved) > 50 {
		t.Errorf("%d values are saved", len(r.saved))
	}
}

func TestALimitResumes(t *testing.T) {
	r := newRig(t, 1)
	for v, want := range [][]string{{`{"v":0}`}, {`{"v":1}`}, nil} {
		r.mustStart(streams("") + "SELECT v FROM a LIMIT 2")
		r.give("a", 0, record(0, v, 0))
		r.expect(want...)
	}
}

const edited = "SELECT a.v, b.w FROM a JOIN b WITHIN INTERVAL '5' SECOND ON a.k = b.k WHERE a.v > 1"

func TestEdits(t *testing.T) {
	for _, c := range []struct{ name, sql, row, refusal string }{
		{name: "none", sql: edited, row: `{"v":2,"w":"x"}`},
		{name: "aliases and order", row: `{"w":"x","n":2}`,
			sql: "SELECT y.w, x.v AS n FROM a x JOIN b y WITHIN INTERVAL '5 seconds' ON y.k = x.k WHERE x.v > 1"},
		{name: "an expression after the join", sql: strings.Replace(edited, "a.v, b.w", "upper(b.w) || a.v AS s", 1), row: `{"s":"X2"}`},
		{name: "a filter on both sides", sql: edited + " AND b.w || a.v <> ''", row: `{"v":2,"w":"x"}`},
		{name: "a filter that runs before the join", sql: strings.Replace(edited, "> 1", "> 0", 1), refusal: "the join of a and b has changed"},
		{name: "another stored column", sql: strings.Replace(edited, "b.w", "b.w, a.w", 1), refusal: "the join of a and b has changed"},
		{name: "the bound", sql: strings.Replace(edited, "'5'", "'6'", 1), refusal: "has changed"},
		{name: "the key", sql: strings.Replace(edited, "= b.k", "= b.v", 1), refusal: "has changed"},
		{name: "the kind", sql: strings.Replace(edited, "JOIN", "LEFT JOIN", 1), refusal: "has changed"},
		{name: "no join", sql: "SELECT v FROM a", refusal: "the join of a and b is gone"},
		{name: "a limit", sql: edited + " LIMIT 5", refusal: "the LIMIT of a and b is new"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, 1)
			r.mustStart(streams("") + edited)
			r.give("a", 0, record(1, 2, 0))
			r.expect()
			err := r.start(streams("") + c.sql)
			if c.refusal != "" {
				if err == nil || !strings.Contains(err.Error(), c.refusal) || !strings.Contains(err.Error(), "--reset") {
					t.Fatalf("got %v, want %q and --reset", err, c.refusal)
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			r.give("b", 0, record(1, 0, 1))
			r.expect(c.row)
		})
	}
}

// Every release must resume from these bytes, which are those of format 1: three rows of a
// wait, and the first has been matched.
var formatOne = map[string]string{
	"manifest": "{\"rules\":1,\"operators\":[{\"name\":\"the join of a and b\",\"identity\":\"d96257f6c1cd6b5de1d30925e83191d8\"}]}",
	"operator-0/left/rows/0000000000000000.0000":  "\x8b\xab\xf3\xc8\xec\x1a\x14\x00\b\x80\x00\x00\x00\x00\x00\x00\x01\x80\x80\xa0\xfa\xa0\xcc\xd7\x05\x01\x04\x8b\xab\xf3\xc8\xec\x1a\x14\x00\b\x80\x00\x00\x00\x00\x00\x00\x02\x80\x80\xa0\xfa\xa0\xcc\xd7\x05\x01\x06\x8b\xab\xf3\xc8\xec\x1a\x14\x00\b\x80\x00\x00\x00\x00\x00\x00\x03\x80\x80\xa0\xfa\xa0\xcc\xd7\x05\x01\b\x8b\xab\xf3\xc8\xec\x1a\v\x02\b\x80\x00\x00\x00\x00\x00\x00\x01\x00",
	"operator-0/left/watermark":                   "1599999998000000",
	"operator-0/right/rows/0000000000000000.0000": "\x8b\xab\xf3\xc8\xec\x1a\x14\x01\b\x80\x00\x00\x00\x00\x00\x00\x01\x80\x89\x9a\xfb\xa0\xcc\xd7\x05\x01x",
	"operator-0/right/watermark":                  "1599999999000000",
	"time/0/latest/0":                             "1600000001000000",
	"time/1/latest/0":                             "1600000000000000",
}

func TestStateOfFormatOneResumes(t *testing.T) {
	sql := streams("") + strings.Replace(edited, "JOIN", "LEFT JOIN", 1)
	r := newRig(t, 1)
	for key, value := range formatOne {
		r.saved[key] = []byte(value)
	}
	r.mustStart(sql)
	r.give("b", 0, record(2, 0, 2))
	r.expect(`{"v":3,"w":"x"}`)
	r.give("b", 0, record(9, 0, 60))
	r.expect(`{"v":4,"w":null}`)
}
