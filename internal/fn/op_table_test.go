package fn_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/eval/evaltest"
	"github.com/streamsql/streamsql/internal/fn"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/types"
)

// opType reads a type as types.Type spells it. STRUCT stands for one with three fields.
func opType(t testing.TB, name string) types.Type {
	var precision, scale int
	if _, err := fmt.Sscanf(name, "DECIMAL(%d,%d)", &precision, &scale); err == nil {
		return types.DecimalOf(precision, scale)
	}
	if elem, ok := strings.CutPrefix(name, "ARRAY<"); ok {
		return types.ArrayOf(opType(t, elem[:len(elem)-1]))
	}
	switch name {
	case "MONTHS":
		return types.Of(types.Months)
	case "MAP":
		return types.MapOf(types.Of(types.Int))
	case "STRUCT":
		return types.StructOf(
			types.Field{Name: "os", Type: types.Of(types.String)},
			types.Field{Name: "version", Type: types.DecimalOf(4, 1)},
			types.Field{Name: "tags", Type: types.ArrayOf(types.Of(types.String))})
	}
	for k := types.Null; k <= types.JSON; k++ {
		if k.String() == name {
			return types.Of(k)
		}
	}
	t.Fatalf("no type %s", name)
	return types.Type{}
}

// opOperand reads 'literal', NULL, "TYPE json" as a column, or "const TYPE json".
func opOperand(t testing.TB, rows *evaltest.Rows, text string) plan.Expr {
	if text == "NULL" {
		return plan.NullOf(types.Of(types.Null))
	}
	if text[0] == '\'' {
		return plan.StringOf(text[1 : len(text)-1])
	}
	text, constant := strings.CutPrefix(text, "const ")
	name, value, _ := strings.Cut(text, " ")
	if constant {
		return rows.Const(opType(t, name), value)
	}
	return rows.Column(opType(t, name), value)
}

// opCheck runs lines of "operator ; operand ; … => result". The result is a type
// and a value, a fault after "!", or Bind's error after "refused: ".
func opCheck(t *testing.T, table string) {
	for line := range strings.Lines(strings.TrimSpace(table)) {
		call, want, _ := strings.Cut(strings.TrimSpace(line), " => ")
		t.Run(call, func(t *testing.T) {
			rows, fields := evaltest.New(t), strings.Split(call, " ; ")
			var operands []plan.Expr
			for _, field := range fields[1:] {
				operands = append(operands, opOperand(t, rows, field))
			}
			var got string
			if e, err := evaltest.Bind(fields[0], operands...); err != nil {
				got = "refused: " + err.Error()
			} else if got = rows.Eval(e)[0]; got[0] != '!' {
				got = e.Result.String() + " " + got
			}
			if got != want {
				t.Errorf("\n got %s\nwant %s", got, want)
			}
		})
	}
}

