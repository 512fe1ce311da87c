package parser_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/ast"
	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/parser"
)

func parse(text string) ([]ast.Statement, diag.List) {
	return parser.Parse(&diag.File{Name: "q.sql", Text: text})
}

func mustParse(tb testing.TB, text string) []ast.Statement {
	tb.Helper()
	statements, errs := parse(text)
	if len(errs) > 0 {
		tb.Fatal(errs)
	}
	return statements
}

func renderAll(statements []ast.Statement) string {
	var parts []string
	for _, statement := range statements {
		parts = append(parts, render(statement))
	}
	return strings.Join(parts, "; ")
}

var exprCases = []struct{ text, want string }{
	{`a OR b AND NOT c OR d`, `(OR a (AND b (NOT c)) d)`},
	{`(a AND b) AND c`, `(AND (AND a b) c)`},
	{`NOT a = b IS NULL`, `(NOT Is{X:(= a b) Test:NULL})`},
	{`a IS NOT true == b`, `(= Is{X:a Not Test:TRUE} b)`},
	{`a != NOT b`, `(<> a (NOT b))`},
	{`a IS DISTINCT FROM b + 1 AND a IS NOT DISTINCT FROM c`, `(AND (IS DISTINCT FROM a (+ b 1)) (IS NOT DISTINCT FROM a c))`},
	{`a - b - c * -d % 2`, `(- (- a b) (% (* c (- d)) 2))`},
	{`a || b + 1 ~ c`, `(~ (|| a (+ b 1)) c)`},
	{`a !~* b <= c ~* d`, `(<= (!~* a b) (~* c d))`},
	{`-a.b[1]::INT`, `(- Cast{X:Index{X:a.b Index:1} Type:INT})`},
	{`a::INT < 3`, `(< Cast{X:a Type:INT} 3)`},
	{`a NOT BETWEEN 1 AND 2 + 3 AND b`, `(AND Between{X:a Not Low:1 High:(+ 2 3)} b)`},
	{`a = b NOT IN (1, 2,)`, `(= a In{X:b Not List:[1 2]})`},
	{`a NOT ILIKE b || '%' ESCAPE '\'`, `Like{X:a Not Fold Pattern:(|| b '%') Escape:'\'}`},
	{`a like b`, `Like{X:a Pattern:b}`},
	{`[1, 1.5, .5, 1., 1e-3, 2E+4, NULL, TRUE, false,]`, `Array{Elems:[1 1.5 .5 1. 1e-3 2E+4 Null{} Bool{Value} Bool{}]}`},
	{`ARRAY[[], 'it''s; -- ${X}', '']`, `Array{Elems:[Array{} 'it's; -- ${X}' '']}`},
	{`{a: 1, 'b c': {}, d, t.e, from: 2,}`, `Object{Fields:[a:1 "b c":Object{} d:d e:t.e from:2]}`},
	{
		`f(key, user, timestamp, topic, end, table, type, value, format)`,
		`f(key user timestamp topic end table type value format)`,
	},
	{`f(interval, date, left, array, route, interval - 1, größe)`, `f(interval date left array route (- interval 1) größe)`},
	{"a.from.select + \"a \"\"b\"\"\".`c`", `(+ a.from.select "a "b""."c")`},
	{"1 /* ; */ + -- ;\n2", `(+ 1 2)`},
	{`CASE WHEN x THEN end END`, `Case{Whens:[When{Cond:x Then:end}]}`},
	{`CASE a WHEN 1 THEN 2 WHEN 3 THEN 4 ELSE 5 END`, `Case{Operand:a Whens:[When{Cond:1 Then:2} When{Cond:3 Then:4}] Else:5}`},
	{`TRY_CAST(a AS double precision)`, `Cast{X:a Type:DOUBLE PRECISION Try}`},
	{`CAST(a AS TIMESTAMP(3) WITH TIME ZONE)`, `Cast{X:a Type:Type{Name:TIMESTAMP WITH TIME ZONE Args:[3]}}`},
	{`a::ARRAY<ARRAY<INT>>`, `Cast{X:a Type:Type{Name:ARRAY Elems:[Type{Name:ARRAY Elems:[INT]}]}}`},
	{`a::INT[] ARRAY`, `Cast{X:a Type:Type{Name:ARRAY Elems:[Type{Name:ARRAY Elems:[INT]}]}}`},
	{`a::MAP<STRING, DECIMAL(12, 2)>`, `Cast{X:a Type:Type{Name:MAP Elems:[STRING Type{Name:DECIMAL Args:[12 2]}]}}`},
	{
		`a::STRUCT(b ROW<c INT,>)`,
		`Cast{X:a Type:Type{Name:STRUCT Fields:[TypeField{Name:b Type:Type{Name:ROW Fields:[TypeField{Name:c Type:INT}]}}]}}`,
	},
	{`date '2026-01-01' < date(a)`, `(< Cast{X:'2026-01-01' Type:DATE} date(a))`},
	{`TIMESTAMP WITH TIME ZONE 'x'`, `Cast{X:'x' Type:TIMESTAMP WITH TIME ZONE}`},
	{`INTERVAL '5' MINUTE + INTERVAL '5 minutes'`, `(+ Interval{Amount:5 Unit:MINUTE} Interval{Amount:5 minutes})`},
	{`INTERVAL -5 MINUTES + INTERVAL '${N}' day`, `(+ Interval{Amount:-5 Unit:MINUTES} Interval{Amount:${N} Unit:day})`},
	{`INTERVAL '1 day' gap`, `ExprItem{Expr:Interval{Amount:1 day} Alias:gap}`},
	{`count(*) FILTER (WHERE a)`, `Call{Name:count Star Filter:a}`},
	{`string_agg(DISTINCT a, ',',)`, `Call{Name:string_agg Args:[a ','] Distinct}`},
	{`left(s, 2) || right(s, 2)`, `(|| left(s 2) right(s 2))`},
	{`EXTRACT(YEAR FROM a)`, `date_part('year' a)`},
	{`f(SUBSTRING(s FROM 2 FOR 3), SUBSTRING(s FOR 3), substring(s, 2))`, `f(substring(s 2 3) substring(s 1 3) substring(s 2))`},
	{`POSITION(a || b IN c)`, `strpos(c (|| a b))`},
	{`f(TRIM(LEADING 'x' FROM s), TRIM(TRAILING FROM s), TRIM(BOTH c FROM s))`, `f(ltrim(s 'x') rtrim(s) trim(s c))`},
	{`f(TRIM(c FROM s), trim(s, c), trim(leading))`, `f(trim(s c) trim(s c) trim(leading))`},
	{`f(CURRENT_TIMESTAMP, CURRENT_DATE, "current_date")`, `f(now() current_date() "current_date")`},
}

