package plan_test

import (
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/types"
)

// A sample is a sound job: a scan of n and ok, with n written out.
type sample struct {
	*plan.Job
	n, ok *plan.Column
}

func newSample() sample {
	s := sample{Job: &plan.Job{}}
	s.n, s.ok = s.column("n", types.BigInt), s.column("ok", types.Boolean)
	s.Root = scanOf(s.n, s.ok)
	s.Routes = []plan.Route{{Output: &plan.Output{Fields: []plan.OutputField{{Name: "n", Expr: s.n}}}}}
	return s
}

func (s sample) column(name string, k types.Kind) *plan.Column { return s.NewColumn(name, types.Of(k)) }

func (s sample) filter(e plan.Expr) {
	s.Root = &plan.Filter{Input: s.Root, Conditions: []plan.Condition{{Expr: e}}}
}

func scanOf(columns ...*plan.Column) *plan.Scan {
	scan := &plan.Scan{Source: &plan.Source{}}
	for _, c := range columns {
		scan.Columns = append(scan.Columns, plan.ScanColumn{Column: c})
	}
	return scan
}

func TestCheck(t *testing.T) {
	tests := []struct {
		name   string
		change func(s sample)
		want   string // empty if the plan is sound
	}{
		{"a filter on a scan", func(s sample) { s.filter(s.ok) }, ""},
		{"a column that no step defines", func(s sample) { s.filter(s.column("x", types.Boolean)) }, `"x" is read where it is not defined`},
		{"a condition that is a number", func(s sample) { s.filter(s.n) }, "n is BIGINT where BOOLEAN is needed"},
		{"a list of another type", func(s sample) {
			s.filter(&plan.In{X: s.n, List: []plan.Expr{plan.StringOf("a")}})
		}, "'a' is STRING where BIGINT is needed"},
		{"a variable inside its Let", func(s sample) {
			v := s.column("v", types.Boolean)
			s.filter(&plan.Let{Var: v, Value: s.ok, Body: v})
		}, ""},
		{"a variable outside its Let", func(s sample) {
			v := s.column("v", types.Boolean)
			s.filter(&plan.Let{Var: v, Value: s.ok, Body: v})
			s.filter(v)
		}, `"v" is read where`},
		{"a definition that reads a later one", func(s sample) {
			a, b := s.column("a", types.BigInt), s.column("b", types.BigInt)
			s.Root = &plan.Project{Input: s.Root, Defs: []plan.Def{{Column: a, Expr: b}, {Column: b, Expr: s.n}}}
		}, `"b" is read where`},
		{"a column defined twice", func(s sample) {
			s.Root = &plan.Project{Input: s.Root, Defs: []plan.Def{{Column: s.n, Expr: s.n}}}
		}, `"n" is defined twice`},
		{"a column of another job", func(s sample) { s.Root = scanOf(s.n, newSample().ok) }, `"ok" is not one of the job's`},
		{"a branch's column above its union", func(s sample) {
			s.Root = &plan.Union{Branches: []plan.UnionBranch{{Input: s.Root}}}
		}, `"n" is read where`},
		{"a table that keeps by the stream's column", func(s sample) {
			s.Root = &plan.Lookup{Input: s.Root, Table: &plan.Table{Rows: scanOf(), Keep: []plan.Condition{{Expr: s.ok}}}}
		}, `"ok" is read where`},
		{"keys of two types", func(s sample) {
			k := s.column("k", types.String)
			s.Root = &plan.Join{Left: s.Root, Right: scanOf(k), LeftKeys: []plan.Expr{s.n}, RightKeys: []plan.Expr{k}}
		}, "n is BIGINT where STRING is needed"},
		{"a dead letter that reads the row", func(s sample) {
			s.OnError = plan.Policy{Action: plan.Divert, Letter: s.column("letter", types.JSON), Output: s.Routes[0].Output}
		}, `"n" is read where`},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			s := newSample()
			test.change(s)
			err := plan.Check(s.Job)
			if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want %q", err, test.want)
			}
		})
	}
}

func TestEqual(t *testing.T) {
	s := newSample()
	in := func(x plan.Expr, item *plan.Const) plan.Expr { return &plan.In{X: x, List: []plan.Expr{item}} }
	one := func() *plan.Const { return plan.IntOf(s.n.T, 1) }
	variable := one()
	variable.Shown = "'${N}'"
	member := func(name string) plan.Expr {
		return &plan.Object{Parts: []plan.Part{{Name: plan.Name{Text: name}, Value: s.n}}}
	}
	tests := []struct {
		name string
		a, b plan.Expr
		want bool
	}{
		{"built twice", in(s.n, one()), in(s.n, one()), true},
		{"another value", in(s.n, one()), in(s.n, plan.IntOf(s.n.T, 2)), false},
		{"another column of that name", in(s.n, one()), in(s.column("n", types.BigInt), one()), false},
		{"a variable with that value", one(), variable, false},
		{"NULL and zero", plan.NullOf(s.n.T), plan.IntOf(s.n.T, 0), false},
		{"another type", one(), plan.BoolOf(true), false},
		{"an explicit cast", &plan.Cast{X: s.n, To: s.ok.T}, &plan.Cast{X: s.n, To: s.ok.T, Explicit: true}, false},
		{"one member's name", member("a"), member("a"), true},
		{"another member's name", member("a"), member("b"), false},
	}
	for _, test := range tests {
		if got := plan.Equal(test.a, test.b); got != test.want {
			t.Errorf("%s: got %t, want %t", test.name, got, test.want)
		}
	}
}
