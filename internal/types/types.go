// Package types describes the SQL types, and how each is laid out in a vector.
package types

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Kind is a type without its parameters.
type Kind uint8

// The kinds. The comments say how a value is held.
const (
	Null      Kind = iota // the type of a bare NULL; it becomes whatever it meets
	Boolean               // 0 or 1
	Int                   // 32 bits
	BigInt                // 64 bits
	Double                // always finite
	Decimal               // the unscaled integer; past MaxSmallPrecision, a decimal.Dec with the type's scale
	Number                // a decimal.Dec with a scale of its own: NUMERIC, and JSON read as a number
	String                // valid UTF-8
	Bytes                 // any bytes
	Date                  // days since 1970-01-01, in the years 1 to 9999
	Time                  // microseconds since midnight
	Timestamp             // microseconds since the epoch, in the years 1 to 9999
	Interval              // microseconds
	Months                // a calendar interval, in months
	Array                 // compact JSON, each element as its type is written
	Map                   // likewise; the keys are strings
	Struct                // likewise, with every field, in order
	JSON                  // valid, compact JSON, never a bare null: that is NULL
)

// Limits of DECIMAL.
const (
	MaxPrecision      = 38
	MaxSmallPrecision = 18 // the most digits that are held in an int64
)

// A Type is a SQL type. It is never changed once built.
type Type struct {
	Kind             Kind
	Precision, Scale int     // of a Decimal
	Elem             *Type   // of an Array or a Map
	Fields           []Field // of a Struct
}

// A Field is one field of a Struct.
type Field struct {
	Name string
	Type Type
}

// Of returns the type of a kind that has no parameters.
func Of(k Kind) Type { return Type{Kind: k} }

// DecimalOf returns DECIMAL(precision, scale).
func DecimalOf(precision, scale int) Type {
	return Type{Kind: Decimal, Precision: precision, Scale: scale}
}

// ArrayOf returns ARRAY<elem>.
func ArrayOf(elem Type) Type { return Type{Kind: Array, Elem: &elem} }

// MapOf returns MAP<STRING, elem>.
func MapOf(elem Type) Type { return Type{Kind: Map, Elem: &elem} }

// StructOf returns STRUCT<fields>.
func StructOf(fields ...Field) Type { return Type{Kind: Struct, Fields: fields} }

// Equal reports whether two types are the same.
func (t Type) Equal(u Type) bool {
	return t.Kind == u.Kind && t.Precision == u.Precision && t.Scale == u.Scale &&
		(t.Elem == nil || t.Elem.Equal(*u.Elem)) &&
		slices.EqualFunc(t.Fields, u.Fields, func(a, b Field) bool { return a.Name == b.Name && a.Type.Equal(b.Type) })
}

// IsInteger reports whether t is INT or BIGINT.
func (t Type) IsInteger() bool { return t.Kind == Int || t.Kind == BigInt }

// IsNumeric reports whether t is a type of numbers.
func (t Type) IsNumeric() bool { return t.Kind >= Int && t.Kind <= Number }

// IsNested reports whether t is an ARRAY, a MAP or a STRUCT.
func (t Type) IsNested() bool { return t.Kind >= Array && t.Kind <= Struct }

func (k Kind) String() string {
	return [...]string{
		"NULL", "BOOLEAN", "INT", "BIGINT", "DOUBLE", "DECIMAL", "NUMERIC", "STRING", "BYTES", "DATE", "TIME",
		"TIMESTAMP", "INTERVAL", "INTERVAL MONTH", "ARRAY", "MAP", "STRUCT", "JSON",
	}[k]
}

// String spells the type as a script would.
func (t Type) String() string {
	switch t.Kind {
	case Decimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	case Array:
		return "ARRAY<" + t.Elem.String() + ">"
	case Map:
		return "MAP<STRING," + t.Elem.String() + ">"
	case Struct:
		fields := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = f.Name + " " + f.Type.String()
		}
		return "STRUCT<" + strings.Join(fields, ", ") + ">"
	}
	return t.Kind.String()
}

// Layout says which slice of a vector holds its values.
type Layout uint8

// The layouts.
const (
	Ints Layout = iota
	Floats
	Decs
	Text
)

// Layout returns the layout of t's vectors.
func (t Type) Layout() Layout {
	switch t.Kind {
	case Double:
		return Floats
	case Number:
		return Decs
	case Decimal:
		if t.Precision > MaxSmallPrecision {
			return Decs
		}
	case String, Bytes, Array, Map, Struct, JSON:
		return Text
	}
	return Ints
}

// A Clock says how a source spells its timestamps.
type Clock struct {
	Zone *time.Location // of a timestamp that names none; nil is UTC
	Unit time.Duration  // of a timestamp that is a number; 0 picks the unit that gives the years 2000-2099
}
