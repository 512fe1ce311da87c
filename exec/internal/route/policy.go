package route

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/streamsql/streamsql/exec/internal/flow"
	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/vec"
)

// A RecordError is the bad or late record that stopped a job.
type RecordError struct {
	Place   string // "file:line", or its topic, partition and offset; empty if the row comes from no one record
	Message string
	Late    bool
}

func (e *RecordError) Error() string {
	clause, kind := "ON ERROR", "bad"
	if e.Late {
		clause, kind = "ON LATE", "late"
	}
	return fmt.Sprintf("%s\n  to go on past %s records, end the job with %s SKIP, or keep them with %s ROUTE TO '%s.jsonl'",
		e.summary(), kind, clause, clause, kind)
}

func (e *RecordError) summary() string {
	if e.Place == "" {
		return diag.Printable(e.Message)
	}
	return diag.Printable(e.Place + ": " + e.Message)
}

// Policies are a job's ON ERROR and ON LATE. All its lines share them, and run one at a time.
type Policies struct {
	Bad, Late Policy
	Variables []plan.Text
}

// minHidden is the length from which a variable's value is kept out of messages.
// A shorter one would match by chance, and is no secret.
const minHidden = 4

// hide puts the names of variables in the place of their values, which can get
// into a message as part of a computed value.
func (p *Policies) hide(message string) string {
	for _, v := range p.Variables {
		if len(v.Value) >= minHidden {
			message = strings.ReplaceAll(message, v.Value, v.Shown)
		}
	}
	return message
}

// A Policy deals with one kind of reject, and counts them.
type Policy struct {
	plan.Policy
	Letters *Output // for plan.Divert
	Count   atomic.Int64
	first   *RecordError
}

func (p *Policies) of(r flow.Reject) *Policy {
	if r.Late {
		return &p.Late
	}
	return &p.Bad
}

// firstFatal returns the first record that will stop the job, or math.MaxInt32.
func (p *Policies) firstFatal(rejects []flow.Reject) int32 {
	first := int32(math.MaxInt32)
	if p.Bad.Action != plan.Fail && p.Late.Action != plan.Fail {
		return first
	}
	for _, r := range rejects {
		if p.of(r).Action == plan.Fail {
			first = min(first, r.Record)
		}
	}
	return first
}

// settle deals with a task's rejects, in the order of their records, and with each record once.
func (p *Policies) settle(t *flow.Task) error {
	if len(t.Rejects) == 0 {
		return nil
	}
	rejects := slices.DeleteFunc(t.Rejects, func(r flow.Reject) bool { return r.Late && t.IsBad(r.Record) })
	slices.SortStableFunc(rejects, func(a, b flow.Reject) int { return cmp.Compare(uint32(a.Record), uint32(b.Record)) })
	rejects = slices.CompactFunc(rejects, func(a, b flow.Reject) bool { return a.Record == b.Record && a.Record != flow.NoRecord })
	for _, r := range rejects {
		policy := p.of(r)
		if policy.Action != plan.Fail && r.Record != flow.NoRecord && t.Decoder.Record(r.Record).Seen {
			continue
		}
		r.Fault = &vec.Fault{Message: p.hide(r.Fault.Message), At: r.Fault.At}
		if policy.Count.Add(1) == 1 {
			policy.first = describe(t, r)
			policy.first.Message = p.hide(policy.first.Message) // it may quote the row
		}
		switch policy.Action {
		case plan.Fail:
			return policy.first
		case plan.Divert:
			if err := policy.divert(t, r); err != nil {
				return err
			}
		}
	}
	for _, policy := range []*Policy{&p.Bad, &p.Late} {
		if policy.Letters != nil {
			if err := policy.Letters.flush(t.Worker); err != nil {
				return err
			}
		}
	}
	return nil
}

func describe(t *flow.Task, r flow.Reject) *RecordError {
	e := &RecordError{Place: r.Fault.At, Message: r.Fault.Message, Late: r.Late}
	switch {
	case r.Record != flow.NoRecord:
		e.Place, e.Message = t.Decoder.Record(r.Record).Place(), cause(r.Fault)
	case e.Place == "" && len(r.Row) > len("{}"):
		const shown = 200
		e.Message += fmt.Sprintf(", in the row %.*s", shown, r.Row)
	}
	return e
}

// cause is a fault's message for a record that may not be the one at fault.
func cause(f *vec.Fault) string {
	if f.At == "" {
		return f.Message
	}
	return f.Message + " (from " + f.At + ")"
}

// Warnings tells of the records that were skipped.
func (p *Policies) Warnings() []string {
	var warnings []string
	for _, kind := range []struct {
		*Policy
		one, many string
	}{{&p.Bad, "bad record", "bad records"}, {&p.Late, "late row", "late rows"}} {
		switch n := kind.Count.Load(); {
		case kind.Action != plan.Skip || n == 0:
		case n == 1:
			warnings = append(warnings, fmt.Sprintf("skipped 1 %s: %s", kind.one, kind.first.summary()))
		default:
			warnings = append(warnings, fmt.Sprintf("skipped %d %s; the first: %s", n, kind.many, kind.first.summary()))
		}
	}
	return warnings
}
