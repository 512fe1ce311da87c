package parser

import (
	"strings"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/streamsql/streamsql/internal/ast"
	"github.com/streamsql/streamsql/internal/diag"
)

// A builder turns the rules that one statement matched into its syntax tree,
// and checks what the grammar cannot: repeats, order and counts.
type builder struct {
	file    *diag.File
	refusal *diag.Diagnostic // the first error
}

func (b *builder) refuse(at diag.Span, message, hint string) {
	if b.refusal == nil {
		b.refusal = &diag.Diagnostic{Span: at, Message: message, Hint: hint}
	}
}

// each builds every rule of a list. An empty list stays nil.
func each[Rule, Node any](rules []Rule, build func(*Rule) Node) []Node {
	var nodes []Node
	for i := range rules {
		nodes = append(nodes, build(&rules[i]))
	}
	return nodes
}

// optional builds a rule that may have been left out.
func optional[Rule, Node any](rule *Rule, build func(*Rule) Node) *Node {
	if rule == nil {
		return nil
	}
	return new(build(rule))
}

func (b *builder) loc(tokens []lexer.Token) ast.Loc { return ast.Loc{At: rangeSpan(b.file, tokens)} }

func (b *builder) name(r *nameRule) ast.Ident { return identOf(b.file, r.Token) }

func (b *builder) text(t *lexer.Token) ast.String { return *stringOf(b.file, *t) }

func (b *builder) path(r *pathRule) ast.Path {
	return ast.Path{Loc: b.loc(r.Tokens), Parts: each(r.Parts, b.name)}
}

func (b *builder) statement(r *statementRule) ast.Statement {
	at := b.loc(r.Tokens)
	switch {
	case r.Create != nil:
		return b.create(at, r.Create)
	case r.Explain != nil:
		return &ast.Explain{Loc: at, Analyze: r.Explain.Analyze, Job: b.job(r.Explain.Job)}
	case r.Describe != nil:
		return &ast.Describe{Loc: at, Source: b.source(r.Describe)}
	case r.Import != nil:
		return &ast.Import{Loc: at, Path: stringOf(b.file, *r.Import)}
	case r.Show != nil:
		return &ast.Show{Loc: at, What: identOf(b.file, *r.Show)}
	case r.Drop != nil:
		return &ast.Drop{Loc: at, Kind: ast.Kind(strings.ToUpper(r.Drop.Kind)), IfExists: r.Drop.IfExists, Name: b.name(&r.Drop.Name)}
	}
	return b.job(r.Job)
}

func (b *builder) create(at ast.Loc, r *createRule) ast.Statement {
	switch {
	case r.Source != nil:
		return &ast.CreateSource{
			Loc:       at,
			OrReplace: r.OrReplace,
			Kind:      ast.Kind(strings.ToUpper(r.Source.Kind)),
			Name:      b.name(&r.Source.Name),
			Schema:    optional(r.Source.Schema, b.schema),
			Options:   b.options(r.Source.Options),
			From:      optional(r.Source.From, b.name),
			Matching:  optional(r.Source.Matching, b.text),
		}
	case r.Sink != nil:
		return &ast.CreateSink{
			Loc:        at,
			OrReplace:  r.OrReplace,
			Name:       b.name(&r.Sink.Name),
			Schema:     optional(r.Sink.Schema, b.schema),
			Options:    b.options(r.Sink.Options),
			Transforms: each(r.Sink.Transforms, b.transform),
		}
	case r.View != nil:
		return &ast.CreateView{Loc: at, OrReplace: r.OrReplace, Name: b.name(&r.View.Name), Query: b.query(r.View.Query)}
	}
	return &ast.CreatePipeline{Loc: at, OrReplace: r.OrReplace, Name: b.name(&r.Pipeline.Name), Job: b.job(r.Pipeline.Job)}
}

