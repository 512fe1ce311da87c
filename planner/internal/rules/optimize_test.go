package rules_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/planner/internal/rules"
)

// What each rule does to plans and rows is tested in testdata/queries/optimizer.

func asWritten(t testing.TB, query string) *plan.Job {
	t.Helper()
	script, problems := planner.Compile([]*diag.File{{Name: "q.sql", Text: `
		CREATE STREAM e (id BIGINT, n BIGINT) WITH (path = 'e.jsonl');
		CREATE TABLE u (id BIGINT PRIMARY KEY, m BIGINT) WITH (path = 'u.jsonl');
		CREATE VIEW v0 AS SELECT e.id, n, m FROM e JOIN u ON u.id = e.id;` + query}}, planner.Options{NoOptimize: true})
	if problems.HasErrors() {
		t.Fatalf("%v", problems)
	}
	return script.Tasks[0].(*plan.Job)
}

// repeated joins n copies of format, which may use the numbers %[1]d and %[2]d: from 0, and from 1.
func repeated(n int, format, separator string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i, i+1)
	}
	return strings.Join(items, separator)
}

func stackedViews(n int, value string) string {
	return repeated(n, "CREATE VIEW v%[2]d AS SELECT id, "+value+" AS n, m FROM v%[1]d WHERE n <> %[1]d;", "\n") +
		fmt.Sprintf("SELECT n, m FROM v%d WHERE n > 0", n)
}

func size(e plan.Expr) int {
	n := 1
	for _, operand := range plan.Operands(e) {
		n += size(operand)
	}
	return n
}

func TestStackedViewsDoNotDoubleAFilter(t *testing.T) {
	job := asWritten(t, stackedViews(40, "n + n"))
	if err := rules.Optimize(job); err != nil {
		t.Fatal(err)
	}
	plan.Walk(job.Root, func(n plan.Node) {
		for _, slot := range n.Exprs() {
			if got := size(*slot); got > 100 {
				t.Errorf("an expression has grown to %d parts", got)
			}
		}
	})
}

func TestManyFiltersShareANote(t *testing.T) {
	job := asWritten(t, "SELECT id, m FROM v0 WHERE "+repeated(50, "n <> %[1]d", " AND "))
	if err := rules.Optimize(job); err != nil {
		t.Fatal(err)
	}
	want := "filter `n <> 0`, like 49 others, now runs before lookup `u`"
	if len(job.Notes) != 1 || job.Notes[0].Text != want {
		t.Errorf("got %v, want only %q", job.Notes, want)
	}
}

func TestAnUnsoundPlanIsAnError(t *testing.T) {
	job := asWritten(t, "SELECT n FROM e")
	job.Root = &plan.OneRow{}
	if err := rules.Optimize(job); err == nil || !strings.Contains(err.Error(), `"n" is read where it is not defined`) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkOptimize(b *testing.B) {
	benchmarks := []struct {
		name  string
		size  int
		query func(n int) string
	}{
		{"in", 100_000, func(n int) string { return "SELECT m FROM v0 WHERE id IN (" + repeated(n, "%[1]d", ",") + ")" }},
		{"case", 500, func(n int) string {
			return "SELECT k FROM (SELECT CASE " + repeated(n, "WHEN n + m = %[1]d THEN n * %[2]d", " ") + " END AS k FROM v0) WHERE k > 0"
		}},
		{"conjuncts", 1000, func(n int) string { return "SELECT m FROM v0 WHERE " + repeated(n, "id <> %[1]d", " AND ") }},
		{"views", 100, func(n int) string { return stackedViews(n, "n + n") }},
	}
	for _, benchmark := range benchmarks {
		for _, n := range []int{benchmark.size / 10, benchmark.size} {
			b.Run(fmt.Sprint(benchmark.name, "/", n), func(b *testing.B) {
				query := benchmark.query(n)
				for b.Loop() {
					b.StopTimer()
					job := asWritten(b, query)
					b.StartTimer()
					if err := rules.Optimize(job); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
