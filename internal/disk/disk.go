// Package disk is what the users of Badger share: its options, and the check
// that a disk has room for it.
package disk

import (
	"fmt"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/dustin/go-humanize"
)

// MaxValue is the size of the largest value that stays out of Badger's value
// log, which would need a garbage collection of its own.
const MaxValue = 512 << 10

// Badger maps its files into memory, so a full disk is a SIGBUS, not an error.
// We stop while there is room for its logs and for a compaction of what it holds.
const (
	roomForLogs       = 96 << 20
	roomForCompaction = 512 << 20
)

// tableSize is that of Badger's memtables, and of its files on every level. It is
// small because Badger may hold dozens of buffers of twice this size.
const tableSize = 4 << 20

// Options returns the options of a database that takes little memory.
func Options(dir string) badger.Options {
	o := badger.DefaultOptions(dir).
		WithLogger(nil).
		WithMetricsEnabled(false).
		WithDetectConflicts(false).
		WithMemTableSize(tableSize).
		WithBaseTableSize(tableSize).
		WithBaseLevelSize(16 * tableSize).
		WithValueThreshold(MaxValue + 1).
		WithNumMemtables(2).
		WithNumCompactors(2).
		WithValueLogFileSize(16 << 20).
		WithCompression(options.None).
		WithBlockCacheSize(0)
	o.TableSizeMultiplier = 1
	return o
}

// A Gauge returns how many more bytes can be written under dir. It is Free, except in tests.
type Gauge func(dir string) (bytes int64, known bool)

// CheckRoom fails unless a database in dir that holds so many bytes can safely take more.
func (g Gauge) CheckRoom(dir string, held, more int64) error {
	need := more + roomForLogs + min(held, roomForCompaction)
	if free, known := g(dir); known && free < need {
		return fmt.Errorf("the disk of %s has %s free where %s is needed", dir, humanize.IBytes(uint64(free)), humanize.IBytes(uint64(need)))
	}
	return nil
}
