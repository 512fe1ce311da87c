package difftest

import (
	"fmt"
	"slices"
	"strings"
)

// A column is something that an expression can name.
type column struct {
	name string
	kind kind
}

// A scope writes expressions over some columns.
type scope struct {
	*generator
	columns []column
}

func (g *generator) over(columns ...[]column) scope { return scope{g, slices.Concat(columns...)} }

func (s scope) ofKind(k kind) []column {
	return slices.DeleteFunc(slices.Clone(s.columns), func(c column) bool { return c.kind != k })
}

var literals = map[kind][]string{
	integerKind: {"0", "1", "1", "2", "2", "3", "5", "(-1)"},
	numberKind:  {"1", "2", "0.5", "1.50", "2.0", "0.0", "CAST(2.5 AS DOUBLE)"},
	stringKind:  {"'a'", "'a'", "'b'", "'ab'", "''", "'1'"},
	booleanKind: {"TRUE", "TRUE", "FALSE"},
	timeKind:    {"TIMESTAMP '2020-01-01 00:00:04'", "TIMESTAMP '2020-01-01 00:00:09'"},
	arrayKind:   {"[1, 2]", "[0]"},
	objectKind:  {"{p: 1, q: 'a'}"},
	jsonKind:    {"CAST('2' AS JSON)", `CAST('"1"' AS JSON)`},
}

// forms are the expressions of each kind. An operand is % and a letter of operandKinds.
var forms = map[kind][]string{
	integerKind: {
		"(%i + %i)", "(%i - %i)", "(%i * %i)", "(%i % %i)", "div(%i, %i)", "div(6, %i)", "abs(%i)", "(- %i)", "length(%s)", "cardinality(%a)",
		"CAST(%n AS BIGINT)", "CAST(lower(%s) AS INT)", "TRY_CAST(%s AS INT)", "CAST(%b AS INT)", "TRY_CAST(%j AS BIGINT)", "CAST(%j AS INT)",
		"(%a)[1]", "(%a)[2]", "(%o).p", "greatest(%i, %i)", "least(%i, %i, %i)", "nullif(%i, %i)",
	},
	numberKind: {
		"(%n + %n)", "(%n - %i)", "(%n * %n)", "(%n / %n)", "(%i / %i)", "(%n % %n)", "(- %n)", "abs(%n)", "(%j + 1)", "%i",
		"CAST(%n AS DECIMAL(4,1))", "CAST(%n AS DOUBLE)", "TRY_CAST(%s AS DECIMAL(20,2))", "CAST(%i AS NUMERIC)",
	},
	stringKind: {
		"(%s || %s)", "(%s || %i)", "upper(%s)", "lower(%s)", "trim(%s)", "concat(%s, %i)", "replace(%s, 'a', 'b')", "(%o).q", "split(%s, ',')[1]",
		"CAST(%i AS STRING)", "CAST(%n AS STRING)", "CAST(%j AS STRING)", "CAST(%t AS STRING)", "nullif(%s, 'a')",
	},
	booleanKind: {
		"(%i %c %i)", "(%i %c %i)", "(%i %c %i)", "(%n %c %n)", "(%n %c %i)", "(%s %c %s)", "(%t %c %t)", "(%j %c %j)", "(%j %c %i)", "(%b = %b)",
		"(%b AND %b)", "(%b OR %b)", "(%b OR %b)", "(%b AND %b OR %b AND %b)", "(NOT %b)",
		"(%x IS NULL)", "(%x IS NOT NULL)", "(%x IS NOT NULL)", "(%b IS TRUE)", "(%b IS NOT FALSE)", "(%b IS NOT TRUE)",
		"(%i IS DISTINCT FROM %i)", "(%s IS NOT DISTINCT FROM %s)",
		"(%i IN (1, 2, 3))", "(%i IN (%i, %i))", "(%i NOT IN (0, %i))", "(%i IN (1, 2, NULL))", "(%s IN ('a', 'b', 'ab'))", "(%j IN (1, 2.0))",
		"(%i BETWEEN %i AND 5)", "(%n NOT BETWEEN 0 AND %i)", "(%s LIKE 'a%')", "(%s NOT ILIKE '_B')", "(%s ~ '^[ab1]')", "starts_with(%s, %s)",
		"(6 / %i > 1)", "CAST(%i + 0 = 1 AS BOOLEAN)",
	},
	timeKind:   {"(CAST(%t AS TIMESTAMP) + INTERVAL '2' SECOND)", "(CAST(%t AS TIMESTAMP) - INTERVAL '1' SECOND)"},
	arrayKind:  {"[%i, %i]", "[%i]"},
	objectKind: {"{p: %i, q: %s}"},
	jsonKind:   {"CAST(%i AS JSON)", "TRY_CAST(%s AS JSON)", "CAST(%j AS JSON).p", "CAST(%j AS JSON)[1]"},
}

