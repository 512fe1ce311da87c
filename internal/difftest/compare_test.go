package difftest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/internal/plan"
)

// minus returns the items of a that b lacks, counting repeats.
func minus(a, b []string) (rest []string) {
	counts := make(map[string]int)
	for _, item := range b {
		counts[item]++
	}
	for _, item := range a {
		if counts[item]--; counts[item] < 0 {
			rest = append(rest, item)
		}
	}
	return rest
}

func difference(what string, missing, extra []string) error {
	if missing == nil && extra == nil {
		return nil
	}
	var text strings.Builder
	for _, item := range missing {
		text.WriteString("\n  - " + item)
	}
	for _, item := range extra {
		text.WriteString("\n  + " + item)
	}
	return fmt.Errorf("%s differ (- only the model, + only the engine):%s", what, &text)
}

// judgeOptimized allows for one thing more than judge. A bad record gives no row at
// all. If it is an array of objects, which no plan can foresee, and the optimizer
// spares the error of one of them, then the others come out.
func judgeOptimized(job *plan.Job, want expectation, got result, pardon func(places []string) expectation) error {
	const mostTried = 6
	err := judge(job, want, got, true)
	if err == nil || want.entangled == nil {
		return err
	}
	if job.OnError.Action == plan.Divert && judge(job, pardon(minus(want.entangled, got.bad)), got, true) == nil {
		return nil
	}
	if len(want.entangled) > mostTried {
		return judgeLoosely(want, pardon(want.entangled), got)
	}
	for subset := range 1 << len(want.entangled) {
		var places []string
		for i, place := range want.entangled {
			if subset>>i&1 == 1 {
				places = append(places, place)
			}
		}
		if judge(job, pardon(places), got, true) == nil {
			return nil
		}
	}
	return err
}

// judgeLoosely checks that the engine has the rows that come with no pardons and with all.
func judgeLoosely(none, all expectation, got result) error {
	for name, rows := range none.rows {
		certain := minus(rows, minus(rows, all.rows[name]))
		if missing := minus(certain, got.rows[name]); missing != nil && got.stopped == nil && !all.vague {
			return difference("the rows of "+name, missing, nil)
		}
	}
	return nil
}

// judge says how a result departs from the model's.
func judge(job *plan.Job, want expectation, got result, optimized bool) error {
	if want.vague {
		return nil
	}
	if err := judgeRows(want, got); err != nil {
		return err
	}
	if got.stopped != nil {
		place := got.stopped.Place
		if job.OnError.Action != plan.Fail || !slices.Contains(want.bad, place) && !slices.Contains(want.bad, noPlace) {
			return fmt.Errorf("the model's bad records are %q, and the engine stopped: %w", want.bad, got.stopped)
		}
		return nil
	}
	if err := judgeRejects("bad records", job.OnError, want.bad, nil, got.bad, got.stats.BadRecords, optimized); err != nil {
		return err
	}
	if spared := minus(want.due, got.bad); job.OnError.Action == plan.Divert && spared != nil || int(got.stats.BadRecords) < len(want.due) {
		return fmt.Errorf("no filter would drop the rows of %q, and the engine's bad records are %d: %q", want.due, got.stats.BadRecords, got.bad)
	}
	// A record that is spared its error may then be late.
	var alsoLate []string
	if optimized {
		alsoLate = want.bad
	}
	return judgeRejects("late rows", job.OnLate, want.late, alsoLate, got.late, got.stats.LateRows, optimized && job.OnLate.Action != plan.Divert)
}

func judgeRows(want expectation, got result) error {
	all := maps.Clone(want.rows)
	maps.Copy(all, got.rows)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		wanted, rows := want.rows[name], got.rows[name]
		missing := minus(wanted, rows)
		if got.stopped != nil {
			missing = nil
		}
		if err := difference("the rows of "+name, missing, minus(rows, wanted)); err != nil {
			return err
		}
		if want.ordered && !slices.Equal(wanted[:len(rows)], rows) {
			return difference("the orders of "+name, wanted, rows)
		}
	}
	return nil
}

// judgeRejects checks that those of one policy are the wanted ones, perhaps with some of also.
func judgeRejects(what string, policy plan.Policy, want, also, got []string, count int64, maySpare bool) error {
	if n := int(count); policy.Action != plan.Divert {
		if n > len(want)+len(also) || n < len(want) && !maySpare {
			return fmt.Errorf("the engine counted %d %s, and the model has %q", n, what, want)
		}
		return nil
	} else if n != len(got) {
		return fmt.Errorf("the engine counted %d %s, and wrote %d", n, what, len(got))
	}
	missing := minus(want, got)
	if maySpare {
		missing = nil
	}
	return difference(what, missing, minus(minus(got, want), also))
}
