package fn

import (
	"fmt"

	"github.com/streamsql/streamsql/internal/convert"
	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

func operators() []*Function {
	return []*Function{
		opComparison("=", opEqual),
		opComparison("<>", opLess|opGreater),
		opComparison("<", opLess),
		opComparison("<=", opLess|opEqual),
		opComparison(">", opGreater),
		opComparison(">=", opGreater|opEqual),
		opDefine("IS DISTINCT FROM", 2, 2, opBindDistinct),

		opArithmetic('+'),
		opArithmetic('-'),
		opArithmetic('*'),
		opArithmetic('/'),
		opArithmetic('%'),
		opDefine(Negate, 1, 1, opBindNegate),

		opDefine(Not, 1, 1, opBindNot),
		opDefine(IsNull, 1, 1, opBindIsNull),
		opTruthTest(IsTrue, 1),
		opTruthTest(IsFalse, 0),
		opDefine(Required, 2, 2, opBindRequired),

		opDefine("||", 2, 2, opBindConcat),
		opLike(Like, false),
		opLike(ILike, true),
		opRegexp("~", ""),
		opRegexp("~*", "(?i)"),

		{Name: List, Bind: opBindList},
		opDefine(Index, 2, 2, func(args []Arg) (Binding, error) { return opBindIndex(args, true) }),
		opDefine(Member, 2, 2, func(args []Arg) (Binding, error) { return opBindIndex(args, false) }),

		opTransform(ToJSON, types.JSON, opToJSON),
		opTransform(ToJSONB, types.JSON, opToJSONB),
		opTransform(ToInt, types.BigInt, opToInt),
		opTransform(ToFloat, types.Double, opToFloat),
		opDefine(StringReplace, 4, 4, opBindStringReplace),
		opDefine(AddSuffix, 3, 3, opBindAddSuffix),
	}
}

// opDefine returns an operator whose bind may rely on the number of operands.
func opDefine(name string, least, most int, bind func([]Arg) (Binding, error)) *Function {
	return &Function{Name: name, Bind: func(args []Arg) (Binding, error) {
		if len(args) < least || len(args) > most {
			return Binding{}, fmt.Errorf("%s cannot take %d operands", name, len(args))
		}
		return bind(args)
	}}
}

func opTypes(kinds ...types.Kind) []types.Type {
	list := make([]types.Type, len(kinds))
	for i, k := range kinds {
		list[i] = types.Of(k)
	}
	return list
}

// opAdapts reports whether an argument takes the type that it meets.
func opAdapts(arg Arg) bool {
	return arg.Literal || arg.Type.Kind == types.Null || arg.Type.Kind == types.JSON
}

// opNeed checks that argument i can be read as a kind.
func opNeed(name string, args []Arg, i int, kind types.Kind) error {
	if args[i].Type.Kind == kind || opAdapts(args[i]) {
		return nil
	}
	return &ArgError{
		Index:   i,
		Message: fmt.Sprintf("%s needs a %s, not %s", name, kind, args[i].Type),
		Hint:    fmt.Sprintf("convert it with CAST(… AS %s)", kind),
	}
}

// opConstText returns the value of a STRING constant that is not NULL.
func opConstText(arg Arg) (string, bool) {
	if arg.Const == nil || arg.Type.Kind != types.String || arg.Const.State[0] != vec.Valid {
		return "", false
	}
	return string(arg.Const.Text[0]), true
}

// An opShower spells an operand's value in a fault.
type opShower func(v *vec.Vector, row int32) string

// opShowerOf keeps the value of a variable out of faults. The argument arrives as t.
func opShowerOf(arg Arg, t types.Type) opShower {
	if arg.Const != nil && arg.Shown != "" {
		shown := diag.Printable(arg.Shown)
		return func(*vec.Vector, int32) string { return shown }
	}
	return func(v *vec.Vector, row int32) string { return convert.Show(t, v, row) }
}

func opBindNot(args []Arg) (Binding, error) {
	kernel := func(c Call) {
		x, out := c.Args[0].Ints, c.Out.Ints
		for _, row := range c.Sel {
			out[row] = 1 - x[row]
		}
	}
	return Binding{Params: opTypes(types.Boolean), Result: types.Of(types.Boolean), Kernel: kernel},
		opNeed(Not, args, 0, types.Boolean)
}

func opBindIsNull(args []Arg) (Binding, error) {
	kernel := func(c Call) {
		states := c.Args[0].State
		for _, row := range c.Sel {
			c.Out.SetBool(row, states[row] == vec.Null)
		}
	}
	return Binding{Params: []types.Type{args[0].Type}, Result: types.Of(types.Boolean), Kernel: kernel, SeesNulls: true}, nil
}

func opTruthTest(name string, want int64) *Function {
	kernel := func(c Call) {
		x := c.Args[0]
		for _, row := range c.Sel {
			c.Out.SetBool(row, x.State[row] == vec.Valid && x.Ints[row] == want)
		}
	}
	return opDefine(name, 1, 1, func(args []Arg) (Binding, error) {
		return Binding{Params: opTypes(types.Boolean), Result: types.Of(types.Boolean), Kernel: kernel, SeesNulls: true},
			opNeed(name, args, 0, types.Boolean)
	})
}

func opBindRequired(args []Arg) (Binding, error) {
	message, ok := opConstText(args[1])
	if !ok {
		return Binding{}, &ArgError{Index: 1, Message: "the message must be a constant string"}
	}
	fault := &vec.Fault{Message: message}
	kernel := func(c Call) {
		x := c.Args[0]
		for _, row := range c.Sel {
			if x.State[row] == vec.Null {
				c.Out.Fail(row, fault)
			} else {
				c.Out.CopyRow(row, x, row)
			}
		}
	}
	return Binding{Params: []types.Type{args[0].Type, args[1].Type}, Result: args[0].Type, Kernel: kernel, SeesNulls: true}, nil
}