// choices suit every kind, which %= stands for.
var choices = []string{
	"CASE WHEN %b THEN %= ELSE %= END", "CASE WHEN %b THEN %= WHEN %b THEN %= END", "CASE %i WHEN 1 THEN %= WHEN %i THEN %= ELSE %= END",
	"coalesce(%=, %=)", "coalesce(%=, %=)", "try(%=)", "if(%b, %=, NULL)",
}

var operandKinds = map[byte]kind{
	'i': integerKind, 'n': numberKind, 's': stringKind, 'b': booleanKind, 't': timeKind, 'a': arrayKind, 'o': objectKind, 'j': jsonKind,
}

func (s scope) anyKind() kind {
	if s.chance(40) {
		return integerKind
	}
	return kind(s.IntN(int(jsonKind) + 1))
}

func (s scope) leaf(k kind) string {
	if columns := s.ofKind(k); len(columns) > 0 && s.chance(75) {
		return one(s.dice, columns).name
	}
	return one(s.dice, literals[k])
}

func (s scope) expr(k kind, depth int) string {
	if depth <= 0 {
		return s.leaf(k)
	}
	// Repeats give the optimizer something to share.
	for _, old := range s.written {
		if old.kind == k && s.chance(20) && !slices.ContainsFunc(old.reads, func(c column) bool { return !slices.Contains(s.columns, c) }) {
			return old.text
		}
	}
	form := one(s.dice, forms[k])
	if s.chance(18) {
		form = one(s.dice, choices)
	}
	text := s.fill(form, k, depth)
	reads := slices.DeleteFunc(slices.Clone(s.columns), func(c column) bool { return !strings.Contains(text, c.name) })
	if len(reads) > 0 {
		s.written = append(s.written, writtenExpr{text, k, reads})
	}
	return text
}

type writtenExpr struct {
	text  string
	kind  kind
	reads []column
}

func (s scope) fill(form string, k kind, depth int) string {
	var out strings.Builder
	for i := 0; i < len(form); i++ {
		if form[i] != '%' || form[i+1] == ' ' || form[i+1] == '\'' {
			out.WriteByte(form[i])
			continue
		}
		i++
		switch below := s.IntN(depth); form[i] {
		case 'c':
			out.WriteString(s.pick("=", "<>", "<>", "<", "<=", ">", ">=", ">="))
		case '=':
			out.WriteString(s.expr(k, below))
		case 'x':
			out.WriteString(s.expr(s.anyKind(), below))
		case 'b':
			out.WriteString(s.expr(booleanKind, max(below, s.IntN(2))))
		default:
			out.WriteString(s.expr(operandKinds[form[i]], below))
		}
	}
	return out.String()
}

// condition writes one that is true more often than not, so that rows get through.
func (s scope) condition() string {
	if numbers := s.ofKind(integerKind); len(numbers) > 0 && s.chance(40) {
		test := s.pick("%s > 0", "%s <> 2", "%s < 3", "%s IN (1, 2, 3)", "%s IS NOT NULL", "6 / %s > 0", "coalesce(%s, 0) <> 1", "try(6 / %s) IS DISTINCT FROM 3")
		return fmt.Sprintf(test, one(s.dice, numbers).name)
	}
	return s.expr(booleanKind, 1+s.IntN(3))
}
