package keyed

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sync"
)

// A Map holds a value for each key. Memory is a write-back cache of it: when the
// budget is passed, the changed entries go to disk in key order and the cache
// starts empty. Keys that are read come back into it.
//
// The values that it returns are views. They stay good for as long as the caller
// likes, except that a Put or an Edit of the same key may write into them.
// A Map is for one goroutine at a time, except as GetAll says.
type Map struct {
	account account
	table   table
	floor   uint64 // earlier epochs have expired

	spilled bool // the disk may have entries
	// No key on disk has a prefix outside this range. Keys often ascend, and then
	// a new one is known to be new without a read.
	least, greatest prefix

	cacheMu sync.RWMutex // for GetAll, once spilled
}

// A long run of reads trims the cache by itself, but not one smaller than this.
const minCache = 1 << 20

// NewMap returns an empty map. The caller must close it.
func (s *Store) NewMap() *Map { return &Map{account: s.openAccount()} }

// Put stores a copy of a value. Call Trim after every few thousand.
func (m *Map) Put(key, value []byte) { m.table.put(key, value, hashOf(key), dirty) }

// Delete removes a key, if it is there.
func (m *Map) Delete(key []byte) {
	if m.mayBeOnDisk(key) {
		m.table.put(key, nil, hashOf(key), dirty|absent)
	} else {
		m.table.remove(key)
	}
}

// Get returns a key's value, or nil if it has none. An empty value is not nil.
func (m *Map) Get(key []byte) ([]byte, error) { return m.fetch(key, 0) }

// Edit is Get, but the caller may write into the value until its next call.
func (m *Map) Edit(key []byte) ([]byte, error) { return m.fetch(key, dirty) }

func (m *Map) fetch(key []byte, mark byte) ([]byte, error) {
	hash := hashOf(key)
	_, flags, value := m.table.find(key, hash)
	if flags == nil && m.mayBeOnDisk(key) {
		stored, err := m.account.space.get(key)
		if err == nil && m.table.size() > minCache {
			err = m.Trim()
		}
		if err != nil {
			return nil, err
		}
		m.cache(key, stored, hash)
		_, flags, value = m.table.find(key, hash)
	}
	if flags == nil || *flags&absent != 0 {
		return nil, nil
	}
	*flags |= mark
	return value, nil
}

// cache remembers what the disk has for a key, even if that is nothing.
func (m *Map) cache(key, value []byte, hash uint32) {
	var flags byte
	if value == nil {
		flags = absent
	}
	m.table.put(key, value, hash, flags)
}

func (m *Map) mayBeOnDisk(key []byte) bool {
	if !m.spilled {
		return false
	}
	p := prefixOf(key)
	return p.compare(m.least) >= 0 && p.compare(m.greatest) <= 0
}

// GetAll replaces each of the keys by its value, or by nil if it has none. A nil
// key has none. Any number of goroutines may call it at once, while nothing else
// uses the map. It takes no lock unless the map has spilled.
func (m *Map) GetAll(keys [][]byte) error {
	if !m.spilled {
		m.getCached(keys)
		return nil
	}
	m.cacheMu.RLock()
	missed := m.getCached(keys)
	m.cacheMu.RUnlock()
	if len(missed) == 0 {
		return nil
	}

	// In key order, reads share Badger's blocks and a repeated key is read once.
	slices.SortFunc(missed, func(a, b miss) int { return bytes.Compare(a.key, b.key) })
	for i, miss := range missed {
		var err error
		if i > 0 && bytes.Equal(miss.key, missed[i-1].key) {
			keys[miss.index] = keys[missed[i-1].index]
		} else if keys[miss.index], err = m.account.space.get(miss.key); err != nil {
			return err
		}
	}

	m.cacheMu.Lock()
	defer m.cacheMu.Unlock()
	for _, miss := range missed {
		// Another goroutine may have cached the key, and be reading its value.
		hash := hashOf(miss.key)
		if _, flags, _ := m.table.find(miss.key, hash); flags == nil {
			m.cache(miss.key, keys[miss.index], hash)
		}
	}
	return m.Trim()
}

