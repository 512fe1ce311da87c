//go:build unix

package file

import (
	"io/fs"
	"syscall"
)

// inodeOf returns a file's number. It is only a hint: numbers are reused, and a copied volume has new ones.
func inodeOf(info fs.FileInfo) uint64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return stat.Ino
	}
	return 0
}
