package file

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

const journalName = "outputs.journal"

// An entry is a line of the journal, as JSON. A last line with no ending was never
// synced, so nothing was done on its word. The first line has only Anchors.
type entry struct {
	Anchors Anchors `json:"anchors,omitzero"`

	What string     `json:"what,omitzero"`
	Path storedName `json:"path,omitzero"`
	// Epoch is the ledger's at the time. A commit that knows of the entry has a greater one.
	Epoch int64 `json:"epoch,omitzero"`
	Size  int64 `json:"size,omitzero"`
}

// What an entry says of its path.
const (
	creates  = "creates"  // the run is about to make the file
	replaces = "replaces" // it is about to empty a file that was there
	extends  = "extends"  // it is about to add to a file that the ledger knows
	leaves   = "leaves"   // it has stopped, and the file had Size bytes
)

// A journal says what one run is about to do to its output files, before any commit
// can. With it, recovery tells the run's own bytes from those of others.
type journal struct {
	dir     string
	anchors Anchors
	pending []byte
	file    *os.File
}

func journalFailure(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot keep %s in the state folder: %w", journalName, cause(err))
}

func readJournal(dir string) ([]entry, error) {
	text, err := os.ReadFile(filepath.Join(dir, journalName))
	if isMissing(err) {
		return nil, nil
	}
	var entries []entry
	for line := range bytes.Lines(text[:bytes.LastIndexByte(text, '\n')+1]) {
		var e entry
		if err := json.Unmarshal(line, &e); err != nil {
			return nil, damaged(err)
		}
		entries = append(entries, e)
	}
	return entries, journalFailure(err)
}

// ForgetOutputs drops what a state folder knows of output files outside its ledger.
// Call it when the ledger is cleared, so that recovery leaves the old files alone.
func ForgetOutputs(stateDir string) error {
	err := os.Remove(filepath.Join(stateDir, journalName))
	if isMissing(err) {
		return nil
	} else if err == nil {
		err = syncFolder(stateDir)
	}
	return journalFailure(err)
}

// add notes an entry. It counts once sync has returned.
func (j *journal) add(e entry) {
	if j.file == nil && j.pending == nil && e.What != "" {
		j.add(entry{Anchors: j.anchors})
	}
	line, _ := json.Marshal(e) // it has nothing that can fail
	j.pending = append(append(j.pending, line...), '\n')
}

func (j *journal) sync() (err error) {
	if len(j.pending) == 0 {
		return nil
	}
	if j.file == nil {
		if j.file, err = os.Create(filepath.Join(j.dir, journalName)); err == nil {
			err = syncFolder(j.dir)
		}
	}
	if err == nil {
		var n int
		n, err = j.file.Write(j.pending)
		j.pending = j.pending[n:]
	}
	if err == nil {
		err = j.file.Sync()
	}
	return journalFailure(err)
}

func (j *journal) close() error {
	err := j.sync()
	if j.file != nil {
		err = firstOf(err, journalFailure(j.file.Close()))
	}
	return err
}

// syncFolder makes a folder's entries durable, where the system has a way to.
func syncFolder(folder string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	f, err := os.Open(folder)
	if err != nil {
		return err
	}
	return firstOf(f.Sync(), f.Close())
}
