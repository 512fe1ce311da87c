package parser

import (
	"strconv"
	"strings"

	"github.com/streamsql/streamsql/internal/ast"
)

// dataType reads a type. Whether its name means anything is for the planner to say.
func (p *exprParser) dataType() *ast.Type {
	start, nesting := p.pos, p.nesting
	p.enter()
	t := p.baseType()
	for p.accept("[ ]") || p.accept("ARRAY") {
		p.enter()
		t = &ast.Type{Loc: p.since(start), Name: "ARRAY", Elems: []*ast.Type{t}}
	}
	p.nesting = nesting
	return t
}

func (p *exprParser) baseType() *ast.Type {
	if !p.atWord() {
		p.expected("a type")
		return nil
	}
	start := p.pos
	t := &ast.Type{Name: strings.ToUpper(p.next().Value)}
	switch t.Name {
	case "ARRAY", "MAP":
		p.typeParts(func() { t.Elems = append(t.Elems, p.dataType()) })
	case "STRUCT", "ROW":
		p.typeParts(func() { t.Fields = append(t.Fields, p.typeField()) })
	case "DOUBLE":
		p.extendName(t, "PRECISION")
		p.typeArgs(t)
	case "CHARACTER", "CHAR", "BINARY":
		p.extendName(t, "VARYING")
		p.typeArgs(t)
	case "TIMESTAMP", "TIME":
		p.typeArgs(t)
		p.extendName(t, "WITH TIME ZONE", "WITHOUT TIME ZONE", "WITH LOCAL TIME ZONE")
	default:
		p.typeArgs(t)
	}
	t.Loc = p.since(start)
	return t
}

// extendName adds to the type's name whichever of the phrases comes next.
func (p *exprParser) extendName(t *ast.Type, phrases ...string) {
	for _, phrase := range phrases {
		if p.accept(phrase) {
			t.Name += " " + phrase
			return
		}
	}
}

func (p *exprParser) typeParts(part func()) {
	switch {
	case p.accept("<"):
		p.list(">", part)
	case p.accept("("):
		p.list(")", part)
	}
}

func (p *exprParser) typeField() ast.TypeField {
	start := p.pos
	name := p.name()
	p.accept(":")
	t := p.dataType()
	return ast.TypeField{Loc: p.since(start), Name: name, Type: t}
}

func (p *exprParser) typeArgs(t *ast.Type) {
	if !p.accept("(") {
		return
	}
	if p.at(")") {
		p.expected("a whole number")
	}
	p.list(")", func() {
		digits := p.peek(0).Value
		if digits == "" || prefixLen(digits, isDigit) < len(digits) {
			p.expected("a whole number")
			return
		}
		n, err := strconv.ParseInt(digits, 10, 32)
		if err != nil {
			p.refuse(1, quoteText(digits)+" is too large for a length, a precision or a scale", "")
			return
		}
		p.next()
		t.Args = append(t.Args, int(n))
	})
}

// A pathOrType is what follows AS in a transform. A single word can be read both ways.
type pathOrType struct {
	ast.Loc
	path     *ast.Path
	dataType *ast.Type
}

func (p *exprParser) pathOrType() *pathOrType {
	start := p.pos
	as := &pathOrType{}
	if p.atWord() && !is(p.peek(1), ".") {
		as.dataType = p.dataType()
		if as.Loc = p.since(start); p.pos == start+1 {
			as.path = &ast.Path{Loc: as.Loc, Parts: []ast.Ident{identOf(p.file, p.tokens[start])}}
		}
		return as
	}
	parts := []ast.Ident{p.name()}
	for p.accept(".") {
		parts = append(parts, p.name())
	}
	as.Loc = p.since(start)
	as.path = &ast.Path{Loc: as.Loc, Parts: parts}
	return as
}