func TestOperatorsCompare(t *testing.T) {
	opCheck(t, `
		= ; INT 1 ; BIGINT 1 => BOOLEAN true
		<> ; INT 1 ; INT 1 => BOOLEAN false
		< ; INT 1 ; INT 1 => BOOLEAN false
		<= ; INT 1 ; INT 1 => BOOLEAN true
		> ; DOUBLE 1.5 ; INT 1 => BOOLEAN true
		>= ; DECIMAL(38,2) 0.99 ; INT 1 => BOOLEAN false
		< ; BIGINT 99 ; '99.5' => BOOLEAN true
		= ; BIGINT 99 ; const DECIMAL(3,1) 99.4 => BOOLEAN false
		= ; BIGINT 9007199254740993 ; JSON 9007199254740992 => BOOLEAN false
		> ; JSON "150" ; const INT 100 => BOOLEAN true
		> ; JSON 100.5 ; const INT 100 => BOOLEAN true
		> ; JSON "x" ; const INT 100 => !cannot read "x" as NUMERIC
		= ; JSON 7.0 ; JSON "7" => BOOLEAN true
		= ; JSON 7 ; JSON "007" => BOOLEAN false
		< ; JSON 9 ; JSON 10 => BOOLEAN true
		= ; JSON "a" ; 'a' => BOOLEAN true
		< ; '10' ; '9' => BOOLEAN true
		<> ; STRING "a" ; STRING "b" => BOOLEAN true
		> ; BOOLEAN true ; BOOLEAN false => BOOLEAN true
		< ; DATE "2026-01-01" ; TIMESTAMP "2026-01-01T00:00:01Z" => BOOLEAN true
		= ; DATE "2026-01-01" ; '2026-01-01' => BOOLEAN true
		= ; ARRAY<INT> [1,2] ; ARRAY<DOUBLE> [1.0,2] => BOOLEAN true
		= ; STRING "a" ; NULL => BOOLEAN null
		= ; NULL ; NULL => BOOLEAN null
		= ; INT null ; INT !bad => !bad
		= ; STRING "1" ; BIGINT 1 => refused: cannot compare STRING with BIGINT
		< ; ARRAY<INT> [1] ; ARRAY<INT> [2] => refused: cannot use < on ARRAY<INT>, which has no order
		= ; INT 1 => refused: = cannot take 1 operands
		IS DISTINCT FROM ; INT null ; NULL => BOOLEAN false
		IS DISTINCT FROM ; INT null ; INT 0 => BOOLEAN true
		IS DISTINCT FROM ; STRING "a" ; 'a' => BOOLEAN false
		IS DISTINCT FROM ; INT null ; INT !bad => !bad`)
}

func TestOperatorsCompareOn64Bits(t *testing.T) {
	for _, c := range []struct{ left, right, want string }{
		{"DECIMAL(12,2) 1", "const INT 100", "DECIMAL(12,2)"},
		{"const DECIMAL(4,3) 1.500", "DECIMAL(18,1) 1", "DECIMAL(18,1)"},
		{"BIGINT 1", "const DECIMAL(2,1) 5.0", "BIGINT"},
		{"INT 1", "const BIGINT 2147483648", "BIGINT"},
		{"DECIMAL(3,2) 1", "const INT 10", "DECIMAL(12,2)"},
		{"DECIMAL(12,2) 1", "const DECIMAL(4,3) 1.505", "DECIMAL(13,3)"},
		{"JSON 1", "const INT 1", "NUMERIC"},
	} {
		rows := evaltest.New(t)
		params := rows.Call("=", opOperand(t, rows, c.left), opOperand(t, rows, c.right)).Params
		if params[0].String() != c.want || !params[1].Equal(params[0]) {
			t.Errorf("%s = %s compares as %v, want %s", c.left, c.right, params, c.want)
		}
	}
}

func TestOperatorsLogic(t *testing.T) {
	opCheck(t, `
		NOT ; BOOLEAN true => BOOLEAN false
		NOT ; JSON "false" => BOOLEAN true
		NOT ; NULL => BOOLEAN null
		NOT ; INT 1 => refused: NOT needs a BOOLEAN, not INT
		IS NULL ; STRING null => BOOLEAN true
		IS NULL ; JSON {} => BOOLEAN false
		IS NULL ; INT !bad => !bad
		IS TRUE ; BOOLEAN null => BOOLEAN false
		IS TRUE ; BOOLEAN true => BOOLEAN true
		IS FALSE ; BOOLEAN null => BOOLEAN false
		IS FALSE ; BOOLEAN false => BOOLEAN true
		REQUIRED ; STRING "a" ; 'no name' => STRING "a"
		REQUIRED ; STRING null ; 'no name' => !no name`)
}

