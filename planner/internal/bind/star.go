package bind

import (
	"slices"

	"github.com/streamsql/streamsql/internal/ast"
	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/internal/plan"
)

// star binds * and alias.*, with their EXCLUDE, REPLACE and RENAME.
func (s *selection) star(star *ast.Star) {
	members := s.starMembers(star)
	if members == nil {
		s.broken = true
		return
	}
	shapes := make([]*shape, len(members))
	for i, m := range members {
		shapes[i] = s.shapeOf(m.relation)
		if star.Qualifier == nil && len(m.keys) > 0 {
			drop := plan.Edit{Op: plan.DropFields}
			for _, key := range m.keys {
				drop.Paths = append(drop.Paths, plan.Path{nameOf(key)})
			}
			shapes[i].edit(drop, nil)
		}
	}
	for _, path := range star.Exclude {
		targets, path := s.starTargets(members, shapes, path)
		for _, sh := range targets {
			sh.edit(plan.Edit{Op: plan.DropFields, Paths: []plan.Path{pathOf(path)}}, nil)
		}
	}
	for _, replace := range star.Replace {
		value := s.column(replace.Name.Name, s.expr(s.scope, replace.Expr))
		targets, path := s.starTargets(members, shapes, ast.Path{Loc: replace.Name.Loc, Parts: []ast.Ident{replace.Name}})
		if s.broken = s.broken || value == nil; len(targets) > 0 && value != nil {
			targets[0].fillMissing()
			targets[0].edit(plan.Edit{Op: plan.SetField, Paths: []plan.Path{pathOf(path)}, Value: value}, nil)
		}
	}
	s.starRename(members, shapes, star.Rename)
	for i, sh := range shapes {
		s.addShape(sh, members[i].prefix, star.At)
	}
}

func (s *selection) starMembers(star *ast.Star) []*member {
	switch {
	case s.scope.broken():
		return nil
	case len(s.scope.members) == 0:
		s.fail(star.At, "add FROM", "* has no source to take columns from")
		return nil
	case star.Qualifier == nil:
		return s.scope.members
	}
	if m := s.scope.member(*star.Qualifier); m != nil {
		return []*member{m}
	}
	if !s.scope.declares(*star.Qualifier) && !slices.ContainsFunc(s.scope.members, isOpen) {
		s.unknownAlias(s.scope, *star.Qualifier)
		return nil
	}
	// It is a column, and the star takes its fields.
	value := s.operand(s.scope, star.Qualifier)
	if r := s.fieldsOf(value); r != nil {
		return []*member{{relation: r, prefix: star.Qualifier.Name}}
	}
	return nil
}

// starTargets returns the sources that a path of EXCLUDE, REPLACE or RENAME is
// about, and the path within them: the one that it names, or else those that
// declare the column and those that are open.
func (s *selection) starTargets(members []*member, shapes []*shape, path ast.Path) ([]*shape, ast.Path) {
	head := path.Parts[0]
	if m := s.scope.member(head); m != nil && len(path.Parts) > 1 && !s.scope.declares(head) {
		if i := slices.Index(members, m); i >= 0 {
			members, shapes, path.Parts = members[i:i+1], shapes[i:i+1], path.Parts[1:]
			head = path.Parts[0]
		}
	}
	var declaring, open []*shape
	var known []string
	leftOut := false
	for i, sh := range shapes {
		known = append(known, fieldNames(sh.fields)...)
		leftOut = leftOut || find(members[i].fields, head) >= 0
		if find(sh.fields, head) >= 0 {
			if sh.checkPath(path) {
				declaring = append(declaring, sh)
			}
		} else if sh.open != nil {
			open = append(open, sh)
		}
	}
	if !leftOut && len(open) == 0 {
		s.fail(head.At, diag.DidYouMean(head.Name, known), "* has no column %q", head.Name)
	}
	if !leftOut && len(open) == 1 {
		open[0].mention(head)
	}
	return append(declaring, open...), path
}

// starRename renames all at once. A name that several sources may have is that of the first to declare it.
func (s *selection) starRename(members []*member, shapes []*shape, renames []ast.Rename) {
	edits := make(map[*shape]plan.Edit)
	for _, rename := range renames {
		targets, path := s.starTargets(members, shapes, rename.From)
		if len(targets) == 0 {
			continue
		}
		edit := edits[targets[0]]
		edit.Op = plan.RenameFields
		edit.Paths, edit.To = append(edit.Paths, pathOf(path)), append(edit.To, plan.Path{nameOf(rename.To)})
		edits[targets[0]] = edit
	}
	for _, sh := range shapes {
		if edit, ok := edits[sh]; ok {
			sh.edit(edit, nil)
		}
	}
}

func (s *selection) addShape(sh *shape, prefix string, at diag.Span) {
	if sh.open != nil {
		s.entries = append(s.entries, &entry{prefix: prefix, open: &openRow{field: sh.openField, row: sh.row}})
	}
	for _, f := range sh.fields {
		f.expr = s.column(f.name, f.expr)
		s.add(&entry{field: f, prefix: prefix, starred: true, inside: sh.open != nil}, at)
	}
}
