package types

import "strings"

// Common returns the type that values of both a and b can be given, as the
// branches of a CASE or a UNION ALL need. JSON is read as the type that it
// meets, and as NUMERIC if that is an exact number, so that no digit is lost.
func Common(a, b Type) (Type, bool) {
	if a.Kind > b.Kind {
		a, b = b, a
	}
	switch {
	case a.Kind == Null || a.Equal(b):
		return b, true
	case b.Kind == JSON:
		return meetJSON(a), true
	case a.IsNumeric() && b.IsNumeric():
		return commonNumber(a, b), true
	case a.Kind == Date && b.Kind == Timestamp:
		return b, true
	case a.Kind != b.Kind:
		return Type{}, false
	case a.Kind == Struct:
		return commonStruct(a, b)
	}
	elem, ok := Common(*a.Elem, *b.Elem)
	return Type{Kind: a.Kind, Elem: &elem}, ok
}

func meetJSON(t Type) Type {
	switch {
	case t.IsNested():
		return Of(JSON)
	case t.IsNumeric() && t.Kind != Double:
		return Of(Number)
	}
	return t
}

// commonNumber needs a.Kind <= b.Kind.
func commonNumber(a, b Type) Type {
	switch {
	case a.Kind == Double:
		return a
	case b.Kind != Decimal:
		return b
	}
	a = a.AsDecimal()
	scale := max(a.Scale, b.Scale)
	precision := max(a.Precision-a.Scale, b.Precision-b.Scale) + scale
	if precision > MaxPrecision {
		return Of(Number)
	}
	return DecimalOf(precision, scale)
}

func commonStruct(a, b Type) (Type, bool) {
	if len(a.Fields) != len(b.Fields) {
		return Type{}, false
	}
	fields := make([]Field, len(a.Fields))
	for i, f := range a.Fields {
		t, ok := Common(f.Type, b.Fields[i].Type)
		if !ok || !strings.EqualFold(f.Name, b.Fields[i].Name) {
			return Type{}, false
		}
		fields[i] = Field{Name: f.Name, Type: t}
	}
	return StructOf(fields...), true
}

// AsDecimal returns the DECIMAL that holds every value of an integer type, and
// any other type as it is.
func (t Type) AsDecimal() Type {
	switch t.Kind {
	case Int:
		return DecimalOf(10, 0)
	case BigInt:
		return DecimalOf(19, 0)
	}
	return t
}