func TestOperatorsArithmetic(t *testing.T) {
	opCheck(t, `
		+ ; INT 2147483647 ; INT 1 => BIGINT 2147483648
		+ ; BIGINT 9223372036854775807 ; INT 1 => !9223372036854775807 + 1 overflows BIGINT
		- ; BIGINT -9223372036854775808 ; INT 1 => !-9223372036854775808 - 1 overflows BIGINT
		* ; BIGINT -9223372036854775808 ; INT -1 => !-9223372036854775808 * -1 overflows BIGINT
		* ; BIGINT -4611686018427387904 ; INT 2 => BIGINT -9223372036854775808
		% ; BIGINT -9223372036854775808 ; INT -1 => BIGINT 0
		% ; INT -7 ; INT 3 => BIGINT -1
		% ; INT 7 ; INT 0 => !division by zero in 7 % 0
		/ ; INT 7 ; INT 2 => DOUBLE 3.5
		/ ; INT 0 ; INT -2 => DOUBLE 0
		/ ; BIGINT 9007199254740993 ; INT 3 => DOUBLE 3002399751580331
		/ ; INT 10 ; INT 0 => !division by zero in 10 / 0
		+ ; DECIMAL(2,1) 0.1 ; DECIMAL(2,1) 0.2 => DECIMAL(3,1) 0.3
		- ; DECIMAL(4,2) 0.25 ; INT 1 => DECIMAL(13,2) -0.75
		* ; DECIMAL(12,2) 10.5 ; INT 3 => DECIMAL(23,2) 31.50
		/ ; DECIMAL(12,2) 2 ; INT 3 => DECIMAL(23,13) 0.6666666666667
		/ ; DECIMAL(2,1) 1 ; DECIMAL(2,1) 0.3 => DECIMAL(8,6) 3.333333
		/ ; DECIMAL(38,10) 1 ; DECIMAL(38,10) 3 => DECIMAL(38,6) 0.333333
		% ; DECIMAL(38,1) -7.5 ; INT 2 => DECIMAL(11,1) -1.5
		+ ; DECIMAL(38,0) 1 ; DECIMAL(38,38) 0.00000049999999999999999999999999999999 => DECIMAL(38,6) 1.000000
		* ; DECIMAL(38,0) 1e37 ; INT 10 => !10000000000000000000000000000000000000 * 10 overflows DECIMAL(38,0)
		+ ; JSON 0.1 ; JSON "0.20" => NUMERIC 0.30
		* ; JSON 12345678901234567890 ; INT 10 => NUMERIC 123456789012345678900
		% ; JSON 3 ; INT 2 => NUMERIC 1
		/ ; JSON 0.3 ; JSON 0.1 => DOUBLE 3
		/ ; JSON 1.5 ; INT 2 => DOUBLE 0.75
		/ ; JSON 1 ; DECIMAL(2,1) 0.8 => NUMERIC 1.25
		/ ; INT 1 ; JSON 0.0 => !division by zero in 1 / 0.0
		+ ; INT 1 ; '0.5' => NUMERIC 1.5
		+ ; DOUBLE 0.5 ; JSON 1 => DOUBLE 1.5
		% ; DOUBLE 5.5 ; INT 2 => DOUBLE 1.5
		/ ; DOUBLE 0 ; INT 0 => !division by zero in 0 / 0
		* ; DOUBLE 1e308 ; INT 10 => !1e+308 * 10 overflows DOUBLE
		+ ; DOUBLE 1 ; NULL => DOUBLE null
		+ ; NULL ; NULL => BIGINT null
		+ ; STRING "1" ; INT 1 => refused: cannot compute STRING + INT
		NEGATE ; INT -2147483648 => BIGINT 2147483648
		NEGATE ; BIGINT -9223372036854775808 => !-(-9223372036854775808) overflows BIGINT
		NEGATE ; DECIMAL(3,1) 1.5 => DECIMAL(3,1) -1.5
		NEGATE ; JSON 1.50 => NUMERIC -1.50
		NEGATE ; DOUBLE 0 => DOUBLE 0
		NEGATE ; BOOLEAN true => refused: cannot negate BOOLEAN`)
}

