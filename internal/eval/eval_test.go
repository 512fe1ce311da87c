package eval_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/streamsql/streamsql/internal/eval"
	"github.com/streamsql/streamsql/internal/eval/evaltest"
	"github.com/streamsql/streamsql/internal/fn"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

var (
	boolean  = types.Of(types.Boolean)
	bigint   = types.Of(types.BigInt)
	text     = types.Of(types.String)
	jsonType = types.Of(types.JSON)
)

func list(values string) []string { return strings.Fields(values) }

func number(n int) *plan.Const { return plan.IntOf(bigint, int64(n)) }

// counting returns x, and counts the rows for which it is computed.
func counting(x plan.Expr, rows *int) plan.Expr {
	return &plan.Call{Func: &fn.Function{Volatile: true}, Args: []plan.Expr{x}, Binding: fn.Binding{
		Params: []types.Type{x.Type()}, Result: x.Type(), SeesNulls: true,
		Kernel: func(c fn.Call) {
			*rows += len(c.Sel)
			for _, row := range c.Sel {
				c.Out.CopyRow(row, c.Args[0], row)
			}
		},
	}}
}

func TestCallCarriesFaultsThenNulls(t *testing.T) {
	rows := evaltest.New(t)
	x, y := rows.Column(bigint, list("1 null null !x !x 5")...), rows.Column(bigint, list("2 2 !y null !y null")...)
	rows.Check(rows.Call("+", x, y), list("3 null !y !x !x null")...)
	rows.Check(rows.Call(fn.IsNull, x), list("false true true !x !x false")...)
}

func TestLogical(t *testing.T) {
	rows := evaltest.New(t)
	x := rows.Column(boolean, list("true true true true  false false false false  null null null null  !x !x !x !x")...)
	y := rows.Column(boolean, slices.Repeat(list("true false null !y"), 4)...)
	rows.Check(&plan.Logical{Operands: []plan.Expr{x, y}},
		list("true false null !y  false false false false  null false null !y  !x false !x !x")...)
	rows.Check(&plan.Logical{Or: true, Operands: []plan.Expr{x, y}},
		list("true true true true  true false null !y  true null null !y  true !x !x !x")...)
}

func TestBranches(t *testing.T) {
	rows := evaltest.New(t)
	when := rows.Column(boolean, list("true true false null !w")...)
	x, y := rows.Column(bigint, list("1 !x !x null null")...), rows.Column(bigint, list("!y 2 3 4 null")...)
	rows.Check(&plan.Case{Branches: []plan.Branch{{When: when, Then: x}}, Else: y}, list("1 !x 3 4 !w")...)
	rows.Check(&plan.Coalesce{Operands: []plan.Expr{x, y, number(9)}}, list("1 !x !x 4 9")...)
	rows.Check(&plan.Try{X: x}, list("1 null null null null")...)
}

func TestOnlyRowsThatNeedAnOperandComputeIt(t *testing.T) {
	rows, count := evaltest.New(t), 0
	x := rows.Column(boolean, list("true true true false false null")...)
	counted, v := counting(x, &count), rows.Var(boolean)
	for name, c := range map[string]struct {
		e    plan.Expr
		want int
	}{
		"and":      {&plan.Logical{Operands: []plan.Expr{x, counted}}, 4},
		"or":       {&plan.Logical{Or: true, Operands: []plan.Expr{x, counted}}, 3},
		"then":     {&plan.Case{Branches: []plan.Branch{{When: x, Then: counted}}, Else: x}, 3},
		"coalesce": {&plan.Coalesce{Operands: []plan.Expr{x, counted}}, 1},
		"let":      {&plan.Let{Var: v, Value: counted, Body: rows.Call("=", v, v)}, 6},
	} {
		var a vec.Arena
		count = 0
		eval.Compile(c.e).Eval(&a, &rows.Batch, a.All(rows.Len))
		if count != c.want {
			t.Errorf("%s computed %d rows, want %d", name, count, c.want)
		}
	}
	if rows.Cols[v.ID] != nil {
		t.Error("Let left its variable in the batch")
	}
}