func (b *builder) schema(r *schemaRule) ast.Schema {
	schema := ast.Schema{Loc: b.loc(r.Tokens)}
	for _, entry := range r.Entries {
		at := b.loc(entry.Tokens)
		if schema.Open {
			b.refuse(at.At, `nothing can follow "..." in a column list`, `move "..." to the end`)
		}
		key := each(entry.PrimaryKey, b.name)
		switch {
		case entry.Open:
			schema.Open = true
		case entry.Watermark != nil:
			if schema.Watermark != nil {
				b.refuse(at.At, "there is already a WATERMARK", "a source has one event time: remove one of them")
			}
			schema.Watermark = &ast.Watermark{Loc: at, Column: b.name(&entry.Watermark.Column), Expr: entry.Watermark.Expr}
		case entry.Column != nil:
			column := ast.Column{Loc: at, Name: b.name(&entry.Column.Name), NotNull: entry.Column.NotNull}
			column.Type, _ = entry.Column.Type.(*ast.Type)
			schema.Columns = append(schema.Columns, column)
			if entry.Column.PrimaryKey {
				key = []ast.Ident{column.Name}
			}
		}
		if key != nil {
			if schema.PrimaryKey != nil {
				b.refuse(at.At, "there is already a PRIMARY KEY", "for a key of several columns, end the list with PRIMARY KEY (a, b)")
			}
			schema.PrimaryKey = key
		}
	}
	return schema
}

func (b *builder) options(r *optionsRule) []ast.Option {
	if r == nil {
		return nil
	}
	return each(r.List, b.option)
}

func (b *builder) option(r *optionRule) ast.Option {
	name := ast.Ident{Loc: b.loc(r.Name)}
	var joined strings.Builder
	for _, t := range r.Name {
		part := identOf(b.file, t)
		joined.WriteString(part.Name)
		name.Quoted = name.Quoted || part.Quoted
	}
	name.Name = joined.String()
	return ast.Option{Loc: b.loc(r.Tokens), Name: name, Value: r.Value}
}

func (b *builder) transform(r *transformRule) ast.Transform {
	name := b.name(&r.Name)
	casts := strings.EqualFold(name.Name, "CastFields")
	args := each(r.Args, func(arg *transformArgRule) ast.TransformArg { return b.transformArg(arg, casts) })
	return ast.Transform{Loc: b.loc(r.Tokens), Name: name, Args: args, When: r.When}
}

func (b *builder) transformArg(r *transformArgRule, casts bool) ast.TransformArg {
	arg := ast.TransformArg{Loc: b.loc(r.Tokens), Star: r.Star, Path: optional(r.Path, b.path), String: optional(r.String, b.text)}
	switch as, _ := r.As.(*pathOrType); {
	case as == nil:
	case casts && as.dataType == nil:
		b.refuse(as.At, "expected a type, found "+quoteText(as.At.Text()), "as in CastFields(amount AS DECIMAL(12, 2))")
	case casts || as.path == nil:
		arg.AsType = as.dataType
	default:
		arg.As = as.path
	}
	return arg
}

func (b *builder) job(r *jobRule) *ast.Job {
	job := &ast.Job{
		Loc:         b.loc(r.Tokens),
		Into:        optional(r.Into, b.target),
		Query:       b.query(r.Query),
		EmitChanges: r.EmitChanges,
		RouteFirst:  r.RouteFirst,
		Routes:      each(r.Routes, b.route),
	}
	for _, rule := range r.Policies {
		slot, clause := &job.OnError, "ON ERROR"
		if rule.Late {
			slot, clause = &job.OnLate, "ON LATE"
		}
		policy := b.policy(&rule)
		if *slot != nil {
			b.refuse(policy.At, "the job already has an "+clause, "remove one of them")
		}
		*slot = policy
	}
	return job
}

func (b *builder) route(r *routeRule) ast.Route {
	return ast.Route{Loc: b.loc(r.Tokens), Target: b.target(r.Target), When: r.When, Otherwise: r.Otherwise}
}

func (b *builder) policy(r *policyRule) *ast.Policy {
	policy := &ast.Policy{Loc: b.loc(r.Tokens), Action: ast.ActionFail, Target: optional(r.Target, b.target)}
	switch {
	case r.Skip:
		policy.Action = ast.ActionSkip
	case r.Target != nil:
		policy.Action = ast.ActionRoute
	}
	return policy
}

func (b *builder) target(r *targetRule) ast.Target {
	return ast.Target{Loc: b.loc(r.Tokens), Sink: optional(r.Sink, b.name), Place: optional(r.Place, b.place)}
}

func (b *builder) place(r *placeRule) ast.Place {
	return ast.Place{Loc: b.loc(r.Tokens), Topic: r.Topic, Name: stringOf(b.file, r.Name), Options: b.options(r.Options)}
}