func TestExpressions(t *testing.T) {
	for _, c := range exprCases {
		t.Run(c.text, func(t *testing.T) {
			if got, want := renderAll(mustParse(t, "SELECT "+c.text)), "Select{Items:["+c.want+"]}"; got != want {
				t.Errorf("got  %s\nwant %s", got, want)
			}
		})
	}
}

var statementCases = []struct{ text, want string }{
	{
		`create or replace stream s with (topic = 'a', a.b = 1, 'c-d' = {id},)`,
		`CreateSource{OrReplace Kind:STREAM Name:s Options:[topic='a' a.b=1 "c-d"=Object{Fields:[id:id]}]}`,
	},
	{
		`CREATE TABLE t (key INT PRIMARY KEY NOT NULL, watermark INT, ...,) FROM s MATCHING 'x'`,
		`CreateSource{Kind:TABLE Name:t Schema:Schema{Columns:[Column{Name:key Type:INT NotNull} Column{Name:watermark Type:INT}] PrimaryKey:[key] Open} From:s Matching:'x'}`,
	},
	{
		`CREATE LOOKUP l (a INT, PRIMARY KEY (a, b,), WATERMARK FOR a AS a - b) WITH (url = 'u')`,
		`CreateSource{Kind:LOOKUP Name:l Schema:Schema{Columns:[Column{Name:a Type:INT}] PrimaryKey:[a b] Watermark:Watermark{Column:a Expr:(- a b)}} Options:[url='u']}`,
	},
	{
		`CREATE SINK k WITH (key = a) TRANSFORM (F(* AS lower, 'h' AS a.b, c.d) WHEN x,)`,
		`CreateSink{Name:k Options:[key=a] Transforms:[Transform{Name:F Args:[TransformArg{Star As:lower} TransformArg{String:'h' As:a.b} TransformArg{Path:c.d}] When:x}]}`,
	},
	{
		`CREATE SINK k WITH () TRANSFORM (castfields(a AS INT), F(a AS INT[]))`,
		`CreateSink{Name:k Transforms:[Transform{Name:castfields Args:[TransformArg{Path:a AsType:INT}]} Transform{Name:F Args:[TransformArg{Path:a AsType:Type{Name:ARRAY Elems:[INT]}}]}]}`,
	},
	{`CREATE VIEW v AS SELECT 1`, `CreateView{Name:v Query:Select{Items:[1]}}`},
	{
		`CREATE PIPELINE p AS INSERT INTO topic SELECT 1`,
		`CreatePipeline{Name:p Job:Job{Into:Target{Sink:topic} Query:Select{Items:[1]}}}`,
	},
	{`EXPLAIN ANALYZE SELECT 1;`, `Explain{Analyze Job:Select{Items:[1]}}`},
	{`DESCRIBE TOPIC 't' WITH (format = 'csv')`, `Describe{Source:Place{Topic Name:'t' Options:[format='csv']}}`},
	{
		`IMPORT 'a.sql';; SHOW streams; DROP view IF EXISTS v; DROP SINK if`,
		`Import{Path:'a.sql'}; Show{What:streams}; Drop{Kind:VIEW IfExists Name:v}; Drop{Kind:SINK Name:if}`,
	},
	{`-- nothing`, ""},
	{
		`SELECT a key, b AS offset, c "d", FROM topic end`,
		`Select{Items:[ExprItem{Expr:a Alias:key} ExprItem{Expr:b Alias:offset} ExprItem{Expr:c Alias:"d"}] From:Source{Relation:topic Alias:end}}`,
	},
	{
		`SELECT *, t.* EXCLUDE (a, b.c,) RENAME (d AS e) REPLACE (1 AS f)`,
		`Select{Items:[Star{} Star{Qualifier:t Exclude:[a b.c] Rename:[Rename{From:d To:e}] Replace:[Replace{Expr:1 Name:f}]}]}`,
	},
	{
		`SELECT DISTINCT ON (a,) WITHIN INTERVAL '1 hour' day`,
		`Select{Distinct:Distinct{On:[a] Within:Interval{Amount:1 hour}} Items:[day]}`,
	},
	{`SELECT DISTINCT within FROM s MATCHING 'x'`, `Select{Distinct:Distinct{} Items:[within] From:Named{Name:s Matching:'x'}}`},
	{
		`SELECT a FROM (SELECT 1) WHERE b GROUP BY a, TUMBLE(t, w), HAVING c`,
		`Select{Items:[a] From:Select{Items:[1]} Where:b GroupBy:[a TUMBLE(t w)] Having:c}`,
	},
	{
		`SELECT 1 FROM a LOOKUP ENRICH b AS OF t ON x LOOKUP ENRICH 'c' AS d ON y`,
		`Select{Items:[1] From:a Steps:[Lookup{Source:b AsOf:t On:x} Lookup{Source:Source{Relation:Place{Name:'c'} Alias:d} On:y}]}`,
	},
	{
		`SELECT 1 FROM a JOIN b WITHIN INTERVAL 5 DAYS ON x left outer join c ON y`,
		`Select{Items:[1] From:a Steps:[Join{Kind:INNER Source:b Within:Interval{Amount:5 Unit:DAYS} On:x} Join{Kind:LEFT Source:c On:y}]}`,
	},
	{
		`SELECT 1 FROM a RIGHT JOIN b ON x FULL JOIN c ON y INNER JOIN d ON z`,
		`Select{Items:[1] From:a Steps:[Join{Kind:RIGHT Source:b On:x} Join{Kind:FULL Source:c On:y} Join{Kind:INNER Source:d On:z}]}`,
	},
	{
		`SELECT 1 FROM a, UNNEST(x) i CROSS JOIN UNNEST(y) AS t(j) LEFT JOIN UNNEST(z) k ON TRUE`,
		`Select{Items:[1] From:a Steps:[Unnest{Array:x Alias:i} Unnest{Array:y Alias:j Table:t} Unnest{Left Array:z Alias:k}]}`,
	},
	{
		`SELECT 1 FROM a LEFT JOIN UNNEST(x) i ON ERROR SKIP`,
		`Job{Query:Select{Items:[1] From:a Steps:[Unnest{Left Array:x Alias:i}]} OnError:Policy{Action:SKIP}}`,
	},
	{
		`WITH a AS (SELECT 1), SELECT 2 UNION ALL (SELECT 3 LIMIT 4)`,
		`Query{With:[CTE{Name:a Query:Select{Items:[1]}}] Branches:[Select{Items:[2]} Query{Branches:[Select{Items:[3]}] Limit:4}]}`,
	},
	{
		`SELECT 1 ORDER BY a DESC NULLS FIRST, b ASC NULLS LAST, c, LIMIT 5`,
		`Query{Branches:[Select{Items:[1]}] OrderBy:[OrderItem{Expr:a Desc Nulls:1} OrderItem{Expr:b Nulls:2} OrderItem{Expr:c}] Limit:5}`,
	},
	{
		`INSERT INTO 'o' WITH a AS (SELECT 1) SELECT 2`,
		`Job{Into:Target{Place:Place{Name:'o'}} Query:Query{With:[CTE{Name:a Query:Select{Items:[1]}}] Branches:[Select{Items:[2]}]}}`,
	},
	{
		`SELECT a, EMIT CHANGES ROUTE FIRST TO k WHEN x, TOPIC 't' OTHERWISE,`,
		`Job{Query:Select{Items:[a]} EmitChanges RouteFirst Routes:[Route{Target:Target{Sink:k} When:x} Route{Target:Target{Place:Place{Topic Name:'t'}} Otherwise}]}`,
	},
	{
		`SELECT a, ROUTE TO k ON LATE FAIL ON ERROR ROUTE TO bad`,
		`Job{Query:Select{Items:[a]} Routes:[Route{Target:Target{Sink:k}}] OnError:Policy{Action:ROUTE TO Target:Target{Sink:bad}} OnLate:Policy{Action:FAIL}}`,
	},
	{"\ufeffSELECT 1 -- one\r\n, 2", `Select{Items:[1 2]}`},
}

