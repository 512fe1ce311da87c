package file

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/streamsql/streamsql/internal/pipe"
)

// maxRelocations bounds the search for a file that keeps moving.
const maxRelocations = 8

// errMoved says that the bytes at a file's path, or behind its descriptor, are no longer its own.
var errMoved = errors.New("it was replaced or truncated while it was being read; pass --reset to start over")

// A stream is the text of a tracked file. It opens the file when it must, and makes
// sure after each read that the file is still the same.
type stream struct {
	tracked *tracked
	begun   bool
	offset  int64 // of the next byte of text

	file       *os.File
	at         int64 // how far the file's own bytes have been read
	printIsOld bool

	// These are for a compressed file.
	text      io.ReadCloser
	textAt    int64
	textEnded bool
	boundary  struct{ at, textAt int64 } // where a frame was last seen to end
}

func (s *stream) opened() (io.ReadCloser, error) {
	s.begun = true
	return s, nil
}

// Seek takes only offsets from the start.
func (s *stream) Seek(offset int64, _ int) (int64, error) {
	s.offset = offset
	return offset, nil
}

func (s *stream) Read(p []byte) (int, error) { return s.ReadContext(context.Background(), p) }

func (s *stream) ReadContext(ctx context.Context, p []byte) (n int, err error) {
	t := s.tracked
	for range maxRelocations {
		if n, err = s.read(ctx, p); !errors.Is(err, errMoved) {
			break
		}
		s.abandon()
		if !t.gone {
			t.modified = 0 // so that its bytes are looked at
			if _, err := t.live.survey(); err != nil {
				return 0, err
			}
		}
		if t.gone {
			return 0, s.lost()
		}
	}
	s.offset += int64(n)
	isCutShort := errors.Is(err, io.ErrUnexpectedEOF) // its writer may be in the middle of a frame
	switch {
	case n > 0 && (isCutShort || errors.Is(err, io.EOF)):
		return n, nil
	case (isCutShort || errors.Is(err, io.EOF)) && !t.isOver():
		return 0, pipe.ErrIdle
	}
	return n, cause(err)
}

// lost returns what a file that is gone ends with.
func (s *stream) lost() error {
	switch t := s.tracked; {
	case t.live.reading.Follow && (s.at >= t.size || t.live.reading.Table):
		return io.EOF
	case t.live.reading.Follow && t.Mark.Offset == 0:
		return errors.New("it was removed or truncated before it could be read; run the job again to go on without it")
	}
	return errors.New("it was removed, replaced or truncated before it was read to its end; put it back, or pass --reset to start over")
}

func (s *stream) read(ctx context.Context, p []byte) (n int, err error) {
	t := s.tracked
	if s.file == nil {
		if err := s.open(); err != nil {
			return 0, err
		}
	}
	at := s.at
	c := codecOf(t.path)
	if c == plain {
		s.at = s.offset
		n, err = fileBytes{s}.Read(p)
	} else {
		n, err = s.decompress(ctx, c, p)
	}
	// The check comes second, so that it covers the read.
	if t.Packed == (c != plain) {
		if fits, failed := t.Print.fits(s.file); !fits {
			s.at = at
			return 0, firstOf(failed, errMoved)
		}
	}
	if n == 0 && c == plain && s.printIsOld { // the fingerprint does not yet cover all that was read
		if info, failed := s.file.Stat(); failed != nil || info.Size() < t.Mark.Offset {
			return 0, firstOf(failed, errMoved)
		}
	}
	t.size = max(t.size, s.at)
	return n, err
}

func (s *stream) open() error {
	t := s.tracked
	if t.gone {
		return errMoved
	}
	f, err := os.Open(t.path)
	if isMissing(err) {
		return errMoved
	} else if err != nil {
		return err
	}
	if info, err := f.Stat(); err != nil || inodeOf(info) != t.Inode {
		f.Close()
		return firstOf(err, errMoved)
	}
	s.file = f
	t.live.open++
	return nil
}

// fileBytes reads the bytes of a stream's file, up to its limit.
type fileBytes struct{ *stream }

func (f fileBytes) Read(p []byte) (int, error) {
	room := f.tracked.limit - f.at
	if room <= 0 {
		return 0, io.EOF
	}
	n, err := f.file.ReadAt(p[:min(int64(len(p)), room)], f.at)
	if f.at += int64(n); n > 0 {
		return n, nil
	}
	return 0, cause(err)
}

// decompress reads at the stream's offset, by skipping what lies before it.
func (s *stream) decompress(ctx context.Context, c codec, p []byte) (int, error) {
	// A decompressor that has met the end does not read on when the file grows.
	hasGrown := s.textEnded && s.at < min(s.tracked.size, s.tracked.limit)
	if s.text == nil || s.textAt > s.offset || hasGrown {
		s.closeText()
		if s.at, s.textAt = 0, 0; s.boundary.textAt <= s.offset && s.startsFrame(c, s.boundary.at) {
			s.at, s.textAt = s.boundary.at, s.boundary.textAt
		}
		s.text = c.reader(io.NopCloser(fileBytes{s}), true)
	}
	for {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		skip := s.offset - s.textAt
		into := p
		if skip > 0 {
			into = make([]byte, min(skip, compressedReadSize))
		}
		n, err := s.text.Read(into)
		s.textEnded = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if s.textAt += int64(n); err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
			s.boundary.at, s.boundary.textAt = s.at, s.textAt
		}
		if skip == 0 {
			return n, err
		} else if err != nil {
			return 0, err
		}
	}
}

// startsFrame reports whether a frame starts at a place. A decompressor takes the
// first few bytes of one for a clean end, so that is no proof.
func (s *stream) startsFrame(c codec, at int64) bool {
	magic := make([]byte, len(c.magic()))
	_, err := s.file.ReadAt(magic, at)
	return err == nil && string(magic) == c.magic()
}

// refreshPrint brings the file's fingerprint up to its position, if the file is
// still the one that the old fingerprint knew.
func (s *stream) refreshPrint() error {
	t := s.tracked
	if !s.printIsOld || s.file == nil {
		return nil
	}
	s.printIsOld = false
	length, packed := t.Mark.Offset, codecOf(t.path) != plain
	if packed {
		length = s.at
	}
	fresh, err := fingerprintOf(s.file, length)
	fits := err == nil
	if fits && packed == t.Packed {
		fits, err = t.Print.fits(s.file)
	}
	if fits {
		t.Print, t.Packed = fresh, packed
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// modified returns when the file was last changed, given that it has been read to its end.
func (s *stream) modified() int64 {
	if s.file != nil {
		if info, err := s.file.Stat(); err == nil && info.Size() == s.at {
			return info.ModTime().UnixNano()
		}
	}
	return s.tracked.modified
}

// park gives up what a quiet file does not need. A few keep their descriptors, so
// that they can be read to the end even if they are removed.
func (s *stream) park() error {
	s.closeText()
	if s.tracked.live.open <= maxOpenFiles {
		return s.refreshPrint()
	}
	return s.Close()
}

func (s *stream) closeText() {
	if s.text != nil {
		s.text.Close()
		s.text = nil
	}
}

// abandon closes a descriptor that no longer leads to the file.
func (s *stream) abandon() {
	s.closeText()
	if s.file != nil {
		s.file.Close()
		s.file = nil
		s.tracked.live.open--
	}
}

// Close gives up the descriptor. A later read opens the file again.
func (s *stream) Close() error {
	defer s.abandon()
	return s.refreshPrint()
}
