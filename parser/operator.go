package parser

import (
	"strings"

	"github.com/streamsql/streamsql/internal/ast"
)

// A precedence says how tightly an operator binds. The order is PostgreSQL's.
type precedence int

const (
	precNone precedence = iota
	precOr
	precAnd
	precNot
	precIs
	precCompare
	precRange // BETWEEN, IN, LIKE
	precOther // ||, ~
	precAdd
	precMul
	precSign
	precPostfix // ., [], ::
)

func (p *exprParser) expr() ast.Expr { return p.nested(precNone) }

// nested is like climb, for what counts towards the limit on nesting.
func (p *exprParser) nested(floor precedence) ast.Expr {
	p.enter()
	defer p.leave()
	return p.climb(floor)
}

// climb reads an expression whose operators all bind tighter than floor.
func (p *exprParser) climb(floor precedence) ast.Expr {
	start, siblings := p.pos, p.chain
	p.chain = 0
	x := p.operand()
	for last := precNone; ; {
		at, prec := p.pos, p.precedence()
		if prec <= floor {
			break
		}
		if prec == precCompare && last == precCompare {
			p.refuse(1, "comparisons cannot be chained", "write a < b AND b < c, or put one comparison in parentheses")
			break
		}
		x, last = p.apply(start, x, prec), prec
		p.link(at)
	}
	p.chain = max(p.chain, siblings)
	return x
}

// precedence returns that of the operator at the cursor, if there is one.
func (p *exprParser) precedence() precedence {
	t := p.peek(0)
	switch t.Type {
	case symbolToken:
		switch t.Value {
		case "=", "==", "<>", "!=", "<", "<=", ">", ">=":
			return precCompare
		case "||", "~", "~*", "!~", "!~*":
			return precOther
		case "+", "-":
			return precAdd
		case "*", "/", "%":
			return precMul
		case ".", "[", "::":
			return precPostfix
		}
	case keywordToken, wordToken:
		switch {
		case is(t, "OR"):
			return precOr
		case is(t, "AND"):
			return precAnd
		case is(t, "IS"):
			return precIs
		case isOneOf(t, "NOT IN BETWEEN LIKE ILIKE"):
			return precRange
		case p.at("AT TIME ZONE"):
			p.refuse(3, "AT TIME ZONE is not supported: a TIMESTAMP is an instant, and has no zone",
				"give the zone to the function that needs it, as the last argument of format_timestamp or date_trunc:\n"+
					"date_trunc('day', ts, 'Europe/Paris')")
		}
	}
	return precNone
}

// apply reads the operator at the cursor and the rest of its operands. The
// first one, x, began at index start.
func (p *exprParser) apply(start int, x ast.Expr, prec precedence) ast.Expr {
	switch prec {
	case precOr:
		return p.logical(start, x, ast.OpOr, prec)
	case precAnd:
		return p.logical(start, x, ast.OpAnd, prec)
	case precIs:
		return p.isTest(start, x)
	case precRange:
		return p.rangeTest(start, x)
	case precPostfix:
		return p.postfix(start, x)
	}
	op := ast.Op(p.next().Value)
	switch op {
	case "==":
		op = ast.OpEq
	case "!=":
		op = ast.OpNe
	}
	right := p.climb(prec)
	return &ast.Binary{Loc: p.since(start), Op: op, Left: x, Right: right}
}

func (p *exprParser) logical(start int, first ast.Expr, op ast.Op, prec precedence) ast.Expr {
	operands := []ast.Expr{first}
	for p.accept(string(op)) {
		operands = append(operands, p.climb(prec))
	}
	return &ast.Logical{Loc: p.since(start), Op: op, Operands: operands}
}

func (p *exprParser) isTest(start int, x ast.Expr) ast.Expr {
	p.next()
	not := p.accept("NOT")
	if isOneOf(p.peek(0), "NULL TRUE FALSE") {
		test := ast.Test(strings.ToUpper(p.next().Value))
		return &ast.Is{Loc: p.since(start), X: x, Not: not, Test: test}
	}
	if !p.accept("DISTINCT") {
		p.expected("NULL, TRUE, FALSE or DISTINCT FROM")
	}
	p.expect("FROM")
	op := ast.OpDistinct
	if not {
		op = ast.OpNotDistinct
	}
	right := p.climb(precIs)
	return &ast.Binary{Loc: p.since(start), Op: op, Left: x, Right: right}
}

func (p *exprParser) rangeTest(start int, x ast.Expr) ast.Expr {
	not := p.accept("NOT")
	switch {
	case p.accept("IN"):
		p.expect("(")
		if p.at(")") {
			p.refuse(1, "an IN list cannot be empty", "write FALSE for a condition that no row meets")
		}
		list := p.exprs(")")
		return &ast.In{Loc: p.since(start), X: x, Not: not, List: list}
	case p.accept("BETWEEN"):
		low := p.climb(precRange)
		p.expect("AND")
		high := p.climb(precRange)
		return &ast.Between{Loc: p.since(start), X: x, Not: not, Low: low, High: high}
	case p.at("LIKE"), p.at("ILIKE"):
		like := &ast.Like{X: x, Not: not, Fold: is(p.next(), "ILIKE")}
		like.Pattern = p.climb(precRange)
		if p.accept("ESCAPE") {
			like.Escape = p.climb(precRange)
		}
		like.Loc = p.since(start)
		return like
	}
	p.expected("IN, BETWEEN, LIKE or ILIKE")
	return x
}

func (p *exprParser) postfix(start int, x ast.Expr) ast.Expr {
	switch p.next().Value {
	case ".":
		name := p.name()
		return &ast.Field{Loc: p.since(start), X: x, Name: name}
	case "[":
		index := p.expr()
		p.expect("]")
		return &ast.Index{Loc: p.since(start), X: x, Index: index}
	}
	to := p.dataType()
	return &ast.Cast{Loc: p.since(start), X: x, Type: to}
}

// exprs reads a list of expressions up to and including closer.
func (p *exprParser) exprs(closer string) []ast.Expr {
	var list []ast.Expr
	p.list(closer, func() { list = append(list, p.expr()) })
	return list
}
