package lookup

import (
	"encoding/binary"

	"github.com/streamsql/streamsql/internal/keyed"
)

// An index holds the rows of a table that is probed by something other than its
// primary key. The rows with one key form a list, in the order of their latest
// changes. Each is an entry of its own, so a change costs the same however long
// the list is:
//
//	'l' key          → the list's length, holes included, and how many rows it has
//	'l' key position → the identity and the row
//	'i' identity     → the position and the key
type index struct {
	entries     *keyed.Map
	name, value []byte // scratch
}

const (
	listTag     = 'l'
	identityTag = 'i'
)

// A header describes a list. It is nil if the list is empty.
type header []byte

const headerSize = 16

func (h header) length() uint64 {
	if h == nil {
		return 0
	}
	return binary.LittleEndian.Uint64(h)
}

func (h header) rows() uint64 { return binary.LittleEndian.Uint64(h[8:]) }

func (h header) set(length, rows uint64) {
	binary.LittleEndian.PutUint64(h, length)
	binary.LittleEndian.PutUint64(h[8:], rows)
}

// appendPosition turns the name of a list into that of one of its entries.
func appendPosition(list []byte, position uint64) []byte {
	return binary.AppendUvarint(list, position)
}

func splitEntry(entry []byte) (identity, row []byte) {
	size, n := binary.Uvarint(entry)
	return entry[n : n+int(size)], entry[n+int(size):]
}

// tagged returns the name of a list or an identity. It is good until the next call.
func (x *index) tagged(tag byte, key []byte) []byte {
	x.name = append(append(x.name[:0], tag), key...)
	return x.name
}

func (x *index) entryName(key []byte, position uint64) []byte {
	x.name = appendPosition(x.tagged(listTag, key), position)
	return x.name
}

// put makes a row the last of its key's, in place of any with the same identity.
func (x *index) put(identity, key, row []byte) error {
	if err := x.remove(identity); err != nil {
		return err
	}
	stored, err := x.entries.Edit(x.tagged(listTag, key))
	if err != nil {
		return err
	}
	h := header(stored)
	position := h.length()
	if h == nil {
		x.putHeader(key, 1)
	} else {
		h.set(position+1, h.rows()+1)
	}
	x.place(identity, key, row, position)
	return nil
}

// putHeader describes a list that has no holes.
func (x *index) putHeader(key []byte, rows uint64) {
	var h [headerSize]byte
	header(h[:]).set(rows, rows)
	x.entries.Put(x.tagged(listTag, key), h[:])
}

func (x *index) place(identity, key, row []byte, position uint64) {
	x.value = append(append(binary.AppendUvarint(x.value[:0], uint64(len(identity))), identity...), row...)
	x.entries.Put(x.entryName(key, position), x.value)
	x.value = append(binary.AppendUvarint(x.value[:0], position), key...)
	x.entries.Put(x.tagged(identityTag, identity), x.value)
}

// remove takes out the row with an identity, if there is one. That leaves a hole.
func (x *index) remove(identity []byte) error {
	where, err := x.entries.Get(x.tagged(identityTag, identity))
	if where == nil {
		return err
	}
	position, n := binary.Uvarint(where)
	key := where[n:]
	x.entries.Delete(x.tagged(identityTag, identity))
	x.entries.Delete(x.entryName(key, position))

	stored, err := x.entries.Edit(x.tagged(listTag, key))
	if err != nil {
		return err
	}
	h := header(stored)
	length, rows := h.length(), h.rows()-1
	switch {
	case rows == 0:
		x.entries.Delete(x.tagged(listTag, key))
	case rows < length/4:
		return x.closeHoles(key, length)
	default:
		h.set(length, rows)
	}
	return nil
}

// closeHoles moves a list's rows to its front. The removals that made the holes
// pay for it.
func (x *index) closeHoles(key []byte, length uint64) error {
	var rows uint64
	for position := range length {
		entry, err := x.entries.Get(x.entryName(key, position))
		if err == nil && position%4096 == 4095 {
			err = x.entries.Trim()
		}
		if err != nil {
			return err
		}
		if entry == nil {
			continue
		}
		if rows < position {
			identity, row := splitEntry(entry)
			x.place(identity, key, row, rows)
			x.entries.Delete(x.entryName(key, position))
		}
		rows++
	}
	x.putHeader(key, rows)
	return nil
}