func TestOperatorsTime(t *testing.T) {
	opCheck(t, `
		+ ; TIMESTAMP "2026-01-31T10:00:00Z" ; INTERVAL "90 minutes" => TIMESTAMP "2026-01-31T11:30:00.000Z"
		+ ; MONTHS "1 month" ; TIMESTAMP "2024-01-31T10:00:00Z" => TIMESTAMP "2024-02-29T10:00:00.000Z"
		- ; TIMESTAMP "1960-03-31T10:00:00Z" ; '13 months' => TIMESTAMP "1959-02-28T10:00:00.000Z"
		- ; JSON "2026-01-01T00:00:00Z" ; INTERVAL "1 day" => TIMESTAMP "2025-12-31T00:00:00.000Z"
		+ ; '2026-01-01' ; INTERVAL "1 hour" => TIMESTAMP "2026-01-01T01:00:00.000Z"
		+ ; DATE "2026-01-01" ; '1 hour' => TIMESTAMP "2026-01-01T01:00:00.000Z"
		+ ; INT 31 ; DATE "2026-01-01" => DATE "2026-02-01"
		- ; DATE "2026-03-01" ; DATE "2026-02-01" => BIGINT 28
		- ; DATE "2026-03-01" ; '2026-02-01' => BIGINT 28
		+ ; DATE "9999-12-31" ; INT 1 => !"9999-12-31" + 1 is outside the years 1 to 9999
		- ; TIMESTAMP "0001-01-31T00:00:00Z" ; MONTHS "1 month" => !"0001-01-31T00:00:00.000Z" - "P1M" is outside the years 1 to 9999
		- ; TIMESTAMP "2026-01-01T00:01:30Z" ; DATE "2026-01-01" => INTERVAL "PT1M30S"
		- ; TIMESTAMP "2026-01-01T00:01:00Z" ; JSON "2026-01-01T00:00:00Z" => INTERVAL "PT1M"
		- ; TIME "00:30:00" ; INTERVAL "49 hours" => TIME "23:30:00"
		- ; TIME "01:00:00" ; TIME "00:00:00" => INTERVAL "PT1H"
		- ; INTERVAL "2 hours" ; '60 minutes' => INTERVAL "PT1H"
		* ; DECIMAL(2,1) 0.5 ; INTERVAL "2 hours" => INTERVAL "PT1H"
		* ; INTERVAL "2 hours" ; DOUBLE 0.5 => INTERVAL "PT1H"
		* ; JSON 60 ; INTERVAL "1 minute" => INTERVAL "PT1H"
		* ; MONTHS "1 month" ; INT 2 => INTERVAL MONTH "P2M"
		/ ; INTERVAL "2 hours" ; INT 2 => INTERVAL "PT1H"
		/ ; INTERVAL "2 hours" ; INT 0 => !division by zero in "PT2H" / 0
		+ ; TIMESTAMP "2026-01-01T00:00:00Z" ; NULL => TIMESTAMP null
		+ ; TIMESTAMP "2026-01-01T00:00:00Z" ; INT 1 => refused: cannot compute TIMESTAMP + INT
		+ ; DATE "2026-01-01" ; DATE "2026-01-01" => refused: cannot compute DATE + DATE
		- ; INTERVAL "1 day" ; DATE "2026-01-01" => refused: cannot compute INTERVAL - DATE
		+ ; INTERVAL "1 day" ; MONTHS "1 month" => refused: cannot compute INTERVAL + INTERVAL MONTH
		/ ; MONTHS "1 month" ; INT 2 => refused: cannot compute INTERVAL MONTH / INT`)
}

