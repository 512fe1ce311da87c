// Package checkpoint is what a pipeline keeps from one run to the next: its
// positions, its outputs' lengths and its operators' state, all as keys and values.
//
// Each part of a job reads its last saved values from a Ledger when it starts, and
// writes what has changed before each commit. The commit makes all the changes
// durable together: in a state folder, a changelog topic, or both.
package checkpoint

import (
	"maps"
	"net/url"
	"slices"
	"strings"
)

// MaxValue is the size of the largest value. It fits one Kafka record.
const MaxValue = 512 << 10

// A Change sets a key's value or, if Value is nil, deletes it.
type Change struct {
	Key   string
	Value []byte
}

// Saved is the keys and values of the last commit.
type Saved interface {
	// Get returns a key's value, or nil.
	Get(key string) ([]byte, error)
	// Scan visits the keys with a prefix, in order. It owns the value that it lends.
	Scan(prefix string, visit func(key string, value []byte) error) error
}

// A Ledger is one part's own keys. Reads see what was saved when the run began,
// and never its own changes, so read only while starting. The nil Ledger, of a job
// that keeps nothing, has no keys and ignores changes.
//
// A ledger and all those made from it are for one goroutine at a time.
type Ledger struct {
	saved   Saved
	changes map[string][]byte
	prefix  string
}

// NewLedger returns the ledger of a whole pipeline.
func NewLedger(saved Saved) *Ledger {
	return &Ledger{saved: saved, changes: make(map[string][]byte)}
}

// Sub returns the ledger of a part. Any text may be its name.
func (l *Ledger) Sub(name string) *Ledger {
	if l == nil {
		return nil
	}
	return &Ledger{saved: l.saved, changes: l.changes, prefix: l.prefix + url.PathEscape(name) + "/"}
}

// Get returns a key's saved value, or nil.
func (l *Ledger) Get(key string) ([]byte, error) {
	if l == nil {
		return nil, nil
	}
	return l.saved.Get(l.prefix + key)
}

// Scan visits the saved keys in order, those of its parts too. It owns the value that it lends.
func (l *Ledger) Scan(visit func(key string, value []byte) error) error {
	if l == nil {
		return nil
	}
	return l.saved.Scan(l.prefix, func(key string, value []byte) error {
		return visit(strings.TrimPrefix(key, l.prefix), value)
	})
}

// Put sets a key at the next commit. It takes over the value, which is not
// empty and has at most MaxValue bytes. Put only what has changed: a commit with
// no changes costs nothing.
func (l *Ledger) Put(key string, value []byte) {
	if l != nil {
		l.changes[l.prefix+key] = value
	}
}

// Delete removes a key at the next commit.
func (l *Ledger) Delete(key string) { l.Put(key, nil) }

// Take returns the whole pipeline's changes since the last Take, in key order.
func (l *Ledger) Take() []Change {
	if l == nil {
		return nil
	}
	var changes []Change
	for _, key := range slices.Sorted(maps.Keys(l.changes)) {
		changes = append(changes, Change{Key: key, Value: l.changes[key]})
	}
	clear(l.changes)
	return changes
}
