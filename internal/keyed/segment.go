package keyed

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/cespare/xxhash/v2"
)

const (
	// A probe reads a whole page, so a segment's are small.
	segmentPageSize = 2 << 10
	// A segment is merged with the newer ones once they have so many times its entries.
	mergeRatio = 7
	// filterBits for each key give about one false match in a hundred.
	filterBits = 12
	hashSize   = 4
)

// A segment is entries that a Map has written to disk, in the order of their
// hashes. It never changes. In its pages, a key has its hash in front, and a
// value has its flags. Memory holds only what it takes to find the one page on
// which a key may be: less than two bytes for each entry.
type segment struct {
	firstPage uint64
	fences    []uint32 // the first hash of each page; no hash is on two
	filter    []uint64 // a Bloom filter that keeps each key to one word
	entries   int
	epoch     uint64 // the latest of its keys'
}

func (s *segment) filterWord(hash uint64) (word *uint64, mask uint64) {
	i, _ := bits.Mul64(hash, uint64(len(s.filter)))
	return &s.filter[i], 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) | 1<<(hash>>18&63) | 1<<(hash>>24&63)
}

func (s *segment) mayHave(hash uint64) bool {
	word, mask := s.filterWord(hash)
	return *word&mask == mask
}

// segments is the part of a Map that is on disk. A later segment overrides an
// earlier one.
type segments struct {
	space *space
	list  []*segment
}

// size returns how much memory the segments take.
func (ss *segments) size() (bytes int64) {
	for _, s := range ss.list {
		bytes += int64(8*len(s.filter) + 4*len(s.fences))
	}
	return bytes
}

// mayHave reports whether a key may be there. It reads no page.
func (ss *segments) mayHave(key []byte) bool {
	if len(ss.list) == 0 {
		return false
	}
	hash := xxhash.Sum64(key)
	return slices.ContainsFunc(ss.list, func(s *segment) bool { return s.mayHave(hash) })
}

// get returns a copy of a key's value, or nil. It reads pages into the scratch
// buffer. Any number of goroutines may call it at once.
func (ss *segments) get(key []byte, scratch *[]byte) ([]byte, error) {
	hash, short := xxhash.Sum64(key), hashOf(key)
	for _, s := range slices.Backward(ss.list) {
		if !s.mayHave(hash) {
			continue
		}
		i, starts := slices.BinarySearch(s.fences, short)
		if !starts {
			i = max(i-1, 0)
		}
		page, err := ss.space.read((*scratch)[:0], s.firstPage+uint64(i))
		if err != nil {
			return nil, err
		}
		for *scratch = page; len(page) > 0; {
			var stored, value []byte
			if stored, value, page = splitPair(page); binary.BigEndian.Uint32(stored) != short || !bytes.Equal(stored[hashSize:], key) {
				continue
			}
			if value[0]&absent != 0 {
				return nil, nil
			}
			return append([]byte{}, value[1:]...), nil
		}
	}
	return nil, nil
}

// A segmentWriter makes a segment of entries that come in order.
type segmentWriter struct {
	*pageWriter
	segment *segment
	floor   uint64 // earlier epochs are left out
	oldest  bool   // there is no earlier segment, and so nothing to delete from one
	last    uint32 // the hash of the last entry
}

// newWriter starts a segment of at most so many entries, to follow those in the list.
func (ss *segments) newWriter(entries int, floor uint64) *segmentWriter {
	return &segmentWriter{
		pageWriter: ss.space.newWriter(segmentPageSize),
		segment:    &segment{firstPage: ss.space.pages, filter: make([]uint64, entries*filterBits/64+1)},
		floor:      floor,
		oldest:     len(ss.list) == 0,
	}
}

// write takes a key and a value as a page has them.
func (w *segmentWriter) write(stored, value []byte) {
	s, short, key := w.segment, binary.BigEndian.Uint32(stored), stored[hashSize:]
	epoch := epochOf(key)
	if epoch < w.floor || w.oldest && value[0]&absent != 0 {
		return
	}
	if short != w.last && !w.fits(stored, value) {
		w.endPage()
		s.fences = append(s.fences, short)
	}
	w.add(stored, value)
	word, mask := s.filterWord(xxhash.Sum64(key))
	*word |= mask
	s.entries, s.epoch, w.last = s.entries+1, max(s.epoch, epoch), short
}

// finish commits a segment, and adds it to the list.
func (ss *segments) finish(w *segmentWriter) error {
	w.endPage()
	if err := w.commit(); err != nil {
		return err
	}
	if w.segment.entries > 0 {
		ss.list = append(ss.list, w.segment)
	}
	return nil
}

// add writes the given entries of a table as a new segment.
func (ss *segments) add(t *table, slots []slot, floor uint64) error {
	slices.SortFunc(slots, func(a, b slot) int {
		if a.hash != b.hash {
			return cmp.Compare(a.hash, b.hash)
		}
		_, aKey, _ := t.entry(a)
		_, bKey, _ := t.entry(b)
		return bytes.Compare(aKey, bKey)
	})
	w := ss.newWriter(len(slots), floor)
	var stored, flagged []byte
	for _, s := range slots {
		flags, key, value := t.entry(s)
		stored = append(binary.BigEndian.AppendUint32(stored[:0], s.hash), key...)
		flagged = append(append(flagged[:0], *flags&absent), value...)
		w.write(stored, flagged)
	}
	return ss.finish(w)
}

// merge makes one segment of the newest ones, if they have grown enough. So the
// number of segments, and how often an entry is rewritten, grow with the
// logarithm of the entries.
func (ss *segments) merge(floor uint64) error {
	from, newer, entries := len(ss.list), 0, 0
	for i, s := range slices.Backward(ss.list) {
		if newer >= mergeRatio*s.entries {
			from, entries = i, newer+s.entries
		}
		newer += s.entries
	}
	if entries == 0 {
		return nil
	}
	var runs runHeap
	for age, s := range ss.list[from:] {
		// Of two equal keys the heap gives that of the lesser age, and we want the newest.
		c := &cursor{age: ^uint64(age), nextPage: s.firstPage, endPage: s.firstPage + uint64(len(s.fences))}
		if err := c.step(ss.space); err != nil {
			return err
		}
		runs.push(c)
	}
	ss.list = slices.Delete(ss.list, from, len(ss.list))
	w := ss.newWriter(entries, floor)
	var last []byte
	for len(runs) > 0 && w.err == nil {
		if top := runs[0]; !bytes.Equal(top.key, last) {
			w.write(top.key, top.value)
			last = top.key
		}
		if _, err := runs.advance(ss.space); err != nil {
			w.err = err
		}
	}
	if err := ss.finish(w); err != nil {
		return err
	}
	return ss.space.sweep()
}

// expire drops the segments whose keys all have an earlier epoch than the given one.
func (ss *segments) expire(epoch uint64) error {
	if len(ss.list) == 0 {
		return nil
	}
	ss.list = slices.DeleteFunc(ss.list, func(s *segment) bool {
		for i := 0; i < len(s.fences) && s.epoch < epoch; i++ {
			ss.space.release(s.firstPage + uint64(i))
		}
		return s.epoch < epoch
	})
	return ss.space.sweep()
}
