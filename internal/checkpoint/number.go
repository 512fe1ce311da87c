package checkpoint

import (
	"errors"
	"strconv"
)

// ErrDamaged says that a saved value is not what was written.
var ErrDamaged = errors.New("the pipeline's saved state is damaged\n--reset starts the pipeline over")

// A Number is an integer in a ledger, saved as decimal text and only when it has changed.
type Number struct {
	ledger *Ledger
	key    string
	saved  int64
}

// Number returns the number under a key, which is initial if none was saved.
func (l *Ledger) Number(key string, initial int64) (Number, error) {
	n := Number{ledger: l, key: key, saved: initial}
	text, err := l.Get(key)
	if text != nil {
		if n.saved, err = strconv.ParseInt(string(text), 10, 64); err != nil {
			err = ErrDamaged
		}
	}
	return n, err
}

// Value returns what was last saved or set.
func (n *Number) Value() int64 { return n.saved }

// Set changes the number at the next commit.
func (n *Number) Set(value int64) {
	if value != n.saved {
		n.saved = value
		n.ledger.Put(n.key, strconv.AppendInt(nil, value, 10))
	}
}
