package kafka

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
)

// A position is how far a shared pipeline has come in one partition. The group's
// offset is that of the source that is furthest behind, and the rest is in the
// offset's metadata. An offset that a tool has set has none, and holds for every source.
type position struct {
	topic [16]byte         // the topic's id; zero if unknown
	next  map[string]int64 // by source
}

// positionMetadata is stored as JSON, with its fields in this order.
type positionMetadata struct {
	Format  int              `json:"streamsql"`
	Topic   string           `json:"topic"`             // in hexadecimal
	Sources map[string]int64 `json:"sources,omitempty"` // only if their offsets differ
}

const (
	positionFormat = 1
	positionPrefix = `{"streamsql":`
)

func (p position) encode() groupOffset {
	offsets := slices.Sorted(maps.Values(p.next))
	m := positionMetadata{Format: positionFormat, Topic: hex.EncodeToString(p.topic[:])}
	if offsets[0] != offsets[len(offsets)-1] {
		m.Sources = p.next
	}
	text, _ := json.Marshal(m) // strings and numbers cannot fail
	return groupOffset{offset: offsets[0], metadata: string(text)}
}

// decodePosition returns where some sources resume. Its errors follow the words "the offset".
func decodePosition(o groupOffset, sources []string) (position, error) {
	p := position{next: make(map[string]int64)}
	var m positionMetadata
	if strings.HasPrefix(o.metadata, positionPrefix) {
		err := json.Unmarshal([]byte(o.metadata), &m)
		if m.Format > positionFormat {
			return p, errors.New("was committed by a newer release; upgrade streamsql, or pass --reset to start over")
		}
		id, idErr := hex.DecodeString(m.Topic)
		if err != nil || idErr != nil || copy(p.topic[:], id) != len(p.topic) {
			return p, errors.New("has damaged metadata; set it with kafka-consumer-groups, or pass --reset to start over")
		}
	}
	added := false
	for _, source := range sources {
		next, known := m.Sources[source]
		p.next[source], added = max(next, o.offset), added || !known
		delete(m.Sources, source)
	}
	// One source gone and another new may be the same one, which would repeat its records.
	if added && slices.ContainsFunc(slices.Collect(maps.Values(m.Sources)), func(next int64) bool { return next > o.offset }) {
		return p, errors.New("is for streams of other names; give them their old names until they have caught up, or pass --reset to start over")
	}
	return p, nil
}
