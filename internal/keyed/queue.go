package keyed

import (
	"bytes"
	"errors"
)

const (
	pageSize = 32 << 10
	// So many runs of one level are merged into one of the next. That bounds the
	// pages in memory, one for each run on disk.
	fanIn = 64
	// runOverhead is about what a run costs beside its entries.
	runOverhead = 160
)

// A Queue gives entries back in key order, those with equal keys in the order in
// which they came. It is an external merge sort that may be read while it is
// still being added to. It is for one goroutine at a time.
type Queue struct {
	account account
	runs    runHeap
	memory  int64  // of the runs in memory
	added   uint64 // runs so far
	pages   uint64 // written so far
	read    []page // pages that have been read, and are yet to be deleted
}

type page struct {
	number uint64
	size   int
}

// NewQueue returns an empty queue. The caller must close it.
func (s *Store) NewQueue() *Queue { return &Queue{account: s.openAccount()} }

// Add takes over the entries of a run. Call Trim after it.
func (q *Queue) Add(r Run) {
	if len(r.pairs) == 0 {
		return
	}
	q.added++
	c := &cursor{age: q.added, pageSize: cap(r.pairs)}
	c.key, c.value, c.rest = splitPair(r.pairs)
	q.runs.push(c)
	q.memory += int64(c.pageSize + runOverhead)
}

// Pop removes the first entry and returns its value, which the caller may keep.
// It returns nil if there is none, or if there is a limit and the key is not
// less than it. An empty value is not nil.
func (q *Queue) Pop(limit []byte) ([]byte, error) {
	if len(q.runs) == 0 || limit != nil && bytes.Compare(q.runs[0].key, limit) >= 0 {
		return nil, nil
	}
	value := q.runs[0].value
	return value, q.advance(&q.runs)
}

// advance moves past the first entry of some runs.
func (q *Queue) advance(runs *runHeap) error {
	c := (*runs)[0].cursor
	if len(c.rest) == 0 && c.nextPage == c.endPage {
		if c.level == 0 {
			q.memory -= int64(c.pageSize + runOverhead)
		}
		runs.dropTop()
		return nil
	}
	if err := q.step(c); err != nil {
		return err
	}
	runs.sinkTop()
	return nil
}

// step moves a cursor to its next entry, which must exist.
func (q *Queue) step(c *cursor) error {
	if len(c.rest) == 0 {
		data, err := q.account.space.get(pageKey(c.nextPage))
		if err != nil {
			return err
		}
		if data == nil {
			return q.account.space.disk.explain(errors.New("rows that were written there are gone"))
		}
		q.read = append(q.read, page{c.nextPage, len(data)})
		c.rest = data
		c.nextPage++
	}
	c.key, c.value, c.rest = splitPair(c.rest)
	return nil
}

// Trim brings the queue's memory into the budget, writing to disk if it must.
func (q *Queue) Trim() error {
	q.account.hold(q.memory)
	if q.account.mustSpill() {
		if err := q.account.claimSpace(); err != nil {
			return err
		}
		for level := 0; level == 0 || q.count(level) >= fanIn; level++ {
			if err := q.merge(level); err != nil {
				return err
			}
		}
		q.account.hold(q.memory)
	}
	return q.deleteRead()
}

func (q *Queue) count(level int) (runs int) {
	for _, r := range q.runs {
		if r.level == level {
			runs++
		}
	}
	return runs
}

// merge makes all the runs of a level into one of the next, on disk. A higher
// level holds only older runs, so equal keys stay in order.
func (q *Queue) merge(level int) error {
	var merging, others runHeap
	for _, r := range q.runs {
		if r.level == level {
			merging.push(r.cursor)
		} else {
			others.push(r.cursor)
		}
	}
	q.runs = others
	merged := &cursor{age: merging[0].age, level: level + 1, nextPage: q.pages}
	b := q.account.space.newBatch()
	var data []byte
	for len(merging) > 0 && b.err == nil {
		if data == nil {
			data = make([]byte, 0, pageSize+pageSize/8)
		}
		data = appendPair(data, merging[0].key, merging[0].value)
		if b.err = q.advance(&merging); len(data) >= pageSize || len(merging) == 0 {
			b.set(pageKey(q.pages), data)
			q.pages++
			data = nil
		}
	}
	if err := b.commit(); err != nil {
		return err
	}
	merged.endPage = q.pages
	if err := q.step(merged); err != nil {
		return err
	}
	q.runs.push(merged)
	return nil
}

// deleteRead frees the disk of pages that have been read, a good many at a time.
func (q *Queue) deleteRead() error {
	if len(q.read) == 0 || len(q.read) < fanIn && len(q.runs) > 0 {
		return nil
	}
	b := q.account.space.newBatch()
	for _, p := range q.read {
		b.delete(pageKey(p.number), p.size)
	}
	q.read = q.read[:0]
	return b.commit()
}

// Close returns the queue's memory to the budget. It may be repeated.
func (q *Queue) Close() error {
	q.runs, q.memory, q.read = nil, 0, nil
	return q.account.close()
}
