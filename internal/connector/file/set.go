package file

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/internal/plan"
)

// A Set is the files of a live source, which come and go. They are named relative
// to a folder, with slashes, so that it does not matter where that is.
type Set struct {
	Folder string
	// List returns the names of the files that there are now, in order.
	List func() ([]string, error)
	// Shown spells a name for messages.
	Shown func(name string) string
	// Missing explains that List has found nothing.
	Missing func() error
}

// SetOf returns the files of a path or a glob.
func SetOf(p plan.Place) Set {
	name := p.Name.Value
	folder, last := filepath.Split(name)
	if isPattern(name) {
		folder, _ = splitPattern(name)
		last = name[len(folder):]
	}
	names := func() ([]string, error) {
		switch info, err := os.Stat(Path(p)); {
		case err == nil && !info.IsDir():
			return []string{filepath.ToSlash(last)}, nil
		case err == nil || name == "" || !isMissing(err) && !isPattern(name):
			_, err = list(p) // it knows how to say why
			return nil, err
		case !isPattern(name):
			return nil, nil
		}
		names, err := glob(p.Dir, name)
		if err != nil {
			return nil, fmt.Errorf("cannot list the files of %s: %w", diag.Printable(p.Name.Shown), cause(err))
		}
		for i := range names {
			names[i] = strings.TrimPrefix(names[i], folder)
		}
		return names, nil
	}
	missing := func() error {
		_, err := list(p)
		return err
	}
	return Set{Folder: locate(p.Dir, folder), List: names, Missing: missing, Shown: func(name string) string {
		shown, ok := shownAs(p.Name, folder+name)
		if !ok {
			shown = "a file of " + p.Name.Shown
		}
		return diag.Printable(shown)
	}}
}

// IsStream reports whether a place is standard input, a pipe or a device, whose
// bytes can be read only once.
func IsStream(p plan.Place) bool {
	if p.Name.Value == standard {
		return true
	}
	info, err := os.Stat(Path(p))
	return err == nil && !info.IsDir() && !info.Mode().IsRegular()
}
