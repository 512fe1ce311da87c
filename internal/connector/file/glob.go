package file

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/streamsql/streamsql/internal/plan"
)

const anyDepth = "**"

func isPattern(name string) bool { return strings.ContainsAny(name, "*?[") }

// splitPattern returns the folders before the first wildcard, as they are
// written, and the parts from there on.
func splitPattern(pattern string) (folder string, parts []string) {
	pattern = filepath.ToSlash(pattern)
	n := strings.LastIndexByte(pattern[:strings.IndexAny(pattern, "*?[")], '/') + 1
	for part := range strings.SplitSeq(pattern[n:], "/") {
		if part != "" && part != "." {
			parts = append(parts, part)
		}
	}
	parts = slices.CompactFunc(parts, func(a, b string) bool { return a == anyDepth && b == anyDepth })
	if parts[len(parts)-1] == anyDepth {
		parts = append(parts, "*")
	}
	return pattern[:n], parts
}

// matchesPart matches one name. As in a shell, only a dot matches a leading dot.
func matchesPart(part, name string) bool {
	if strings.HasPrefix(name, ".") && (!strings.HasPrefix(part, ".") || isStagedName(name)) {
		return false
	}
	matched, _ := filepath.Match(part, name)
	return matched || part == name
}

// glob returns the files that a pattern matches, spelled as it is, in name order.
func glob(dir, pattern string) ([]string, error) {
	folder, parts := splitPattern(pattern)
	names, err := walk(nil, dir, folder, parts)
	slices.Sort(names)
	return slices.Compact(names), err
}

func walk(names []string, dir, folder string, parts []string) ([]string, error) {
	entries, err := os.ReadDir(locate(dir, folder))
	if isMissing(err) {
		return names, nil
	}
	if err == nil && parts[0] == anyDepth {
		names, err = walk(names, dir, folder, parts[1:])
	}
	for _, entry := range entries {
		switch name := folder + entry.Name(); {
		case err != nil || !matchesPart(parts[0], entry.Name()):
		case parts[0] == anyDepth:
			if entry.IsDir() { // not a link, which could lead round in a circle
				names, err = walk(names, dir, name+"/", parts)
			}
		case len(parts) > 1:
			if isFolder(locate(dir, name)) {
				names, err = walk(names, dir, name+"/", parts[1:])
			}
		case entry.Type().IsRegular() || !isFolder(locate(dir, name)):
			names = append(names, name)
		}
	}
	return names, err
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Reads reports whether reading a place would read the file at an absolute path,
// once that exists.
func Reads(p plan.Place, path string) bool {
	if p.Name.Value == standard {
		return false
	}
	resolved := resolve(path)
	if resolve(Path(p)) == resolved {
		return true
	}
	if !isPattern(p.Name.Value) {
		return false
	}
	folder, parts := splitPattern(p.Name.Value)
	under := func(folder, path string) bool {
		rest, ok := below(folder, path)
		return ok && matchesParts(parts, strings.Split(filepath.ToSlash(rest), "/"))
	}
	folder = locate(p.Dir, folder)
	return under(folder, path) || under(resolve(folder), resolved)
}

func matchesParts(parts, names []string) bool {
	switch {
	case len(parts) == 0 || len(names) == 0:
		return len(parts) == len(names)
	case parts[0] == anyDepth:
		return matchesParts(parts[1:], names) || matchesPart(anyDepth, names[0]) && matchesParts(parts, names[1:])
	}
	return matchesPart(parts[0], names[0]) && matchesParts(parts[1:], names[1:])
}
