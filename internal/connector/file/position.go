package file

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"github.com/streamsql/streamsql/internal/checkpoint"
	"github.com/streamsql/streamsql/internal/format/frame"
)

// A source's ledger has a key for each file, which is its number in decimal. The
// value is its position, as JSON. The key "next" holds, in decimal, the number
// that the next new file gets, so that none is used twice.
const nextKey = "next"

// A position is how far a file has been read, and how to know it again.
type position struct {
	// File is the last name under which the source matched the file, relative to the
	// source's folder and percent-encoded.
	File storedName `json:"file"`
	// Away is set once it has been rotated to a name that the source does not match.
	Away bool `json:"away,omitzero"`

	Mark frame.Mark `json:"mark,omitzero"`
	// Finished says that it had no more records when it had Size bytes, and had last
	// been changed at Modified, in Unix nanoseconds. Ended says that the end of the
	// file was then taken for the end of its records, as it is not when following.
	Finished bool  `json:"finished,omitzero"`
	Ended    bool  `json:"ended,omitzero"`
	Size     int64 `json:"size,omitzero"`
	Modified int64 `json:"modified,omitzero,string"`

	Print  fingerprint `json:"print,omitzero"`
	Packed bool        `json:"packed,omitzero"` // Print is of compressed bytes
	Inode  uint64      `json:"inode,omitzero,string"`
}

// positions reads a source's ledger. The files are in the order of their numbers.
func positions(ledger *checkpoint.Ledger) (files []*tracked, next int, err error) {
	err = ledger.Scan(func(key string, value []byte) (err error) {
		if key == nextKey {
			next, err = strconv.Atoi(string(value))
			return damaged(err)
		}
		t := &tracked{}
		if t.number, err = strconv.Atoi(key); err == nil {
			err = json.Unmarshal(value, &t.position)
		}
		t.saved, t.firstName, files = t.position, string(t.File), append(files, t)
		return damaged(err)
	})
	slices.SortFunc(files, func(a, b *tracked) int { return cmp.Compare(a.number, b.number) })
	return files, next, err
}

func damaged(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the saved state of a file cannot be understood (%w); pass --reset to start over", err)
}

func putJSON[T any](ledger *checkpoint.Ledger, key string, value T) error {
	text, err := json.Marshal(value)
	if err == nil && len(text) > checkpoint.MaxValue {
		err = fmt.Errorf("what is kept of a file takes %d bytes, and the limit is %d", len(text), checkpoint.MaxValue)
	}
	if err == nil {
		ledger.Put(key, text)
	}
	return err
}

// A storedName is a file's name. JSON holds it percent-encoded, since it need not be UTF-8.
type storedName string

func (n storedName) MarshalText() ([]byte, error) {
	return []byte((&url.URL{Path: string(n)}).EscapedPath()), nil
}

func (n *storedName) UnmarshalText(text []byte) error {
	name, err := url.PathUnescape(string(text))
	*n = storedName(name)
	return err
}
