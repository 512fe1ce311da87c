//go:build linux || darwin || freebsd

package disk

import "syscall"

// Free returns how many more bytes this user may write under dir.
func Free(dir string) (bytes int64, known bool) {
	var fs syscall.Statfs_t
	if syscall.Statfs(dir, &fs) != nil || fs.Blocks == 0 {
		return 0, false
	}
	return max(0, int64(fs.Bavail)*int64(fs.Bsize)), true //nolint:unconvert // the types differ by system
}
