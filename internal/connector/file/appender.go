package file

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/streamsql/streamsql/internal/checkpoint"
	"github.com/streamsql/streamsql/internal/format"
	"github.com/streamsql/streamsql/internal/plan"
)

// An AppendMode says what an Appender does with the files that it finds.
type AppendMode uint8

const (
	// Exact cuts each file back to its committed length. A first run replaces the file.
	Exact AppendMode = iota
	// Extend adds to what is there, after cutting off a torn last record.
	Extend
	// Fresh replaces each file, writes through, and syncs nothing.
	Fresh
)

// An Appender is the output files of a job that commits as it goes. They are written
// in place. Save and Close must not be called while a sink is flushing.
type Appender struct {
	outputs *Outputs
	mode    AppendMode
	ledger  *checkpoint.Ledger
	closed  bool

	mu      sync.Mutex        // taken after that of an output
	lengths map[string]length // as last put in the ledger, by path
	journal journal           // kept only in Exact mode
	epoch   int64
	created bool            // a file was, in this epoch
	folders map[string]bool // those with new entries
}

// Appender returns an appender that shares o's standard output, and recovers its
// files. Only Exact needs a ledger and a state folder. Anchors may be nil.
func (o *Outputs) Appender(mode AppendMode, ledger *checkpoint.Ledger, stateDir string, anchors Anchors) (*Appender, error) {
	a := &Appender{
		outputs: NewOutputs(o.stdout.w), mode: mode, ledger: ledger,
		lengths: make(map[string]length), journal: journal{dir: stateDir, anchors: Anchors{}}, folders: make(map[string]bool),
	}
	a.outputs.appender = a
	if maps.Copy(a.journal.anchors, anchors); stateDir != "" {
		a.journal.anchors.Add("state", stateDir)
	}
	var err error
	switch {
	case mode == Fresh:
		a.ledger = nil
	case mode == Extend:
		err = a.load()
	case ledger == nil || stateDir == "":
		err = errors.New("cannot write files exactly once without a state folder")
	default:
		if err = a.load(); err == nil {
			err = a.recover()
		}
	}
	if err != nil {
		return nil, err
	}
	return a, nil
}

// Destination is Outputs.Destination. A fixed path is opened at once.
func (a *Appender) Destination(p plan.Place, computed bool) (format.Destination, error) {
	return a.outputs.Destination(p, computed)
}

// Computed is Outputs.Computed.
func (a *Appender) Computed(p plan.Place, rules Rules) format.Destination {
	return a.outputs.Computed(p, rules)
}

// note adds an entry to the journal.
func (a *Appender) note(what, path string, size int64) {
	if a.mode != Exact {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.journal.add(entry{What: what, Path: storedName(path), Epoch: a.epoch, Size: size})
	a.created = a.created || what == creates || what == replaces
}

func (a *Appender) syncJournal() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.journal.sync()
}

// noteEntry says that a file or a folder is new in its folder.
func (a *Appender) noteEntry(path string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.folders[filepath.Dir(path)] = true
}

// Save ends the compression frames, makes what was written durable, and puts the
// lengths in the ledger. Only files that have changed cost anything.
func (a *Appender) Save() error {
	o := a.outputs
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, f := range o.files {
		if f.direct {
			continue
		}
		if err := f.save(); err != nil {
			return err
		}
	}
	for _, folder := range o.folders {
		a.noteEntry(folder)
	}
	o.folders = nil
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, folder := range slices.Sorted(maps.Keys(a.folders)) {
		if a.mode == Fresh {
			break
		}
		if err := syncFolder(folder); err != nil && !isMissing(err) {
			return fmt.Errorf("cannot sync the folder of an output file: %w", cause(err))
		}
	}
	clear(a.folders)
	if a.created {
		a.epoch, a.created = a.epoch+1, false
		a.ledger.Put(epochKey, []byte(strconv.FormatInt(a.epoch, 10)))
	}
	return nil
}

// Close releases the files. In Exact mode, the next run takes back what was not
// committed; in the others, it stays. Close may be repeated.
func (a *Appender) Close() error {
	if a.closed {
		return nil
	}
	a.closed = true
	var errs []error
	a.outputs.mu.Lock()
	for _, f := range a.outputs.files {
		errs = append(errs, f.leave(a.mode))
	}
	a.outputs.mu.Unlock()
	a.outputs.Abort()
	a.mu.Lock()
	defer a.mu.Unlock()
	return errors.Join(append(errs, a.journal.close())...)
}
