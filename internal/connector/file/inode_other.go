//go:build !unix

package file

import "io/fs"

// inodeOf returns 0: here files are known by their names and bytes alone.
func inodeOf(fs.FileInfo) uint64 { return 0 }
