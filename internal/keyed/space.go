package keyed

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/dgraph-io/badger/v4"
)

const (
	// A longer page is stored in parts, since a value must fit in one log file.
	maxPart = 512 << 10
	// checkEvery is how many bytes are written between two looks at the free space.
	checkEvery = 4 << 20
)

// A space is the part of the disk that one structure has: numbered pages of any
// size, each written once. Badger costs microseconds for each key, so its keys
// are these pages, never rows. They ascend, which also spares its compactions.
type space struct {
	disk     *database
	id       uint32
	pages    uint64         // written so far
	parts    map[uint64]int // of the pages that have several
	released []uint64       // pages that sweep is to delete
}

func (s *space) key(page uint64, part int) []byte {
	key := binary.BigEndian.AppendUint32(make([]byte, 0, 16), s.id)
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(key, page), uint32(part))
}

// read appends a page to dst. Any number of goroutines may read at once.
func (s *space) read(dst []byte, page uint64) ([]byte, error) {
	s.disk.moving.RLock()
	defer s.disk.moving.RUnlock()
	txn := s.disk.db.NewTransactionAt(math.MaxUint64, false)
	defer txn.Discard()
	for part := range max(s.parts[page], 1) {
		item, err := txn.Get(s.key(page, part))
		if err == nil {
			err = item.Value(func(value []byte) error {
				if len(value) == 0 { // how Badger reports a value that it cannot read
					return errors.New("a page that was written there cannot be read")
				}
				dst = append(dst, value...)
				return nil
			})
		}
		if err != nil {
			return nil, s.disk.explain(err)
		}
	}
	return dst, nil
}

// release says that a page will not be read again.
func (s *space) release(page uint64) { s.released = append(s.released, page) }

// sweep deletes the pages that have been released.
func (s *space) sweep() error {
	if len(s.released) == 0 {
		return nil
	}
	b := s.disk.newBatch()
	for _, page := range s.released {
		for part := range max(s.parts[page], 1) {
			b.delete(s.key(page, part))
		}
		delete(s.parts, page)
	}
	s.released = nil
	if err := b.commit(); err != nil {
		return err
	}
	return s.disk.reclaim()
}

// A pageWriter writes pairs to consecutive pages. A space has one at a time, and
// it must be committed, even after an error.
type pageWriter struct {
	*batch
	space    *space
	pageSize int
	page     []byte
}

func (s *space) newWriter(pageSize int) *pageWriter {
	return &pageWriter{batch: s.disk.newBatch(), space: s, pageSize: pageSize}
}

// fits reports whether the current page has room for a pair.
func (w *pageWriter) fits(key, value []byte) bool {
	return pairSize(key, value) <= cap(w.page)-len(w.page)
}

// add adds a pair to the current page, which grows if it must.
func (w *pageWriter) add(key, value []byte) {
	if w.page == nil {
		w.page = make([]byte, 0, max(w.pageSize, pairSize(key, value)))
	}
	w.page = appendPair(w.page, key, value)
}

// endPage writes the current page, unless it is empty.
func (w *pageWriter) endPage() {
	if w.page == nil {
		return
	}
	s, parts := w.space, 0
	for rest := w.page; len(rest) > 0; parts++ {
		n := min(len(rest), maxPart)
		w.set(s.key(s.pages, parts), rest[:n])
		rest = rest[n:]
	}
	if parts > 1 {
		s.parts[s.pages] = parts
	}
	s.pages++
	w.page = nil
}

// A batch is writes to Badger. After an error it ignores the rest, and commit
// returns the error.
type batch struct {
	disk    *database
	writes  *badger.WriteBatch
	version uint64
	allowed int // bytes that may be written before the next look at the disk
	err     error
}

func (d *database) newBatch() *batch {
	version := d.version.Add(1)
	return &batch{disk: d, writes: d.db.NewWriteBatchAt(version), version: version}
}

// set stores a value, which must not change until commit.
func (b *batch) set(key, value []byte) {
	if b.reserve(len(key) + len(value)) {
		b.err = b.disk.explain(b.writes.Set(key, value))
	}
}

func (b *batch) delete(key []byte) {
	if b.reserve(len(key)) {
		b.err = b.disk.explain(b.writes.Delete(key))
	}
}

// reserve reports whether an entry of that size may be written.
func (b *batch) reserve(size int) bool {
	const overhead = 32 // about what Badger adds to an entry
	size += overhead
	if b.err == nil && size > b.allowed {
		// Badger does not count values in the log towards a transaction's size, so it
		// would keep thousands of them waiting in memory.
		b.err = b.flush()
		b.allowed = checkEvery
		if b.err == nil {
			b.err = b.disk.checkRoom(checkEvery)
		}
	}
	b.allowed -= size
	b.disk.written.Add(int64(size))
	return b.err == nil
}

// flush waits for the writes so far.
func (b *batch) flush() error {
	err := b.writes.Flush()
	b.writes = b.disk.db.NewWriteBatchAt(b.version)
	return b.disk.explain(err)
}

func (b *batch) commit() error {
	if b.err != nil {
		b.writes.Cancel()
		return b.err
	}
	if err := b.writes.Flush(); err != nil {
		return b.disk.explain(err)
	}
	// Nobody reads an old version, so compaction may drop them all.
	b.disk.db.SetDiscardTs(b.version)
	return nil
}
