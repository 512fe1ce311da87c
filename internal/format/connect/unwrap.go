// Package connect reads and writes Kafka Connect's JSON, in which each record is
// {"schema":…,"payload":…}.
package connect

import (
	"bytes"

	"github.com/streamsql/streamsql/internal/format/json"
	"github.com/streamsql/streamsql/internal/format/match"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/rawjson"
	"github.com/streamsql/streamsql/internal/vec"
)

// maxCachedBytes bounds the text of the schemas that an Unwrapper remembers.
const maxCachedBytes = 4 << 20

// The members of a record, in the order of the decoder's names.
const (
	schemaMember = iota
	payloadMember
)

// An Unwrapper takes payloads out of records, for one goroutine.
type Unwrapper struct {
	members *json.Decoder
	logical logicalReader

	shapes      map[string]*shape // by the text of the schema
	cachedBytes int
	compact     []byte
}

// NewUnwrapper returns an unwrapper.
func NewUnwrapper() *Unwrapper {
	names := []plan.Name{{Text: "schema", Exact: true}, {Text: "payload", Exact: true}}
	return &Unwrapper{
		members: json.NewDecoder(match.New(names, nil)),
		logical: newLogicalReader(),
		shapes:  make(map[string]*shape),
	}
}

// Unwrap returns a record's payload, with each value of a logical type spelled as
// its SQL type is. That is a view into record or a.
func (u *Unwrapper) Unwrap(a *vec.Arena, record []byte) ([]byte, *vec.Fault) {
	wrapped, fault := u.split(record)
	if fault != nil {
		return nil, fault
	}
	if !wrapped {
		return nil, vec.Faultf(`expected an object with "schema" and "payload"; for records that have no schema, set format = 'json'`)
	}
	return u.payload(a)
}

// UnwrapKey returns the bytes of a key as if it had been written with no schema,
// or nil if it is null. Connect may wrap values and not keys, so any other key is
// returned as it is.
func (u *Unwrapper) UnwrapKey(a *vec.Arena, key []byte) ([]byte, *vec.Fault) {
	if wrapped, _ := u.split(key); !wrapped {
		return key, nil
	}
	payload, fault := u.payload(a)
	switch kind := rawjson.KindOf(payload); {
	case fault != nil:
		return nil, vec.Faultf("in the key, %s", fault.Message)
	case kind == rawjson.Null:
		return nil, nil
	case kind == rawjson.String:
		return rawjson.Unquote(a, payload), nil
	}
	return payload, nil
}

func (u *Unwrapper) split(record []byte) (wrapped bool, fault *vec.Fault) {
	u.members.Reset()
	if _, fault := u.members.Add(record); fault != nil {
		return false, fault
	}
	return record[rawjson.SkipSpace(record, 0)] == '{' &&
		u.members.Cell(0, schemaMember) != nil && u.members.Cell(0, payloadMember) != nil, nil
}

func (u *Unwrapper) payload(a *vec.Arena) ([]byte, *vec.Fault) {
	payload := u.members.Cell(0, payloadMember)
	s := u.shapeOf(u.members.Cell(0, schemaMember))
	if s == nil {
		return payload, nil
	}
	u.compact = rawjson.Compact(u.compact[:0], payload)
	payload, fault := u.rewrite(a.Tail(), u.compact, s)
	if fault != nil {
		return nil, fault
	}
	return a.Keep(payload), nil
}

func (u *Unwrapper) shapeOf(schema []byte) *shape {
	s, known := u.shapes[string(schema)]
	if !known {
		if u.cachedBytes += len(schema); u.cachedBytes > maxCachedBytes {
			clear(u.shapes)
			u.cachedBytes = len(schema)
		}
		s = parseShape(rawjson.Compact(nil, schema), "payload")
		u.shapes[string(schema)] = s
	}
	return s
}

// A shape says where a schema has logical types. It is nil if it has none.
type shape struct {
	field   string // for messages
	logical string // the name of the type, if this is a logical one
	scale   []byte // of a Decimal, as the schema has it

	fields   map[string]*shape // of a struct
	elements *shape            // of an array, or the values of a map
	keys     *shape            // of a map that is written as a list of pairs
	isMap    bool
}

func member(object []byte, name string) []byte { return rawjson.Find(object, name, true) }

func stringMember(object []byte, name string) string {
	if value := member(object, name); rawjson.KindOf(value) == rawjson.String {
		return string(rawjson.AppendUnquoted(nil, value))
	}
	return ""
}

func parseShape(schema []byte, field string) *shape {
	s := &shape{field: field}
	switch name := stringMember(schema, "name"); name {
	case decimalName, dateName, timeName, timestampName:
		s.logical, s.scale = name, bytes.Trim(member(member(schema, "parameters"), "scale"), `"`)
		return s
	}
	switch stringMember(schema, "type") {
	case "struct":
		s.fields = parseFields(member(schema, "fields"))
	case "array":
		s.elements = parseShape(member(schema, "items"), field)
	case "map":
		s.keys, s.elements, s.isMap = parseShape(member(schema, "keys"), field), parseShape(member(schema, "values"), field), true
	}
	if len(s.fields) == 0 && s.elements == nil && s.keys == nil {
		return nil
	}
	return s
}

func parseFields(list []byte) map[string]*shape {
	if rawjson.KindOf(list) != rawjson.Array {
		return nil
	}
	fields := make(map[string]*shape)
	for it := rawjson.Elements(list); it.Next(); {
		name := stringMember(it.Value, "field")
		if s := parseShape(it.Value, name); s != nil {
			fields[name] = s
		}
	}
	return fields
}

// rewrite appends a compact value, with its logical types respelled.
func (u *Unwrapper) rewrite(dst, value []byte, s *shape) (_ []byte, fault *vec.Fault) {
	switch kind := rawjson.KindOf(value); {
	case s == nil || kind == rawjson.Null:
	case s.logical != "":
		return u.logical.append(dst, value, s)
	case kind == rawjson.Object:
		dst = append(dst, '{')
		for it := rawjson.Members(value); fault == nil && it.Next(); {
			inner := s.elements
			if !s.isMap {
				var name [64]byte
				inner = s.fields[string(rawjson.AppendUnquoted(name[:0], it.Name))]
			}
			dst, fault = u.rewrite(append(append(separate(dst), it.Name...), ':'), it.Value, inner)
		}
		return append(dst, '}'), fault
	case kind == rawjson.Array:
		dst = append(dst, '[')
		for it := rawjson.Elements(value); fault == nil && it.Next(); {
			if s.isMap {
				dst, fault = u.rewritePair(separate(dst), it.Value, s)
			} else {
				dst, fault = u.rewrite(separate(dst), it.Value, s.elements)
			}
		}
		return append(dst, ']'), fault
	}
	return append(dst, value...), nil
}

func (u *Unwrapper) rewritePair(dst, pair []byte, s *shape) (_ []byte, fault *vec.Fault) {
	if rawjson.KindOf(pair) != rawjson.Array {
		return append(dst, pair...), nil
	}
	dst = append(dst, '[')
	for it, inner := rawjson.Elements(pair), s.keys; fault == nil && it.Next(); inner = s.elements {
		dst, fault = u.rewrite(separate(dst), it.Value, inner)
	}
	return append(dst, ']'), fault
}

// separate appends a comma, unless an object or an array has just been opened.
func separate(dst []byte) []byte {
	if last := dst[len(dst)-1]; last == '{' || last == '[' {
		return dst
	}
	return append(dst, ',')
}
