package kafka

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/streamsql/streamsql/internal/checkpoint"
)

// A bookmark says how much of a changelog a state folder has. It is the folder's note.
type bookmark struct {
	topic [16]byte
	next  int64
	// Any tombstone that the folder still needs was written after this.
	asOf time.Time
}

// The topic's id in hexadecimal, the next offset, and the time in Unix milliseconds.
const bookmarkLayout = "changelog %s %d %d"

func (b bookmark) note() []byte {
	return fmt.Appendf(nil, bookmarkLayout, hex.EncodeToString(b.topic[:]), b.next, b.asOf.UnixMilli())
}

func parseBookmark(note []byte) (b bookmark, ok bool) {
	var topic string
	var millis int64
	if _, err := fmt.Sscanf(string(note), bookmarkLayout, &topic, &b.next, &millis); err != nil {
		return b, false
	}
	id, err := hex.DecodeString(topic)
	copy(b.topic[:], id)
	b.asOf = time.UnixMilli(millis)
	return b, err == nil && len(id) == len(b.topic)
}

func holdsState(folder *checkpoint.Folder) (bool, error) {
	found := errors.New("found")
	err := folder.Scan("", func(string, []byte) error { return found })
	if errors.Is(err, found) {
		return true, nil
	}
	return false, err
}

// refuseOrphan fails if a folder has state, which no changelog has.
func refuseOrphan(folder *checkpoint.Folder, n names) error {
	if held, err := holdsState(folder); !held {
		return err
	}
	return fmt.Errorf("the state folder %s holds state of pipeline %s, but topic %s does not: it was deleted, these are other brokers, "+
		"or the pipeline did not write to Kafka before; check -b and --group-prefix, or pass --reset to drop the state and start over", folder.Dir(), n.pipeline, n.changelog)
}

// whyRebuild says why a folder cannot just catch up from its bookmark, or "".
func (l *changelog) whyRebuild(b bookmark, readable bool, start, end int64) string {
	switch {
	case !readable:
		return "it does not say where in the changelog it is"
	case b.topic != l.id:
		return "it was made from another topic"
	case b.next < start || b.next > end:
		return "its offset is not in the changelog"
	case end-b.next > 1 && time.Since(b.asOf) > l.keepsTombstones/2: // one offset is a commit's marker; half allows for clocks, and for the replay itself
		return "it is older than the changelog's tombstones"
	}
	return ""
}

// restore brings a folder up to the changelog's end. The last leader is fenced.
func (l *changelog) restore(ctx context.Context, folder *checkpoint.Folder) error {
	log, began := l.cluster.config.log.With("pipeline", l.names.pipeline), time.Now()
	start, end, err := l.bounds(ctx)
	if err != nil {
		return err
	}
	held, err := holdsState(folder)
	if err != nil {
		return err
	}
	saved, readable := parseBookmark(folder.Note())
	at, why := saved, l.whyRebuild(saved, readable, start, end)
	if why != "" {
		at = bookmark{topic: l.id, next: start, asOf: began}
	}
	// A folder is given up only once the changelog shows that it has something in its place.
	outdated := why != "" && held
	drop := func() error {
		log.Warn("rebuilding the state folder from the changelog", "folder", folder.Dir(), "cause", why)
		outdated = false
		return folder.Clear()
	}
	from, count := at.next, 0
	log.Info("restoring state from the changelog", "from", from, "to", end)
	err = l.replay(ctx, from, end, func(changes []checkpoint.Change, next int64) error {
		if at.next, count = next, count+len(changes); len(changes) == 0 {
			return nil
		}
		if outdated {
			if err := drop(); err != nil {
				return err
			}
		}
		return folder.Commit(changes, at.note())
	})
	if err == nil && outdated {
		if !readable || saved.topic != l.id || saved.next > end {
			return refuseOrphan(folder, l.names)
		}
		err = drop() // every key was deleted, and compaction has taken the tombstones
	}
	if err != nil {
		return err
	}
	at.asOf = began
	log.Info("restored state", "changes", count, "took", time.Since(began).Round(time.Millisecond))
	return folder.Commit(nil, at.note())
}
