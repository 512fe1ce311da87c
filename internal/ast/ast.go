// Package ast is the syntax tree of a script: what was written and where, with
// no names resolved and no variables expanded.
//
// Nodes that satisfy Statement, QueryBody, SelectItem, Relation, Step or Expr
// do so as pointers. An optional part is nil when it was left out. The parser
// bounds the depth of a tree, so it is safe to walk by recursion.
package ast

import (
	"strings"

	"github.com/streamsql/streamsql/internal/diag"
)

// A Node is any part of the tree.
type Node interface {
	Span() diag.Span
}

// Loc is embedded in every node, and says where it was written.
type Loc struct {
	At diag.Span
}

// Span returns the source text of the whole node.
func (l Loc) Span() diag.Span { return l.At }

// An Ident is a name. As an expression it refers to a column or, in front of a
// dot, perhaps to a source.
type Ident struct {
	Loc
	Name   string // as spelled, without quotes
	Quoted bool
}

// Matches reports whether the identifier can refer to name: exactly if it was
// quoted, else in any letter case.
func (id Ident) Matches(name string) bool {
	if id.Quoted {
		return id.Name == name
	}
	return strings.EqualFold(id.Name, name)
}

// A Path is a field and the fields around it, as in a.b.c. It is never empty.
type Path struct {
	Loc
	Parts []Ident
}

// String joins the parts with dots, without quotes.
func (p Path) String() string {
	names := make([]string, len(p.Parts))
	for i, part := range p.Parts {
		names[i] = part.Name
	}
	return strings.Join(names, ".")
}

// A Type is a type as it was spelled. T[] and T ARRAY arrive as ARRAY<T>, and
// STRUCT(a T) as STRUCT<a T>.
type Type struct {
	Loc
	// Name is in upper case, with one space between words: "DOUBLE PRECISION",
	// "TIMESTAMP WITH TIME ZONE". It may name no type at all.
	Name   string
	Args   []int       // DECIMAL(12, 2)
	Elems  []*Type     // ARRAY<T>, MAP<K, V>
	Fields []TypeField // STRUCT<a T>, ROW<a T>
}

// A TypeField is one field of a struct type.
type TypeField struct {
	Loc
	Name Ident
	Type *Type
}

// An Option is one `name = value` of a WITH list. A name with dots, or one
// written as a string, is a single Ident.
type Option struct {
	Loc
	Name  Ident
	Value Expr
}
