package parser_test

import (
	"fmt"
	"strings"
	"testing"
)

// A shape is a script whose opening and closing parts repeat.
type shape struct {
	head, open, middle, close string
}

func (s shape) repeat(n int) string {
	return s.head + strings.Repeat(s.open, n) + s.middle + strings.Repeat(s.close, n)
}

func wantRefusal(t *testing.T, text, want string) {
	t.Helper()
	if _, errs := parse(text); len(errs) != 1 || !strings.Contains(errs[0].Message, want) {
		t.Errorf("want one error about %q, got:\n%v", want, errs)
	}
}

func TestLimits(t *testing.T) {
	const nested, chained = "nested more than 256 levels", "more than 1000 operators"
	for _, c := range []struct {
		name    string
		shape   shape
		most    int
		message string
	}{
		{"parentheses", shape{"SELECT ", "(", "1", ")"}, 256, nested},
		{"arrays", shape{"SELECT ", "[", "1", "]"}, 256, nested},
		{"objects", shape{"SELECT ", "{a:", "1", "}"}, 256, nested},
		{"calls", shape{"SELECT ", "f(", "1", ")"}, 256, nested},
		{"subqueries", shape{"", "SELECT * FROM (", "SELECT 1", ")"}, 256, nested},
		{"CASE", shape{"SELECT ", "CASE WHEN a THEN ", "1", " END"}, 256, nested},
		{"NOT", shape{"SELECT ", "NOT ", "a", ""}, 256, nested},
		{"signs", shape{"SELECT ", "- ", "a", ""}, 256, nested},
		{"types", shape{"SELECT a::", "ARRAY<", "INT", ">"}, 255, nested},
		{"array suffixes", shape{"SELECT a::", "", "INT", "[]"}, 255, nested},
		{"sums", shape{"SELECT ", "", "a", "+a"}, 1000, chained},
		{"fields", shape{"SELECT ", "", "a", ".a"}, 1000, chained},
		{"short object fields", shape{"SELECT {", "a.", "a}", ""}, 1000, chained},
		{"chains of chains", shape{"SELECT ", "(", "a", "+a+a+a+a+a+a+a+a+a+a)"}, 100, "more than"},
		{"steps", shape{"SELECT 1 FROM a", " JOIN b ON c", "", ""}, 1000, "more than 1000 lookups"},
		{"branches", shape{"SELECT 1", " UNION ALL SELECT 1", "", ""}, 999, "more than 1000 UNION ALL"},
	} {
		t.Run(c.name, func(t *testing.T) {
			mustParse(t, c.shape.repeat(c.most))
			wantRefusal(t, c.shape.repeat(c.most+1), c.message)
			wantRefusal(t, c.shape.repeat(c.most*10), c.message)
		})
	}
}

func TestWidthIsNotDepth(t *testing.T) {
	for _, s := range []shape{
		{"SELECT a", " OR a + 1 = 2 AND NOT b", "", ""},
		{"SELECT a IN (", "-1 + 1,", ")", ""},
		{"SELECT CASE", " WHEN a.b THEN (c)", " END", ""},
		{"SELECT ", "a.b::INT[],", "", ""},
	} {
		mustParse(t, s.repeat(3000))
	}
}

func TestScriptSize(t *testing.T) {
	text := strings.Repeat(" ", 16<<20)
	mustParse(t, text)
	wantRefusal(t, text+" ", "larger than 16 MiB")
}

func TestStatementSize(t *testing.T) {
	wantRefusal(t, shape{"SELECT a IN (", "1,", ")", ""}.repeat(1_000_000), "more than 2,000,000")
}

func TestErrorsAreCapped(t *testing.T) {
	_, errs := parse(strings.Repeat("SELECT 1 +;", 5000))
	if len(errs) != 101 || !strings.Contains(errs[100].Message, "the rest of the script was not read") {
		t.Errorf("got %d errors, ending in %v", len(errs), errs[len(errs)-1])
	}
}

func BenchmarkPipeline(b *testing.B) {
	const text = `
		CREATE STREAM events (id BIGINT, kind STRING, user_id BIGINT, amount DECIMAL(12,2)) WITH (topic = 'events');
		CREATE TABLE users (id BIGINT PRIMARY KEY, name STRING) WITH (topic = 'users');
		CREATE SINK purchases WITH (topic = 'purchases', key = id) TRANSFORM (RenameFields(name AS customer));
		CREATE PIPELINE activity AS
		SELECT e.id, e.amount, u.name FROM events e LOOKUP ENRICH users u ON u.id = e.user_id
		WHERE e.amount > 0 ROUTE TO purchases WHEN e.kind = 'PURCHASE';`
	for b.Loop() {
		mustParse(b, text)
	}
}

func BenchmarkInList(b *testing.B) {
	benchmarkSizes(b, shape{"SELECT a IN (", "12345, ", ")", ""}, 10_000, 100_000)
}

func BenchmarkCase(b *testing.B) {
	benchmarkSizes(b, shape{"SELECT CASE", " WHEN a = 1 THEN 'b'", " END", ""}, 500, 5000)
}

func BenchmarkStatements(b *testing.B) {
	benchmarkSizes(b, shape{"", "SELECT a FROM t WHERE b;", "", ""}, 100, 1000)
}

func benchmarkSizes(b *testing.B, s shape, sizes ...int) {
	for _, n := range sizes {
		text := s.repeat(n)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				mustParse(b, text)
			}
		})
	}
}
