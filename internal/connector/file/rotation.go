package file

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A candidate is a file on disk that may be one of the tracked files.
type candidate struct {
	name, path string
	info       fs.FileInfo
	matched    bool // the source's set has it
	taken      bool

	heads    map[codec][]byte // its first bytes, as they are and decompressed
	hashed   fingerprint      // the hash of the first Length bytes of its text, or of itself if hashedAs is plain
	hashedAs codec
}

// head returns the first sampleSize bytes that c gives.
func (c *candidate) head(as codec) ([]byte, error) {
	if head, ok := c.heads[as]; ok {
		return head, nil
	}
	f, err := os.Open(c.path)
	if err != nil {
		return nil, err
	}
	text := as.reader(f, true)
	defer text.Close()
	head, err := io.ReadAll(io.LimitReader(text, sampleSize))
	if err != nil && as == plain {
		return nil, err
	}
	if c.heads == nil {
		c.heads = make(map[codec][]byte)
	}
	c.heads[as] = head
	return head, nil
}

// codecFor returns how to read the candidate so as to get the bytes that t's fingerprint is of.
func (c *candidate) codecFor(t *tracked) codec {
	if t.Packed {
		return plain
	}
	return codecOf(c.path)
}

// startsLike reports whether the candidate has t's first bytes. It is cheap to repeat.
func (c *candidate) startsLike(t *tracked) bool {
	length, as := min(t.Print.Length, sampleSize), c.codecFor(t)
	if c.hashed.Length != length || c.hashedAs != as {
		head, _ := c.head(as) // a file that cannot be read is not taken for another
		if int64(len(head)) < length {
			return false
		}
		c.hashed, c.hashedAs = fingerprint{Length: length, Head: hashOf(head[:length])}, as
	}
	return length == 0 || c.hashed.Head == t.Print.Head
}

// holds reports whether the candidate has the bytes that were read of t.
func (c *candidate) holds(t *tracked) bool {
	if !c.startsLike(t) {
		return false
	}
	fits, _ := t.Print.fitsFile(c.path, c.codecFor(t))
	return fits
}

// A view is one look at a source's files, and at those beside them.
type view struct {
	folder  string
	matched []*candidate
	byName  map[string]*candidate
	others  map[string][]*candidate // by folder, as they are needed
}

func (v *view) stat(name string) (*candidate, error) {
	c := &candidate{name: name, path: filepath.Join(v.folder, filepath.FromSlash(name))}
	var err error
	c.info, err = os.Stat(c.path)
	return c, err
}

// beside returns the files of a name's folder that the source does not match.
func (v *view) beside(name storedName) []*candidate {
	folder, _ := path.Split(string(name))
	others, known := v.others[folder]
	if known {
		return others
	}
	entries, _ := os.ReadDir(filepath.Join(v.folder, folder)) // what cannot be listed is not found
	for _, entry := range entries {
		if name := folder + entry.Name(); v.byName[name] == nil {
			if c, err := v.stat(name); err == nil && c.info.Mode().IsRegular() {
				others = append(others, c)
			}
		}
	}
	v.others[folder] = others
	return others
}

func (l *live) look() (*view, error) {
	names, err := l.set.List()
	if err != nil {
		return nil, err
	}
	v := &view{folder: l.set.Folder, byName: make(map[string]*candidate, len(names)), others: make(map[string][]*candidate)}
	for _, name := range names {
		switch c, err := v.stat(name); {
		case isMissing(err):
		case err != nil:
			return nil, fmt.Errorf("cannot read %s: %w", l.set.Shown(name), cause(err))
		case !c.info.Mode().IsRegular():
			return nil, fmt.Errorf("cannot follow or resume %s: it is a pipe or a device; narrow the glob, or read it by itself", l.set.Shown(name))
		default:
			c.matched, v.byName[name], v.matched = true, c, append(v.matched, c)
		}
	}
	return v, nil
}

// survey finds where each tracked file is now, or that it is gone. The bytes always
// decide. Inodes and names only say which of two files with those bytes is meant.
func (l *live) survey() (*view, error) {
	v, err := l.look()
	if err != nil {
		return nil, err
	}
	lost := slices.DeleteFunc(slices.Clone(l.files), func(t *tracked) bool { return t.gone })
	for _, find := range []func(*view, *tracked) (*candidate, error){l.inPlace, l.renamed, l.rewritten, l.copied} {
		lost = slices.DeleteFunc(lost, func(t *tracked) bool {
			c, failed := find(v, t)
			if failed != nil && err == nil {
				err = fmt.Errorf("cannot read %s: %w", l.set.Shown(string(t.File)), cause(failed))
			}
			if c != nil {
				t.moveTo(c)
			}
			return c != nil
		})
		if err != nil {
			return nil, err
		}
	}
	for _, t := range lost {
		t.gone = true
	}
	return v, nil
}

// inPlace finds a file that is where it was.
func (l *live) inPlace(v *view, t *tracked) (*candidate, error) {
	if c := v.byName[string(t.File)]; c == nil || inodeOf(c.info) != t.Inode {
		return nil, nil
	}
	return l.rewritten(v, t)
}

// rewritten finds a file by its name, as after its volume was copied.
func (l *live) rewritten(v *view, t *tracked) (*candidate, error) {
	c := v.byName[string(t.File)]
	if c == nil || c.taken || t.Away {
		return nil, nil
	}
	if inodeOf(c.info) == t.Inode && t.unchanged(c.info) {
		return c, nil
	}
	if fits, err := t.Print.fitsFile(c.path, c.codecFor(t)); !fits {
		return nil, err
	}
	return c, nil
}