func TestIn(t *testing.T) {
	for _, c := range []struct {
		t              types.Type
		x, items, want string
	}{
		{bigint, "1 5 null !x", "1 2", "true false null !x"},
		{bigint, "1 5", "1 null", "true null"},
		{text, `"a" "ab" ""`, `"a" ""`, "true false true"},
		{text, `"9" "0"`, `"1" "2" "3" "4" "5" "6" "7" "8" "9"`, "true false"},
		{jsonType, `7.0 "7" "007"`, "7", "true true false"},
		{types.Of(types.Number), "1.50 1.51", "1.5", "true false"},
		{types.Of(types.Double), "-0.0 1", "0", "true false"},
	} {
		rows := evaltest.New(t)
		in := &plan.In{X: rows.Column(c.t, list(c.x)...)}
		for _, item := range list(c.items) {
			in.List = append(in.List, rows.Const(c.t, item))
		}
		rows.Check(in, list(c.want)...)
	}
}

func TestInIsTheOrOfItsEqualities(t *testing.T) {
	r, rows := rand.New(rand.NewPCG(1, 2)), evaltest.New(t)
	var items []plan.Expr
	for range 4 {
		values := make([]string, 50)
		for i := range values {
			values[i] = list("0 1 2 3 null !bad")[r.IntN(6)]
		}
		items = append(items, rows.Column(bigint, values...))
	}
	items = append(items, number(1), plan.NullOf(bigint), rows.Call("+", number(1), number(1)), rows.Call("%", number(1), number(0)))
	for range 200 {
		in, or := &plan.In{X: items[0]}, &plan.Logical{Or: true}
		for range 1 + r.IntN(4) {
			item := items[r.IntN(len(items))]
			in.List, or.Operands = append(in.List, item), append(or.Operands, rows.Call("=", in.X, item))
		}
		rows.Check(in, rows.Eval(or)...)
	}
}

func TestLongLists(t *testing.T) {
	rows := evaltest.New(t)
	x := rows.Column(bigint, list("0 499 199998 199999")...)
	in, cases := &plan.In{X: x}, &plan.Case{Else: plan.NullOf(text)}
	for i := range 100_000 {
		in.List = append(in.List, &plan.Cast{X: plan.IntOf(types.Of(types.Int), int64(2*i)), To: bigint})
	}
	for i := range 500 {
		cases.Branches = append(cases.Branches, plan.Branch{When: rows.Call("=", x, number(i)), Then: plan.StringOf(strconv.Itoa(i))})
	}
	rows.Check(in, list("true false true false")...)
	rows.Check(cases, list(`"0" "499" null null`)...)
}

func TestConstant(t *testing.T) {
	rows, v := evaltest.New(t), &plan.Column{ID: 7, T: text}
	first, fault := eval.Constant(&plan.Let{Var: v, Value: plan.StringOf("ab"), Body: rows.Call("||", v, v)})
	if fault != nil {
		t.Fatal(fault)
	}
	second, _ := eval.Constant(rows.Call("||", plan.StringOf("xx"), plan.StringOf("yy")))
	rows.Check(first, `"abab"`)
	rows.Check(second, `"xxyy"`)
	if _, fault := eval.Constant(rows.Call("/", number(1), number(0))); fault == nil || fault.Message != "division by zero in 1 / 0" {
		t.Errorf("1 / 0 gives %v", fault)
	}
	if eval.Compile(nil) != nil {
		t.Error("nil compiles to an expression")
	}
}

func TestWorkersShareAnExpression(t *testing.T) {
	e := eval.Compile(&plan.Object{T: jsonType, Parts: []plan.Part{
		{Name: plan.Name{Text: "a"}, Value: plan.StringOf("x")},
		{Name: plan.Name{Text: "a"}, Value: number(1), Alias: "u"},
	}})
	var workers sync.WaitGroup
	for worker := range 4 {
		workers.Go(func() {
			var a vec.Arena
			for i := range 200 {
				a.Reset()
				b := a.Batch(0, (i*37+worker)%(i+1))
				for _, got := range e.Eval(&a, b, b.Sel).Text {
					if string(got) != `{"a":"x","u_a":1}` {
						t.Errorf("got %s", got)
						return
					}
				}
			}
		})
	}
	workers.Wait()
}

func BenchmarkFilter(b *testing.B) {
	rows := evaltest.New(b)
	bot := rows.Column(boolean, slices.Repeat(list("false false false true"), 250)...)
	kind := rows.Column(text, slices.Repeat(list(`"VIEW" "LOGIN" "PURCHASE" "CLICK" "VIEW"`), 200)...)
	rows.Benchmark(b, &plan.Logical{Operands: []plan.Expr{
		rows.Call(fn.Not, bot),
		&plan.In{X: kind, List: []plan.Expr{plan.StringOf("PURCHASE"), plan.StringOf("VIEW")}},
	}})
}
