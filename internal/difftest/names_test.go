package difftest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/plan"
)

// The planner works out what w.name means apart from what w.* holds. The model
// takes both on trust, so this holds the one to the other.
func TestNamedFieldsAreThoseOfTheStar(t *testing.T) {
	first, count := *firstSeed, *seedCount/4
	if *onlySeed != 0 {
		first, count = *onlySeed, 1
	}
	compared := 0
	for i := range count {
		g, data := newGenerator(first + i)
		q := g.query(nil)
		if q.open {
			q.columns = slices.Concat(q.columns, g.openFile.columns)
		}
		var names, parts []string
		for _, c := range q.columns {
			names = append(names, c.name)
		}
		for _, name := range distinct(names) {
			// The data spells this in several ways. RENAME moves one of them, and hides the others from names.
			if name == "isOn" && strings.Contains(g.script(q.sql), "RENAME (isOn") {
				continue
			}
			parts = append(parts, fmt.Sprintf("%s: w.%[1]s", name))
		}
		script := g.script(fmt.Sprintf("SELECT w.*, {%s} AS named FROM (%s) w ON ERROR SKIP", strings.Join(parts, ", "), q.sql))
		job, err := compile(script, true)
		if err != nil {
			continue
		}
		got, err := run(job, data, setting{})
		if err == nil {
			compared += len(got.rows["output"])
			err = misnamed(got.rows["output"])
		}
		if err != nil {
			t.Error(report{trial: trial{first + i, script, data}, failure: err, job: job})
		}
	}
	if count >= 100 && compared < int(count) {
		t.Errorf("%d scripts gave only %d rows", count, compared)
	}
}

func misnamed(rows []string) error {
	for _, row := range rows {
		members := membersOf(doc(row))
		for _, named := range membersOf(get(members, exactly("named"))) {
			if starred := get(members, plan.Name{Text: named.name}); starred != named.value {
				return fmt.Errorf("w.%s is %v, and w.* has %v, in %s", named.name, named.value, starred, row)
			}
		}
	}
	return nil
}
