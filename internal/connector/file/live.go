package file

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/streamsql/streamsql/internal/format"
	"github.com/streamsql/streamsql/internal/pipe"
	"github.com/streamsql/streamsql/internal/plan"
)

const (
	// Up to fewFiles are looked at before every step. Of more, each adds to the pause
	// between two looks, so that looking takes a few percent of a core.
	fewFiles     = 64
	pausePerFile = 200 * time.Microsecond

	// rotationGrace is how long a rotation may take: how long a writer may keep to a
	// file that was renamed, and how long a copy may wait for its original to be emptied.
	rotationGrace = 5 * time.Second
)

// Records decodes the files of a live source. A format.Growing does.
type Records interface {
	NewDecoder(fields []plan.Field) pipe.Decoder
	Warnings() []string
}

// An AddFunc gives a source's Records a partition for the named file of its Set.
type AddFunc func(name string, input format.Input, r format.Resumption) format.Cursor

type live struct {
	Records
	add     AddFunc
	set     Set
	reading pipe.Reading
	lag     atomic.Int64

	mu         sync.Mutex
	partitions []pipe.Partition // all that there have been
	files      []*tracked       // those that the ledger has or will have, by number
	next       int              // the number of the next new file
	savedNext  int
	linked     int // how many partitions there were when successors were last linked
	open       int // descriptors
	lookAt     time.Time
	err        error // why the last look failed
}

// OpenLive returns a source of the files of a set, which goes on from the
// positions in the ledger.
func OpenLive(set Set, records Records, add AddFunc, o pipe.Reading) (pipe.Live, error) {
	l := &live{Records: records, add: add, set: set, reading: o}
	var err error
	if l.files, l.next, err = positions(o.Ledger); err != nil {
		return nil, err
	}
	l.savedNext = l.next
	if err := l.resume(); err != nil {
		return nil, err
	}
	return l, nil
}

// resume finds the files that the ledger knows, and then the new ones.
func (l *live) resume() error {
	v, err := l.survey()
	if err != nil {
		return err
	}
	if len(v.matched) == 0 && !l.reading.Follow && (l.next == 0 || l.reading.Table) {
		return l.set.Missing()
	}
	saved := l.files
	l.files = nil
	for _, t := range saved {
		switch {
		case !t.gone && (!t.Away || !l.reading.Table):
			l.start(t)
			err = l.adoptRotated(v, t)
		case l.reading.Table || t.Mark.Offset == 0:
			l.reading.Ledger.Delete(strconv.Itoa(t.number))
		case !t.Away && v.byName[string(t.File)] != nil:
			err = fmt.Errorf("cannot resume %s: it was replaced or truncated since the checkpoint; "+
				"put it back, or pass --reset to start over", l.set.Shown(string(t.File)))
		case !t.Finished:
			err = fmt.Errorf("cannot resume %s: it is gone, and was read only up to line %d; "+
				"put it back, or pass --reset to start over", l.set.Shown(string(t.File)), t.Mark.Line)
		default:
			l.reading.Ledger.Delete(strconv.Itoa(t.number))
		}
		if err != nil {
			return err
		}
	}
	if err := l.adoptNew(v); err != nil {
		return err
	}
	for _, t := range l.files {
		if l.reading.UntilEnd {
			t.limit = t.size
		}
		t.noteLag()
	}
	return nil
}

// start makes a file a partition.
func (l *live) start(t *tracked) {
	t.live, t.limit, t.changed = l, noLimit, time.Now()
	t.shown = l.set.Shown(string(t.File))
	r := format.Resumption{Number: t.number, From: t.Mark}
	switch {
	case l.reading.Table:
		r = format.Resumption{Number: t.number, Seen: t.Mark}
	case t.size == t.Size && (t.Ended || t.Finished && l.reading.Follow):
		t.quiet, t.stream.at, t.Modified = true, t.size, t.modified
	case codecOf(t.path) == plain:
		t.Finished, t.stream.at = t.size == t.Mark.Offset, t.Mark.Offset
	default:
		t.Finished = false
	}
	t.stream.tracked = t
	t.cursor = l.add(string(t.File), format.Input{Name: t.shown, Open: t.stream.opened}, r)
	l.files, l.partitions = append(l.files, t), append(l.partitions, t)
}

// adopt starts on a file that no earlier run or look has seen, as a file of the given name.
func (l *live) adopt(c *candidate, name string) error {
	head, err := c.head(plain)
	if isMissing(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot read %s: %w", l.set.Shown(c.name), cause(err))
	}
	t := &tracked{number: l.next, firstName: name}
	t.File = storedName(name)
	if t.Packed = codecOf(c.path) != plain; len(head) > 0 {
		t.Print = fingerprint{Length: int64(len(head)), Head: hashOf(head), Tail: hashOf(head)}
	}
	t.moveTo(c)
	l.next++
	l.start(t)
	t.noteLag()
	return nil
}

// adoptNew starts on the matched files that are not known yet.
func (l *live) adoptNew(v *view) error {
	for _, c := range v.matched {
		if c.taken || l.reading.Follow && l.mayBeCopy(c) {
			continue
		}
		if err := l.adopt(c, c.name); err != nil {
			return err
		}
	}
	if len(l.partitions) > l.linked {
		l.linkSuccessors()
		l.linked = len(l.partitions)
	}
	return nil
}

// Partitions looks for changes when following. Save reports a look that fails.
func (l *live) Partitions() []pipe.Partition {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.reading.Follow && !l.reading.UntilEnd && l.err == nil && !time.Now().Before(l.lookAt) {
		var v *view
		if v, l.err = l.survey(); l.err == nil {
			l.err = l.adoptNew(v)
		}
		if len(l.files) > fewFiles {
			l.lookAt = time.Now().Add(time.Duration(len(l.files)) * pausePerFile)
		}
	}
	return slices.Clip(l.partitions)
}

func (l *live) Save() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	ledger := l.reading.Ledger
	l.files = slices.DeleteFunc(l.files, func(t *tracked) bool {
		over := t.closed && t.Finished && (t.gone || t.Away)
		if over && t.saved != (position{}) {
			ledger.Delete(strconv.Itoa(t.number))
		}
		return over
	})
	if l.err != nil || ledger == nil {
		return l.err
	}
	for _, t := range l.files {
		if err := t.stream.refreshPrint(); err != nil {
			return t.failure(err)
		}
		if t.position != t.saved {
			if err := putJSON(ledger, strconv.Itoa(t.number), t.position); err != nil {
				return err
			}
			t.saved = t.position
		}
	}
	if l.next != l.savedNext {
		ledger.Put(nextKey, []byte(strconv.Itoa(l.next)))
		l.savedNext = l.next
	}
	return nil
}

func (l *live) AtEnd() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.reading.UntilEnd && !slices.ContainsFunc(l.files, func(t *tracked) bool { return !t.quiet && !t.closed })
}

func (l *live) Lag() int64 { return l.lag.Load() }

func (l *live) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	var errs []error
	for _, t := range l.files {
		errs = append(errs, t.close())
	}
	return errors.Join(errs...)
}

func (l *live) wake() {
	if l.reading.Wake != nil {
		l.reading.Wake()
	}
}
