package keyed

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"math"

	"github.com/dgraph-io/badger/v4"
)

const (
	// A key of maxKey bytes or more is stored as its start and its SHA-256.
	maxKey = 256
	// A longer value is stored in parts. That keeps it out of Badger's value log,
	// which has a size limit and needs a garbage collection of its own.
	maxValue = 512 << 10
	// inParts marks an entry that holds only the length of such a value.
	inParts = 1

	spaceIDSize = 4
	checkEvery  = 4 << 20 // bytes written between two looks at the free space
)

// A space is the part of the disk that one structure has. It takes keys and
// values of any length.
type space struct {
	disk *disk
	id   uint32
}

// appendKey appends the key that Badger knows an entry by.
func (s *space) appendKey(dst, key []byte) []byte {
	dst = binary.BigEndian.AppendUint32(dst, s.id)
	if len(key) < maxKey {
		return append(dst, key...)
	}
	sum := sha256.Sum256(key)
	return append(append(dst, key[:maxKey-len(sum)]...), sum[:]...)
}

// partKey returns the key of a part of an entry's value. It starts as the entry's
// does, so they expire together, and is longer than that of any entry.
func partKey(stored []byte, part int) []byte {
	key := make([]byte, spaceIDSize+maxKey)
	copy(key, stored)
	key = binary.BigEndian.AppendUint16(key, uint16(len(stored)))
	return binary.BigEndian.AppendUint32(key, uint32(part))
}

// get returns a copy of a key's value, or nil. It is safe for concurrent use.
func (s *space) get(key []byte) ([]byte, error) {
	txn := s.disk.db.NewTransactionAt(math.MaxUint64, false)
	defer txn.Discard()
	stored := s.appendKey(make([]byte, 0, spaceIDSize+min(len(key), maxKey)), key)
	item, err := txn.Get(stored)
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, s.disk.explain(err)
	}
	value, err := appendValue([]byte{}, item)
	if err != nil || item.UserMeta() != inParts {
		return value, s.disk.explain(err)
	}
	value = make([]byte, 0, binary.BigEndian.Uint64(value))
	for part := 0; len(value) < cap(value) && err == nil; part++ {
		if item, err = txn.Get(partKey(stored, part)); err == nil {
			value, err = appendValue(value, item)
		}
	}
	return value, s.disk.explain(err)
}

func appendValue(dst []byte, item *badger.Item) ([]byte, error) {
	err := item.Value(func(value []byte) error {
		dst = append(dst, value...)
		return nil
	})
	return dst, err
}

// deleteRange deletes the keys from one up to, but not including, another. Both
// are short.
func (s *space) deleteRange(from, to []byte) error {
	txn := s.disk.db.NewTransactionAt(math.MaxUint64, false)
	defer txn.Discard()
	it := txn.NewIterator(badger.IteratorOptions{Prefix: s.appendKey(nil, nil), AllVersions: true})
	defer it.Close()
	// With AllVersions, Badger does not skip ahead through deleted keys past the end.
	b, end := s.newBatch(), s.appendKey(nil, to)
	var last []byte
	for it.Seek(s.appendKey(nil, from)); it.Valid() && b.err == nil; it.Next() {
		item := it.Item()
		if bytes.Compare(item.Key(), end) >= 0 {
			break
		}
		if !bytes.Equal(item.Key(), last) {
			last = item.KeyCopy(nil)
			if !item.IsDeletedOrExpired() {
				b.remove(last)
			}
		}
	}
	return b.commit()
}

// A batch is writes to a space, each to another key. After an error it ignores
// the rest, and commit returns the error.
type batch struct {
	space   *space
	writes  *badger.WriteBatch
	version uint64
	keys    []byte // room for more keys; Badger keeps each until it is written
	allowed int    // bytes that may be written before the next look at the disk
	err     error
}

func (s *space) newBatch() *batch {
	version := s.disk.version.Add(1)
	return &batch{space: s, writes: s.disk.db.NewWriteBatchAt(version), version: version}
}

// set stores a value, which must not change until commit.
func (b *batch) set(key, value []byte) {
	stored := b.storedKey(key)
	if len(value) <= maxValue {
		b.add(badger.NewEntry(stored, value))
		return
	}
	b.add(badger.NewEntry(stored, binary.BigEndian.AppendUint64(nil, uint64(len(value)))).WithMeta(inParts))
	for part := 0; len(value) > 0; part++ {
		n := min(len(value), maxValue)
		b.add(badger.NewEntry(partKey(stored, part), value[:n]))
		value = value[n:]
	}
}

// delete removes a key. If its value was in parts, they go too only if size is
// that value's; otherwise they lie unread until they expire or are written over.
func (b *batch) delete(key []byte, size int) {
	stored := b.storedKey(key)
	b.remove(stored)
	for part := 0; size > maxValue && part*maxValue < size; part++ {
		b.remove(partKey(stored, part))
	}
}

func (b *batch) storedKey(key []byte) []byte {
	if cap(b.keys) < spaceIDSize+maxKey {
		b.keys = make([]byte, 0, 8<<10)
	}
	stored := b.space.appendKey(b.keys, key)
	b.keys = stored[len(stored):]
	return stored[:len(stored):len(stored)]
}

func (b *batch) add(e *badger.Entry) {
	if b.reserve(len(e.Key) + len(e.Value)) {
		b.err = b.space.disk.explain(b.writes.SetEntry(e))
	}
}

func (b *batch) remove(stored []byte) {
	if b.reserve(len(stored)) {
		b.err = b.space.disk.explain(b.writes.Delete(stored))
	}
}

// reserve reports whether an entry of that size may be written.
func (b *batch) reserve(size int) bool {
	const overhead = 32 // about what Badger adds to an entry
	size += overhead
	if b.err == nil && size > b.allowed {
		b.allowed = checkEvery
		b.err = b.space.disk.checkRoom(checkEvery)
	}
	b.allowed -= size
	b.space.disk.written.Add(int64(size))
	return b.err == nil
}

func (b *batch) commit() error {
	if b.err != nil {
		b.writes.Cancel()
		return b.err
	}
	if err := b.writes.Flush(); err != nil {
		return b.space.disk.explain(err)
	}
	// Nobody reads an old version, so compaction may drop them all.
	b.space.disk.db.SetDiscardTs(b.version)
	return nil
}
