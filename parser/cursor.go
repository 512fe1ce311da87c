package parser

import (
	"errors"
	"fmt"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/streamsql/streamsql/internal/ast"
	"github.com/streamsql/streamsql/internal/diag"
)

// An exprParser reads the productions that tags describe badly: expressions,
// types and intervals.
//
// Its methods return no errors. The first failure is kept and moves the cursor
// to the end, where nothing matches, so every loop ends and every caller returns.
// What they return then is incomplete, and is thrown away.
type exprParser struct {
	file    *diag.File
	tokens  []lexer.Token // of the whole statement
	pos     int
	nesting int // of the constructs that are open at pos
	chain   int // the longest chain of operators in the current operand
	failure *stop
}

// production lets the grammar call parse wherever it wants a T and starts says
// that there is one.
func production[T ast.Node](p *exprParser, starts func() bool, parse func() T) participle.Option {
	return participle.ParseTypeWith(func(stream *lexer.PeekingLexer) (T, error) {
		var none T
		p.pos, p.chain = stream.Cursor(), 0
		if p.failure != nil || !starts() {
			return none, participle.NextMatch
		}
		node := parse()
		if p.failure != nil {
			stream.Next() // commits the grammar to the failure
			return none, errors.New("syntax error")
		}
		advance(stream, p.pos)
		return node, nil
	})
}

// peek returns the token n places ahead, or the end.
func (p *exprParser) peek(n int) lexer.Token { return p.tokens[min(p.pos+n, len(p.tokens)-1)] }

func (p *exprParser) next() lexer.Token {
	t := p.tokens[p.pos]
	if !t.EOF() {
		p.pos++
	}
	return t
}

func (p *exprParser) at(phrase string) bool { return startsWith(p.tokens[p.pos:], phrase) }

func (p *exprParser) accept(phrase string) bool {
	if !p.at(phrase) {
		return false
	}
	p.pos = len(p.tokens) - len(skipPhrases(p.tokens[p.pos:], phrase))
	return true
}

// expect consumes one keyword or symbol.
func (p *exprParser) expect(text string) {
	if !p.accept(text) {
		p.expected(spell(text))
	}
}

func (p *exprParser) expected(what string) { p.fail(stop{at: p.pos, expected: what}) }

// refuse fails with a message about the next n tokens.
func (p *exprParser) refuse(n int, message, hint string) {
	at := tokenSpan(p.file, p.peek(0)).To(tokenSpan(p.file, p.peek(n-1)))
	p.fail(stop{at: p.pos, refusal: &diag.Diagnostic{Span: at, Message: message, Hint: hint}})
}

func (p *exprParser) fail(why stop) {
	if p.failure == nil {
		p.failure = &why
	}
	p.pos = len(p.tokens) - 1
}

// since returns the place of the tokens from index start up to the cursor.
func (p *exprParser) since(start int) ast.Loc {
	return ast.Loc{At: rangeSpan(p.file, p.tokens[start:max(p.pos, start+1)])}
}

// enter opens a nested construct, which the caller must leave.
func (p *exprParser) enter() {
	if p.nesting > maxNesting {
		p.fail(stop{at: p.pos, refusal: tooDeep(tokenSpan(p.file, p.peek(0)))})
	}
	p.nesting++
}

func (p *exprParser) leave() { p.nesting-- }

// link counts the operator at index at, which was applied to the operand before it.
func (p *exprParser) link(at int) {
	if p.chain++; p.chain > maxChain && p.failure == nil {
		p.pos = at
		p.refuse(1, fmt.Sprintf("more than %d operators in a chain", maxChain), "compute a part of it in a view or a WITH query")
	}
}

// list reads items, and perhaps a trailing comma, up to and including closer.
func (p *exprParser) list(closer string, item func()) {
	for p.failure == nil && !p.accept(closer) {
		item()
		if !p.accept(",") && !p.at(closer) {
			p.expected(`"," or ` + spell(closer))
		}
	}
}

func (p *exprParser) atWord() bool { return p.peek(0).Type == wordToken }

func (p *exprParser) atName() bool { return isName(p.peek(0)) }

// atBareAlias also turns down words that other dialects give a meaning here,
// which would silently change what the query does.
func (p *exprParser) atBareAlias() bool {
	t := p.peek(0)
	foreignJoin := isOneOf(t, "ANTI SEMI ASOF") && isOneOf(p.peek(1), "JOIN LEFT")
	return isName(t) && !isClauseWord(t) && !foreignJoin && !isOneOf(t, "ISNULL NOTNULL")
}

func (p *exprParser) name() ast.Ident {
	if !p.atName() {
		p.expected("a name")
		return ast.Ident{}
	}
	return identOf(p.file, p.next())
}
