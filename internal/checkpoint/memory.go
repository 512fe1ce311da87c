package checkpoint

import (
	"maps"
	"slices"
	"strings"
)

// Memory is saved state that lasts only as long as the process, for script tests
// that restart their jobs.
type Memory map[string][]byte

// Apply commits some changes.
func (m Memory) Apply(changes []Change) {
	for _, c := range changes {
		if c.Value == nil {
			delete(m, c.Key)
		} else {
			m[c.Key] = c.Value
		}
	}
}

// Get returns a key's value, or nil.
func (m Memory) Get(key string) ([]byte, error) { return m[key], nil }

// Scan visits the keys with a prefix, in order.
func (m Memory) Scan(prefix string, visit func(key string, value []byte) error) error {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		if strings.HasPrefix(key, prefix) {
			if err := visit(key, m[key]); err != nil {
				return err
			}
		}
	}
	return nil
}
