package plan

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/internal/fn"
)

// A Printer writes expressions as SQL, for people to read: long lists are cut
// short, conversions that the script did not ask for are left out, and a
// variable stands by its name. The text is safe for a terminal. The zero Printer
// puts no alias in front of a column.
type Printer struct {
	ambiguous map[string]bool // names, in lower case, that several sources have
}

// NewPrinter returns a Printer that puts its source's alias in front of a column
// if another source of the job has one of that name.
func NewPrinter(job *Job) Printer {
	p := Printer{ambiguous: make(map[string]bool)}
	owners := make(map[string]string)
	for _, c := range job.Columns {
		if c.Source == "" {
			continue
		}
		name := strings.ToLower(c.Name)
		if owner, ok := owners[name]; ok && owner != c.Source {
			p.ambiguous[name] = true
		}
		owners[name] = c.Source
	}
	return p
}

// SQL returns the text of e.
func (p Printer) SQL(e Expr) string { return diag.Printable(p.text(e, bindsLoosest)) }

// Operand returns the text of e, in parentheses unless no operator could split it.
func (p Printer) Operand(e Expr) string { return diag.Printable(p.text(e, bindsTightest)) }

// Conjunction returns the text of the AND of one or more conditions.
func (p Printer) Conjunction(conditions []Expr) string { return p.SQL(And(conditions)) }

// binding says how tightly an operator holds its operands.
type binding int

const (
	bindsLoosest binding = iota
	bindsOr
	bindsAnd
	bindsNot
	bindsIs
	bindsCompare
	bindsMatch
	bindsConcat
	bindsSum
	bindsProduct
	bindsSign
	bindsTightest
)

// maxListed is how many items of a list are shown.
const maxListed = 8

// shortList joins the text of n items, leaving out those past maxListed.
func shortList(n int, separator string, item func(i int) string) string {
	shown := n
	if n > maxListed {
		shown = maxListed / 2
	}
	parts := make([]string, shown, shown+1)
	for i := range parts {
		parts[i] = item(i)
	}
	if shown < n {
		parts = append(parts, fmt.Sprintf("… %d more", n-shown))
	}
	return strings.Join(parts, separator)
}

func (p Printer) list(exprs []Expr, separator string, least binding) string {
	return shortList(len(exprs), separator, func(i int) string { return p.text(exprs[i], least) })
}

// text puts e in parentheses if it binds less tightly than least.
func (p Printer) text(e Expr, least binding) string {
	text, binds := p.bare(e)
	if binds < least {
		return "(" + text + ")"
	}
	return text
}

func (p Printer) bare(e Expr) (string, binding) {
	switch e := e.(type) {
	case *Column:
		return p.column(e), bindsTightest
	case *Const:
		text := literal(e)
		if strings.HasPrefix(text, "-") {
			return text, bindsSign
		}
		return text, bindsTightest
	case *Call:
		return p.call(e, "")
	case *Cast:
		if !e.Explicit {
			return p.bare(e.X)
		}
		return "CAST(" + p.text(e.X, bindsLoosest) + " AS " + e.To.String() + ")", bindsTightest
	case *Logical:
		if e.Or {
			return p.list(e.Operands, " OR ", bindsOr), bindsOr
		}
		return p.list(e.Operands, " AND ", bindsAnd), bindsAnd
	case *In:
		return p.in(e, ""), bindsMatch
	case *Case:
		branches := shortList(len(e.Branches), " ", func(i int) string {
			return "WHEN " + p.text(e.Branches[i].When, bindsLoosest) + " THEN " + p.text(e.Branches[i].Then, bindsLoosest)
		})
		if otherwise := p.text(e.Else, bindsLoosest); otherwise != "NULL" {
			branches += " ELSE " + otherwise
		}
		return "CASE " + branches + " END", bindsTightest
	case *Coalesce:
		return "coalesce(" + p.list(e.Operands, ", ", bindsLoosest) + ")", bindsTightest
	case *Try:
		return "try(" + p.text(e.X, bindsLoosest) + ")", bindsTightest
	case *Let:
		return p.text(e.Body, bindsOr) + " WITH " + p.column(e.Var) + " AS " + p.text(e.Value, bindsConcat), bindsLoosest
	case *Object:
		return "{" + shortList(len(e.Parts), ", ", func(i int) string { return p.part(e.Parts[i]) }) + "}", bindsTightest
	case *Edited:
		edits := shortList(len(e.Edits), ", ", func(i int) string { return p.edit(e.Edits[i]) })
		return p.text(e.X, bindsTightest) + " TRANSFORM (" + edits + ")", bindsLoosest
	}
	return fmt.Sprintf("%T", e), bindsTightest
}

func (p Printer) column(c *Column) string {
	name := c.Name
	if !c.Hidden {
		name = quoteName(name)
	}
	if c.Source != "" && p.ambiguous[strings.ToLower(c.Name)] {
		return quoteName(c.Source) + "." + name
	}
	return name
}

