package disk

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

const (
	scratchPrefix = "streamsql-state-"
	ownerFile     = "OWNER" // locked for as long as the folder is in use
)

// A Scratch is a temporary folder. If its process is killed, the next to make
// one beside it removes it, so that a job in a crash loop does not fill the disk.
type Scratch struct {
	Dir   string // empty at first
	owner *flock.Flock
}

// NewScratch makes a folder under parent, or under os.TempDir if that is "".
func NewScratch(parent string) (*Scratch, error) {
	parent = cmp.Or(parent, os.TempDir())
	removeOrphans(parent)
	root, err := os.MkdirTemp(parent, scratchPrefix)
	if err != nil {
		return nil, err
	}
	// The file gets its name only once it is locked, or the folder would pass for an orphan.
	s := &Scratch{Dir: filepath.Join(root, "files"), owner: flock.New(filepath.Join(root, ownerFile+".new"))}
	if s.owner.Lock() == nil {
		_ = os.Rename(s.owner.Path(), filepath.Join(root, ownerFile)) // without locks, it is just never swept
	}
	if err := os.Mkdir(s.Dir, 0o700); err != nil {
		return nil, errors.Join(err, s.Remove())
	}
	return s, nil
}

// Remove removes the folder and all that is in it.
func (s *Scratch) Remove() error {
	err := os.RemoveAll(s.Dir)
	return errors.Join(err, s.owner.Close(), os.RemoveAll(filepath.Dir(s.Dir)))
}

// removeOrphans does what it can: a folder may be another user's.
func removeOrphans(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, e := range entries {
		if !e.IsDir() || !strings.HasPrefix(e.Name(), scratchPrefix) {
			continue
		}
		path := filepath.Join(parent, e.Name(), ownerFile)
		if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		owner := flock.New(path, flock.SetFlag(os.O_RDWR))
		if free, _ := owner.TryLock(); free {
			_ = os.RemoveAll(filepath.Dir(path))
			_ = owner.Close()
		}
	}
}
