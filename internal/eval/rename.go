package eval

import (
	"bytes"

	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/vec"
)

// A rename is an object in which one of an edit's paths picked a member.
type rename struct {
	object *node
	path   int32
}

// renameFields first marks the members that each path picks, so that no path
// sees the name that another gives. The marks start at first.
func (e *edit) renameFields(f *forest, root *node, first int32) {
	f.renames = f.renames[:0]
	for i, p := range e.paths {
		f.reach(root, p, func(object, m *node) {
			if m.mark >= first {
				return
			}
			m.mark = first + int32(i)
			if r := (rename{object, int32(i)}); len(f.renames) == 0 || f.renames[len(f.renames)-1] != r {
				f.renames = append(f.renames, r)
			}
		})
	}
	for _, r := range f.renames {
		to, mark := e.to[r.path], first+r.path
		target := &to[len(to)-1].label
		for m := range r.object.children() {
			if m.mark == mark {
				m.label = *target
			} else if m.mark < mark && bytes.Equal(m.key, target.key) {
				m.removed = true
			}
		}
	}
	if e.rest != plan.AsWritten && root.isObject() {
		f.respell(root, e.rest, first)
	}
}

// respell renames the members whose marks are below renamed.
func (f *forest) respell(root *node, to plan.NameCase, renamed int32) {
	f.open(root)
	f.index.reset()
	known := f.spellings(to)
	for m := range root.children() {
		old := m.key
		if m.mark < renamed {
			spelled, ok := known[string(old)]
			if !ok {
				spelled = labelOf(to.Apply(string(old)))
				known[string(old)] = spelled
			}
			if !bytes.Equal(spelled.key, old) {
				m.label = spelled
			}
		}
		// The index holds each new name once, with the old one as its value.
		switch found := f.index.find(m.key); {
		case len(found) == 0:
			entry := f.newNode()
			entry.key, entry.value = m.key, old
			f.index.add(entry)
		case !bytes.Equal(found[0].value, old):
			root.fault = vec.Faultf(`fields "%s" and "%s" would both be named "%s" in %s: rename or drop one of them`,
				diag.Printable(string(found[0].value)), diag.Printable(string(old)), diag.Printable(string(m.key)), to)
			return
		}
	}
}

// Past this many remembered names, the data is using names as values.
const maxSpellings = 1 << 14

// spellings returns the names that have been respelled before.
func (f *forest) spellings(to plan.NameCase) map[string]label {
	known := f.spelling[to]
	if known == nil || len(known) > maxSpellings {
		if f.spelling == nil {
			f.spelling = make(map[plan.NameCase]map[string]label)
		}
		known = make(map[string]label)
		f.spelling[to] = known
	}
	return known
}
