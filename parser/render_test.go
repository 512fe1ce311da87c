package parser_test

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/streamsql/streamsql/internal/ast"
)

// render writes a tree on one line. Operators are in prefix form, and any other
// node is its type and the fields that are set.
func render(node ast.Node) string { return renderValue(reflect.ValueOf(node)) }

func renderValue(v reflect.Value) string {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return renderValue(v.Elem())
	case reflect.Slice:
		return "[" + renderElems(v) + "]"
	case reflect.Struct:
		if short := renderShort(v.Interface().(ast.Node)); short != "" {
			return short
		}
		return v.Type().Name() + "{" + renderFields(v) + "}"
	}
	return fmt.Sprint(v)
}

func renderElems(v reflect.Value) string {
	var parts []string
	for i := range v.Len() {
		parts = append(parts, renderValue(v.Index(i)))
	}
	return strings.Join(parts, " ")
}

func renderFields(v reflect.Value) string {
	var parts []string
	for field, value := range v.Fields() {
		switch {
		case field.Anonymous || value.IsZero():
		case value.Kind() == reflect.Bool:
			parts = append(parts, field.Name)
		default:
			parts = append(parts, field.Name+":"+renderValue(value))
		}
	}
	return strings.Join(parts, " ")
}

func renderShort(node ast.Node) string {
	switch n := node.(type) {
	case ast.Ident:
		if n.Quoted {
			return `"` + n.Name + `"`
		}
		return n.Name
	case ast.Path:
		return n.String()
	case ast.Number:
		return n.Text
	case ast.String:
		return "'" + n.Value + "'"
	case ast.Field:
		return render(n.X) + "." + render(n.Name)
	case ast.Unary:
		return fmt.Sprintf("(%s %s)", n.Op, render(n.X))
	case ast.Binary:
		return fmt.Sprintf("(%s %s %s)", n.Op, render(n.Left), render(n.Right))
	case ast.Logical:
		return fmt.Sprintf("(%s %s)", n.Op, renderElems(reflect.ValueOf(n.Operands)))
	case ast.Option:
		return render(n.Name) + "=" + render(n.Value)
	case ast.ObjectField:
		return render(n.Name) + ":" + render(n.Value)
	}
	return renderPlain(node)
}

// renderPlain leaves out the wrapping of a node that has no optional parts.
func renderPlain(node ast.Node) string {
	switch n := node.(type) {
	case ast.Call:
		if !n.Star && !n.Distinct && n.Filter == nil {
			return render(n.Name) + "(" + renderElems(reflect.ValueOf(n.Args)) + ")"
		}
	case ast.Type:
		if n.Args == nil && n.Elems == nil && n.Fields == nil {
			return n.Name
		}
	case ast.ExprItem:
		if n.Alias == nil {
			return render(n.Expr)
		}
	case ast.Named:
		if n.Matching == nil {
			return render(n.Name)
		}
	case ast.Source:
		if n.Alias == nil {
			return render(n.Relation)
		}
	case ast.Query:
		if len(n.Branches) == 1 && n.With == nil && n.OrderBy == nil && n.Limit == nil {
			return render(n.Branches[0])
		}
	case ast.Job:
		if n.Into == nil && !n.EmitChanges && n.Routes == nil && n.OnError == nil && n.OnLate == nil {
			return render(n.Query)
		}
	}
	return ""
}

// walk calls visit for every node under v, with the node that holds it.
func walk(v reflect.Value, parent ast.Node, visit func(node, parent ast.Node)) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		walk(v.Elem(), parent, visit)
	case reflect.Slice:
		for i := range v.Len() {
			walk(v.Index(i), parent, visit)
		}
	case reflect.Struct:
		node := v.Interface().(ast.Node)
		visit(node, parent)
		for field, value := range v.Fields() {
			if !field.Anonymous {
				walk(value, node, visit)
			}
		}
	}
}
