package difftest

import (
	"fmt"
	"maps"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cockroachdb/apd/v3"

	"github.com/streamsql/streamsql/internal/fn"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

// cells are the values of one row. A column that is absent is NULL.
type cells map[*plan.Column]value

func (c cells) with(more cells) cells {
	all := make(cells, len(c)+len(more))
	maps.Copy(all, c)
	maps.Copy(all, more)
	return all
}

func (c cells) evalAll(exprs []plan.Expr) []value {
	values := make([]value, len(exprs))
	for i, e := range exprs {
		values[i] = c.eval(e)
	}
	return values
}

// holds evaluates a condition that is true if it is nil.
func (c cells) holds(e plan.Expr) value {
	if e == nil {
		return true
	}
	return c.eval(e)
}

func (c cells) eval(e plan.Expr) value {
	switch e := e.(type) {
	case *plan.Column:
		return c[e]
	case *plan.Const:
		return constant(e)
	case *plan.Cast:
		return cast(c.eval(e.X), e.To, e.Explicit)
	case *plan.Call:
		return call(e.Func.Name, c.evalAll(e.Args), e.Params, e.Result)
	case *plan.Logical:
		return logical(e.Or, c.evalAll(e.Operands))
	case *plan.In:
		x, tests := c.eval(e.X), c.evalAll(e.List)
		for i, item := range tests {
			tests[i] = call("=", []value{x, item}, nil, e.Type())
		}
		return logical(true, tests)
	case *plan.Case:
		for _, b := range e.Branches {
			if when := c.eval(b.When); isFailed(when) {
				return when
			} else if when == true {
				return c.eval(b.Then)
			}
		}
		return c.eval(e.Else)
	case *plan.Coalesce:
		for _, v := range c.evalAll(e.Operands) {
			if v != nil {
				return v
			}
		}
		return nil
	case *plan.Try:
		if v := c.eval(e.X); !isFailed(v) {
			return v
		}
		return nil
	case *plan.Let:
		return c.with(cells{e.Var: c.eval(e.Value)}).eval(e.Body)
	case *plan.Object, *plan.Edited:
		members, other, ok := c.open(e)
		if !ok {
			return other
		}
		return objectOf(members)
	}
	panic(fmt.Sprintf("the model cannot evaluate a %T", e))
}

func constant(c *plan.Const) value {
	v := c.Value
	switch kind := c.T.Kind; {
	case v.State[0] == vec.Null:
		return nil
	case kind == types.Boolean:
		return v.Ints[0] != 0
	case kind == types.Timestamp:
		return time.UnixMicro(v.Ints[0])
	case kind == types.Interval:
		return time.Duration(v.Ints[0]) * time.Microsecond
	case kind == types.Double:
		return v.Floats[0]
	case kind == types.String:
		return string(v.Text[0])
	case v.Layout == types.Text:
		return doc(v.Text[0])
	case v.Layout == types.Ints:
		return apd.New(v.Ints[0], int32(-c.T.Scale))
	}
	d := v.Decs[0]
	unscaled := new(big.Int).Lsh(big.NewInt(d.Hi), 64)
	unscaled.Add(unscaled, new(big.Int).SetUint64(d.Lo))
	return apd.NewWithBigInt(new(apd.BigInt).SetMathBigInt(unscaled), -d.Scale)
}

func hasFailed(values []value) bool { return slices.ContainsFunc(values, isFailed) }
func hasNull(values []value) bool   { return slices.Contains(values, nil) }

func logical(or bool, operands []value) value {
	switch {
	case slices.Contains(operands, value(or)):
		return or
	case hasFailed(operands):
		return failed{}
	case hasNull(operands):
		return nil
	}
	return !or
}

func call(name string, args []value, params []types.Type, result types.Type) value {
	if hasFailed(args) {
		return failed{}
	}
	present := slices.DeleteFunc(slices.Clone(args), func(v value) bool { return v == nil })
	switch name {
	case fn.IsNull:
		return args[0] == nil
	case fn.IsTrue:
		return args[0] == true
	case fn.IsFalse:
		return args[0] == false
	case "IS DISTINCT FROM":
		return len(present) == 1 || len(present) == 2 && compare(args[0], args[1]) != 0
	case fn.Required:
		if args[0] == nil {
			return failed{}
		}
		return args[0]
	case fn.List:
		return arrayOf(args)
	case "nullif":
		// The first argument keeps its own type, and is compared as the second's.
		if call("=", []value{cast(args[0], params[1], false), args[1]}, nil, result) == true {
			return nil
		}
		return args[0]
	case "concat":
		var text strings.Builder
		for _, v := range present {
			text.WriteString(textOf(v))
		}
		return text.String()
	case "greatest", "least":
		if len(present) == 0 {
			return nil
		} else if name == "least" {
			return slices.MinFunc(present, compare)
		}
		return slices.MaxFunc(present, compare)
	}
	if hasNull(args) {
		return nil
	}
	return strictCall(name, args, result)
}

// strictCall computes the functions that give NULL for any NULL. No argument is.
func strictCall(name string, args []value, result types.Type) value {
	x, y := args[0], args[len(args)-1]
	switch name {
	case "=", "<>", "<", "<=", ">", ">=":
		return strings.Contains(name, []string{"<", "=", ">"}[compare(x, y)+1])
	case "+", "-", "*", "/", "%", "div":
		return arithmetic(name, x, y, result)
	case fn.Negate, "abs":
		zero := cast(integer(0), result, false)
		if name == "abs" && compare(x, zero) > 0 {
			return x
		}
		return arithmetic("-", zero, x, result)
	case fn.Not:
		return x == false
	case "||":
		return textOf(x) + textOf(y)
	case fn.Like, fn.ILike:
		pattern := strings.NewReplacer("%", ".*", "_", ".").Replace(regexp.QuoteMeta(textOf(y)))
		if name == fn.ILike {
			pattern = "(?i)" + pattern
		}
		return regexp.MustCompile("(?s)^" + pattern + "$").MatchString(textOf(x))
	case "~":
		return regexp.MustCompile(textOf(y)).MatchString(textOf(x))
	case fn.Index, fn.Member:
		if key, ok := y.(string); ok {
			return cast(get(membersOf(x), plan.Name{Text: key, Exact: name == fn.Index}), result, false)
		}
		if at, elements := must(y.(*apd.Decimal).Int64()), elementsOf(x); at >= 1 && at <= int64(len(elements)) {
			return cast(elements[at-1], result, false)
		}
		return nil
	case "length":
		return integer(utf8.RuneCountInString(textOf(x)))
	case "upper":
		return strings.ToUpper(textOf(x))
	case "lower":
		return strings.ToLower(textOf(x))
	case "trim":
		return strings.Trim(textOf(x), " ")
	case "starts_with":
		return strings.HasPrefix(textOf(x), textOf(y))
	case "replace":
		return strings.ReplaceAll(textOf(x), textOf(args[1]), textOf(y))
	case "split":
		var parts []value
		for part := range strings.SplitSeq(textOf(x), textOf(y)) {
			if textOf(x) != "" {
				parts = append(parts, part)
			}
		}
		return arrayOf(parts)
	case "cardinality":
		if !isArray(x) && !isObject(x) {
			return failed{}
		}
		return integer(len(elementsOf(x)) + len(membersOf(x)))
	}
	return transform(name, args)
}

func transform(name string, args []value) value {
	x := args[0]
	switch name {
	case fn.ToJSON, fn.ToJSONB:
		if isObject(x) || isArray(x) {
			return docOf(textOf(x))
		}
		return x
	case fn.ToInt, fn.ToFloat:
		text := strings.TrimSpace(textOf(x))
		if x == doc("true") || x == doc("false") {
			text = textOf(cast(x, types.Of(types.Int), true))
		}
		d, ok := parseNumber(text)
		if !ok {
			return failed{}
		} else if name == fn.ToFloat {
			return castExact(d, types.Of(types.Double), false)
		}
		return fit(rounded(d, 0, apd.RoundDown), types.Of(types.BigInt))
	case fn.StringReplace:
		return regexp.MustCompile(textOf(args[2])).ReplaceAllString(textOf(x), textOf(args[3]))
	case fn.AddSuffix:
		return textOf(x) + textOf(args[2])
	}
	panic("the model has no function " + name)
}

func arithmetic(op string, x, y value, result types.Type) value {
	switch a := x.(type) {
	case time.Time:
		if op == "-" {
			return a.Add(-y.(time.Duration))
		}
		return a.Add(y.(time.Duration))
	case float64:
		b := y.(float64)
		return finite(map[string]float64{"+": a + b, "-": a - b, "*": a * b, "/": a / b, "%": math.Mod(a, b), "div": math.Trunc(a / b)}[op])
	}
	c, out := digits(ample), new(apd.Decimal)
	compute := map[string]func(d, x, y *apd.Decimal) (apd.Condition, error){
		"+": c.Add, "-": c.Sub, "*": c.Mul, "/": c.Quo, "%": c.Rem, "div": c.QuoInteger,
	}[op]
	if _, err := compute(out, x.(*apd.Decimal), y.(*apd.Decimal)); err != nil {
		return failed{}
	}
	if op == "/" && result.Kind == types.Number {
		must(digits(types.MaxPrecision).Round(out, out))
		out.Reduce(out)
		out = rounded(out, max(0, int(-out.Exponent)), apd.RoundDown)
	}
	return castExact(unsigned(out), result, true)
}
