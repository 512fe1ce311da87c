package bind

import (
	"slices"
	"strings"

	"github.com/streamsql/streamsql/internal/ast"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/types"
)

// A metaField is a piece of a record's metadata.
type metaField struct {
	name   string
	kind   plan.FieldKind
	typ    types.Type
	hidden bool
}

var metaFields = []metaField{
	{name: "_key", kind: plan.MetaKey, typ: jsonType},
	{name: "_headers", kind: plan.MetaHeaders, typ: types.MapOf(stringType)},
	{name: "_topic", kind: plan.MetaTopic, typ: stringType},
	{name: "_partition", kind: plan.MetaPartition, typ: types.Of(types.Int)},
	{name: "_offset", kind: plan.MetaOffset, typ: types.Of(types.BigInt)},
	{name: "_timestamp", kind: plan.MetaTimestamp, typ: timestampType},
	{name: "_file", kind: plan.MetaFile, typ: stringType},
	{name: "_raw", kind: plan.MetaRaw, typ: stringType},
	{name: "_key_bytes", kind: plan.MetaKeyBytes, typ: bytesType, hidden: true},
	{name: "_header_bytes", kind: plan.MetaHeaderBytes, typ: bytesType, hidden: true},
	{name: "_deleted", kind: plan.Tombstone, typ: boolType, hidden: true},
	{name: "_watermark", kind: plan.Watermark, typ: timestampType, hidden: true},
	{name: "*", kind: plan.WholeRow, typ: jsonType, hidden: true},
}

func metaOf(kind plan.FieldKind) metaField {
	return metaFields[slices.IndexFunc(metaFields, func(m metaField) bool { return m.kind == kind })]
}

// metaNamed returns the metadata that a name stands for. A quoted name is always data.
func metaNamed(id ast.Ident) (plan.FieldKind, bool) {
	for _, m := range metaFields {
		if !m.hidden && !id.Quoted && strings.EqualFold(id.Name, m.name) {
			return m.kind, true
		}
	}
	return 0, false
}

// A sourceKey tells the sources of a job apart: a declaration, or the text of a place.
type sourceKey struct {
	declared  *sourceDef
	dir, text string
}

// A scanner adds columns to a Scan as they are asked for.
type scanner struct {
	*binder
	def     *sourceDef
	scan    *plan.Scan
	columns map[scanKey]*plan.Column
}

type scanKey struct {
	kind plan.FieldKind
	name plan.Name
}

// scanOf returns the relation that reads a source.
func (b *binder) scanOf(def *sourceDef, key sourceKey, alias string) *relation {
	if b.read[key] == nil {
		b.read[key] = &plan.Source{
			Name: def.name, Place: def.place, Declared: def.columnNames(), Open: def.open,
			Ends: b.ends(def.place),
		}
	}
	s := &scanner{binder: b, def: def, scan: &plan.Scan{Source: b.read[key], Alias: alias}, columns: make(map[scanKey]*plan.Column)}
	r := &relation{node: s.scan, name: def.name, def: def, meta: func(kind plan.FieldKind) plan.Expr { return s.meta(kind) }}
	if def.kind == ast.KindTable {
		r.table = &table{name: def.name, deleted: func() *plan.Column { return s.meta(plan.Tombstone) }}
		r.broken = len(def.key) == 0
	}
	for i, c := range def.columns {
		if c.broken {
			r.fields = append(r.fields, field{name: c.name.Name})
			r.broken = r.broken || slices.Contains(def.key, i)
			continue
		}
		column := s.column(s.declared(i))
		r.fields = append(r.fields, field{name: c.name.Name, expr: column})
		if slices.Contains(def.key, i) {
			r.table.key = append(r.table.key, column)
		}
		if i == def.time {
			r.times = []eventTime{{column: column, declared: def.watermark, use: s.useTime}}
		}
	}
	if def.open {
		r.open = &openRow{field: s.undeclared, row: s.wholeRow}
	}
	return r
}

func (s *script) ends(p plan.Place) bool {
	if p.Kind == plan.File && p.Name.Value == "-" {
		return true
	}
	return !s.Follow && (p.Kind == plan.File || s.TopicsEnd)
}

func (s *scanner) declared(i int) plan.Field {
	c := s.def.columns[i]
	f := plan.Field{Kind: plan.Declared, Name: nameOf(c.name), Type: c.typ, NotNull: c.notNull}
	if slices.Contains(s.def.key, i) {
		f.Key = keyRole(len(s.def.key))
	}
	return f
}

func keyRole(keyColumns int) plan.KeyRole {
	if keyColumns == 1 {
		return plan.SoleKey
	}
	return plan.KeyPart
}

func (s *scanner) column(f plan.Field) *plan.Column {
	key := scanKey{f.Kind, f.Name}
	if c := s.columns[key]; c != nil {
		return c
	}
	c := s.job.NewColumn(f.Name.Text, f.Type)
	c.Source = s.scan.Alias
	s.facts[c] = columnFacts{clock: s.def.place.Clock, notNull: f.NotNull || f.Key != plan.NotKey}
	s.columns[key] = c
	s.scan.Columns = append(s.scan.Columns, plan.ScanColumn{Column: c, Field: f})
	return c
}

func (s *scanner) meta(kind plan.FieldKind) *plan.Column {
	m := metaOf(kind)
	c := s.column(plan.Field{Kind: kind, Name: plan.Name{Text: m.name}, Type: m.typ})
	c.Hidden = m.hidden
	return c
}

func (s *scanner) undeclared(id ast.Ident) plan.Expr {
	c := s.column(plan.Field{Kind: plan.Undeclared, Name: nameOf(id), Type: jsonType})
	s.facts[c] = columnFacts{clock: s.def.place.Clock, source: s.scan.Source}
	return c
}

// wholeRow is the record's fields in their order, the declared ones as their types.
func (s *scanner) wholeRow() plan.Expr {
	row := s.meta(plan.WholeRow)
	if len(s.def.columns) == 0 {
		return row
	}
	object := &plan.Object{T: jsonType, Parts: []plan.Part{{Value: row, Spread: true, Alias: s.scan.Alias}}}
	for i, c := range s.def.columns {
		if !c.broken {
			object.Parts = append(object.Parts, plan.Part{Name: nameOf(c.name), Value: s.column(s.declared(i)), Replaces: true})
		}
	}
	return object
}

func (s *scanner) useTime() *plan.Column {
	s.scan.Source.Time = &plan.SourceTime{
		Field: s.declared(s.def.time), Watermark: s.def.watermark, Delay: s.def.delay, MaxFuture: s.def.maxFuture,
		IdleTimeout: s.def.idleTimeout, FollowClock: s.def.followClock,
	}
	if !s.def.watermark {
		return nil
	}
	return s.meta(plan.Watermark)
}