func TestStatements(t *testing.T) {
	for _, c := range statementCases {
		t.Run(c.text, func(t *testing.T) {
			if got := renderAll(mustParse(t, c.text)); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestSpans(t *testing.T) {
	statements := mustParse(t, `/* é */ SELECT (a + b) * c AS d, (e.f) FROM 'x' WITH (g.h = 1) i JOIN j ON k ON ERROR SKIP ; -- end`)
	var got []string
	walk(reflect.ValueOf(statements), nil, func(node, _ ast.Node) {
		got = append(got, reflect.TypeOf(node).Name()+" "+node.Span().Text())
	})
	for _, want := range []string{
		"Job SELECT (a + b) * c AS d, (e.f) FROM 'x' WITH (g.h = 1) i JOIN j ON k ON ERROR SKIP",
		"ExprItem (a + b) * c AS d", "Binary (a + b) * c", "Binary a + b", "ExprItem (e.f)", "Field e.f",
		"Source 'x' WITH (g.h = 1) i", "Place 'x' WITH (g.h = 1)", "Option g.h = 1", "Ident g.h",
		"Join JOIN j ON k", "Policy ON ERROR SKIP",
	} {
		if !slices.Contains(got, want) {
			t.Errorf("no %q among\n%s", want, strings.Join(got, "\n"))
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range exprCases {
		f.Add("SELECT " + c.text)
	}
	for _, c := range statementCases {
		f.Add(c.text)
	}
	for _, c := range errorCases {
		f.Add(unmark(c.text))
	}
	f.Fuzz(checkSpans)
}

// Dropping a word reaches far more of the error paths than random bytes do.
func TestEveryWordLeftOut(t *testing.T) {
	for _, c := range statementCases {
		words := strings.Fields(c.text)
		var script strings.Builder
		for i := range words {
			script.WriteString(strings.Join(slices.Concat(words[:i], words[i+1:]), " ") + ";\n")
		}
		checkSpans(t, script.String())
	}
}

// checkSpans wants every error to lie inside the file, and every node inside its parent.
func checkSpans(t *testing.T, text string) {
	file := &diag.File{Text: text}
	inside := func(inner, outer diag.Span) bool {
		return inner.File == file && outer.Start <= inner.Start && inner.Start <= inner.End && inner.End <= outer.End
	}
	whole := diag.Span{File: file, End: len(text)}
	statements, errs := parser.Parse(file)
	for _, d := range errs {
		if !inside(d.Span, whole) || d.Message == "" {
			t.Errorf("%q: bad error %+v", text, d)
		}
	}
	walk(reflect.ValueOf(statements), ast.Loc{At: whole}, func(node, parent ast.Node) {
		if !inside(node.Span(), parent.Span()) || node.Span().Text() == "" {
			t.Errorf("%q: %T at %q is not inside %q", text, node, node.Span().Text(), parent.Span().Text())
		}
	})
}
