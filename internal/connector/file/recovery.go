package file

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/streamsql/streamsql/internal/diag"
)

// An appender's ledger has these keys. That of a file is filePrefix and its absolute
// path, percent-encoded, and its value is a length as JSON.
const (
	filePrefix = "file/"
	epochKey   = "epoch"   // in decimal: how many commits have known of new files
	anchorsKey = "anchors" // as JSON
)

// A length is what was committed of an output file.
type length struct {
	Print    fingerprint `json:"print,omitzero"` // of all its bytes
	Shown    string      `json:"shown"`
	Computed bool        `json:"computed,omitzero"`
	Columns  []string    `json:"columns,omitzero"` // of CSV that has no header
}

func fileKey(path string) string { return filePrefix + url.PathEscape(path) }

// Anchors are folders that output files may move with, by any lasting names. If one
// is elsewhere than at the last run, as on a copied volume, files are looked for from there.
type Anchors map[string]storedName

// Add sets an anchor.
func (a Anchors) Add(name, folder string) { a[name] = storedName(resolve(locate("", folder))) }

// rebase returns where a file is now that was at path when the anchors were old.
func (a Anchors) rebase(old Anchors, path string) string {
	for _, name := range slices.Sorted(maps.Keys(a)) {
		if old[name] == "" || old[name] == a[name] {
			continue
		}
		if relative, err := filepath.Rel(string(old[name]), path); err == nil {
			moved := resolve(filepath.Join(string(a[name]), relative))
			// What lay inside the folder went with it. What lay outside may have.
			if _, err := os.Stat(moved); err == nil || filepath.IsLocal(relative) {
				return moved
			}
		}
	}
	return path
}

// load reads the ledger.
func (a *Appender) load() error {
	var old Anchors
	err := a.ledger.Scan(func(key string, value []byte) (err error) {
		switch path, isFile := strings.CutPrefix(key, filePrefix); {
		case isFile:
			var l length
			if path, err = url.PathUnescape(path); err == nil {
				err = json.Unmarshal(value, &l)
			}
			a.lengths[path] = l
		case key == epochKey:
			a.epoch, err = strconv.ParseInt(string(value), 10, 64)
		case key == anchorsKey:
			err = json.Unmarshal(value, &old)
		}
		return damaged(err)
	})
	if err != nil || maps.Equal(old, a.journal.anchors) {
		return err
	}
	lengths := make(map[string]length)
	for path, l := range a.lengths {
		lengths[a.journal.anchors.rebase(old, path)] = l
		a.ledger.Delete(fileKey(path))
	}
	a.lengths = lengths
	for path, l := range lengths {
		err = firstOf(err, putJSON(a.ledger, fileKey(path), l))
	}
	return firstOf(err, putJSON(a.ledger, anchorsKey, a.journal.anchors))
}

func (a *Appender) forget(path string) {
	if _, known := a.lengths[path]; known {
		delete(a.lengths, path)
		a.ledger.Delete(fileKey(path))
	}
}

// recover takes back what the last run wrote after its last commit.
func (a *Appender) recover() error {
	entries, err := readJournal(a.journal.dir)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(entries, func(e entry) bool { return e.Epoch > a.epoch && e.What != leaves }) {
		entries = nil // the ledger has been cleared since
	}
	written := make(map[string]int64) // how many bytes of each file may be the last run's
	for _, e := range entries {
		if e.What == "" {
			continue
		}
		path := a.journal.anchors.rebase(entries[0].Anchors, string(e.Path))
		if written[path] = noLimit; e.What == leaves {
			written[path] = e.Size
		}
		if (e.What == creates || e.What == replaces) && e.Epoch == a.epoch {
			if err := undo(path, e.What); err != nil {
				return fmt.Errorf("cannot take back %s, which no commit knows: %w", diag.Printable(filepath.Base(path)), cause(err))
			}
			a.forget(path)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(a.lengths)) {
		l := a.lengths[path]
		switch err := l.restore(path, written[path]); {
		case isMissing(err) && l.Computed:
			a.forget(path)
		case isMissing(err): // that matters only if the job still writes it
		case err != nil:
			return fmt.Errorf("cannot resume writing %s: %w", l.Shown, cause(err))
		}
	}
	return ForgetOutputs(a.journal.dir)
}

func undo(path, what string) (err error) {
	if what == replaces {
		err = cut(path, 0)
	} else if err = os.Remove(path); err == nil {
		err = syncFolder(filepath.Dir(path))
	}
	if isMissing(err) {
		return nil
	}
	return err
}

func cut(path string, size int64) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if err = f.Truncate(size); err == nil {
		err = f.Sync()
	}
	return firstOf(err, f.Close())
}

// restore cuts a file back to what was committed, if no more than written bytes of it are the job's.
func (l length) restore(path string, written int64) error {
	info, err := os.Stat(path)
	if err != nil || info.Size() == l.Print.Length {
		return err
	}
	if info.Size() > l.Print.Length {
		if err := l.check(path); err != nil {
			return err
		}
		if info.Size() <= written {
			return cut(path, l.Print.Length)
		}
	}
	return wrongSize(info.Size(), l.Print.Length)
}

// check makes sure that a file starts with what was committed.
func (l length) check(path string) error {
	fits, err := l.Print.fitsFile(path, plain)
	if err == nil && !fits {
		return errors.New("it was replaced or changed since the checkpoint; put it back, or pass --reset to start over")
	}
	return err
}

func wrongSize(size, want int64) error {
	if size < want {
		return fmt.Errorf("it is shorter than the %d bytes that the job has written; put it back, or pass --reset to start over", want)
	}
	return fmt.Errorf("something else has added to it; save what follows its first %d bytes and cut that off (truncate -s %d), "+
		"or pass --reset to start over", want, want)
}
