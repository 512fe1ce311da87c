// Package file reads and writes files: globs, compression, and outputs that
// appear whole or not at all.
package file

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/streamsql/streamsql/internal/plan"
)

// standard is the name of standard input and standard output.
const standard = "-"

const maxLinks = 40

// Path returns the absolute path of the file that a place names.
func Path(p plan.Place) string { return locate(p.Dir, p.Name.Value) }

func locate(dir, name string) string {
	if !filepath.IsAbs(name) {
		name = filepath.Join(dir, name)
	}
	if absolute, err := filepath.Abs(name); err == nil {
		return absolute
	}
	return filepath.Clean(name)
}

// resolve follows the links in an absolute path, even if it leads to no file yet.
func resolve(path string) string {
	rest := ""
	for links := 0; links < maxLinks; {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			path = resolved
			break
		}
		parent := filepath.Dir(path)
		if target, err := os.Readlink(path); err == nil {
			if resolved, err := filepath.EvalSymlinks(parent); err == nil {
				parent = resolved
			}
			path = locate(parent, target)
			links++
		} else if parent != path {
			path, rest = parent, filepath.Join(filepath.Base(path), rest)
		} else {
			break
		}
	}
	return filepath.Join(path, rest)
}

// below returns the part of path after folder, if it is inside that.
func below(folder, path string) (rest string, ok bool) {
	rest, err := filepath.Rel(folder, path)
	return rest, err == nil && rest != "." && filepath.IsLocal(rest)
}

// shownAs spells a path that was built from name, with each variable standing by
// its name. It reports false if it cannot tell where their values end.
func shownAs(name plan.Text, path string) (string, bool) {
	value, shown := name.Value, name.Shown
	for value != "" && shown != "" && value[len(value)-1] == shown[len(shown)-1] {
		value, shown = value[:len(value)-1], shown[:len(shown)-1]
	}
	rest, ok := strings.CutPrefix(path, value)
	return shown + rest, ok
}

// cause strips an error of the path that it names, which may hold a variable's value.
func cause(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	if e, ok := errors.AsType[*os.LinkError](err); ok {
		return e.Err
	}
	return err
}
