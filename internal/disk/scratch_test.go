package disk

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyTheScratchOfADeadProcessIsSwept(t *testing.T) {
	parent := t.TempDir()
	open := func() *Scratch {
		s, err := NewScratch(parent)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = s.Remove() })
		return s
	}
	living, killed := open(), open()
	unrelated := filepath.Join(parent, scratchPrefix+"backup")
	if err := os.Mkdir(unrelated, 0o700); err != nil {
		t.Fatal(err)
	}
	killed.owner.Close() // as the system does for a process that dies
	open()
	for dir, want := range map[string]bool{living.Dir: true, unrelated: true, killed.Dir: false} {
		if _, err := os.Stat(dir); (err == nil) != want {
			t.Errorf("%s: exists is %t", dir, err == nil)
		}
	}
}
