//go:build !(linux || darwin || freebsd)

package keyed

// freeSpace cannot tell on this system. Windows, which gives a mapped file its
// room at once, reports a full disk as an ordinary error.
func freeSpace(string) (bytes int64, known bool) { return 0, false }
