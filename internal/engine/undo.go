package engine

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// An undo keeps the old versions of the files that are committed before the run
// ends, because a later job reads them.
type undo struct {
	mu  sync.Mutex
	old map[string]string // by resolved path: where the old file is kept, or "" if there was none
}

// replace keeps the files that commit is about to replace, and then calls it.
func (u *undo) replace(paths []string, commit func() error) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.old == nil {
		u.old = make(map[string]string)
	}
	for _, path := range paths {
		if err := u.keep(path); err != nil {
			return fmt.Errorf("cannot keep an old output file until the run ends: %w", errors.Unwrap(err))
		}
	}
	return commit()
}

func (u *undo) keep(path string) error {
	found := statAll(path)
	if _, replaced := u.old[path]; replaced || found != nil && !found[0].Mode().IsRegular() {
		return nil
	}
	kept := ""
	if found != nil {
		// Globs pass over a name of this form, as they do over a staged file.
		kept = filepath.Join(filepath.Dir(path), ".streamsql-"+rand.Text()+".tmp")
		if os.Link(path, kept) != nil { // not every file system has links
			if err := os.Rename(path, kept); err != nil {
				return err
			}
		}
	}
	u.old[path] = kept
	return nil
}

// namesIn returns the names of the files of a resolved folder that were replaced.
func (u *undo) namesIn(folder string) []string {
	u.mu.Lock()
	defer u.mu.Unlock()
	var names []string
	for path := range u.old {
		if parent, name := filepath.Split(path); parent == folder {
			names = append(names, name)
		}
	}
	return names
}

// restore puts the old files back, and removes those that are new.
func (u *undo) restore() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	var errs []error
	for path, kept := range u.old {
		if kept == "" {
			kept = path
		} else if err := os.Rename(kept, path); err != nil {
			errs = append(errs, fmt.Errorf("cannot put back an old file, which is kept as %s: %w", filepath.Base(kept), errors.Unwrap(err)))
			continue
		}
		// Renaming does nothing if both names are of one file, as when the commit failed.
		if err := os.Remove(kept); err != nil && !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, fmt.Errorf("cannot remove an unfinished output: %w", errors.Unwrap(err)))
		}
	}
	clear(u.old)
	return errors.Join(errs...)
}

// forget removes the old files.
func (u *undo) forget() {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, kept := range u.old {
		if kept != "" {
			os.Remove(kept)
		}
	}
	clear(u.old)
}
