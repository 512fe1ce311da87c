package engine

import (
	"bytes"
	"io"
	"sync"

	"github.com/streamsql/streamsql/internal/format"
	"github.com/streamsql/streamsql/internal/pipe"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/rawjson"
)

// A feed is a source of a sandbox that grows from step to step.
type feed struct {
	reading
	envelopes bool // data holds envelopes, not values

	mu    sync.Mutex // a job may still be reading ahead between its steps
	data  []byte
	ended bool
}

// add appends whole lines. Their topic is stated, if it is not "".
func (f *feed) add(lines []byte, envelopes bool, topic string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if envelopes == f.envelopes && topic == "" {
		f.data = append(f.data, lines...)
		return
	}
	for line := range bytes.Lines(lines) {
		switch {
		case envelopes:
			f.data = rawjson.AppendString(append(f.data, `{"topic":`...), []byte(topic))
			f.data = append(append(f.data, ','), line[len("{"):]...)
		case len(bytes.TrimSpace(line)) > 0 || f.source.Place.Format == plan.Raw:
			f.data = rawjson.AppendString(append(f.data, `{"payload":`...), bytes.TrimSuffix(line, []byte("\n")))
			f.data = append(f.data, "}\n"...)
		}
	}
}

func (f *feed) end() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ended = true
}

// input returns the feed as the one partition of a reading.
func (f *feed) input() format.Input {
	return format.Input{
		Name: f.source.Place.Name.Shown,
		Open: func() (io.ReadCloser, error) { return io.NopCloser(&feedReader{feed: f}), nil },
	}
}

type feedReader struct {
	feed   *feed
	offset int
}

func (r *feedReader) Read(p []byte) (int, error) {
	r.feed.mu.Lock()
	defer r.feed.mu.Unlock()
	n := copy(p, r.feed.data[r.offset:])
	r.offset += n
	switch {
	case n > 0 || len(p) == 0:
		return n, nil
	case r.feed.ended:
		return 0, io.EOF
	}
	return 0, pipe.ErrIdle
}
