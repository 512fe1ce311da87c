package file

import (
	"errors"
	"hash/fnv"
	"io"
	"os"
)

// sampleSize is part of the stored format.
const sampleSize = 1 << 10

// A fingerprint knows a file again by its first Length bytes, whatever has been
// added to them. Head and Tail are the 64-bit FNV-1a hashes of the first and the
// last KiB of those. The zero fingerprint fits every file.
type fingerprint struct {
	Length int64  `json:"length,omitzero"`
	Head   uint64 `json:"head,omitzero,string"`
	Tail   uint64 `json:"tail,omitzero,string"`
}

func hashOf(data []byte) uint64 {
	h := fnv.New64a()
	h.Write(data)
	return h.Sum64()
}

// fingerprintOf returns io.EOF if the file is shorter than length.
func fingerprintOf(r io.ReaderAt, length int64) (fingerprint, error) {
	if length == 0 {
		return fingerprint{}, nil
	}
	sample := make([]byte, min(length, sampleSize))
	if n, err := r.ReadAt(sample, 0); n < len(sample) {
		return fingerprint{}, err
	}
	p := fingerprint{Length: length, Head: hashOf(sample)}
	if p.Tail = p.Head; length > sampleSize {
		if n, err := r.ReadAt(sample, length-sampleSize); n < len(sample) {
			return fingerprint{}, err
		}
		p.Tail = hashOf(sample)
	}
	return p, nil
}

func (p fingerprint) fits(r io.ReaderAt) (bool, error) {
	found, err := fingerprintOf(r, p.Length)
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	return found == p && err == nil, err
}

// fitsFile is fits for the file at a path, decompressed by c. A file that is
// missing, or that c cannot read, does not fit.
func (p fingerprint) fitsFile(path string, c codec) (bool, error) {
	f, err := os.Open(path)
	if isMissing(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if c == plain {
		defer f.Close()
		return p.fits(f)
	}
	text := c.reader(f, true)
	defer text.Close()
	fits, _ := p.fits(&forward{r: text})
	return fits, nil
}

// forward reads a stream at places that never start or end before the last one.
type forward struct {
	r    io.Reader
	at   int64
	last []byte // what lies before at
}

func (f *forward) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < f.at {
		n = copy(p, f.last[int64(len(f.last))-(f.at-offset):])
	} else if _, err := io.CopyN(io.Discard, f.r, offset-f.at); err != nil {
		return 0, err
	}
	more, err := io.ReadFull(f.r, p[n:])
	f.at, f.last = offset+int64(n+more), append(f.last[:0], p[:n+more]...)
	return n + more, err
}