func quoteName(name string) string {
	for i, r := range name {
		if r != '_' && !unicode.IsLetter(r) && (i == 0 || !unicode.IsDigit(r)) {
			return `"` + strings.ReplaceAll(cutShort(name), `"`, `""`) + `"`
		}
	}
	if name == "" {
		return `""`
	}
	return name
}

func (p Printer) in(e *In, not string) string {
	return p.text(e.X, bindsConcat) + " " + not + "IN (" + p.list(e.List, ", ", bindsLoosest) + ")"
}

// isDistinct is the name of the operator IS DISTINCT FROM.
const isDistinct = "IS DISTINCT FROM"

// call writes a call; not is "NOT " to negate an operator that has a negative form.
func (p Printer) call(e *Call, not string) (string, binding) {
	name, args := e.Func.Name, e.Args
	infix := func(operator string, binds, left binding) (string, binding) {
		return p.text(args[0], left) + " " + operator + " " + p.text(args[1], binds+1), binds
	}
	switch name {
	case "=", "<>", "<", "<=", ">", ">=":
		return infix(name, bindsCompare, bindsMatch)
	case "~", "~*":
		return infix(name, bindsConcat, bindsConcat)
	case "||":
		return p.text(args[0], bindsConcat) + " || " + p.list(args[1:], " || ", bindsSum), bindsConcat
	case "+", "-":
		return infix(name, bindsSum, bindsSum)
	case "*", "/", "%":
		return infix(name, bindsProduct, bindsProduct)
	case isDistinct:
		return infix("IS "+not+"DISTINCT FROM", bindsIs, bindsCompare)
	case fn.IsNull, fn.IsTrue, fn.IsFalse:
		return p.text(args[0], bindsMatch) + " IS " + not + strings.TrimPrefix(name, "IS "), bindsIs
	case fn.Like, fn.ILike:
		return p.text(args[0], bindsConcat) + " " + not + name + " " + p.list(args[1:], " ESCAPE ", bindsConcat), bindsMatch
	case fn.Not:
		return p.not(args[0])
	case fn.Negate:
		return "-" + p.text(args[0], bindsTightest), bindsSign
	case fn.List:
		return "[" + p.list(args, ", ", bindsLoosest) + "]", bindsTightest
	case fn.Index, fn.Member:
		return p.text(args[0], bindsTightest) + p.subscript(args[1]), bindsTightest
	case fn.Required:
		return "required(" + p.text(args[0], bindsLoosest) + ")", bindsTightest
	case fn.ToJSON, fn.ToJSONB, fn.ToInt, fn.ToFloat, fn.StringReplace, fn.AddSuffix:
		args = slices.Concat(args[:1], args[2:]) // the second only names the field for faults
	}
	return name + "(" + p.list(args, ", ", bindsLoosest) + ")", bindsTightest
}

func (p Printer) not(e Expr) (string, binding) {
	switch e := e.(type) {
	case *In:
		return p.in(e, "NOT "), bindsMatch
	case *Call:
		switch e.Func.Name {
		case fn.IsNull, fn.IsTrue, fn.IsFalse, fn.Like, fn.ILike, isDistinct:
			return p.call(e, "NOT ")
		}
	}
	return "NOT " + p.text(e, bindsNot), bindsNot
}

func (p Printer) subscript(e Expr) string {
	text := p.text(e, bindsLoosest)
	if name := strings.Trim(text, "'"); len(name) == len(text)-2 && quoteName(name) == name {
		return "." + name
	}
	return "[" + text + "]"
}

func (p Printer) part(part Part) string {
	if c, ok := part.Value.(*Column); ok && (part.Spread && c.Name == "*" || !part.Spread && c.Name == part.Name.Text) {
		return p.column(c)
	}
	if part.Spread {
		return p.text(part.Value, bindsTightest) + ".*"
	}
	return quoteName(part.Name.Text) + ": " + p.text(part.Value, bindsOr)
}

// edit writes an edit as the transform that it is most like.
func (p Printer) edit(e Edit) string {
	paths := shortList(len(e.Paths), ", ", func(i int) string {
		if i < len(e.To) {
			return e.Paths[i].String() + " AS " + e.To[i].String()
		}
		return e.Paths[i].String()
	})
	var text string
	switch e.Op {
	case SetField:
		text = paths + " = " + p.text(e.Value, bindsConcat)
	case CopyField:
		text = "CopyField(" + paths + ")"
	case MapFields:
		if paths == "" {
			paths = "*"
		}
		text = p.text(replaceColumn(e.Value, e.Var, &Column{Name: paths, Hidden: true}), bindsConcat)
	case DropFields:
		text = "DropFields(" + paths + ")"
	case KeepFields:
		text = "KeepFields(" + paths + ")"
	case RenameFields:
		if e.Rest != AsWritten {
			paths = strings.TrimPrefix(paths+", * AS "+string(e.Rest), ", ")
		}
		text = "RenameFields(" + paths + ")"
	}
	if e.When != nil {
		text += " WHEN " + p.text(e.When, bindsOr)
	}
	return text
}

func replaceColumn(e Expr, old, with *Column) Expr {
	if e == old {
		return with
	}
	return MapOperands(e, func(operand Expr) Expr { return replaceColumn(operand, old, with) })
}