// A miss is a key of GetAll that only the disk can answer.
type miss struct {
	index int
	key   []byte
}

func (m *Map) getCached(keys [][]byte) (missed []miss) {
	for i, key := range keys {
		if key == nil {
			continue
		}
		_, flags, value := m.table.find(key, hashOf(key))
		if flags == nil && m.mayBeOnDisk(key) {
			missed = append(missed, miss{i, key})
		} else if flags != nil && *flags&absent != 0 {
			value = nil
		}
		keys[i] = value
	}
	return missed
}

// Trim brings the map's memory into the budget, writing to disk if it must.
func (m *Map) Trim() error {
	m.table.compact()
	m.account.hold(m.table.size())
	if !m.account.mustSpill() {
		return nil
	}
	if err := m.writeBack(); err != nil {
		return err
	}
	m.table = table{}
	m.account.hold(0)
	return nil
}

// writeBack writes the dirty entries. Badger takes them fastest in key order.
func (m *Map) writeBack() error {
	type change struct {
		prefix        prefix
		block, offset uint32
	}
	var changes []change
	for _, s := range m.table.slots {
		if !m.table.isLive(s) {
			continue
		}
		if flags, key, _ := m.table.entry(s); *flags&dirty != 0 && epochOf(key) >= m.floor {
			if changes == nil {
				changes = make([]change, 0, m.table.live)
			}
			changes = append(changes, change{prefixOf(key), s.block, s.offset})
		}
	}
	if changes == nil {
		return nil
	}
	entry := func(c change) (*byte, []byte, []byte) {
		return m.table.entry(slot{block: c.block, offset: c.offset})
	}
	slices.SortFunc(changes, func(a, b change) int {
		if order := a.prefix.compare(b.prefix); order != 0 {
			return order
		}
		_, aKey, _ := entry(a)
		_, bKey, _ := entry(b)
		return bytes.Compare(aKey, bKey)
	})

	if err := m.account.claimSpace(); err != nil {
		return err
	}
	b := m.account.space.newBatch()
	for _, c := range changes {
		if flags, key, value := entry(c); *flags&absent != 0 {
			b.delete(key, 0)
		} else {
			b.set(key, value)
		}
	}
	m.noteOnDisk(changes[0].prefix)
	m.noteOnDisk(changes[len(changes)-1].prefix)
	return b.commit()
}

func (m *Map) noteOnDisk(p prefix) {
	switch {
	case !m.spilled:
		m.spilled, m.least, m.greatest = true, p, p
	case p.compare(m.least) < 0:
		m.least = p
	case p.compare(m.greatest) > 0:
		m.greatest = p
	}
}

// Expire frees the entries of every earlier epoch. A key's epoch is its first
// eight bytes, read as a big-endian number; in a map that expires, no key is
// shorter. The caller must not use such a key again. Memory is dropped a block at
// a time, so keys should arrive roughly in the order of their epochs.
func (m *Map) Expire(epoch uint64) error {
	if epoch <= m.floor {
		return nil
	}
	m.floor = epoch
	m.table.expire(epoch)
	m.account.hold(m.table.size())
	if !m.spilled || m.least.high >= epoch {
		return nil
	}
	from := m.least.high
	m.least, m.spilled = prefix{high: epoch}, m.greatest.high >= epoch
	return m.account.space.deleteRange(binary.BigEndian.AppendUint64(nil, from), binary.BigEndian.AppendUint64(nil, epoch))
}

// Close returns the map's memory to the budget. It may be repeated.
func (m *Map) Close() error {
	m.table, m.spilled = table{}, false
	return m.account.close()
}

// A prefix is the first sixteen bytes of a key, padded with zeros. Keys whose
// prefixes differ order as those do, so sorting seldom has to fetch a key.
type prefix struct{ high, low uint64 }

func prefixOf(key []byte) prefix {
	return prefix{high: epochOf(key), low: epochOf(key[min(len(key), 8):])}
}

func (p prefix) compare(q prefix) int {
	switch {
	case p == q:
		return 0
	case p.high < q.high || p.high == q.high && p.low < q.low:
		return -1
	}
	return 1
}
