package keyed

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/dustin/go-humanize"
)

// Badger maps its files into memory, so a full disk is a SIGBUS, not an error.
// We stop while there is room for its logs and for a compaction of what it holds.
const (
	roomForLogs       = 96 << 20
	roomForCompaction = 512 << 20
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

// A disk is a Badger database in a temporary folder. It runs in managed mode, so
// we choose the versions: each batch has the next, and reads see the latest.
type disk struct {
	db        *badger.DB
	dir       string
	freeSpace func(dir string) (int64, bool)

	// Readers hold it, since Badger gives an empty value for a page that reclaim
	// moves meanwhile.
	moving sync.RWMutex

	version atomic.Uint64
	spaces  atomic.Uint32
	written atomic.Int64
}

func openDisk(tempDir string, freeSpace func(string) (int64, bool)) (*disk, error) {
	dir, err := os.MkdirTemp(cmp.Or(tempDir, os.TempDir()), "streamsql-state-")
	if err != nil {
		return nil, fmt.Errorf("state has outgrown its memory and cannot go to disk: %w; %s that can be written", err, wayOut)
	}
	d := &disk{dir: dir, freeSpace: freeSpace}
	if err := d.checkRoom(0); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	o := badger.DefaultOptions(dir).
		WithLogger(nil).
		WithMetricsEnabled(false).
		WithDetectConflicts(false).
		WithMemTableSize(tableSize).
		WithBaseTableSize(tableSize).
		WithValueThreshold(smallPage).
		WithNumMemtables(2).
		WithNumCompactors(2).
		WithNumLevelZeroTables(2).
		WithValueLogFileSize(logFileSize).
		WithCompression(options.None).
		WithBlockCacheSize(0)
	o.TableSizeMultiplier = 1
	if d.db, err = badger.OpenManaged(o); err != nil {
		return nil, errors.Join(d.explain(err), os.RemoveAll(dir))
	}
	return d, nil
}

// checkRoom fails unless the disk can safely take so many more bytes.
func (d *disk) checkRoom(bytes int) error {
	need := int64(bytes) + roomForLogs + min(d.written.Load(), roomForCompaction)
	if free, known := d.freeSpace(d.dir); known && free < need {
		return fmt.Errorf("state has outgrown its memory, and the disk of %s has %s free where %s is needed; %s with more room",
			d.dir, humanize.IBytes(uint64(free)), humanize.IBytes(uint64(need)), wayOut)
	}
	return nil
}

// reclaim removes the files of the value log that are mostly deleted pages.
func (d *disk) reclaim() error {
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
func (d *disk) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot keep state in %s: %w", d.dir, err)
}

func (d *disk) newSpace() *space {
	return &space{disk: d, id: d.spaces.Add(1), parts: make(map[uint64]int)}
}

func (d *disk) close() error {
	return d.explain(errors.Join(d.db.Close(), os.RemoveAll(d.dir)))
}
