//go:build integration

package integration

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// The input comes in portions, and a portion in sips. A portion lasts for several commits,
// and the join's minute of state spans more than one.
const (
	eventsPerPortion = 10000
	sipsPerPortion   = 25
	sipInterval      = 20 * time.Millisecond
)

// A trial feeds a job its input bit by bit, and watches its output, while a test does it harm.
type trial struct {
	*input
	t    *testing.T
	dice *rand.Rand
	feed feeder
	out  output

	sip     int // records of each stream
	fed     int
	seen    map[int]bool // the ids in the output
	highest int          // of those
	whole   int          // so many of input.ids are seen, with no gap

	copies   int
	midFlow  int             // blows that met rows on their way to the output
	restarts []time.Duration // from starting a copy to its first new row
}

func newTrial(t *testing.T, j job, portions int) *trial {
	in := j.input(t, portions*eventsPerPortion)
	return &trial{input: in, t: t, dice: dice(t), sip: in.length / portions / sipsPerPortion, seen: map[int]bool{}, highest: -1}
}

func (tr *trial) connect(feed feeder, out output) {
	tr.feed, tr.out = feed, out
	for _, table := range tr.tables {
		feed(table, 0, len(tr.records[table]))
	}
}

func (tr *trial) startCopy(flags ...string) *process {
	tr.copies++
	return streamsql(tr.t, fmt.Sprint("copy ", tr.copies), tr.script, flags...)
}

func (tr *trial) feedTo(end int) {
	tr.t.Helper()
	if end > tr.length || end == tr.fed {
		tr.t.Fatal("the test has run out of input")
	}
	for _, stream := range tr.streams {
		tr.feed(stream, tr.fed, end)
	}
	tr.fed = end
}

func (tr *trial) look() {
	tr.out.peek(func(row []byte) {
		id := tr.idOf(row)
		tr.seen[id], tr.highest = true, max(tr.highest, id)
	})
	for tr.whole < len(tr.ids) && tr.seen[tr.ids[tr.whole]] {
		tr.whole++
	}
}

// caughtUp returns nil if the output has a row for every record fed that should have one.
func (tr *trial) caughtUp() error {
	if tr.look(); tr.whole < len(tr.ids) && tr.ids[tr.whole] < tr.fed {
		return fmt.Errorf("no row has %s %d; the highest is %d, and %d records are fed", tr.id, tr.ids[tr.whole], tr.highest, tr.fed)
	}
	return nil
}

// awaitWork proves that the copies are at work: it feeds records that no earlier copy can have seen, and waits for their rows.
func (tr *trial) awaitWork(copies ...*process) {
	tr.t.Helper()
	tr.feedTo(tr.fed + tr.sip)
	await(tr.t, "the rows of what was fed", tr.caughtUp, copies...)
}

// resume starts a copy and waits until it has caught up.
func (tr *trial) resume(flags ...string) *process {
	tr.t.Helper()
	p := tr.startCopy(flags...)
	tr.awaitWork(p)
	tr.restarts = append(tr.restarts, time.Since(p.began).Round(time.Millisecond))
	return p
}

// strike feeds most of a portion at a steady pace, and calls blow at a random moment of that.
// It leaves three sips of the portion for awaitWork.
func (tr *trial) strike(blow func()) {
	tr.t.Helper()
	const sips = sipsPerPortion - 3
	end := tr.fed + sips*tr.sip
	for range tr.dice.IntN(sips - 1) {
		tr.feedTo(tr.fed + tr.sip)
		time.Sleep(sipInterval)
	}
	tr.feedTo(tr.fed + tr.sip)
	time.Sleep(time.Duration(tr.dice.Int64N(int64(sipInterval))))
	if tr.caughtUp() != nil {
		tr.midFlow++
	}
	blow()
	tr.feedTo(end)
}

// killOften kills the job as often as the -kills flag says, and returns the copy that runs after that.
// Two kills in five meet a copy that is still starting or recovering. It takes a portion for each kill.
func (tr *trial) killOften(flags ...string) *process {
	tr.t.Helper()
	p := tr.resume(flags...)
	tr.restarts = nil
	for n := range *kills {
		if n%5 != 2 && n%5 != 4 {
			if p.ended() {
				p = tr.resume(flags...)
			}
			tr.strike(p.kill)
			continue
		}
		// The square favours the first moments, when most happens.
		luck := tr.dice.Float64()
		p = tr.startCopy(flags...)
		time.Sleep(time.Duration(luck * luck * float64(slices.Min(tr.restarts))))
		p.kill()
	}
	p = tr.resume(flags...)
	times := slices.Sorted(slices.Values(tr.restarts))
	tr.t.Logf("caught up after a kill in %v to %v, typically %v", times[0], times[len(times)-1], times[len(times)/2])
	return p
}

// finish feeds the rest, stops the copies when they have done it, and judges the output.
func (tr *trial) finish(copies ...*process) {
	tr.t.Helper()
	tr.feedTo(tr.length)
	await(tr.t, "the last rows", tr.caughtUp, copies...)
	for _, p := range copies {
		p.stop()
	}
	must(tr.t, differ(tr.out.all(), tr.want))
	tr.t.Logf("%d rows, each once, from %d copies; %d blows met rows on their way", len(tr.want), tr.copies, tr.midFlow)
}
