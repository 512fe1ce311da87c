package state

import (
	"os"
	"testing"

	"github.com/streamsql/streamsql/internal/keyed"
)

func TestFolderIsMadeOnlyPastTheBudget(t *testing.T) {
	for memory, want := range map[int64]int{0: 0, 1 << 20: 0, 1: 1} {
		dir := t.TempDir()
		s := Open(Options{Memory: memory, TempDir: dir})
		m := (*keyed.Store)(s).NewMap()
		m.Put([]byte("key"), []byte("value"))
		if err := m.Trim(); err != nil {
			t.Fatal(err)
		}
		during, _ := os.ReadDir(dir)
		for range 2 {
			if err := s.Close(); err != nil {
				t.Fatal(err)
			}
		}
		if after, _ := os.ReadDir(dir); len(during) != want || len(after) != 0 {
			t.Errorf("Memory %d: %d folders, and %d after Close; want %d and 0", memory, len(during), len(after), want)
		}
	}
}
