package rules

import (
	"maps"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/internal/plan"
)

// blankDropped returns e with NULL for each member of an object that an edit is
// sure to remove, so that what gave the member its value can be pruned. The
// member itself stays, since other members' names and places can depend on it.
func blankDropped(e plan.Expr) plan.Expr {
	e = plan.MapOperands(e, blankDropped)
	edited, ok := e.(*plan.Edited)
	if !ok || !namesAreFixed(edited.X, make(map[string]bool)) {
		return e
	}
	x := blank(edited.X, func(name string) bool { return removes(edited.Edits, name) })
	if x == edited.X {
		return e
	}
	return &plan.Edited{T: edited.T, X: x, Edits: edited.Edits}
}

// namesAreFixed reports whether each declared member of e keeps the name that its part gives it.
// It adds those names to taken, which must start empty.
func namesAreFixed(e plan.Expr, taken map[string]bool) bool {
	switch e := e.(type) {
	case *plan.Object:
		return every(e.Parts, func(p plan.Part) bool {
			if p.Spread {
				// A part that Replaces does so only within its own object.
				inner, before := make(map[string]bool), len(taken)
				fixed := namesAreFixed(p.Value, inner)
				maps.Copy(taken, inner)
				return fixed && len(taken) == before+len(inner)
			}
			name := strings.ToLower(p.Name.Text)
			clash := taken[name] && !p.Replaces
			taken[name] = true
			return !clash
		})
	case *plan.Edited:
		onlyRemoves := every(e.Edits, func(edit plan.Edit) bool { return edit.Op == plan.DropFields || edit.Op == plan.KeepFields })
		return onlyRemoves && namesAreFixed(e.X, taken)
	}
	return true
}

func blank(e plan.Expr, removed func(name string) bool) plan.Expr {
	switch e := e.(type) {
	case *plan.Object:
		parts := slices.Clone(e.Parts)
		for i, p := range parts {
			if p.Spread {
				parts[i].Value = blank(p.Value, removed)
			} else if _, constant := p.Value.(*plan.Const); !constant && removed(p.Name.Text) {
				parts[i].Value = plan.NullOf(p.Value.Type())
			}
		}
		if !slices.Equal(parts, e.Parts) {
			return &plan.Object{T: e.T, Parts: parts}
		}
	case *plan.Edited:
		if x := blank(e.X, removed); x != e.X {
			return &plan.Edited{T: e.T, X: x, Edits: e.Edits}
		}
	}
	return e
}

// removes reports whether the edits always remove a top-level member before any of them reads it.
func removes(edits []plan.Edit, name string) bool {
	mayPick := func(p plan.Path) bool { return strings.EqualFold(p[0].Text, name) }
	drops := func(p plan.Path) bool { return len(p) == 1 && p[0].Matches(name) }
	for _, edit := range edits {
		touched := slices.ContainsFunc(edit.Paths, mayPick) || slices.ContainsFunc(edit.To, mayPick)
		switch edit.Op {
		case plan.DropFields:
			if edit.When == nil && slices.ContainsFunc(edit.Paths, drops) {
				return true
			}
		case plan.KeepFields:
			if edit.When == nil && !touched {
				return true
			}
		default:
			if touched || edit.Rest != plan.AsWritten {
				return false
			}
		}
	}
	return false
}
