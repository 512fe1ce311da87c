//go:build !(linux || darwin || freebsd)

package disk

// Free cannot tell on this system. Windows, which gives a mapped file its
// room at once, reports a full disk as an ordinary error.
func Free(string) (bytes int64, known bool) { return 0, false }
