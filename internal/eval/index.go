package eval

import (
	"bytes"
	"hash/maphash"
	"math/bits"
	"slices"
	"unicode"
)

// A nameIndex finds the members of one object by their exact names. It scans
// until the object is wide and often searched, and only then hashes.
type nameIndex struct {
	members  []*node
	searches int
	found    []*node

	// Chains of positions in members, counted from 1.
	heads, links []int32
	seed         maphash.Seed

	caseless map[uint64]bool // the caselessHash of members[:folded]
	folded   int
}

const (
	scannedMembers  = 24
	scannedSearches = 8
)

func (x *nameIndex) reset() {
	x.members, x.heads, x.links, x.searches = x.members[:0], x.heads[:0], x.links[:0], 0
	x.folded = 0
}

// add enters a member. One that is renamed must be added again.
func (x *nameIndex) add(m *node) { x.members = append(x.members, m) }

// find returns the members with that name, the latest first. The list is valid
// until the next call.
func (x *nameIndex) find(key []byte) []*node {
	x.found = x.found[:0]
	x.searches++
	if x.scans() {
		for _, m := range slices.Backward(x.members) {
			x.consider(m, key)
		}
		return x.found
	}
	x.hashNewMembers()
	for at := *x.head(key); at > 0; at = x.links[at-1] {
		x.consider(x.members[at-1], key)
	}
	return x.found
}

func (x *nameIndex) scans() bool {
	return len(x.members) <= scannedMembers || x.searches <= scannedSearches
}

// mayHaveAnyCase is false only if no member has that name in any letter case.
func (x *nameIndex) mayHaveAnyCase(key []byte) bool {
	if x.scans() {
		return true
	}
	if x.caseless == nil {
		x.caseless = make(map[uint64]bool)
	} else if x.folded == 0 {
		clear(x.caseless)
	}
	for _, m := range x.members[x.folded:] {
		x.caseless[caselessHash(m.key)] = true
	}
	x.folded = len(x.members)
	return x.caseless[caselessHash(key)]
}

// caselessHash is the same for names that bytes.EqualFold finds equal.
func caselessHash(key []byte) (hash uint64) {
	for _, r := range string(key) {
		least := r
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			least = min(least, other)
		}
		hash = hash*1_000_003 + uint64(least)
	}
	return hash
}

func (x *nameIndex) consider(m *node, key []byte) {
	if bytes.Equal(m.key, key) && !m.removed {
		x.found = append(x.found, m)
	}
}

func (x *nameIndex) head(key []byte) *int32 {
	return &x.heads[maphash.Bytes(x.seed, key)&uint64(len(x.heads)-1)]
}

func (x *nameIndex) hashNewMembers() {
	if len(x.members) > len(x.heads) {
		size := 2 << bits.Len(uint(len(x.members)))
		x.heads, x.links, x.seed = slices.Grow(x.heads[:0], size)[:size], x.links[:0], maphash.MakeSeed()
		clear(x.heads)
	}
	for _, m := range x.members[len(x.links):] {
		head := x.head(m.key)
		x.links = append(x.links, *head)
		*head = int32(len(x.links))
	}
}
