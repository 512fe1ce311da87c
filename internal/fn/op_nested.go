package fn

import (
	"fmt"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/internal/convert"
	"github.com/streamsql/streamsql/internal/decimal"
	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/internal/rawjson"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

func opBindList(args []Arg) (Binding, error) {
	elem := types.Of(types.Null)
	for _, arg := range args {
		var ok bool
		if elem, ok = types.Common(elem, arg.Type); !ok || arg.Type.Kind == types.JSON {
			elem = types.Of(types.JSON)
			break
		}
	}
	params, writers := make([]types.Type, len(args)), make([]convert.Writer, len(args))
	for i, arg := range args {
		if params[i] = elem; elem.Kind == types.JSON {
			params[i] = arg.Type
		}
		writers[i] = convert.JSONWriter(params[i])
	}
	kernel := func(c Call) {
		for _, row := range c.Sel {
			dst := append(c.Arena.Tail(), '[')
			for i, v := range c.Args {
				if i > 0 {
					dst = append(dst, ',')
				}
				if v.State[row] == vec.Null {
					dst = append(dst, "null"...)
				} else {
					dst = writers[i](dst, v, row)
				}
			}
			c.Out.Text[row] = c.Arena.Keep(append(dst, ']'))
		}
	}
	return Binding{Params: params, Result: types.ArrayOf(elem), Kernel: opBounded("[…]", kernel), SeesNulls: true}, nil
}

// An opPicker returns the JSON of the part of x that a row of key names, or nil.
type opPicker func(a *vec.Arena, x []byte, key *vec.Vector, row int32) []byte

func opBindIndex(args []Arg, exact bool) (Binding, error) {
	x, key := args[0].Type, args[1]
	elem, keyKind := types.Of(types.JSON), types.String
	if x.Elem != nil {
		elem = *x.Elem
	}
	var pick opPicker
	switch open := x.Kind == types.JSON || x.Kind == types.Null; {
	case x.Kind == types.Struct:
		return opBindField(x, key, exact)
	case !open && !x.IsNested():
		err := &ArgError{Message: fmt.Sprintf("%s has no fields or elements", x)}
		if x.Kind == types.String {
			err.Hint = "if it holds JSON, read it with json_value(x, '$.path')"
		}
		return Binding{}, err
	case open && key.Type.Kind == types.JSON:
		keyKind, pick = types.JSON, opPickEither
	case open && key.Type.IsNumeric(),
		x.Kind == types.Array && (key.Type.IsNumeric() || opAdapts(key) && !key.Literal):
		keyKind = types.BigInt
		pick = func(_ *vec.Arena, x []byte, key *vec.Vector, row int32) []byte { return opElement(x, key.Ints[row]) }
	case x.Kind == types.Array:
		return Binding{}, &ArgError{
			Index:   1,
			Message: fmt.Sprintf("%s is indexed by a position, not by a %s", x, key.Type),
			Hint:    "write list[1] for the first element, or UNNEST(list) for each",
		}
	case key.Type.Kind != types.String && !opAdapts(key):
		return Binding{}, &ArgError{
			Index:   1,
			Message: fmt.Sprintf("cannot index %s with %s", x, key.Type),
			Hint:    "convert the name with CAST(… AS STRING)",
		}
	default:
		pick = opPickNamed(key, exact)
	}
	return opBindPicker(x, types.Of(keyKind), elem, pick)
}

func opPickNamed(key Arg, exact bool) opPicker {
	if name, ok := opConstText(key); ok {
		return func(_ *vec.Arena, x []byte, _ *vec.Vector, _ int32) []byte {
			return rawjson.Find(x, name, exact)
		}
	}
	return func(a *vec.Arena, x []byte, key *vec.Vector, row int32) []byte { return opMember(a, x, key.Text[row]) }
}

// opPickEither takes a JSON number as a position, and any other value as a name.
func opPickEither(a *vec.Arena, x []byte, key *vec.Vector, row int32) []byte {
	text := key.Text[row]
	if rawjson.KindOf(text) != rawjson.Number {
		return opMember(a, x, opTextOf(a, text))
	}
	number, parsed := decimal.Split(text)
	whole, exact, fits := number.Round(0, decimal.TowardZero)
	position, small := whole.Int64()
	if !parsed || !exact || !fits || !small {
		return nil
	}
	return opElement(x, position)
}

// opMember is rawjson.Find for an exact name that is held as bytes.
func opMember(a *vec.Arena, x, name []byte) (value []byte) {
	if x[0] != '{' {
		return nil
	}
	for it := rawjson.Members(x); it.Next(); {
		if string(rawjson.Unquote(a, it.Name)) == string(name) {
			value = it.Value
		}
	}
	return value
}

func opElement(x []byte, position int64) []byte {
	if x[0] != '[' || position < 1 {
		return nil
	}
	for it := rawjson.Elements(x); it.Next(); position-- {
		if position == 1 {
			return it.Value
		}
	}
	return nil
}

func opBindField(x types.Type, key Arg, exact bool) (Binding, error) {
	names := make([]string, len(x.Fields))
	for i, f := range x.Fields {
		names[i] = f.Name
	}
	listed := "its fields are " + diag.Printable(strings.Join(names, ", "))
	name, ok := opConstText(key)
	if !ok {
		return Binding{}, &ArgError{Index: 1, Message: "a field of a STRUCT is picked by a constant name", Hint: listed}
	}
	at := slices.Index(names, name)
	if at < 0 && !exact {
		at = slices.IndexFunc(names, func(field string) bool { return strings.EqualFold(field, name) })
	}
	if at < 0 {
		shown := fmt.Sprintf("%q", name)
		if key.Shown != "" && !strings.Contains(key.Shown, name) {
			shown = key.Shown
		}
		err := &ArgError{Index: 1, Message: fmt.Sprintf("%s has no field %s", x, shown), Hint: diag.DidYouMean(name, names)}
		if err.Hint == "" {
			err.Hint = listed
		}
		return Binding{}, err
	}
	// A STRUCT holds every field, in order, so no name need be read.
	return opBindPicker(x, key.Type, x.Fields[at].Type, func(_ *vec.Arena, x []byte, _ *vec.Vector, _ int32) []byte {
		skip := at
		for it := rawjson.Members(x); it.Next(); skip-- {
			if skip == 0 {
				return it.Value
			}
		}
		return nil
	})
}

// opBindPicker reads what pick finds as elem.
func opBindPicker(x, key, elem types.Type, pick opPicker) (Binding, error) {
	gather := func(c Call, out *vec.Vector) {
		from, unquote := c.Args[0].Text, elem.Kind == types.String
		for _, row := range c.Sel {
			switch value := pick(c.Arena, from[row], c.Args[1], row); {
			case len(value) == 0 || value[0] == 'n':
				out.State[row] = vec.Null
			case unquote:
				out.Text[row] = opTextOf(c.Arena, value)
			default:
				out.Text[row] = value
			}
		}
	}
	binding := Binding{Params: []types.Type{x, key}, Result: elem, Kernel: func(c Call) { gather(c, c.Out) }}
	if elem.Kind == types.Null || elem.Kind == types.String || elem.Kind == types.JSON || elem.IsNested() {
		return binding, nil
	}
	read, ok := convert.Cast(types.Of(types.JSON), elem, convert.Options{})
	if !ok {
		return Binding{}, &ArgError{Message: fmt.Sprintf("cannot read an element of %s", x)}
	}
	binding.Kernel = func(c Call) {
		raw := c.Arena.Vector(types.Text, len(c.Out.State))
		gather(c, raw)
		values := read(c.Arena, raw, c.Sel)
		for _, row := range c.Sel {
			c.Out.CopyRow(row, values, row)
		}
	}
	return binding, nil
}

// opTextOf returns a JSON string unquoted, and any other JSON as it is.
func opTextOf(a *vec.Arena, value []byte) []byte {
	if value[0] == '"' {
		return rawjson.Unquote(a, value)
	}
	return value
}