func TestOperatorsText(t *testing.T) {
	opCheck(t, `
		|| ; STRING "a" ; 'b' => STRING "ab"
		|| ; JSON "a\n" ; DECIMAL(4,2) 1.5 => STRING "a\n1.50"
		|| ; 'x' ; JSON {"a":1} => STRING "x{\"a\":1}"
		|| ; STRING "a" ; NULL => STRING null
		|| ; BYTES "YQ==" ; BYTES "Yg==" => BYTES "YWI="
		|| ; ARRAY<INT> [1] ; ARRAY<DECIMAL(2,1)> [2,null] => ARRAY<DECIMAL(11,1)> [1.0,2.0,null]
		|| ; ARRAY<INT> [] ; ARRAY<INT> [2] => ARRAY<INT> [2]
		|| ; ARRAY<INT> [1] ; NULL => ARRAY<INT> [1]
		|| ; JSON ["a"] ; ARRAY<INT> [1] => ARRAY<JSON> ["a",1]
		|| ; ARRAY<INT> [1] ; INT 2 => refused: cannot compute ARRAY<INT> || INT
		LIKE ; STRING "花子" ; '__' => BOOLEAN true
		LIKE ; STRING "50%" ; '50\%' => BOOLEAN true
		LIKE ; STRING "500" ; '50#%' ; '#' => BOOLEAN false
		LIKE ; STRING "a\\" ; 'a\' ; '' => BOOLEAN true
		LIKE ; JSON "abc" ; STRING "A%" => BOOLEAN false
		ILIKE ; STRING "École" ; 'éCO%' => BOOLEAN true
		LIKE ; STRING "a" ; NULL => BOOLEAN null
		LIKE ; STRING "a" ; 'a\' => refused: a LIKE pattern cannot end with its escape character: write it twice to match it
		LIKE ; STRING "a" ; 'a' ; 'xy' => refused: the ESCAPE of LIKE must be one character, or '' for none
		LIKE ; INT 1 ; '1' => refused: LIKE needs a STRING, not INT
		~ ; STRING "abc" ; 'b.$' => BOOLEAN true
		~ ; STRING "abc" ; 'B' => BOOLEAN false
		~* ; STRING "abc" ; STRING "x|B" => BOOLEAN true
		~ ; STRING "abc" ; '(' => refused: not a valid regular expression (RE2): missing closing )
		~ ; STRING "abc" ; STRING "(" => !pattern "(": not a valid regular expression (RE2): missing closing )`)
}

func TestOperatorsNested(t *testing.T) {
	const device = `STRUCT {"os":"i\"os","version":17.1,"tags":["a"]}`
	opCheck(t, strings.ReplaceAll(`
		LIST => ARRAY<NULL> []
		LIST ; INT 1 ; NULL ; DECIMAL(2,1) 1.5 => ARRAY<DECIMAL(11,1)> [1.0,null,1.5]
		LIST ; 'a' ; INT 1 => ARRAY<JSON> ["a",1]
		LIST ; INT 1 ; JSON "x" => ARRAY<JSON> [1,"x"]
		LIST ; 'a' ; STRING !bad => !bad
		INDEX ; ARRAY<INT> [5,null,7] ; INT 3 => INT 7
		INDEX ; ARRAY<INT> [5,null,7] ; INT 2 => INT null
		INDEX ; ARRAY<INT> [5] ; INT 0 => INT null
		INDEX ; ARRAY<DATE> ["2026-01-01"] ; JSON 1 => DATE "2026-01-01"
		INDEX ; ARRAY<INT> [5] ; 'a' => refused: ARRAY<INT> is indexed by a position, not by a STRING
		INDEX ; MAP {"a":1,"A":2} ; STRING "A" => INT 2
		INDEX ; MAP {"a":1} ; 'A' => INT null
		MEMBER ; MAP {"a":1} ; 'A' => INT 1
		MEMBER ; JSON {"a":1,"A":2} ; 'a' => JSON 1
		MEMBER ; JSON {"a":null} ; 'a' => JSON null
		MEMBER ; JSON [1] ; 'a' => JSON null
		INDEX ; JSON [1,{"b":2}] ; INT 2 => JSON {"b":2}
		INDEX ; JSON {"1":5} ; INT 1 => JSON null
		INDEX ; JSON {"1":5} ; JSON "1" => JSON 5
		INDEX ; JSON [5] ; JSON 1.0 => JSON 5
		INDEX ; JSON [5] ; JSON 1.5 => JSON null
		INDEX ; DEVICE ; 'os' => STRING "i\"os"
		INDEX ; DEVICE ; 'version' => DECIMAL(4,1) 17.1
		MEMBER ; DEVICE ; 'TAGS' => ARRAY<STRING> ["a"]
		INDEX ; DEVICE ; STRING "os" => refused: a field of a STRUCT is picked by a constant name
		MEMBER ; STRING "{}" ; 'a' => refused: STRING has no fields or elements`, "DEVICE", device))

	_, err := evaltest.Bind(fn.Index, opOperand(t, evaltest.New(t), device), plan.StringOf("versiom"))
	if e, ok := errors.AsType[*fn.ArgError](err); !ok || e.Index != 1 || e.Hint != `did you mean "version"?` {
		t.Errorf("a misspelt field gives %#v", err)
	}
}

