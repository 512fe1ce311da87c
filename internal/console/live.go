package console

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// rateWindow is how far back the rate of a live run looks. An average since the
// start would go on showing a backlog that is long gone.
const rateWindow = 3 * time.Second

// A Pulse is how a live run stands.
type Pulse struct {
	Rows       int64  // read so far
	LagRecords int64  // still to read from topics
	LagBytes   int64  // still to read from files
	Note       string // what holds the run up, if anything does
}

// StartLive begins to draw the rate and the lag of a run that may never end. Stop must follow.
func (p *Progress) StartLive(read func() Pulse) {
	var m meter
	p.start(func(elapsed time.Duration) string {
		pulse := read()
		return liveLine(pulse, m.rate(pulse.Rows, elapsed), elapsed)
	})
}

func liveLine(p Pulse, rate float64, elapsed time.Duration) string {
	var behind []string
	if p.LagRecords > 0 {
		behind = append(behind, counted(p.LagRecords, "record"))
	}
	if p.LagBytes > 0 {
		behind = append(behind, humanize.Bytes(uint64(p.LagBytes)))
	}
	standing := "no lag"
	if p.Note != "" {
		standing = p.Note
	} else if len(behind) > 0 {
		standing = "lag " + strings.Join(behind, " and ")
	}
	perSecond := humanize.Comma(int64(rate + 0.5))
	if rate < 10 {
		perSecond = humanize.FtoaWithDigits(rate, 1)
	}
	return fmt.Sprintf("%c %s  %s/s  %s  %s", spinner(elapsed), rows(p.Rows), perSecond, standing, elapsed.Round(time.Second))
}

// A meter turns a count into its recent rate.
type meter struct {
	base  sample   // the last one that is older than the window; at first, the start
	later []sample // oldest first
}

type sample struct {
	count int64
	at    time.Duration
}

// rate notes the count at a time since the start, and returns its rise for each second.
func (m *meter) rate(count int64, at time.Duration) float64 {
	for len(m.later) > 0 && at-m.later[0].at >= rateWindow {
		m.base, m.later = m.later[0], m.later[1:]
	}
	m.later = append(m.later, sample{count, at})
	return float64(max(count-m.base.count, 0)) / (at - m.base.at).Seconds()
}