// renamed finds a file by its inode.
func (l *live) renamed(v *view, t *tracked) (*candidate, error) {
	return l.search(v, t, func(c *candidate) bool {
		// An empty file has no bytes to show that its inode was not reused.
		return t.Inode != 0 && inodeOf(c.info) == t.Inode && (t.Print.Length > 0 || sharesStem(c.name, string(t.File))) && c.holds(t)
	}), nil
}

// copied finds a file by its bytes alone.
func (l *live) copied(v *view, t *tracked) (*candidate, error) {
	if t.Print.Length == 0 {
		return nil, nil
	}
	if c := l.search(v, t, func(c *candidate) bool { return c.holds(t) }); c != nil {
		return c, nil
	}
	// A file may grow, and be read, between being copied and being emptied.
	emptied := v.byName[string(t.File)]
	if !l.reading.Follow || emptied == nil || inodeOf(emptied.info) != t.Inode || t.Packed {
		return nil, nil
	}
	c := l.search(v, t, func(c *candidate) bool {
		return c.info.Size() < t.Print.Length && codecOf(c.path) == plain && isRotation(c.name, string(t.File)) && c.startsLike(t)
	})
	if c == nil {
		return nil, nil
	}
	f, err := os.Open(c.path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	t.stream.printIsOld = false
	t.Print, err = fingerprintOf(f, c.info.Size())
	return c, err
}

// search returns the first file that passes a test, of those that t may have become.
func (l *live) search(v *view, t *tracked, test func(*candidate) bool) *candidate {
	vacated := v.byName[string(t.File)] == nil
	passes := func(c *candidate) bool {
		// Renaming keeps a file's time. A later file with just the same bytes is a new one.
		isTwin := vacated && !t.Away && t.Finished && c.codecFor(t) == plain &&
			c.info.Size() == max(t.Size, t.Print.Length) && c.info.ModTime().UnixNano() != t.Modified
		return !c.taken && !isTwin && test(c)
	}
	if i := slices.IndexFunc(v.matched, passes); i >= 0 {
		return v.matched[i]
	}
	if !l.reading.Follow && !t.Away {
		return nil
	}
	others := v.beside(t.File)
	if i := slices.IndexFunc(others, passes); i >= 0 {
		return others[i]
	}
	return nil
}

// sharesStem reports whether a name starts with another, less its extension.
func sharesStem(name, original string) bool {
	return strings.HasPrefix(name, strings.TrimSuffix(original, path.Ext(original)))
}

// isRotation reports whether a name is another with a number or a date added, as
// app.log.1, app.log-20260101.gz and app.2.log are to app.log.
func isRotation(name, original string) bool {
	if codecOf(name) != plain && codecOf(original) == plain {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	extension := path.Ext(original)
	added, ok := strings.CutPrefix(name, strings.TrimSuffix(original, extension))
	if ok {
		if added, ok = strings.CutPrefix(added, extension); !ok {
			added, ok = strings.CutSuffix(added, extension)
		}
	}
	return ok && len(added) > 1 && strings.IndexByte(".-_", added[0]) >= 0 && strings.Trim(added, "0123456789.-_:T") == ""
}

// mayBeCopy reports whether a new file looks like a tracked one that is being
// rotated by copying or compressing it. It is left until that has shown.
func (l *live) mayBeCopy(c *candidate) bool {
	if time.Since(c.info.ModTime()).Abs() > rotationGrace || l.reading.UntilEnd {
		return false
	}
	return slices.ContainsFunc(l.files, func(t *tracked) bool {
		name := string(t.File)
		isNew := !t.stream.begun && t.saved.File == ""
		isCompressed := codecOf(c.name) != plain && strings.TrimSuffix(c.name, path.Ext(c.name)) == name
		if isNew || t.gone || t.Packed || t.Print.Length == 0 || !isCompressed && !isRotation(c.name, name) {
			return false
		}
		head, _ := c.head(codecOf(c.path))
		original, err := (&candidate{path: t.path}).head(plain)
		// The original may have been removed or emptied since it was last looked at.
		return err != nil || bytes.HasPrefix(original, head) || !t.startsWith(original)
	})
}

// startsWith reports whether head has the file's first bytes.
func (t *tracked) startsWith(head []byte) bool {
	length := min(t.Print.Length, sampleSize)
	return int64(len(head)) >= length && hashOf(head[:length]) == t.Print.Head
}

// adoptRotated starts on the files that had t's name after t, and were rotated away
// in their turn while the job was stopped.
func (l *live) adoptRotated(v *view, t *tracked) error {
	if !t.Away || !l.reading.Follow {
		return nil
	}
	later := slices.DeleteFunc(slices.Clone(v.beside(t.File)), func(c *candidate) bool {
		return c.taken || c.info.ModTime().UnixNano() <= t.modified || !isRotation(c.name, string(t.File)) || t.Print.Length > 0 && c.holds(t)
	})
	slices.SortFunc(later, func(a, b *candidate) int { return a.info.ModTime().Compare(b.info.ModTime()) })
	for _, c := range later {
		if err := l.adopt(c, string(t.File)); err != nil {
			return err
		}
	}
	return nil
}

// linkSuccessors puts the files that have had one name in order.
func (l *live) linkSuccessors() {
	latest := make(map[string]*tracked)
	for _, t := range l.files {
		if t.closed {
			continue
		}
		if earlier := latest[t.firstName]; earlier != nil && earlier.successor == nil {
			earlier.successor, t.predecessor = t, earlier
		}
		latest[t.firstName] = t
	}
}