func TestOperatorsTransform(t *testing.T) {
	opCheck(t, `
		ToJsonJ ; JSON {"a":"\u0000"} ; 'f' => JSON "{\"a\":\"\\u0000\"}"
		ToJsonJ ; JSON 1.50 ; 'f' => JSON 1.50
		ToJsonbJ ; JSON {"a\u0000":["\\u0000","\ud83d\ude00"]} ; 'f' => JSON "{\"a\":[\"\\\\u0000\",\"\\ud83d\\ude00\"]}"
		ToJsonbJ ; JSON "\ud83d\u0000\ude00\u00e9\ud83d" ; 'f' => JSON "��\u00e9�"
		ToIntJ ; JSON -2.9 ; 'f' => BIGINT -2
		ToIntJ ; JSON "3e2" ; 'f' => BIGINT 300
		ToIntJ ; JSON true ; 'f' => BIGINT 1
		ToIntJ ; JSON 1e19 ; 'f' => !field "f": ToIntJ cannot convert 1e19 to BIGINT
		ToIntJ ; JSON "" ; 'f' => !field "f": ToIntJ cannot convert "" to BIGINT
		ToIntJ ; JSON [1] ; 'f' => !field "f": ToIntJ cannot convert [1] to BIGINT
		ToFloatJ ; JSON "1.5" ; 'f' => DOUBLE 1.5
		ToFloatJ ; JSON false ; 'f' => DOUBLE 0
		ToFloatJ ; JSON "NaN" ; 'f' => !field "f": ToFloatJ cannot convert "NaN" to DOUBLE
		ToFloatJ ; JSON "0x1p2" ; 'f' => !field "f": ToFloatJ cannot convert "0x1p2" to DOUBLE
		ToFloatJ ; JSON 1e999 ; 'f' => !field "f": ToFloatJ cannot convert 1e999 to DOUBLE
		StringReplace ; JSON 42 ; 'f' ; '(\d)' ; '$1abc' => STRING "4abc2abc"
		StringReplace ; JSON "ab" ; 'f' ; '(?P<x>a)' ; '${x}$$1 $' => STRING "a$1 $b"
		StringReplace ; JSON "a" ; 'f' ; 'a' ; '' => STRING ""
		StringReplace ; JSON "a" ; 'f' ; '(a)' ; '$2' => refused: the replacement names a group that the pattern lacks: it has 1
		StringReplace ; JSON "a" ; 'f' ; '[' ; '' => refused: not a valid regular expression (RE2): missing closing ]
		StringReplace ; JSON "a" ; 'f' ; const STRING null ; '$1' => STRING null
		AddStringSuffix ; JSON "a\n" ; 'f' ; '-eu' => STRING "a\n-eu"
		AddStringSuffix ; JSON [1] ; 'f' ; '-eu' => STRING "[1]-eu"`)
}

func TestOperatorsKeepVariablesOutOfFaults(t *testing.T) {
	rows := evaltest.New(t)
	zero, secret := rows.Column(types.Of(types.Int), "0"), plan.StringOf("1234")
	secret.Shown = "'${PIN}'"
	rows.Check(rows.Call("/", secret, zero), "!division by zero in '${PIN}' / 0")
	rows.Check(&plan.Cast{X: secret, To: types.Of(types.Boolean)}, "!cannot read '${PIN}' as BOOLEAN")
}
