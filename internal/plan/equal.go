package plan

import (
	"encoding/binary"
	"fmt"

	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

// A Fingerprint stands for the structure of an expression. Two expressions that
// have the same one, and are not volatile, have the same value in every row.
type Fingerprint int

// Fingerprints hands out fingerprints, looking at each expression once. The zero
// value is ready to use.
type Fingerprints struct {
	known  map[Expr]Fingerprint
	shapes map[string]Fingerprint
}

// Equal reports whether a and b have the same structure.
func Equal(a, b Expr) bool {
	var f Fingerprints
	return f.Of(a) == f.Of(b)
}

// Of returns the fingerprint of e.
func (f *Fingerprints) Of(e Expr) Fingerprint {
	if id, ok := f.known[e]; ok {
		return id
	}
	if f.known == nil {
		f.known, f.shapes = make(map[Expr]Fingerprint), make(map[string]Fingerprint)
	}
	shape := append(attributes(e), 0)
	for _, operand := range Operands(e) {
		shape = binary.AppendUvarint(shape, uint64(f.Of(operand)))
	}
	id, ok := f.shapes[string(shape)]
	if !ok {
		id = Fingerprint(len(f.shapes))
		f.shapes[string(shape)] = id
	}
	f.known[e] = id
	return id
}

// attributes spells all that tells e from another expression with the same operands.
func attributes(e Expr) []byte {
	switch e := e.(type) {
	case *Column:
		return fmt.Appendf(nil, "column %p", e)
	case *Const:
		return appendValue(fmt.Appendf(nil, "const %q %q ", e.T, e.Shown), e.Value)
	case *Call:
		return fmt.Appendf(nil, "call %q %q", e.Func.Name, e.Result)
	case *Cast:
		return fmt.Appendf(nil, "cast %q %t %q %d %q", e.To, e.Explicit, e.Clock.Zone, e.Clock.Unit, e.Field)
	case *Logical:
		return fmt.Appendf(nil, "logical %t", e.Or)
	case *Let:
		return fmt.Appendf(nil, "let %p", e.Var)
	case *Object:
		text := fmt.Appendf(nil, "object %q", e.T)
		for _, p := range e.Parts {
			text = fmt.Appendf(text, " %#v %t %q %t", p.Name, p.Spread, p.Alias, p.Replaces)
		}
		return text
	case *Edited:
		text := fmt.Appendf(nil, "edited %q", e.T)
		for _, edit := range e.Edits {
			text = fmt.Appendf(text, " %d %t %#v %#v %p %q", edit.Op, edit.When != nil, edit.Paths, edit.To, edit.Var, edit.Rest)
		}
		return text
	}
	return fmt.Appendf(nil, "%T", e)
}

func appendValue(text []byte, v *vec.Vector) []byte {
	switch {
	case v.State[0] != vec.Valid:
		return append(text, "null"...)
	case v.Layout == types.Ints:
		return fmt.Append(text, v.Ints[0])
	case v.Layout == types.Floats:
		return fmt.Append(text, v.Floats[0])
	case v.Layout == types.Decs:
		return fmt.Append(text, v.Decs[0].Hi, v.Decs[0].Lo, v.Decs[0].Scale)
	}
	return fmt.Appendf(text, "%q", v.Text[0])
}
