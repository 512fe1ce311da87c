package ast

// An Expr is an *Ident or a pointer to one of the node types in this file.
// Parentheses leave no node, and are not part of the span of what they enclose.
type Expr interface {
	Node
	expr()
}

// Null is NULL.
type Null struct {
	Loc
}

// Bool is TRUE or FALSE.
type Bool struct {
	Loc
	Value bool
}

// A Number is a numeric literal as written: 1, 1.5, .5, 1. or 1e-3. It has no
// sign: -1 is a Unary.
type Number struct {
	Loc
	Text string
}

// A String is a string literal. Value has its quoting undone, but ${VARIABLES}
// are still in it.
type String struct {
	Loc
	Value string
}

// Interval is INTERVAL '5' MINUTE, INTERVAL '5 minutes' or INTERVAL 5 MINUTES.
type Interval struct {
	Loc
	Amount string // "5", "-5" or "5 minutes"; it may hold a variable
	Unit   *Ident // nil if no unit follows the amount
}

// Array is [a, b] or ARRAY[a, b].
type Array struct {
	Loc
	Elems []Expr
}

// Object is {a: 1, 'b c': 2, d}.
type Object struct {
	Loc
	Fields []ObjectField
}

// An ObjectField is one field of an Object. A name written as a string is a
// quoted Ident. The short forms {d} and {t.d} arrive as {d: d} and {d: t.d}.
type ObjectField struct {
	Loc
	Name  Ident
	Value Expr
}

// Field is X.Name: a field of a value, or a column of a source.
type Field struct {
	Loc
	X    Expr
	Name Ident
}

// Index is X[Index].
type Index struct {
	Loc
	X, Index Expr
}

// Op is an operator, in its usual spelling.
type Op string

// The operators. == arrives as OpEq, and != as OpNe.
const (
	OpAnd Op = "AND"
	OpOr  Op = "OR"
	OpNot Op = "NOT"

	OpEq          Op = "="
	OpNe          Op = "<>"
	OpLt          Op = "<"
	OpLe          Op = "<="
	OpGt          Op = ">"
	OpGe          Op = ">="
	OpDistinct    Op = "IS DISTINCT FROM"
	OpNotDistinct Op = "IS NOT DISTINCT FROM"

	OpMatch        Op = "~"
	OpMatchFold    Op = "~*"
	OpNotMatch     Op = "!~"
	OpNotMatchFold Op = "!~*"
	OpConcat       Op = "||"

	OpPlus  Op = "+"
	OpMinus Op = "-"
	OpMul   Op = "*"
	OpDiv   Op = "/"
	OpMod   Op = "%"
)

// Logical is two or more operands joined by OpAnd or by OpOr.
type Logical struct {
	Loc
	Op       Op
	Operands []Expr
}

// Unary is OpNot, OpMinus or OpPlus in front of X.
type Unary struct {
	Loc
	Op Op
	X  Expr
}

// Binary is any other operator between two operands.
type Binary struct {
	Loc
	Op          Op
	Left, Right Expr
}

// Is is X IS [NOT] NULL, TRUE or FALSE.
type Is struct {
	Loc
	X    Expr
	Not  bool
	Test Test
}

// Test is the word that ends an Is.
type Test string

// The tests.
const (
	IsNull  Test = "NULL"
	IsTrue  Test = "TRUE"
	IsFalse Test = "FALSE"
)

// In is X [NOT] IN (List). The list is never empty.
type In struct {
	Loc
	X    Expr
	Not  bool
	List []Expr
}

// Between is X [NOT] BETWEEN Low AND High.
type Between struct {
	Loc
	X         Expr
	Not       bool
	Low, High Expr
}

// Like is X [NOT] LIKE Pattern [ESCAPE Escape], or ILIKE if Fold is set.
type Like struct {
	Loc
	X       Expr
	Not     bool
	Fold    bool
	Pattern Expr
	Escape  Expr
}

// Case is CASE [Operand] WHEN … THEN … [ELSE Else] END.
type Case struct {
	Loc
	Operand Expr
	Whens   []When // never empty
	Else    Expr
}

// When is one branch of a Case. If the Case has an operand, Cond is the value
// to compare it with.
type When struct {
	Loc
	Cond, Then Expr
}

// Cast is CAST(X AS Type), X::Type, TRY_CAST(X AS Type) or a typed literal such
// as DATE '2026-01-01'.
type Cast struct {
	Loc
	X    Expr
	Type *Type
	Try  bool
}

// Call is a call of a function or an aggregate. SQL's special forms arrive as
// plain calls:
//
//	EXTRACT(unit FROM x)          date_part('unit', x)
//	SUBSTRING(s FROM a FOR b)     substring(s, a, b)
//	POSITION(a IN b)              strpos(b, a)
//	TRIM(LEADING c FROM s)        ltrim(s, c); likewise rtrim and trim
//	CURRENT_TIMESTAMP             now()
//	CURRENT_DATE                  current_date()
type Call struct {
	Loc
	Name     Ident
	Args     []Expr
	Distinct bool // count(DISTINCT x)
	Star     bool // count(*)
	Filter   Expr // FILTER (WHERE …)
}

func (*Ident) expr()    {}
func (*Null) expr()     {}
func (*Bool) expr()     {}
func (*Number) expr()   {}
func (*String) expr()   {}
func (*Interval) expr() {}
func (*Array) expr()    {}
func (*Object) expr()   {}
func (*Field) expr()    {}
func (*Index) expr()    {}
func (*Logical) expr()  {}
func (*Unary) expr()    {}
func (*Binary) expr()   {}
func (*Is) expr()       {}
func (*In) expr()       {}
func (*Between) expr()  {}
func (*Like) expr()     {}
func (*Case) expr()     {}
func (*Cast) expr()     {}
func (*Call) expr()     {}
