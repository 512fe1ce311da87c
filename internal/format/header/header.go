// Package header carries the headers of a Kafka record through a job, byte for byte.
//
// Packed headers may be saved in a join's state. For each header, in order, they
// are: the length of its name as a uvarint, the name, one more than the length of
// its value as a uvarint (0 for null), and the value.
package header

import (
	"bytes"
	"encoding/binary"

	"github.com/streamsql/streamsql/internal/rawjson"
)

// Append packs one more header. A nil value is null.
func Append[Name string | []byte](dst []byte, name Name, value []byte) []byte {
	dst = append(binary.AppendUvarint(dst, uint64(len(name))), name...)
	if value == nil {
		return append(dst, 0)
	}
	return append(binary.AppendUvarint(dst, uint64(len(value))+1), value...)
}

// Cut returns the first of some packed headers, and the rest.
func Cut(packed []byte) (name, value, rest []byte) {
	size, n := binary.Uvarint(packed)
	name, rest = packed[n:][:size], packed[n:][size:]
	if size, n = binary.Uvarint(rest); size == 0 {
		return name, nil, rest[n:]
	}
	return name, rest[n:][: size-1 : size-1], rest[n:][size-1:]
}

// A Converter turns packed headers into JSON and back, for one goroutine.
type Converter struct {
	name, value, added []byte
	pairs              []pair
}

type pair struct{ name, value []byte }

// AppendPacked packs the members of a JSON object. A string stands for its text,
// null for null, and any other value for its JSON. Anything but an object has no members.
func (c *Converter) AppendPacked(dst, object []byte) []byte {
	if rawjson.KindOf(object) != rawjson.Object {
		return dst
	}
	if c.value == nil {
		c.value = []byte{} // so that an empty string is not null
	}
	for it := rawjson.Members(object); it.Next(); {
		value := it.Value
		switch rawjson.KindOf(value) {
		case rawjson.Null:
			value = nil
		case rawjson.String:
			c.value = rawjson.AppendUnquoted(c.value[:0], value)
			value = c.value
		}
		c.name = rawjson.AppendUnquoted(c.name[:0], it.Name)
		dst = Append(dst, c.name, value)
	}
	return dst
}

// AppendMerged packs the kept headers and the members of the JSON object added.
// One that is added takes the place of the first kept of its name, and removes the others.
func (c *Converter) AppendMerged(dst, kept, added []byte) []byte {
	if c.added = c.AppendPacked(c.added[:0], added); len(c.added) == 0 {
		return append(dst, kept...)
	}
	news := c.distinct(c.added)
	placed := 0 // news[:placed] have taken the place of a kept one
	for len(kept) > 0 {
		var name, value []byte
		name, value, kept = Cut(kept)
		switch i := find(news, name); {
		case i < 0:
			dst = Append(dst, name, value)
		case i >= placed:
			found := news[i]
			copy(news[placed+1:], news[placed:i])
			news[placed] = found
			placed++
			dst = Append(dst, name, found.value)
		}
	}
	for _, p := range news[placed:] {
		dst = Append(dst, p.name, p.value)
	}
	return dst
}

// AppendObject appends packed headers as a JSON object of strings and nulls, in
// which the last of a repeated name wins. Bytes that are not UTF-8 become U+FFFD.
func (c *Converter) AppendObject(dst, packed []byte) []byte {
	dst = append(dst, '{')
	for i, p := range c.distinct(packed) {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst = append(rawjson.AppendString(dst, p.name), ':'); p.value == nil {
			dst = append(dst, "null"...)
		} else {
			dst = rawjson.AppendString(dst, p.value)
		}
	}
	return append(dst, '}')
}

// distinct returns each name once, where it first is, with its last value.
func (c *Converter) distinct(packed []byte) []pair {
	const few = 32 // past this, searching would take quadratic time
	var places map[string]int
	c.pairs = c.pairs[:0]
	for len(packed) > 0 {
		var p pair
		p.name, p.value, packed = Cut(packed)
		place := find(c.pairs[:min(len(c.pairs), few)], p.name)
		if later, ok := places[string(p.name)]; ok {
			place = later
		}
		if place >= 0 {
			c.pairs[place] = p
			continue
		}
		if len(c.pairs) == few {
			places = make(map[string]int)
		}
		if places != nil {
			places[string(p.name)] = len(c.pairs)
		}
		c.pairs = append(c.pairs, p)
	}
	return c.pairs
}

func find(pairs []pair, name []byte) int {
	for i := range pairs {
		if bytes.Equal(pairs[i].name, name) {
			return i
		}
	}
	return -1
}
