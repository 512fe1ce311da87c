package keyed

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"

	"github.com/streamsql/streamsql/internal/disk"
)

// Pages go to Badger's value log, where they are written once. In its tree,
// compactions would copy them again and again, through hundreds of megabytes of
// buffers. The tree holds only their keys, and its tables are small so that it
// soon learns which pages have been deleted.
const (
	tableSize   = 1 << 20
	logFileSize = 32 << 20
	smallPage   = 256 // a shorter one stays in the tree
)

const wayOut = "raise --memory, or set TMPDIR to a folder"

// A database is Badger in a temporary folder. It runs in managed mode, so
// we choose the versions: each batch has the next, and reads see the latest.
type database struct {
	db        *badger.DB
	scratch   *disk.Scratch
	dir       string
	freeSpace disk.Gauge

	// Readers hold it, since Badger gives an empty value for a page that reclaim
	// moves meanwhile.
	moving sync.RWMutex

	version atomic.Uint64
	spaces  atomic.Uint32
	written atomic.Int64
}

func openDisk(tempDir string, freeSpace disk.Gauge) (*database, error) {
	scratch, err := disk.NewScratch(tempDir)
	if err != nil {
		return nil, fmt.Errorf("state has outgrown its memory and cannot go to disk: %w; %s that can be written", err, wayOut)
	}
	d := &database{scratch: scratch, dir: scratch.Dir, freeSpace: freeSpace}
	if err := d.checkRoom(0); err != nil {
		return nil, errors.Join(err, scratch.Remove())
	}
	o := disk.Options(d.dir).
		WithMemTableSize(tableSize).
		WithBaseTableSize(tableSize).
		WithBaseLevelSize(10 * tableSize).
		WithValueThreshold(smallPage).
		WithNumLevelZeroTables(2).
		WithValueLogFileSize(logFileSize)
	if d.db, err = badger.OpenManaged(o); err != nil {
		return nil, errors.Join(d.explain(err), scratch.Remove())
	}
	return d, nil
}

// checkRoom fails unless the disk can safely take so many more bytes.
func (d *database) checkRoom(bytes int) error {
	if err := d.freeSpace.CheckRoom(d.dir, d.written.Load(), int64(bytes)); err != nil {
		return fmt.Errorf("state has outgrown its memory, and %w; %s with more room", err, wayOut)
	}
	return nil
}

// reclaim removes the files of the value log that are mostly deleted pages.
func (d *database) reclaim() error {
	d.moving.Lock()
	defer d.moving.Unlock()
	for {
		if err := d.checkRoom(logFileSize); err != nil {
			return err
		}
		if err := d.db.RunValueLogGC(0.75); errors.Is(err, badger.ErrNoRewrite) {
			return nil
		} else if err != nil {
			return d.explain(err)
		}
	}
}

// explain says where an error of Badger's came from. It keeps nil as it is.
func (d *database) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot keep state in %s: %w", d.dir, err)
}

func (d *database) newSpace() *space {
	return &space{disk: d, id: d.spaces.Add(1), parts: make(map[uint64]int)}
}

func (d *database) close() error {
	return d.explain(errors.Join(d.db.Close(), d.scratch.Remove()))
}
